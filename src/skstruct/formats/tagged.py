"""Opening a file of tagged sentences, and detecting its format."""

import re
from itertools import count, zip_longest

from skstruct.formats.columns import ColumnFile, find_first_row
from skstruct.formats.conllu import ConlluFile, looks_like_conllu
from skstruct.formats.crfsuite_text import NUMBER, CrfsuiteFile
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.lines import Lines, look_ahead, read_lines, uncompressed_name
from skstruct.formats.sentences import BLANK, SentenceFile

TaggedSentences = tuple[list[list[str]], list[list[str]]]

FORMATS: dict[str, type[SentenceFile]] = {
    "conllu": ConlluFile,
    "columns": ColumnFile,
    "crfsuite": CrfsuiteFile,
}

_SAMPLE_LINES, _SAMPLE_COLUMNS = 200, 10_000
_FEATURES_PER_LABEL = 4  # a column with this many times the values of the first holds the words
_TAG_AND_HEAD = slice(3, 7, 3)
_ATTRIBUTE_SIGN = re.compile(rf"[^=]=|\\:|.:{NUMBER}$")


def read_conllu(
    path: StrPath, *, column: str | int = "upos", encoding: str | None = None
) -> TaggedSentences:
    """Read a CoNLL-U or CoNLL-X file as ``(X, y)``: the words and the tags of each sentence.

    `column` holds the tags: a name such as ``"xpos"``, or a number from 1. `path` may be
    compressed, or ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    return open_sentences(path, format="conllu", encoding=encoding).read_annotated(column)


def read_columns(
    path: StrPath, *, column: int | None = None, encoding: str | None = None
) -> TaggedSentences:
    """Read a file of one token a line as ``(X, y)``: the tokens and the tags of each sentence.

    Tokens are in column 1, and tags in `column`, by default the last. `path` may be compressed,
    or ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    name, lines = detect_format(path, read_lines(path, encoding=encoding), expected="columns")
    if name == "conllu":
        raise FormatError(path, "this is CoNLL-U; read it with read_conllu")
    return ColumnFile(path, lines).read_annotated(column)


def open_sentences(
    path: StrPath,
    *,
    format: str | None = None,
    expected: str | None = None,
    encoding: str | None = None,
) -> SentenceFile:
    """Open a file in one of the `FORMATS`: `format` if it is given, or else the detected one."""
    lines = read_lines(path, encoding=encoding)
    name, lines = (format, lines) if format else detect_format(path, lines, expected=expected)
    return FORMATS[name](path, lines)


def detect_format(path: StrPath, lines: Lines, *, expected: str | None) -> tuple[str, Lines]:
    """The format that a file's name or first lines show, and all its lines from the start.

    `expected` settles the choice between a column file and CRFsuite's format.
    """
    name = uncompressed_name(path).name.lower()
    if name.endswith((".crfsuite", ".crfsuite.txt")):
        return "crfsuite", lines
    if name.endswith(".conllu"):
        return "conllu", lines
    first_row, lines = find_first_row(lines)
    # 1 may also be a label. Then attributes stand where CoNLL-U has a tag and a head.
    if looks_like_conllu(first_row) and not _has_attribute(first_row.split("\t")[_TAG_AND_HEAD]):
        return "conllu", lines
    if expected in ("columns", "crfsuite"):
        return expected, lines
    numbers = count(1)
    sample, lines = look_ahead(lines, lambda _: next(numbers) == _SAMPLE_LINES)
    rows = [text.rstrip(BLANK).split("\t", _SAMPLE_COLUMNS) for text in sample]
    return _columns_or_crfsuite(path, [row for row in rows if len(row) > 1]), lines


def _columns_or_crfsuite(path: StrPath, rows: list[list[str]]) -> str:
    """Most column files are also valid in CRFsuite's format, with the tokens as labels.

    So that format needs two signs, a column file needs none, and a file with one is refused.
    """
    if not rows:
        return "columns"
    n_first, *n_others = (len(set(column) - {None}) for column in zip_longest(*rows))
    has_labels_first = n_first * _FEATURES_PER_LABEL <= max(n_others)
    has_attributes = all(_has_attribute(row[1:]) for row in rows)
    # A column file with a stray cell is ragged too, but its first column varies the most.
    is_ragged = len(set(map(len, rows))) > 1 and n_first <= max(n_others)
    if has_attributes and (has_labels_first or is_ragged):
        return "crfsuite"
    if has_attributes or has_labels_first:
        cause = (
            "the first column may hold tokens or labels; "
            "give --format columns for tokens, or --format crfsuite for labels"
        )
        raise FormatError(path, cause)
    return "columns"


def _has_attribute(cells: list[str]) -> bool:
    return any(map(_ATTRIBUTE_SIGN.search, cells))
