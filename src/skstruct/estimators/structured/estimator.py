"""The estimator of built-in structures and of a user's own."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from skstruct.compiled.arrays import Floats
from skstruct.estimators.base import Estimator, read_only
from skstruct.estimators.structured.own import PlainTask
from skstruct.estimators.structured.parts import BuiltInTask, CompiledTask
from skstruct.estimators.structured.tables import TablesTask
from skstruct.inference.structure import BuiltIn
from skstruct.linear.problem import Problem
from skstruct.structures.own import CompiledStructure, Structure
from skstruct.structures.tables import is_tabled
from skstruct.validation.checks import as_examples, check_same_count, check_some_examples, describe

Structuring: TypeAlias = BuiltInTask | PlainTask | CompiledTask | TablesTask

_TASKS = {BuiltIn: BuiltInTask, Structure: PlainTask, CompiledStructure: CompiledTask}


@dataclass(repr=False, eq=False)
class StructuredModel(Estimator[Structuring]):
    """Learns one vector of weights to predict a structure: ours, or your own.

    structure
        One from `skstruct.structures`, such as `Trees()`, or an instance of your subclass of
        `Structure` or `CompiledStructure`. It says what one `x` and one `y` are.
        Examples may differ in size, and features are used as given, without scaling.
    predict_restarts
        By default at most 100 for our structures, and 20 for your own.
    """

    structure: BuiltIn | Structure | CompiledStructure = field(kw_only=False)

    def _learn_task(self, X: Any, y: Any) -> tuple[Structuring, Problem]:
        task_class, X, y = _task_class(self.structure), as_examples(X, "X"), as_examples(y, "y")
        check_some_examples(len(X))
        check_same_count(len(X), len(y))
        if task_class is CompiledTask and is_tabled(self.structure, X[0]):
            task_class = TablesTask
        task, problem = task_class.learn(self.structure, X, y)
        truths = task.check_truths(y, problem)
        return task, task.with_targets(problem, task.encode(truths)[0], task.masks(truths))

    def _changed_options(self, task: Structuring) -> list[str]:
        return ["structure"] * (repr(self.structure) != repr(task.structure))

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """One less the mean distortion, over what is known of each output."""
        return self._score(X, y, sample_weight)

    @property
    def coef_(self) -> Floats:
        """The weights of the features; for our structures, of those of single parts."""
        return read_only(self._learned("coef_").coefficients(self._weights)[0])

    @property
    def pair_coef_(self) -> Floats:
        """The weights of the features of pairs, such as transitions or edges."""
        return read_only(self._learned("pair_coef_").coefficients(self._weights)[1])

    @property
    def feature_names_(self) -> list[Any]:
        """What each of `coef_` weighs, for a `Structure` whose `features` gives dicts.

        With a `Table`, each is `(table, feature, *labels)`, where a feature is a name or a column.
        """
        if (names := self._learned("feature_names_").feature_names()) is None:
            raise AttributeError("feature_names_ is available only where features have names")
        return list(names)


def _task_class(structure: Any) -> Any:
    for base, task_class in _TASKS.items():
        if isinstance(structure, base):
            return task_class
    raise ValueError(
        "structure must be one such as Trees(), or an instance of your subclass of Structure or "
        f"CompiledStructure, not {describe(structure)}"
    )
