"""Sets of labelled spans that are disjoint, nested, or a binary bracketing."""

import math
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
from skstruct.inference.search import either
from skstruct.inference.shapes import LABELS, LENGTH, Axes, Shapes
from skstruct.inference.space import Space
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.wording import counted

DISJOINT, NESTED, BINARY = range(3)
KINDS = "disjoint", "nested", "binary"

# The items of a span: its label; the spans strictly inside it; both; and both or only the inside.
_LABEL, _INSIDE, _WHOLE, _FOREST = range(4)


@dataclass(kw_only=True, repr=False, eq=False)
class Spans(InTriples):
    """Sets of labelled spans over n tokens. A span has one label, and covers `tokens[start:stop]`.

    `y` has a row `(label, start, stop)` for each span. For `StructuredModel`, `x` is the table of
    `given` with a last axis of features. In a partial `y` a label may be `None` or a set of
    candidates, and a row `(..., start, stop)` says that the other spans in that range are unknown.

    kind
        "disjoint": no two spans overlap. "nested": if two do, one holds the other. "binary": the
        2n − 1 spans of a binary tree, with the whole input and each token among them.
    max_width
        The most tokens in a span. It makes time linear in n. A binary tree cannot have one.
    banded
        Whether the table is (n, max_width, labels), with the span of k + 1 tokens at `[start, k]`.
        That makes memory linear in n too.
    miss_cost
        The loss for a true span that is missed. That for a false span is 1.
    """

    kind: str = "disjoint"
    max_width: int | None = None
    banded: bool = False
    miss_cost: float = 1.0

    _part_name = "span"

    @property
    def _axes(self) -> Axes:  # type: ignore[override]
        return "n", LENGTH if self.banded else "n + 1", LABELS

    def given(  # type: ignore[override]
        self, scores: Any, *, lengths: Any = None, n_jobs: int | None = None
    ) -> Scored:
        """The spans under a batch of scores, which is padded on the right. -inf forbids a part.

        scores
            (batch, n, n + 1, labels), by start, stop and label. To leave a span out scores 0.
            Entries that are no span, such as those with `stop <= start`, are not used.
        lengths
            (batch,): the number of tokens of each example. By default, n.

        >>> Spans(kind="nested").given([[[[0], [1], [2]], [[0], [0], [-1]]]]).argmax()[0].tolist()
        [[0, 0, 1], [0, 0, 2]]
        """
        return scored(self, {"scores": scores}, lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        is_known = isinstance(self.kind, str) and self.kind in KINDS
        require(is_known, f"kind must be {either(KINDS)}, not {self.kind!r}")
        is_flag = isinstance(self.banded, bool | np.bool_)
        require(is_flag, f"banded must be True or False, not {self.banded!r}")
        widths = shapes["n"]
        if self.max_width is None:
            require(not self.banded, "banded=True needs a max_width")
        else:
            require(self.kind != "binary", "kind='binary' spans the whole input: drop max_width")
            width = options.count("max_width", self.max_width)
            widths = (
                shapes[LENGTH] if self.banded else widths.clip(max=min(width, shapes.most("n")))
            )
            for example in np.flatnonzero(self.banded & (widths != width)):
                fault = f"example {example} has scores for {counted(widths[example], 'width')}"
                raise ValueError(f"{fault}, but banded=True needs max_width = {width}")
        return ChartSpace.create(
            Brackets(KINDS.index(self.kind), shapes.most(LABELS), not self.banded),
            np.column_stack([shapes["n"], widths]),
            miss_costs=options.amount("miss_cost", self.miss_cost),
        )

    def _output_shapes(self, shapes: Shapes) -> Ints:
        return (shapes["n"] * shapes[self._axes[1]])[:, None]

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Any:
        n, stride, n_labels = shape
        spans, _, unknown = annotated = read_spans(y, name, n, self.max_width or n, n_labels)
        if (pair := crossing(spans, KINDS.index(self.kind))) is not None:
            first, second = spans[list(pair)]
            fault = "overlap" if self.kind == "disjoint" else "cross"
            fault = "cover the same tokens" if (first[1:] == second[1:]).all() else fault
            both = f"{show_span(first)} and {show_span(second)}"
            raise ValueError(f"{name} has the spans {both}, which {fault}")
        if self.kind == "binary" and n and not unknown and len(spans) != 2 * n - 1:
            tokens = counted(n, "token")
            expected = f"a binary bracketing of {tokens} has {2 * n - 1}, with one for each token"
            raise ValueError(f"{name} has {counted(len(spans), 'span')}, but {expected}")
        vector = encode_spans(spans, n, stride, by_stop=not self.banded)
        if annotated.is_partial():
            return self._encode_partial(annotated, vector.reshape(n, stride))
        return vector

    def _encode_partial(self, annotated: Annotated, labels: Ints) -> Any:
        """From the label of each place, (start, stride). Places that are no span stay open."""
        (starts, stops), y = np.indices(labels.shape), labels.astype(object)
        stops += (starts + 1) * self.banded
        is_open = (stops <= starts) | (
            stops > np.minimum(starts + (self.max_width or len(y)), len(y))
        )
        for start, stop in annotated.unknown:
            is_open |= (starts >= start) & (stops <= stop) & (labels == NO_LABEL)
        y[is_open] = None
        for (start, stop), own in annotated.candidates.items():
            y[start, stop - (start + 1) * self.banded] = own
        return y.ravel()

    def _decode(self, y: Ints) -> Ints:
        stride = self.max_width if self.banded and self.max_width else math.isqrt(len(y)) + 1
        return decode_spans(y, stride, by_stop=not self.banded)


@compiled_methods
class Brackets(NamedTuple):
    """A span is the piece `start * width + stop - start - 1`, and also the place of that number.

    Items come by falling start and then by rising stop. After those of the spans with one start
    comes an item for all that lies from there to the end.
    """

    kind: int
    n_labels: int
    by_stop: bool = False  # whether the piece is `start * (n + 1) + stop` instead
    n: int = 0
    width: int = 0  # of the widest span

    def resized(self, n: int, width: int) -> "Brackets":
        return Brackets(self.kind, self.n_labels, self.by_stop, n, width)

    def extents(self) -> Extents:
        return self.size(), self.n_labels, 0, 0

    def n_items(self) -> int:
        return self._suffix(0) + 1

    def most_edges(self) -> int:
        return max(self.n_labels, self.width + 2)

    def _n_roles(self) -> int:
        """Disjoint spans have nothing inside, so that a span's label is the whole of it."""
        return _LABEL + 1 if self.kind == DISJOINT else _FOREST + (self.kind == NESTED)

    def _suffix(self, start: int) -> int:
        return (self.n - start) * (self.width * self._n_roles() + 1)

    def _item(self, role: int, start: int, stop: int) -> int:
        return self._suffix(start + 1) + 1 + (stop - start - 1) * self._n_roles() + role

    def _piece(self, start: int, stop: int) -> int:
        return (
            start * (self.n + 1) + stop if self.by_stop else start * self.width + stop - start - 1
        )

    def edges(self, item: int, into: Edges) -> int:
        if item == 0:
            return into.put(0, NOTHING, NOTHING)
        from_end, offset = unravel(item - 1, self._suffix(self.n - 1))
        extra, role = unravel(offset, self._n_roles())
        start, count = self.n - 1 - from_end, 0
        stop = start + 1 + extra
        if extra == self.width:
            return self._suffix_edges(start, into)
        if stop > self.n:
            return 0
        if role == _LABEL:
            for label in range(self.n_labels):
                span = part(self._piece(start, stop) * self.n_labels + label)
                count = into.put(count, span, NOTHING)
            return count
        if role == _INSIDE:
            return self._inside_edges(start, stop, into)
        inside = self._item(_INSIDE, start, stop)
        if role == _WHOLE:
            return into.put(0, inside, self._item(_LABEL, start, stop))
        return into.put(into.put(0, inside, NOTHING), self._item(_WHOLE, start, stop), NOTHING)

    def _inside_edges(self, start: int, stop: int, into: Edges) -> int:
        """By the widest span at the start, if there is one. The rest follows it."""
        if stop == start + 1:
            return into.put(0, NOTHING, NOTHING)
        rest, count = _WHOLE, 0
        if self.kind == NESTED:
            rest, count = _FOREST, into.put(0, self._item(_FOREST, start + 1, stop), NOTHING)
        for middle in range(start + 1, stop):
            first = self._item(_WHOLE, start, middle)
            count = into.put(count, first, self._item(rest, middle, stop))
        return count

    def _suffix_edges(self, start: int, into: Edges) -> int:
        """Likewise, but no width bounds the rest."""
        if self.kind == BINARY:
            return into.put(0, self._item(_WHOLE, start, self.n), NOTHING)
        whole = _LABEL if self.kind == DISJOINT else _WHOLE
        count = into.put(0, self._suffix(start + 1), NOTHING)
        for stop in range(start + 1, min(start + self.width, self.n) + 1):
            count = into.put(count, self._item(whole, start, stop), self._suffix(stop))
        return count

    def write(self, y: Ints, row: int, column: int) -> None:
        y[row] = column

    def size(self) -> int:
        return self.n * (self.n + 1 if self.by_stop else self.width)

    def most_pieces(self) -> int:
        return self.n if self.kind == DISJOINT else max(2 * self.n - 1, 0)

    def pieces_at(self, place: int) -> range:
        return range(place, place + 1)

    def find_pieces(self, y: Ints, into: Ints) -> bool:
        for place in range(len(y)):
            into[place] = place
        return self.kind != BINARY or self.n == 0 or y[self._piece(0, self.n)] != NO_LABEL


def encode_spans(spans: Ints, n: int, stride: int, *, by_stop: bool = False) -> Ints:
    """From rows of (label, start, stop) to the output vector, with `stride` places for a start."""
    labels, starts, stops = spans.T
    y = np.full((n, stride), NO_LABEL, np.int32)
    y[starts, stops if by_stop else stops - starts - 1] = labels
    return y.ravel()


def decode_spans(y: Ints, stride: int, *, by_stop: bool = False) -> Ints:
    """The reverse, by start and then by stop."""
    places = np.flatnonzero(y != NO_LABEL)
    starts, offsets = np.divmod(places, stride)
    return np.column_stack([y[places], starts, offsets if by_stop else starts + offsets + 1])


def crossing(spans: Ints, kind: int) -> tuple[int, int] | None:
    """Two of these rows of (label, start, stop) that no output of this kind has together."""
    _, starts, stops = spans.T.tolist()
    around: list[int] = []
    for span in sorted(range(len(spans)), key=lambda span: (starts[span], -stops[span])):
        while around and stops[around[-1]] <= starts[span]:
            around.pop()
        for outer in around[-1:]:
            is_same = (starts[outer], stops[outer]) == (starts[span], stops[span])
            if kind == DISJOINT or is_same or stops[outer] < stops[span]:
                return outer, span
        around.append(span)
    return None
