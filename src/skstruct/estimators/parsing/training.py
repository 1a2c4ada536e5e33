"""Training the stages around the choice of heads, and preparing the data for that choice.

A tagger or a pruner is nearly perfect on its own training data. So that the parser learns what
their mistakes are like, each training sentence is tagged and pruned by a model that never saw it.
The parser then trains on the sentences as given, and on them again with predicted tags alone.
The two use different features, for fitting noisy tags would cost half a point on good ones.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.estimators.parsing import annotation, templates
from skstruct.estimators.parsing.labeller import Labeller
from skstruct.estimators.parsing.pruner import Pruner
from skstruct.estimators.parsing.stages import N_FOLDS, Hashing, Trainer, folds_of
from skstruct.estimators.parsing.tagging import WordTagger, fill_in
from skstruct.estimators.parsing.task import Parsing, heads_by_row
from skstruct.features.pruning import Candidates
from skstruct.features.syntax import Words
from skstruct.formats.treebank import Arc, Word
from skstruct.inputs.atoms import Atoms
from skstruct.learning.problem import Problem

_WEIGHTS_PER_WORD = 150
_BITS = range(16, 24)


def learn_stages(
    sentences: list[list[Word]], trees: list[list[Arc]], order: int, trainer: Trainer
) -> tuple[Parsing, Problem, Ints]:
    """The task; the problem of choosing heads; and the sentence behind each of its examples."""
    fields = annotation.fields_in_use(sentences)
    sentences = annotation.keep_fields(sentences, fields)
    wanted = math.ceil(math.log2(_WEIGHTS_PER_WORD * sum(map(len, sentences))))
    bits, folds = min(max(wanted, _BITS[0]), _BITS[-1]), folds_of(len(sentences))
    tagger, guesses = _learn_tagger(sentences, folds, trainer)
    again = np.arange(len(sentences) if tagger else 0)
    origins = np.concatenate([np.arange(len(sentences)), again])
    atoms = Atoms([*map(fill_in, sentences, guesses), *(guesses[index] for index in again)])
    trees = [trees[origin] for origin in origins]
    heads = heads_by_row([[arc.head for arc in tree] for tree in trees])

    def learn_labeller() -> Labeller:
        hashing = Hashing(templates.RELATIONS, bits - 5)
        return Labeller.learn(hashing, atoms.words(hashing.views), heads, trees, trainer)

    pruner = candidates = None
    if order == 1:
        labeller = learn_labeller()
    else:
        jobs = _PruningJobs(Hashing(templates.PRUNER, bits - 3), atoms, heads, trainer)
        held_out = [
            functools.partial(jobs.prune, folds[origins] == fold) for fold in range(N_FOLDS)
        ]
        labeller, pruner, *pieces = trainer.run([learn_labeller, jobs.learn, *held_out])
        candidates = Candidates.joined(pieces)
    task = Parsing(order, fields, Hashing(templates.HEADS[order], bits), tagger, pruner, labeller)
    return task, replace(task.assemble(atoms, candidates), truths=heads), origins


def _learn_tagger(
    sentences: list[list[Word]], folds: Ints, trainer: Trainer
) -> tuple[WordTagger | None, list[list[Word]]]:
    """A tagger, and each sentence as a tagger that never saw it would tag it."""
    guesses = list(sentences)

    def tag_fold(fold: int) -> None:
        tagger = WordTagger.learn([sentences[i] for i in np.flatnonzero(folds != fold)], trainer)
        held_out = np.flatnonzero(folds == fold)
        if tagger is not None:
            for index, guess in zip(
                held_out, tagger.tag([sentences[i] for i in held_out]), strict=True
            ):
                guesses[index] = guess

    whole = functools.partial(WordTagger.learn, sentences, trainer)
    tagger, *_ = trainer.run([whole, *(functools.partial(tag_fold, f) for f in range(N_FOLDS))])
    return tagger, guesses


class _PruningJobs:
    def __init__(self, hashing: Hashing, atoms: Atoms, heads: Ints, trainer: Trainer) -> None:
        self._hashing, self._heads, self._trainer = hashing, heads, trainer
        self._words: Words = atoms.words(hashing.views)

    def learn(self) -> Pruner:
        return Pruner.learn(self._hashing, self._words, self._heads, self._trainer)

    def prune(self, is_held_out: np.ndarray) -> tuple[Ints, Candidates]:
        """The rows of some sentences, and their candidates under a pruner of all the others."""
        seen, rows = self._words.select(np.flatnonzero(~is_held_out))
        pruner = Pruner.learn(self._hashing, seen, self._heads[rows[1:] - 1], self._trainer)
        unseen, rows = self._words.select(np.flatnonzero(is_held_out))
        return rows, pruner.candidates(unseen)
