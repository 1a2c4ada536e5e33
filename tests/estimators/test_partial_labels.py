"""Learning from partial outputs, and how scores and certificates treat what is unknown."""

import itertools

import numpy as np
import pytest
from estimators.samples import CASES, refused, weights
from parsing.grammar import treebank
from scipy.special import logsumexp

from skstruct import GraphLabeler, MultiLabel, Parser, Tagger

TAGS, LABEL_SETS, TREES = CASES["Tagger"], CASES["MultiLabel"], CASES["StructuredModel"]
slow = pytest.mark.slow


def hide(y, share=0.5, hidden=lambda entry: None):
    rng = np.random.default_rng(0)
    return [[hidden(entry) if rng.random() < share else entry for entry in own] for own in y]


@pytest.fixture(scope="module")
def tagger():
    return Tagger().fit(TAGS.X, hide(TAGS.y))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "perceptron"},
        pytest.param({"objective": "conditional"}, marks=slow),
        pytest.param({"objective": "conditional", "solver": "lbfgs"}, marks=slow),
        pytest.param({"objective": "slack"}, marks=slow),
        pytest.param({"objective": "max-loss"}, marks=slow),
    ],
    ids=str,
)
def test_a_tagger_learns_when_no_example_is_whole(options):
    y = [[None, *own[1:]] for own in hide(TAGS.y)]
    assert Tagger(**options).fit(TAGS.X, y).score(TAGS.X_new, TAGS.y_new) > 0.97


def test_a_tagger_learns_from_candidates_alone():
    rng = np.random.default_rng(0)
    y = hide(TAGS.y, 1, lambda tag: {tag, str(rng.choice(sorted(set("ADNV") - {tag})))})
    assert Tagger().fit(TAGS.X, y).score(TAGS.X_new, TAGS.y_new) > 0.95


def test_sets_of_one_candidate_have_the_costs_of_plain_labels():
    options = {"label_costs": {"N": 2, "V": {"N": 5}}, "max_iter": 2}
    plain = Tagger(**options).fit(TAGS.X, TAGS.y)
    wrapped = Tagger(**options).fit(TAGS.X, hide(TAGS.y, 1, lambda tag: {tag}))
    assert wrapped.history_[0]["loss"] == pytest.approx(plain.history_[0]["loss"], rel=0.02)


def test_threads_change_nothing(tagger):
    assert weights(Tagger(n_jobs=2).fit(TAGS.X, hide(TAGS.y))) == weights(tagger)


def test_scores_leave_out_what_is_unknown(tagger):
    X = [["the", "dog", "sees", "red"]]
    assert tagger.predict(X) == [["D", "N", "V", "A"]]
    assert tagger.score(X, [[None, {"N", "V"}, {"A", "unseen"}, "A"]]) == pytest.approx(2 / 3)
    with refused("every true entry is unknown"):
        tagger.score(X, [[None] * 4])


def test_a_certificate_counts_known_places_and_says_so(tagger):
    y = hide(TAGS.y_new)
    y[0] = [None] * len(y[0])
    y[1] = ["A" if tag == "D" else "D" for tag in TAGS.y_new[1][:2]] + [None] * (len(y[1]) - 2)
    shares = [
        np.mean([true != tag for true, tag in zip(own, found, strict=True) if true is not None])
        for own, found in zip(y, tagger.predict(TAGS.X_new), strict=True)
        if any(own)
    ]
    certificate = tagger.certify(TAGS.X_new, y)
    assert certificate.n_examples == len(shares) < len(y)
    assert certificate.distortion == pytest.approx(np.mean(shares))
    assert certificate.distortion > 0
    assert "what is unknown is left out" in str(certificate)


@slow
def test_the_probability_of_a_partial_output_is_a_sum(tagger):
    x, fills = ["the", "run", "Oslo"], list(itertools.product("ADNV", "NV", "N"))
    expected = logsumexp(tagger.log_probability([x] * len(fills), fills))
    found = tagger.log_probability([x, x], [[None, {"N", "V"}, "N"], [None, "unseen", "N"]])
    assert found.tolist() == pytest.approx([expected, -np.inf])


@slow
def test_constraints_hold_for_what_is_unknown():
    X, y = [["New", "York", "is", "big"]] * 5, [[None, "I-LOC", "O", {"O", "B-LOC"}]] * 5
    assert Tagger(constraints="bio").fit(X, y).predict(X)[0][:2] == ["B-LOC", "I-LOC"]
    with refused("example 5: no output satisfies"):
        Tagger(constraints="bio").fit([*X, X[0]], [*y, [None, "O", "I-LOC", None]])


