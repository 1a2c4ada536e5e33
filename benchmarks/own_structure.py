"""The tutorial's structure at both levels, with the same options and data, on one thread."""

import re
import time
from pathlib import Path

import numpy as np
from common import print_table, timed

from skstruct import StructuredModel

N_TRAINING, N_TEST = 50, 100


def tutorial():
    """What its first three examples define."""
    page = Path(__file__).parents[1].joinpath("docs/tutorial.md").read_text("utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:3]:
        exec(example.partition("\ncheck_structure(")[0], names)
    return names


def row(structure, X, y):
    model = StructuredModel(structure)
    _, first = timed(lambda: model.fit(X[:1], y[:1]).predict(X[:1]), clock=time.process_time)
    _, training = timed(model.fit, X[:N_TRAINING], y[:N_TRAINING], clock=time.process_time)
    score, testing = timed(model.score, X[N_TRAINING:], y[N_TRAINING:], clock=time.process_time)
    return repr(structure), f"{score:.3f}", *(f"{s:.3g}" for s in (training, testing, first))


if __name__ == "__main__":
    names, rng = tutorial(), np.random.default_rng(1)
    X, y = zip(*(names["make_example"](rng) for _ in range(N_TRAINING + N_TEST)), strict=True)
    header = "Structure", "Pairwise F1", "CPU seconds to train", "To predict", "First use"
    rows = (row(names[name](), X, y) for name in ("Clusterings", "FastClusterings"))
    print_table("A structure of one's own", header, rows)
