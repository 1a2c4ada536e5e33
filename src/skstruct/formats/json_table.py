"""JSON records as a table, with a column for each key of the first."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted, warn
from skstruct.formats.json_records import json_line, prodigy_refusal, read_values, warn_of_left_out
from skstruct.formats.limits import MAX_COLUMNS, size_in_lines
from skstruct.formats.lines import Lines
from skstruct.formats.table_file import Column, Record, TableFile

# Where spaCy, Prodigy, doccano and others list labels. Prodigy's "label" is the question asked.
_USUAL_KEYS = "cats", "accept", "labels", "label", "tags"
_NUMBER = re.compile("0|[1-9][0-9]{0,17}")


class JsonTable(TableFile):
    writes_own_lists = True
    _needs_labels = False

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        records = map(self._checked, read_values(path, lines)[1])
        first = list(itertools.islice(records, 1))
        self._records = itertools.chain(first, records)
        for line, record in first:
            if len(record) > MAX_COLUMNS:
                raise FormatError(
                    path, f"there are more keys than the limit of {MAX_COLUMNS:,}", line
                )
            self.columns = {key: Column(key) for key in record}
        self.usual_list_column = next((key for key in _USUAL_KEYS if key in self.columns), None)
        self.text_column = "text" if "text" in self.columns else None

    def read_whole(self) -> Self:
        """For training and scoring, so without the records that an annotator refused."""
        self._records, self._needs_labels = self._accepted(self._records), True
        return super().read_whole()

    def _accepted(self, records: Iterator[Record]) -> Iterator[Record]:
        left_out: Counter[str] = Counter()
        late = None  # the first key that the first record lacks, and its line
        for line, record in records:
            if reason := prodigy_refusal(record):
                left_out[reason] += 1
                continue
            uses_other_keys = self.text_column is None or self.list_column is None
            if uses_other_keys and not late and (new := record.keys() - self.columns.keys()):
                late = min(new), line
            yield line, record
        warn_of_left_out(self.path, left_out)
        if late:
            cause = f"the key {quoted(late[0])} is ignored, since the first record lacks it"
            warn(self.path, cause, late[1])

    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        return iter(())

    def render_chunk(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        """Labels take the shape that the record has for them, or else go in a list."""
        key = self.list_column or "labels"
        are_keys = self.list_column is None and self.columns.keys() >= set(label_names)
        are_numbers = all(map(_NUMBER.fullmatch, label_names))
        for (_, record), row in zip(self._chunk, Y, strict=True):
            values = dict(zip(label_names, row.tolist(), strict=True))
            given, chosen = record.get(key), [*filter(values.get, values)]
            has_text = isinstance(given, list) and str in map(type, given)
            names = list(map(int, chosen)) if are_numbers and not has_text else chosen
            listed = values if isinstance(given, dict) else names
            yield json_line(record | (values if are_keys else {key: listed}))

    def _checked(self, record: Record) -> Record:
        if not isinstance(record[1], dict):
            raise FormatError(self.path, 'expected an object, such as {"text": ...}', record[0])
        return record

    def _size(self, record: Record) -> float:
        return size_in_lines(len(str(record[1])))

    def _add(self, records: list[Record]) -> None:
        rows = range(len(self.row_lines), len(self.row_lines) + len(records))
        self.row_lines.extend(line for line, _ in records)
        for key, column in self.columns.items() if records else ():
            column.extend(rows, [self._cell(key, own.get(key), line) for line, own in records])

    def _cell(self, key: str, value: Any, line: int) -> str:
        if key == self.text_column and not isinstance(value, str):
            raise FormatError(self.path, f"{quoted(key)} is missing, or is not a string", line)
        if key == self.list_column and (value is not None or self._needs_labels):
            value = self._listed(value, line)
        if isinstance(value, str):
            return value.replace("\0", " ")
        return json.dumps(value, ensure_ascii=False)

    def _listed(self, value: Any, line: int) -> list[str]:
        if value is None:
            raise FormatError(
                self.path,
                f"there are no labels under {quoted(self.list_column or '')}; for none, write []",
                line,
            )
        if isinstance(value, dict):
            for name in (name for name in value if value[name] not in (0, 1)):
                raise FormatError(self.path, f"the label {quoted(name)} is neither 0 nor 1", line)
            return [name for name in value if value[name]]
        names = value if isinstance(value, list) else [value]
        if not set(map(type, names)) <= {str, int}:
            raise FormatError(self.path, "a label must be a string or a whole number", line)
        if set(names) <= {0, 1} and len(set(names)) < len(names):
            cause = "this is a row of 0 and 1; list the names or the numbers of the labels instead"
            raise FormatError(self.path, cause, line)
        return list(map(str, names))
