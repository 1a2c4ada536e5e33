"""Reading multi-label tables from ARFF, CSV or LIBSVM, and choosing their label columns."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.arff import ArffFile
from skstruct.formats.csv import CsvFile
from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath, quoted, warn
from skstruct.formats.json_records import looks_like_json
from skstruct.formats.json_table import JsonTable
from skstruct.formats.label_lists import list_matrix, listed_labels
from skstruct.formats.libsvm import LibsvmFile, is_libsvm
from skstruct.formats.lines import look_ahead, read_lines, uncompressed_name
from skstruct.formats.table_features import feature_matrix, feature_names_of
from skstruct.formats.table_file import TableFile, first_repeated
from skstruct.wording import counted

LabelChoice = StrPath | int | Sequence[str] | None

_COUNT = re.compile(r"(first:|-)?([0-9]{1,9})")
_SPLIT_SUFFIX = re.compile(r"[-_.](train|test|dev|val)[a-z]*[-_]?[0-9]*$", re.IGNORECASE)


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Examples of a multi-label problem, one a row.

    `X` is a float64 array, or a SciPy CSR array if the file is sparse or has free text, with NaN
    for a missing value. `Y` is an array of 0 and 1. The names are those of their columns.
    """

    X: Any
    Y: NDArray[np.int32]
    feature_names: list[str]
    label_names: list[str]


def read_arff(path: StrPath, *, labels: LabelChoice = None, encoding: str | None = None) -> Table:
    """Read dense or sparse ARFF as a table with `X`, `Y`, `feature_names` and `label_names`.

    `labels` says which columns are labels: a list of names, the path of a Mulan XML file, ``n``
    or ``-n`` for the last n, or ``"first:n"``. Where the relation name has MEKA's ``-C n``, that
    same ``n`` means the first n, as it does in MEKA. By default, the labels are those of an XML
    file beside the table (``a.xml`` for ``a.arff`` or ``a-train.arff``), or else of ``-C n``.
    The name of one column, as a string, says that its cells list labels, as ``a|b`` does.

    A nominal feature becomes a column ``name=value`` for each value, unless it is 0/1. Free text
    gives ``name has word`` for each word, and a date ``name in seconds``. A missing feature is NaN.
    `path` may be compressed, or ``"-"``. A malformed file raises `FormatError`.
    """
    return to_table(ArffFile(path, read_lines(path, encoding=encoding)), labels=labels)


def read_csv(path: StrPath, *, labels: LabelChoice = None, encoding: str | None = None) -> Table:
    """Read CSV with a header row, split by commas, semicolons or tabs, as `read_arff` would."""
    return to_table(CsvFile(path, read_lines(path, encoding=encoding)), labels=labels)


def open_table(path: StrPath, *, encoding: str | None = None) -> TableFile:
    """Open ARFF, JSON, LIBSVM or CSV, whichever its name or its first line shows it to be."""
    seen, lines = look_ahead(
        read_lines(path, encoding=encoding), lambda text: text.lstrip()[:1] not in ("", "%", "#")
    )
    suffix = uncompressed_name(path).suffix.lower()
    if suffix == ".arff" or any(text.lstrip().lower().startswith("@relation") for text in seen):
        return ArffFile(path, lines)
    is_json, lines = looks_like_json(path, lines)
    if is_json or suffix in (".json", ".jsonl"):
        return JsonTable(path, lines)
    if suffix in (".svm", ".libsvm") or (seen and is_libsvm(seen[-1])):
        return LibsvmFile(path, lines)
    return CsvFile(path, lines)


def to_table(
    file: TableFile, *, labels: LabelChoice = None, feature_names: Sequence[str] | None = None
) -> Table:
    """Read any remaining rows of a file, and split them into features and labels.

    To match a test table to the training table, pass the latter's names for both.
    """
    find_list_column(file, labels)
    if not file.read_whole().row_lines:
        raise FormatError(file.path, "there are no rows of data")
    label_names = choose_labels(file, labels)
    Y = (_label_matrix if file.list_column is None else list_matrix)(file, label_names)
    names = feature_names_of(file, label_names) if feature_names is None else list(feature_names)
    return Table(X=feature_matrix(file, names), Y=Y, feature_names=names, label_names=label_names)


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


def _label_matrix(file: TableFile, names: Sequence[str]) -> NDArray[np.int32]:
    if not names or first_repeated(names):
        raise FormatError(file.path, "the labels must be one or more different columns")
    Y = np.zeros((len(file.row_lines), len(names)), dtype=np.int32)

    def label(cell: str) -> float | None:
        return value if (value := file.number(cell)) in (0, 1) else None

    fault = "is not a label: expected 0/1 or true/false"
    fault += "; if the column lists labels, give its name as --labels" * (len(names) == 1)
    for index, name in enumerate(names):
        if name not in file.columns:
            raise FormatError(file.path, f"there is no column for the label {quoted(name)}")
        rows, values = file.values(file.columns[name], label, fault)
        Y[rows, index] = values
    return Y
