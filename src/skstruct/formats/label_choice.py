"""Which columns of a table are its labels."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath
from skstruct.formats.lines import plain_name
from skstruct.formats.sheet import Sheet

LabelChoice = StrPath | int | Sequence[str] | None

_COUNT = re.compile(r"(first:|-)?([0-9]{1,9})")
_SPLIT_SUFFIX = re.compile(r"[-_.](train|test|dev|val)[a-z]*[-_]?[0-9]*$", re.IGNORECASE)


def choose_labels(sheet: Sheet, labels: LabelChoice) -> list[str]:
    """The names of the label columns. `read_arff` describes the choices."""
    if labels is None:
        return _declared_labels(sheet)
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        return list(labels)
    choice = os.fspath(labels) if isinstance(labels, os.PathLike) else str(labels)
    if count := _COUNT.fullmatch(choice):
        n_labels = int(count[2])
        is_first = count[1] == "first:" or (not count[1] and n_labels == sheet.meka_labels)
        return _at_end(sheet, n_labels if is_first else -n_labels)
    return _from_xml(sheet, Path(choice))


def _declared_labels(sheet: Sheet) -> list[str]:
    if xml := xml_beside(sheet.path):
        return _from_xml(sheet, xml)
    if sheet.meka_labels is not None:
        return _at_end(sheet, sheet.meka_labels)
    cause = (
        "cannot tell which columns are labels; give --labels (labels= in Python) as N for the "
        "last N columns, first:N, or a Mulan XML file"
    )
    raise FormatError(sheet.path, cause)


def _at_end(sheet: Sheet, meka_count: int) -> list[str]:
    """The first n columns, or for a negative count the last."""
    names = list(sheet.columns)
    if not 0 < abs(meka_count) < len(names):
        cause = f"cannot take {abs(meka_count)} labels and a feature from {len(names)} column(s)"
        raise FormatError(sheet.path, cause)
    return _slice(names, meka_count)


def _slice(names: list[str], meka_count: int) -> list[str]:
    return names[:meka_count] if meka_count >= 0 else names[meka_count:]


def xml_beside(path: StrPath) -> Path | None:
    if path == STANDARD_STREAM:
        return None
    table = plain_name(path)
    stems = (table.stem, _SPLIT_SUFFIX.sub("", table.stem))
    return next(filter(Path.is_file, (table.with_name(f"{stem}.xml") for stem in stems)), None)


def _from_xml(sheet: Sheet, xml: Path) -> list[str]:
    """The labels that Mulan's XML names, in the order of the table's columns."""
    positions = {name: index for index, name in enumerate(sheet.columns)}
    names = sorted(_read_xml(xml), key=lambda name: positions.get(name, -1))
    if sheet.meka_labels is not None and names != _slice(list(positions), sheet.meka_labels):
        message = f"{xml} and '-C {sheet.meka_labels}' name different labels; using the XML"
        warnings.warn(f"{sheet.path}: {message}", stacklevel=2)
    return names


def _read_xml(path: Path) -> list[str]:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise FormatError(path, f"malformed XML: {error}", error.position[0]) from error
    except (LookupError, ValueError) as error:  # its declared encoding
        raise FormatError(path, f"malformed XML: {error}") from error
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names or not all(names):
        raise FormatError(path, 'expected Mulan\'s XML, with <label name="..."> for each label')
    return names
