"""Writing an estimator to a model file, and reading it back."""

import importlib
import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeAlias

from skstruct.estimators.costs import UNSAVED_LOSS
from skstruct.estimators.persistence import predictors, schemas
from skstruct.estimators.persistence.encoding import from_plain, to_plain
from skstruct.estimators.predictor import Fitted, GuaranteeState, PredictionOptions
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.model_file import read_model, write_model
from skstruct.validation import options
from skstruct.wording import counted

Maker: TypeAlias = Callable[[str, dict[str, Any]], Any]  # a blank model, from a name and options

_COMPOSITES = {"Annotator"}
ESTIMATORS = schemas.TASKS.keys() | _COMPOSITES
# `compat.CRF` has none of the shared options, no code of the user's, and no guarantees.
_CRF = "CRF"
# A file must not name a class to run, or another file for a CRF's `fit` to overwrite.
_UNSAVED_OF_CRF = {"trainer_cls": None, "model_filename": None}
_NETWORK_OPTIONS = "encoder", "fine_tune"


def save(path: StrPath, model: Any, fitted: Fitted) -> None:
    _write(path, _state(model, fitted))


def save_composite(path: StrPath, model: Any, parts: Mapping[str, Any], data: Any) -> None:
    """Save a model that is made of fitted estimators and plain data. It has `_set_parts`."""
    cls, states = schemas.our_class(model), {}
    params = {name: getattr(model, name) for name in cls._get_param_names()}
    params |= {"encoder": None} | ({} if _has_plain_seed(model) else {"random_state": None})
    for name, part in sorted(parts.items()):  # as in a loaded model, so that both save alike
        states[name] = _state(part, part._get_fitted())
    state = {"parts": states, "data": data, "metadata": model.metadata_}
    _write(path, {"estimator": cls.__name__, "params": params, **state})


