"""A solver that runs on the workers, each of which holds a share of the rows of its state.

The workers all run the solver that one machine would. The client hears only each epoch's figures.
"""

import operator
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skstruct.clusters.mailboxes import TeamLostError
from skstruct.clusters.mixing import MixedOnline
from skstruct.clusters.peers import Peers, cut
from skstruct.clusters.shards import Shards
from skstruct.clusters.team import Team
from skstruct.compiled.arrays import Floats
from skstruct.compiled.lanes import table
from skstruct.compiled.threads import Threads
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem
from skstruct.linear.risks import Risk, make_risk
from skstruct.linear.solvers import Epoch, Run, Settings, State
from skstruct.linear.solvers.flat import FlatRisk, collect, scatter

Result = TypeVar("Result")

_MOST_ATTEMPTS = 4  # at one call, as Dask makes at one task
# A failure costs the epochs since the client last copied the state.
_SECONDS_BETWEEN_COPIES = 120
_WORK_PER_COPY = 50


class Recipe(NamedTuple):
    """What every worker needs to begin a run."""

    method: Method
    settings: Settings
    restarts: int
    n_threads: int
    n_examples: int  # of all shards
    mean_importance: float

    @contextmanager
    def __call__(
        self, problem: Problem, peers: Peers, own: tuple[Floats | None, State | None]
    ) -> Iterator["_Member"]:
        with Threads(self.n_threads) as threads:
            yield _Member(self, problem, peers, threads, *own)


class RemoteRun(Run):
    """When a worker is lost, a new team repeats the epochs since the last `state()`."""

    def __init__(self, shards: Shards[Problem], recipe: Recipe, start: Floats) -> None:
        self.settings, self._shards, self._recipe = recipe.settings, shards, recipe
        self._starts = [
            start[rows] if start[rows].any() else None for rows in cut(len(start), len(shards))
        ]
        self._team: Team | None = None
        self._copied([None] * len(shards), 0.0)

    def advance(self, number: int) -> Epoch:
        if time.monotonic() > self._next_copy:
            self.state()
        epoch: Epoch = self._with_team(lambda team: team.ask_one("advance", number))
        self._epochs.append(number)
        return epoch

    def weights(self) -> Floats:
        pieces = self._with_team(lambda team: team.ask_all("weights"))
        whole = table(sum(map(len, pieces)), pieces[0].shape[1], pieces[0].dtype)
        np.concatenate(pieces, out=whole)
        return whole

    def state(self) -> State:
        started = time.monotonic()
        states = self._with_team(lambda team: team.ask_all("state"))
        self._copied(states, time.monotonic() - started)
        return {f"{rank}: {name}": own[name] for rank, own in enumerate(states) for name in own}

    def restore(self, state: State) -> None:
        prefixes = (f"{rank}: " for rank in range(len(self._shards)))
        states = [
            {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}
            for prefix in prefixes
        ]
        self.close()
        self._copied(states, 0.0)
        self._with_team(lambda team: None)  # which checks the state

    def close(self) -> None:
        if self._team is not None:
            self._team.close()
        self._team = None

    def _copied(self, states: list[Any], seconds: float) -> None:
        self._states, self._epochs = states, list[int]()
        self._next_copy = time.monotonic() + max(_SECONDS_BETWEEN_COPIES, _WORK_PER_COPY * seconds)

    def _with_team(self, call: Callable[[Team], Result]) -> Result:
        for _ in range(_MOST_ATTEMPTS):
            try:
                return call(self._team or self._new_team())
            except BaseException as error:
                if self._team is not None:
                    self._team.abandon()
                self._team = None
                if not isinstance(error, TeamLostError):
                    raise
        raise ConnectionError(
            f"the workers failed {_MOST_ATTEMPTS} times in a row; "
            "they may lack memory, or be unable to reach each other"
        )

    def _new_team(self) -> Team:
        own = list(zip(self._starts, self._states, strict=True))
        self._team = team = Team(self._shards, self._recipe, own)  # type: ignore[arg-type]
        team.ask_all("begin")
        for number in self._epochs:
            team.ask_one("advance", number)
        return team


# The rest runs on workers.


class _Member:
    def __init__(
        self,
        recipe: Recipe,
        problem: Problem,
        peers: Peers,
        threads: Threads,
        start: Floats | None,
        state: State | None,
    ) -> None:
        self._arguments = recipe, problem, peers, threads, start, state

    def begin(self) -> None:
        recipe, problem, peers, threads, start, state = self._arguments
        objective, search, solver = recipe.method
        risk = make_risk(problem, objective, search, recipe.restarts, threads)
        if problem.importances is not None:
            risk.importances = problem.importances / recipe.mean_importance
        n_rows, width = problem.features.weights_shape()
        if start is None:
            rows = cut(n_rows, peers.count)[peers.rank]
            start = table(rows.stop - rows.start, width)
        share = len(problem) / recipe.n_examples
        run: Run
        if solver.name == "online":
            run = MixedOnline(risk, recipe.settings, start, peers, share)
        else:
            run = solver.begin(SlicedRisk(risk, peers, share), recipe.settings, start)
        if state is not None:
            run.restore(state)
        self.advance, self.weights, self.state = run.advance, run.weights, run.state


class SlicedRisk(FlatRisk):
    """The risk of all shards, as a function of this member's rows of weights."""

    def __init__(self, risk: Risk, peers: Peers, share: float) -> None:
        """`risk` is that of this member's shard, which has `share` of the examples."""
        super().__init__(risk)
        risk.importances = risk.importances * share
        self._peers, (n_rows, width) = peers, self._shape
        slices = cut(n_rows, peers.count)
        cuts = np.searchsorted(self._places, [rows.start * width for rows in slices[1:]])
        self._all_places, rows = np.split(self._places, cuts), slices[peers.rank]
        self._blocks = [table(1, len(places))[0] for places in self._all_places]
        self._places = self._all_places[peers.rank] - rows.start * width
        self._shape = rows.stop - rows.start, width

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        for block, places in zip(self._peers.all_gather(weights), self._all_places, strict=True):
            scatter(block, places, self._weights.ravel())
        loss = self._risk.evaluate(self._weights, seed, self._gradient)
        self._blocks[self._peers.rank] = into
        for block, places in zip(self._blocks, self._all_places, strict=True):
            collect(self._gradient.ravel(), places, block)
        self._peers.reduce_scatter(self._blocks, operator.iadd)
        return float(self.total(np.array(loss)))

    def total(self, sums: Floats) -> Floats:
        return self._peers.total(sums)
