"""Pictures of dependency trees, for terminals and notebooks."""

from dataclasses import dataclass
from typing import Any

from skstruct.drawing.layout import Node
from skstruct.drawing.svg import as_svg
from skstruct.drawing.text import as_text
from skstruct.escaping import printable
from skstruct.inputs.sentences import read_sentence, read_tree

__all__ = ["draw_tree"]


@dataclass(frozen=True)
class _Drawing:
    _nodes: list[Node]

    def __repr__(self) -> str:
        return as_text(self._nodes)

    def _repr_svg_(self) -> str:
        return as_svg(self._nodes)


def draw_tree(x: Any, y: Any, /) -> _Drawing:
    """Draw one sentence and its tree, given as `Parser` takes them.

    The result prints as text, and a notebook shows it as SVG.
    """
    words = read_sentence(x, "the sentence")
    arcs = read_tree(y, len(words), "the sentence")
    return _Drawing(
        [
            Node(printable(word.form), printable(word.upos), arc.head, printable(arc.relation))
            for word, arc in zip(words, arcs, strict=True)
        ]
    )
