"""What every fitted estimator can say of its own mistakes."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.evidence import Evidence
from skstruct.estimators.predictor import Predictor, T
from skstruct.estimators.task import Task, check_held_out, shape_like_outputs
from skstruct.guarantees import gibbs
from skstruct.guarantees.analysis import Analysis
from skstruct.guarantees.certificates import HoldOutCertificate, PacBayesCertificate
from skstruct.guarantees.distortion import Truths
from skstruct.guarantees.gibbs import LARGEST_SCALE, Decoder
from skstruct.guarantees.seen import Seen, are_too_many, count_duplicates
from skstruct.linear.problem import Problem
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.options import check_delta, number

_IF_FEW = "If inputs are so few that they recur by chance, use allow_repeats"


class Guarantor(Predictor[T]):
    """The Gibbs decoder predicts with Gaussian noise of deviation `scale` added to each weight.

    An output's distortion is from 0 to 1. With `measure="part-wise"` it is the share of the output
    that is wrong, whatever costs training used, and with `"binary"` it is 1 for any mistake.
    """

    _evidence: Evidence
    _certified_unit = "outputs"

    def calibrate(self, X: Any, y: Any, *, allow_repeats: bool = False) -> Self:
        """Fit the scale that `predict_confidence` needs, on examples that training did not use.

        `allow_repeats` is as in `certify`.
        """
        problem, truths = held_out(self._fitted_task(), X, y)
        keys = problem.examples.keys[truths.examples]
        _refuse_seen(self._evidence.trained_on, keys, "trained", "calibration", allow_repeats)
        with self._threads() as threads:
            scale = gibbs.fit_scale(self._decoder(problem, threads), self._weights, truths)
        tuned_on = self._evidence.tuned_on.adding(keys)
        self._evidence = replace(self._evidence, scale=scale, tuned_on=tuned_on)
        return self

    def predict_confidence(self, X: Any, *, n_draws: int = gibbs.USUAL_DRAWS) -> Any:
        """For each entry of what `predict` gives, an estimate of the chance that it is right.

        It is the share of `n_draws` of the Gibbs decoder that agree. Call `calibrate` first.
        """
        problem, n_draws = self._fitted_task().problem(X), options.count("n_draws", n_draws)
        scale, everything = self._evidence.scale, np.arange(len(problem))
        if scale is None:
            raise ValueError("the model is not calibrated; call calibrate on development data")
        with self._threads() as threads:
            decoder = self._decoder(problem, threads)
            predicted = decoder.decode(self._weights, everything)
            shares = gibbs.agreement(decoder, self._weights, scale, everything, n_draws)
        return self._by_place(shares, predicted, problem.sizes)

    def sample_gibbs(
        self, X: Any, n_draws: int, *, scale: float | None = None, random_state: Any = 0
    ) -> list[list[Any]]:
        """For each input, its outputs under `n_draws` draws of the weights.

        All inputs meet the same draws. `scale` is by default the calibrated one.
        """
        problem = self._fitted_task().problem(X)
        draws = self._gibbs(problem, options.count("n_draws", n_draws), scale, random_state)
        by_draw = (self._complete(problem, self._task.outputs(y, problem.sizes)) for y in draws)
        return list(map(list, zip(*by_draw, strict=True)))

    def gibbs_distortion(
        self,
        X: Any,
        y: Any,
        *,
        scale: float | None = None,
        measure: str = "part-wise",
        n_draws: int = gibbs.USUAL_DRAWS,
        random_state: Any = 0,
    ) -> float:
        """The mean distortion of the Gibbs decoder on these examples (the paper's eq. 3)."""
        problem, truths = held_out(self._fitted_task(), X, y, measure)
        draws = self._gibbs(problem, options.count("n_draws", n_draws), scale, random_state)
        return float(np.mean([truths.distortions(draw, truths.examples).mean() for draw in draws]))

    def certify(
        self,
        X: Any,
        y: Any,
        *,
        delta: float = 0.05,
        measure: str = "part-wise",
        allow_repeats: bool = False,
    ) -> HoldOutCertificate:
        """Bound the distortion of `predict` on new examples, at confidence 1 − `delta`.

        Examples that the model was largely trained, stopped early or calibrated on are refused,
        and so are examples with many duplicates. `allow_repeats` is your word that these are a
        fresh sample, of inputs so few that they recur by chance. The certificate records it.
        """
        problem, truths = held_out(self._fitted_task(), X, y, measure)
        delta, keys = check_delta(delta), problem.examples.keys[truths.examples]
        trained_on, tuned_on = self._evidence.trained_on, self._evidence.tuned_on
        _refuse_seen(trained_on, keys, "trained", "a bound", allow_repeats)
        _refuse_seen(tuned_on, keys, "tuned", "a bound", allow_repeats)
        if not allow_repeats:
            _refuse_duplicates(keys)
        if n_impossible := int((~truths.is_possible[truths.examples]).sum()):
            cause = f"the model cannot give the outputs of {n_impossible:,} of these examples"
            warnings.warn(f"{cause}; each counts as wholly wrong", stacklevel=2)
        with self._threads() as threads:
            decoded = self._decoder(problem, threads).decode(self._weights, truths.examples)
        return HoldOutCertificate._from_distortions(
            truths.distortions(decoded, truths.examples),
            delta,
            measure=measure,
            unit=self._certified_unit,
            n_repeats=int((trained_on.holds(keys) | tuned_on.holds(keys)).sum()),
            n_duplicates=count_duplicates(keys),
            allow_repeats=bool(allow_repeats),
        )

    def analyze(
        self, X: Any, y: Any, *, measure: str = "part-wise", random_state: Any = 0
    ) -> Analysis:
        """The paper's quantities, theorems and assumptions, for this model on these examples."""
        task = self._fitted_task()
        problem, outputs = check_held_out(task, X, y)
        for index in np.flatnonzero(problem.sizes == 0):
            raise ValueError(f"example {index} is empty")
        encoded = _encode_possible(task, outputs)
        return Analysis(
            _problem=replace(problem, truths=encoded),
            _truths=Truths(problem, encoded, np.ones(len(problem), bool), measure),
            _weights=self._weights,
            _trained_on=self._evidence.trained_on,
            _encode=lambda others: _encode_possible(task, task.check_truths(others, problem)),
            _threads=self._threads,
            _seed=options.seed(random_state),
        )

    @property
    def gibbs_scale_(self) -> float | None:
        """The scale that `calibrate` found, or `None`."""
        self._learned("gibbs_scale_")
        return self._evidence.scale

    @property
    def certificate_(self) -> PacBayesCertificate | None:
        """The bound that training with `pac_bayes` found, or `None`."""
        self._learned("certificate_")
        return self._evidence.certificate

    def _by_place(self, values: Floats, decoded: Ints, sizes: Ints) -> Any:
        """A number for each place of the engine's outputs, in the shape that users expect."""
        return shape_like_outputs(values, self._task.outputs(decoded, sizes), sizes)

    def _decoder(self, problem: Problem, threads: Threads) -> Decoder:
        return Decoder(problem, self._prediction_proposer(problem), threads, self.settings_["seed"])

    def _gibbs(self, problem: Problem, n_draws: int, scale: Any, random_state: Any) -> list[Ints]:
        scale = self._evidence.scale if scale is None else scale
        hint = " (the bound's is scale=model.certificate_.scale)" if self.certificate_ else ""
        fault = f"the model is not calibrated; give a scale{hint}, or call calibrate"
        require(scale is not None, fault)
        scale, everything = number("scale", scale, high=LARGEST_SCALE), np.arange(len(problem))
        random = np.random.default_rng(options.seed(random_state))
        with self._threads() as threads:
            decoder = self._decoder(problem, threads)
            draws = decoder.perturb(
                self._weights, scale, decoder.independent_noise(random, n_draws)
            )
            return [decoder.decode(weights, everything) for weights in draws]


def held_out(task: Task, X: Any, y: Any, measure: str = "part-wise") -> tuple[Problem, Truths]:
    problem, outputs = check_held_out(task, X, y)
    return problem, Truths(problem, *task.encode(outputs), measure)


def _encode_possible(task: Task, outputs: Any) -> Ints:
    encoded, is_possible = task.encode(outputs)
    for index in np.flatnonzero(~is_possible):
        raise ValueError(f"example {index} has an output that this model cannot give")
    return encoded


def _refuse_seen(seen: Seen, keys: Ints, how: str, purpose: str, allow_repeats: bool) -> None:
    fault = (
        f"the model was {how} on {seen.holds(keys).sum():,} of these {len(keys):,} examples; "
        f"{purpose} needs new ones"
    )
    require(not seen.is_exactly(keys), fault)
    require(allow_repeats or not seen.covers(keys), f"{fault}. {_IF_FEW}")


def _refuse_duplicates(keys: Ints) -> None:
    if are_too_many(n_duplicates := count_duplicates(keys), len(keys)):
        raise ValueError(
            f"{n_duplicates:,} of these {len(keys):,} examples duplicate an earlier input; "
            f"a bound needs independent ones. {_IF_FEW}"
        )
