"""A parser whose heads, relations, tags and features all come from one network over the forms."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of, select_pieces
from skstruct.compiled.lanes import table
from skstruct.compiled.threads import Threads
from skstruct.estimators.encoded_task import EncodedTask
from skstruct.estimators.parser.factors import ArcFactors, HighOrderFactors
from skstruct.estimators.parser.inputs import is_whole, read_sentences
from skstruct.estimators.parser.partial import allowed_trees
from skstruct.estimators.parser.pruning import HeadCandidates, prune
from skstruct.estimators.parser.stages import fill_in
from skstruct.estimators.parser.task import TreeTask, check_order, space_for
from skstruct.estimators.parser.training import (
    Treebank,
    choose_relations,
    count_relations,
    read_treebank,
)
from skstruct.estimators.task import passes_for
from skstruct.formats.treebank import Arc, Word
from skstruct.inference.tree.factors import Factors, n_factors
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem, Text
from skstruct.linear.risks import make_risk
from skstruct.linear.scorer import Linear
from skstruct.linear.solvers import Defaults, State
from skstruct.validation.checks import require, require_names
from skstruct.validation.labels import label_array
from skstruct.validation.partial import is_open

if TYPE_CHECKING:
    from skstruct.neural.network import Network

HEAD_SIZES = {"width": 384, "n_layers": 1}
_MOST_CLASSES = 1000  # of tags, and of sets of features; rarer ones are never predicted
_MOST_HEADS, _REACH = 8, 14.0  # of a word's candidates; the reach is in log-odds
_NO_TARGET = -1


@dataclass(frozen=True, kw_only=True)
class EncodedProblem(Problem):
    states: Floats  # (row, width): the network's, from which relations are chosen


@dataclass(frozen=True)
class EncodedParsing(TreeTask, EncodedTask):
    order: int
    relations: list[str]
    root_relation: str
    tags: list[str]  # just "" if training had none
    features: list[str]
    network: "Network"

    def __post_init__(self) -> None:
        for names in (self.relations, [self.root_relation], self.tags, self.features):
            require_names(names, "a list of relations, tags or features")
            require(names, "a list of relations, tags or features is empty")
        sizes = _head_sizes(check_order(self.order), self.relations, self.tags, self.features)
        self.network.check_head("parser", **sizes)

    @staticmethod
    def learn(treebank: Treebank, order: int, new_network: Callable[..., "Network"]) -> TreeTask:
        relations, root = choose_relations(count_relations(treebank))
        tags, features = map(_commonest, _annotation(treebank.sentences))
        sizes = _head_sizes(order, relations, tags, features) | HEAD_SIZES
        network = new_network("parser", _forms(treebank.sentences), **sizes)
        return EncodedParsing(order, relations, root, tags, features, network)

    @property
    def can_tag(self) -> bool:
        return any(self.tags)

    def known_relations(self) -> list[str]:
        return sorted({*self.relations, self.root_relation})

    def problem(self, X: Any) -> Problem:
        texts = _forms(read_sentences(X))
        states = self.network.states(texts)
        problem = self.assemble(texts, self.network.apply(self.network.head.output, states))
        return EncodedProblem(**vars(problem), states=states)

    def assemble(self, texts: list[Text], outputs: Floats, is_training: bool = False) -> Problem:
        sizes = _sizes(texts)
        factors = np.concatenate([np.zeros((1, outputs.shape[1]), np.float32), outputs])
        slopes = np.zeros_like(factors if is_training else factors[:0])
        features: Any = ArcFactors(Factors(factors), 1 + bounds_of(sizes), slopes)
        if self.order > 1:
            candidates = HeadCandidates.create(len(factors), _MOST_HEADS, _REACH)
            prune(features, features.bounds, self.unit_scales(), candidates)
            features = HighOrderFactors(features, candidates)
        space = space_for(self.order, int(sizes.max(initial=1)))
        return Problem(space, features, sizes, texts=texts)

    def predictions(
        self, problem: Problem, decoded: Ints, examples: Ints | None = None
    ) -> list[list[Arc]]:
        assert isinstance(problem, EncodedProblem)
        examples = np.arange(len(problem)) if examples is None else examples
        network, bounds = self.network, bounds_of(problem.sizes)
        states, (cuts, rows) = problem.states, select_pieces(bounds, examples)
        above = bounds[examples].repeat(np.diff(cuts)) + np.maximum(decoded, 0)
        best = network.apply(network.head.best_relations, states[rows], states[above])
        numbers = np.where(decoded == 0, len(self.relations), best)
        names = label_array([*self.relations, self.root_relation])[numbers].tolist()
        arcs = list(map(Arc, decoded.tolist(), names))
        return [arcs[start + 1 : stop] for start, stop in itertools.pairwise(cuts.tolist())]

    def tag(self, X: Any) -> list[list[Word]]:
        sentences, network = read_sentences(X), self.network
        best = network.apply(network.head.best_tags, network.states(texts := _forms(sentences)))
        guesses = [Word("", self.tags[tag], self.features[own]) for tag, own in best.tolist()]
        spans = itertools.pairwise(bounds_of(_sizes(texts)).tolist())
        by_sentence = (guesses[start + 1 : stop] for start, stop in spans)
        return list(map(fill_in, sentences, by_sentence))

    def unit_scales(self) -> Floats:
        scales = table(*self.weights_shape(), np.float32)
        scales[:] = 1.0
        return scales

    def weights_shape(self) -> tuple[int, int]:
        return 1, n_factors(self.order)

    # Training

    def training_problem(self, X: Any, y: Any) -> Problem:
        """It has no factors. `TreeLoss` makes a problem of each batch."""
        texts = _forms(read_sentences(X))
        empty = self.assemble([], np.zeros((0, n_factors(self.order)), np.float32))
        space = space_for(self.order, max(map(len, texts), default=0) + 1)
        return self.with_truths(replace(empty, space=space, sizes=_sizes(texts), texts=texts), y)

    def side_targets(self, X: Any, y: Any) -> Ints:
        """(row, 4): the head, and the numbers of the relation, the tag and the features."""
        sentences, trees = read_treebank(X, y)
        arcs = list(itertools.chain.from_iterable(trees))
        relations = [arc.relation if is_whole(arc) and arc.head else None for arc in arcs]
        columns = [[_NO_TARGET if is_open(arc.head) else arc.head for arc in arcs]]
        known = self.relations, self.tags, self.features
        for values, names in zip((relations, *_annotation(sentences)), known, strict=True):
            numbers: dict[Any, int] = {name: number for number, name in enumerate(names)}
            columns.append([numbers.get(value, _NO_TARGET) for value in values])
        roots = bounds_of([len(tree) for tree in trees if tree])[:-1]
        return np.insert(np.array(columns, np.int64).T, roots, _NO_TARGET, axis=0)

    def defaults(self, problem: Problem) -> Defaults:
        return Defaults(0.0, 0.0, 0.0, self.passes(problem))

    def passes(self, problem: Problem) -> int:
        return passes_for(problem.sizes.sum(), scale=7000, least=10, most=60)

    def output_loss(
        self, problem: Problem, method: Method, restarts: int, threads: Threads, earlier: Any
    ) -> "TreeLoss":
        return TreeLoss(self, problem, method, restarts, threads)


class TreeLoss:
    """The `OutputLoss` of a parser, which has no linear weights to learn."""

    def __init__(
        self, task: EncodedParsing, problem: Problem, method: Method, *search: Any
    ) -> None:
        """`search` is the number of restarts, and the threads."""
        assert problem.texts is not None
        self._task, self._problem, self._method, self._search = task, problem, method, search
        self._texts, self._kept = problem.texts, np.flatnonzero(problem.sizes)
        self.importances = problem.relative_importances()[self._kept]

    def differentiate(self, examples: Ints, outputs: Floats, seed: int) -> tuple[float, Floats]:
        whole, chosen, amounts = self._problem, self._kept[examples], self.importances[examples]
        places = select_pieces(whole.examples.bounds, chosen)[1]
        truths, masks = whole.examples.truths[places], whole.masks and whole.masks.select(places)
        problem = self._task.assemble([self._texts[i] for i in chosen], outputs, is_training=True)
        if masks is not None:  # a search among pruned heads may miss every allowed tree
            arcs = Linear(getattr(problem.features, "arcs", problem.features), self.weights())
            truths = allowed_trees(problem.sizes, truths, masks, arcs)
        problem = replace(problem, truths=truths, masks=masks, task_loss=whole.task_loss)
        risk = make_risk(problem, self._method.objective, self._method.search, *self._search)
        everything = np.arange(len(problem))
        losses = risk.differentiate(everything, self.weights(), seed, amounts, risk.gradient)
        slopes = problem.scorer(self.weights()).backward(risk.gradient).arcs.slopes
        return float(losses @ amounts), slopes[1:]

    def weights(self) -> Floats:
        return self._task.unit_scales()

    def state(self) -> State:
        return {}


def _forms(sentences: list[list[Word]]) -> list[Text]:
    return [tuple(word.form for word in sentence) for sentence in sentences]


def _sizes(texts: list[Text]) -> Ints:
    return np.array([len(text) + 1 if text else 0 for text in texts], np.int64)


def _annotation(sentences: list[list[Word]]) -> tuple[list[str | None], list[str | None]]:
    """Each word's tag and its features, or `None` where it has no tag."""
    words = list(itertools.chain.from_iterable(sentences))
    return [w.upos or None for w in words], [w.feats if w.upos else None for w in words]


def _commonest(values: Iterable[str | None]) -> list[str]:
    counts = Counter(value for value in values if value is not None)
    return [value for value, _ in counts.most_common(_MOST_CLASSES)] or [""]


def _head_sizes(
    order: int, relations: list[str], tags: list[str], features: list[str]
) -> dict[str, int]:
    counts = n_factors(order), len(relations), len(tags), len(features)
    return dict(zip(("n_outputs", "n_relations", "n_tags", "n_features"), counts, strict=True))
