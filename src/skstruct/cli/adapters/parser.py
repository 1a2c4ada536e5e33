"""Dependency parsers, on CoNLL-U and files of tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skstruct.cli.adapters.base import Weights
from skstruct.cli.adapters.files import Examples, Fields, FileAdapter, rounded
from skstruct.compiled.arrays import Floats
from skstruct.drawing import draw_tree
from skstruct.formats.errors import quoted, warn
from skstruct.formats.sentences import Sentence, sentence_batches
from skstruct.formats.treebank import (
    Word,
    check_writable,
    has_enhanced_graph,
    read_treebank,
    read_unparsed,
    with_tree,
    words_of,
)
from skstruct.metrics import parsing_report
from skstruct.validation.checks import require
from skstruct.wording import counted

Sentences = list[list[Word]]


@dataclass(kw_only=True)
class ParserAdapter(FileAdapter):
    _PURPOSE = "a head and a relation for each word"
    _OUTPUT_KEY = "arcs"

    draw: bool = False
    predicted_tags: bool = False
    unknown: str | None = None

    def read_training(self, path: str) -> Examples:
        require(self.unknown in (None, "_"), "for trees, --unknown can only be _, as in CoNLL-U")
        return read_treebank(path, encoding=self.encoding, partial=self.unknown is not None)

    def read_gold(self, path: str) -> Examples:
        X, y = self.read_training(path)
        return self._as_input(X), y

    def training_notice(self) -> str:
        stages = "tags, likely heads" if self.model.order > 1 else "tags"
        return f"Learning {stages} and relations first. The epochs that follow learn trees."

    def dev_metrics(self, dev: Examples) -> dict[str, float]:
        return {"pruning_recall": self.model.pruning_recall(*dev)} if self._order > 1 else {}

    def report(self, path: str) -> dict[str, Any]:
        gold, y = self.read_training(path)
        X = self._as_input(gold)
        report = parsing_report(y, self.model.predict(X))
        if self.predicted_tags:
            report |= _tag_accuracy(gold, X)
        return report | {"pruning_recall": self.model.pruning_recall(X, y)}

    def describe(self, examples: Examples) -> str:
        X, y = examples
        relations = {arc.relation for arcs in y for arc in arcs} - {None}
        sizes = f"{counted(len(X), 'example')}, {counted(sum(map(len, X)), 'word')}"
        sizes += f" and {counted(len(relations), 'relation')}"
        first, arc = quoted(X[0][0].form), y[0][0]
        return (
            f"{sizes}; the first word is {first}, with the relation {quoted(arc.relation or '_')}"
        )

    def predictions(self, path: str, output: str) -> Iterator[str]:
        fault = "--marginals needs a parser of --order 1; --confidence works at every order"
        require(self._order == 1 or not self.marginals, fault)
        fault = "--least-certain needs a parser of --order 1"
        require(self._order == 1 or not self.least_certain, fault)
        fault = "--draw cannot be combined with --confidence, --marginals or --k-best"
        require(not (self.draw and self._wants_records), fault)
        return self._drawings(path) if self.draw else super().predictions(path, output)

    def weights(self) -> list[Weights]:
        return []  # features are hashed, so they have no names to show

    def _annotated_text(self, path: str) -> Iterator[str]:
        check_writable(self.model.relations_, path)
        has_warned = False
        for batch, X in self._input_batches(path):
            check_writable({word.upos for words in X for word in words}, path)
            has_warned = has_warned or warn_of_enhanced_graphs(batch, path)
            yield from map(with_tree, batch, X, self.model.predict(X))

    def _drawings(self, path: str) -> Iterator[str]:
        for _, X in self._input_batches(path):
            for words, arcs in zip(X, self.model.predict(X), strict=True):
                if words:
                    yield f"{draw_tree(words, arcs)}\n\n"

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        for batch, inputs in self._input_batches(path):
            if X := list(filter(None, inputs)):
                lines = [sentence.line_numbers[0] for sentence in batch if sentence.tokens]
                tokens = [[word.form for word in words] for words in X]
                tags = [[word.upos for word in words] for words in X]
                yield X, {"line": lines, "tokens": tokens, "tags": tags}

    def _input_batches(self, path: str) -> Iterator[tuple[list[Sentence], Sentences]]:
        for batch in sentence_batches(read_unparsed(path, encoding=self.encoding)):
            yield batch, self._tagged(list(map(words_of, batch)))

    def _tagged(self, X: Sentences) -> Sentences:
        """Predict the missing tags here, so that they can be written as well as parsed with."""
        untagged = [index for index, words in enumerate(X) if not all(word.upos for word in words)]
        tagged = dict(zip(untagged, self.model.tag([X[index] for index in untagged]), strict=True))
        return [tagged.get(index, words) for index, words in enumerate(X)]

    def _as_input(self, gold: Sentences) -> Sentences:
        if not self.predicted_tags:
            return gold
        return list(self.model.tag([[word.form for word in words] for words in gold]))

    def _output_as_json(self, output: Any) -> list[dict[str, Any]]:
        return [arc._asdict() for arc in output]

    def _marginals_as_json(self, marginals: Floats) -> Any:
        return rounded(marginals)

    def _own_summary(self) -> dict[str, object]:
        task = self.model._fitted_task()
        return {
            "order": self._order,
            "relations": len(self.model.relations_),
            "tagger": "yes" if task.can_tag else "no",
        }

    @property
    def _order(self) -> int:
        return int(self.model._fitted_task().order)


def _tag_accuracy(gold: Sentences, tagged: Sentences) -> dict[str, float]:
    """Over the words whose true tag is known, if there are any."""
    are_right = [
        word.upos == guess.upos
        for words, guesses in zip(gold, tagged, strict=True)
        for word, guess in zip(words, guesses, strict=True)
        if word.upos
    ]
    return {"tag_accuracy": sum(are_right) / len(are_right)} if are_right else {}


def warn_of_enhanced_graphs(batch: list[Sentence], path: str) -> bool:
    """DEPS is kept, since it is a separate graph, and empty nodes are invalid without it."""
    sentence = next(filter(has_enhanced_graph, batch), None)
    if sentence is not None:
        cause = "DEPS is kept as it is, and may disagree with the new trees"
        warn(path, cause, sentence.line_numbers[0])
    return sentence is not None
