"""Inputs that a fitted model accepts, in each form for which it compiles different code."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.inference.shapes import LABELS, LENGTH, MOVES, Shapes
from skstruct.inference.structure import BuiltIn

WORDS = ["Ann", "met", "Bob", "in", "Oslo", "."]
TEXT = " ".join(WORDS)
TREE, LOOPS = [(0, 1), (1, 2), (2, 3)], list(itertools.combinations(range(4), 2))
_SIZES = 4, 32  # a structure's options may rule the first out
_FIXED_AXES = {LABELS: 3, LENGTH: 2, MOVES: 3}


def numbers(*shape: int) -> Any:
    return np.random.default_rng(0).normal(size=shape)


def _matrices(n_rows: int, width: int) -> list[Any]:
    dense = numbers(n_rows, width)
    return [dense, dense.astype(np.float32), sparse.csr_array(dense * (dense > 2))]


def _sequences(task: Any) -> list[Any]:
    items = task.items
    if items.attributes:
        attributes = [{name: 1.0} for name in items.attributes.names[:1] * len(WORDS)]
        return [list(zip(WORDS, attributes, strict=True)) if items.words else attributes]
    return [WORDS] if items.words else _matrices(len(WORDS), len(items.scaler.scales))


def _rows(task: Any) -> list[Any]:
    return [[TEXT]] if task.reads_texts or task.network else _matrices(1, task.n_features)


def _graphs(task: Any) -> Iterator[Any]:
    node_width, edge_width = task.widths
    for nodes, edges in itertools.product(_matrices(4, node_width), (TREE, LOOPS)):
        yield nodes, edges, numbers(len(edges), edge_width)


def _matches(task: Any) -> list[Any]:
    pairs, graph = numbers(4, 4, task.n_features), abs(numbers(4, 4, task.n_edge_features))
    return [(pairs, graph, graph) if task.n_edge_features else pairs]


def part_inputs(structure: BuiltIn, width: int, pair_width: int) -> Iterator[Any]:
    """For each size, each form of pairs and, if there are edges, a tree and a graph with loops."""
    forms = structure._pair_forms()
    has_edges = any("edges" in form for form in forms)
    fixed = _FIXED_AXES | ({LABELS: n} if (n := getattr(structure, "n_labels", None)) else {})
    for size, edges in itertools.product(_SIZES, (TREE, LOOPS)[: 1 + has_edges]):
        lengths = {
            axis: np.array([fixed.get(axis, size + axis.endswith(" + 1"))])
            for axis in structure._axes
        }
        shapes = Shapes(lengths, edges=[np.array(edges)])
        unary = numbers(*shapes.of(structure._axes)[0], width)
        if not pair_width:
            yield unary
        for form in forms if pair_width else ():
            pairs = sparse.eye_array(int(shapes.of(form).prod()), pair_width, format="csr")
            yield (unary, pairs, edges) if has_edges else (unary, pairs)


def _each_alone(inputs: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda task: [[x] for x in inputs(task)]


_BATCHES: dict[str, Callable[[Any], list[Any]]] = {
    "GraphLabeler": _each_alone(_graphs),
    "Matcher": _each_alone(_matches),
    "MultiLabel": _rows,
    "Parser": lambda task: [[WORDS], [[(word, "X") for word in WORDS]]],
    "SpanTagger": lambda task: [[TEXT if task.tokens else WORDS]],
    "StructuredModel": _each_alone(lambda task: part_inputs(task.structure, *task.widths())),
    "Tagger": _each_alone(_sequences),
    "Transducer": lambda task: [["word"]],
}


def batches_for(model: Any) -> list[Any]:
    """Each is an `X` of one example. The model's options may rule some of them out."""
    return _BATCHES[type(model).__name__](model._fitted_task())
