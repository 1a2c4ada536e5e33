"""Marginals, the k best, sampling and the hidden Markov model, against enumeration."""

import itertools
from collections import Counter

import numpy as np
import pytest
from estimators.planted import candidates
from estimators.samples import CASES, as_lists, label_sets, refused
from scipy import special

from skstruct import MultiLabel, Tagger
from skstruct.structures import Trees

CORPUS = [("fish swim", "NV"), ("fish fish", "NV"), ("swim", "N"), ("swim fish fish", "VNN")]
WORDS, TAGS = [text.split() for text, _ in CORPUS], [list(tags) for _, tags in CORPUS]


def chain(scale=1):
    """A model, an input, all of its outputs, and which cells of the marginals each one has."""
    rng = np.random.default_rng(0)
    X = list(rng.normal(size=(20, 3, 3)))
    model = Tagger(objective="conditional").fit(X, [x.argmax(axis=1).tolist() for x in X])
    outputs = np.array(list(itertools.product(range(3), repeat=3)))
    return model, scale * X[0], outputs, np.eye(3)[outputs]


def label_set(scale=1, pairs=True):
    X, y = label_sets(40)
    model = MultiLabel(objective="conditional", pairs=pairs, predict_search="exhaustive")
    outputs = np.array(list(itertools.product([0, 1], repeat=3)))
    return model.fit(X, y[:, :3]), scale * X[0] / 9, outputs, outputs


def label_set_without_pairs(scale=1):
    return label_set(scale, pairs=False)


def tree(scale=1):
    x, (outputs, marks) = np.random.default_rng(0).normal(size=(4, 4, 3)), candidates(Trees(), 4)
    model = CASES["StructuredModel"].fit(objective="conditional")
    return model, scale * x, outputs, marks.reshape(-1, 4, 4)


each_structure = pytest.mark.parametrize("make", [chain, label_set, label_set_without_pairs, tree])


@each_structure
def test_marginals_and_the_k_best_agree_with_the_probabilities_of_all_outputs(make):
    model, x, outputs, marks = make()
    log_chances = model.log_probability([x] * len(outputs), outputs)
    assert special.logsumexp(log_chances) == pytest.approx(0, abs=1e-5)
    expected = np.tensordot(np.exp(log_chances), marks, 1)
    np.testing.assert_allclose(model.predict_marginals([x])[0], expected, atol=1e-5)

    order = np.argsort(-log_chances)[:5]
    best, scores = zip(*model.predict_top_k([x], 5)[0], strict=True)
    assert as_lists(best) == outputs[order].tolist()
    assert as_lists(model.predict([x])) == as_lists(best[:1])
    np.testing.assert_allclose(np.diff(scores), np.diff(log_chances[order]), atol=1e-4)


@each_structure
def test_scores_near_8e5_give_finite_probabilities(make):
    model, x, _, _ = make(1e4)
    model, x, outputs, marks = make(1e4 * 8e5 / model.predict_top_k([x], 1)[0][0].score)
    assert model.predict_top_k([x], 1)[0][0].score == pytest.approx(8e5, rel=0.01)
    log_chances = model.log_probability([x] * len(outputs), outputs)
    assert np.isfinite(log_chances).all()
    assert -0.1 < log_chances.max() <= 0
    certain = marks[log_chances.argmax()]
    np.testing.assert_allclose(model.predict_marginals([x])[0], certain, atol=1e-6)


def test_the_3_best_where_only_2_exist_are_2():
    ranked, of_nothing = Tagger().fit([["a", "b"]], [["A", "B"]]).predict_top_k([["b"], []], 3)
    assert [output for output, _ in ranked] == [["B"], ["A"]]
    assert ranked[0].score > ranked[1].score
    assert of_nothing == [([], 0)]


def test_an_output_that_the_model_cannot_give_has_no_probability():
    model = Tagger().fit([["a", "b"]], [["A", "B"]])
    known, unknown, empty = model.log_probability([["a"], ["a"], []], [["A"], ["new"], []])
    assert (unknown, empty) == (-np.inf, 0)
    assert -np.log(2) < known < 0


