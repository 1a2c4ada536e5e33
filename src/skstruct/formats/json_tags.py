"""JSON Lines of tokens and tags, as Hugging Face's `datasets` writes them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.json_records import json_line, parse_line
from skstruct.formats.lines import Lines, up_to_text
from skstruct.formats.sentences import Columns, Sentence, SentenceFile
from skstruct.wording import counted

_TOKEN_KEYS = "tokens", "words"
_TAG_KEYS = "ner_tags", "tags", "labels", "label", "ner", "pos_tags", "upos"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})")


class JsonFile(SentenceFile):
    """A line is a sentence, and the keys of its lists are its columns."""

    name = "JSON Lines"

    def __init__(self, path: StrPath, lines: Lines) -> None:
        seen, lines = up_to_text(lines)
        super().__init__(path, lines)
        self._first: dict[str, Any] = {}
        with suppress(FormatError):  # reported when the line is read
            first = parse_line(path, 0, seen[-1]) if seen else {}
            self._first = first if isinstance(first, dict) else {}
        self._token_key = next((key for key in _TOKEN_KEYS if key in self._first), _TOKEN_KEYS[0])
        self._keys: list[str] = []

    def select(self, columns: Columns) -> None:
        super().select(columns._replace(token=None))
        self._token_key = columns.token or self._token_key

    @property
    def lines(self) -> Lines:
        """For another reader, if this one is not used."""
        return self._lines

    def has_tokens(self, key: str | None) -> bool:
        return _are_tags(self._first.get(key or self._token_key))

    def default_key(self) -> str | None:
        """The usual key of tags that the first record has, if it has one."""
        return next((key for key in _TAG_KEYS if _are_tags(self._first.get(key))), None)

    def column_index(self, column: str | int | None) -> int:
        key = self.default_key() or "tags" if column is None else str(column)
        if key == self._token_key:
            raise FormatError(self.path, f"{quoted(key)} holds the tokens, and not tags")
        self._keys += [key] * (key not in self._keys)
        return self._keys.index(key)

    def render(self, sentence: Sentence, index: int, tags: Sequence[object]) -> str:
        return "".join(
            self._with_tags(number, text, self._keys[index], list(map(str, tags)))
            for number, text in enumerate(sentence.lines, sentence.first_line)
        )

    def _with_tags(self, number: int, text: str, key: str, tags: list[str]) -> str:
        if not text.strip():
            return text + "\n"
        record = parse_line(self.path, number, text)
        if not record[self._token_key]:
            tags = []
        had_text = _are_tags(record.get(key)) and isinstance(record[key][0], str)
        are_numbers = not had_text and all(map(_NUMBER.fullmatch, tags))
        return json_line(record | {key: list(map(int, tags)) if are_numbers else tags})

    def _begins_sentence(self, number: int, text: str) -> bool:
        return True

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        record = parse_line(self.path, number, text)
        tokens = record.get(self._token_key) if isinstance(record, dict) else None
        if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
            cause = (
                f"expected an object with a list of strings under {quoted(self._token_key)}; name "
                "another key with --token-column, or for text with offsets use 'train spans'"
            )
            raise FormatError(self.path, cause, number)
        layers = [_cells(record.get(key), len(tokens)) for key in self._keys]
        for token, *cells in zip(tokens, *layers, strict=True):
            sentence.add(token, cells, number)

    def _tags(self, sentence: Sentence, index: int) -> list[str]:
        if not all(cells[index].strip(" ") for cells in sentence.rows):
            cause = (
                f"expected a tag for each of {counted(len(sentence.tokens), 'token')} under "
                f"{quoted(self._keys[index])}; name another key with --column"
            )
            raise FormatError(self.path, cause, sentence.line_numbers[0])
        return super()._tags(sentence, index)

    def _describe(self, index: int) -> str:
        return quoted(self._keys[index])


def _are_tags(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(x) in (str, int) for x in value)


def _cells(tags: Any, n_tokens: int) -> list[str]:
    """Blank where tags are absent or do not fit, which matters only to training and scoring."""
    return list(map(str, tags)) if _are_tags(tags) and len(tags) == n_tokens else [""] * n_tokens