def _write(path: StrPath, state: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    write_model(path, to_plain(state, arrays), arrays)


def _has_plain_seed(model: Any) -> bool:
    return isinstance(model.random_state, Integral)


def _state(model: Any, fitted: Fitted) -> dict[str, Any]:
    """Options that hold a user's code are only named in the file, and must be passed to `load`."""
    cls, given = schemas.our_class(model), model.get_params(deep=False)
    params = {name: given[name] for name in cls._get_param_names() if name in given}
    state = {
        "estimator": cls.__name__,
        "params": params,
        "task": schemas.TASKS[cls.__name__].dump(fitted.task),
        "weights": schemas.dump_weights(fitted.task, fitted.weights),
        "settings": fitted.settings,
        "history": fitted.history,
        "best_epoch": fitted.best_epoch,
        "metadata": fitted.metadata,
    }
    if cls.__name__ == _CRF:
        params |= _UNSAVED_OF_CRF
    else:
        state["evidence"] = schemas.GUARANTEES.dump(fitted.guarantees)
        state["code"] = fitted.task.own_code()
        for name in state["code"]:
            params[name], state["task"][name] = _without_code(getattr(model, name)), None
        if not _has_plain_seed(model):
            params["random_state"] = None  # the seed that it gave is among the settings
        if model.loss is not None:
            params["loss"] = UNSAVED_LOSS
        if "network" in state["task"]:
            params["encoder"] = state["task"]["network"]["encoder"]
        else:  # so that earlier releases read the file too
            state["params"] = {key: params[key] for key in params if key not in _NETWORK_OPTIONS}
    return state


def load(path: StrPath, *, encoder: StrPath | None = None, **own_code: Any) -> Any:
    """The estimator that `save` wrote. A bad file raises `skstruct.formats.FormatError`.

    A file holds no code and names none to import. Pass in what the model was trained with, under
    the name of its option, as in `load(path, structure=Rankings())`.

    A model with an encoder loads it by the name that it was trained with, or else from `encoder`,
    such as a folder on a machine without a network. It must be the same encoder.
    """
    return _with_encoders(load_one_of(ESTIMATORS, path, own_code | {"encoder": encoder}))


def load_predictor(path: StrPath, *, encoder: StrPath | None = None, **own_code: Any) -> Any:
    """As `load`, but for serving: it starts sooner, since it does not import scikit-learn.

    The result has the estimator's methods of prediction, and cannot train, score or save. Threads
    may share it. `n_jobs`, `predict_search`, `predict_restarts` and a tagger's `constraints` may be
    set as attributes. A `compat.CRF` is returned whole, as by `load`.
    """
    own_code |= {"encoder": encoder}
    return _with_encoders(load_one_of(ESTIMATORS, path, own_code, _predictor))


def _predictor(name: str, params: dict[str, Any]) -> Any:
    return (_estimator if name == _CRF else predictors.with_options)(name, params)


def _with_encoders(model: Any) -> Any:
    for part in getattr(model, "_parts", {"": model}).values():
        if getattr(vars(part).get("_task"), "network", None):  # a CRF has no task
            part._task.network.encoder  # noqa: B018 (loading checks it)
    return model


def _estimator(name: str, params: dict[str, Any]) -> Any:
    module = importlib.import_module("skstruct.compat" if name == _CRF else "skstruct")
    return getattr(module, name)(**params)


def load_one_of(
    names: Collection[str], path: StrPath, own_code: Mapping[str, Any], make: Maker = _estimator
) -> Any:
    """As `load`, but refuse other estimators than those named, and load no encoder yet."""
    with _validating(path):
        state = from_plain(*read_model(path))
        if state["estimator"] in _COMPOSITES.intersection(names):
            return _composite(path, state, own_code, make)
        return _model(path, state, names, own_code, make)


def _model(
    path: StrPath,
    state: dict[str, Any],
    names: Collection[str],
    own_code: Mapping[str, Any],
    make: Maker,
) -> Any:
    name, params, fitted = _read(path, state, names, own_code)
    model = make(name, params)
    model._set_fitted(fitted)
    return model


def _composite(
    path: StrPath, state: dict[str, Any], own_code: Mapping[str, Any], make: Maker
) -> Any:
    """What was passed to `load` goes to the parts with a network, or else is refused by any."""
    states, params, parts = state["parts"], state["params"], {}
    takers = [name for name in states if "network" in states[name]["task"]] or states
    for name, own in states.items():
        parts[name] = _model(path, own, schemas.TASKS, own_code if name in takers else {}, make)
        params["encoder"] = params["encoder"] or own["params"].get("encoder")
    model = make(state["estimator"], params)
    model._set_parts(parts, state["data"])
    model.metadata_ = dict(state["metadata"])
    return model


def _read(
    path: StrPath, state: dict[str, Any], names: Collection[str], own_code: Mapping[str, Any]
) -> tuple[str, dict[str, Any], Fitted]:
    """The estimator's name, options and state, with all checked that compiled code will trust."""
    name, params = state["estimator"], state["params"]
    if name not in names:
        raise KeyError(name)
    given = {key: code for key, code in own_code.items() if code is not None}
    if "encoder" in given:
        if "network" not in state["task"]:
            raise FormatError(path, "the model uses no encoder; load it without one")
        params["encoder"] = state["task"]["network"]["encoder"] = os.fspath(given.pop("encoder"))
    _fill_in_code(path, state, given)
    if "constraints" in params:
        params["constraints"] = _with_forbids(params["constraints"])
        state["task"]["constraints"] = params["constraints"]
    task = schemas.TASKS[name].load(state["task"])
    weights = schemas.load_weights(task, state["weights"])
    options.count("the seed", state["settings"]["seed"], least=0)
    if name == _CRF:
        params |= _UNSAVED_OF_CRF
        options.n_threads(params["n_jobs"])
        guarantees = GuaranteeState()
    else:
        _prediction_options(params, task).check()
        _warn_of_other_code(state.get("code", {}), task.own_code())
        guarantees = schemas.GUARANTEES.load(state["evidence"])
    record = state["settings"], list(map(dict, state["history"])), int(state["best_epoch"])
    return name, params, Fitted(task, weights, *record, guarantees, dict(state["metadata"]))


@contextmanager
def _validating(path: StrPath) -> Iterator[None]:
    try:
        yield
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


def _prediction_options(params: dict[str, Any], task: Any) -> PredictionOptions:
    keys = "search", "predict_search", "predict_restarts", "n_jobs"
    return PredictionOptions(**{key: params[key] for key in keys}, auto_restarts=task.auto_restarts)


def _with_forbids(saved: Any) -> Any:
    """The option `constraints`, in which a file holds each `Forbid` as a dict."""
    if isinstance(saved, list | tuple):
        return type(saved)(map(_with_forbids, saved))
    return schemas.FORBID.load(saved) if isinstance(saved, dict) else saved


def _without_code(option: Any) -> Any:
    """A list keeps its data, with a gap for each function."""
    is_list = isinstance(option, list | tuple)
    return [None if callable(entry) else entry for entry in option] if is_list else None


def _fill_in_code(path: StrPath, state: dict[str, Any], given: Mapping[str, Any]) -> None:
    """Put the user's code into the options and the task. It must be just what the file names."""
    needed = state.get("code", {})  # not in format 1
    for name in sorted(needed.keys() - given.keys()):
        cause = f"the model uses your own {name} ({needed[name]}), and a model file holds no code"
        raise FormatError(path, f"{cause}; in Python, call load(path, {name}=...)")
    for name in sorted(given.keys() - needed.keys()):
        raise FormatError(path, f"the model uses no {name} of your own; load it without that")
    for name, code in given.items():
        option = _with_code(path, name, state["params"][name], code)
        state["params"][name] = state["task"][name] = option


def _with_code(path: StrPath, name: str, saved: Any, given: Any) -> Any:
    """Fill the gaps of a list with the functions that were given."""
    if saved is None:
        return given
    functions = list(given) if isinstance(given, list | tuple) else [given]
    if len(functions) != saved.count(None) or not all(map(callable, functions)):
        lacking = counted(saved.count(None), "function")
        cause = f"{name} must be just the {lacking} that the file cannot hold"
        raise FormatError(path, cause)
    return [functions.pop(0) if entry is None else entry for entry in saved]


def _warn_of_other_code(saved: Mapping[str, str], given: Mapping[str, str]) -> None:
    for name, shown in given.items():
        if shown != saved.get(name, shown):
            warnings.warn(f"the model was trained with {saved[name]}, not {shown}", stacklevel=6)
