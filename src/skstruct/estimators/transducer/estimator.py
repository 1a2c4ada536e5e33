"""The estimator from strings to strings."""

from dataclasses import dataclass
from typing import Any

from skstruct.compiled.arrays import Floats
from skstruct.estimators.base import Estimator, read_only
from skstruct.estimators.transducer.task import Transducing
from skstruct.linear.problem import Problem
from skstruct.validation.checks import require


@dataclass(kw_only=True, repr=False, eq=False)
class Transducer(Estimator[Transducing]):
    """Rewrites a string as another of any length, such as a spelling as its pronunciation.

    One `x` is a string, or a list of symbols. One `y` is a list of symbols, with no alignment.
    `fit` learns which of them each input symbol writes, from left to right. The search is a beam,
    whose width is `n_restarts` in training and `predict_restarts` in prediction.

    >>> X = ["ship", "sip", "hip", "pish", "his"]
    >>> y = [["ʃ", "i", "p"], ["s", "i", "p"], ["h", "i", "p"], ["p", "i", "ʃ"], ["h", "i", "s"]]
    >>> Transducer().fit(X, y).predict(["hish"])
    [['h', 'i', 'ʃ']]
    """

    predict_restarts: int | str = 20

    def _learn_task(self, X: Any, y: Any) -> tuple[Transducing, Problem]:
        return Transducing.learn(X, y)

    def _check_options(self, client: Any) -> None:
        super()._check_options(client)
        require(client is None, "a Transducer aligns all its data here, so fit takes no client")

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The share of outputs that are wholly right."""
        return self._score(X, y, sample_weight)

    @property
    def coef_(self) -> Floats:
        """The weights of the hashed features."""
        self._learned("coef_")
        return read_only(self._weights.ravel())
