"""Small data sets with a known rule, and a check on error messages."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
from parsing.grammar import treebank

from skstruct import (
    Annotator,
    GraphLabeler,
    Matcher,
    MultiLabel,
    Parser,
    SpanTagger,
    StructuredModel,
    Tagger,
    Transducer,
)
from skstruct.formats import AnnotatedSentence
from skstruct.metrics import Span
from skstruct.structures import Trees


class Case(NamedTuple):
    """An estimator, with examples to train it on and others to try it on."""

    make: Callable[..., Any]
    X: Any
    y: Any
    X_new: Any
    y_new: Any

    def fit(self, **options):
        return self.make(**options).fit(self.X, self.y)


def sentences(n):
    """Each word has one tag, but for "run", which is a noun only after "the"."""
    rng = np.random.default_rng(0)
    lexicon = {"the": "D", "dog": "N", "Oslo": "N", "red": "A", "sees": "V", "run": "V"}
    X = [rng.choice(list(lexicon), rng.integers(4, 12)).tolist() for _ in range(n)]
    pairs = (zip(["", *x], x, strict=False) for x in X)
    return X, [["N" if pair == ("the", "run") else lexicon[pair[1]] for pair in x] for x in pairs]


def phrases(n):
    """A town is a place, and "the mayor of" with a town is a person."""
    rng = np.random.default_rng(0)
    pieces = [["Oslo"], ["the", "mayor", "of", "Lima"], ["the", "dog"], ["sees"], ["of"], ["red"]]
    X = [
        [word for i in rng.integers(6, size=rng.integers(4, 8)) for word in pieces[i]]
        for _ in range(n)
    ]
    found = {"mayor": ("person", -1, 3), "Oslo": ("place", 0, 1), "Lima": ("place", 0, 1)}
    hits = ([(at, *found[word]) for at, word in enumerate(x) if word in found] for x in X)
    return X, [[Span(label, at + a, at + b) for at, label, a, b in own] for own in hits]


def label_sets(n):
    """Whole-number features, which every numeric type holds exactly, and 16 linear labels."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(5, 16))
    X = rng.integers(-9, 10, (n, 5)).astype(float)
    return X, (X @ weights > 3).astype(int)


def trees(n):
    """Edges of the true tree stand out in the first feature; the others are noise."""
    rng = np.random.default_rng(0)
    X, y = [], []
    for size in rng.integers(4, 9, n):
        parents = np.array([-1, *(rng.integers(node) for node in range(1, size))])
        x = rng.integers(-3, 4, (size, size, 3)).astype(float)
        x[parents[1:], np.arange(1, size), 0] += 7
        X.append(x)
        y.append(parents)
    return X, y


def spellings(n):
    """Each letter is its capital, but "ch" is one sound, "x" is two, and a last "e" is silent."""
    rng, onsets = np.random.default_rng(0), ["c", "ch", "x", "t", "m", "l"]
    syllables = [onset + vowel for onset in onsets for vowel in "aeo"]
    words = ("".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(2 * n))
    X = list(dict.fromkeys(words))[:n]
    return X, [list(x.removesuffix("e").replace("ch", "ʃ").replace("x", "ks").upper()) for x in X]


def paths(n):
    """Paths whose nodes are labelled by the sign of their first feature."""
    rng = np.random.default_rng(0)
    nodes = [rng.normal(size=(size, 2)) for size in rng.integers(2, 7, n)]
    X = [(own, [(node, node + 1) for node in range(len(own) - 1)]) for own in nodes]
    return X, [(own[:, 0] > 0).astype(int).tolist() for own in nodes]


def pairings(n):
    """True pairs stand out in the first feature."""
    rng = np.random.default_rng(0)
    y = [rng.permutation(size) for size in rng.integers(2, 6, n)]
    X = [rng.normal(size=(len(own), len(own), 2)) + 4 * np.eye(len(own))[own, :, None] for own in y]
    return X, y


def documents(n):
    """Each is one sentence of a small grammar, with a space after every word."""
    y = [[sentence] for sentence in map(AnnotatedSentence, *treebank(n))]
    return [sentence.text for [sentence] in y], y


def _case(make, sample):
    X, y = sample(260)
    return Case(make, X[:200], y[:200], X[200:], y[200:])


CASES = {
    "Tagger": _case(Tagger, sentences),
    "MultiLabel": _case(MultiLabel, label_sets),
    "StructuredModel": _case(functools.partial(StructuredModel, Trees()), trees),
    "Transducer": _case(Transducer, spellings),
}
SPANS = _case(SpanTagger, phrases)  # it takes neither a client nor partial labels
ALL_CASES = CASES | {
    "SpanTagger": SPANS,
    "GraphLabeler": _case(GraphLabeler, paths),
    "Matcher": _case(Matcher, pairings),
    "Parser": _case(functools.partial(Parser, order=1), treebank),
    "Annotator": _case(functools.partial(Annotator, order=1), documents),
}


def as_lists(outputs):
    """Outputs of any estimator, in a form that `==` compares."""
    return [np.asarray(output).tolist() for output in outputs]


def weights(model):
    """Every learned weight, in one list."""
    names = "coef_", "intercept_", "pair_coef_", "transitions_"
    tables = [getattr(model, name) for name in names if hasattr(model, name)]
    return np.concatenate(tables, axis=None).tolist()


def refused(*phrases):
    """Expect a `ValueError` that has these phrases, in this order."""
    return pytest.raises(ValueError, match=".*".join(map(re.escape, phrases)))
