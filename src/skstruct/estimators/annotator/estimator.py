"""The estimator that annotates raw text as a treebank is annotated."""

import itertools
import os
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skstruct.estimators.annotator import morphology, segmentation
from skstruct.estimators.annotator.fitted import (
    BETWEEN_WORDS,
    MORPHOLOGY,
    FittedAnnotator,
    read_texts,
)
from skstruct.estimators.annotator.rewriting import Rewriter
from skstruct.estimators.base import structured_tags
from skstruct.estimators.costs import weighted_share
from skstruct.estimators.fitting import Callback
from skstruct.estimators.parser.estimator import Parser
from skstruct.estimators.persistence import files, pickles
from skstruct.estimators.tagger.estimator import Tagger
from skstruct.estimators.task import Tallies
from skstruct.formats.documents import AnnotatedSentence, Document, text_of
from skstruct.formats.errors import StrPath
from skstruct.formats.treebank import Arc, Word
from skstruct.metrics.annotation import annotation_report
from skstruct.progress import bar, drawing, tracked
from skstruct.validation.checks import as_examples, check_same_count, require


@dataclass(kw_only=True, repr=False, eq=False)
class Annotator(FittedAnnotator, BaseEstimator):  # type: ignore[misc]
    """Finds the sentences, tokens, words, lemmas, tags, features and trees of raw text.

    One `x` is a string, in which a blank line always ends a sentence. One `y` is a list of
    `formats.AnnotatedSentence`. `formats.read_documents` reads both from a treebank.

    order, max_iter, encoder, fine_tune
        Those of the `Parser` inside, which also chooses UPOS. After `fit` it is `parser_`.
    n_jobs, random_state, verbose
        As for the other estimators.
    """

    order: int = 3
    max_iter: int | str = "auto"
    encoder: str | os.PathLike[str] | None = None
    fine_tune: bool = False
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        dev: tuple[Any, Any] | None = None,
        callback: Callback = None,
        checkpoint: StrPath | None = None,
    ) -> Self:
        """Learn from texts and their annotation. The other arguments go to the parser's `fit`."""
        texts, documents = _read_annotated(X, y)
        sentences = list(itertools.chain.from_iterable(documents))
        if dev is not None:
            require(len(dev) == 2, "dev must be a pair (X_dev, y_dev)")
            held_out = list(itertools.chain.from_iterable(_read_annotated(*dev)[1]))
            dev = [[word.form for word in own.words] for own in held_out], _trees(held_out)
        tagged = [[Word(*word[:3]) for word in sentence.words] for sentence in sentences]
        for word in itertools.chain.from_iterable(tagged):
            if not word.upos:
                raise ValueError(f"the word {word.form!r} has no UPOS, which every word needs")
        parser = Parser(**self.get_params())
        parts, trees = {"parser": parser}, _trees(sentences)
        with drawing(self.verbose):
            with bar("1 of 3: tags and trees"):
                parser.fit(tagged, trees, dev=dev, callback=callback, checkpoint=checkpoint)
            with bar("2 of 3: tokens"):
                examples = segmentation.training_examples(texts, documents)
                parts["segmenter"] = self._fit_tagger(*examples)
            by_upos = morphology.training_examples([(own.words, own.arcs) for own in sentences])
            for upos in tracked(by_upos, "3 of 3: morphology", "tags"):
                parts[MORPHOLOGY + upos] = self._fit_tagger(*by_upos[upos])
        words = (word for sentence in sentences for word in sentence.words if word.lemma)
        lemmas = Rewriter.learn((word.form, word.upos, word.feats, word.lemma) for word in words)
        multiwords = Rewriter.learn(
            (token.form.lower(), "", "", BETWEEN_WORDS.join(word.form.lower() for word in own))
            for sentence in sentences
            for token, own in zip(sentence.tokens, sentence.words_by_token(), strict=True)
            if token.n_words > 1
        )
        self._set_parts(parts, {"lemmas": lemmas.known, "multiwords": multiwords.known})
        self.metadata_: dict[str, Any] = {}
        return self

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The labelled attachment score from raw text, as `metrics.annotation_report` gives it."""
        texts, documents = _read_annotated(X, y)
        tallies = Tallies.of(map(_words_right, documents, self.predict(texts)))
        require(tallies.totals.any(), "there are no words to score")
        return weighted_share(tallies, sample_weight)

    def save(self, path: StrPath) -> None:
        """Write the model to one file that `skstruct.load` reads. The file holds no code."""
        check_is_fitted(self, "_parts")
        files.save_composite(path, self, self._parts, self._known_words())

    def set_params(self, **params: Any) -> Self:
        """Set options. On a fitted model, `encoder` says where its encoder now is."""
        super().set_params(**params)
        if "_parts" in vars(self) and self.parser_.encoder and params.get("encoder"):
            self.parser_.set_params(encoder=self.encoder)
        return self

    @property
    def parser_(self) -> Parser:
        parser: Parser = self._parts["parser"]
        return parser

    @property
    def best_epoch_(self) -> int:
        return self.parser_.best_epoch_

    def __sklearn_tags__(self) -> Any:
        return structured_tags(super().__sklearn_tags__())

    def _fit_tagger(self, X: Any, y: Any) -> Any:
        return Tagger(n_jobs=self.n_jobs, random_state=self.random_state).fit(X, y)


pickles.use_public_name(Annotator, "skstruct")


def _read_annotated(X: Any, y: Any) -> tuple[list[str], list[Document]]:
    texts, documents = read_texts(X), as_examples(y, "y")
    check_same_count(len(texts), len(documents))
    for index, (text, document) in enumerate(zip(texts, documents, strict=True)):
        is_document = isinstance(document, list) and set(map(type, document)) <= {AnnotatedSentence}
        require(is_document, f"example {index}: y must be a list of AnnotatedSentence")
        is_same = "".join(text.split()) == "".join(text_of(document).split())
        require(is_same, f"example {index}: the tokens do not spell the text")
    return texts, documents


def _words_right(true: Document, predicted: Document) -> tuple[int, int]:
    """The words of both sides count, which makes their share an F1."""
    n_words = sum(len(sentence.words) for sentence in (*true, *predicted))
    return n_words and round(annotation_report([true], [predicted])["las"] * n_words), n_words


def _trees(sentences: list[AnnotatedSentence]) -> list[list[Arc]]:
    return [sentence.arcs for sentence in sentences]
