"""A linear multi-label model of texts, by TF-IDF. Saved models depend on the terms."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats
from skstruct.estimators.multilabel.task import Labelling
from skstruct.formats.free_text import words_of
from skstruct.linear.attributes import Attributes
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import as_examples, describe, require, require_array

_MOST_TERMS = 2**17
_STEM = 4  # letters
_OPENING = 12  # words
_MANY_TEXTS = 100  # from which a term must be in two of them


@dataclass(frozen=True, kw_only=True)
class TextLabelling(Labelling):
    """Its features are the terms in `feature_names`."""

    reads_texts = True

    idf: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.feature_names is not None, "the terms are missing")
        require_array(self.idf, "the weights of terms", "f", [self.n_features])

    def problem(self, X: Any) -> Problem:
        return self.assemble(tf_idf(read_strings(X), self._terms, self.idf))

    def defaults(self, problem: Problem) -> Defaults:
        usual = super().defaults(problem)
        return replace(usual, l2=2 * usual.l2, online_l2=2 * usual.online_l2)

    @cached_property
    def _terms(self) -> Attributes:
        return Attributes(self.feature_names or [])


def holds_texts(X: Any) -> bool:
    if getattr(X, "ndim", None) == 2 and (X.shape[1] != 1 or sparse.issparse(X)):
        return False
    first = X[:1] if isinstance(X, list | tuple) else np.ravel(np.asarray(X, object))[:1]
    return any(isinstance(each, str) for each in first)


def read_strings(X: Any) -> list[str]:
    """From a list of them, or a table with one column of them."""
    if getattr(X, "ndim", None) == 2 and X.shape[1] == 1:
        X = np.asarray(X)[:, 0]
    texts = as_examples(X, "X")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"example {index}: this model reads a text, not {describe(text)}")
    return list(map(str, texts))


def learn_terms(texts: list[str]) -> tuple[Attributes, Floats]:
    """The commonest terms, and the inverse document frequency of each."""
    counts = Counter(itertools.chain.from_iterable(dict.fromkeys(_terms(text)) for text in texts))
    least = 2 if len(texts) >= _MANY_TEXTS else 1
    kept = {term: count for term, count in counts.most_common(_MOST_TERMS) if count >= least}
    require(kept, "the texts have no words in common" if counts else "the texts have no words")
    return Attributes(list(kept)), 1 + np.log((1 + len(texts)) / (1 + np.array([*kept.values()])))


def tf_idf(texts: list[str], terms: Attributes, idf: Floats) -> sparse.csr_array:
    """With logarithms of counts, and rows of length 1."""
    matrix = terms.matrix([_terms(text)] for text in texts)
    matrix.sum_duplicates()
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def _terms(text: str) -> list[str]:
    """Words, pairs of words, stems, and again the stems of the opening, which is often a title."""
    words = words_of(text)
    stems = [f"{word[:_STEM]}-" for word in words if len(word) >= _STEM]
    opening = [f"^{word[:_STEM]}" for word in words[:_OPENING]]
    return [*words, *map(" ".join, itertools.pairwise(words)), *stems, *opening]
