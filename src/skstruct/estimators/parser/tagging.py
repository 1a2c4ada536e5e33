"""The parser's own tagger, for words that come without tags or without morphology."""

import functools
from dataclasses import dataclass
from typing import Any

from skstruct.clusters.data import Data
from skstruct.clusters.problem import as_one
from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Floats
from skstruct.estimators.parser.atoms import syntactic_features
from skstruct.estimators.parser.stages import Sentences, Trainer, best_outputs, check_weights
from skstruct.estimators.tagger.estimator import Tagger
from skstruct.estimators.tagger.task import Tagging
from skstruct.formats.treebank import Word
from skstruct.validation.checks import require_names


@dataclass(frozen=True)
class WordTagger:
    """Predicts a tag together with the features that matter most to syntax."""

    task: Tagging
    weights: Floats

    def __post_init__(self) -> None:
        require_names(self.task.labels, "the list of tags")
        check_weights(self.weights, *self.task.weights_shape(), "tagger")

    @classmethod
    def learn(cls, sentences: Shards[list[list[Word]]], trainer: Trainer) -> "WordTagger | None":
        """Learn from the sentences that are wholly tagged, if there are any."""
        data = sentences.map(_tagged)
        data = data.only(data.gather(lambda own: bool(own.X)))
        if not data.values:
            return None
        task, problems = Tagger()._learn_apart(data)
        problem = as_one(problems)
        advice = task.advice(problem)
        return cls(task, trainer.fit(problem, advice.learning_rate, advice.passes))

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "WordTagger":
        return cls(Tagger._restore_task(state["task"]), state["weights"])

    def tag(self, sentences: Sentences) -> list[list[Word]]:
        """What can be told from the forms alone."""
        forms = _forms(sentences)
        problem = self.task.problem(forms)
        tags = self.task.outputs(best_outputs(problem, self.weights), problem.sizes)
        return [
            [Word(form, *tag.rsplit("\t", 1)) for form, tag in zip(*pair, strict=True)]
            for pair in zip(forms, tags, strict=True)
        ]

    def complete(self, sentences: list[list[Word]]) -> list[list[Word]]:
        places = [place for place, sentence in enumerate(sentences) if self._could_add(sentence)]
        completed = list(sentences)
        if places:
            for place, guess in zip(places, self.tag([sentences[i] for i in places]), strict=True):
                completed[place] = fill_in(sentences[place], guess)
        return completed

    def _could_add(self, sentence: list[Word]) -> bool:
        if not all(word.upos for word in sentence):
            return True
        return self._knows_features and not any(word.feats for word in sentence)

    @functools.cached_property
    def tags(self) -> set[str]:
        return {label.rpartition("\t")[0] for label in self.task.labels}

    @functools.cached_property
    def _knows_features(self) -> bool:
        return any(not label.endswith("\t") for label in self.task.labels)


def fill_in(sentence: list[Word], guesses: list[Word]) -> list[Word]:
    """Guessed tags where there are none, and guessed features if the sentence has none at all."""
    has_features = any(word.feats for word in sentence)
    return [
        word._replace(upos=guess.upos, feats=word.feats if has_features else guess.feats)
        if word.upos in ("", guess.upos)
        else word
        for word, guess in zip(sentence, guesses, strict=True)
    ]


def _tagged(sentences: Sentences) -> Data:
    tagged = [sentence for sentence in sentences if all(word.upos for word in sentence)]
    return Data(_forms(tagged), [list(map(_label, sentence)) for sentence in tagged])


def _label(word: Word) -> str:
    return f"{word.upos}\t{syntactic_features(word.feats)}"


def _forms(sentences: Sentences) -> list[list[str]]:
    return [[word.form for word in sentence] for sentence in sentences]
