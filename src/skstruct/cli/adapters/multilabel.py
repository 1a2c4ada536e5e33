"""Multi-label models, on ARFF and CSV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

from skstruct.cli.adapters.base import Examples, Fields, FileAdapter, Weights
from skstruct.estimators.task import check_label_count
from skstruct.formats.csv import csv_line
from skstruct.formats.errors import FormatError, StrPath, location, warn
from skstruct.formats.table_features import (
    column_means,
    feature_matrix,
    feature_names_of,
    fill_missing,
)
from skstruct.formats.table_file import TableFile
from skstruct.formats.tables import Table, choose_labels, open_table, to_table, xml_beside
from skstruct.metrics import multilabel_report
from skstruct.validation.checks import require, require_array, require_names
from skstruct.validation.labels import check_set_size
from skstruct.validation.matrices import as_matrix, check_finite
from skstruct.validation.options import size_range

_BATCH_ROWS = 2_000


class Layout(NamedTuple):
    """A model made in Python has names only if it saw data frames, and never has means."""

    features: list[str] | None = None
    labels: list[str] | None = None
    means: Any = None  # of the features in training; they replace missing values


@dataclass(kw_only=True)
class MultiLabelAdapter(FileAdapter):
    _OUTPUT_KEY = "labels"

    labels: str | None = None
    scores: bool = False
    _layout: Layout = field(default=Layout(), init=False)

    def read_training(self, path: str) -> Examples:
        file = open_table(path, encoding=self.encoding)
        labels = choose_labels(file, self.labels) if file.columns else None
        check_label_count(len(labels or ()))  # before any row is read
        table = to_table(file, labels=labels, feature_names=[])
        cardinality = size_range(self.model.cardinality)
        for line, size in zip(file.row_lines, table.Y.sum(axis=1).tolist(), strict=True):
            check_set_size(size, cardinality, f"{location(path, line)}: the set of labels")
        return self._learn_layout(file, table.label_names), table.Y

    def _learn_layout(self, file: TableFile, labels: list[str]) -> Any:
        """Set the layout from the training file, and return its inputs."""
        X = feature_matrix(file, features := feature_names_of(file, labels))
        self._layout = Layout(features, labels, column_means(X))
        return self._imputed(file, X, features)

    def _inputs(self, file: TableFile, features: list[str]) -> Any:
        return self._imputed(file, feature_matrix(file, features), features)

    def read_gold(self, path: str) -> Examples:
        X, table = self._read_table(path)
        return X, table.Y

    def report(self, path: str) -> dict[str, Any]:
        X, table = self._read_table(path)
        return multilabel_report(table.Y, self.model.predict(X), label_names=table.label_names)

    def companion_file(self, path: str) -> StrPath | None:
        return self.labels or xml_beside(path)

    def weights(self) -> list[Weights]:
        model, labels = self.model, self._label_names()
        features = self._feature_names()
        return [
            Weights(("label", "feature"), labels, features, model.coef_),
            Weights(("label", "with label"), labels, labels, model.pair_coef_, is_symmetric=True),
        ]

    def _annotated_text(self, path: str) -> Iterator[str]:
        for index, (file, X, labels) in enumerate(self._input_chunks(path)):
            if index == 0:
                yield from [csv_line(labels)] if self.scores else file.render_header(labels)
            if self.scores:
                for row in _in_batches(self.model.decision_function, X):
                    yield csv_line([f"{score:.6g}" for score in row])
            else:
                yield from file.render_chunk(labels, _in_batches(self.model.predict, X))

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        for file, X, labels in self._input_chunks(path):
            # The labels are the table's, if the model has no names for them.
            self._layout = self._layout._replace(labels=labels)
            for rows in _batches(X):
                yield X[rows], {"line": list(file.row_lines[rows])}

    def _predicted_fields(self, X: Any) -> Fields:
        fields = super()._predicted_fields(X)
        if self.scores:
            fields["scores"] = list(map(self._by_label, self.model.decision_function(X)))
        return fields

    def _output_as_json(self, output: Any) -> list[str]:
        return list(compress(self._label_names(), output))

    def _confidence_as_json(self, confidence: Any) -> Any:
        return self._by_label(confidence)

    def _own_summary(self) -> dict[str, object]:
        return {
            "labels": len(self.model.classes_),
            "features": self.model.n_features_in_,
            "cardinality": self.model.cardinality or "any",
            "miss_cost": self.model.miss_cost,
        }

    def _set_layout(self, saved: Any) -> None:
        task = self.model._fitted_task()
        if saved is None:
            self._layout = Layout(task.feature_names, task.label_names)
            return
        self._layout = features, labels, means = Layout(**saved)
        for names, count in ((features, task.n_features), (labels, task.n_labels)):
            require_names(names, "a list of columns")
            require(names and len(names) == count, "the names do not match the weights")
        require_array(means, "the list of means", "f", [task.n_features])

    def _feature_names(self) -> list[str]:
        return self._layout.features or [f"x{i}" for i in range(self.model.n_features_in_)]

    def _label_names(self) -> list[str]:
        return self._layout.labels or [f"label_{index}" for index in self.model.classes_]

    def _input_chunks(self, path: str) -> Iterator[tuple[TableFile, Any, list[str]]]:
        """Each chunk of the table, its features, and the names of its labels."""
        for index, file in enumerate(open_table(path, encoding=self.encoding).chunks()):
            if index == 0:
                features, labels = self._columns_of(file)
            yield file, self._inputs(file, features), labels

    def _read_table(self, path: str) -> tuple[Any, Table]:
        file = open_table(path, encoding=self.encoding).read_whole()
        features, labels = self._columns_of(file)
        table = to_table(file, labels=labels, feature_names=[])
        return self._inputs(file, features), table

    def _columns_of(self, file: TableFile) -> tuple[list[str], list[str]]:
        """The names of the features and of the labels, in the model's order."""
        features, labels, _ = self._layout
        if features and labels:
            return features, labels
        expected = self.model.n_features_in_, len(self.model.classes_)
        if labels or (self.labels is None and len(file.columns) == expected[0]):
            labels = self._label_names()
        else:
            labels = choose_labels(file, self.labels)
        features = features or feature_names_of(file, labels)
        if (len(features), len(labels)) != expected:
            cause = "the model has {} features and {} labels, but the table has {} and {}"
            raise FormatError(file.path, cause.format(*expected, len(features), len(labels)))
        warn(file.path, "the model lacks column names, so columns are matched by position")
        return features, labels

    def _imputed(self, file: TableFile, X: Any, names: list[str]) -> Any:
        """Fill in missing values, and check the matrix while the rows' lines are still known."""
        if self._layout.means is not None:
            X = fill_missing(X, self._layout.means)
        matrix = as_matrix(X, "the table")
        check_finite(matrix, lambda row: location(file.path, file.row_lines[row]), names)
        return matrix


def _in_batches(predict: Callable[[Any], Any], X: Any) -> Iterator[Any]:
    for rows in _batches(X):
        yield from predict(X[rows])


def _batches(X: Any) -> Iterator[slice]:
    return (slice(start, start + _BATCH_ROWS) for start in range(0, X.shape[0], _BATCH_ROWS))