def test_marginals_of_many_labels_need_a_model_without_pairs():
    X, y = label_sets(20)
    with refused("too many to list", "where pairs are scored"):
        MultiLabel(max_iter=1).fit(X, np.tile(y, 2)).predict_marginals(X)
    model = MultiLabel(max_iter=1, pairs=False).fit(X, np.tile(y, 2))
    expected = special.expit(model.decision_function(X))
    np.testing.assert_allclose(model.predict_marginals(X), expected, atol=1e-5)


def test_samples_follow_the_probabilities_and_the_seed():
    model, x, outputs, _ = chain(0.1)
    counts = Counter(map(tuple, model.sample([x], 4000)[0]))
    shares = [counts[tuple(output)] / 4000 for output in outputs]
    chances = np.exp(model.log_probability([x] * len(outputs), outputs))
    np.testing.assert_allclose(shares, chances, atol=0.025)
    assert model.sample([x], 9) == model.sample([x], 9) != model.sample([x], 9, random_state=1)


def test_with_much_data_the_hmm_is_the_one_that_counting_by_hand_gives():
    starts = {"N": 3 / 4, "V": 1 / 4}
    moves = {"NN": 1 / 5, "NV": 2 / 5, "N.": 2 / 5, "VN": 1 / 3, "VV": 0, "V.": 2 / 3}
    emissions = {"N": {"fish": 4 / 5, "swim": 1 / 5}, "V": {"fish": 1 / 3, "swim": 2 / 3}}
    words, outputs = ["swim", "fish", "swim"], list(itertools.product("NV", repeat=3))

    def joint(tags):
        steps = zip(words, tags, [*tags[1:], "."], strict=True)
        return starts[tags[0]] * np.prod(
            [emissions[a][word] * moves[a + b] for word, a, b in steps]
        )

    expected = np.array(list(map(joint, outputs)))
    model = Tagger(objective="generative").fit(WORDS * 500, TAGS * 500)
    chances = np.exp(model.log_probability([words] * len(outputs), outputs))
    np.testing.assert_allclose(chances, expected / expected.sum(), atol=1e-3)


@pytest.mark.parametrize(
    ("sample_weight", "counts"),
    [(None, [[1, 2, 2], [1, 0, 2]]), ([2, 0, 0, 2], [[2, 2, 2], [2, 0, 2]])],
)
def test_the_hmm_adds_a_tenth_to_each_count_of_transitions(sample_weight, counts):
    """`counts` go from N and from V, to N, V and the end."""
    model = Tagger(objective="generative").fit(WORDS, TAGS, sample_weight=sample_weight)
    smoothed = np.array(counts) + 0.1
    expected = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))[:, :2]
    # Each column also holds its label's bias, which the difference cancels.
    np.testing.assert_allclose(np.diff(model.transitions_, axis=0), np.diff(expected, axis=0), 1e-5)


def test_the_hmm_judges_an_unknown_word_by_its_suffix_and_shape():
    lexicon = {
        "verb": ["walking", "eating", "singing", "reading"],
        "adverb": ["slowly", "badly", "gladly", "kindly"],
        "name": ["Oslo", "Peru", "Anna", "Chad"],
    }
    examples = [([word], [tag]) for tag, words in lexicon.items() for word in words]
    model = Tagger(objective="generative").fit(*zip(*examples, strict=True))
    assert model.predict([["jumping"], ["oddly"], ["Zurich"]]) == [["verb"], ["adverb"], ["name"]]
    # A word like no other leaves the three tags as likely as they were in training.
    np.testing.assert_allclose(model.predict_marginals([["字"]])[0], 1 / 3, atol=0.05)


def test_the_hmm_on_numbers_is_the_posterior_of_two_gaussians():
    X, y = np.array([-3.0, -1, 1, 3]).reshape(4, 1, 1), [["a"], ["a"], ["b"], ["b"]]
    model = Tagger(objective="generative").fit(list(X), y)
    # Means of −2 and 2 with a variance of 1 make the log-odds 4x.
    chance = model.predict_marginals([np.array([[0.3]])])[0][0, 1]
    assert chance == pytest.approx(special.expit(1.2), abs=1e-5)
