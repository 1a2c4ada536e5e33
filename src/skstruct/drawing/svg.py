"""A tree as SVG: the words in a row, under arrows from heads to dependents."""

from collections.abc import Iterator
from html import escape
from itertools import accumulate, pairwise

from rich.cells import cell_len

from skstruct.drawing.layout import Node, stack

# In pixels. The font is monospaced, so that widths are known without measuring.
_WORD_SIZE, _LABEL_SIZE = 15, 11
_CELL_WIDTH = 0.62  # of the font's size
_GAP = 16
_RISE = 22  # from one level of arcs to the next
_BEND = 6  # the radius of an arc's corners, and how far from a head's middle its arcs leave
_INK, _ARC_INK, _TAG_INK = "#1f2328", "#0b5cad", "#59636e"


def as_svg(nodes: list[Node]) -> str:
    *middles, width = _middles(nodes)
    levels = _levels(nodes)
    floor = _RISE * (max(levels.values(), default=0) + 2)
    height = floor + 2 * _RISE
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']  # for dark themes
    labels = []  # drawn last, so that no arc hides one
    for word, (node, x) in enumerate(zip(nodes, middles, strict=True), start=1):
        start = middles[node.head - 1] if node.head else x
        top = floor - _RISE * levels[word] if node.head else _RISE
        shapes.extend(_arrow(start, x, top, floor))
        labels.append(_text(node.relation, (start + x) // 2, top - 4, _LABEL_SIZE, _ARC_INK))
        labels.append(_text(node.form, x, floor + _WORD_SIZE + 2, _WORD_SIZE, _INK))
        labels.append(_text(node.tag, x, floor + 2 * _WORD_SIZE + 4, _LABEL_SIZE, _TAG_INK))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" text-anchor="middle">'
        f"{''.join(shapes + labels)}</svg>"
    )


def _middles(nodes: list[Node]) -> list[int]:
    """The middle of each word, and then the right edge. A relation fits on either side."""
    edge = Node("", "", 0, "")
    steps = (
        max(
            (_word_width(left) + _word_width(right)) // 2,
            _width(left.relation, _LABEL_SIZE),
            _width(right.relation, _LABEL_SIZE),
        )
        for left, right in pairwise([edge, *nodes, edge])
    )
    return list(accumulate(step + _GAP for step in steps))


def _word_width(node: Node) -> int:
    return max(_width(node.form, _WORD_SIZE), _width(node.tag, _LABEL_SIZE), _BEND)


def _width(text: str, size: int) -> int:
    return round(cell_len(text) * size * _CELL_WIDTH)


def _levels(nodes: list[Node]) -> dict[int, int]:
    """By dependent, how high each arc between two words runs: the shorter, the lower."""
    spans = {
        word: range(min(word, node.head), max(word, node.head))
        for word, node in enumerate(nodes, start=1)
        if node.head
    }
    words = sorted(spans, key=lambda word: len(spans[word]))
    return dict(zip(words, stack(map(spans.__getitem__, words), len(nodes)), strict=True))


def _arrow(start: int, end: int, top: int, floor: int) -> Iterator[str]:
    """From above `start` to above `end`, or straight down if they are the same."""
    bend = _BEND if start < end else -_BEND
    path = (
        f"M{start + bend} {floor}V{top + _BEND}q0 {-_BEND} {bend} {-_BEND}"
        f"H{end - bend}q{bend} 0 {bend} {_BEND}"
        if start != end
        else f"M{end} {top}"
    )
    yield f'<path d="{path}V{floor - 2}" fill="none" stroke="{_ARC_INK}"/>'
    yield f'<path d="M{end} {floor}l-3 -7h6z" fill="{_ARC_INK}"/>'


def _text(text: str, x: int, y: int, size: int, ink: str) -> str:
    halo = 'stroke="white" stroke-width="3" paint-order="stroke"'
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{ink}" {halo}>{escape(text)}</text>'
