"""Opening a file of tagged sentences, and detecting its format."""

import re
from itertools import zip_longest

from skstruct.formats.columns import ColumnFile, CsvColumnFile, find_first_row
from skstruct.formats.conllu import COLUMNS, ConlluFile, declared_columns, looks_like_conllu
from skstruct.formats.crfsuite_text import NUMBER, CrfsuiteFile
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.json_records import looks_like_json
from skstruct.formats.json_tags import JsonFile
from skstruct.formats.lines import (
    Lines,
    first_lines,
    read_lines,
    uncompressed_name,
)
from skstruct.formats.sentences import BLANK, Columns, SentenceFile

TaggedSentences = tuple[list[list[str]], list[list[str]]]

FORMATS: dict[str, type[SentenceFile]] = {
    "conllu": ConlluFile,
    "columns": ColumnFile,
    "csv": CsvColumnFile,
    "jsonl": JsonFile,
    "crfsuite": CrfsuiteFile,
}

_SAMPLE_LINES, _SAMPLE_COLUMNS = 200, 10_000
_FEATURES_PER_LABEL = 4  # a column with this many times the values of the first holds the words
_DEFAULT_COLUMNS = Columns()
_CSV_ROW = re.compile(r"\S[,;]|^sep=")
_TAG_AND_HEAD = slice(3, 7, 3)
_ATTRIBUTE_SIGN = re.compile(rf"[^=]=|\\:|.:{NUMBER}$")


def read_conllu(
    path: StrPath, *, column: str | int = "upos", encoding: str | None = None
) -> TaggedSentences:
    """Read CoNLL-U, CoNLL-U Plus or CoNLL-X as ``(X, y)``: the words and tags of each sentence.

    `column` holds the tags: a name such as ``"xpos"``, a number from 1, or ``"misc:KEY"``. `path`
    may be compressed, or ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    return open_sentences(path, format="conllu", encoding=encoding).read_annotated(column)


def read_columns(
    path: StrPath,
    *,
    column: str | int | None = None,
    token_column: str | int | None = None,
    sentence_column: str | int | None = None,
    encoding: str | None = None,
) -> TaggedSentences:
    """Read a file of one token a line as ``(X, y)``: the tokens and the tags of each sentence.

    Columns are given by number from 1, or by their name in a header row. By default, tokens are in
    the first and tags in the last. A sentence ends at a blank line, or where `sentence_column`
    changes. `path` may be compressed, or ``"-"``. A malformed file raises `FormatError`.
    """
    given = column, token_column, sentence_column
    columns = Columns(*(None if each is None else str(each) for each in given))
    lines = read_lines(path, encoding=encoding)
    name, lines = detect_format(path, lines, expected="columns", columns=columns)
    if name == "conllu":
        raise FormatError(path, "this is CoNLL-U; read it with read_conllu")
    file = FORMATS["columns" if name == "crfsuite" else name](path, lines)
    file.select(columns)
    return file.read_annotated(column)


def open_sentences(
    path: StrPath,
    *,
    format: str | None = None,
    expected: str | None = None,
    columns: Columns = _DEFAULT_COLUMNS,
    encoding: str | None = None,
) -> SentenceFile:
    """Open a file in one of the `FORMATS`: `format` if it is given, or else the detected one."""
    lines = read_lines(path, encoding=encoding)
    if format is None:
        format, lines = detect_format(path, lines, expected=expected, columns=columns)
    return FORMATS[format](path, lines)


def detect_format(
    path: StrPath, lines: Lines, *, expected: str | None, columns: Columns = _DEFAULT_COLUMNS
) -> tuple[str, Lines]:
    """The format that a file's name or first lines show, and all its lines from the start.

    `expected` settles the choice between a column file and CRFsuite's format. So does a token or
    sentence column in `columns`, which also rules out CoNLL-U with a wrong number of columns.
    """
    name = uncompressed_name(path).name.lower()
    if name.endswith((".crfsuite", ".crfsuite.txt")):
        return "crfsuite", lines
    declared, lines = declared_columns(lines)
    if declared or name.endswith(".conllu"):
        return "conllu", lines
    is_json, lines = looks_like_json(path, lines)
    if is_json:
        return "jsonl", lines
    first_row, lines = find_first_row(lines)
    cells, is_described = first_row.split("\t"), bool(columns.token or columns.sentence)
    # 1 may also be a label. Then attributes stand where CoNLL-U has a tag and a head.
    may_be_conllu = looks_like_conllu(first_row) and not _has_attribute(cells[_TAG_AND_HEAD])
    if may_be_conllu and (len(cells) == len(COLUMNS) or not is_described):
        return "conllu", lines
    if name.endswith(".csv") and len(cells) == 1 and _is_csv(first_row, expected):
        return "csv", lines
    if is_described or expected in ("columns", "csv"):
        return "columns", lines
    if expected == "crfsuite":
        return expected, lines
    sample, lines = first_lines(lines, _SAMPLE_LINES)
    rows = [text.rstrip(BLANK).split("\t", _SAMPLE_COLUMNS) for text in sample]
    return _columns_or_crfsuite(path, [row for row in rows if len(row) > 1]), lines


def _is_csv(first_row: str, expected: str | None) -> bool:
    """Some column files are named .csv too. One column alone is CSV only to a model of CSV."""
    return bool(_CSV_ROW.search(first_row)) or (expected == "csv" and " " not in first_row)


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
        shown = next((row for row in rows if row[0] != "#"), rows[0])
        cause = (
            f"in rows such as {quoted(' '.join(shown))}, the first column may not hold tokens; "
            "name the columns with --token-column, --column and --sentence-column, or give "
            "--format columns if it does, or --format crfsuite for labels and attributes"
        )
        raise FormatError(path, cause)
    return "columns"


def _has_attribute(cells: list[str]) -> bool:
    return any(map(_ATTRIBUTE_SIGN.search, cells))
