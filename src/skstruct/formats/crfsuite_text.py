"""CRFsuite's text format: an item a line, as its label and then tab-separated `name[:value]`."""

import re
import sys

from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.sentences import BLANK, Sentence, SentenceFile

Item = list[str] | dict[str, float]

NUMBER = r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"

_LARGEST_VALUE = 1e38  # features are held in single precision
_ATTRIBUTE = re.compile(rf"((?:\\[:\\]|[^:])*+)(?:: *+({NUMBER})? *+)?")
_ESCAPE = re.compile(r"\\([:\\])")  # a backslash before anything else stands for itself


class CrfsuiteFile(SentenceFile):
    """A sentence's tokens are the text of each item's attributes, which `items` parses."""

    name = "CRFsuite's format"

    def column_index(self, column: str | int | None) -> int:
        if column is not None:
            raise FormatError(self.path, "CRFsuite's format has no columns to choose from")
        return 0

    def items(self, sentence: Sentence) -> list[Item]:
        return list(map(self._item, sentence.tokens, sentence.line_numbers))

    def _inputs(self, sentence: Sentence) -> list[Item]:
        return self.items(sentence)

    def _tags(self, sentence: Sentence, index: int) -> list[str]:
        labels = [label for (label,) in sentence.rows]
        if "" in labels:
            number = sentence.line_numbers[labels.index("")]
            raise FormatError(self.path, "the line must begin with a label", number)
        return labels

    def _check_annotated(self, X: list[list[Item]], *_: object) -> None:
        if not any(map(any, X)):
            raise FormatError(self.path, "there are no items with attributes")

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        label, tab, attributes = text.rstrip(" ").partition("\t")
        label = label.strip(BLANK)
        if label.startswith("@weight:"):
            cause = "weights of sequences are not read; use sample_weight in Python"
            raise FormatError(self.path, cause, number)
        if not tab and " " in label:
            cause = "in CRFsuite's format, tabs must separate the label and the attributes"
            raise FormatError(self.path, cause, number)
        sentence.add(attributes, [_unescaped(label)], number)

    def _item(self, text: str, number: int) -> Item:
        fields = [field for field in text.split("\t") if field.strip(" ")]
        if ":" not in text and "\\" not in text:
            return list(map(sys.intern, fields))
        values: dict[str, float] = {}
        for field in fields:
            match = _ATTRIBUTE.fullmatch(field)
            if not match:
                cause = rf"the value in {quoted(field)} is not a number; a name's colon is \:"
                raise FormatError(self.path, cause, number)
            name = _unescaped(match[1])
            values[name] = values.get(name, 0.0) + float(match[2] or 1)
            if not abs(values[name]) < _LARGEST_VALUE:
                raise FormatError(self.path, f"the value in {quoted(field)} is too large", number)
        return values

    def _with_cell(self, text: str, index: int, cell: str) -> str:
        return super()._with_cell(text, index, re.sub(r"[:\\]", r"\\\g<0>", cell))


def _unescaped(text: str) -> str:
    """Remove the escapes, and intern the result, since most of a corpus is repeats."""
    return sys.intern(_ESCAPE.sub(r"\1", text) if "\\" in text else text)
