"""Multi-label models, on ARFF and CSV."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

from skstruct.cli.kinds.base import Examples, Fields, FileKind, Weights
from skstruct.estimators.task import check_label_count
from skstruct.formats.csv_sheet import csv_line
from skstruct.formats.errors import FormatError, StrPath, place
from skstruct.formats.feature_columns import feature_matrix
from skstruct.formats.label_choice import choose_labels, xml_beside
from skstruct.formats.missing import column_means, fill_missing
from skstruct.formats.sheet import Sheet
from skstruct.formats.tables import Table, open_sheet, other_features, to_table
from skstruct.metrics import multilabel_report
from skstruct.validation.checks import require, require_array, require_names
from skstruct.validation.labels import check_set_size
from skstruct.validation.matrices import as_matrix, check_finite
from skstruct.validation.options import size_range

_BATCH_ROWS = 2_000


class _Layout(NamedTuple):
    """A model made in Python has names only if it saw data frames, and never has means."""

    features: list[str] | None = None
    labels: list[str] | None = None
    means: Any = None  # of the features in training; they stand in for missing values


@dataclass(kw_only=True)
class LabelSets(FileKind):
    _OUTPUT_KEY = "labels"

    labels: str | None = None
    scores: bool = False
    _layout: _Layout = field(default=_Layout(), init=False)

    def read_training(self, path: str) -> Examples:
        sheet = open_sheet(path, encoding=self.encoding)
        labels = choose_labels(sheet, self.labels) if sheet.columns else None
        check_label_count(len(labels or ()))  # before any row is read
        table = to_table(sheet, labels=labels)
        cardinality = size_range(self.model.cardinality)
        for line, size in zip(sheet.row_lines, table.Y.sum(axis=1).tolist(), strict=True):
            check_set_size(size, cardinality, f"{place(path, line)}: the set of labels")
        self._layout = _Layout(table.feature_names, table.label_names, column_means(table.X))
        return self._completed(sheet, table.X, table.feature_names), table.Y

    def read_gold(self, path: str) -> Examples:
        X, table = self._read_table(path)
        return X, table.Y

    def report(self, path: str) -> dict[str, Any]:
        X, table = self._read_table(path)
        return multilabel_report(table.Y, self.model.predict(X), label_names=table.label_names)

    def side_file(self, path: str) -> StrPath | None:
        return self.labels or xml_beside(path)

    def weights(self) -> list[Weights]:
        model, labels = self.model, self._label_names()
        features = self._layout.features or [f"x{i}" for i in range(model.n_features_in_)]
        return [
            Weights(("label", "feature"), labels, features, model.coef_),
            Weights(("label", "with label"), labels, labels, model.pair_coef_, is_symmetric=True),
        ]

    def _filled_in(self, path: str) -> Iterator[str]:
        for index, (sheet, X, labels) in enumerate(self._input_parts(path)):
            if index == 0:
                yield from [csv_line(labels)] if self.scores else sheet.render_header(labels)
            if self.scores:
                for row in _in_batches(self.model.decision_function, X):
                    yield csv_line([f"{score:.6g}" for score in row])
            else:
                yield from sheet.render_part(labels, _in_batches(self.model.predict, X))

    def _described_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        for sheet, X, labels in self._input_parts(path):
            # The labels are the table's, if the model has no names for them.
            self._layout = self._layout._replace(labels=labels)
            for rows in _batches(X):
                yield X[rows], {"line": list(sheet.row_lines[rows])}

    def _predicted_fields(self, X: Any) -> Fields:
        fields = super()._predicted_fields(X)
        if self.scores:
            fields["scores"] = list(map(self._by_label, self.model.decision_function(X)))
        return fields

    def _named_output(self, output: Any) -> list[str]:
        return list(compress(self._label_names(), output))

    def _named_confidence(self, confidence: Any) -> Any:
        return self._by_label(confidence)

    def _own_facts(self) -> dict[str, object]:
        return {
            "labels": len(self.model.classes_),
            "features": self.model.n_features_in_,
            "cardinality": self.model.cardinality or "any",
            "miss_cost": self.model.miss_cost,
        }

    def _saved_layout(self) -> dict[str, Any]:
        return self._layout._asdict()

    def _restore_layout(self, saved: Any) -> None:
        task = self.model._fitted_task()
        if saved is None:
            self._layout = _Layout(task.feature_names, task.label_names)
            return
        self._layout = features, labels, means = _Layout(**saved)
        for names, count in ((features, task.n_features), (labels, task.n_labels)):
            require_names(names, "a list of columns")
            require(names and len(names) == count, "the names do not match the weights")
        require_array(means, "the list of means", "f", [task.n_features])

    def _label_names(self) -> list[str]:
        return self._layout.labels or [f"label_{index}" for index in self.model.classes_]

    def _input_parts(self, path: str) -> Iterator[tuple[Sheet, Any, list[str]]]:
        """Each part of the table, its features, and the names of its labels."""
        for index, sheet in enumerate(open_sheet(path, encoding=self.encoding).parts()):
            if index == 0:
                features, labels = self._columns_of(sheet)
            yield sheet, self._completed(sheet, feature_matrix(sheet, features), features), labels

    def _read_table(self, path: str) -> tuple[Any, Table]:
        sheet = open_sheet(path, encoding=self.encoding).read_whole()
        features, labels = self._columns_of(sheet)
        table = to_table(sheet, labels=labels, feature_names=features)
        return self._completed(sheet, table.X, features), table

    def _columns_of(self, sheet: Sheet) -> tuple[list[str], list[str]]:
        """The names of the features and of the labels, in the model's order."""
        features, labels, _ = self._layout
        if features and labels:
            return features, labels
        expected = self.model.n_features_in_, len(self.model.classes_)
        if labels or (self.labels is None and len(sheet.columns) == expected[0]):
            labels = self._label_names()
        else:
            labels = choose_labels(sheet, self.labels)
        features = features or other_features(sheet, labels)
        if (len(features), len(labels)) != expected:
            cause = "the model has {} features and {} labels, but the table has {} and {}"
            raise FormatError(sheet.path, cause.format(*expected, len(features), len(labels)))
        message = "the model lacks column names, so columns are matched by position"
        warnings.warn(f"{place(sheet.path)}: {message}", stacklevel=1)
        return features, labels

    def _completed(self, sheet: Sheet, X: Any, names: list[str]) -> Any:
        """Fill in missing values, and check here, where a fault can still be given its line."""
        if self._layout.means is not None:
            X = fill_missing(X, self._layout.means)
        matrix = as_matrix(X, "the table")
        check_finite(matrix, lambda row: place(sheet.path, sheet.row_lines[row]), names)
        return matrix


def _in_batches(predict: Callable[[Any], Any], X: Any) -> Iterator[Any]:
    for rows in _batches(X):
        yield from predict(X[rows])


def _batches(X: Any) -> Iterator[slice]:
    return (slice(start, start + _BATCH_ROWS) for start in range(0, X.shape[0], _BATCH_ROWS))
