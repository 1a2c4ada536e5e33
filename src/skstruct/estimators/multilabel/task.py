"""What a multi-label model knows besides its weights: scaling, labels and their number."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.estimators.multilabel.inputs import (
    indicator_rows,
    label_lists,
    read_features,
    read_indicator_rows,
)
from skstruct.estimators.task import Tallies, ThresholdTask, check_label_count
from skstruct.inference.shortlist import Shortlisted
from skstruct.inference.subset import Subset
from skstruct.inference.targets import Masks
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.linear.sparse_weights import MANY_LABELS, SparseWeights, raised
from skstruct.metrics.reports import f1_by_example
from skstruct.validation import options
from skstruct.validation.checks import require, require_names
from skstruct.validation.labels import UNKNOWN_LABEL
from skstruct.validation.matrices import (
    Matrix,
    in_column_order,
    well_formed,
)
from skstruct.wording import counted

_LEAST_SHORTLIST = 32


@dataclass(frozen=True)
class Labelling(ThresholdTask):
    reads_texts: ClassVar[bool] = False

    scaler: Scaler
    n_labels: int
    cardinality: tuple[int, int | None]
    pairs: bool
    feature_names: list[str] | None
    label_names: list[str] | None
    gives_lists: bool | None = None  # of the names of labels, as it was trained on
    shortlist: int | None = None  # how many labels local search considers, if not all

    def __post_init__(self) -> None:
        check_label_count(options.count("the number of labels", self.n_labels))
        least, _ = options.size_range(self.cardinality)
        require(
            least <= self.n_labels,
            f"cardinality {least} needs more than {counted(self.n_labels, 'label')}",
        )
        require(isinstance(self.pairs, bool), f"pairs must be True or False, not {self.pairs!r}")
        if self.shortlist is not None:
            options.count("the length of the shortlist", self.shortlist)
        require(self.label_names or not self.gives_lists, "the names of labels are missing")
        for names, count in (
            (self.feature_names, self.n_features),
            (self.label_names, self.n_labels),
        ):
            if names is not None:
                require_names(names, "the list of columns")
                require(len(names) == count, "the names do not match the columns")

    @property
    def takes_sparse_weights(self) -> bool:
        return self.shortlist is not None or not self.pairs

    @property
    def n_features(self) -> int:
        return len(self.scaler.scales)

    @property
    def n_columns(self) -> int:
        """The features and the bias. The weights of pairs follow theirs."""
        return self.n_features + 1

    def problem(self, X: Any) -> Problem:
        matrix = read_features(in_column_order(X, self.feature_names, "X"))
        if (width := matrix.shape[1]) != self.n_features:  # in scikit-learn's words
            expected = f"MultiLabel is expecting {self.n_features} features as input"
            raise ValueError(f"X has {width} features, but {expected}")
        return self.assemble(matrix)

    def assemble(self, matrix: Matrix) -> Problem:
        n_examples = matrix.shape[0]
        rows = self.scaler.rows([matrix], np.ones((n_examples, 1)), are_first=False)
        return Problem(
            self.spaces.get(None, lambda: self.space(np.ones((2, self.n_labels)))),
            NodeFeatures(
                rows, np.arange(n_examples + 1), self.n_labels, self.pairs, is_ordered=False
            ),
            np.full(n_examples, self.n_labels),
            bias_row=self.n_features,
        )

    def space(self, costs: Floats) -> Subset | Shortlisted:
        least, most = options.size_range(self.cardinality)
        whole = Subset.create(costs, least=least, most=most, pairs=self.pairs)
        return Shortlisted.create(whole, self.shortlist) if self.pairs and self.shortlist else whole

    def outputs(self, decoded: Ints, sizes: Ints) -> Ints:
        return decoded.reshape(len(sizes), self.n_labels).astype(int)

    def predictions(self, problem: Problem, decoded: Ints, examples: Ints | None = None) -> Any:
        if not self.gives_lists:
            return super().predictions(problem, decoded, examples)
        names, rows = self.label_names or [], decoded.reshape(-1, self.n_labels)
        return [[names[label] for label in row.nonzero()[0].tolist()] for row in rows]

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> Floats:
        return values.reshape(-1, self.n_labels)

    def label_scores(self, problem: Problem, weights: Floats, predicted: Any) -> Floats:
        """(example, label): what each label adds to the score, given the others predicted."""
        assert isinstance(problem.features, NodeFeatures)
        nodes = problem.features.nodes
        if isinstance(weights, SparseWeights):
            scores = weights.after(nodes, len(problem))
            if self.pairs:
                chosen = sparse.csr_array(self.as_rows(predicted), dtype=np.float32)
                upper = weights.matrix(self.n_columns)
                scores += (chosen @ upper).toarray() + (upper @ chosen.T).toarray().T
            return scores
        scores = nodes.times(weights[: self.n_columns, : self.n_labels])
        if self.pairs:
            scores = scores + self.as_rows(predicted) @ self.pair_weights(weights)
        return np.asarray(scores)

    def pair_weights(self, weights: Floats) -> Floats:
        upper = np.zeros((self.n_labels, self.n_labels))
        if self.pairs:
            upper = np.triu(weights[self.n_columns :, : self.n_labels], 1)
        return upper + upper.T

    def with_threshold(self, weights: Floats, threshold: float) -> Floats:
        return raised(weights, [self.n_features], list(range(self.n_labels)), -threshold)

    def as_rows(self, y: Any) -> Any:
        if self.label_names and (lists := label_lists(y, allow_empty=True)) is not None:
            return indicator_rows(lists, self.label_names)
        return y

    def check_truths(self, y: Any, problem: Problem) -> Ints:
        y = self.as_rows(y)
        y = in_column_order(well_formed(y, "y"), self.label_names, "y")
        truths = read_indicator_rows(y, len(problem)).astype(np.int32)
        fits = truths.shape[1] == self.n_labels
        require(
            fits, f"y has {counted(truths.shape[1], 'label')}, but the model has {self.n_labels}"
        )
        return truths

    def encode(self, truths: Ints) -> tuple[Ints, Bools]:
        least, most = options.size_range(self.cardinality)
        smallest, largest = (truths == 1).sum(axis=1), (truths != 0).sum(axis=1)
        is_possible = (least <= largest) & (smallest <= (most or self.n_labels))
        return np.maximum(truths.ravel(), 0), is_possible

    def masks(self, truths: Ints) -> Masks | None:
        return Masks.create(truths.ravel(), truths.ravel() == UNKNOWN_LABEL, {})

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> Floats:
        return cells.reshape(-1, self.n_labels)

    def tallies(self, problem: Problem, truths: Ints, predicted: Ints) -> Tallies:
        is_known, predicted = truths != UNKNOWN_LABEL, self.as_rows(predicted)
        is_used = is_known.any(axis=1)
        return Tallies(f1_by_example(truths == 1, (predicted == 1) & is_known) * is_used, is_used)

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.05 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=1 / norm, passes=20)

    def weights_shape(self) -> tuple[int, int]:
        return self.n_columns + self.pairs * self.n_labels, self.n_labels


def shortlist_for(truths: Ints) -> int | None:
    """With many labels, twice the largest set, so that wrong labels can compete with all of it."""
    if truths.shape[1] <= MANY_LABELS:
        return None
    return max(2 * int((truths == 1).sum(axis=1).max(initial=0)), _LEAST_SHORTLIST)
