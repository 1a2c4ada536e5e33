"""Reading multi-label tables, from ARFF or CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.arff_sheet import ArffSheet
from skstruct.formats.csv_sheet import CsvSheet
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.feature_columns import feature_matrix, name_features
from skstruct.formats.label_choice import LabelChoice, choose_labels
from skstruct.formats.lines import look_ahead, plain_name, read_lines
from skstruct.formats.sheet import Sheet, first_repeated


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Examples of a multi-label problem, one a row.

    `X` is a float64 array, or a SciPy CSR array if the file is sparse, with NaN for a missing
    value. `Y` is an array of 0 and 1. The names are those of their columns.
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

    A nominal feature becomes a column ``name=value`` for each value, unless it is 0/1. A missing
    feature is NaN. `path` may be gzipped, or ``"-"``. A malformed file raises `FormatError`.
    """
    return to_table(ArffSheet(path, read_lines(path, encoding=encoding)), labels=labels)


def read_csv(path: StrPath, *, labels: LabelChoice = None, encoding: str | None = None) -> Table:
    """Read CSV with a header row, split by commas, semicolons or tabs, as `read_arff` would."""
    return to_table(CsvSheet(path, read_lines(path, encoding=encoding)), labels=labels)


def open_sheet(path: StrPath, *, encoding: str | None = None) -> Sheet:
    """Open ARFF or CSV, whichever its name or its first line shows it to be."""
    seen, lines = look_ahead(
        read_lines(path, encoding=encoding), lambda text: text.lstrip()[:1] not in ("", "%")
    )
    has_relation = any(text.lstrip().lower().startswith("@relation") for text in seen)
    if has_relation or plain_name(path).suffix.lower() == ".arff":
        return ArffSheet(path, lines)
    return CsvSheet(path, lines)


def to_table(
    sheet: Sheet, *, labels: LabelChoice = None, feature_names: Sequence[str] | None = None
) -> Table:
    """Read the rows of a sheet, if that is still to do, and split them into features and labels.

    To match a test table to the training table, pass the latter's names for both.
    """
    if not sheet.read_whole().row_lines:
        raise FormatError(sheet.path, "there are no rows of data")
    label_names = choose_labels(sheet, labels)
    Y = _label_matrix(sheet, label_names)
    names = other_features(sheet, label_names) if feature_names is None else list(feature_names)
    return Table(X=feature_matrix(sheet, names), Y=Y, feature_names=names, label_names=label_names)


def other_features(sheet: Sheet, label_names: Sequence[str]) -> list[str]:
    labels = set(label_names)
    columns = [column for name, column in sheet.columns.items() if name not in labels]
    if not columns:
        raise FormatError(sheet.path, "every column is a label, so there are no features")
    names = [name for column in columns for name in name_features(sheet, column)]
    if repeated := first_repeated(names):
        raise FormatError(sheet.path, f"two features are named {quoted(repeated)}")
    return names


def _label_matrix(sheet: Sheet, names: Sequence[str]) -> NDArray[np.int32]:
    if not names or first_repeated(names):
        raise FormatError(sheet.path, "the labels must be one or more different columns")
    Y = np.zeros((len(sheet.row_lines), len(names)), dtype=np.int32)

    def label(cell: str) -> float | None:
        return value if (value := sheet.number(cell)) in (0, 1) else None

    fault = "is not a label: expected 0/1 or true/false"
    for index, name in enumerate(names):
        if name not in sheet.columns:
            raise FormatError(sheet.path, f"there is no column for the label {quoted(name)}")
        rows, values = sheet.values(sheet.columns[name], label, fault)
        Y[rows, index] = values
    return Y
