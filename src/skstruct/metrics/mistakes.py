"""How predicted spans differ from the true ones."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skstruct.metrics.entities import Span

NO_SPAN = ""  # in a confusion matrix
_NO_LABEL = "(entity)"  # stands there for the empty label, which tags such as "B" give


class Mistake(NamedTuple):
    true: Span | None
    predicted: Span | None

    @property
    def kind(self) -> str:
        if self.true is None or self.predicted is None:
            return "spurious" if self.true is None else "missed"
        return "label" if self.true[1:] == self.predicted[1:] else "boundary"

    @property
    def start(self) -> int:
        return min(span.start for span in self if span is not None)


def mistakes(true: Iterable[Span], predicted: Iterable[Span]) -> list[Mistake]:
    """Of one example, in order. Spans are paired if they have the same ends, or else overlap."""
    pairs = [Mistake(*pair) for pair in _paired_by_ends(true, predicted) if pair[0] != pair[1]]
    found = [pair for pair in pairs if None not in pair]
    spurious = sorted((b for a, b in pairs if a is None and b), key=lambda span: -span.start)
    for span in sorted((a for a, b in pairs if a and b is None), key=lambda span: span.start):
        while spurious and spurious[-1].stop <= span.start:
            found.append(Mistake(None, spurious.pop()))
        overlaps = spurious and spurious[-1].start < span.stop
        found.append(Mistake(span, spurious.pop() if overlaps else None))
    found += (Mistake(None, span) for span in spurious)
    return sorted(found, key=lambda mistake: mistake.start)


def confusion(y_true: list[list[Span]], y_pred: list[list[Span]]) -> dict[str, dict[str, int]]:
    """By true label and then by predicted label, the number of spans with the same ends."""
    pairs = (pair for own in map(_paired_by_ends, y_true, y_pred) for pair in own)
    counts = Counter(tuple(map(_label_of, pair)) for pair in pairs)
    labels = sorted({label for pair in counts for label in pair}, key=lambda x: (x == NO_SPAN, x))
    return {true: {other: counts[true, other] for other in labels} for true in labels}


def _label_of(span: Span | None) -> str:
    return NO_SPAN if span is None else span.label or _NO_LABEL


def _paired_by_ends(
    true: Iterable[Span], predicted: Iterable[Span]
) -> Iterator[tuple[Span | None, Span | None]]:
    own, unpaired = set(true), {span[1:]: span for span in predicted}
    for span in sorted(own, key=lambda span: (unpaired.get(span[1:]) != span, span)):
        yield span, unpaired.pop(span[1:], None)
    yield from ((None, span) for span in unpaired.values())
