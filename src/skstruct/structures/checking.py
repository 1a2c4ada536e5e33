"""Finding the usual mistakes in a user's own structure."""

from typing import Any

import numpy as np

from skstruct.structures.adapter import Wrapped
from skstruct.structures.compiled_checks import CompiledTrial
from skstruct.structures.inputs import count_axes, read_part_inputs
from skstruct.structures.own import CompiledStructure, Structure, check_complete, defines, naming
from skstruct.structures.plain_checks import PlainTrial
from skstruct.validation import options
from skstruct.validation.checks import (
    as_examples,
    check_same_count,
    check_some_examples,
    describe,
    require,
)

# Faults that no single trial can show, in the order that they cause one another.
_LIFELESS = {
    "draw": "never gave two different outputs",
    "features": "never told two outputs apart; it must depend on y",
    "count_parts": "never told two outputs apart; it must depend on y",
    "distortion": "was 0 for all outputs",
    "neighbours": "never gave an output",
    "improve": "never made a move",
}


def check_structure(
    structure: Structure | CompiledStructure,
    X: Any,
    y: Any = None,
    *,
    n_trials: int = 20,
    random_state: Any = 0,
) -> None:
    """Try a structure on some inputs, and raise a `ValueError` that shows the first fault.

    Each trial takes the next input, random weights and random outputs. It checks that draws, moves
    and the true outputs `y` pass `is_valid`, that gains and costs agree with the score, that the
    distortion is from 0 to 1, that no argument is changed, and that nothing beats `argmax`. Over
    all trials, outputs must differ and moves must be found.
    """
    if not isinstance(structure, Structure | CompiledStructure):
        raise ValueError(f"expected a Structure or a CompiledStructure, not {describe(structure)}")
    check_complete(structure)
    inputs = as_examples(X, "X")
    check_some_examples(len(inputs))
    truths = [None] * len(inputs) if y is None else as_examples(y, "y")
    check_same_count(len(inputs), len(truths))
    if isinstance(structure, CompiledStructure):
        wrapped = Wrapped(structure, count_axes(inputs[0]))
        inputs = read_part_inputs(inputs, wrapped).shapes.tuples(wrapped._axes)
    rng = np.random.default_rng(options.seed(random_state))
    kind, signs = PlainTrial if isinstance(structure, Structure) else CompiledTrial, set[str]()
    for number in range(options.count("n_trials", n_trials)):
        example = number % len(inputs)
        trial = kind(structure, inputs[example], example, rng)
        with naming(structure, example):
            trial.run(truths[example])
        signs |= trial.signs_of_life
    for method, fault in _LIFELESS.items():
        is_used = hasattr(structure, method) and defines(structure, method)
        require(method in signs or not is_used, f"{type(structure).__name__}.{method} {fault}")
