"""What a run of training takes and gives."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeAlias

from skstruct.estimators.evidence import Evidence
from skstruct.estimators.predictor import T
from skstruct.estimators.task import Task, check_held_out
from skstruct.linear.problem import Problem
from skstruct.linear.training import Record, Trained

Callback: TypeAlias = Callable[[Record], object] | None


class Dev(NamedTuple):
    """Development data, checked and encoded."""

    problem: Problem
    truths: Any

    @staticmethod
    def read(task: Task, dev: tuple[Any, Any] | None) -> "Dev | None":
        if dev is None:
            return None
        if not isinstance(dev, tuple | list) or len(dev) != 2:
            raise ValueError("dev must be a pair (X_dev, y_dev)")
        try:
            return Dev(*check_held_out(task, *dev))
        except ValueError as error:
            raise ValueError(f"in the development data: {error}") from None


class Fitted(NamedTuple, Generic[T]):
    task: T
    trained: Trained
    settings: dict[str, Any]
    evidence: Evidence
