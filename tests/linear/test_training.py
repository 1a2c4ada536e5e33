"""The loop over epochs, on a solver whose losses are scripted."""

import numpy as np
import pytest

from skstruct.linear.solvers import Epoch, Run, Settings
from skstruct.linear.training import train


class Scripted(Run):
    """Its one weight is the latest loss. It converges at a loss of 0."""

    def __init__(self, losses, **settings):
        super().__init__(None, Settings(max_iter=len(losses), **settings), None)
        self.losses = losses

    def advance(self, number):
        self.loss = self.losses[number - 1]
        return Epoch(self.loss, has_converged=self.loss == 0)

    def weights(self):
        return np.array([self.loss])


@pytest.mark.parametrize(("losses", "last"), [([3, 1, 2], 3), ([3, 0, 2], 2)])
def test_it_ends_at_max_iter_or_on_convergence(losses, last):
    weights, history, best_epoch = train(Scripted(losses))
    assert [record["loss"] for record in history] == losses[:last]
    assert (weights, best_epoch) == (losses[last - 1], last)


def test_the_epoch_that_stops_it_is_kept_and_reported():
    reported = []
    run = Scripted([5, 4, 3, 2])
    trained = train(run, should_stop=lambda record: record["loss"] < 4, report=reported.append)
    assert (trained.weights, trained.best_epoch, len(reported)) == (3, 3, 3)


def test_the_best_development_score_chooses_the_weights():
    trained = train(Scripted([5, 2, 3, 4, 1], patience=2), dev_score=lambda weights: -weights[0])
    assert (trained.weights, trained.best_epoch, len(trained.history)) == (2, 2, 4)


def test_a_loss_that_is_not_finite_names_its_epoch():
    with pytest.raises(ValueError, match="not finite in epoch 2"):
        train(Scripted([1, np.inf, 1]))
