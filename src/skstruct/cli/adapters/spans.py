"""Span taggers, on JSON with offsets and on any file of entity tags."""

import heapq
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from skstruct.cli.adapters.base import Weights
from skstruct.cli.adapters.entities import EntityAdapter, Numbered
from skstruct.cli.adapters.files import Examples
from skstruct.cli.adapters.sentences import BATCH_SIZE
from skstruct.estimators.span_tagger.annotations import ChangedSpans, read_spans
from skstruct.estimators.span_tagger.inputs import Text, read_texts
from skstruct.formats.errors import FormatError, StrPath, location, quoted
from skstruct.formats.json_tags import JsonFile
from skstruct.formats.limits import in_batches
from skstruct.formats.lines import read_lines
from skstruct.formats.sentences import SentenceFile, sentence_batches
from skstruct.formats.spans import Record, SpanFile, Style
from skstruct.formats.tagged import FORMATS, detect_format
from skstruct.metrics import Span, entity_spans, span_report
from skstruct.metrics.entities import entity_tags, standard_tag


@dataclass(kw_only=True)
class SpanTaggerAdapter(EntityAdapter):
    _PURPOSE = "labelled spans of a text"
    _OUTPUT_KEY = "label"

    @contextmanager
    def locating_warnings(self) -> Iterator[None]:
        """Name training examples by file and line."""
        show = warnings.showwarning

        def located(message: Any, *rest: Any, **options: Any) -> None:
            if isinstance(message, ChangedSpans):
                message = message.describe(lambda index: _first_line(*self._training[index]))
            show(message, *rest, **options)

        with warnings.catch_warnings():
            warnings.showwarning = located
            yield

    def read_training(self, path: str) -> Examples:
        file = self._open(path)
        if isinstance(file, SentenceFile):
            self._remember(file)
        examples = self._annotated(file, is_first=True)
        self._training = self._latest.copy()
        return examples

    def read_gold(self, path: str) -> Examples:
        return self._annotated(self._open(path))

    def _open(self, path: str) -> SentenceFile | SpanFile:
        name, lines = self.format, read_lines(path, encoding=self.encoding)
        if name is None:
            expected = "csv" if self._layout.format == "csv" else "columns"
            name, lines = detect_format(path, lines, expected=expected, columns=self._flags)
        if name == "crfsuite":
            raise FormatError(path, "spans are found in tokens, which CRFsuite's format lacks")
        file = FORMATS[name](path, lines)
        if not isinstance(file, JsonFile):
            return file
        is_tagged = self.column or file.default_key() or self._layout.format == "jsonl"
        text_key = self.token_column or (self._layout.style and self._layout.token_column) or None
        if is_tagged and file.has_tokens(self.token_column or self._layout.token_column):
            return file
        return SpanFile(path, file.lines, text_key)

    def _annotated(self, file: SentenceFile | SpanFile, is_first: bool = False) -> Examples:
        if isinstance(file, SentenceFile):
            X, y, lines = self._tagged(file)
        else:
            records, y = file.read_annotated()
            X, lines = [own.input for own in records], [own.line for own in records]
            if not records:
                raise FormatError(file.path, "there are no examples")
            if is_first:
                shown = next((own for own, spans in zip(records, y, strict=True) if spans), None)
                style = shown and not shown.is_task and list(shown.style(Style()))
                self._layout = self._layout._replace(
                    style=style or list(Style()), token_column=self.token_column
                )
        self._latest = [(file.path, [line]) for line in lines]
        with self.locating_errors():
            read_spans(y, read_texts(X, "words"))
        return X, y

    def _tagged(self, file: SentenceFile) -> tuple[list[Any], list[list[Span]], list[int]]:
        lines: list[list[int]] = []
        column = self._select(file)
        X, layers = file.read_layers(
            column.split(",") if column else [None], None, self._scheme, lines
        )
        for tags, numbers in (pair for y in layers for pair in zip(y, lines, strict=True)):
            for tag, line in zip(tags, numbers, strict=True):
                if standard_tag(tag) is None:
                    cause = f"{quoted(tag)} is not an entity tag such as 'B-PER' or 'O'"
                    raise FormatError(file.path, f"{cause}; see --column and --scheme", line)
        y = [list(chain(*map(entity_spans, own))) for own in zip(*layers, strict=True)]
        return X, y, [numbers[0] for numbers in lines]

    def _labelled(self, x: Any, y: Any) -> Iterator[tuple[Any, str]]:
        for label, start, stop in y:
            yield x[start:stop] if isinstance(x, str) else " ".join(x[start:stop]), label

    @property
    def _takes_strings(self) -> bool:
        return self.model._fitted_task().tokens is not None

    def report(self, path: str) -> dict[str, Any]:
        X, y = self.read_gold(path)
        texts = read_texts(X, "words")
        with self.locating_errors():
            found = list(map(self._located, texts, self.model.predict(self._inputs(texts))))
        report = span_report(y, found)
        report |= {f"entity_{name}": report[name] for name in ("precision", "recall", "f1")}
        return report | self._mistakes(self._first_lines(), X, y, found)

    def _examples(self, path: str) -> Iterator[Numbered]:
        file = self._open(path)
        if isinstance(file, SentenceFile):
            self._select(file)
        return ((own.line, _text_of(own)) for own in _as_records(file))

    def predictions(self, path: str, output: str) -> Iterator[str]:
        with self.locating_errors():
            yield from super().predictions(path, output)

    @property
    def _wants_records(self) -> bool:
        return self.text  # otherwise the input's own records hold everything

    def _annotated_text(self, path: str) -> Iterator[str]:
        file = self._open(path)
        if isinstance(file, SpanFile):
            return file.render(self._filled(file))
        column = self._select(file)
        is_flat = self.model._fitted_task().kind != "nested" and "," not in (column or "")
        if is_flat and not self._asks_for_more:
            return self._with_tags(file, self._index_to_fill(file, column))
        return SpanFile(path, iter(())).render(self._filled(file))

    def _with_tags(self, file: SentenceFile, index: int) -> Iterator[str]:
        for number, batch in enumerate(sentence_batches(file)):
            if number == 0:
                self._warn_if_replacing_words(file, batch, index, self._label_names())
            self._latest = [(file.path, [sentence.first_line]) for sentence in batch]
            found = self.model.predict([sentence.tokens for sentence in batch])
            for sentence, spans in zip(batch, found, strict=True):
                yield self._render(file, sentence, index, entity_tags(spans, len(sentence.tokens)))

    def _filled(self, file: SentenceFile | SpanFile) -> Iterator[Any]:
        """Each record again, with its spans and whatever else the flags ask for."""
        filled = self._with_spans(str(file.path), _as_records(file))
        if self.least_certain:
            least = heapq.nsmallest(self.least_certain, filled, lambda own: own[0]["probability"])
            filled = iter(least)
        return (value for _, value in filled)

    def _with_spans(self, path: str, records: Iterator[Record]) -> Iterator[tuple[Any, Any]]:
        usual = Style(*self._layout.style or ())
        batches = in_batches(records, lambda own: len(own.input) + 1, BATCH_SIZE)
        for index, batch in enumerate(batches):
            self._latest = [(path, [own.line]) for own in batch]
            texts = list(map(_text_of, batch))
            if (self.marginals or self.k_best) and isinstance(texts[0].source, str):
                X = [text.source for text in texts]  # their offsets must count characters
            else:
                X = self._inputs(texts)
            outputs = self.model.predict(X)
            extras = self._with_fields([{} for _ in batch], self._further_fields(X, outputs))
            if index == 0 and self.marginals:
                self._warn_if_uncalibrated()
            for record, text, output, own in zip(batch, texts, outputs, extras, strict=True):
                style = record.style(usual)
                spans = [style.write(span, text.source) for span in self._located(text, output)]
                yield own, record.with_spans(spans, style, own)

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
        sizes = {"labels": len(task.labels), "phrases": len(task.lexicon.keys)}
        return self._layout_summary() | sizes


def _first_line(path: StrPath, lines: list[int]) -> str:
    return location(path, lines[0])


def _as_records(file: SentenceFile | SpanFile) -> Iterator[Record]:
    if isinstance(file, SpanFile):
        return iter(file)
    sentences = (sentence for sentence in file if sentence.tokens)
    return (Record(own.line_numbers[0], {"tokens": own.tokens}, own.tokens) for own in sentences)


def _text_of(record: Record) -> Text:
    return read_texts([record.input], "words")[0]
