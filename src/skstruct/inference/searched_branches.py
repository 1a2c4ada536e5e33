"""The branches of Lawler's method, searched in any space that has `favour`.

Any search can find the best output of a branch, if belonging to the branch is rewarded by more than
anything else is worth.

That takes a search for each place of each output, but the k best differ in few places. To find
those, the best output is charged a margin for each place where it stands unchallenged. If it is
still the best, no output that differs there comes within that margin of it.
"""

import bisect
import functools
import itertools
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, inline, kernel
from skstruct.inference.batch import Batch, Examples, Workspace, run
from skstruct.inference.lawler import Branch, Ranking, best_first, best_within
from skstruct.inference.scores import Scorer, Scores
from skstruct.inference.search import GIVEN, Argmax, LocalSearch, Proposer, patience_of
from skstruct.inference.space import MIN_GAIN

# In one call of the kernel, so that Ctrl-C is heard: searches, and searches times their places.
_MAX_PLACES, _MAX_CELLS = 256, 2**18
# A reward that outweighs a mask such as -1e30 rounds all other scores away, so this is tried first.
_MODERATE_REWARD = 1e6
_FEW_PLACES = 12  # up to here, every place is searched
# In restarts. A search that starts from a listed output, or holds most places, needs few.
_PROBE_PATIENCE, _BRANCH_PATIENCE, _FULL_PATIENCE = 3, 1, 2**31
_LEAST_SHARE = 1 / 20  # of the restarts that a prediction may make, so that more still help


