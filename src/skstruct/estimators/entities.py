"""Confidence and distortion by whole entities, for the tasks whose outputs mark them."""

import itertools
from abc import abstractmethod
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats
from skstruct.estimators.task import Task
from skstruct.guarantees import platt
from skstruct.metrics import Span

_LEAST_DOUBT = 1e-7  # marginals are no more precise


class EntityTask(Task):
    @property
    @abstractmethod
    def has_entities(self) -> bool: ...

    @abstractmethod
    def entities(self, output: Any) -> list[Span]:
        """Those of a prediction, or of a checked true output."""

    @abstractmethod
    def entity_marginals(self, output: Any, marginals: Any) -> list[float]:
        """For each entity of a prediction, its probability under the model, or an estimate."""


def finds_entities(task: Task) -> bool:
    return isinstance(task, EntityTask) and task.has_entities


def entity_distortions(task: EntityTask, truths: Any, predicted: Any) -> Floats:
    """1 − F1 for each example, and 0 where neither side has an entity."""
    sides = (map(set, map(task.entities, outputs)) for outputs in (truths, predicted))
    return np.array([len(a ^ b) / max(len(a) + len(b), 1) for a, b in zip(*sides, strict=True)])


def fit_curve(task: EntityTask, truths: Any, predicted: Any, marginals: Any) -> list[float]:
    """The curve that turns the log-odds of marginals into those of being right."""
    scores = itertools.chain.from_iterable(map(task.entity_marginals, predicted, marginals))
    pairs = zip(map(set, map(task.entities, truths)), map(task.entities, predicted), strict=True)
    is_right = np.array([span in true for true, spans in pairs for span in spans], float)
    return platt.platt_curve(_log_odds(list(scores)), is_right)


def on_curve(curve: list[float], probabilities: list[float]) -> Floats:
    return platt.on_curve(curve, _log_odds(probabilities))


def _log_odds(probabilities: list[float]) -> Floats:
    log_odds: Floats = scipy.special.logit(np.clip(probabilities, _LEAST_DOUBT, 1 - _LEAST_DOUBT))
    return log_odds
