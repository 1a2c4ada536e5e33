"""Span taggers, on JSON Lines and on columns of entity tags. Predictions are JSON Lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skstruct.cli.adapters.base import Examples, Fields, FileAdapter, Weights
from skstruct.cli.terminal import json_line
from skstruct.estimators.span_tagger.annotations import read_spans
from skstruct.estimators.span_tagger.inputs import read_texts
from skstruct.formats.errors import FormatError
from skstruct.formats.limits import in_batches
from skstruct.formats.spans import SPANS_KEY, Record, read_records
from skstruct.metrics import Span, entity_spans, span_report
from skstruct.validation.checks import require
from skstruct.validation.labels import ExampleError

_BATCH_SIZE = 20_000  # tokens or characters


class _Layout(NamedTuple):
    column: str | None = None  # as --column gave it


@dataclass(kw_only=True)
class SpanTaggerAdapter(FileAdapter):
    _OUTPUT_KEY = SPANS_KEY

    column: str | None = None
    _layout: _Layout = field(default=_Layout(), init=False)

    def read_training(self, path: str) -> Examples:
        self._layout = _Layout(self.column)
        return self.read_gold(path)

    def read_gold(self, path: str) -> Examples:
        if not (records := list(self._read(path, has_spans=True))):
            raise FormatError(path, "there are no examples")
        X, y = [record.input for record in records], [_spans_of(path, own) for own in records]
        with _locating_errors(path, records):
            read_spans(y, read_texts(X, "words"))
        return X, y

    def report(self, path: str) -> dict[str, Any]:
        X, y = self.read_gold(path)
        found = self.model.predict(X)
        return span_report(y, [[(str(label), a, b) for label, a, b in own] for own in found])

    def _read(self, path: str, has_spans: bool) -> Iterator[Record]:
        columns = self.column or self._layout.column
        return read_records(path, columns=columns, has_spans=has_spans, encoding=self.encoding)

    def _annotated_text(self, path: str) -> Iterator[str]:
        """Each record again, with its spans and whatever else the flags ask for."""
        records = self._read(path, has_spans=False)
        for index, batch in enumerate(
            in_batches(records, lambda own: len(own.input) + 1, _BATCH_SIZE)
        ):
            with _locating_errors(path, batch):
                fields = self._predicted_fields([record.input for record in batch])
            if index == 0 and self.marginals:
                self._warn_if_uncalibrated()
            for record, *values in zip(batch, *fields.values(), strict=True):
                yield json_line(record.fields | dict(zip(fields, values, strict=True)))

    @property
    def _wants_records(self) -> bool:
        return False  # the input's own records hold everything

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        raise NotImplementedError

    def _output_as_json(self, output: Any) -> list[list[Any]]:
        return [[start, stop, str(label)] for label, start, stop in output]

    def _marginals_as_json(self, marginals: Any) -> Any:
        pairs = zip(self._output_as_json(marginals), marginals.values(), strict=True)
        return [[*span, float(f"{probability:.6g}")] for span, probability in pairs]

    def weights(self) -> list[Weights]:
        model = self.model
        return [
            Weights(("label", "feature"), self._label_names(), model.feature_names_, model.coef_)
        ]

    def _own_summary(self) -> dict[str, object]:
        task = self.model._fitted_task()
        return {"labels": len(task.labels), "phrases": len(task.lexicon.keys)}

    def _set_layout(self, saved: Any) -> None:
        self._layout = _Layout(**saved or {})
        require(isinstance(self._layout.column, str | None), "the column is not text")


def _spans_of(path: str, record: Record) -> list[Span]:
    if not record.layers:
        return [Span(label, start, stop) for start, stop, label in record.fields[SPANS_KEY]]
    try:
        return [span for tags in record.layers for span in entity_spans(tags)]
    except ValueError as error:
        raise FormatError(path, f"in this sentence, {error}; see --column", record.line) from None


@contextmanager
def _locating_errors(path: str, records: list[Record]) -> Iterator[None]:
    try:
        yield
    except ExampleError as error:
        raise FormatError(path, error.cause, records[error.example].line) from error