class SearchedBranches:
    """A `Brancher` that is turned to one example at a time, by `ranking`."""

    def __init__(self, batch: Batch, scorer: Scorer, proposer: Proposer, seed: int) -> None:
        self._batch, self._scorer, self._proposer, self._seed = batch, scorer, proposer, seed
        self._relaxed, self._workspace = scorer.relaxed(), batch.new_workspace(scorer)
        self.order: Ints = np.arange(0)
        self._biased = scorer.new_memory(self._workspace.space)

    def ranking(self, example: int, k: int) -> Ranking:
        """By this brancher, or in exact search by the space's own methods, if it has any."""
        space, size = self._workspace.space, int(self._batch.sizes[example])
        spread = run(space, _score, self._scorer, example, size, self._workspace)
        own, scores = for_example(space, example), self._workspace.scores
        is_exact = isinstance(self._proposer, Argmax)
        if is_exact and hasattr(own, "ranking"):
            ranking: Ranking = own.ranking(size, scores)
            return ranking
        if is_exact and hasattr(own, "brancher") and (brancher := own.brancher(size, scores)):
            return best_first(brancher)
        self.order, self._example = np.arange(size), example
        self._searcher, self._patience = self._proposer, _FULL_PATIENCE
        self._rewards = [1.0 + spread]
        if spread > 1000 * _MODERATE_REWARD:
            self._rewards.insert(0, _MODERATE_REWARD)
        if is_exact and hasattr(own, "branch_scores"):
            split = functools.partial(own.branch_scores, scores)
            return best_first(SimpleNamespace(order=self.order, solve=self.solve, split=split))
        # A space in plain Python ranks only the first few of its outputs, so it cannot be probed.
        if size <= max(_FEW_PLACES, 2 * k) or not isinstance(space, tuple):
            return best_first(self)
        return iter(self._among_few_places(k))

    def _among_few_places(self, k: int) -> list[tuple[Ints, float]]:
        """Open places a few at a time, until no output that changes another is among the k best."""
        found = list(itertools.islice(best_first(self), 1))
        if not found:
            return found
        if isinstance(self._proposer, LocalSearch) and self._proposer.max_rounds:
            self._searcher, self._patience = self._proposer._replace(first=GIVEN), _BRANCH_PATIENCE
        (best, best_score), n_closed = found[0], len(self.order)
        # No output that changes a closed place is within `safe` of the best.
        safe, margin = 0.0, self._rewards[0] / (100 * n_closed)
        while n_closed:
            needed = best_score - found[-1][1] if len(found) == k else self._rewards[-1]
            if safe >= needed:
                break
            margin, most = min(margin, needed), max(2 * k, len(self.order) - n_closed)
            changed, loss = self._probe(best, best_score, n_closed, margin)
            if len(changed) == 0:
                safe, margin = margin, 4 * margin
            elif len(changed) > most and loss > MIN_GAIN and margin > 2 * safe + MIN_GAIN:
                # Places that change grow about in proportion to the margin.
                margin = max(margin * k / len(changed), math.sqrt(margin * safe))
            else:
                n_closed = self._open(changed[:most], n_closed, best, found, k)
                margin = np.inf if len(found) == k else margin
        return found

    def _probe(self, best: Ints, score: float, n_closed: int, margin: float) -> tuple[Ints, float]:
        """Where, among the closed places, an output that beats the charged best one differs."""
        branch = Branch(best, n_closed, np.zeros(0, np.int32))
        (value,), y = self._search(branch, n_closed + 1, [-margin], _PROBE_PATIENCE)
        changed = np.flatnonzero((y != best)[self.order[:n_closed]])
        # A search of relaxed scores may end on a forbidden output, which proves nothing.
        is_beaten = value > score or value == -np.inf
        return changed if is_beaten else changed[:0], abs(score - value + margin * len(changed))

    def _open(
        self, changed: Ints, n_closed: int, best: Ints, found: list[tuple[Ints, float]], k: int
    ) -> int:
        """Move these entries of `order` behind the closed ones; add the outputs that use them."""
        closed, depth = self.order[:n_closed], n_closed - len(changed)
        closed[:] = np.concatenate([np.delete(closed, changed), closed[changed]])
        branch = Branch(best, depth, best[closed[depth : depth + 1]])
        for y, score in best_within(self, branch, self._best_scores(branch, n_closed)):
            rank = bisect.bisect(found, -score, key=lambda listed: -listed[1])
            found.insert(rank, (y, score))
            del found[k:]
            if rank >= k - 1:
                break
        return depth

    def solve(self, branch: Branch) -> tuple[Ints, float]:
        (score,), y = self._search(branch, branch.depth + 1, self._rewards, self._patience)
        return y, float(score)

    def split(self, branch: Branch) -> Floats:
        return self._best_scores(branch, len(branch.parent))

    def _best_scores(self, branch: Branch, stop: int) -> Floats:
        y, pieces = branch.parent, []
        step = max(min(_MAX_PLACES, _MAX_CELLS // len(y)), 1)
        for start in range(branch.depth, stop, step):
            later = Branch(y, start, y[self.order[start : start + 1]])
            first, end = branch if start == branch.depth else later, min(start + step, stop)
            pieces.append(self._search(first, end, self._rewards, self._patience)[0])
        return np.concatenate(pieces)

    def _search(
        self, branch: Branch, stop: int, rewards: list[float], patience: int
    ) -> tuple[Floats, Ints]:
        """The best score of each branch up to the depth `stop`, and the best output of the last."""
        scores = np.full(stop - branch.depth, -np.inf)
        outputs = np.zeros((2, len(branch.parent)), np.int32)
        patience = max(patience, int(_LEAST_SHARE * self._proposer.n_proposals()))
        search = self._batch.examples, self._example, self._searcher, patience, self._seed
        scoring = self._scorer, self._relaxed, self._workspace, self._biased
        for reward in rewards:
            arguments: Any = *search, *scoring, branch, self.order, reward, scores, outputs
            run(self._batch.space, _search_branches, *arguments)
        return scores, outputs[0]


@kernel
def _score(scorer: Scorer, example: int, size: int, workspace: Workspace) -> float:
    """Put an example's scores in the workspace, and return their spread."""
    scorer.score_shared(workspace.scores)
    scores = scorer.score_example(example, workspace.scores)
    return scores.spread(for_example(workspace.space, example).extents(size))


@kernel
def _search_branches(
    examples: Examples,
    example: int,
    proposer: Proposer,
    patience: int,
    seed: int,
    scorer: Scorer,
    relaxed: Scorer,
    workspace: Workspace,
    memory: Any,
    branch: Branch,
    order: Ints,
    reward: float,
    found: Floats,
    outputs: Ints,
) -> None:
    """Search the branches whose score in `found` is still −∞.

    A negative `reward` makes a probe: any output counts, and earns that much for each place before
    the branch's depth that it changes.
    """
    scorer.score_shared(workspace.scores)
    relaxed.score_shared(memory)
    biased = relaxed.score_example(example, memory)
    scored = workspace.reading(example, scorer.score_example(example, workspace.scores))
    space, parent, own = scored.space, branch.parent, for_example(proposer, example)
    patience = min(patience, patience_of(own, space, len(parent)))
    for depth in range(branch.depth + len(found)):
        place = order[min(depth, len(order) - 1)]  # a probe of all places lies past the last
        if depth >= branch.depth and found[depth - branch.depth] == -np.inf:
            banned = branch.banned if depth == branch.depth else parent[place : place + 1]
            for value in banned:
                space.favour(len(parent), place, value, -reward, biased)
            workspace.random.restart(seed + depth, examples.keys[example])
            at_hand = Branch(parent, depth, banned)
            best = _best_member(own, patience, scored, biased, at_hand, order, reward, outputs)
            found[depth - branch.depth] = best
            for value in banned:
                space.favour(len(parent), place, value, reward, biased)
        space.favour(len(parent), place, parent[place], reward, biased)


@inline
def _best_member(
    proposer: Proposer,
    patience: int,
    workspace: Workspace,
    biased: Scores,
    branch: Branch,
    order: Ints,
    reward: float,
    outputs: Ints,
) -> float:
    """Put the best proposal that lies in a branch in `outputs[0]`, and return its true score."""
    best, y, last = -np.inf, outputs[1], patience
    for place in range(len(y)):
        y[place] = branch.parent[place]
    for index in range(proposer.n_proposals()):
        is_best = proposer.propose(index, y, workspace.space, biased, workspace.random)
        n_strays = _count_strays(y, branch, order)
        if n_strays == 0 or reward < 0:
            score = workspace.space.score(y, workspace.scores) - reward * n_strays
            if score > best + MIN_GAIN:
                last = index + patience
            if score > best or best == -np.inf:
                best = score
                for place in range(len(y)):
                    outputs[0, place] = y[place]
        if is_best or index >= last:
            break
    return best


@inline
def _count_strays(y: Ints, branch: Branch, order: Ints) -> int:
    """The number of places that keep `y` out of the branch."""
    count = 0
    for place in order[: branch.depth]:
        count += y[place] != branch.parent[place]
    for value in branch.banned:
        count += y[order[branch.depth]] == value
    return count
