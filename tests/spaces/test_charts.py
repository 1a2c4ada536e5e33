"""What the contract suite leaves: long inputs, partial outputs, and bad input."""

import functools
import itertools
import math

import numpy as np
import pytest
from scipy.special import logsumexp
from space_cases.charts import CASES, is_projective
from space_cases.trees import is_tree

from skstruct import StructuredModel
from skstruct.inference.chart.projective import check_projective
from skstruct.inference.chart.recurrence import unravel
from skstruct.structures import Alignments, Segmentations, Spans, Trees
from skstruct.validation.partial import allows

BY_NAME = {case.name: case for case in CASES}


# Plain recursions, given how to join alternatives. Their items have more edges than a vector holds.


def semi_markov(join, scores, transitions):
    n, width, n_labels = scores.shape

    @functools.cache
    def rest(start, previous):
        terms = [
            scores[start, k, label]
            + (transitions[previous, label] if start else 0)
            + rest(start + k + 1, label)
            for k in range(min(width, n - start))
            for label in range(n_labels)
        ]
        return join(terms or [0])

    return rest(0, None)


def cky(join, scores):
    @functools.cache
    def span(a, b):
        splits = [span(a, middle) + span(middle, b) for middle in range(a + 1, b)]
        return join(scores[a, b]) + join(splits or [0])

    return span(0, len(scores))


