"""A column that lists each row's labels in one cell, as ``a|b`` or ``['a', 'b']``."""

import ast
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.categories import canonical
from skstruct.formats.errors import FormatError, quoted, warn
from skstruct.formats.limits import MAX_LABELS
from skstruct.formats.table_file import MISSING, Column, TableFile

_SEPARATORS = "|;,"  # the first that a column has is its own, and labels may hold the others
_EMPTY_SET = "set()"
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy puts only spaces between strings, and between numbers.
_ITEM = re.compile(rf"""\s*+({_STRING}|\d++(?=\s++\d)|[^,'"\[\]{{}}]++)\s*+,?""")


class ListStyle(NamedTuple):
    """How a cell lists labels. By default, as JSON does."""

    separator: str = ", "
    brackets: str = "[]"
    quote: str = '"'

    def split(self, cell: str) -> list[str]:
        """Raises `ValueError` if a list in brackets is malformed."""
        if not self.brackets:
            return [name for part in cell.split(self.separator.strip()) if (name := part.strip())]
        if cell in ("", _EMPTY_SET):
            return []
        if cell[0] + cell[-1] != self.brackets:
            raise ValueError
        names, inside, at = [], cell[1:-1].strip(), 0
        while at < len(inside):
            if not (item := _ITEM.match(inside, at)):
                raise ValueError
            names.append(_unquote(item[1].strip()))
            at = item.end()
        return list(filter(None, names))

    def join(self, names: Iterable[str]) -> str:
        items = list(map(self._quote, names))
        if self.brackets == "{}" and self.quote == "'" and not items:
            return _EMPTY_SET
        comma = "," * (self.brackets == "()" and len(items) == 1)
        return self.brackets[:1] + self.separator.join(items) + comma + self.brackets[1:]

    def can_hold(self, names: list[str]) -> bool:
        try:
            return self.split(self.join(names)) == names
        except ValueError:
            return False

    def _quote(self, name: str) -> str:
        if self.quote == '"':
            return json.dumps(name, ensure_ascii=False)
        return repr(name) if self.quote else name


def style_of(column: Column, known: Collection[str] = ()) -> ListStyle | None:
    """The style that the cells show, if any. A `known` label is never split."""
    cells = [cell for cell in column.distinct() if cell not in known and cell != _EMPTY_SET]
    for brackets in ("[]", "()", "{}"):
        lists = [cell for cell in cells if cell[0] + cell[-1] == brackets]
        # One broken list must not turn the quotes and brackets of the others into labels.
        if 2 * len(lists) >= len(cells) > 0:
            quotes = (mark for mark in "'\"" if any(cell[1:].lstrip()[0] == mark for cell in lists))
            separator = _as_written(",", [cell.removesuffix(",)") for cell in lists])
            return ListStyle(separator or ", ", brackets, next(quotes, ""))
    separator = next(filter(None, (_as_written(mark, cells) for mark in _SEPARATORS)), None)
    return ListStyle(separator, "", "") if separator else None


def listed_labels(file: TableFile, known: Collection[str] = ()) -> list[str]:
    """The labels that the file's lists name and that are not `known`, in order."""
    column, lists = _read_lists(file, known)
    names = {name for own in lists.values() for name in own}
    if len(names) > MAX_LABELS:
        cause = f"column {quoted(column.name)} lists {len(names):,} distinct labels"
        raise FormatError(file.path, f"{cause}, past the limit of {MAX_LABELS:,}")
    if not names and not known:
        raise FormatError(file.path, f"column {quoted(column.name)} lists no labels")
    _warn_of_other_separators(file, column, lists, names)
    _warn_of_near_repeats(file, names)
    are_numbers = all(map(str.isdecimal, names))
    return sorted(names.difference(known), key=lambda name: (len(name) * are_numbers, name))


def list_matrix(file: TableFile, names: Sequence[str]) -> NDArray[np.int32]:
    """A column of 0 and 1 for each of these labels. Others are left out, with a warning."""
    positions = {name: index for index, name in enumerate(names)}
    column, lists = _read_lists(file, positions)
    Y = np.zeros((len(file.row_lines), len(names)), np.int32)
    new: dict[str, int] = {}
    for row, cell in zip(column.rows, column.cells(), strict=True):
        for name in lists[cell]:
            if name in positions:
                Y[row, positions[name]] = 1
            else:
                new.setdefault(name, file.row_lines[row])
    if new:
        name, line = next(iter(new.items()))
        cause = f"the label {quoted(name)} is not in the first training file"
        warn(file.path, f"{cause}; it and other new labels are ignored", line)
    return Y


def _read_lists(file: TableFile, known: Collection[str]) -> tuple[Column, dict[str, list[str]]]:
    """The column, and the labels in each of its distinct cells."""
    name = file.list_column or ""
    if (column := file.columns.get(name)) is None:
        raise FormatError(file.path, f"there is no column for the labels, {quoted(name)}")
    style, lists = style_of(column, known) or ListStyle("|", "", ""), {}
    for cell in dict.fromkeys(column.cells()):
        try:
            if cell and cell in MISSING and cell not in known:
                raise ValueError
            lists[cell] = [cell] if cell in known else _tidied(style.split(cell), known)
        except ValueError:
            fault = f"is not a list of labels, such as {style.join('ab')}"
            raise file.cell_error(column, cell, fault) from None
    return column, lists


def _tidied(names: list[str], known: Collection[str]) -> list[str]:
    tidy = (name if name in known else canonical(name).strip() for name in names)
    return list(filter(None, tidy))


def _warn_of_near_repeats(file: TableFile, names: set[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names):
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            warn(file.path, f"{quoted(other)} and {quoted(name)} are read as different labels")
            return


def _as_written(mark: str, cells: Sequence[str]) -> str | None:
    """The separator where it first occurs, with a space on either side if it has one."""
    found = (re.search(f" ?[{mark}] ?", cell) for cell in cells)
    return next((match[0] for match in found if match), None)


def _unquote(item: str) -> str:
    if not item.startswith(("'", '"')):
        return item
    if "\\" not in item:
        return item[1:-1]
    try:
        name: str = json.loads(item)
    except ValueError:
        try:
            name = ast.literal_eval(item)
        except SyntaxError:
            raise ValueError from None
    name.encode()  # refuses half of a surrogate pair, which no output could hold
    return name


def _warn_of_other_separators(
    file: TableFile, column: Column, lists: dict[str, list[str]], names: set[str]
) -> None:
    for cell, own in lists.items():
        for name in own:
            parts = re.split(rf"[{_SEPARATORS}\s]+", name)
            if len(parts) > 1 and names.issuperset(parts):
                fault = f"has {quoted(name)} as one label; split all lists by one of | ; ,"
                file.warn_of_cell(column, cell, fault)
                return
