"""What is particular to `Transducer`. The tests that all estimators share have the rest."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from estimators.samples import CASES, refused, spellings
from hypothesis import given
from hypothesis import strategies as st

import skstruct
from skstruct import Transducer
from skstruct.estimators.transducer import alignment
from skstruct.estimators.transducer.symbols import Alphabet
from skstruct.inference.transduction import _edit_distance
from skstruct.linear.prediction import scores_of

pytestmark = pytest.mark.slow

CASE = CASES["Transducer"]


@pytest.fixture(scope="module")
def model():
    """Trained on noisy outputs, so that each letter has several chunks and alignments compete."""
    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("abt"), rng.integers(1, 5))) for _ in range(60)]
    y = [rng.choice(list("AB"), rng.integers(len(x) + 2)).tolist() for x in X]
    return Transducer(max_iter=3).fit(X, y)


def every_spelling(model, x):
    """Each output, with the score of its best alignment, best first."""
    task = model._task
    choices = task.problem([x]).space.choices
    paths = np.array(list(itertools.product(*(range(a, a + n) for a, n in choices))), np.int32)
    problem = task.problem([x] * len(paths))
    scores = scores_of(problem, model._weights, paths.ravel())
    best = {}
    for score, y in sorted(zip(scores, task.outputs(paths.ravel(), problem.sizes), strict=True)):
        best[tuple(y)] = score
    return dict(sorted(best.items(), key=lambda entry: -entry[1]))


@pytest.mark.parametrize("x", ["", "a", "bt", "tab"])
def test_the_k_best_are_distinct_and_agree_with_enumeration(model, x):
    expected = every_spelling(model, x)
    [found] = model.predict_top_k([x], 1000)
    assert sorted(tuple(y) for y, _ in found) == sorted(expected)
    assert all(score <= expected[tuple(y)] + 1e-6 for y, score in found)
    assert found[0].score == pytest.approx(max(expected.values()))
    assert model.predict([x]) == [found[0].output]
    for k in (3, 30):
        assert len(model.predict_top_k([x], k)[0]) == min(k, len(expected))


def test_the_gradient_of_a_difference_is_that_of_the_scores(model):
    problem, rng = model._task.problem(["tabbat"]), np.random.default_rng(0)
    weights = rng.normal(size=model._weights.shape).astype(np.float32)
    for _ in range(5):
        first, count = problem.space.choices.T
        y, other = (first + rng.integers(np.minimum(count, 2), size=(2, 7))).astype(np.int32)
        gradient = problem.new_gradient()
        with np.errstate(over="ignore"):  # hashes wrap around
            problem.scorer(weights).backward(gradient).add_difference(0, problem.space, y, other, 1)
        rows, values = gradient.packed()
        difference = scores_of(problem, weights, y) - scores_of(problem, weights, other)
        assert (values * weights[rows]).sum() == pytest.approx(difference[0], abs=1e-4)


@given(st.lists(st.integers(1, 3), max_size=6), st.lists(st.integers(1, 3), max_size=6))
def test_the_edit_distance(left, right):
    @cache
    def distance(i, j):
        if i * j == 0:
            return i + j
        replaced = distance(i - 1, j - 1) + (left[i - 1] != right[j - 1])
        return min(replaced, distance(i - 1, j) + 1, distance(i, j - 1) + 1)

    found = _edit_distance(np.array(left), np.array(right), np.zeros(7, int))
    assert found == distance(len(left), len(right))


def test_one_step_of_em_sums_over_all_alignments(monkeypatch):
    monkeypatch.setattr(alignment, "_SAMPLE_SIZES", [None])
    X, y = [list("ab"), list("bab"), list("a")], [list("PQ"), list("QP"), list("PQ")]
    counts = Counter()
    for x, truth in zip(X, y, strict=True):
        weights = {}
        for sizes in itertools.product(range(3), repeat=len(x) + 1):
            if sum(sizes) == len(truth):
                chunks = map(tuple, np.split(truth, np.cumsum(sizes)[:-1]))
                oddness = sum(abs(size - 1) for size in sizes[:-1]) + sizes[-1]
                path = tuple(zip([*x, "end"], chunks, strict=True))
                weights[path] = math.exp(-alignment._LENGTH_PENALTY * oddness)
        for path, weight in weights.items():
            for graphone in path:
                counts[graphone] += weight / sum(weights.values())
    graphones = Transducer(max_iter=1).fit(X, y)._task.graphones
    rows = zip(graphones.sources, graphones.written, graphones.log_probabilities, strict=True)
    for source, chunk, found in rows:
        if symbol := ["end", None, "a", "b"][source]:
            total = sum(count for (own, _), count in counts.items() if own == symbol)
            assert math.exp(found) == pytest.approx(counts[symbol, tuple(chunk)] / total, abs=1e-3)


def test_vowels_are_found():
    alphabet = Alphabet.learn(list(map(list, spellings(200)[0])))
    assert list(itertools.compress(alphabet.symbols, alphabet.is_vowel[2:])) == list("aeo")


def test_it_learns_what_depends_on_an_earlier_choice():
    """All vowels of an output agree, though nothing in the input says on what."""
    rng, X = np.random.default_rng(0), spellings(300)[0]
    vowels = rng.choice(["A", "O"], len(X)).tolist()
    y = [[v if c in "aeo" else c for c in x] for x, v in zip(X, vowels, strict=True)]
    predicted = Transducer().fit(X[:250], y[:250]).predict(X[250:])
    assert np.mean([len({"A", "O"} & set(own)) == 1 for own in predicted]) > 0.9


def test_outputs_of_any_length_and_symbols_of_any_kind(tmp_path):
    X = [[], [1], [(2, "b")], np.array([3, 3, 3]), [1, 4]]
    y = [["nothing"], list(range(30)), [], "ab", (0.5,)]
    Transducer(max_iter=30).fit(X, y).save(tmp_path / "model")
    assert skstruct.load(tmp_path / "model").predict(X) == list(map(list, y))


def test_unseen_symbols_are_copied_if_most_symbols_are():
    X = spellings(100)[0]
    model = Transducer().fit(X, [x + "ing" for x in X])
    assert model.predict(["zaßo"]) == [list("zaßoing")]
    assert model.predict_top_k(["to", "qo"], 1)[1][0].output == list("qoing")
    assert model.score(["zo", "zo"], ["zoing", "qoing"]) == 0.5
    with pytest.warns(UserWarning, match="are copied, such as 'NOUN' in example 1"):
        model.predict(["zo", [*"to", "NOUN"]])


def test_otherwise_they_write_nothing_with_a_warning():
    with pytest.warns(UserWarning, match="write nothing, such as 'ß' in example 1"):
        assert CASE.fit().predict(["ta", "taß"]) == [["T", "A"], ["T", "A"]]


def test_a_certificate_counts_edits_and_not_alignments(model):
    X = ["".join(x) for x in itertools.product("abt", repeat=5)][:40]
    assert model.certify(X, model.predict(X), measure="binary").distortion == 0
    with pytest.warns(UserWarning, match="cannot give the outputs of 1 "):
        assert model.certify(X[:1], [["new"]]).distortion == 1


def test_a_loss_of_ones_own_sees_outputs():
    seen = []

    def loss(truth, y):
        seen.append(truth)
        return float(truth != y)

    assert CASE.fit(loss=loss).score(CASE.X_new, CASE.y_new) > 0.9
    assert all(truth in CASE.y for truth in seen)


@pytest.mark.parametrize(
    ("X", "y", "phrases"),
    [
        ("word", [["a"]], ["X must be a list of examples"]),
        (["a", 5], ["a", "b"], ["example 1: X must hold a string or a list of symbols", "int 5"]),
        ([b"ab"], ["a"], ["example 0: X must hold a string"]),
        (["a"], [{"a"}], ["example 0: y must hold a string"]),
        (["a"], None, ["y must be a list of examples"]),
        (["ab"], [["a", None]], ["in y, example 0, item 1", "None cannot be a symbol"]),
        ([[["a"]]], ["a"], ["in X, example 0, item 0", "cannot be a symbol"]),
        (["a", "a" * 1001], ["a", "a"], ["example 1: its input has more than 1,000 symbols"]),
        (["a"], ["a" * 1001], ["example 0: its output has more than 1,000 symbols"]),
        (["", ""], ["", ""], ["every input is empty"]),
        (["a"], ["a" * 51], ["example 0: its output is more than 50 times as long"]),
    ],
)
def test_bad_data_is_refused(X, y, phrases):
    with refused(*phrases):
        Transducer().fit(X, y)


def test_what_it_cannot_do_is_refused(model):
    with refused("no exact probabilities", "predict_top_k"):
        model.log_probability(["a"], ["A"])
    with refused("no exact probabilities"):
        model.predict_marginals(["a"])
    with refused("example 1: its input has more than 10,000 symbols"):
        model.predict(["a", "a" * 10_001])
    with refused("a beam holds at most 1,000 outputs"):
        model.predict_top_k(["a"], 1001)
    with refused("search 'exact' does not work", "'beam'"):
        CASE.fit(search="exact")
    with refused("takes no client"):
        Transducer().fit(CASE.X, CASE.y, client=object())


def test_french(data):
    def read(split):
        lines = (data / f"g2p/fre-{split}.tsv").read_text("utf-8").splitlines()
        return zip(*((x, y.split()) for x, y in (line.split("\t") for line in lines)), strict=True)

    X, y = read("train")
    assert Transducer().fit(X[::4], y[::4]).score(*read("dev")) > 0.83
