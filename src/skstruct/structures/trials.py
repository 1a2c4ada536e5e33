"""What the checks of both kinds of structure share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from skstruct.structures.own import ROUNDING

N_DRAWS = 4


class Trial:
    """One input, under one random set of weights."""

    def __init__(self, structure: Any, x: Any, example: int, rng: np.random.Generator) -> None:
        self.structure, self.x, self.example, self.rng = structure, x, example, rng
        self.signs_of_life: set[str] = set()  # the methods that were seen to do something

    def note(self, method: str, has_acted: Any) -> None:
        if has_acted:
            self.signs_of_life.add(method)

    def require(self, condition: Any, method: str, fault: str) -> None:
        if not condition:
            name = f"{type(self.structure).__name__}.{method}"
            raise ValueError(f"{name} {fault} (example {self.example})")

    def require_valid(self, is_valid: Any, method: str, y: Any, source: Any = None) -> None:
        origin = "" if source is None else f" from {show(source)}"
        self.require(is_valid, method, f"gave {show(y)}{origin}, which is_valid refuses")

    def check_distortion(self, function: Any, outputs: list[Any]) -> None:
        for y_true in outputs:
            for y in outputs:
                value = function(y_true, y)
                fault = f"gave {value!r} for {show(y)} against {show(y_true)}"
                is_number = isinstance(value, int | float | np.number | np.bool_)
                self.require(is_number, "distortion", f"{fault}, which is no number")
                self.require(
                    -ROUNDING <= value <= 1 + ROUNDING, "distortion", f"{fault}, outside [0, 1]"
                )
                self.require(y is not y_true or value <= ROUNDING, "distortion", f"{fault}, not 0")
                self.note("distortion", value > ROUNDING)

    def check_best(self, method: str, best: Any, score: Any, others: list[Any]) -> None:
        highest = score(best)
        fault = f"gave {show(best)}, which scores {highest:.6g}"
        for y in others:
            own = score(y)
            beaten = f"{fault}, but {show(y)} scores {own:.6g}"
            self.require(own <= highest or are_close(own, highest), method, beaten)


def differ(arrays: Iterable[Any]) -> bool:
    return len({array.tobytes() for array in arrays}) > 1


def are_close(first: float, second: float) -> bool:
    return bool(np.isclose(first, second, rtol=1e-6, atol=1e-7))


def show(y: Any) -> str:
    text = " ".join(repr(y.tolist() if isinstance(y, np.ndarray) else y).split())
    return text if len(text) <= 80 else f"{text[:77]}..."
