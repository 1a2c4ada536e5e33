"""Reading tagged sentences, from CoNLL-U or from column files."""

from skstruct.formats.columns import ColumnFile
from skstruct.formats.conllu import UNSPECIFIED, ConlluFile
from skstruct.formats.detection import detect_format
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.lines import read_lines
from skstruct.formats.sentences import Sentence, SentenceFile

TaggedSentences = tuple[list[list[str]], list[list[str]]]


def read_conllu(
    path: StrPath, *, column: str | int = "upos", encoding: str | None = None
) -> TaggedSentences:
    """Read a CoNLL-U or CoNLL-X file as ``(X, y)``: the words and the tags of each sentence.

    `column` holds the tags: a name such as ``"xpos"``, or a number from 1. `path` may be gzipped,
    or ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    return read_tagged(ConlluFile(path, read_lines(path, encoding=encoding)), column=column)


def read_columns(
    path: StrPath, *, column: int | None = None, encoding: str | None = None
) -> TaggedSentences:
    """Read a file of one token a line as ``(X, y)``: the tokens and the tags of each sentence.

    Tokens are in column 1, and tags in `column`, by default the last. `path` may be gzipped, or
    ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    file = open_sentences(path, encoding=encoding)
    if isinstance(file, ConlluFile):
        raise FormatError(path, "this is CoNLL-U; read it with read_conllu")
    return read_tagged(file, column=column)


def open_sentences(path: StrPath, *, encoding: str | None = None) -> SentenceFile:
    """Open CoNLL-U or a column file, whichever its name or its first row shows it to be."""
    name, lines = detect_format(path, read_lines(path, encoding=encoding), usual="columns")
    return ConlluFile(path, lines) if name == "conllu" else ColumnFile(path, lines)


def read_tagged(file: SentenceFile, *, column: str | int | None = None) -> TaggedSentences:
    """Collect the tokens and tags of a file that must be annotated, for training or scoring."""
    index = file.column_index(column)
    X: list[list[str]] = []
    y: list[list[str]] = []
    first_line = None
    shared: dict[str, str] = {}  # one object for equal strings: most of a corpus is repeats
    for sentence in file:
        if sentence.tokens:
            first_line = first_line or sentence.line_numbers[0]
            X.append([shared.setdefault(token, token) for token in sentence.tokens])
            y.append([shared.setdefault(tag, tag) for tag in _tags(file.path, sentence, index)])
    if not X:
        raise FormatError(file.path, "there are no sentences")
    if all(tag == UNSPECIFIED for tags in y for tag in tags):
        cause = (
            f"column {index + 1} is '_' throughout, so there are no tags; "
            "choose another with --column (column= in Python)"
        )
        raise FormatError(file.path, cause, first_line)
    return X, y


def _tags(path: StrPath, sentence: Sentence, index: int) -> list[str]:
    width = len(sentence.rows[0])
    if index >= width:
        cause = f"expected tags in column {index + 1}, but tabs or spaces give {width} column(s)"
        raise FormatError(path, cause, sentence.line_numbers[0])
    tags = [cells[index].strip(" ") for cells in sentence.rows]
    if "" in tags:
        number = sentence.line_numbers[tags.index("")]
        raise FormatError(path, f"the tag in column {index + 1} is empty", number)
    return tags
