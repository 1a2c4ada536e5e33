"""A fitted annotator, which predicts without scikit-learn."""

import itertools
from collections.abc import Iterator
from typing import Any

from skstruct.estimators.annotator import morphology, segmentation
from skstruct.estimators.annotator.rewriting import Rewriter
from skstruct.estimators.fitted import raise_unfitted
from skstruct.estimators.parser.fitted import FittedParser
from skstruct.estimators.parser.inputs import read_sentences
from skstruct.estimators.tagger.fitted import FittedTagger
from skstruct.formats.documents import AnnotatedSentence, Document, Token
from skstruct.formats.limits import MAX_SENTENCE_LENGTH, in_batches
from skstruct.formats.treebank import Arc, Word
from skstruct.validation.checks import as_examples, describe, require

_BATCH_WORDS = 20_000
BETWEEN_WORDS = "\t"  # in what a multiword token is rewritten to
MORPHOLOGY = "morphology of "  # begins the name of a part


class FittedAnnotator:
    _OPTIONS = ("n_jobs",)
    n_jobs: int | None

    def predict(self, X: Any) -> list[Document]:
        """The sentences of each text. Joined, their `text` is the input, if that has a token."""
        texts = read_texts(X)
        segmented = segmentation.segment(self._part("segmenter"), texts)
        sentences = list(itertools.chain.from_iterable(segmented))
        forms = [self._split_multiwords(tokens) for tokens in sentences]
        annotated = self._annotate(forms)
        return [
            [AnnotatedSentence(*next(annotated), tokens) for tokens in own] for own in segmented
        ]

    def annotate_words(self, sentences: Any) -> list[AnnotatedSentence]:
        """Annotate sentences that are already lists of words. Only their forms are read."""
        self._part("parser")  # which must be fitted
        forms = [[word.form for word in words] for words in read_sentences(sentences)]
        if [] in forms:
            raise ValueError(f"example {forms.index([])} has no words")
        return list(itertools.starmap(AnnotatedSentence, self._annotate(forms)))

    def _annotate(self, forms: list[list[str]]) -> Iterator[tuple[list[Word], list[Arc]]]:
        parser = self._part("parser")
        names = [name for name in self._parts if name.startswith(MORPHOLOGY)]
        taggers = {name.removeprefix(MORPHOLOGY): self._part(name) for name in names}
        for batch in in_batches(forms, len, _BATCH_WORDS):
            tagged = parser.tag(batch)
            trees = parser.predict(tagged)
            words = morphology.with_morphology(taggers, list(zip(tagged, trees, strict=True)))
            yield from zip(self._with_lemmas(words), trees, strict=True)

    def _part(self, name: str) -> Any:
        if "_parts" not in vars(self):
            raise_unfitted(self)
        self._parts[name].n_jobs = self.n_jobs
        return self._parts[name]

    def _split_multiwords(self, tokens: list[Token]) -> list[str]:
        """The forms of a sentence's words. Each multiword token is told how many it has."""
        forms = []
        for place, token in enumerate(tokens):
            words = [token.form]
            if token.n_words > 1:
                [joined] = self._multiwords.rewrite([(token.form.lower(), "", "")])
                words = _cased_like(token.form, joined.split(BETWEEN_WORDS))
                tokens[place] = token._replace(n_words=len(words))
            forms += words
        return forms

    def _with_lemmas(self, sentences: list[list[Word]]) -> list[list[Word]]:
        if not self._lemmas.known:
            return sentences
        lemmas = iter(self._lemmas.rewrite([word[:3] for words in sentences for word in words]))
        return [[Word(*word[:3], next(lemmas), word.xpos) for word in words] for words in sentences]

    def _known_words(self) -> dict[str, Any]:
        return {"lemmas": self._lemmas.known, "multiwords": self._multiwords.known}

    def _set_parts(self, parts: dict[str, Any], known: dict[str, Any]) -> None:
        for name in "parser", "segmenter", *parts:
            kind = FittedParser if name == "parser" else FittedTagger
            require(isinstance(parts[name], kind), "a part of the annotator is of the wrong kind")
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


def read_texts(X: Any) -> list[str]:
    texts = as_examples(X, "X")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            advice = "for lists of words, use annotate_words"
            raise ValueError(f"example {index} must be a string, not {describe(text)}; {advice}")
        fault = f"example {index} is longer than the limit of {MAX_SENTENCE_LENGTH:,} characters"
        require(len(text) <= MAX_SENTENCE_LENGTH, fault)
    return texts


def _cased_like(token: str, words: list[str]) -> list[str]:
    """Words that spell the token are cut from it. Others take only its first capital."""
    words = [word.strip() for word in words if word.strip()]
    if len(words) < 2:
        return [token]
    if "".join(words) == token.lower() and len(token.lower()) == len(token):
        bounds = itertools.accumulate(map(len, words), initial=0)
        return [token[start:stop] for start, stop in itertools.pairwise(bounds)]
    return [words[0].capitalize(), *words[1:]] if token[0].isupper() else words