def projective(join, arcs):
    @functools.cache
    def children(parent, a, b):
        """The nodes from a up to b, as subtrees of `parent`."""
        terms = [
            arcs[parent, top]
            + children(top, a, top)
            + children(top, top + 1, stop)
            + children(parent, stop, b)
            for top, stop in itertools.combinations(range(a, b + 1), 2)
        ]
        return join(terms or [0])

    return children(0, 1, len(arcs))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("structure", "shapes", "recursion"),
    [
        (Segmentations(), [(25, 11, 9), (9, 9)], semi_markov),
        (Spans(kind="binary"), [(20, 21, 17)], cky),
        (Trees(root="fixed", projective=True), [(18, 18)], projective),
    ],
)
def test_long_inputs_agree_with_a_plain_recursion(structure, shapes, recursion):
    rng = np.random.default_rng(0)
    tables = [np.where(rng.random(s) < 0.1, -np.inf, 3 * rng.normal(size=s)) for s in shapes]
    steps = [1e-6 * rng.normal(size=shape) for shape in shapes]

    def given(sign):
        first, *others = (table + sign * step for table, step in zip(tables, steps, strict=True))
        return structure.given(first[None], *others)

    scored = given(0)
    assert scored.log_partition()[0] == pytest.approx(recursion(logsumexp, *tables), rel=1e-12)
    assert scored.top_k(1)[0][0].score == pytest.approx(recursion(max, *tables))
    change = (given(1).log_partition() - given(-1).log_partition())[0] / 2
    assert sum(map(np.vdot, scored.marginals(), steps)) == pytest.approx(change, abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("structure", "shape", "count"),
    [
        (Segmentations(), (120, 120, 1), 2**119),
        (Spans(kind="binary"), (121, 122, 1), math.comb(240, 120) // 121),
        (Trees(root="fixed", projective=True), (121, 121), math.comb(360, 120) // 241),
        (
            Alignments(),
            (61, 91, 3),
            sum(math.comb(60, k) * math.comb(90, k) << k for k in range(61)),
        ),
    ],
    ids=["compositions", "Catalan", "ternary trees", "Delannoy"],
)
def test_the_number_of_outputs_is_the_known_one(structure, shape, count):
    scored = structure.given(np.zeros((1, *shape)))
    assert scored.entropy()[0] == pytest.approx(math.log(count), rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("structure", "shape"),
    [
        (Segmentations(), (3, 2, 2)),
        (Spans(kind="nested"), (3, 4, 2)),
        (Spans(kind="binary"), (3, 4, 2)),
        (Alignments(), (3, 3, 3)),
    ],
)
def test_an_empty_example_has_one_empty_output(structure, shape):
    scored = structure.given(np.ones((2, *shape)), lengths=[0, 2])
    assert scored.argmax()[0].shape == (0, 3)
    assert scored.log_partition()[0] == 0
    assert [score for _, score in scored.top_k(3)[0]] == [0]
    assert scored.loss([[], scored.argmax()[1]])[0] == 0


def test_unravel_is_divmod():
    for width, row in itertools.product([1, 3, 49, 12345, 2**20 + 1], [0, 1, 7, 10**6]):
        for column in (0, width - 1):
            assert unravel(row * width + column, width) == (row, column)


def test_just_the_projective_trees_are_accepted():
    for y in itertools.product(range(-1, 5), repeat=5):
        if is_tree(y, "any") and is_projective(y):
            check_projective(list(y), "y")
        elif is_tree(y, "any"):
            with pytest.raises(ValueError, match="y is not projective"):
                check_projective(list(y), "y")


def agrees(rows, spans):
    """Whether an output has the listed spans, and others only in unknown ranges."""
    labels = {(start, stop): label for label, start, stop in spans}
    listed = {(start, stop): label for label, start, stop in rows if label is not ...}
    ranges = [(start, stop) for label, start, stop in rows if label is ...]
    return all(
        span in labels and allows(own, labels[span]) for span, own in listed.items()
    ) and all(
        any(low <= a and b <= high for low, high in ranges)
        for a, b in labels.keys() - listed.keys()
    )


PARTIAL = [
    ("segmentation-4x3x2-transitions", [(None, 0, 2), (1, 2, 4)]),
    ("segmentation-4x3x2-transitions", [(..., 0, 4), (1, 1, 2)]),
    ("segmentation-4x3x2-transitions", [({1}, 0, 1), (..., 1, 4)]),
    ("spans-4x2-disjoint-3", [(..., 0, 2), (None, 2, 4)]),
    ("spans-3x2-nested", [(..., 0, 3), ({0, 1}, 1, 3)]),
    ("spans-4x1-nested-3-banded", [(..., 1, 4), (None, 0, 3)]),
    ("spans-3x2-binary", [(..., 0, 3), (1, 0, 2)]),
]


@pytest.mark.parametrize(("name", "rows"), PARTIAL)
def test_a_partial_output_allows_the_outputs_that_agree_with_it(name, rows):
    case = BY_NAME[name]
    entries = case.structure._encode(rows, case.shapes(case.length)[0], "y")
    allowed = [all(map(allows, entries, y)) for y in case.outputs]
    assert allowed == [agrees(rows, spans) for spans in case.values.values()]
    assert sum(allowed) > 1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rows"), PARTIAL)
def test_the_probability_of_a_partial_output_is_that_of_all_it_allows(name, rows):
    case = BY_NAME[name]
    every = case.all_scores(scores := case.random_scores(0))
    allowed = every[[agrees(rows, spans) for spans in case.values.values()]]
    found = case.given(scores).log_probability([[(0, 0, 1)], rows])[1]
    assert found == pytest.approx(logsumexp(allowed) - logsumexp(every))


@pytest.mark.slow
def test_a_model_learns_from_partial_outputs_and_gives_a_confidence_for_each_row():
    X = np.random.default_rng(0).normal(size=(60, 6, 3, 2, 2))
    y = [own.tolist() for own in Segmentations().given(X @ [2, -1]).argmax()]
    partial = [[(..., 0, 6), *own[::2]] for own in y]
    model = StructuredModel(Segmentations()).fit(X[:30], partial[:30])
    assert model.score(X[30:], y[30:]) > 0.9
    model.calibrate(X[30:], y[30:])
    confidences = model.predict_confidence(X[:5])
    assert [own.shape for own in confidences] == [(len(own),) for own in model.predict(X[:5])]


SEGMENTS, SPANS = (4, 2, 2), (4, 5, 2)


@pytest.mark.parametrize(
    ("structure", "shape", "y", "message"),
    [
        (Segmentations(), SEGMENTS, [(0, 0, 2), (0, 3, 4)], "no segment at position 2"),
        (Segmentations(), SEGMENTS, [(0, 0, 2), (0, 1, 3)], "0:2 and 1:3, which overlap"),
        (Segmentations(), SEGMENTS, [(0, 0, 4)], "0:4, but none may be longer than 2"),
        (Segmentations(), SEGMENTS, [0, 1, 1, 0], r"a list of \(label, start, stop\)"),
        (Spans(), SPANS, [(0, 0, 3), (1, 1, 2)], "0:3 and 1:2, which overlap"),
        (Spans(), SPANS, [(2, 0, 3)], "2 at 0:3, but labels are 0 to 1"),
        (Spans(), SPANS, [({0, 2}, 0, 3)], "at 0:3, but labels are 0 to 1"),
        (Spans(), SPANS, [(set(), 0, 3)], "at 0:3, but labels are 0 to 1"),
        (Spans(), SPANS, [("PER", 0, 3)], "all whole numbers"),
        (Spans(), SPANS, [(0, 2, 2)], "0 <= start < stop <= 4"),
        (Spans(), SPANS, [(..., 2, 5)], "0 <= start < stop <= 4"),
        (Spans(kind="nested"), SPANS, [(0, 0, 2), (None, 1, 3)], "which cross"),
        (Spans(kind="nested"), SPANS, [(0, 0, 2), (1, 0, 2)], "cover the same tokens"),
        (Spans(kind="binary"), SPANS, [(0, 0, 4)], "has 1 span, but .* has 7"),
        (Alignments(), (3, 2, 3), [(0, 0, 3)], "moves are 0 to 2"),
        (Alignments(), (3, 2, 3), [(0, 0, 0), (1, 0, 1)], r"before it lead to \(1, 1\)"),
        (Alignments(), (3, 2, 3), [(0, 0, 0)], r"must end at \(2, 1\)"),
        (Trees(projective=True), (3, 3), [2, -1, 1], "from 2 to 0 passes over the root, 1"),
        (Trees(projective=True), (4, 4), [-1, 3, 0, 0], "3 to 1 crosses that from 0 to 2"),
    ],
)
def test_a_bad_output_is_named(structure, shape, y, message):
    with pytest.raises(ValueError, match=f"the output of example 0 .*{message}"):
        structure.given(np.zeros((1, *shape))).loss([y])


@pytest.mark.parametrize(
    ("structure", "shape", "message"),
    [
        (Segmentations(), (4, 0, 2), "a length of at least 1"),
        (Segmentations(miss_cost=-1), SEGMENTS, "miss_cost"),
        (Spans(), (4, 4, 2), r"\(batch, n, n \+ 1, labels\)"),
        (Spans(kind="flat"), SPANS, "kind must be"),
        (Spans(max_width=0), SPANS, "max_width"),
        (Spans(kind="binary", max_width=2), SPANS, "drop max_width"),
        (Spans(banded=True), SPANS, "needs a max_width"),
        (Spans(banded=True, max_width=3), SPANS, "5 widths"),
        (Alignments(), (3, 3, 2), "scores for 2 moves"),
        (Alignments(moves=[(0, 0)]), (3, 3, 1), "other than"),
        (Alignments(moves=[(1, 1)]), (3, 4, 1), "2 left and 3 right symbols, which .* cannot"),
        (Trees(projective="yes"), (3, 3), "projective must be True or False"),
    ],
)
def test_bad_options_and_tables_are_named(structure, shape, message):
    with pytest.raises(ValueError, match=message):
        structure.given(np.zeros((1, *shape)))


def test_projective_trees_refuse_higher_orders():
    with pytest.raises(ValueError, match="takes no siblings"):
        Trees(projective=True).given(np.zeros((1, 3, 3)), siblings=np.zeros((1, 3, 3, 3)))
