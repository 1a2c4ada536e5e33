"""Showing text. Labels, tokens and paths come from users, so control characters are escaped."""

import os
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from skstruct.escaping import printable


class Styled(str):
    """Text whose only control characters are our own colours."""


def shows_colours(output: str) -> bool:
    return output == "-" and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def print_message(message: str) -> None:
    """Write one line to standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def print_data(pieces: Iterable[str]) -> None:
    """Write a file's text to standard output: exactly, unless that is a terminal."""
    if sys.stdout.isatty():
        pieces = (own if isinstance(own, Styled) else printable(own, keep="\t\n") for own in pieces)
    sys.stdout.writelines(pieces)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Align columns, to the right if they end in a number. No cell is ever cut or wrapped."""
    columns = [_aligned(column) for column in zip(*rows, strict=True)]
    for cells in zip(*columns, strict=True):
        print("  ".join(cells).rstrip(" "))


def _aligned(column: Sequence[object]) -> list[str]:
    cells = [f"{cell:.4f}" if isinstance(cell, float) else printable(str(cell)) for cell in column]
    width = max(map(cell_len, cells))
    is_numeric = isinstance(column[-1], int | float)
    paddings = (" " * (width - cell_len(cell)) for cell in cells)
    return [
        padding + cell if is_numeric else cell + padding
        for cell, padding in zip(cells, paddings, strict=True)
    ]
