"""The paper's two theorems, as formulas. Its ℓ is `n_weights` and its ‖w‖² is `squared_norm`."""

import math
from dataclasses import dataclass, replace
from numbers import Real

from skstruct.guarantees.certificates import VACUOUS
from skstruct.validation import options
from skstruct.validation.options import check_beta, check_delta, number

_VERDICTS = {True: "holds", False: "fails", None: "undecided"}


@dataclass(frozen=True, kw_only=True)
class TheoremBound:
    """The right-hand side of a theorem, term by term. A condition that is `None` is undecided."""

    theorem: int
    terms: dict[str, float]
    conditions: dict[str, bool | None]
    confidence: float  # as the paper states it
    scale: float | None  # of the noise of the Gibbs decoder that is bounded: 1/α, if α exists

    @property
    def value(self) -> float:
        return sum(self.terms.values())

    @property
    def is_vacuous(self) -> bool:
        return self.value >= 1

    @property
    def is_guarantee(self) -> bool:
        """Theorem 2 is false as stated, so it never is one."""
        return self.theorem == 1 and all(self.conditions.values())

    def __str__(self) -> str:
        lines = [f"Theorem {self.theorem} gives {self.value:.6g}. {self._status()}"]
        lines += [VACUOUS] if self.is_vacuous else []
        if self.scale is not None:
            lines += [f"The Gibbs decoder's noise has a scale of 1/α = {self.scale:.6g}."]
        lines += [f"  {name}: {term:.6g}" for name, term in self.terms.items()]
        lines += [f"  {name}: {_VERDICTS[holds]}" for name, holds in self.conditions.items()]
        return "\n".join(lines)

    def _status(self) -> str:
        if self.is_guarantee:
            return (
                f"With {100 * self.confidence:.10g}% confidence, this bounds the distortion of the "
                "exact Gibbs decoder, if examples are independent and from one distribution."
            )
        cause = "a condition is not met" if self.theorem == 1 else "the theorem is false as stated"
        return f"This is the paper's formula and no guarantee: {cause}."


def perturbation_scale(*, squared_norm: float, n: int, n_weights: int) -> float:
    """α, where the paper's Gibbs decoder draws from N(αw, I): that is, with a `scale` of 1/α."""
    limit = 2 * options.count("n", n) * options.count("n_weights", n_weights)
    if not 0 < number("squared_norm", squared_norm) < limit:
        raise ValueError(f"squared_norm must be above 0 and below 2·n·n_weights, which is {limit}")
    return math.sqrt(2 * (math.log(limit) - math.log(squared_norm)))


def n_random_outputs(*, squared_norm: float, n: int, beta: float) -> int:
    """The size of T in Theorem 2. With a `squared_norm` of 0, the size in the paper's experiment.

    >>> n_random_outputs(squared_norm=1, n=100, beta=0.5)
    74
    """
    return math.ceil(_draws_factor(squared_norm, beta) * math.log(options.count("n", n)) / 2)


def theorem_1(
    empirical: float,
    *,
    squared_norm: float,
    n: int,
    n_weights: int,
    delta: float = 0.05,
    exact_maximum: bool = False,
    fixed_features: bool = False,
) -> TheoremBound:
    """`empirical` is the mean over examples of the maximum of d · 1(H − m ≥ 0).

    It is a guarantee only with `exact_maximum`, if that ran over all outputs, and with
    `fixed_features`, if the feature map was chosen without these examples.
    """
    shared = _shared_bound(empirical, squared_norm, n, n_weights, delta)
    own = {
        "the maximum is over all outputs": bool(exact_maximum),
        "the features were chosen without these examples": bool(fixed_features),
    }
    return replace(shared, conditions=shared.conditions | own)


def theorem_2(
    empirical: float,
    *,
    squared_norm: float,
    n: int,
    n_weights: int,
    n_outputs: float,
    sparsity: int,
    beta: float,
    delta: float = 0.05,
    test_set: bool = False,
) -> TheoremBound:
    """`empirical` takes each maximum over T. `n_outputs` is r, and `sparsity` is s ≥ ‖w‖₀.

    With `test_set`, it is the form for a test set after a training set, at 1 − 2δ.
    """
    shared = _shared_bound(empirical, squared_norm, n, n_weights, delta)
    if not (isinstance(n_outputs, Real) and n_outputs >= 1):
        raise ValueError(f"n_outputs must be a number of at least 1, not {n_outputs!r}")
    capacity = options.count("sparsity", sparsity) * math.log(n_weights + 1) * math.log(n + 1) ** 3
    log_orderings = sparsity * (math.log(n_weights) + 2 * (math.log(n) + math.log(n_outputs)))
    terms = {
        "sampling": math.sqrt(1 / n),
        "Rademacher": _draws_factor(squared_norm, beta) * math.sqrt(capacity / n),
        "orderings": 3 * math.sqrt((log_orderings + math.log(4 / delta)) / n),
    }
    is_sparse = {"3 ≤ s ≤ 9/20 √(ℓ + 1)": bool(3 <= sparsity <= 9 / 20 * math.sqrt(n_weights + 1))}
    confidence = max(1 - 2 * delta, 0.0) if test_set else 1 - delta
    return replace(
        shared,
        theorem=2,
        terms=shared.terms | terms,
        conditions=shared.conditions | is_sparse,
        confidence=confidence,
    )


def _shared_bound(
    empirical: float, squared_norm: float, n: int, n_weights: int, delta: float
) -> TheoremBound:
    """Theorem 1's terms, with which Theorem 2 begins."""
    squared_norm, delta = number("squared_norm", squared_norm), check_delta(delta)
    n, n_weights = options.count("n", n), options.count("n_weights", n_weights)
    conditions = {"n ≥ 2": n >= 2, "0 < ‖w‖² < 2nℓ": 0 < squared_norm < 2 * n * n_weights}
    complexity, scale = math.inf, None
    if all(conditions.values()):
        alpha = perturbation_scale(squared_norm=squared_norm, n=n, n_weights=n_weights)
        divergence, scale = squared_norm * alpha**2 / 2, 1 / alpha if alpha else math.inf
        complexity = math.sqrt((divergence + math.log(2 * n / delta)) / (2 * (n - 1)))
    terms = {
        "empirical": number("empirical", empirical, high=1),
        "perturbation": squared_norm / n,
        "PAC-Bayes": complexity,
    }
    return TheoremBound(
        theorem=1, terms=terms, conditions=dict(conditions), confidence=1 - delta / 2, scale=scale
    )


def _draws_factor(squared_norm: float, beta: float) -> float:
    """max(1/log(1/β), 32‖w‖²), a factor of the size of T and of the Rademacher term."""
    by_distortion = -1 / math.log(beta) if check_beta(beta) else 0.0
    return max(by_distortion, 32 * number("squared_norm", squared_norm))
