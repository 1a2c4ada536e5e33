"""H is measured once for listed outputs, and that changes no result."""

import numpy as np
import pytest
from problems import LISTED

from skstruct.inference import losses as module


@pytest.mark.parametrize("room", [0, 10**6])
def test_later_passes_in_any_order_give_the_defined_losses(monkeypatch, room):
    monkeypatch.setattr(module, "_MAX_KEPT_DISTANCES", room)
    listed = LISTED["paired sets"]
    risk, (offsets, gradients) = listed.risk("max-loss", "exhaustive"), listed.pieces("max-loss")
    for seed, examples in enumerate([[4, 1], [1, 4], [0, 1, 5], [5, 4, 0]]):
        weights = listed.random_weights(seed)
        losses = risk.differentiate(np.array(examples), weights, 0, np.zeros(6), risk.gradient)
        expected = (offsets + gradients @ weights.ravel()).max(axis=1)
        assert losses == pytest.approx(expected[examples])
