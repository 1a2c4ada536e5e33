"""Training the tagger, the pruner and the labeller, and preparing the data for choosing heads.

A tagger or a pruner is nearly perfect on its own training data. So that the parser learns from
realistic mistakes, the data is jackknifed: each fold is tagged and pruned by models trained on the
others. The parser then trains on the sentences as given, and on them again with predicted tags
alone. The two use different features, since fitting noisy tags costs half a point on good ones.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.threads import Threads, stop_if_abandoned, take_ticket
from skstruct.estimators.fitting import TrainingSet
from skstruct.estimators.parser import annotation, templates
from skstruct.estimators.parser.inputs import is_whole, read_sentences, read_trees
from skstruct.estimators.parser.partial import allowed_trees, head_masks, heads_by_row
from skstruct.estimators.parser.properties import WordProperties
from skstruct.estimators.parser.pruning import HeadCandidates
from skstruct.estimators.parser.scorers import ArcFeatures
from skstruct.estimators.parser.stages import (
    Hashing,
    Labeller,
    Pruner,
    WordTagger,
    fill_in,
    relation_problem,
    tagged_words,
)
from skstruct.estimators.parser.syntax import Words
from skstruct.estimators.parser.task import Parsing, ParsingProblem
from skstruct.estimators.tagger.estimator import Tagger
from skstruct.estimators.tagger.task import Tagging
from skstruct.estimators.task import check_label_count
from skstruct.formats.treebank import Arc, Word
from skstruct.inference.targets import Masks
from skstruct.inference.tree.high_order import tree_without_sums
from skstruct.linear.methods import choose_method
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Settings
from skstruct.linear.training import train
from skstruct.progress import bar
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import UNKNOWN_LABEL, number_labels

N_FOLDS = 3
_BLOCKS_PER_FOLD = 4
_WEIGHTS_PER_WORD = 150
_BITS = range(16, 24)
_PRUNER_RATE, _PRUNER_PASSES = 0.07, 2
_LABELLER_RATE, _LABELLER_PASSES = 0.04, 3


class Treebank(NamedTuple):
    """Checked sentences, of which some may be empty."""

    sentences: list[list[Word]]
    trees: list[list[Arc]]

    def with_fields(self, fields: list[str]) -> list[list[Word]]:
        """The sentences that are not empty, with no other annotation than these fields."""
        return annotation.keep_fields(list(filter(None, self.sentences)), fields)


class Plan(NamedTuple):
    """What the size and the annotation of the data decide."""

    order: int
    fields: list[str]
    bits: int  # of the table that chooses heads; the other tables are smaller

    @staticmethod
    def of(counts: Counter[str], order: int) -> "Plan":
        bits = math.ceil(math.log2(_WEIGHTS_PER_WORD * counts["words"]))
        return Plan(order, annotation.fields_in_use(counts), min(max(bits, _BITS[0]), _BITS[-1]))

    def labeller_hashing(self) -> Hashing:
        return Hashing(templates.RELATIONS, self.bits - 5)

    def pruner_hashing(self) -> Hashing:
        return Hashing(templates.PRUNER, self.bits - 3)

    def task(self, tagger: WordTagger | None, pruner: Pruner | None, labeller: Labeller) -> Parsing:
        hashing = Hashing(templates.HEADS[self.order], self.bits)
        return Parsing(self.order, self.fields, hashing, tagger, pruner, labeller)


class Jackknifed(NamedTuple):
    """The sentences that the pruner, the labeller and the parser train on."""

    properties: WordProperties
    heads: Ints  # by row; partial trees are completed
    masks: Masks | None
    trees: list[list[Arc]]
    origins: Ints  # by sentence: its number in the treebank
    folds: Ints  # by sentence

    def words(self, hashing: Hashing) -> Words:
        return self.properties.words(hashing.views)


def read_treebank(X: Any, y: Any) -> Treebank:
    sentences = read_sentences(X)
    trees = read_trees(y, np.array(list(map(len, sentences)), int))
    check_some_examples(len(trees))
    require(any(sentences), "every sentence is empty")
    heads = [[arc.head for arc in tree] for tree in trees]
    if (masks := head_masks(heads)) is not None:  # refuse an example before anything is trained
        allowed_trees(np.array([len(own) + 1 for own in heads]), heads_by_row(heads), masks)
    return Treebank(sentences, trees)


def learn_stages(
    treebank: Treebank, order: int, n_threads: int, seed: int
) -> tuple[Parsing, ParsingProblem]:
    """The task, and the problem of choosing heads."""
    plan = Plan.of(annotation.count(treebank.sentences), order)
    sentences = treebank.with_fields(plan.fields)
    tagging = [partial(tag_fold, sentences, fold, seed) for fold in range(N_FOLDS)]
    tagger, *guesses = run_jobs(
        [partial(_learn_tagger, sentences, seed), *tagging], n_threads, "tags"
    )
    data = jackknife(treebank, sentences, tagger is not None, *guesses)

    learn_labeller = partial(_learn_labeller, data, plan.labeller_hashing(), seed)
    if order == 1:
        labeller, pruner, pruned = learn_labeller(), None, []
    else:
        hashing = plan.pruner_hashing()
        words = data.words(hashing)
        learn_pruner = partial(_learn_pruner, words, data.heads, hashing, seed)
        pruning = [partial(prune_fold, words, data, hashing, fold, seed) for fold in range(N_FOLDS)]
        labeller, pruner, *pruned = run_jobs(
            [learn_labeller, learn_pruner, *pruning], n_threads, "relations and likely heads"
        )
    task = plan.task(tagger, pruner, labeller)
    return task, heads_problem(treebank, task, data, *pruned)


def run_jobs(jobs: Sequence[Callable[[], Any]], n_threads: int, subject: str) -> list[Any]:
    """The result of each job. Each thread takes the next job as soon as it is free."""
    results, tickets = [None] * len(jobs), np.zeros(1, np.int64)

    def work(thread: int) -> None:
        while (index := take_ticket(tickets)) < len(jobs):
            stop_if_abandoned()
            results[index] = jobs[index]()
            models.advance()

    with bar(f"learning {subject}", len(jobs), "models") as models, Threads(n_threads) as threads:
        threads.on_each(work)
    return results


def fit_stage(examples: TrainingSet, learning_rate: float, passes: int, seed: int) -> Floats:
    """Weights for the margin objective, with exact search and the online solver."""
    start = examples.problem.new_weights(np.float32)
    if len(examples.problem) == 0:
        return start
    method = choose_method(examples.problem, "margin", "exact", "online")
    settings = Settings(learning_rate=learning_rate, max_iter=passes, seed=seed)
    run = examples.start(method, settings, start, 1, Threads(1))
    return train(run).weights


# The tagger


def _learn_tagger(sentences: list[list[Word]], seed: int) -> WordTagger | None:
    X, y = tagged_words(sentences)
    if not X:
        return None
    task, problem = Tagger()._learn_task(X, y)
    return fit_tagger(task, TrainingSet(problem), seed)


def fit_tagger(task: Tagging, examples: TrainingSet, seed: int) -> WordTagger:
    defaults = task.defaults(examples.problem)
    return WordTagger(task, fit_stage(examples, defaults.learning_rate, defaults.passes, seed))


def tag_fold(sentences: list[list[Word]], fold: int, seed: int) -> dict[int, list[Word]]:
    """The sentences of a fold, by number, as a tagger of all the others tags them."""
    is_held_out: Bools = _folds_of(len(sentences)) == fold
    seen, unseen = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out).tolist()
    tagger = _learn_tagger([sentences[index] for index in seen], seed)
    if tagger is None:
        return {}
    return dict(zip(unseen, tagger.tag([sentences[index] for index in unseen]), strict=True))


def jackknife(
    treebank: Treebank,
    sentences: list[list[Word]],
    has_tagger: bool,
    *tagged: dict[int, list[Word]],
) -> Jackknifed:
    """The sentences completed by their `tag_fold`, and then again with its tags alone."""
    found = {index: guess for fold in tagged for index, guess in fold.items()}
    guesses = [found.get(index, sentence) for index, sentence in enumerate(sentences)]
    properties = WordProperties([*map(fill_in, sentences, guesses), *guesses * has_tagger])
    origins = np.tile(np.flatnonzero(list(map(len, treebank.sentences))), 1 + has_tagger)
    trees = [treebank.trees[origin] for origin in origins]
    heads = [[arc.head for arc in tree] for tree in trees]
    folds = np.tile(_folds_of(len(sentences)), 1 + has_tagger)
    data = Jackknifed(properties, heads_by_row(heads), head_masks(heads), trees, origins, folds)
    if data.masks is None:
        return data
    # The pruner and the labeller need whole trees, so a model of arcs alone completes them.
    hashing = Plan.of(annotation.count(sentences), order=1).pruner_hashing()
    problem = replace(pruner_problem(data.words(hashing), data.heads, hashing), masks=data.masks)
    arcs = problem.scorer(fit_pruner(hashing, TrainingSet(problem), seed=0).weights)
    return data._replace(heads=allowed_trees(problem.sizes, data.heads, data.masks, arcs))


def _folds_of(n_sentences: int) -> Ints:
    """Long runs of sentences share a fold, since those of one document are much alike."""
    n_blocks = min(N_FOLDS * _BLOCKS_PER_FOLD, n_sentences)
    return np.arange(n_sentences) * n_blocks // n_sentences % N_FOLDS


# The pruner


def _learn_pruner(words: Words, heads: Ints, hashing: Hashing, seed: int) -> Pruner:
    return fit_pruner(hashing, TrainingSet(pruner_problem(words, heads, hashing)), seed)


def pruner_problem(words: Words, heads: Ints, hashing: Hashing) -> Problem:
    sizes = np.diff(words.bounds)
    space = tree_without_sums(int(sizes.max(initial=1)), pairs=False)
    return Problem(space, ArcFeatures(words, hashing.templates), sizes, heads)


def fit_pruner(hashing: Hashing, examples: TrainingSet, seed: int) -> Pruner:
    return Pruner(hashing, fit_stage(examples, _PRUNER_RATE, _PRUNER_PASSES, seed))


def prune_fold(
    words: Words, data: Jackknifed, hashing: Hashing, fold: int, seed: int
) -> tuple[Ints, HeadCandidates]:
    """The rows of a fold's sentences, and their candidates under a pruner of all the others."""
    seen, rows = words.select(np.flatnonzero(data.folds != fold))
    pruner = _learn_pruner(seen, data.heads[rows[1:] - 1], hashing, seed)
    unseen, rows = words.select(np.flatnonzero(data.folds == fold))
    return rows, pruner.candidates(unseen)


