"""Annotators, on raw text and CoNLL-U."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skstruct.cli.adapters.base import Weights
from skstruct.cli.adapters.files import Examples, FileAdapter
from skstruct.cli.adapters.parser import ParserAdapter, warn_of_enhanced_graphs
from skstruct.drawing import draw_tree
from skstruct.formats.conllu import looks_like_conllu
from skstruct.formats.documents import AnnotatedSentence, conllu_sentences, read_documents
from skstruct.formats.errors import quoted
from skstruct.formats.lines import Lines, look_ahead, read_lines
from skstruct.formats.raw_text import text_pieces
from skstruct.formats.sentences import Sentence, sentence_batches
from skstruct.formats.treebank import UnparsedFile, with_tree
from skstruct.metrics import annotation_report
from skstruct.validation.checks import require
from skstruct.wording import counted


@dataclass(kw_only=True)
class AnnotatorAdapter(FileAdapter):
    _PURPOSE = "the sentences, tokens, lemmas, tags and trees of raw text"

    draw: bool = False
    text: bool = False

    def read_training(self, path: str) -> Examples:
        return read_documents(path, encoding=self.encoding)

    def read_gold(self, path: str) -> Examples:
        return self.read_training(path)

    def describe(self, examples: Examples) -> str:
        sentences = list(itertools.chain.from_iterable(examples[1]))
        n_tokens = sum(len(sentence.tokens) for sentence in sentences)
        n_words = sum(len(sentence.words) for sentence in sentences)
        first = sentences[0].words[0]
        sizes = f"{counted(len(sentences), 'sentence')}, {counted(n_tokens, 'token')}"
        sizes += f" and {counted(n_words, 'word')}"
        return f"{sizes}; the first word is {quoted(first.form)}, with the tag {quoted(first.upos)}"

    def training_notice(self) -> str:
        return "Learning tags first, then trees by epochs, and last tokens, features and lemmas."

    def dev_metrics(self, dev: Examples) -> dict[str, float]:
        return {"las": self.model.score(*dev)}

    def best_epoch_metrics(self) -> dict[str, float]:
        return ParserAdapter(self.model.parser_).best_epoch_metrics()

    def report(self, path: str) -> dict[str, Any]:
        texts, documents = self.read_gold(path)
        return annotation_report(documents, self.model.predict(texts))

    def summary(self) -> dict[str, object]:
        return ParserAdapter(self.model.parser_).summary() | self._own_summary()

    def _own_summary(self) -> dict[str, object]:
        known = self.model._known_words()
        return {name: len(rows) for name, rows in known.items()}

    def weights(self) -> list[Weights]:
        return []

    def predictions(self, path: str, output: str) -> Iterator[str]:
        flags = "--confidence, --marginals, --k-best and --least-certain"
        require(not self._asks_for_more, f"{flags} do not apply to an Annotator")
        return self._annotated_text(path)

    def _annotated_text(self, path: str) -> Iterator[str]:
        seen, lines = look_ahead(read_lines(path, encoding=self.encoding), _is_content)
        if not self.text and seen and "\t" in seen[-1] and looks_like_conllu(seen[-1]):
            return self._filled_in(path, lines)
        sentences = (own for piece in text_pieces(lines) for own in self.model.predict([piece])[0])
        return map(_drawn, sentences) if self.draw else conllu_sentences([sentences])

    def _filled_in(self, path: str, lines: Lines) -> Iterator[str]:
        """CoNLL-U keeps its own sentences, tokens and comments."""
        has_warned = False
        for batch in sentence_batches(UnparsedFile(path, lines)):
            has_warned = has_warned or self.draw or warn_of_enhanced_graphs(batch, path)
            annotated = iter(self.model.annotate_words([own.tokens for own in batch if own.tokens]))
            if self.draw:
                yield from map(_drawn, annotated)
            else:
                yield from (_with_annotation(sentence, annotated) for sentence in batch)


def _is_content(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _drawn(sentence: AnnotatedSentence) -> str:
    return f"{draw_tree(sentence.words, sentence.arcs)}\n\n"


def _with_annotation(sentence: Sentence, annotated: Iterator[AnnotatedSentence]) -> str:
    if not sentence.tokens:
        return with_tree(sentence, [], [])
    own = next(annotated)
    return with_tree(sentence, own.words, own.arcs, fields=("lemma", "upos", "xpos", "feats"))
