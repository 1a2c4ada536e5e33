"""Taggers, on CoNLL-U and column files."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skstruct.cli.kinds.base import Examples, FileKind, Weights
from skstruct.formats.columns import ColumnFile
from skstruct.formats.sentences import Sentence, SentenceFile
from skstruct.formats.tagged import open_sentences, read_tagged
from skstruct.inputs.checks import require
from skstruct.metrics import tagging_report

_BATCH_LINES = 20_000


class _Layout(NamedTuple):
    column: str | None = None  # as --column gave it
    width: int | None = None  # of a column file; CoNLL-U has `None`


@dataclass(kw_only=True)
class Tags(FileKind):
    column: str | None = None
    _layout: _Layout = field(default=_Layout(), init=False)

    def read_training(self, path: str) -> Examples:
        file = open_sentences(path, encoding=self.encoding)
        self._layout = _Layout(self.column, _width(file))
        return read_tagged(file, column=self.column)

    def read_gold(self, path: str) -> Examples:
        file = open_sentences(path, encoding=self.encoding)
        return read_tagged(file, column=self._column_of(file))

    def predictions(self, path: str) -> Iterator[str]:
        file = open_sentences(path, encoding=self.encoding)
        index = self._index_to_fill(file)
        for batch in _batches(file):
            predicted = self.model.predict([sentence.tokens for sentence in batch])
            for sentence, tags in zip(batch, predicted, strict=True):
                yield file.render(sentence, index, tags)

    def report(self, path: str) -> dict[str, Any]:
        X, y = self.read_gold(path)
        if set(self._labels()).isdisjoint(tag for tags in y for tag in tags):
            warnings.warn(f"{path}: the model knows none of these tags; see --column", stacklevel=1)
        return tagging_report(y, [map(str, tags) for tags in self.model.predict(X)])

    def check_usable(self) -> None:
        items = self.model._fitted_task().items
        cause = "this tagger needs features that were made in Python; use it from Python"
        require(items.scaler is None, cause)

    def weights(self) -> list[Weights]:
        labels = self._labels()
        return [
            Weights(("label", "feature"), labels, self.model.feature_names_, self.model.coef_),
            Weights(("label", "next label"), labels, labels, self.model.transitions_),
        ]

    def _own_facts(self) -> dict[str, object]:
        task = self.model._fitted_task()
        return {
            "column": self._layout.column or "default",
            "labels": len(task.labels),
            "features": task.items.n_columns,
        }

    def _saved_layout(self) -> dict[str, Any]:
        return self._layout._asdict()

    def _restore_layout(self, saved: Any) -> None:
        self._layout = _Layout(**saved or {})

    def _labels(self) -> list[str]:
        return list(map(str, self.model.classes_))

    def _column_of(self, file: SentenceFile) -> str | None:
        """The column of training means nothing in the other format."""
        is_same_format = (_width(file) is None) == (self._layout.width is None)
        return self.column or (self._layout.column if is_same_format else None)

    def _index_to_fill(self, file: SentenceFile) -> int:
        column, width = self._column_of(file), _width(file)
        if column is None and width is not None and width + 1 == self._layout.width:
            return width  # the file lacks only the tags, so its last column must be kept
        return file.column_index(column)


def _width(file: SentenceFile) -> int | None:
    return file.width if isinstance(file, ColumnFile) else None


def _batches(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    batch: list[Sentence] = []
    for sentence in sentences:
        if batch and sentence.first_line - batch[0].first_line >= _BATCH_LINES:
            yield batch
            batch = []
        batch.append(sentence)
    if batch:
        yield batch
