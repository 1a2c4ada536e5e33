"""The algorithms that serve every recurrence: Viterbi, inside-outside, samples and counts."""

import math
from decimal import Decimal
from typing import NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import as_probability, softmax
from skstruct.compiled.jit import compiled_methods, inline, kernel, outline
from skstruct.compiled.random import Stream
from skstruct.inference.chart.recurrence import NO_LABEL, KeptEdges, Recurrence, part, write_part
from skstruct.inference.chart.terms import Arithmetic, ByTail, InLanes, Spread, Weigh, new_terms
from skstruct.inference.scores import Scores

_LEAST_FLOW = 1e-150  # smaller ones lead to subnormal numbers, which are slow


class Chooser(Protocol):
    """A `NamedTuple` that steers a derivation."""

    def choose(self, step: int, terms: Floats) -> int:
        """One of the edges into the next item, given their values, which it may overwrite."""


@compiled_methods
class Best(NamedTuple):
    unused: int = 0  # Numba has no named tuple without fields

    def choose(self, step: int, terms: Floats) -> int:
        return highest(terms)


@compiled_methods
class Drawn(NamedTuple):
    random: Stream

    def choose(self, step: int, terms: Floats) -> int:
        softmax(terms)
        return self.random.choose(terms)


@compiled_methods
class Chart(NamedTuple):
    """One thread's memory, for any recurrence that is no larger than the one it was made for."""

    values: ByTail  # a part's score; an item's best score, or its log sum of exponentials
    flows: ByTail  # how often a derivation is expected to use it
    log_counts: ByTail  # the log of the number of its derivations
    counted: Ints  # (1,): the key under which `log_counts` were last made
    edges: KeptEdges
    terms: Floats  # (1, edge): the sum of the values of its tails
    waiting: Ints  # the items that a derivation has yet to expand

    @staticmethod
    def create(largest: Recurrence) -> "Chart":
        n_rows, width, n_pair_rows, pair_width = largest.extents()
        n_items, n_edges = largest.n_items(), largest.most_edges()
        origin = -part(n_rows * width + n_pair_rows * pair_width)
        values, flows, counts = (ByTail(np.zeros(origin + n_items), origin) for _ in range(3))
        scratch = KeptEdges.create(n_edges), new_terms(n_edges), np.zeros(n_items + 1, np.int64)
        return Chart(values, flows, counts, np.full(1, -1), *scratch)

    def argmax(self, recurrence: Recurrence, y: Ints, scores: Scores) -> None:
        """If −∞ forbids every output, `y` is `NO_LABEL` throughout."""
        self.viterbi(recurrence, scores)
        derive(self, recurrence, self.values, Best(0), y)

    def viterbi(self, recurrence: Recurrence, scores: Scores) -> None:
        _read_scores(recurrence, scores, self.values)
        _maximise(recurrence, self.values, InLanes(self.terms))

    def marginals(self, recurrence: Recurrence, scores: Scores, counts: Scores) -> float:
        return self.marginals_by(InLanes(self.terms), recurrence, scores, counts)

    def marginals_by(
        self, arithmetic: Arithmetic, recurrence: Recurrence, scores: Scores, counts: Scores
    ) -> float:
        _read_scores(recurrence, scores, self.values)
        log_partition = _inside(recurrence, self.values, arithmetic)
        _outside(recurrence, self.values, arithmetic, self.flows)
        _write_counts(recurrence, self.flows, counts)
        return log_partition

    def sample(
        self, recurrence: Recurrence, y: Ints, scores: Scores, is_first: bool, random: Stream
    ) -> None:
        if is_first:
            _read_scores(recurrence, scores, self.values)
            _inside(recurrence, self.values, InLanes(self.terms))
        derive(self, recurrence, self.values, Drawn(random), y)

    def draw(self, recurrence: Recurrence, key: int, y: Ints, random: Stream) -> None:
        """A uniform draw. Draws in a row with one `key`, of at least 0, share their counts."""
        if self.counted[0] != key:
            _inside(recurrence, self.log_counts, InLanes(self.terms))
            self.counted[0] = key
        derive(self, recurrence, self.log_counts, Drawn(random), y)


def count_derivations(recurrence: Recurrence) -> int:
    """To about 12 digits, and so exactly wherever outputs can be listed."""
    return round(Decimal(_log_count(Chart.create(recurrence), recurrence)).exp())


