"""Training a tiny model of every kind, with default options."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import skstruct
from skstruct.compat import CRF
from skstruct.compiled.lanes import LANES
from skstruct.estimators.persistence.schemas import built_in_structures
from skstruct.formats import AnnotatedSentence, Arc, Word
from skstruct.linear.problem import LEAST_PRODUCT
from skstruct.linear.scaling import WIDE
from skstruct.linear.sparse_weights import MANY_LABELS
from skstruct.structures import Labelings
from skstruct.warm_up.inputs import LOOPS, TEXT, TREE, WORDS, numbers, part_inputs
from skstruct.warm_up.prediction import warm_up

_COPIES = 10
_TAGS = ["B-PER", "O", "B-PER", "O", "B-LOC", "O"]
_TAGGED = [Word(word, "X" if word.istitle() else "Y", "", word) for word in WORDS]
_ARCS = [Arc(head, "dep" if head else "root") for head in (2, 0, 2, 5, 2, 2)]
_SPANS = {
    "disjoint": [("PER", 0, 1)],
    "nested": [("PER", 0, 1), ("ACT", 0, 3)],
    "tiling": [("PER", 0, 1), ("ACT", 1, 6)],
}


def jobs() -> Iterator[tuple[str, Callable[[], None]]]:
    """The name of each kind of model, and the work that compiles for it."""
    yield from {"Tagger": _taggers, "SpanTagger": _span_taggers, "Parser": _parsers}.items()
    yield from {"MultiLabel": _label_sets, "Annotator": _annotator, "CRF": _crf}.items()
    yield from {"GraphLabeler": _graphs, "Matcher": _matchers, "Transducer": _transducer}.items()
    yield from {"Dense features": _dense_features, "Many labels": _many_labels}.items()
    for name, cls in built_in_structures().items():
        yield name, partial(_structure, cls())


def _train(model: Any, x: Any, y: Any) -> None:
    """With development data, since scoring that may need kernels of its own."""
    X = sparse.vstack([x] * _COPIES) if sparse.issparse(x) and np.ndim(y) == 2 else [x] * _COPIES
    y = np.vstack([y] * _COPIES) if isinstance(model, skstruct.MultiLabel) else [y] * _COPIES
    warm_up(model.set_params(max_iter=1).fit(X, y, dev=(X, y)))


def _taggers() -> None:
    dense = numbers(len(WORDS), 2)
    for x in WORDS, dense, [{word: 1.0} for word in WORDS]:
        _train(skstruct.Tagger(), x, _TAGS)
    _train(skstruct.Tagger(constraints="bio"), WORDS, _TAGS)


def _span_taggers() -> None:
    for spans in _SPANS.values():
        _train(skstruct.SpanTagger(), WORDS, spans)


def _parsers() -> None:
    _train(skstruct.Parser(), _TAGGED, _ARCS)


def _label_sets() -> None:
    for x in TEXT, numbers(2), sparse.eye_array(1, 50, format="csr"):
        _train(skstruct.MultiLabel(), x, [[1, 0, 1]])


def _dense_features() -> None:
    """Narrower matrices are made sparse, and only wide ones go through BLAS in training."""
    for dtype, width in (np.float32, LEAST_PRODUCT // LANES), (np.float64, WIDE):
        x = numbers(len(WORDS), width).astype(dtype)
        _train(skstruct.Tagger(), x, _TAGS)
        y = np.eye(len(x), 3)
        warm_up(skstruct.MultiLabel(max_iter=1).fit(x, y, dev=(x, y)))


def _many_labels() -> None:
    """Their weights are sparse."""
    tags = list(range(MANY_LABELS + 1))
    for x in ["word"] * len(tags), numbers(len(tags), WIDE):
        _train(skstruct.Tagger(), x, tags)
    y = np.eye(_COPIES, len(tags))
    for X in sparse.eye_array(_COPIES, format="csr"), numbers(_COPIES, WIDE):
        model = skstruct.MultiLabel(max_iter=1).fit(X, y, dev=(X, y))
        model._task.with_threshold(model._weights, 1.0)  # as enough examples would have it do
        warm_up(model)


def _annotator() -> None:
    _train(skstruct.Annotator(), TEXT, [AnnotatedSentence(_TAGGED, _ARCS)])


def _crf() -> None:
    warm_up(CRF(max_iterations=2).fit([[[word] for word in WORDS]], [_TAGS]))


def _graphs() -> None:
    for edges in TREE, LOOPS:
        _train(skstruct.GraphLabeler(), (numbers(4, 2), edges), [0, 1, 2, 0])


def _matchers() -> None:
    graph = 1.0 - np.eye(4)
    for x in numbers(4, 4, 2), (numbers(4, 4, 2), graph, graph):
        _train(skstruct.Matcher(), x, [1, 0, 2, 3])


def _transducer() -> None:
    _train(skstruct.Transducer(), "word", list("WORD"))


def _structure(structure: Any) -> None:
    """Under given scores and in a `StructuredModel`, with no features of pairs if it needs none."""
    has_edges = isinstance(structure, Labelings)
    x = next(part_inputs(structure, 1, int(has_edges)))
    if has_edges:
        scored = structure.given(x[0][None, ..., 0], numbers(1, len(x[2]), 3, 3), [x[2]])
    else:
        scored = structure.given(x[None, ..., 0])
    y = scored.argmax()
    for call in (
        partial(scored.top_k, 3),
        partial(scored.sample, 1),
        partial(scored.loss_and_gradient, y, objective="margin"),
        partial(scored.log_probability, y),
        scored.marginals,
        scored.entropy,
    ):
        with suppress(ValueError):  # the structure has no exact sums
            call()
    _train(skstruct.StructuredModel(structure), x, y[0])
