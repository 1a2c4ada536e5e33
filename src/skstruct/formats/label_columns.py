"""Which columns of a table are its labels: as the user, Mulan's XML or MEKA's -C says."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath, quoted, warn
from skstruct.formats.label_lists import listed_labels
from skstruct.formats.lines import uncompressed_name
from skstruct.formats.table_file import TableFile, first_repeated
from skstruct.wording import counted

LabelChoice = StrPath | int | Sequence[str] | None

_COUNT = re.compile(r"(first:|-)?([0-9]{1,9})")
_SPLIT_SUFFIX = re.compile(r"[-_.](train|test|dev|val)[a-z]*[-_]?[0-9]*$", re.IGNORECASE)


def find_list_column(file: TableFile, labels: LabelChoice) -> None:
    """Note the column that `labels` names, before any row is read: its "1,2" is no fraction."""
    if isinstance(labels, str) and labels in file.columns and not _COUNT.fullmatch(labels):
        file.list_column = file.list_column or labels
    elif labels is None:
        file.list_column = file.list_column or file.usual_list_column


def choose_labels(file: TableFile, labels: LabelChoice) -> list[str]:
    """The names of the labels; from lists, those of the rows read. `read_arff` has the choices."""
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        return list(labels)
    if file.list_column is not None:
        if labels not in (None, file.list_column):
            warn(file.path, "each line of LIBSVM begins with its labels, so --labels is ignored")
        return _listed_labels(file)
    if labels is None:
        return _declared_labels(file)
    choice = os.fspath(labels) if isinstance(labels, os.PathLike) else str(labels)
    if count := _COUNT.fullmatch(choice):
        n_labels = int(count[2])
        is_first = count[1] == "first:" or (not count[1] and n_labels == file.meka_labels)
        return _first_or_last(file, n_labels if is_first else -n_labels)
    if isinstance(labels, str) and not Path(choice).suffix and not os.path.exists(choice):  # noqa: PTH110 (the name may be too long)
        raise FormatError(file.path, f"there is no column or XML file named {quoted(choice)}")
    return _from_xml(file, Path(choice))


def _listed_labels(file: TableFile) -> list[str]:
    names = listed_labels(file)
    cells = file.columns[file.list_column or ""].distinct()
    if not file.is_sparse and all(file.number(cell) in (0, 1) for cell in cells):
        cause = (
            f"column {quoted(file.list_column or '')} is one label, not a list of labels; "
            "choose such columns by their number, or in Python by a list of names"
        )
        raise FormatError(file.path, cause)
    return names


def _declared_labels(file: TableFile) -> list[str]:
    if xml := xml_beside(file.path):
        return _from_xml(file, xml)
    if file.meka_labels is not None:
        return _first_or_last(file, file.meka_labels)
    cause = (
        "cannot tell which columns are labels; give --labels (labels= in Python) as N for the "
        "last N columns, first:N, a Mulan XML file, or the name of a column that lists labels"
    )
    raise FormatError(file.path, cause)


def _first_or_last(file: TableFile, meka_count: int) -> list[str]:
    """The first n columns, or for a negative count the last."""
    names = list(file.columns)
    if not 0 < abs(meka_count) < len(names):
        labels = counted(abs(meka_count), "label")
        cause = f"cannot take {labels} and a feature from {counted(len(names), 'column')}"
        raise FormatError(file.path, cause)
    return _slice(names, meka_count)


def _slice(names: list[str], meka_count: int) -> list[str]:
    return names[:meka_count] if meka_count >= 0 else names[meka_count:]


def xml_beside(path: StrPath) -> Path | None:
    """The Mulan XML file of a table: ``a.xml`` for ``a.arff`` or ``a-train.arff``."""
    if path == STANDARD_STREAM:
        return None
    table = uncompressed_name(path)
    stems = (table.stem, _SPLIT_SUFFIX.sub("", table.stem))
    return next(filter(Path.is_file, (table.with_name(f"{stem}.xml") for stem in stems)), None)


def _from_xml(file: TableFile, xml: Path) -> list[str]:
    """The labels that Mulan's XML names, in the order of the table's columns."""
    positions = {name: index for index, name in enumerate(file.columns)}
    parents = _read_xml(xml)
    names = sorted(parents, key=lambda name: positions.get(name, -1))
    if file.meka_labels is not None and names != _slice(list(positions), file.meka_labels):
        warn(file.path, f"{xml} and '-C {file.meka_labels}' name different labels; using the XML")
    file.parents = {name: parent for name, parent in parents.items() if parent}
    return names


def _read_xml(path: Path) -> dict[str, str | None]:
    """Each label, and the label that it is nested in."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise FormatError(path, f"malformed XML: {error}", error.position[0]) from error
    except (LookupError, ValueError) as error:  # its declared encoding
        raise FormatError(path, f"malformed XML: {error}") from error
    labels = root.findall(".//{*}label")
    names = [label.get("name", "") for label in labels]
    if not names or not all(names):
        raise FormatError(path, 'expected Mulan\'s XML, with <label name="..."> for each label')
    if repeated := first_repeated(names):
        raise FormatError(path, f"two labels are named {quoted(repeated)}")
    parents = {child: label.get("name") for label in labels for child in label}
    return {name: parents.get(label) for name, label in zip(names, labels, strict=True)}
