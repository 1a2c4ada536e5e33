"""Whether a column without declared values holds numbers or categories."""

import unicodedata
from collections.abc import Sequence

import regex

from skstruct.formats.errors import quoted
from skstruct.formats.table_file import Column, TableFile

MAX_CATEGORIES = 100  # of a column of text; values that ARFF declares have no limit

# Also numbers in a form that is not read, such as 1,234, 5%, $3 or 1e999.
_NUMBER = regex.compile(
    r"(?=\D*+\d)[-+−–(\s\p{Sc}]*+[\d.,'’_\s]++([eE][-+]?\d++)?[-)%‰\s\p{Sc}]*+",
)
_INFINITY = regex.compile(r"[-+]?inf(inity)?", regex.IGNORECASE)
_QUANTITIES = {
    "a date or time": regex.compile(r"\d++[-/]\w++[-/]\d.*+|\d++:\d\d.*+"),
    "a number with a unit": regex.compile(
        r"[-+−\p{Sc}]?\d[\d.,]*+\s*+(?!st$|nd$|rd$|th$)[\p{L}°][\w/°.]*+|[A-Z]{3} [\d.,]++"
    ),
}


def categories_of(file: TableFile, column: Column) -> tuple[str, ...]:
    """The column's values, or none if it is to be read as numbers."""
    cells = column.distinct()
    are_numbers = all(file.number(cell) is not None for cell in cells)
    if column.is_string and are_numbers and len(cells) > MAX_CATEGORIES:
        fault = f"is read as a number, since there are over {MAX_CATEGORIES} different strings"
        file.warn_of_cell(column, cells[0], fault)
        return ()
    if not column.is_string and (are_numbers or _are_mostly_numbers(file, column, cells)):
        return ()
    if len(cells) > MAX_CATEGORIES:
        fault = (
            f"is past the limit of {MAX_CATEGORIES} different texts; remove or encode the column"
        )
        raise file.cell_error(column, cells[MAX_CATEGORIES], fault)
    _warn_of_quantities(file, column, cells)
    _warn_of_spellings(file, column, cells)
    return tuple(sorted(set(map(canonical, cells))))


def canonical(category: str) -> str:
    """One spelling for texts that differ only in how accents and spaces are encoded."""
    return unicodedata.normalize("NFC", category).replace("\N{NO-BREAK SPACE}", " ")


def _are_mostly_numbers(file: TableFile, column: Column, cells: Sequence[str]) -> bool:
    """Text among numbers is a mistake, but a few codes may look like numbers, as 1E4 does."""
    numbers = list(filter(_NUMBER.fullmatch, cells))
    if not numbers:
        return False
    if 2 * len(numbers) >= len(cells) or any(map(_INFINITY.fullmatch, cells)):
        return True
    file.warn_of_cell(column, numbers[0], "is read as a category, since most values are text")
    return False


def _warn_of_quantities(file: TableFile, column: Column, cells: Sequence[str]) -> None:
    for kind, pattern in _QUANTITIES.items():
        found = list(filter(pattern.fullmatch, cells))
        if 2 * len(found) > len(cells) > 1:
            fault = f"looks like {kind}, but is read as a category; write it as a plain number"
            file.warn_of_cell(column, found[0], fault)


def _warn_of_spellings(file: TableFile, column: Column, cells: Sequence[str]) -> None:
    spellings: dict[str, str] = {}
    for cell in cells:
        first = spellings.setdefault("".join(canonical(cell).casefold().split()), cell)
        if canonical(first) != canonical(cell):
            fault = f"and {quoted(first)} are two categories, as letter case and spaces matter"
            file.warn_of_cell(column, cell, fault)
            return
