"""CoNLL-U and its predecessor CoNLL-X: ten tab-separated columns a word."""

import re

from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.sentences import BLANK, Sentence, SentenceFile
from skstruct.validation.trees import NO_PARENT, tree_fault

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
UNSPECIFIED = "_"
SECOND_ROOT = "a second word has the head 0, but a tree has one root"

_FORM, _HEAD = COLUMNS.index("form"), COLUMNS.index("head")
_TAG_COLUMNS = {
    key: index
    for index, name in enumerate(COLUMNS)
    if index > _FORM
    for key in (name, str(index + 1))
}
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_PLUS_COLUMNS = re.compile(r"# *global\.columns *=(.*)")
_N_READ = COLUMNS.index("deps")  # the columns from here on are only copied
_FIRST_ID = re.compile(r"1|1-[0-9]+|0\.1")


def looks_like_conllu(first_row: str) -> bool:
    """Whether a file begins as CoNLL-U. A near miss counts, so that it is reported as one."""
    cells = first_row.split("\t" if "\t" in first_row else None)
    return abs(len(cells) - len(COLUMNS)) <= 2 and bool(_FIRST_ID.fullmatch(cells[0].strip()))


class ConlluFile(SentenceFile):
    """Tokens are the syntactic words: ranges such as 2-3 and empty nodes such as 5.1 are not."""

    def column_index(self, column: str | int | None) -> int:
        key = "upos" if column is None else str(column).lower()
        if key not in _TAG_COLUMNS:
            names = ", ".join(COLUMNS[_FORM + 1 :])
            cause = f"CoNLL-U has no column of tags {column!r}; choose {names}, or 3 to 10"
            raise FormatError(self.path, cause)
        return _TAG_COLUMNS[key]

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        if text.startswith("#"):
            self._check_comment(number, text)
            return
        cells = text.strip(BLANK).split("\t")
        if len(cells) != len(COLUMNS):
            cause = f"CoNLL-U has {len(COLUMNS)} tab-separated columns, but here are {len(cells)}"
            raise FormatError(self.path, cause, number)
        if text.startswith("\t"):
            raise FormatError(self.path, "the line begins with a tab", number)
        if not cells[_FORM]:
            raise FormatError(self.path, "the form is empty", number)
        expected = str(len(sentence.tokens) + 1)
        if cells[0] == expected:
            sentence.add(cells[_FORM], cells, number)
        elif not _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            hint = "; is a blank line missing?" if cells[0] == "1" else ""
            cause = f"expected the word ID {expected}, not {quoted(cells[0])}{hint}"
            raise FormatError(self.path, cause, number)

    def _check_comment(self, number: int, text: str) -> None:
        """CoNLL-U Plus may have ten columns too, but other ones."""
        plus = _PLUS_COLUMNS.match(text)
        declared = plus and plus[1].lower().replace("postag", "pos").split()[:_N_READ]
        if plus and declared != list(COLUMNS[:_N_READ]):
            cause = "this is CoNLL-U Plus with other columns; only the usual ten are read"
            raise FormatError(self.path, cause, number)

    def _check(self, sentence: Sentence) -> None:
        self._check_tree(sentence, root="fixed")

    def _check_tree(self, sentence: Sentence, root: str) -> None:
        """The heads must form a tree, in which a head that is not given counts as the root."""
        numbers = {cells[0]: word for word, cells in enumerate(sentence.rows, 1)}
        numbers |= {"0": 0, UNSPECIFIED: 0}
        parents = [NO_PARENT]
        for cells, line in zip(sentence.rows, sentence.line_numbers, strict=True):
            if cells[_HEAD] not in numbers:
                cause = f"the head {quoted(cells[_HEAD])} is out of range 0 to {len(sentence.rows)}"
                raise FormatError(self.path, cause, line)
            parents.append(numbers[cells[_HEAD]])
        if fault := tree_fault(parents, root=root, noun="word"):
            cause = fault.cause if parents[fault.node] else SECOND_ROOT
            raise FormatError(self.path, cause, sentence.line_numbers[fault.node - 1])
