"""What a model file says of an estimator."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any

from skstruct.compiled.lanes import table
from skstruct.estimators.costs import UNSAVED_LOSS
from skstruct.estimators.evidence import Evidence
from skstruct.estimators.guarantor import Guarantor
from skstruct.estimators.plain_data import from_plain, to_plain
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.model_file import read_model, write_model
from skstruct.linear.training import Trained
from skstruct.validation import options
from skstruct.validation.checks import require, require_array


def save(model: Any, path: StrPath) -> None:
    """Options that hold a user's code are named in the file, and must be passed to `load`.

    The task's `own_code()` gives them, if it has any. Its fields of the same names are not saved.
    """
    code = _own_code(model._task)
    params = model.get_params(deep=False)
    params |= {name: _without_code(params[name]) for name in code}
    task = {field.name: getattr(model._task, field.name) for field in fields(model._task)}
    if not isinstance(params["random_state"], Integral):
        params["random_state"] = None  # the seed that it gave is among the settings
    if params["loss"] is not None:
        params["loss"] = UNSAVED_LOSS
    ours: Any = next(cls for cls in type(model).__mro__ if cls.__module__.startswith("skstruct."))
    state = {
        "estimator": ours.__name__,
        "params": {name: params[name] for name in ours._get_param_names() if name in params},
        "task": task | dict.fromkeys(code),
        "code": code,
        "weights": model._weights[:, : model._task.weights_shape()[1]],
        "settings": model.settings_,
        "history": model.history_,
        "best_epoch": model.best_epoch_,
        "metadata": model.metadata_,
        "evidence": model._evidence,
    }
    arrays: dict[str, Any] = {}
    write_model(path, to_plain(state, arrays), arrays)


def load(path: StrPath, estimators: Callable[[str], Any], code: Mapping[str, Any]) -> Any:
    """Rebuild the estimator of the saved name, checking all that compiled code will trust."""
    header, arrays = read_model(path)
    try:
        state = from_plain(header, arrays)
        _check_code(path, state.get("code", {}), code)
        for name, given in code.items():
            option = _with_code(path, name, state["params"][name], given)
            state["params"][name] = state["task"][name] = option
        model = _rebuild(state, estimators(state["estimator"]))
        if code:
            _warn_of_other_code(state["code"], model._task)
        return model
    except FormatError:
        raise
    except KeyError as error:
        raise FormatError(path, f"the model is not valid: {error} is missing or unknown") from error
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FormatError(path, f"the model is not valid: {error}") from error


def _own_code(task: Any) -> dict[str, str]:
    return task.own_code() if hasattr(task, "own_code") else {}


def _warn_of_other_code(saved: Mapping[str, str], task: Any) -> None:
    for name, shown in _own_code(task).items():
        if shown != saved.get(name, shown):
            warnings.warn(f"the model was trained with {saved[name]}, not {shown}", stacklevel=4)


def _without_code(option: Any) -> Any:
    """A list keeps its data, with a gap for each function."""
    is_list = isinstance(option, list | tuple)
    return [None if callable(entry) else entry for entry in option] if is_list else None


def _with_code(path: StrPath, name: str, saved: Any, given: Any) -> Any:
    """Fill the gaps of a list with the functions that were given."""
    if saved is None:
        return given
    functions = list(given) if isinstance(given, list | tuple) else [given]
    if len(functions) != saved.count(None) or not all(map(callable, functions)):
        cause = f"{name} must be just the {saved.count(None)} function(s) that the file cannot hold"
        raise FormatError(path, cause)
    return [functions.pop(0) if entry is None else entry for entry in saved]


def _check_code(path: StrPath, needed: Mapping[str, str], given: Mapping[str, Any]) -> None:
    for name in sorted(needed.keys() - given.keys()):
        cause = f"the model uses your own {name} ({needed[name]}), and a model file holds no code"
        raise FormatError(path, f"{cause}; in Python, call load(path, {name}=...)")
    for name in sorted(given.keys() - needed.keys()):
        raise FormatError(path, f"the model uses no {name} of your own; load it without that")


def _rebuild(state: dict[str, Any], cls: Any) -> Any:
    task, stored = cls._restore_task(state["task"]), state["weights"]
    require_array(stored, "the table of weights", "f", task.weights_shape())
    require(stored.itemsize in (4, 8), "the table of weights has a wrong type")
    weights = table(len(stored), stored.shape[1], stored.dtype)
    weights[:, : stored.shape[1]] = stored
    options.count("the seed", state["settings"]["seed"], least=0)
    trained = Trained(weights, list(map(dict, state["history"])), int(state["best_epoch"]))
    model = cls(**state["params"])
    model._check_prediction_options()
    evidence = Evidence.restore(state["evidence"]) if isinstance(model, Guarantor) else None
    model._adopt(task, trained, state["settings"], dict(state["metadata"]), evidence)
    return model