# The labeller


def _learn_labeller(data: Jackknifed, hashing: Hashing, seed: int) -> Labeller:
    relations, root_relation = choose_relations(count_relations(data))
    examples = TrainingSet(labeller_problem(data, hashing, relations))
    return fit_labeller(hashing, relations, root_relation, examples, seed)


def count_relations(data: Jackknifed | Treebank) -> Counter[tuple[str, bool]]:
    """By relation, and by whether its head is the root."""
    arcs = (arc for tree in data.trees for arc in tree if is_whole(arc))
    return Counter((arc.relation, not arc.head) for arc in arcs)


def choose_relations(counts: Counter[tuple[str, bool]]) -> tuple[list[str], str]:
    """The relations between words, and the commonest one to the root."""
    relations = sorted(relation for relation, is_root in counts if not is_root) or ["dep"]
    check_label_count(len(relations))
    to_root = (relation for (relation, is_root), _ in counts.most_common() if is_root)
    return relations, next(to_root, "root")


def labeller_problem(data: Jackknifed, hashing: Hashing, relations: list[str]) -> Problem:
    by_sentence = (["", *(arc.relation for arc in tree)] for tree in data.trees)
    problem, rows = relation_problem(hashing, relations, data.words(hashing), data.heads)
    truths = number_labels([[""], *by_sentence], relations)[rows]
    masks = Masks.create(truths, truths == UNKNOWN_LABEL, {})
    return problem.with_targets(np.maximum(truths, 0), masks)


def fit_labeller(
    hashing: Hashing, relations: list[str], root_relation: str, examples: TrainingSet, seed: int
) -> Labeller:
    weights = fit_stage(examples, _LABELLER_RATE, _LABELLER_PASSES, seed)
    return Labeller(hashing, relations, root_relation, weights)


# The choice of heads


def heads_problem(
    treebank: Treebank, task: Parsing, data: Jackknifed, *pruned: tuple[Ints, HeadCandidates]
) -> ParsingProblem:
    """The treebank's own sentences are only counted and hashed, so they are not pruned."""
    candidates = HeadCandidates.joined(list(pruned)) if pruned else None
    jackknifed = task.assemble(data.properties, candidates)
    jackknifed = replace(jackknifed, truths=data.heads, masks=data.masks)
    heads = [[arc.head for arc in tree] for tree in treebank.trees]
    truths, masks = task.encode(heads)[0], task.masks(heads)
    problem = task.assemble(WordProperties(task.as_trained(treebank.sentences)), None)
    return replace(problem, truths=truths, masks=masks, jackknifed=(jackknifed, data.origins))
