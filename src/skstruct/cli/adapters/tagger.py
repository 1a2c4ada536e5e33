"""Taggers, on CoNLL-U, column files, JSON Lines and CRFsuite's text format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skstruct.cli.adapters.base import Weights
from skstruct.cli.adapters.entities import EntityAdapter, Numbered
from skstruct.cli.adapters.files import Examples, Fields
from skstruct.estimators.span_tagger.inputs import Text
from skstruct.estimators.tagger.constraints import check_constraints, entries_of, name_of
from skstruct.formats.crfsuite_text import CrfsuiteFile
from skstruct.formats.errors import FormatError, StrPath, quoted, warn
from skstruct.formats.sentences import Sentence, SentenceFile, sentence_batches
from skstruct.formats.tagged import open_sentences
from skstruct.formats.treebank import check_writable
from skstruct.metrics import Span, entity_spans, tagging_report
from skstruct.metrics.entities import OUTSIDE
from skstruct.validation.checks import require

_CRFSUITE = "crfsuite"


@dataclass(kw_only=True)
class TaggerAdapter(EntityAdapter):
    _PURPOSE = "a label for each item of a sequence"
    _OUTPUT_KEY = "tags"

    constraint: list[str] | None = None

    def predictions(self, path: str, output: str) -> Iterator[str]:
        fault = "--text and --draw need a model that was trained on tokens"
        require(self._layout.format != _CRFSUITE or not (self.text or self.draw), fault)
        self._add_constraints()
        with self.locating_errors():
            yield from super().predictions(path, output)

    def read_training(self, path: str) -> Examples:
        self._add_constraints()
        file = open_sentences(path, format=self.format, columns=self._flags, encoding=self.encoding)
        self._remember(file)
        examples = self._annotated(file)
        tags = {tag for own in examples[1] for tag in own}
        if self.unknown is not None and None not in tags:
            warn(path, f"no token has the tag {self.unknown!r} that --unknown names")
        if len(tags) == 1 and None not in tags and self.column is None:
            warn(path, f"every token has the tag {quoted(tags.pop())}; see --column")
        self._training = self._latest.copy()
        return examples

    def read_gold(self, path: str) -> Examples:
        X, y = self._annotated(self._open(path))
        if self._latest and hasattr(self.model, "settings_"):
            with self.locating_errors():
                self.model._fitted_task().problem(X)  # raises if the constraints allow no output
        return X, y

    def _annotated(self, file: SentenceFile) -> Examples:
        lines: list[list[int]] = []  # they cost memory, and are seldom needed
        examples = file.read_annotated(
            self._select(file),
            unknown=self.unknown or self._layout.unknown,
            scheme=self._scheme,
            line_numbers=lines if self.model.constraints or self.errors else None,
        )
        self._latest = [(file.path, numbers) for numbers in lines]
        return examples

    def _labelled(self, x: Any, y: Any) -> Iterator[tuple[Any, str]]:
        return (pair for pair in zip(x, y, strict=True) if pair[1] is not None)

    def _add_constraints(self) -> None:
        if self.constraint:
            entries = entries_of(self.model.constraints)
            for name in check_constraints(self.constraint):
                entries += [name] * (name not in entries)
            self.model.constraints = entries

    def report(self, path: str) -> dict[str, Any]:
        X, y = self.read_gold(path)
        if set(self._label_names()).isdisjoint(tag for tags in y for tag in tags):
            flag = "--format" if self._layout.format == _CRFSUITE else "--column"
            warn(path, f"the model knows none of these tags; see {flag}")
        predicted = [list(map(str, tags)) for tags in self.model.predict(X)]
        report = tagging_report(y, predicted)
        if not (self.errors or self.confusion):
            return report
        has_entities = "entity_f1" in report
        true, found = (
            [_spans(*pair, has_entities) for pair in zip(side, y, strict=True)]
            for side in (y, predicted)
        )
        return report | self._mistakes(self._first_lines(), X, true, found)

    def check_usable(self, path: str) -> None:
        items = self.model._fitted_task().items
        if items.scaler is not None and self._layout.format != _CRFSUITE:
            cause = "this tagger needs features that were made in Python; use it from Python"
            raise FormatError(path, cause)

    def weights(self) -> list[Weights]:
        labels, features = self._label_names(), self.model.feature_names_
        return [
            Weights(("label", "feature"), labels, features, self._coefficients(len(features))),
            Weights(("label", "next label"), labels, labels, self.model.transitions_),
        ]

    def _annotated_text(self, path: str) -> Iterator[str]:
        return self._tagged_lines(path) if self.text else self._tagged_file(self._open(path))

    def _tagged_file(self, file: SentenceFile) -> Iterator[str]:
        index = self._index_to_fill(file, self._select(file))
        for number, (batch, X) in enumerate(self._input_batches(file)):
            if number == 0:
                self._warn_if_replacing_words(file, batch, index, self._label_names())
            self._latest = [(file.path, sentence.line_numbers) for sentence in batch]
            for sentence, tags in zip(batch, self.model.predict(X), strict=True):
                yield self._render(file, sentence, index, tags)

    def _tagged_lines(self, path: str) -> Iterator[str]:
        """Raw text, as a column file."""
        check_writable(self._label_names(), path)
        for X, _ in self._record_batches(path):
            for tokens, tags in zip(X, self.model.predict(X), strict=True):
                yield "".join(map("{}\t{}\n".format, tokens, tags)) + "\n"

    def _examples(self, path: str) -> Iterator[Numbered]:
        self._select(file := self._open(path))
        return ((own.line_numbers[0], Text.of_tokens(own.tokens)) for own in file if own.tokens)

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        if self.text:
            for lines, texts in (zip(*own, strict=True) for own in self._batches(path)):
                X = [text.tokens for text in texts]
                yield X, {"line": list(lines), "tokens": X}
            return
        self._select(file := self._open(path))
        for batch, inputs in self._input_batches(file):
            if X := list(filter(None, inputs)):
                self._latest = [(path, each.line_numbers) for each in batch if each.tokens]
                tokens = {} if isinstance(file, CrfsuiteFile) else {"tokens": X}
                yield X, {"line": self._first_lines(), **tokens}

    def _output_as_json(self, output: Any) -> list[str]:
        return list(map(str, output))

    def _open(self, path: str) -> SentenceFile:
        """Open a file, which must give the model the kind of input that it was trained on."""
        self._add_constraints()
        layout = self._layout
        is_described = layout.width and (layout.token_column or layout.sentence_column)
        trained = layout.format or ("columns" if is_described else None)
        file = open_sentences(
            path, format=self.format, expected=trained, columns=self._flags, encoding=self.encoding
        )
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
            **self._layout_summary(),
            "labels": len(task.labels),
            "features": task.items.n_columns,
        }


def _spans(tags: list[Any], true: list[Any], has_entities: bool) -> list[Span]:
    """The entities of some tags, or else a span for each token. Unknown tokens have none."""
    if has_entities:
        return entity_spans(OUTSIDE if a is None else b for a, b in zip(true, tags, strict=True))
    return [Span(tag, at, at + 1) for at, tag in enumerate(tags) if true[at] is not None]
