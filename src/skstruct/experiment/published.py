"""Table 1 as the paper prints it."""

from typing import NamedTuple, TypeAlias

MEASURES = (
    "train_runtime",  # CPU time, where training with "All" takes 1000
    "train_distortion",
    "test_runtime",
    "test_distortion",
    "distance",  # ‖w − w*‖ / √ℓ, for ℓ hidden weights w*
    "angle",  # between w and w*, in degrees
)


class Estimate(NamedTuple):
    mean: float
    interval: float | None  # half the width of the 95% interval


Estimates: TypeAlias = dict[str, Estimate]  # by measure

_CELLS: dict[str, dict[str, list[tuple[float, float] | None]]] = {
    "trees": {
        "All": [(1000, 0), (0.52, 0.011), (12.4, 0.4), (0.61, 0.018), (0.56, 0.004), (74, 0.3)],
        "Random": [(104, 3), (0.38, 0.021), (2.4, 0.1), (0.56, 0.019), (0.51, 0.005), (49, 0.6)],
        "Random/All": [None, None, (12.4, 0.3), (0.56, 0.019), None, None],
    },
    "dags": {
        "All": [(1000, 0), (0.41, 0.012), (10.8, 0.2), (0.45, 0.015), (0.60, 0.020), (61, 1.0)],
        "Random": [(386, 21), (0.30, 0.013), (8.5, 0.2), (0.39, 0.016), (0.40, 0.008), (37, 1.0)],
        "Random/All": [None, None, (10.8, 0.2), (0.39, 0.016), None, None],
    },
    "sets": {
        "All": [(1000, 0), (0.42, 0.014), (11.1, 0.4), (0.45, 0.018), (0.58, 0.011), (65, 0.6)],
        "Random": [(272, 9), (0.21, 0.012), (6.0, 0.2), (0.30, 0.019), (0.44, 0.008), (30, 0.8)],
        "Random/All": [None, None, (10.9, 0.3), (0.29, 0.021), None, None],
    },
}


def published(problem: str, method: str) -> Estimates:
    """The paper's figures, which are none for a method that it lacks."""
    cells = _CELLS[problem].get(method, [None] * len(MEASURES))
    return {name: Estimate(*cell) for name, cell in zip(MEASURES, cells, strict=True) if cell}
