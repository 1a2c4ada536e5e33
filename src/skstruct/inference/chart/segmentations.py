"""Segmentations: semi-Markov chains (Sarawagi and Cohen 2004)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.inference.chart.recurrence import NO_LABEL, NOTHING, Edges, part, unravel
from skstruct.inference.chart.space import ChartSpace
from skstruct.inference.chart.triples import Annotated, InTriples, read_spans, show_span
from skstruct.inference.given import Scored, scored
from skstruct.inference.scores import Extents
from skstruct.inference.shapes import LABELS, LENGTH, Axes, Shapes
from skstruct.inference.space import Space
from skstruct.validation import options
from skstruct.validation.checks import require


@dataclass(kw_only=True, repr=False, eq=False)
class Segmentations(InTriples):
    """Labelled segments that tile n positions, scored whole and by neighbouring labels.

    `y` has a row `(label, start, stop)` for each segment. For `StructuredModel`, `x` is
    (n, length, labels, features), or a tuple of that and the features of transitions,
    (labels, labels, features). A false segment costs 1, and a missed one `miss_cost`.

    In a partial `y` a label may be `None` or a set of candidates, and a row `(..., start, stop)`
    says that the other segments in that range are unknown.
    """

    miss_cost: float = 1.0

    _axes = "n", LENGTH, LABELS
    _names = "scores", "transitions"
    _part_name = "segment"

    def given(
        self,
        scores: Any,
        transitions: Any = None,
        *,
        lengths: Any = None,
        n_jobs: int | None = None,
    ) -> Scored:
        """The segmentations under a batch of scores, padded on the right. -inf forbids a part.

        scores
            (batch, n, length, labels): `[start, k, label]` scores the segment of k + 1 positions.
            So the table sets the longest length. Segments that would pass the end are not used.
        transitions
            (labels, labels), by the previous segment's label and then this one's.
        lengths
            (batch,): the number of positions of each example. By default, n.

        >>> Segmentations().given([[[[1], [3]], [[1], [0]], [[1], [0]]]]).argmax()[0].tolist()
        [[0, 0, 2], [0, 2, 3]]
        """
        return scored(self, {"scores": scores, "transitions": transitions}, lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        miss_cost = options.amount("miss_cost", self.miss_cost)
        require(shapes[LENGTH].all(), "the scores must have room for a length of at least 1")
        recurrence = SemiMarkov(shapes.most(LABELS), bool(shapes.pair_axes))
        return ChartSpace.create(recurrence, shapes.of(("n", LENGTH)), miss_costs=miss_cost)

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Any:
        spans, _, unknown = annotated = read_spans(y, name, *shape)
        for index in np.flatnonzero(spans[1:, 1] < spans[:-1, 2]):
            both = f"{show_span(spans[index])} and {show_span(spans[index + 1])}"
            raise ValueError(f"{name} has the segments {both}, which overlap")
        is_covered = np.zeros(shape[0], bool)
        for start, stop in spans[:, 1:].tolist() + unknown:
            is_covered[start:stop] = True
        for position in np.flatnonzero(~is_covered):
            raise ValueError(f"{name} has no segment at position {position}")
        if annotated.is_partial():
            return _encode_partial(annotated, shape[0], shape[2])
        return encode_segments(spans, shape[0])

    def _decode(self, y: Ints) -> Ints:
        return decode_segments(y)

    def _are_pairs_in_order(self, shapes: Shapes) -> bool:
        return True

    def _pair_forms(self) -> list[Axes]:
        return [(LABELS, LABELS)]

    def _pair_cells(self, space: Any, shapes: Shapes, examples: Ints, entries: Ints) -> Ints:
        return np.tile(np.divmod(entries, shapes.most(LABELS)), (2, 1)).T


@compiled_methods
class SemiMarkov(NamedTuple):
    """A segment is the piece `start * width + length - 1`, and its place is its start.

    Each boundary has two kinds of item, both for all that lies before it. An exit ends in a segment
    with a given label. An entry also has the transition to a given label; without transitions, one
    entry serves all labels.
    """

    n_labels: int
    has_transitions: bool
    n: int = 0
    width: int = 0  # the longest length

    def resized(self, n: int, width: int) -> "SemiMarkov":
        return SemiMarkov(self.n_labels, self.has_transitions, n, width)

    def extents(self) -> Extents:
        n_labels = self.n_labels
        return self.n * self.width, n_labels, n_labels * self.has_transitions, n_labels

    def n_items(self) -> int:
        return self._exit(self.n + 1, 0)

    def most_edges(self) -> int:
        return max(self.n_labels, self.width)

    def _exit(self, boundary: int, label: int) -> int:
        return boundary * (self.n_labels + (self.n_labels if self.has_transitions else 1)) + label

    def _entry(self, boundary: int, label: int) -> int:
        return self._exit(boundary, self.n_labels + label * self.has_transitions)

    def edges(self, item: int, into: Edges) -> int:
        (stop, label), n_labels, count = unravel(item, self._exit(1, 0)), self.n_labels, 0
        if label < n_labels:
            for start in range(max(stop - self.width, 0), stop):
                segment = part((start * self.width + stop - start - 1) * n_labels + label)
                count = into.put(count, self._entry(start, label), segment)
            return count
        if stop == 0:
            return into.put(0, NOTHING, NOTHING)
        first_transition = self.n * self.width * n_labels + label - n_labels
        is_scored = self.has_transitions and stop < self.n
        for previous in range(n_labels):
            transition = part(first_transition + previous * n_labels) if is_scored else NOTHING
            count = into.put(count, self._exit(stop, previous), transition)
        return count

    def write(self, y: Ints, row: int, column: int) -> None:
        y[row // self.width] = column

    def size(self) -> int:
        return self.n

    def most_pieces(self) -> int:
        return self.n

    def pieces_at(self, place: int) -> range:
        return range(place * self.width, (place + 1) * self.width)

    def find_pieces(self, y: Ints, into: Ints) -> bool:
        stop = self.n
        for start in range(self.n - 1, -1, -1):
            if y[start] != NO_LABEL:
                into[start], stop = start * self.width + stop - start - 1, start
        return stop == 0


def encode_segments(spans: Ints, n: int) -> Ints:
    """From rows of (label, start, stop) that tile n positions to the output vector."""
    y = np.full(n, NO_LABEL, np.int32)
    y[spans[:, 1]] = spans[:, 0]
    return y


def _encode_partial(annotated: Annotated, n: int, n_labels: int) -> Any:
    y = np.full(n + 1, None, object)
    for label, start, stop in annotated.spans.tolist():
        y[start] = annotated.candidates.get((start, stop), label)
        y[start + 1 : stop] = NO_LABEL
        y[stop] = set(range(n_labels))  # some segment starts there
    return y[:n]


def decode_segments(y: Ints) -> Ints:
    starts = np.flatnonzero(y != NO_LABEL)
    return np.column_stack([y[starts], starts, np.append(starts, len(y))[1:]])