@kernel
def _log_count(chart: Chart, recurrence: Recurrence) -> float:
    return _inside(recurrence, chart.log_counts, InLanes(chart.terms))


@outline
def derive(
    chart: Chart, recurrence: Recurrence, values: ByTail, chooser: Chooser, y: Ints
) -> float:
    """Overwrite `y` with a derivation's output, and return the sum of the values of its parts."""
    for place in range(len(y)):
        y[place] = NO_LABEL
    waiting, tails, n_waiting, step, score = chart.waiting, chart.edges.tails, 1, 0, 0.0
    waiting[0] = recurrence.n_items() - 1
    if values.at(waiting[0]) == -math.inf:
        return -math.inf
    while n_waiting:
        n_waiting -= 1
        count = recurrence.edges(waiting[n_waiting], chart.edges)
        for edge in range(count):
            chart.terms[0, edge] = values.at(tails[edge, 0]) + values.at(tails[edge, 1])
        chosen = chooser.choose(step, chart.terms[0, :count])
        step += 1
        for side in range(2):
            tail = tails[chosen, side]
            if tail >= 0:
                waiting[n_waiting] = tail
                n_waiting += 1
            else:
                score += values.at(tail)
                write_part(recurrence, y, tail)
    return score


@inline
def highest(terms: Floats) -> int:
    """The index of the first of the highest terms."""
    best = 0
    for index in range(1, len(terms)):
        if terms[index] > terms[best]:
            best = index
    return best


@outline
def _read_scores(recurrence: Recurrence, scores: Scores, values: ByTail) -> None:
    n_rows, width, n_pair_rows, pair_width = recurrence.extents()
    for row in range(n_rows):
        for column in range(width):
            values.set(part(row * width + column), scores.unary[row, np.uint64(column)])
    for row in range(n_pair_rows):
        for column in range(pair_width):
            values.set(part(n_rows * width + row * pair_width + column), scores.pair[row, column])


@outline
def _write_counts(recurrence: Recurrence, flows: ByTail, counts: Scores) -> None:
    n_rows, width, n_pair_rows, pair_width = recurrence.extents()
    for row in range(n_rows):
        for column in range(width):
            flow = flows.at(part(row * width + column))
            counts.unary[row, np.uint64(column)] = as_probability(flow)
    for row in range(n_pair_rows):
        for column in range(pair_width):
            counts.pair[row, column] = flows.at(part(n_rows * width + row * pair_width + column))


@outline
def _maximise(recurrence: Recurrence, values: ByTail, arithmetic: Arithmetic) -> None:
    for item in range(recurrence.n_items()):
        count = recurrence.edges(item, Weigh(values, arithmetic.terms))
        values.set(item, arithmetic.highest(count))


@outline
def _inside(recurrence: Recurrence, values: ByTail, arithmetic: Arithmetic) -> float:
    """Give each item the log of the sum over its derivations, and return that of the last."""
    for item in range(recurrence.n_items()):
        count = recurrence.edges(item, Weigh(values, arithmetic.terms))
        most = arithmetic.highest(count)
        if count > 1 and most.real > -math.inf:
            most = most.real + np.log(arithmetic.exponentiate(count, most.real))
        values.set(item, most)
    return values.at(recurrence.n_items() - 1)


@outline
def _outside(recurrence: Recurrence, values: ByTail, arithmetic: Arithmetic, flows: ByTail) -> None:
    """After `_inside`: each item hands its flow down to its edges' tails, in their proportions."""
    n_rows, width, n_pair_rows, pair_width = recurrence.extents()
    last, terms = recurrence.n_items() - 1, arithmetic.terms
    for tail in range(part(n_rows * width + n_pair_rows * pair_width), last):
        flows.set(tail, 0.0)
    flows.set(last, 1.0 if values.at(last).real > -math.inf else 0.0)
    for item in range(last, -1, -1):
        flow = flows.at(item)
        if flow.real > _LEAST_FLOW:
            count = recurrence.edges(item, Weigh(values, terms))
            if count == 1:
                terms[0, 0] = 1.0
            else:
                flow /= arithmetic.exponentiate(count, values.at(item).real)
            recurrence.edges(item, Spread(flows, terms, flow))
