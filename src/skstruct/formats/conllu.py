"""CoNLL-U, its predecessor CoNLL-X, and CoNLL-U Plus, which declares its own columns."""

import re

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import Lines, look_ahead
from skstruct.formats.sentences import BLANK, Sentence, SentenceFile
from skstruct.validation.trees import NO_PARENT, tree_fault

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
UNSPECIFIED = "_"
SECOND_ROOT = "a second word has the head 0, but a tree has one root"

_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_DECLARATION = re.compile(r"# *global\.columns *=(.*)")
_MISC_KEY = re.compile(r"(?i:misc):([^\s|=]+)")
_FIRST_ID = re.compile(r"1|1-[0-9]+|0\.1")


def declared_columns(lines: Lines) -> tuple[tuple[str, ...] | None, Lines]:
    """The columns that CoNLL-U Plus declares before its first word, and all lines again."""
    seen, lines = look_ahead(lines, lambda text: text.strip(BLANK)[:1] not in ("", "#"))
    return next(filter(None, map(_declared_by, seen)), None), lines


def _declared_by(comment: str) -> tuple[str, ...] | None:
    match = _DECLARATION.match(comment)
    return match and tuple(match[1].lower().replace("postag", "pos").split())


def looks_like_conllu(first_row: str) -> bool:
    """Whether a file begins as CoNLL-U. A near miss counts, so that it is reported as one."""
    cells = first_row.split("\t" if "\t" in first_row else None)
    return abs(len(cells) - len(COLUMNS)) <= 2 and bool(_FIRST_ID.fullmatch(cells[0].strip()))


class ConlluFile(SentenceFile):
    """Tokens are the syntactic words: ranges such as 2-3 and empty nodes such as 5.1 are not."""

    name = "CoNLL-U"

    def __init__(self, path: StrPath, lines: Lines) -> None:
        declared, lines = declared_columns(lines)
        super().__init__(path, lines)
        self.names = declared or COLUMNS
        if self.names[0] != "id" or "form" not in self.names:
            raise FormatError(path, "global.columns must begin with ID, and include FORM")
        self._form = self.names.index("form")
        self._keys: list[str] = []  # of MISC. Each is read as a further column

    def column_index(self, column: str | int | None) -> int:
        default = "upos" if "upos" in self.names else self.names[-1]
        name, first = default if column is None else str(column), self._form + 1
        for index in range(first, len(self.names)):
            if name.lower() in (self.names[index], str(index + 1)):
                return index
        if (key := _MISC_KEY.fullmatch(name)) and "misc" in self.names:
            self._keys += [key[1]] * (key[1] not in self._keys)
            return len(self.names) + self._keys.index(key[1])
        choices = f"{', '.join(self.names[first:])}, misc:KEY, or {first + 1} to {len(self.names)}"
        raise FormatError(self.path, f"CoNLL-U has no column of tags {column!r}; choose {choices}")

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        if text.startswith("#"):
            if _declared_by(text) not in (None, self.names):
                raise FormatError(self.path, "these columns differ from those above", number)
            return
        cells, width = text.strip(BLANK).split("\t"), len(self.names)
        if len(cells) != width:
            cause = f"CoNLL-U has {width} tab-separated columns, but this line has {len(cells)}"
            raise FormatError(self.path, cause, number)
        if text.startswith("\t"):
            raise FormatError(self.path, "the line begins with a tab", number)
        if not cells[self._form]:
            raise FormatError(self.path, "the form is empty", number)
        if self._keys:
            misc = dict(item.partition("=")[::2] for item in self._misc_items(cells))
            cells += [misc.get(key, UNSPECIFIED) for key in self._keys]
        expected = str(len(sentence.tokens) + 1)
        if cells[0] == expected:
            sentence.add(cells[self._form], cells, number)
        elif not _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            hint = "; is a blank line missing?" if cells[0] == "1" else ""
            cause = f"expected the word ID {expected}, not {quoted(cells[0])}{hint}"
            raise FormatError(self.path, cause, number)

    def _misc_items(self, cells: list[str]) -> list[str]:
        misc = cells[self.names.index("misc")]
        return [] if misc == UNSPECIFIED else misc.split("|")

    def _key(self, index: int) -> str | None:
        return self._keys[index - len(self.names)] if index >= len(self.names) else None

    def _absent_tag(self, index: int) -> str | None:
        return self._key(index) and UNSPECIFIED

    def _describe(self, index: int) -> str:
        return f"the key {key} of MISC" if (key := self._key(index)) else super()._describe(index)

    def _separators(self, index: int) -> str:
        return "\t|" if self._key(index) else "\t"

    def _with_cell(self, text: str, index: int, cell: str) -> str:
        if (key := self._key(index)) is None:
            return super()._with_cell(text, index, cell)
        items = self._misc_items(text.strip(BLANK).split("\t"))
        place = [*(item.partition("=")[0] for item in items), key].index(key)
        items[place : place + 1] = [] if cell == UNSPECIFIED else [f"{key}={cell}"]
        return super()._with_cell(text, self.names.index("misc"), "|".join(items) or UNSPECIFIED)

    def _check(self, sentence: Sentence) -> None:
        if "head" in self.names:
            self._check_tree(sentence, root="fixed")

    def _check_tree(self, sentence: Sentence, root: str) -> None:
        """The heads must form a tree, in which a head that is not given counts as the root."""
        numbers = {cells[0]: word for word, cells in enumerate(sentence.rows, 1)}
        numbers |= {"0": 0, UNSPECIFIED: 0}
        parents, head = [NO_PARENT], self.names.index("head")
        for cells, line in zip(sentence.rows, sentence.line_numbers, strict=True):
            if cells[head] not in numbers:
                cause = f"the head {quoted(cells[head])} is out of range 0 to {len(sentence.rows)}"
                raise FormatError(self.path, cause, line)
            parents.append(numbers[cells[head]])
        if fault := tree_fault(parents, root=root, noun="word"):
            cause = fault.cause if parents[fault.node] else SECOND_ROOT
            raise FormatError(self.path, cause, sentence.line_numbers[fault.node - 1])
