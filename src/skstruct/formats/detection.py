"""Which format a file of sequences is in.

Most column files are also valid in CRFsuite's format, with the tokens as labels. So that format is
chosen only on two signs, a column file only on none, and a file in between is refused.
"""

import re
from itertools import count, zip_longest

from skstruct.formats.columns import ColumnFile, find_first_row
from skstruct.formats.conllu import ConlluFile, looks_like_conllu
from skstruct.formats.crfsuite_text import NUMBER, CrfsuiteFile
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.lines import Lines, look_ahead, plain_name, read_lines
from skstruct.formats.sentences import BLANK, SentenceFile

FORMATS: dict[str, type[SentenceFile]] = {
    "conllu": ConlluFile,
    "columns": ColumnFile,
    "crfsuite": CrfsuiteFile,
}

_SAMPLE_LINES, _SAMPLE_COLUMNS = 200, 10_000
_FEATURES_PER_LABEL = 4  # a column with this many times the values of the first holds the words
_TAG_AND_HEAD = slice(3, 7, 3)
_ATTRIBUTE_SIGN = re.compile(rf"[^=]=|\\:|.:{NUMBER}$")


def open_sequences(
    path: StrPath, *, stated: str | None = None, usual: str | None = None, encoding: str | None
) -> SentenceFile:
    """Open a file in the `stated` format, or else in the one that its name or first lines show.

    `usual` settles the choice between a column file and CRFsuite's format.
    """
    lines = read_lines(path, encoding=encoding)
    name, lines = (stated, lines) if stated else detect_format(path, lines, usual=usual)
    return FORMATS[name](path, lines)


def detect_format(path: StrPath, lines: Lines, *, usual: str | None) -> tuple[str, Lines]:
    """The name of the file's format, and all its lines afresh."""
    name = _named_format(path)
    return (name, lines) if name else _shown_format(path, lines, usual)


def _named_format(path: StrPath) -> str | None:
    name = plain_name(path).name.lower()
    if name.endswith((".crfsuite", ".crfsuite.txt")):
        return "crfsuite"
    return "conllu" if name.endswith(".conllu") else None


def _shown_format(path: StrPath, lines: Lines, usual: str | None) -> tuple[str, Lines]:
    first_row, lines = find_first_row(lines)
    # 1 may also be a label. Then attributes stand where CoNLL-U has a tag and a head.
    if looks_like_conllu(first_row) and not _has_attribute(first_row.split("\t")[_TAG_AND_HEAD]):
        return "conllu", lines
    if usual in ("columns", "crfsuite"):
        return usual, lines
    numbers = count(1)
    sample, lines = look_ahead(lines, lambda _: next(numbers) == _SAMPLE_LINES)
    rows = [text.rstrip(BLANK).split("\t", _SAMPLE_COLUMNS) for text in sample]
    return _columns_or_crfsuite(path, [row for row in rows if len(row) > 1]), lines


def _columns_or_crfsuite(path: StrPath, rows: list[list[str]]) -> str:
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
