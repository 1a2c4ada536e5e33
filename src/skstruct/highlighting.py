"""Spans highlighted in their text: for terminals, notebooks and web pages."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

from skstruct.escaping import printable
from skstruct.estimators.span_tagger.annotations import read_spans
from skstruct.estimators.span_tagger.inputs import read_texts
from skstruct.metrics import Span
from skstruct.validation.checks import require

_FILLS = "#ffe08a", "#b8e6c1", "#b9dcff", "#ffc9d6", "#dccbff", "#aee9e4"
_COLOURS = 33, 32, 34, 31, 35, 36  # of terminals, in the same order
_LABEL_STYLE = "font-size:.7em;font-weight:bold;margin-inline-start:.4em"
_PAGE = (
    '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>Spans</title>\n'
    '<body style="font-family:sans-serif;max-width:50em;margin:2em auto">\n'
)


@dataclass(frozen=True, kw_only=True)
class Highlighted:
    """What `draw_spans` returns. It prints as text, and a notebook shows it as HTML."""

    _text: str
    _spans: list[Span]  # of characters, outermost first

    @property
    def html(self) -> str:
        """A paragraph of HTML."""

        def opening(label: str) -> str:
            fill = _FILLS[_colour_of(label)]
            return (
                f'<mark style="background:{fill};color:#000;padding:.15em .3em;border-radius:.3em">'
            )

        def closing(label: str) -> str:
            return (
                f'<bdi style="{_LABEL_STYLE}">{escape(label)}</bdi></mark>' if label else "</mark>"
            )

        marked = self._marked(opening, closing, escape)
        return f'<p dir="auto" style="line-height:2;white-space:pre-wrap">{marked}</p>'

    @property
    def ansi(self) -> str:
        """The text with a terminal's colours."""
        colours: list[int] = []

        def opening(label: str) -> str:
            colours.append(_COLOURS[_colour_of(label)])
            return f"\x1b[1;{colours[-1]}m["

        def closing(label: str) -> str:
            colours.pop()
            return _bracket(label) + (f"\x1b[{colours[-1]}m" if colours else "\x1b[0m")

        return self._marked(opening, closing, str)

    def __repr__(self) -> str:
        return self._marked(lambda _: "[", _bracket, str)

    def _repr_html_(self) -> str:
        return self.html

    def _marked(
        self,
        opening: Callable[[str], str],
        closing: Callable[[str], str],
        escaped: Callable[[str], str],
    ) -> str:
        # At one place, spans close from the inside out before any opens.
        ends = [(span.start, 1, index) for index, span in enumerate(self._spans)]
        ends += [(span.stop, 0, -index) for index, span in enumerate(self._spans)]
        pieces, done = [], 0
        for place, opens, index in sorted(ends):
            pieces.append(escaped(printable(self._text[done:place], keep="\t\n")))
            pieces.append((opening if opens else closing)(printable(self._spans[abs(index)].label)))
            done = place
        return "".join(pieces) + escaped(printable(self._text[done:], keep="\t\n"))


def draw_spans(x: Any, spans: Any, /) -> Highlighted:
    """Highlight the spans of a string or of a list of tokens, given as `SpanTagger` takes them.

    >>> draw_spans("the Bank of Peru", [("ORG", 4, 16), ("LOC", 12, 16)])
    the [Bank of [Peru LOC] ORG]
    """
    [text] = read_texts([x], "words")
    [checked] = read_spans([spans], [text])
    if not isinstance(x, str):
        text = text.joined()
        checked = list(map(text.from_tokens, checked))
    ordered = sorted(checked, key=lambda span: (span.start, -span.stop))
    stops: list[int] = []
    for span in ordered:
        while stops and stops[-1] <= span.start:
            stops.pop()
        require(not stops or span.stop <= stops[-1], f"the span {span.label!r} crosses another")
        stops.append(span.stop)
    named = [span._replace(label=str(span.label)) for span in ordered]
    return Highlighted(_text=str(text.source), _spans=named)


def as_page(drawings: Iterable[Highlighted]) -> Iterator[str]:
    yield _PAGE
    yield from (drawing.html + "\n" for drawing in drawings)


def _bracket(label: str) -> str:
    return f" {label}]" if label else "]"


def _colour_of(label: str) -> int:
    """A label has the same colour in every text."""
    return zlib.crc32(label.encode()) % len(_FILLS)
