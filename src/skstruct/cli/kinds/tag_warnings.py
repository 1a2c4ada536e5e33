"""Signs that a file reads well enough, but is not what a tagger was meant to get."""

import warnings
from collections.abc import Iterable
from typing import Any

from skstruct.formats.errors import StrPath, place
from skstruct.formats.sentences import Sentence


def warn_if_replacing_words(
    path: StrPath, batch: list[Sentence], index: int, labels: list[str]
) -> None:
    """Text with a sentence on each line can pass for columns."""
    old = {cell for sentence in batch for row in sentence.rows for cell in row[index : index + 1]}
    words = sorted(cell for cell in old if any(map(str.isalpha, cell)))
    if words and old.isdisjoint(labels):
        cause = f"column {index + 1} is replaced, but holds no known tag (it has {words[0]!r})"
        warnings.warn(f"{place(path)}: {cause}; is there one token a line?", stacklevel=1)


def warn_of_unknown_attributes(path: StrPath, X: list[Any], known: Iterable[str]) -> None:
    """A column file can pass for CRFsuite's format, but its attributes are new."""
    if set(known).isdisjoint(name for items in X for item in items for name in item):
        cause = "the model knows none of these attributes; it needs CRFsuite's format"
        warnings.warn(f"{place(path)}: {cause}", stacklevel=1)


def warn_of_unknown_tags(path: str, y: list[list[str]], labels: list[str], flag: str) -> None:
    if set(labels).isdisjoint(tag for tags in y for tag in tags):
        warnings.warn(f"{path}: the model knows none of these tags; see {flag}", stacklevel=1)
