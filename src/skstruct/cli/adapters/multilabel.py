"""Multi-label models, on ARFF, CSV, JSON and LIBSVM."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from skstruct.cli.adapters.base import Weights
from skstruct.cli.adapters.files import Examples, Fields, FileAdapter
from skstruct.cli.adapters.hierarchy import Hierarchy
from skstruct.cli.adapters.sentences import BATCH_SIZE
from skstruct.estimators.task import check_label_count
from skstruct.formats.csv import csv_line
from skstruct.formats.errors import FormatError, StrPath, location, quoted, warn
from skstruct.formats.free_text import only_text_column, text_column, texts_of
from skstruct.formats.label_columns import choose_labels, find_list_column, xml_beside
from skstruct.formats.label_lists import ListStyle, listed_labels, style_of
from skstruct.formats.limits import in_batches
from skstruct.formats.lines import read_lines
from skstruct.formats.table_features import (
    column_means,
    feature_matrix,
    feature_names_of,
    fill_missing,
)
from skstruct.formats.table_file import TableFile
from skstruct.formats.tables import Table, open_table, to_table
from skstruct.metrics import multilabel_report
from skstruct.validation.checks import require, require_array, require_names
from skstruct.validation.labels import check_set_size
from skstruct.validation.matrices import as_matrix, check_finite
from skstruct.validation.options import size_range
from skstruct.wording import counted

_BATCH_ROWS = 2_000


class Layout(NamedTuple):
    """A model made in Python has names only if it saw data frames, and never has means."""

    features: list[str] | None = None
    labels: list[str] | None = None
    means: Any = None  # of the features in training; they replace missing values
    parents: dict[str, str] | None = None  # of the labels that have one
    list_column: str | None = None  # if one column lists the labels
    list_style: list[str] | None = None  # the fields of its `ListStyle`


@dataclass(kw_only=True)
class MultiLabelAdapter(FileAdapter):
    _PURPOSE = "a set of labels for each example"
    _OUTPUT_KEY = "labels"

    labels: str | None = None
    scores: bool = False
    probabilities: bool = False
    text: bool = False
    _layout: Layout = field(default=Layout(), init=False)
    _reads_texts: bool = field(default=False, init=False)  # from the layout's one feature

    def read_training(self, path: str) -> Examples:
        file = open_table(path, encoding=self.encoding)
        find_list_column(file, self.labels)
        labels: Any = self.labels
        if file.columns and file.list_column is None:
            labels = choose_labels(file, labels)
            check_label_count(len(labels))  # before any row is read
        table = to_table(file, labels=labels, feature_names=[])
        cardinality = size_range(self.model.cardinality)
        for line, size in zip(file.row_lines, table.Y.sum(axis=1).tolist(), strict=True):
            check_set_size(size, cardinality, f"{location(path, line)}: the set of labels")
        X = self._learn_layout(file, table.label_names)
        if file.list_column is not None:
            style = style_of(file.columns[file.list_column]) or ListStyle("|", "", "")
            self._layout = self._layout._replace(list_column=file.list_column, list_style=[*style])
        if file.parents:
            self._layout = self._layout._replace(parents=file.parents)
            self._warn_of_hierarchy(file, table, is_capped=cardinality[1] is not None)
        return X, table.Y

    def _warn_of_hierarchy(self, file: TableFile, table: Table, is_capped: bool) -> None:
        for row, index in np.argwhere(self._closed(table.Y) != table.Y)[:1]:
            cause = f"the row lacks {quoted(table.label_names[index])} but has a label under it"
            warn(file.path, f"{cause}; predictions will have both", file.row_lines[row])
        if is_capped:
            warn(file.path, "predictions gain the parents of their labels, even past --cardinality")

    def _learn_layout(self, file: TableFile, labels: list[str]) -> Any:
        """Set the layout from the training file, and return its inputs."""
        find = only_text_column if self.model.encoder is None else text_column
        if name := find(file, labels):
            self._layout, self._reads_texts = Layout([name], labels), True
            return texts_of(file, name)
        X = feature_matrix(file, features := feature_names_of(file, labels))
        self._layout = Layout(features, labels, column_means(X))
        return self._imputed(file, X, features)

    def _inputs(self, file: TableFile, features: list[str]) -> Any:
        if self._reads_texts:
            return texts_of(file, features[0])
        return self._imputed(file, feature_matrix(file, features), features)

    def read_gold(self, path: str) -> Examples:
        X, file, labels = self._read_table(path)
        return X, to_table(file, labels=labels, feature_names=[]).Y

    def describe(self, examples: Examples) -> str:
        X, y = examples
        features = f"{counted(X.shape[1], 'feature')} and " if X.ndim > 1 else "a text and "
        return f"{counted(len(y), 'example')}, with {features}{counted(y.shape[1], 'label')}"

    def report(self, path: str) -> dict[str, Any]:
        X, file, labels = self._read_table(path)
        # A label that training never saw is missed wherever it is true.
        new = [] if file.list_column is None else listed_labels(file, set(labels))
        truths = to_table(file, labels=labels + new, feature_names=[]).Y
        predicted = np.pad(self._predict(X), [(0, 0), (0, len(new))])
        return multilabel_report(truths, predicted, label_names=labels + new)

    def companion_file(self, path: str) -> StrPath | None:
        return self.labels or xml_beside(path)

    def weights(self) -> list[Weights]:
        model, labels = self.model, self._label_names()
        features = self._feature_names()
        return [
            Weights(("label", "feature"), labels, features, self._coefficients(len(features))),
            Weights(("label", "with label"), labels, labels, model.pair_coef_, is_symmetric=True),
        ]

    @property
    def _wants_records(self) -> bool:
        return self._asks_for_more or self.probabilities or self.text

    def _annotated_text(self, path: str) -> Iterator[str]:
        for index, (file, X, labels) in enumerate(self._input_chunks(path)):
            if index == 0:
                yield from [csv_line(labels)] if self.scores else file.render_header(labels)
                style = None if self.scores else self._list_style(file, labels)
            if self.scores:
                for row in _in_batches(self._scores, X):
                    yield csv_line([f"{score:.6g}" for score in row])
            elif style:
                rows = _in_batches(self._predict, X)
                yield from file.render_lists(style.join(compress(labels, row)) for row in rows)
            else:
                yield from file.render_chunk(labels, _in_batches(self._predict, X))

    def _list_style(self, file: TableFile, labels: list[str]) -> ListStyle | None:
        """That of the table's own lists, or else of training's, if it can hold the labels."""
        if file.list_column is None or file.writes_own_lists:
            return None
        column = file.find(file.list_column)
        styles = column and style_of(column, set(labels)), ListStyle(*self._layout.list_style or ())
        return next((style for style in styles if style and style.can_hold(labels)), ListStyle())

    def _closed(self, values: Any) -> Any:
        return self._hierarchy().closed(values)

    def _hierarchy(self) -> Hierarchy:
        return Hierarchy(self._layout.labels or [], self._layout.parents or {})

    def _predict(self, X: Any) -> Any:
        return self._closed(self.model.predict(X))

    def _scores(self, X: Any) -> Any:
        return self._closed(self.model.decision_function(X))

    def _text_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        require(self._reads_texts, "--text needs a model that was trained on texts")
        lines = (own for own in read_lines(path, encoding=self.encoding) if own[1].strip())
        for batch in in_batches(lines, lambda own: len(own[1]) + 1, BATCH_SIZE):
            numbers, texts = map(list, zip(*batch, strict=True))
            yield texts, {"line": numbers, "text": texts}

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        if self.text:
            yield from self._text_batches(path)
            return
        for file, X, labels in self._input_chunks(path):
            # The labels are the table's, if the model has no names for them.
            self._layout = self._layout._replace(labels=labels)
            for rows in _batches(X):
                yield X[rows], {"line": list(file.row_lines[rows])}

    def _predicted_fields(self, X: Any) -> Fields:
        hierarchy, unclosed = self._hierarchy(), self.model.predict(X)
        fields: Fields = {"labels": list(map(self._output_as_json, hierarchy.closed(unclosed)))}
        tables = {}
        if self.confidence:
            tables["confidence"] = hierarchy.confidence(unclosed, self.model.predict_confidence(X))
        if self.probabilities:
            tables["probabilities"] = hierarchy.closed(self.model.predict_proba(X))
        if self.marginals:
            tables["marginals"] = hierarchy.closed(self.model.predict_marginals(X))
        fields |= {key: list(map(self._by_label, table)) for key, table in tables.items()}
        fields |= self._certainty_fields(X, unclosed)
        if self.k_best:
            fields["k_best"] = [
                [{"labels": self._output_as_json(row), "score": score} for row, score in ranked]
                for ranked in map(hierarchy.ranked, self.model.predict_top_k(X, self.k_best))
            ]
        if self.scores:
            fields["scores"] = list(map(self._by_label, self._scores(X)))
        return fields

    def _output_as_json(self, output: Any) -> list[str]:
        return list(compress(self._label_names(), output))

    def _own_summary(self) -> dict[str, object]:
        least, _ = self.model._fitted_task().cardinality
        return {
            "labels": len(self.model.classes_),
            "features": self.model.n_features_in_,
            "cardinality": self.model.cardinality or ("at least 1" if least else "any"),
            "miss_cost": self.model.miss_cost,
        }

    def _set_layout(self, saved: Any) -> None:
        task = self.model._fitted_task()
        self._reads_texts = task.reads_texts
        self.model._task = replace(task, gives_lists=None)
        if saved is None:
            self._layout = Layout(
                None if task.reads_texts else task.feature_names, task.label_names
            )
        elif task.reads_texts:
            self._restore(saved, n_features=1)
        else:
            self._restore(saved, task.n_features)
            require_array(self._layout.means, "the list of means", "f", [task.n_features])

    def _restore(self, saved: Any, n_features: int) -> None:
        self._layout = layout = Layout(**saved)
        n_labels = self.model._fitted_task().n_labels
        for names, count in ((layout.features, n_features), (layout.labels, n_labels)):
            require_names(names, "a list of columns")
            require(names and len(names) == count, "the names do not match the weights")
        self._hierarchy()  # which checks the parents
        if layout.list_column is not None or layout.list_style is not None:
            texts = [layout.list_column, *ListStyle(*layout.list_style or ())]
            require(all(isinstance(text, str) for text in texts), "the style of lists is not text")

    def _feature_names(self) -> list[str]:
        if self._reads_texts:
            return list(self.model._fitted_task().feature_names)
        return self._layout.features or [f"x{i}" for i in range(self.model.n_features_in_)]

    def _label_names(self) -> list[str]:
        return self._layout.labels or [f"label_{index}" for index in self.model.classes_]

    def _input_chunks(self, path: str) -> Iterator[tuple[TableFile, Any, list[str]]]:
        """Each chunk of the table, its features, and the names of its labels."""
        for index, file in enumerate(self._open(path).chunks()):
            if index == 0:
                features, labels = self._columns_of(file)
            yield file, self._inputs(file, features), labels

    def _open(self, path: str) -> TableFile:
        """Open a table that is laid out like that of training."""
        file = open_table(path, encoding=self.encoding)
        file.list_column = file.list_column or self._layout.list_column
        if self.labels not in (self._layout.labels or ()):  # else it is a column of 0 and 1
            find_list_column(file, self.labels)
        return file

    def _read_table(self, path: str) -> tuple[Any, TableFile, list[str]]:
        file = self._open(path).read_whole()
        if not file.row_lines:
            raise FormatError(path, "there are no rows of data")
        features, labels = self._columns_of(file)
        return self._inputs(file, features), file, labels

    def _columns_of(self, file: TableFile) -> tuple[list[str], list[str]]:
        """The names of the features and of the labels, in the model's order."""
        features, labels = self._layout.features, self._layout.labels
        if features and labels:
            return features, labels
        if self._reads_texts:
            labels = labels or (
                choose_labels(file, self.labels) if self.labels else self._label_names()
            )
            fault = f"the model has {counted(len(self.model.classes_), 'label')}, not {len(labels)}"
            require(len(labels) == len(self.model.classes_), fault)
            return [text_column(file, labels)], labels
        expected = self.model.n_features_in_, len(self.model.classes_)
        has_labels = self.labels is not None or file.list_column is not None
        if labels or (not has_labels and len(file.columns) == expected[0]):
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
