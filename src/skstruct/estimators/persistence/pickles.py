"""Pickles of estimators, which name no private class, so that moving one cannot break them.

What was learned goes through the schemas. All else is left to pickle: options, labels, a user's
code, and whatever attributes a user or a subclass has added.
"""

import copyreg
from typing import Any

import skstruct
from skstruct.estimators.persistence import schemas

PRIVATE_STATE = "_task", "_weights", "_evidence"  # the attributes that go through the schemas


def use_public_name(cls: type, module: str) -> None:
    """Have pickles name a class by the public module that exports it. Subclasses are unaffected."""
    name = f"{module}:{cls.__name__}"
    copyreg.pickle(cls, lambda value: (skstruct._unpickle, (name,), value.__getstate__()))


for _structure in schemas.built_in_structures().values():
    use_public_name(_structure, "skstruct.structures")


def estimator_state(model: Any) -> dict[str, Any]:
    state = {name: value for name, value in vars(model).items() if name not in PRIVATE_STATE}
    if "_task" in vars(model):
        name, task = schemas.our_class(model).__name__, model._fitted_task()
        state["_fitted"] = {
            "estimator": name,
            "task": schemas.TASKS[name].dump(task),
            "weights": schemas.dump_weights(task, model._weights),
            "evidence": schemas.GUARANTEES.dump(model._evidence),
        }
    return state


def estimator_attributes(state: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `estimator_state`. The state of an older pickle is its attributes already."""
    attributes = dict(state)
    if fitted := attributes.pop("_fitted", None):
        attributes["_task"] = task = schemas.TASKS[fitted["estimator"]].load(fitted["task"])
        attributes["_weights"] = schemas.load_weights(task, fitted["weights"])
        attributes["_evidence"] = schemas.GUARANTEES.load(fitted["evidence"])
    return attributes


def dump_training_log(log: Any) -> dict[str, Any]:
    state = schemas.TRAINING_LOG.dump(log)
    return state | {"iterations": _with_scores(state["iterations"], schemas.LABEL_SCORE.dump)}


def load_training_log(state: dict[str, Any]) -> Any:
    iterations = _with_scores(state["iterations"], schemas.LABEL_SCORE.load)
    return schemas.TRAINING_LOG.load(state | {"iterations": iterations})


def _with_scores(iterations: list[dict[str, Any]], convert: Any) -> list[dict[str, Any]]:
    """Convert the scores by label, which iterations have if there was development data."""
    return [
        own | {"scores": {label: convert(score) for label, score in own["scores"].items()}}
        if "scores" in own
        else own
        for own in iterations
    ]
