"""Taggers, on CoNLL-U, column files and CRFsuite's text format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skstruct.cli.adapters.base import Examples, Fields, FileAdapter, Weights
from skstruct.estimators.tagger.constraints import check_constraints, entries_of, name_of
from skstruct.formats.columns import ColumnFile
from skstruct.formats.crfsuite_text import CrfsuiteFile
from skstruct.formats.errors import FormatError, StrPath, warn
from skstruct.formats.sentences import Sentence, SentenceFile, sentence_batches
from skstruct.formats.tagged import open_sentences
from skstruct.metrics import tagging_report
from skstruct.validation.labels import ExampleError

_CRFSUITE = "crfsuite"
_Locations = list[tuple[StrPath, list[int]]]  # for each example, its file and its tokens' lines


class _Layout(NamedTuple):
    column: str | None = None  # as --column gave it
    width: int | None = None  # of a column file; other formats have `None`
    format: str | None = None  # as --format gave it; CRFsuite's, even if it was detected
    unknown: str | None = None  # as --unknown gave it


@dataclass(kw_only=True)
class TaggerAdapter(FileAdapter):
    _OUTPUT_KEY = "tags"

    format: str | None = None
    column: str | None = None
    unknown: str | None = None
    constraint: list[str] | None = None
    _layout: _Layout = field(default=_Layout(), init=False)
    # Of the examples that were read last, and of all training examples.
    _latest: _Locations = field(default_factory=list, init=False)
    _training: _Locations = field(default_factory=list, init=False)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Replace the index of an example that breaks a constraint by its file and line."""
        try:
            yield
        except ValueError as error:
            is_dev = not isinstance(error, ExampleError)  # an error in dev data is wrapped
            fault = error.__context__ if is_dev else error
            locations = self._latest if is_dev else self._training or self._latest
            if not (isinstance(fault, ExampleError) and locations):
                raise
            path, lines = locations[fault.example]
            raise FormatError(path, fault.cause, lines[fault.item or 0]) from error

    def predictions(self, path: str) -> Iterator[str]:
        with self.locating_errors():
            yield from super().predictions(path)

    def read_training(self, path: str) -> Examples:
        self._add_constraints()
        file = open_sentences(path, format=self.format, encoding=self.encoding)
        remembered = _CRFSUITE if isinstance(file, CrfsuiteFile) else self.format
        self._layout = _Layout(self.column, _width(file), remembered, self.unknown)
        examples = self._annotated(file, self.column)
        if self.unknown is not None and not any(None in tags for tags in examples[1]):
            warn(path, f"no token has the tag {self.unknown!r} that --unknown names")
        self._training = self._latest.copy()
        return examples

    def read_more(self, path: str) -> Examples:
        examples = self.read_gold(path)
        self._training += self._latest
        return examples

    def read_gold(self, path: str) -> Examples:
        file = self._open(path)
        X, y = self._annotated(file, self._column_of(file))
        if self._latest and hasattr(self.model, "settings_"):
            with self.locating_errors():
                self.model._fitted_task().problem(X)  # raises if the constraints allow no output
        return X, y

    def _annotated(self, file: SentenceFile, column: str | None) -> Examples:
        lines: list[list[int]] = []  # they cost memory, and only constraints need them
        X, y = file.read_annotated(column, line_numbers=lines if self.model.constraints else None)
        self._latest = [(file.path, numbers) for numbers in lines]
        if (unknown := self.unknown or self._layout.unknown) is None:
            return X, y
        return X, [[None if tag == unknown else tag for tag in tags] for tags in y]

    def _add_constraints(self) -> None:
        if self.constraint:
            entries = entries_of(self.model.constraints)
            for name in check_constraints(self.constraint):
                entries += [name] * (name not in entries)
            self.model.set_params(constraints=entries)

    def report(self, path: str) -> dict[str, Any]:
        X, y = self.read_gold(path)
        if set(self._label_names()).isdisjoint(tag for tags in y for tag in tags):
            flag = "--format" if self._layout.format == _CRFSUITE else "--column"
            warn(path, f"the model knows none of these tags; see {flag}")
        return tagging_report(y, [map(str, tags) for tags in self.model.predict(X)])

    def check_usable(self, path: str) -> None:
        items = self.model._fitted_task().items
        if items.scaler is not None and self._layout.format != _CRFSUITE:
            cause = "this tagger needs features that were made in Python; use it from Python"
            raise FormatError(path, cause)

    def weights(self) -> list[Weights]:
        labels = self._label_names()
        return [
            Weights(("label", "feature"), labels, self.model.feature_names_, self.model.coef_),
            Weights(("label", "next label"), labels, labels, self.model.transitions_),
        ]

    def _annotated_text(self, path: str) -> Iterator[str]:
        file = self._open(path)
        index = self._index_to_fill(file)
        for number, (batch, X) in enumerate(self._input_batches(file)):
            if number == 0 and isinstance(file, ColumnFile) and self.column is None:
                self._warn_if_replacing_words(path, batch, index)
            self._latest = [(path, sentence.line_numbers) for sentence in batch]
            for sentence, tags in zip(batch, self.model.predict(X), strict=True):
                yield file.render(sentence, index, tags)

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        file = self._open(path)
        for batch, inputs in self._input_batches(file):
            if X := list(filter(None, inputs)):
                self._latest = [(path, each.line_numbers) for each in batch if each.tokens]
                tokens = {} if isinstance(file, CrfsuiteFile) else {"tokens": X}
                yield X, {"line": [lines[0] for _, lines in self._latest], **tokens}

    def _output_as_json(self, output: Any) -> list[str]:
        return list(map(str, output))

    def _open(self, path: str) -> SentenceFile:
        """Open a file, which must give the model the kind of input that it was trained on."""
        self._add_constraints()
        trained = self._layout.format
        file = open_sentences(path, format=self.format, expected=trained, encoding=self.encoding)
        if trained == _CRFSUITE and not isinstance(file, CrfsuiteFile):
            raise FormatError(path, "the model was trained on CRFsuite's format, not on tokens")
        if trained != _CRFSUITE and isinstance(file, CrfsuiteFile):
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
                self._warn_of_unknown_attributes(file.path, X)
            yield batch, X

    def _warn_if_replacing_words(self, path: str, batch: list[Sentence], index: int) -> None:
        """Text with a sentence on each line can be mistaken for columns."""
        old = {cell for each in batch for row in each.rows for cell in row[index : index + 1]}
        words = sorted(cell for cell in old if any(map(str.isalpha, cell)))
        if words and old.isdisjoint(self._label_names()):
            cause = f"column {index + 1} is replaced, but holds no known tag (it has {words[0]!r})"
            warn(path, f"{cause}; is there one token a line?")

    def _warn_of_unknown_attributes(self, path: StrPath, X: list[Any]) -> None:
        """A column file can be mistaken for CRFsuite's format."""
        names = (name for items in X for item in items for name in item)
        if set(self.model.feature_names_).isdisjoint(names):
            warn(path, "the model knows none of these attributes; it needs CRFsuite's format")

    def _own_summary(self) -> dict[str, object]:
        task = self.model._fitted_task()
        names = ", ".join(map(name_of, entries_of(self.model.constraints)))
        return {
            **({"constraints": names} if names else {}),
            "format": self._layout.format or "detected",
            "column": self._layout.column or "default",
            **({"unknown tag": self._layout.unknown} if self._layout.unknown else {}),
            "labels": len(task.labels),
            "features": task.items.n_columns,
        }

    def _set_layout(self, saved: Any) -> None:
        self._layout = _Layout(**saved or {})

    def _column_of(self, file: SentenceFile) -> str | None:
        """--column, or else the column of training if this file has the same format."""
        is_same_format = (_width(file) is None) == (self._layout.width is None)
        return self.column or (self._layout.column if is_same_format else None)

    def _index_to_fill(self, file: SentenceFile) -> int:
        column, width = self._column_of(file), _width(file)
        if column is None and width is not None and width + 1 == self._layout.width:
            return width  # the file lacks only the tags, so its last column must be kept
        return file.column_index(column)


def _width(file: SentenceFile) -> int | None:
    return file.width if isinstance(file, ColumnFile) else None
