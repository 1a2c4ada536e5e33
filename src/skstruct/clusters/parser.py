"""The steps of `estimators.parser.training.learn_stages`, on shards.

The tagger, the pruner and the labeller train on all shards. Each shard jackknifes its own data.
"""

from collections import Counter
from functools import partial

from skstruct.clusters.pooling import learn_task
from skstruct.clusters.shards import Shards
from skstruct.clusters.training import ShardedTrainingSet
from skstruct.estimators.data import Data
from skstruct.estimators.parser import annotation
from skstruct.estimators.parser import training as steps
from skstruct.estimators.parser.estimator import Parser
from skstruct.estimators.parser.stages import Hashing, Labeller, Pruner, WordTagger, tagged_words
from skstruct.estimators.parser.syntax import Words
from skstruct.estimators.parser.task import Parsing, check_order
from skstruct.estimators.parser.training import Jackknifed, Plan, Treebank, run_jobs
from skstruct.estimators.tagger.estimator import Tagger
from skstruct.formats.treebank import Word
from skstruct.linear.problem import Problem
from skstruct.validation import options


def learn_parser(model: Parser, raw: Shards[Data]) -> tuple[Parsing, Shards[Problem]]:
    order, treebanks = check_order(model.order), raw.map(lambda own: steps.read_treebank(*own))
    model._check_method(order)
    n_threads, seed = options.n_threads(model.n_jobs), options.seed(model.random_state)
    counts = sum(treebanks.gather(lambda own: annotation.count(own.sentences)), Counter[str]())
    plan, folds = Plan.of(counts, order), range(steps.N_FOLDS)
    sentences = treebanks.map(Treebank.with_fields, plan.fields)
    tagging = [partial(sentences.map, steps.tag_fold, fold, seed) for fold in folds]
    tagger, *guesses = run_jobs(
        [partial(_learn_tagger, sentences, seed), *tagging], n_threads, "tags"
    )
    data = treebanks.map(steps.jackknife, sentences, tagger is not None, *guesses)

    learn_labeller = partial(_learn_labeller, data, plan.labeller_hashing(), seed)
    if order == 1:
        labeller, pruner, pruned = learn_labeller(), None, []
    else:
        hashing = plan.pruner_hashing()
        words = data.map(Jackknifed.words, hashing)
        learn_pruner = partial(_learn_pruner, words, data, hashing, seed)
        pruning = [partial(words.map, steps.prune_fold, data, hashing, k, seed) for k in folds]
        labeller, pruner, *pruned = run_jobs(
            [learn_labeller, learn_pruner, *pruning], n_threads, "relations and likely heads"
        )
    task = plan.task(tagger, pruner, labeller)
    return task, treebanks.map(steps.heads_problem, task, data, *pruned)


def _learn_tagger(sentences: Shards[list[list[Word]]], seed: int) -> WordTagger | None:
    data = sentences.map(lambda own: Data(*tagged_words(own)))
    data = data.only(data.gather(lambda own: bool(own.X)))
    if len(data) == 0:
        return None
    task, problems = learn_task(Tagger(), data)
    return steps.fit_tagger(task, ShardedTrainingSet(problems), seed)


def _learn_pruner(
    words: Shards[Words], data: Shards[Jackknifed], hashing: Hashing, seed: int
) -> Pruner:
    problems = words.map(lambda own, rest: steps.pruner_problem(own, rest.heads, hashing), data)
    return steps.fit_pruner(hashing, ShardedTrainingSet(problems), seed)


def _learn_labeller(data: Shards[Jackknifed], hashing: Hashing, seed: int) -> Labeller:
    counts = sum(data.gather(steps.count_relations), Counter[tuple[str, bool]]())
    relations, root_relation = steps.choose_relations(counts)
    examples = ShardedTrainingSet(data.map(steps.labeller_problem, hashing, relations))
    return steps.fit_labeller(hashing, relations, root_relation, examples, seed)
