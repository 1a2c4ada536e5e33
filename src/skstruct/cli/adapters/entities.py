"""Entities from raw text, drawn or as records, and the lists of mistakes that `evaluate` gives."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from skstruct.cli.adapters.files import Examples
from skstruct.cli.adapters.sentences import BATCH_SIZE, SentenceAdapter
from skstruct.cli.terminal import Styled, shows_colours
from skstruct.estimators.entities import finds_entities
from skstruct.estimators.span_tagger.inputs import Text
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.limits import in_batches
from skstruct.formats.lines import read_lines, uncompressed_name
from skstruct.highlighting import as_page, draw_spans
from skstruct.inference.space import Ability
from skstruct.metrics import Span, mistakes
from skstruct.validation.checks import require
from skstruct.validation.labels import ExampleError

Numbered = tuple[int, Text]  # an example and its line
# For each example, its file and the lines of its tokens. For spans, the first line is enough.
_Locations = list[tuple[StrPath, list[int]]]


@dataclass(kw_only=True)
class EntityAdapter(SentenceAdapter):
    text: bool = False
    draw: bool = False
    errors: bool = False
    confusion: bool = False
    # Of the examples that were read last, and of all training examples.
    _latest: _Locations = field(default_factory=list, init=False)
    _training: _Locations = field(default_factory=list, init=False)

    @contextmanager
    def locating_errors(self, *, in_training: bool = False) -> Iterator[None]:
        """Replace the index of a faulty example by its file and line."""
        try:
            yield
        except ValueError as error:
            is_dev = not isinstance(error, ExampleError)  # an error in dev data is wrapped
            fault = error.__context__ if is_dev else error
            locations = self._training if in_training and not is_dev else self._latest
            if not (isinstance(fault, ExampleError) and locations):
                raise
            path, lines = locations[fault.example]
            raise FormatError(path, fault.cause, lines[fault.item or 0]) from error

    def _first_lines(self) -> list[int]:
        return [lines[0] for _, lines in self._latest]

    def read_more(self, path: str) -> Examples:
        examples = self.read_gold(path)
        self._training += self._latest
        return examples

    @property
    def _finds_entities(self) -> bool:
        return finds_entities(self.model._fitted_task())

    @property
    def _takes_strings(self) -> bool:
        return False

    @abstractmethod
    def _examples(self, path: str) -> Iterator[Numbered]:
        """The inputs of a file that is not raw text."""

    def _batches(self, path: str) -> Iterator[list[Numbered]]:
        examples = self._lines(path) if self.text else self._examples(path)
        for batch in in_batches(examples, lambda own: len(own[1].source) + 1, BATCH_SIZE):
            self._latest = [(path, [line] * max(len(text.tokens), 1)) for line, text in batch]
            yield batch

    def _lines(self, path: str) -> Iterator[Numbered]:
        for line, text in read_lines(path, encoding=self.encoding):
            if text.strip():
                yield line, Text.of_string(text, "words")

    def _inputs(self, texts: list[Text]) -> list[Any]:
        return [text.source if self._takes_strings else text.tokens for text in texts]

    def _located(self, text: Text, output: Any) -> list[Span]:
        """The entities of a prediction, counted in the units of the text's source."""
        spans = self.model._fitted_task().entities(output)
        placed = spans if self._takes_strings else map(text.from_tokens, spans)
        return [Span(str(label), start, stop) for label, start, stop in placed]

    def predictions(self, path: str, output: str) -> Iterator[str]:
        if not self.draw:
            return super().predictions(path, output)
        require(self._finds_entities, "--draw shows entities, but this model's tags mark none")
        require(not self._asks_for_more, "--draw cannot be combined with flags that write JSON")
        drawings = (
            draw_spans(text.source, self._located(text, found))
            for texts in ([text for _, text in batch] for batch in self._batches(path))
            for text, found in zip(texts, self.model.predict(self._inputs(texts)), strict=True)
        )
        suffix = uncompressed_name(output).suffix.lower()
        is_picture = suffix in (".png", ".svg", ".pdf", ".jpg", ".jpeg")
        require(not is_picture, f"--draw writes text or .html, not {suffix}")
        if suffix in (".html", ".htm"):
            return as_page(drawings)
        is_coloured = shows_colours(output)
        return (Styled(own.ansi + "\n") if is_coloured else f"{own}\n" for own in drawings)

    @property
    def _wants_records(self) -> bool:
        return self._asks_for_more or (self.text and self._finds_entities)

    def _records(self, path: str) -> Iterator[dict[str, Any]]:
        if not (self.text and self._finds_entities):
            yield from super()._records(path)
            return
        require(not (self.marginals or self.k_best), "--marginals and --k-best do not take --text")
        for batch in self._batches(path):
            X = self._inputs([text for _, text in batch])
            outputs, confidences = self._with_confidences(X)
            records = [
                {"line": line, "text": text.source, "entities": self._described(text, *found)}
                for (line, text), *found in zip(batch, outputs, confidences, strict=True)
            ]
            yield from self._with_fields(records, self._certainty_fields(X, outputs))

    def _with_confidences(self, X: list[Any]) -> tuple[Any, list[Any]]:
        """Some constraints allow no marginals, and then entities have no confidence."""
        predictor = self.model._predictor()
        if Ability.MARGINALS not in predictor.task.problem(X[:1]).space.abilities():
            return predictor.predict(X), [None] * len(X)
        if predictor.guarantees.curve is None:
            warnings.warn("confidence is not calibrated; train with held-out --dev", stacklevel=1)
        found: tuple[Any, list[Any]] = predictor.entity_confidences(X)
        return found

    def _described(self, text: Text, output: Any, confidences: Any) -> list[dict[str, Any]]:
        entities = [_as_json(span, text.source) for span in self._located(text, output)]
        if confidences is not None:
            for entity, confidence in zip(entities, confidences, strict=True):
                entity["confidence"] = float(f"{confidence:.4g}")
        return entities

    def _mistakes(
        self, lines: list[int], sources: list[Any], true: list[list[Span]], found: list[list[Span]]
    ) -> dict[str, Any]:
        """What --confusion and --errors add to a report."""
        report: dict[str, Any] = {}
        if self.confusion:
            report["confusion"] = mistakes.confusion(true, found)
        if self.errors:
            report["errors"] = [
                {"line": line, "kind": mistake.kind}
                | {
                    side: span and _as_json(span, source)
                    for side, span in mistake._asdict().items()
                }
                for line, source, *sides in zip(lines, sources, true, found, strict=True)
                for mistake in mistakes.mistakes(*sides)
            ]
        return report


def _as_json(span: Span, source: Any) -> dict[str, Any]:
    own = source[span.start : span.stop]
    text = own if isinstance(own, str) else " ".join(map(str, own))
    return {"start": span.start, "end": span.stop, "label": span.label, "text": text}
