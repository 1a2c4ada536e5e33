"""A fitted model, held as CRFsuite holds one: a list of features, each with a weight."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compat.data import Sequences, chain_problem, lengths_of
from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.lanes import table
from skstruct.compiled.threads import Threads
from skstruct.estimators.task import check_labels
from skstruct.formats.crfsuite_model import CrfsuiteModel, crfsuite_size, parse_crfsuite_model
from skstruct.formats.errors import FormatError, StrPath
from skstruct.inference.search import Argmax
from skstruct.linear.attributes import Attributes
from skstruct.linear.prediction import decode, marginals
from skstruct.linear.problem import Problem
from skstruct.validation.checks import require, require_array
from skstruct.validation.labels import label_array

Pairs = dict[tuple[Any, Any], float]


@dataclass(frozen=True)
class FeatureList:
    """The cells of the engine's table that have weights: attributes' rows, then labels' rows."""

    attributes: Attributes
    labels: list[Any]
    cells: Ints  # flat indices, ascending

    def __post_init__(self) -> None:
        check_labels(self.labels)
        require_array(self.cells, "the list of features", "i", [len(self.cells)])
        n_cells = (len(self.attributes.names) + len(self.labels)) * len(self.labels)
        fenced = np.concatenate([[-1], self.cells, [n_cells]])
        is_valid = self.cells.itemsize == 8 and (fenced[:-1] < fenced[1:]).all()
        require(is_valid, "a feature is out of range or out of order")

    def weights_shape(self) -> tuple[int, int]:
        return len(self.cells), 1


@dataclass(frozen=True)
class Model:
    features: FeatureList
    weights: Floats  # one for each feature

    @classmethod
    def from_table(cls, attributes: Attributes, labels: list[Any], weights: Floats) -> "Model":
        """Keep the weights that are not 0, and the attributes that have one."""
        is_kept = np.count_nonzero(weights, axis=1) > 0
        is_kept[len(attributes.names) :] = True
        names = list(itertools.compress(attributes.names, is_kept.tolist()))
        flat = weights[is_kept, : len(labels)].ravel()
        cells = np.flatnonzero(flat)
        return cls(FeatureList(Attributes(names), labels, cells), flat[cells].astype(np.float64))

    @classmethod
    def from_crfsuite(cls, data: bytes, path: StrPath) -> "Model":
        """From the content of the file at `path`."""
        attributes, labels, cells, weights = parse_crfsuite_model(data, path)
        try:
            return cls(FeatureList(Attributes(attributes), labels, cells), weights)
        except ValueError as error:
            raise FormatError(path, str(error)) from None

    def to_crfsuite(self) -> CrfsuiteModel:
        cells, weights = np.asarray(self.features.cells, np.int64), np.asarray(self.weights, float)
        return CrfsuiteModel(self.attributes, self.labels, cells, weights)

    @property
    def attributes(self) -> list[str]:
        return self.features.attributes.names

    @property
    def labels(self) -> list[Any]:
        return self.features.labels

    @cached_property
    def table(self) -> Floats:
        """The engine's table, and a last row of zeros for attributes that are not known."""
        weights = table(len(self.attributes) + len(self.labels) + 1, len(self.labels))
        weights[np.divmod(self.features.cells, len(self.labels))] = self.weights
        return weights

    @cached_property
    def state_features(self) -> Pairs:
        return self._pairs(self.attributes, first_row=0)

    @cached_property
    def transitions(self) -> Pairs:
        return self._pairs(self.labels, first_row=len(self.attributes))

    def _pairs(self, sources: list[Any], first_row: int) -> Pairs:
        rows, columns = np.divmod(self.features.cells, len(self.labels))
        chosen = slice(*np.searchsorted(rows, [first_row, first_row + len(sources)]))
        firsts = label_array(sources)[rows[chosen] - first_row]
        pairs = zip(firsts, label_array(self.labels)[columns[chosen]], strict=True)
        return dict(zip(pairs, self.weights[chosen].tolist(), strict=True))

    def size(self) -> int:
        return crfsuite_size(self.attributes, list(map(str, self.labels)), len(self.weights))

    def problem(self, sequences: Sequences) -> Problem:
        items = self.features.attributes.matrix(sequences)
        return chain_problem(items, lengths_of(sequences), len(self.labels))

    def tag(self, sequences: Sequences, threads: Threads) -> Sequences:
        return best_labels(self.problem(sequences), self.table, self.labels, threads)

    def marginals(self, sequences: Sequences, threads: Threads) -> Sequences:
        """For each item, a dict of each label's probability."""
        problem, labels = self.problem(sequences), self.labels
        rows = marginals(problem, self.table, threads).cells.reshape(-1, len(labels)).tolist()
        return _split([dict(zip(labels, row, strict=True)) for row in rows], problem.sizes)


def best_labels(
    problem: Problem, weights: Floats, labels: list[Any], threads: Threads
) -> Sequences:
    decoded = decode(problem, weights, Argmax(), threads, seed=0)
    return _split(label_array(labels)[decoded].tolist(), problem.sizes)


def _split(items: list[Any], lengths: Ints) -> Sequences:
    return [items[start:stop] for start, stop in itertools.pairwise(bounds_of(lengths).tolist())]
