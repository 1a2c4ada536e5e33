"""True spans: checking them, and finding those that a model can give."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Integral
from typing import Any

from skstruct.estimators.span_tagger.inputs import Text
from skstruct.metrics import Span
from skstruct.validation.checks import as_examples, check_same_count, describe
from skstruct.validation.labels import ExampleError, distinct_labels
from skstruct.validation.partial import is_open
from skstruct.wording import agreeing, counted

_SHOWN = 3  # spans in a warning

_REPEATED = "repeat{s} an earlier one, and count{s} once"
_MOVED = "{do} not begin and end where tokens do, and {were} moved to the tokens {they} touch{es}"
_BLANK = "cover{s} only white space, and {were} left out"
_LONG = "{are} wider than max_width, and {were} left out"
_RELABELLED = "cover{s} the same tokens as an earlier one, and {were} left out"
_CROSSING = "cross{es} one that starts earlier, and {were} left out"
_INNER = "lie{s} inside another while kind is not 'nested', and {were} left out"


def read_spans(y: Any, texts: list[Text]) -> list[list[Span]]:
    """The spans of each text, as they were given."""
    examples = as_examples(y, "y")
    check_same_count(len(texts), len(examples))
    spans = []
    for index, (own, text) in enumerate(zip(examples, texts, strict=True)):
        if isinstance(own, str | bytes | Mapping) or not isinstance(own, Iterable):
            raise ExampleError(f"y must hold a list of spans, not {describe(own)}", index)
        spans.append([_read_span(span, text, index) for span in own])
        if isinstance(own, Set):  # whose order changes from run to run
            spans[-1].sort(key=repr)
    distinct_labels([[span.label for span in own] for own in spans])
    return spans


def _read_span(span: Any, text: Text, index: int) -> Span:
    if isinstance(span, Mapping) and span.keys() >= {"label", "start"}:  # as Arrow holds spans
        span = span["label"], span["start"], span.get("stop", span.get("end"))
    is_triple = isinstance(span, tuple | list) and len(span) == 3
    if not is_triple or not all(isinstance(end, Integral) for end in span[1:]):
        hint = "; skstruct.metrics.entity_spans turns tags into spans" * isinstance(span, str)
        cause = f"a span must be (label, start, stop), not {describe(span)}{hint}"
        raise ExampleError(cause, index)
    if span[0] is ... or is_open(span[0]):
        raise ExampleError(f"SpanTagger takes no partial labels, such as in {tuple(span)}", index)
    checked, size = Span(span[0], int(span[1]), int(span[2])), len(text.source)
    if not 0 <= checked.start < checked.stop <= size:
        unit = "characters" if isinstance(text.source, str) else "tokens"
        cause = f"{tuple(checked)} must have 0 <= start < stop <= {size}, the number of {unit}"
        raise ExampleError(cause, index)
    return checked


class Annotation(list[Span]):
    """Those of a text's true spans that one output can hold, over tokens and outermost first."""

    def __init__(self, text: Text, given: list[Span], max_width: int, nested: bool) -> None:
        self.text, self.given = text, given
        self.changes: list[tuple[str, Span]] = []  # what became of a given span, if it was not kept
        pairs = [(text.to_tokens(span), span) for span in given]
        seen, around = set(), list[Span]()
        for span, original in sorted(pairs, key=lambda pair: (pair[0].start, -pair[0].stop)):
            while around and around[-1].stop <= span.start:
                around.pop()
            fault = _REPEATED if original in seen else _fault(span, around, max_width, nested)
            seen.add(original)
            if fault:
                self.changes.append((fault, original))
                continue
            if text.from_tokens(span) != original:
                self.changes.append((_MOVED, original))
            self.append(span)
            around.append(span)

    @property
    def is_whole(self) -> bool:
        """Whether it holds all the given spans, as they were given."""
        return all(change == _REPEATED for change, _ in self.changes)

    @property
    def is_nested(self) -> bool:
        return any(inner.start < outer.stop for outer, inner in itertools.pairwise(self))

    @property
    def is_tiling(self) -> bool:
        """Whether each token is in just one span."""
        n_covered = sum(span.stop - span.start for span in self)
        return n_covered == len(self.text.tokens) and not self.is_nested


def _fault(span: Span, around: list[Span], max_width: int, nested: bool) -> str | None:
    """Why a span cannot be kept. `around` has those kept that hold its start, innermost last."""
    if span.start >= span.stop:
        return _BLANK
    if span.stop - span.start > max_width:
        return _LONG
    if not around:
        return None
    if span[1:] == around[-1][1:]:
        return _RELABELLED
    if span.stop > around[-1].stop:
        return _CROSSING
    return None if nested else _INNER


class ChangedSpans(UserWarning):
    """One kind of change to training spans. `places` has each span and the index of its example."""

    def __init__(self, change: str, places: list[tuple[int, Span]], total: int) -> None:
        super().__init__(change, places, total)

    def describe(self, name_of: Callable[[int], str]) -> str:
        change, places, total = self.args
        shown = "; ".join(f"{name_of(index)} has {tuple(span)}" for index, span in places[:_SHOWN])
        more = "; and more" * (len(places) > _SHOWN)
        subject = f"{len(places):,} of {counted(total, 'training span')}"
        return f"{subject} {agreeing(len(places), change)}: {shown}{more}"

    def __str__(self) -> str:
        return self.describe("example {}".format)


def warn_of_changes(annotations: list[Annotation]) -> None:
    places = defaultdict(list)
    for index, annotation in enumerate(annotations):
        for change, span in annotation.changes:
            places[change].append((index, span))
    total = sum(len(annotation.given) for annotation in annotations)
    for change, own in places.items():
        warnings.warn(ChangedSpans(change, own, total), stacklevel=2)