@slow
def test_a_checkpoint_resumes_exactly(tmp_path):
    def stop(record):
        if record["epoch"] == 2:
            raise KeyboardInterrupt

    y, path = hide(TAGS.y), tmp_path / "checkpoint"
    model = Tagger(search="augmented", max_iter=4)
    expected = weights(model.fit(TAGS.X, y))
    with pytest.raises(KeyboardInterrupt):
        model.fit(TAGS.X, y, checkpoint=path, callback=stop)
    with refused("the training data differs"):
        model.fit(TAGS.X, hide(TAGS.y, 0.6), checkpoint=path)
    assert weights(model.fit(TAGS.X, y, checkpoint=path)) == expected


@slow
def test_a_pac_bayes_bound_is_over_known_places():
    certificate = Tagger(pac_bayes=True).fit(TAGS.X, hide(TAGS.y)).certificate_
    assert certificate.unit == "known outputs"
    assert certificate.distortion < certificate.bound < 0.4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "generative"}, "'generative' on partial outputs"),
        ({"solver": "frank-wolfe"}, "'frank-wolfe' does not work with"),
        ({"loss": lambda truth, y: 1.0}, "loss compares whole outputs"),
    ],
)
def test_an_option_that_needs_whole_outputs_is_refused(options, message):
    with refused(message):
        Tagger(**options).fit(TAGS.X, hide(TAGS.y))


def test_bad_annotations_and_uses_are_refused(tagger):
    with refused("example 1, item 0: the set of candidates is empty"):
        Tagger().fit([["a"], ["b"]], [["A"], [set()]])
    with refused("example 0, item 0: the NoneType None cannot be a label"):
        Tagger().fit([["a"]], [[{"A", None}]])
    with refused("no label is known"):
        Tagger().fit([["a"]], [[None]])
    for method in (tagger.calibrate, tagger.analyze):
        with refused("needs whole outputs"):
            method(TAGS.X_new, hide(TAGS.y_new))


@slow
def test_label_sets_with_unknown_labels():
    y = np.array(hide(LABEL_SETS.y), float)
    model, as_absent = (MultiLabel().fit(LABEL_SETS.X, own) for own in (y, np.nan_to_num(y)))
    new = LABEL_SETS.X_new, LABEL_SETS.y_new
    assert model.score(*new) > max(0.88, as_absent.score(*new) + 0.05)
    assert model.score(LABEL_SETS.X_new, np.array(hide(model.predict(new[0])), float)) == 1
    with refused("example 0 has 2 chosen", "at most 1"):
        MultiLabel(cardinality=1).fit([[0.0], [1.0]], [[1, 1, np.nan], [0, 0, 1]])
    with pytest.warns(UserWarning, match="label 1 is unknown in every example"):
        MultiLabel().fit([[0.0], [1.0]], [[1, np.nan], [0, np.nan]])


@slow
def test_graphs_with_void_nodes():
    """Only the first node of a path shows the colour, and the middle one is never labelled."""
    X = [([row, [0, 0], [0, 0]], [(0, 1), (1, 2)]) for row in ([1, 0], [0, 1])] * 10
    y = [[colour, None, colour] for colour in ("red", "blue")] * 10
    model = GraphLabeler().fit(X, y)
    assert model.classes_.tolist() == ["blue", "red"]
    assert model.score(X, y) == 1
    assert model.score(X[:1], [["red", None, "blue"]]) == 0.5


@slow
def test_a_built_in_structure_with_unknown_parents():
    model = TREES.make().fit(TREES.X, hide(TREES.y))
    assert model.score(TREES.X_new, TREES.y_new) > 0.95
    assert model.score(TREES.X_new, hide(model.predict(TREES.X_new))) == 1


@slow
@pytest.mark.parametrize("order", [1, 3])
def test_a_parser_with_unknown_heads(order):
    (X, y), (X_new, y_new) = treebank(200), treebank(40, seed=1)
    y = hide(hide(y, 0.6, lambda arc: ({arc[0], 1}, None)), 0.4)
    parser = Parser(order=order, max_iter=4).fit(X, y, dev=(X[:9], y[:9]))
    assert parser.score(X_new, y_new) > 0.9
    assert parser.score(X_new, hide(parser.predict(X_new))) == 1
    assert parser.certify(X_new, hide(y_new), allow_repeats=True).unit == "known heads"
    assert parser.set_params(warm_start=True).fit(X, y).score(X_new, y_new) > 0.9
    with refused("example 1: no output satisfies"):
        Parser().fit([X[0], ["a", "b", "c"]], [y[0], [(2, "x"), (1, "x"), None]])
