"""Reading multi-label tables from ARFF, CSV, JSON or LIBSVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.arff import ArffFile
from skstruct.formats.csv import CsvFile
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.json_records import looks_like_json
from skstruct.formats.json_table import JsonTable
from skstruct.formats.label_columns import LabelChoice, choose_labels, find_list_column
from skstruct.formats.label_lists import list_matrix
from skstruct.formats.libsvm import LibsvmFile, is_libsvm
from skstruct.formats.lines import look_ahead, read_lines, uncompressed_name
from skstruct.formats.table_features import feature_matrix, feature_names_of
from skstruct.formats.table_file import TableFile, first_repeated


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
