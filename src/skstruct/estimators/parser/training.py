"""Training the stages around the choice of heads, and preparing the data for that choice.

A tagger or a pruner is nearly perfect on its own training data. So that the parser learns what
their mistakes are like, each training sentence is tagged and pruned by a model that never saw it.
On a cluster, each shard makes those models for itself. The parser then trains on the sentences as
given, and on them again with predicted tags alone. The two use different features, for fitting
noisy tags would cost half a point on good ones.
"""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Bools, Ints
from skstruct.estimators.parser import annotation, templates
from skstruct.estimators.parser.atoms import Atoms
from skstruct.estimators.parser.labeller import Labeller
from skstruct.estimators.parser.pruner import Pruner
from skstruct.estimators.parser.scorers import HeadCandidates
from skstruct.estimators.parser.stages import N_FOLDS, Hashing, Parsed, Trainer, folds_of
from skstruct.estimators.parser.tagging import WordTagger, fill_in
from skstruct.estimators.parser.task import Parsing, ParsingProblem, heads_by_row
from skstruct.formats.treebank import Arc, Word
from skstruct.linear.problem import Problem

_WEIGHTS_PER_WORD = 150
_BITS = range(16, 24)


class Treebank(NamedTuple):
    """Checked sentences, of which some may be empty."""

    sentences: list[list[Word]]
    trees: list[list[Arc]]

    def kept(self) -> Ints:
        return np.flatnonzero(list(map(len, self.sentences)))


class _Rehearsal(NamedTuple):
    """What the later stages train on."""

    atoms: Atoms
    heads: Ints
    trees: list[list[Arc]]
    origins: Ints  # the sentence of the treebank behind each of these
    folds: Ints

    def parsed(self, hashing: Hashing) -> Parsed:
        return Parsed(self.atoms.words(hashing.views), self.heads, self.trees)


def learn_stages(
    treebanks: Shards[Treebank], order: int, trainer: Trainer
) -> tuple[Parsing, Shards[Problem]]:
    """The task, and the problem of choosing heads."""
    counts = sum(treebanks.gather(lambda own: annotation.count(own.sentences)), Counter[str]())
    fields, wanted = annotation.fields_in_use(counts), _WEIGHTS_PER_WORD * counts["words"]
    bits = min(max(math.ceil(math.log2(wanted)), _BITS[0]), _BITS[-1])
    sentences = treebanks.map(lambda own: annotation.keep_fields([*filter(None, own[0])], fields))
    held_out = [partial(sentences.map, _tag_fold, fold, trainer) for fold in range(N_FOLDS)]
    tagger, *guesses = trainer.run([partial(WordTagger.learn, sentences, trainer), *held_out])
    rehearsals = treebanks.map(_rehearse, sentences, tagger is not None, *guesses)

    def learn_labeller() -> Labeller:
        hashing = Hashing(templates.RELATIONS, bits - 5)
        return Labeller.learn(hashing, rehearsals.map(_Rehearsal.parsed, hashing), trainer)

    if order == 1:
        labeller, pruner, pieces = learn_labeller(), None, []
    else:
        hashing = Hashing(templates.PRUNER, bits - 3)
        parsed, folds = (
            rehearsals.map(_Rehearsal.parsed, hashing),
            rehearsals.map(lambda own: own.folds),
        )
        pruning = [
            partial(parsed.map, _prune_fold, folds, fold, hashing, trainer)
            for fold in range(N_FOLDS)
        ]
        learn_pruner = partial(Pruner.learn, hashing, parsed, trainer)
        labeller, pruner, *pieces = trainer.run([learn_labeller, learn_pruner, *pruning])
    task = Parsing(order, fields, Hashing(templates.HEADS[order], bits), tagger, pruner, labeller)
    return task, treebanks.map(_assemble, task, rehearsals, *pieces)


def _tag_fold(sentences: list[list[Word]], fold: int, trainer: Trainer) -> dict[int, list[Word]]:
    """The sentences of a fold, as a tagger of all the others would tag them."""
    is_held_out: Bools = folds_of(len(sentences)) == fold
    seen, unseen = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out).tolist()
    tagger = WordTagger.learn(Shards([[sentences[index] for index in seen]]), trainer)
    if tagger is None:
        return {}
    return dict(zip(unseen, tagger.tag([sentences[index] for index in unseen]), strict=True))


def _rehearse(
    treebank: Treebank, sentences: list[list[Word]], has_tagger: bool, *folds: dict[int, list[Word]]
) -> _Rehearsal:
    found = {index: guess for fold in folds for index, guess in fold.items()}
    guesses = [found.get(index, sentence) for index, sentence in enumerate(sentences)]
    atoms = Atoms([*map(fill_in, sentences, guesses), *(guesses if has_tagger else [])])
    origins = np.tile(treebank.kept(), 1 + has_tagger)
    trees = [treebank.trees[origin] for origin in origins]
    heads = heads_by_row([[arc.head for arc in tree] for tree in trees])
    return _Rehearsal(
        atoms, heads, trees, origins, np.tile(folds_of(len(sentences)), 1 + has_tagger)
    )


def _prune_fold(
    parsed: Parsed, folds: Ints, fold: int, hashing: Hashing, trainer: Trainer
) -> tuple[Ints, HeadCandidates]:
    """The rows of a fold's sentences, and their candidates under a pruner of all the others."""
    seen, rows = parsed.words.select(np.flatnonzero(folds != fold))
    pruner = Pruner.learn(hashing, Shards([Parsed(seen, parsed.heads[rows[1:] - 1], [])]), trainer)
    unseen, rows = parsed.words.select(np.flatnonzero(folds == fold))
    return rows, pruner.candidates(unseen)


def _assemble(
    treebank: Treebank, task: Parsing, rehearsal: _Rehearsal, *pieces: tuple[Ints, HeadCandidates]
) -> ParsingProblem:
    """The sentences themselves serve only to be counted and hashed, so they are not pruned."""
    candidates = HeadCandidates.joined(list(pieces)) if pieces else None
    rehearsed = replace(task.assemble(rehearsal.atoms, candidates), truths=rehearsal.heads)
    truths, _ = task.encode([[arc.head for arc in tree] for tree in treebank.trees])
    problem = task.assemble(Atoms(task.as_trained(treebank.sentences)), None)
    return replace(problem, truths=truths, rehearsal=(rehearsed, rehearsal.origins))
