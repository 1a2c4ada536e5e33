"""Taggers, on CoNLL-U, column files and CRFsuite's text format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skstruct.cli.kinds.base import Examples, Fields, FileKind, Weights
from skstruct.cli.kinds.batches import sentence_batches
from skstruct.cli.kinds.places import ExamplePlaces, Places
from skstruct.cli.kinds.tag_warnings import (
    warn_if_replacing_words,
    warn_of_unknown_attributes,
    warn_of_unknown_tags,
)
from skstruct.estimators.tagger.options import check_constraints, entries_of, name_of
from skstruct.formats.columns import ColumnFile
from skstruct.formats.crfsuite_text import CrfsuiteFile
from skstruct.formats.detection import open_sequences
from skstruct.formats.errors import FormatError
from skstruct.formats.sentences import Sentence, SentenceFile
from skstruct.formats.tagged import read_tagged
from skstruct.metrics import tagging_report
from skstruct.validation.checks import require

_CRFSUITE = "crfsuite"


class _Layout(NamedTuple):
    column: str | None = None  # as --column gave it
    width: int | None = None  # of a column file; other formats have `None`
    format: str | None = None  # as --format gave it; CRFsuite's, even if it was detected


@dataclass(kw_only=True)
class Tags(FileKind):
    _OUTPUT_KEY = "tags"

    format: str | None = None
    column: str | None = None
    constraint: list[str] | None = None
    _layout: _Layout = field(default=_Layout(), init=False)
    places: ExamplePlaces = field(default_factory=ExamplePlaces, init=False)

    def predictions(self, path: str) -> Iterator[str]:
        return self._with_lines(super().predictions(path))

    def _with_lines(self, texts: Iterator[str]) -> Iterator[str]:
        with self.places.naming_lines():
            yield from texts

    def read_training(self, path: str) -> Examples:
        self._add_constraints()
        file = open_sequences(path, stated=self.format, encoding=self.encoding)
        remembered = _CRFSUITE if isinstance(file, CrfsuiteFile) else self.format
        self._layout = _Layout(self.column, _width(file), remembered)
        examples = self._annotated(file, self.column)
        self.places.training = self.places.latest
        return examples

    def read_more(self, path: str) -> Examples:
        examples = self.read_gold(path)
        self.places.extend_training()
        return examples

    def read_gold(self, path: str) -> Examples:
        file = self._open(path)
        X, y = self._annotated(file, self._column_of(file))
        if self.places.latest and hasattr(self.model, "settings_"):
            with self.places.naming_lines():
                self.model._fitted_task().problem(X)  # which finds what cannot be satisfied
        return X, y

    def _annotated(self, file: SentenceFile, column: str | None) -> Examples:
        source: Any = file
        if self.model.constraints:  # otherwise the lines are not worth their memory
            self.places.latest = Places(file.path)
            source = self.places.latest.noting(file)
        if isinstance(file, CrfsuiteFile):
            file.column_index(column)  # refuses --column
            return CrfsuiteFile.read_annotated(source)
        return read_tagged(source, column=column)

    def _add_constraints(self) -> None:
        if self.constraint:
            entries = entries_of(self.model.constraints)
            for name in check_constraints(self.constraint):
                entries += [name] * (name not in entries)
            self.model.set_params(constraints=entries)

    def report(self, path: str) -> dict[str, Any]:
        X, y = self.read_gold(path)
        flag = "--format" if self._layout.format == _CRFSUITE else "--column"
        warn_of_unknown_tags(path, y, self._label_names(), flag)
        return tagging_report(y, [map(str, tags) for tags in self.model.predict(X)])

    def check_usable(self) -> None:
        items = self.model._fitted_task().items
        cause = "this tagger needs features that were made in Python; use it from Python"
        require(items.scaler is None or self._layout.format == _CRFSUITE, cause)

    def weights(self) -> list[Weights]:
        labels = self._label_names()
        return [
            Weights(("label", "feature"), labels, self.model.feature_names_, self.model.coef_),
            Weights(("label", "next label"), labels, labels, self.model.transitions_),
        ]

    def _filled_in(self, path: str) -> Iterator[str]:
        file = self._open(path)
        index = self._index_to_fill(file)
        for number, (batch, X) in enumerate(self._input_batches(file)):
            if number == 0 and isinstance(file, ColumnFile) and self.column is None:
                warn_if_replacing_words(file.path, batch, index, self._label_names())
            self.places.latest = Places(file.path, [sentence.line_numbers for sentence in batch])
            for sentence, tags in zip(batch, self.model.predict(X), strict=True):
                yield file.render(sentence, index, tags)

    def _described_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        file = self._open(path)
        for batch, inputs in self._input_batches(file):
            if X := list(filter(None, inputs)):
                numbers = [sentence.line_numbers for sentence in batch if sentence.tokens]
                self.places.latest = Places(file.path, numbers)
                tokens = {} if isinstance(file, CrfsuiteFile) else {"tokens": X}
                yield X, {"line": [own[0] for own in numbers], **tokens}

    def _named_output(self, output: Any) -> list[str]:
        return list(map(str, output))

    def _open(self, path: str) -> SentenceFile:
        """Open a file, which must give the model the kind of input that it was trained on."""
        self._add_constraints()
        usual = self._layout.format
        file = open_sequences(path, stated=self.format, usual=usual, encoding=self.encoding)
        if usual == _CRFSUITE and not isinstance(file, CrfsuiteFile):
            raise FormatError(path, "the model was trained on CRFsuite's format, not on tokens")
        if usual != _CRFSUITE and isinstance(file, CrfsuiteFile):
            cause = "this is CRFsuite's format, but the model was trained on tokens; see --format"
            raise FormatError(path, cause)
        return file

    def _input_batches(self, file: SentenceFile) -> Iterator[tuple[list[Sentence], list[Any]]]:
        for index, batch in enumerate(sentence_batches(file)):
            if not isinstance(file, CrfsuiteFile):
                yield batch, [sentence.tokens for sentence in batch]
                continue
            X = list(map(file.items, batch))
            if index == 0 and any(X):
                warn_of_unknown_attributes(file.path, X, self.model.feature_names_)
            yield batch, X

    def _own_facts(self) -> dict[str, object]:
        task = self.model._fitted_task()
        names = ", ".join(map(name_of, entries_of(self.model.constraints)))
        return {
            **({"constraints": names} if names else {}),
            "format": self._layout.format or "detected",
            "column": self._layout.column or "default",
            "labels": len(task.labels),
            "features": task.items.n_columns,
        }

    def _saved_layout(self) -> dict[str, Any]:
        return self._layout._asdict()

    def _restore_layout(self, saved: Any) -> None:
        self._layout = _Layout(**saved or {})

    def _label_names(self) -> list[str]:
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
