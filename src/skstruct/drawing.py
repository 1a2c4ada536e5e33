"""Pictures of dependency trees, as text for terminals and SVG for notebooks; and of spans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from rich.cells import cell_len

from skstruct.escaping import printable
from skstruct.estimators.parser.inputs import read_sentence, read_tree
from skstruct.highlighting import draw_spans

__all__ = ["Drawing", "draw_spans", "draw_tree"]

# At the top of a trunk, along it, and at its foot.
_AT_HEAD, _AT_DEPENDENT = "┬┼┴", "╭├╰"

# SVG, in pixels. The font is monospaced, so that widths are known without measuring.
_WORD_SIZE, _LABEL_SIZE = 15, 11
_CELL_WIDTH = 0.62  # of the font's size
_GAP = 16
_RISE = 22  # from one level of arcs to the next
_BEND = 6  # the radius of an arc's corners, and how far from a head's middle its arcs leave
_INK, _ARC_INK, _TAG_INK, _MISTAKE_INK = "#1f2328", "#0b5cad", "#59636e", "#cf222e"


class _Node(NamedTuple):
    """A word and its arc, in text that is safe to show."""

    form: str
    tag: str
    head: int
    relation: str
    correction: str = ""  # the true arc, if this one is wrong


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """What `draw_tree` returns. It prints as text, and a notebook shows it as SVG."""

    _nodes: list[_Node]

    @property
    def svg(self) -> str:
        """The text of an SVG file."""
        return _as_svg(self._nodes)

    def __repr__(self) -> str:
        return _as_text(self._nodes)

    def _repr_svg_(self) -> str:
        return self.svg


def draw_tree(x: Any, y: Any, /, *, truth: Any = None) -> Drawing:
    """Draw one sentence and its tree, given as `Parser` takes them.

    With the true tree as `truth`, each wrong arc is marked, with the right relation and head.
    """
    words = read_sentence(x, "the sentence")
    arcs = read_tree(y, len(words), "the sentence")
    true_arcs = arcs if truth is None else read_tree(truth, len(words), "the true tree")
    forms = [printable(word.form) for word in words]
    nodes = []
    for form, word, arc, true in zip(forms, words, arcs, true_arcs, strict=True):
        of_head = f" of {forms[true.head - 1]}" if true.head else ""
        correction = "" if arc == true else f"✗ {printable(true.relation)}{of_head}"
        nodes.append(
            _Node(form, printable(word.upos), arc.head, printable(arc.relation), correction)
        )
    return Drawing(_nodes=nodes)


def _as_text(nodes: list[_Node]) -> str:
    """Box-drawing characters, with a line for each word.

    Each head has an upright trunk, from which its dependents branch to the right. Where arcs cross,
    a branch passes behind a trunk.
    """
    columns = (
        _branches([node.head for node in nodes]),
        [str(number).rjust(len(str(len(nodes)))) for number in range(1, len(nodes) + 1)],
        _padded([node.form for node in nodes]),
        _padded([node.tag for node in nodes]),
        [node.relation for node in nodes],
        [node.correction for node in nodes],
    )
    return "\n".join(" ".join(filter(None, cells)) for cells in zip(*columns, strict=True))


def _padded(cells: list[str]) -> list[str]:
    """Cells of one width on the screen, with a gap after them unless all are empty."""
    width = max(map(cell_len, cells), default=0)
    return [cell + " " * (width + bool(width) - cell_len(cell)) for cell in cells]


def _branches(heads: list[int]) -> list[str]:
    trunks = _trunks(heads)
    levels = dict(zip(trunks, _stack(trunks.values(), len(heads) + 1), strict=True))
    width = 2 * max(levels.values(), default=0) + 1
    columns = {0: 0} | {head: width - 2 * level for head, level in levels.items()}
    rows = [[" "] * columns[head] + ["─"] * (width - columns[head]) for head in heads]
    for head, span in trunks.items():
        for word in span:
            joints = _AT_HEAD if word == head else _AT_DEPENDENT
            joint = joints[(word > span[0]) + (word == span[-1])]
            rows[word - 1][columns[head]] = joint if head in (word, heads[word - 1]) else "│"
    return list(map("".join, rows))


def _trunks(heads: list[int]) -> dict[int, range]:
    """The words that each head's trunk runs past. Dependents come before their heads."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, start=1):
        dependents[head].append(word)
    downwards = list(dependents[0])
    for word in downwards:
        downwards.extend(dependents[word])
    return {
        head: range(min(head, own[0]), max(head, own[-1]) + 1)
        for head in reversed(downwards)
        if (own := dependents[head])
    }


