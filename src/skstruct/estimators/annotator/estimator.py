"""The estimator that annotates raw text as a treebank is annotated."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skstruct.estimators.annotator import morphology, segmentation
from skstruct.estimators.annotator.rewriting import Rewriter
from skstruct.estimators.fitting import Callback
from skstruct.estimators.parser.estimator import Parser
from skstruct.estimators.parser.inputs import read_sentences
from skstruct.estimators.persistence import files, pickles
from skstruct.estimators.tagger.estimator import Tagger
from skstruct.formats.documents import AnnotatedSentence, Document, Token, text_of
from skstruct.formats.errors import StrPath
from skstruct.formats.limits import MAX_SENTENCE_LENGTH, in_batches
from skstruct.formats.treebank import Arc, Word
from skstruct.metrics.annotation import annotation_report
from skstruct.validation.checks import as_examples, check_same_count, describe, require

_BATCH_WORDS = 20_000
_BETWEEN_WORDS = "\t"  # in what a multiword token is rewritten to
_MORPHOLOGY = "morphology of "  # begins the name of a part


@dataclass(kw_only=True, repr=False, eq=False)
class Annotator(BaseEstimator):  # type: ignore[misc]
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
        parser.fit(tagged, _trees(sentences), dev=dev, callback=callback, checkpoint=checkpoint)
        parts = {"parser": parser}
        parts["segmenter"] = self._fit_tagger(*segmentation.training_examples(texts, documents))
        parsed = [(sentence.words, sentence.arcs) for sentence in sentences]
        for upos, examples in morphology.training_examples(parsed).items():
            parts[_MORPHOLOGY + upos] = self._fit_tagger(*examples)
        words = (word for sentence in sentences for word in sentence.words if word.lemma)
        lemmas = Rewriter.learn((word.form, word.upos, word.feats, word.lemma) for word in words)
        multiwords = Rewriter.learn(
            (token.form.lower(), "", "", _BETWEEN_WORDS.join(word.form.lower() for word in own))
            for sentence in sentences
            for token, own in zip(sentence.tokens, sentence.words_by_token(), strict=True)
            if token.n_words > 1
        )
        self._set_parts(parts, {"lemmas": lemmas.known, "multiwords": multiwords.known})
        self.metadata_: dict[str, Any] = {}
        return self

    def predict(self, X: Any) -> list[Document]:
        """The sentences of each text. Joined, their `text` is the input, if that has a token."""
        texts = _read_texts(X)
        segmented = segmentation.segment(self._part("segmenter"), texts)
        sentences = list(itertools.chain.from_iterable(segmented))
        forms = [self._split_multiwords(tokens) for tokens in sentences]
        annotated = self._annotate(forms)
        return [
            [AnnotatedSentence(*next(annotated), tokens) for tokens in own] for own in segmented
        ]

    def annotate_words(self, sentences: Any) -> list[AnnotatedSentence]:
        """Annotate sentences that are already lists of words. Only their forms are read."""
        check_is_fitted(self, "_parts")
        forms = [[word.form for word in words] for words in read_sentences(sentences)]
        if [] in forms:
            raise ValueError(f"example {forms.index([])} has no words")
        return list(itertools.starmap(AnnotatedSentence, self._annotate(forms)))

    def score(self, X: Any, y: Any) -> float:
        """The labelled attachment score from raw text, as `metrics.annotation_report` gives it."""
        texts, documents = _read_annotated(X, y)
        return annotation_report(documents, self.predict(texts))["las"]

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

    def _annotate(self, forms: list[list[str]]) -> Iterator[tuple[list[Word], list[Arc]]]:
        parser = self._part("parser")
        names = [name for name in self._parts if name.startswith(_MORPHOLOGY)]
        taggers = {name.removeprefix(_MORPHOLOGY): self._part(name) for name in names}
        for batch in in_batches(forms, len, _BATCH_WORDS):
            tagged = parser.tag(batch)
            trees = parser.predict(tagged)
            words = morphology.with_morphology(taggers, list(zip(tagged, trees, strict=True)))
            yield from zip(self._with_lemmas(words), trees, strict=True)

    def _fit_tagger(self, X: Any, y: Any) -> Any:
        return Tagger(n_jobs=self.n_jobs, random_state=self.random_state).fit(X, y)

    def _part(self, name: str) -> Any:
        check_is_fitted(self, "_parts")
        self._parts[name].n_jobs = self.n_jobs
        return self._parts[name]

    def _split_multiwords(self, tokens: list[Token]) -> list[str]:
        """The forms of a sentence's words. Each multiword token is told how many it has."""
        forms = []
        for place, token in enumerate(tokens):
            words = [token.form]
            if token.n_words > 1:
                [joined] = self._multiwords.rewrite([(token.form.lower(), "", "")])
                words = _cased_like(token.form, joined.split(_BETWEEN_WORDS))
                tokens[place] = token._replace(n_words=len(words))
            forms += words
        return forms

    def _with_lemmas(self, sentences: list[list[Word]]) -> list[list[Word]]:
        if not self._lemmas.known:
            return sentences
        lemmas = iter(self._lemmas.rewrite([word[:3] for words in sentences for word in words]))
        return [[Word(*word[:3], next(lemmas), word.xpos) for word in words] for words in sentences]

    # Saving and pickling

    def _known_words(self) -> dict[str, Any]:
        return {"lemmas": self._lemmas.known, "multiwords": self._multiwords.known}

    def _set_parts(self, parts: dict[str, Any], known: dict[str, Any]) -> None:
        for name in "parser", "segmenter", *parts:
            kind = Parser if name == "parser" else Tagger
            require(type(parts[name]) is kind, "a part of the annotator is of the wrong kind")
        self._lemmas, self._multiwords = Rewriter(known["lemmas"]), Rewriter(known["multiwords"])
        self._parts = parts

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "_parts" in state:
            del state["_lemmas"], state["_multiwords"]
            state["_known"] = self._known_words()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_parts" in state:
            self._set_parts(self._parts, self.__dict__.pop("_known"))


