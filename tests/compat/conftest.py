import numpy as np
import pytest
import sklearn_crfsuite

from skstruct.compat import CRF

LABELS = ["O", "B-LOC", "I-LOC", "名"]


def draw_sequences(seed, count):
    """Labels that mostly follow a cycle, with noisy evidence of every common kind."""
    random = np.random.default_rng(seed)
    X, y = [], []
    for length in random.integers(1, 9, count):
        states = np.cumsum(random.choice(2, length, p=[0.2, 0.8])) % len(LABELS)
        X.append([draw_item(state, random) for state in states])
        y.append([LABELS[state] for state in states])
    return X, y


def draw_item(state, random):
    return {
        "bias": 1.0,
        "word": f"w{3 * state + random.integers(6)}",
        "title": bool(random.random() < 0.2 * state),
        "signal": state - 1.4 + random.normal(),
        "near": [f"n{number}" for number in random.integers(5, size=2)],
    }


@pytest.fixture(scope="session")
def train():
    return draw_sequences(0, 150)


@pytest.fixture(scope="session")
def held_out():
    return draw_sequences(1, 150)


@pytest.fixture(scope="session")
def ours(train):
    return CRF(c1=0.3, c2=0.1, delta=0, epsilon=1e-7).fit(*train)


@pytest.fixture(scope="session")
def peer(train):
    return sklearn_crfsuite.CRF(c1=0.3, c2=0.1, delta=0, epsilon=1e-7).fit(*train)
