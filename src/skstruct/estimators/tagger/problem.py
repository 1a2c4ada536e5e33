"""Putting a chain's problem under constraints, and holding true outputs to them."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.estimators.tagger.constraints import Constraints, Function, explain
from skstruct.estimators.tagger.features import OutputFeatures
from skstruct.estimators.tagger.functions import Input, OutputFunctions
from skstruct.inference.chain.constrained import (
    ConstrainedChain,
    Rules,
    find_broken,
    find_fallbacks,
)
from skstruct.inference.chain.reranked import RerankedChain
from skstruct.inference.chain.space import Chain
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.validation.labels import ExampleError

_PATIENCE = 3  # each restart calls a user's functions


@dataclass(frozen=True, kw_only=True)
class ConstrainedProblem(Problem):
    requirements: "Requirements"
    nodes: NodeFeatures
    constrained: ConstrainedChain


@dataclass(frozen=True)
class Requirements:
    """All that is asked of the outputs of one data set."""

    constraints: Constraints
    features: list[Function]
    n_features: int
    labels: list[Any]
    inputs: list[Input]
    rules: Rules

    def of_some(self, examples: Ints) -> "Requirements":
        """The examples that are left out must be empty."""
        return replace(self, inputs=[self.inputs[example] for example in examples.tolist()])

    def first_order(self) -> "Requirements":
        constraints = Constraints(self.constraints.neighbours, is_contiguous=False, functions=[])
        rules = self.rules._replace(is_contiguous=False)
        return replace(self, constraints=constraints, rules=rules)

    def impose(self, problem: Problem) -> ConstrainedProblem:
        """On a plain chain's problem. If it has true outputs, they must be valid."""
        chain, nodes, truths = problem.space, problem.features, problem.truths
        assert isinstance(chain, Chain)
        assert isinstance(nodes, NodeFeatures)
        bounds = bounds_of(problem.sizes)
        fallbacks = np.zeros(bounds[-1], np.int32) if truths is None else truths
        constrained = ConstrainedChain.create(chain, self.rules, bounds, fallbacks)
        if truths is None:
            self._find_fallbacks(constrained, fallbacks)
        else:
            self._check_rules(constrained)
        pieces = {field.name: getattr(problem, field.name) for field in fields(problem)}
        pieces["space"] = constrained
        if self.constraints.functions or self.features:
            pieces["space"] = self._reranked(constrained, knows_truths=truths is not None)
            pieces |= {"features": OutputFeatures(nodes, self.n_features), "patience": _PATIENCE}
        return ConstrainedProblem(**pieces, requirements=self, nodes=nodes, constrained=constrained)

    def _find_fallbacks(self, constrained: ConstrainedChain, into: Ints) -> None:
        example = find_fallbacks(constrained, constrained.new_scores(), into)
        (is_inexact,) = constrained.is_inexact
        if example >= 0:
            self._give_up(example, is_certain=not is_inexact[example])
        is_inexact[:] = False

    def _check_rules(self, constrained: ConstrainedChain) -> None:
        if (example := find_broken(constrained)) >= 0:
            span = slice(*constrained.bounds[example : example + 2])
            own = self.rules._replace(rows=self.rules.rows[span])
            cause, item = explain(self.constraints, own, constrained.fallbacks[span], self.labels)
            raise ExampleError(cause, self.inputs[example].number, item)

    def _reranked(self, constrained: ConstrainedChain, knows_truths: bool) -> RerankedChain:
        functions = self.constraints.functions, self.features, self.n_features
        evaluate = OutputFunctions(
            *functions, self.inputs, self.labels, len(constrained.chain.forward)
        )
        if not knows_truths:
            return RerankedChain(constrained, evaluate, self.n_features, self._give_up)
        truths = np.split(constrained.fallbacks, constrained.bounds[1:-1])
        for example, truth in enumerate(truths):
            if evaluate(example, truth) is None:
                cause = f"its labels break the constraint {evaluate.broken(example, truth)}"
                raise ExampleError(cause, self.inputs[example].number)
        return RerankedChain(
            constrained, evaluate, self.n_features, lambda example, _: truths[example]
        )

    def _give_up(self, example: int, is_certain: bool) -> Ints:
        found = "no labelling" if is_certain else "search found no labelling that"
        raise ExampleError(f"{found} satisfies the constraints", self.inputs[example].number)
