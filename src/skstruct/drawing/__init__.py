"""Pictures of dependency trees, for terminals and notebooks."""

from dataclasses import dataclass
from typing import Any

from skstruct.drawing.layout import Node
from skstruct.drawing.svg import as_svg
from skstruct.drawing.text import as_text
from skstruct.escaping import printable
from skstruct.estimators.parser.inputs import read_sentence, read_tree

__all__ = ["Drawing", "draw_tree"]


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """What `draw_tree` returns. It prints as text, and a notebook shows it as SVG."""

    _nodes: list[Node]

    @property
    def svg(self) -> str:
        """The text of an SVG file."""
        return as_svg(self._nodes)

    def __repr__(self) -> str:
        return as_text(self._nodes)

    def _repr_svg_(self) -> str:
        return self.svg


def draw_tree(x: Any, y: Any, /) -> Drawing:
    """Draw one sentence and its tree, given as `Parser` takes them."""
    words = read_sentence(x, "the sentence")
    arcs = read_tree(y, len(words), "the sentence")
    return Drawing(
        _nodes=[
            Node(printable(word.form), printable(word.upos), arc.head, printable(arc.relation))
            for word, arc in zip(words, arcs, strict=True)
        ]
    )