pickles.use_public_name(Annotator, "skstruct")


def _read_texts(X: Any) -> list[str]:
    texts = as_examples(X, "X")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            advice = "for lists of words, use annotate_words"
            raise ValueError(f"example {index} must be a string, not {describe(text)}; {advice}")
        fault = f"example {index} is longer than the limit of {MAX_SENTENCE_LENGTH:,} characters"
        require(len(text) <= MAX_SENTENCE_LENGTH, fault)
    return texts


def _read_annotated(X: Any, y: Any) -> tuple[list[str], list[Document]]:
    texts, documents = _read_texts(X), as_examples(y, "y")
    check_same_count(len(texts), len(documents))
    for index, (text, document) in enumerate(zip(texts, documents, strict=True)):
        is_document = isinstance(document, list) and set(map(type, document)) <= {AnnotatedSentence}
        require(is_document, f"example {index}: y must be a list of AnnotatedSentence")
        is_same = "".join(text.split()) == "".join(text_of(document).split())
        require(is_same, f"example {index}: the tokens do not spell the text")
    return texts, documents


def _trees(sentences: list[AnnotatedSentence]) -> list[list[Arc]]:
    return [sentence.arcs for sentence in sentences]


def _cased_like(token: str, words: list[str]) -> list[str]:
    """Words that spell the token are cut from it. Others take only its first capital."""
    words = [word.strip() for word in words if word.strip()]
    if len(words) < 2:
        return [token]
    if "".join(words) == token.lower() and len(token.lower()) == len(token):
        bounds = itertools.accumulate(map(len, words), initial=0)
        return [token[start:stop] for start, stop in itertools.pairwise(bounds)]
    return [words[0].capitalize(), *words[1:]] if token[0].isupper() else words