def _as_svg(nodes: list[_Node]) -> str:
    """The words in a row, under arrows from heads to dependents."""
    *middles, width = _middles(nodes)
    levels = _levels(nodes)
    floor = _RISE * (max(levels.values(), default=0) + 2)
    height = floor + _RISE * (3 if any(node.correction for node in nodes) else 2)
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']  # for dark themes
    labels = []  # drawn last, so that no arc hides one
    for word, (node, x) in enumerate(zip(nodes, middles, strict=True), start=1):
        start = middles[node.head - 1] if node.head else x
        top = floor - _RISE * levels[word] if node.head else _RISE
        ink = _MISTAKE_INK if node.correction else _ARC_INK
        shapes.extend(_arrow(start, x, top, floor, ink))
        labels.append(_svg_text(node.relation, (start + x) // 2, top - 4, _LABEL_SIZE, ink))
        labels.append(_svg_text(node.form, x, floor + _WORD_SIZE + 2, _WORD_SIZE, _INK))
        labels.append(_svg_text(node.tag, x, floor + 2 * _WORD_SIZE + 4, _LABEL_SIZE, _TAG_INK))
        if node.correction:
            labels.append(_svg_text(node.correction, x, height - 12, _LABEL_SIZE, ink))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" text-anchor="middle">'
        f"{''.join(shapes + labels)}</svg>"
    )


def _middles(nodes: list[_Node]) -> list[int]:
    """The middle of each word, and then the right edge. A relation fits on either side."""
    edge = _Node("", "", 0, "")
    steps = (
        max(
            (_word_width(left) + _word_width(right)) // 2,
            _width(left.relation, _LABEL_SIZE),
            _width(right.relation, _LABEL_SIZE),
        )
        for left, right in pairwise([edge, *nodes, edge])
    )
    return list(accumulate(step + _GAP for step in steps))


def _word_width(node: _Node) -> int:
    below = (_width(text, _LABEL_SIZE) for text in (node.tag, node.correction))
    return max(_width(node.form, _WORD_SIZE), *below, _BEND)


def _width(text: str, size: int) -> int:
    return round(cell_len(text) * size * _CELL_WIDTH)


def _levels(nodes: list[_Node]) -> dict[int, int]:
    """By dependent, how high each arc between two words runs: the shorter, the lower."""
    spans = {
        word: range(min(word, node.head), max(word, node.head))
        for word, node in enumerate(nodes, start=1)
        if node.head
    }
    words = sorted(spans, key=lambda word: len(spans[word]))
    return dict(zip(words, _stack(map(spans.__getitem__, words), len(nodes)), strict=True))


def _arrow(start: int, end: int, top: int, floor: int, ink: str) -> Iterator[str]:
    """From above `start` to above `end`, or straight down if they are the same."""
    bend = _BEND if start < end else -_BEND
    path = (
        f"M{start + bend} {floor}V{top + _BEND}q0 {-_BEND} {bend} {-_BEND}"
        f"H{end - bend}q{bend} 0 {bend} {_BEND}"
        if start != end
        else f"M{end} {top}"
    )
    yield f'<path d="{path}V{floor - 2}" fill="none" stroke="{ink}"/>'
    yield f'<path d="M{end} {floor}l-3 -7h6z" fill="{ink}"/>'


def _svg_text(text: str, x: int, y: int, size: int, ink: str) -> str:
    halo = 'stroke="white" stroke-width="3" paint-order="stroke"'
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{ink}" {halo}>{escape(text)}</text>'


def _stack(spans: Iterable[range], size: int) -> list[int]:
    """Give each span in turn the lowest level, from 1, that is above all the earlier it meets."""
    skyline, levels = [0] * size, []
    for span in spans:
        level = 1 + max(skyline[span.start : span.stop])
        skyline[span.start : span.stop] = [level] * len(span)
        levels.append(level)
    return levels
