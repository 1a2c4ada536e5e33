"""Training parameters under CRFsuite's own names, in its order, with their types and defaults."""

from typing import Any, NamedTuple

from skstruct.compat.parameters import Parameters, read_parameters, takes

_UNUSED = "It has no effect here."
_NO_LIMIT = 2**31 - 1


class Parameter(NamedTuple):
    argument: str  # of `CRF`
    default: Any  # of the type that the parameter has
    help: str = _UNUSED


_PARAMETERS = {
    "feature.minfreq": Parameter("min_freq", 0.0, "The least sum of a feature's values."),
    "feature.possible_states": Parameter(
        "all_possible_states", False, "Whether attribute-label pairs that never occur have weights."
    ),
    "feature.possible_transitions": Parameter(
        "all_possible_transitions", False, "Whether pairs of labels that never occur have weights."
    ),
    "type": Parameter("pa_type", 1),
    "c": Parameter("c", 1.0),
    "error_sensitive": Parameter("error_sensitive", True),
    "averaging": Parameter("averaging", True),
    "variance": Parameter("variance", 1.0),
    "gamma": Parameter("gamma", 1.0),
    "c1": Parameter("c1", 0.0, "The coefficient of the L1 penalty."),
    "c2": Parameter("c2", 0.0, "The coefficient of the L2 penalty."),
    "max_iterations": Parameter("max_iterations", 0, "The most iterations or epochs."),
    "num_memories": Parameter("num_memories", 0, "How many steps L-BFGS remembers."),
    "epsilon": Parameter("epsilon", 0.0, "Stop when the gradient, or the mean loss, is so small."),
    "period": Parameter("period", 0, "The number of iterations over which delta is measured."),
    "delta": Parameter("delta", 0.0, "Stop when the objective falls by less than this share."),
    "linesearch": Parameter("linesearch", "MoreThuente"),
    "max_linesearch": Parameter("max_linesearch", 20),
    "calibration.eta": Parameter("calibration_eta", 0.1),
    "calibration.rate": Parameter("calibration_rate", 2.0),
    "calibration.samples": Parameter("calibration_samples", 1000.0),
    "calibration.candidates": Parameter("calibration_candidates", 10),
    "calibration.max_trials": Parameter("calibration_max_trials", 20),
}


def defaults_of(algorithm: str) -> dict[str, Any]:
    """The algorithm's parameters. Those that have an effect take their defaults from `CRF`."""
    effective = vars(read_parameters({"algorithm": algorithm}))
    effective = effective | {"max_iterations": min(effective["max_iterations"], _NO_LIMIT)}
    return {
        name: effective.get(argument, default)
        for name, (argument, default, _) in _PARAMETERS.items()
        if takes(algorithm, argument)
    }


def help_for(name: str) -> str:
    return _PARAMETERS[name].help


def converted(name: str, value: Any) -> Any:
    """CRFsuite takes every value as text, so "0.5" is a number, and 5.7 iterations are 5."""
    kind = type(_PARAMETERS[name].default)
    try:
        return kind(value if kind is str else float(value))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a number, not {value!r}") from None


def checked(algorithm: str, values: dict[str, Any]) -> Parameters:
    """Only values that were changed are passed on, so that only those can give a warning."""
    defaults = defaults_of(algorithm)
    changed = (name for name in values if values[name] != defaults[name])
    arguments = {_PARAMETERS[name].argument: values[name] for name in changed}
    return read_parameters({"algorithm": algorithm, **arguments})
