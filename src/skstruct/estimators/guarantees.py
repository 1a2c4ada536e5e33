"""Calibration, bounds and analysis of a fitted model. `Estimator` documents these functions."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators import entities
from skstruct.estimators.predictor import GuaranteeState, Predictor
from skstruct.estimators.task import Task, check_held_out
from skstruct.guarantees import gibbs
from skstruct.guarantees.analysis import Analysis
from skstruct.guarantees.certificates import HoldOutCertificate
from skstruct.guarantees.distortion import Truths
from skstruct.guarantees.seen import Seen, are_too_many, count_duplicates, signed_keys
from skstruct.linear.problem import Problem
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.options import check_delta

_IF_FEW = "If inputs are so few that they recur by chance, use allow_repeats"


def calibrate(model: Predictor[Any], X: Any, y: Any, allow_repeats: bool) -> GuaranteeState:
    problem, outputs = check_held_out(model.task, X, y)
    truths = _as_truths(model.task, problem, outputs, "part-wise")
    require(truths.masks is None, "calibration needs whole outputs, but some of these are partial")
    keys, state = problem.examples.keys[truths.examples], model.guarantees
    signed = signed_keys(problem)[truths.examples]
    _refuse_seen(
        state.trained_on, _told_apart(state, keys, signed), "trained", "calibration", allow_repeats
    )
    with model.options.threads() as threads:
        scale = gibbs.fit_scale(model.decoder(problem, threads), model.weights, truths)
    curve = None
    if entities.finds_entities(model.task):
        with suppress(ValueError):  # some constraints allow no marginals
            marginals = model.marginals_encoded(problem)
            curve = entities.fit_curve(
                model.task, outputs, model.predict_encoded(problem), marginals
            )
    tuned_on = state.tuned_on.adding(keys)
    return replace(
        state,
        gibbs_scale=scale,
        curve=curve,
        tuned_on=tuned_on,
        signed=state.signed and state.signed.adding(signed),
    )


def certify(
    model: Predictor[Any], X: Any, y: Any, delta: float, measure: str, allow_repeats: bool
) -> HoldOutCertificate:
    task, by_entities = model.task, isinstance(measure, str) and measure == "entities"
    problem, outputs = check_held_out(task, X, y)
    truths = _as_truths(task, problem, outputs, "part-wise" if by_entities else measure)
    if by_entities:
        require(entities.finds_entities(task), "the outputs of this model mark no entities")
        require(truths.masks is None, "entities need whole outputs, but some of these are partial")
    delta, signed = check_delta(delta), signed_keys(problem)[truths.examples]
    keys = _told_apart(model.guarantees, problem.examples.keys[truths.examples], signed)
    trained_on, tuned_on = model.guarantees.trained_on, model.guarantees.tuned_on
    _refuse_seen(trained_on, keys, "trained", "a bound", allow_repeats)
    _refuse_seen(tuned_on, keys, "tuned", "a bound", allow_repeats)
    if not allow_repeats:
        _refuse_duplicates(signed)
    if (n_impossible := int((~truths.is_possible[truths.examples]).sum())) and not by_entities:
        cause = f"the model cannot give the outputs of {n_impossible:,} of these examples"
        warnings.warn(f"{cause}; each counts as wholly wrong", stacklevel=3)

    def distortions(decoded: Ints) -> Floats:
        if not by_entities:
            return truths.distortions(decoded, truths.examples)
        true = [outputs[example] for example in truths.examples]
        predicted = task.predictions(problem, decoded, truths.examples)
        return entities.entity_distortions(task, true, predicted)

    with model.options.threads() as threads:
        decoded = model.decoder(problem, threads).decode(model.weights, truths.examples)
    trivial = {}
    if found := task.trivial(problem, np.concatenate(truths.outputs)):
        is_used = np.isin(np.arange(len(problem)), truths.examples).repeat(problem.sizes)
        distortion = float(distortions(found[1][is_used]).mean())
        trivial = {"trivial_predictor": found[0], "trivial_distortion": distortion}
    return HoldOutCertificate._from_distortions(
        distortions(decoded),
        delta,
        **trivial,
        measure=measure,
        unit=truths.unit(task.certified_unit),
        n_repeats=int((trained_on.holds(keys) | tuned_on.holds(keys)).sum()),
        n_duplicates=count_duplicates(signed),
        allow_repeats=bool(allow_repeats),
    )


def analyze(model: Predictor[Any], X: Any, y: Any, measure: str, random_state: Any) -> Analysis:
    task = model.task
    problem, outputs = check_held_out(task, X, y)
    for index in np.flatnonzero(problem.sizes == 0):
        raise ValueError(f"example {index} is empty")
    encoded = _encode_possible(task, outputs)
    return Analysis(
        _problem=replace(problem, truths=encoded),
        _truths=Truths(problem, encoded, np.ones(len(problem), bool), measure),
        _weights=np.asarray(model.weights),
        _trained_on=model.guarantees.trained_on,
        _encode=lambda others: _encode_possible(task, task.check_truths(others, problem)),
        _threads=model.options.threads,
        _seed=options.seed(random_state),
    )


def held_out(task: Task, X: Any, y: Any, measure: str = "part-wise") -> tuple[Problem, Truths]:
    problem, outputs = check_held_out(task, X, y)
    return problem, _as_truths(task, problem, outputs, measure)


def _as_truths(task: Task, problem: Problem, outputs: Any, measure: str) -> Truths:
    truths = Truths(problem, *task.encode(outputs), measure, task.masks(outputs))
    require(len(truths.examples), "every true output is wholly unknown")
    return truths


def _encode_possible(task: Task, outputs: Any) -> Ints:
    require(task.masks(outputs) is None, "analyze needs whole outputs, but some are partial")
    encoded, is_possible = task.encode(outputs)
    for index in np.flatnonzero(~is_possible):
        raise ValueError(f"example {index} has an output that this model cannot give")
    return encoded


def _told_apart(state: GuaranteeState, keys: Ints, signed: Ints) -> Ints:
    """The keys, but changed for the examples that their signs show to be new."""
    return keys if state.signed is None else np.where(state.signed.holds(signed), keys, ~signed)


def _refuse_seen(seen: Seen, keys: Ints, how: str, purpose: str, allow_repeats: bool) -> None:
    given = "1 example" if len(keys) == 1 else f"these {len(keys):,} examples"
    fault = (
        f"the model was {how} on {seen.holds(keys).sum():,} of {given}; {purpose} needs new ones"
    )
    require(not seen.is_exactly(keys), fault)
    require(allow_repeats or not seen.covers(keys), f"{fault}. {_IF_FEW}")


def _refuse_duplicates(keys: Ints) -> None:
    if are_too_many(n_duplicates := count_duplicates(keys), len(keys)):
        raise ValueError(
            f"{n_duplicates:,} of these {len(keys):,} examples duplicate an earlier input; "
            f"a bound needs independent ones. {_IF_FEW}"
        )
