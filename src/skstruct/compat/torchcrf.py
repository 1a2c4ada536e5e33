"""pytorch-crf's `CRF`, with constraints, marginals and k-best."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import skstruct.neural  # noqa: F401 (it says how to get PyTorch)

# isort: split
import torch
from torch import Tensor, nn

from skstruct.compiled.arrays import Ints
from skstruct.estimators.tagger.constraints import read_constraints
from skstruct.inference.given import Ranked, Scored
from skstruct.inference.shapes import without_tensors
from skstruct.structures import Chains
from skstruct.validation import options
from skstruct.validation.checks import require

__all__ = ["CRF"]

_REDUCTIONS = "none", "sum", "mean", "token_mean"


class CRF(nn.Module):
    """A linear-chain conditional random field over emission scores.

    `emissions` is (length, batch, num_tags), and `tags` and `mask` are (length, batch); with
    `batch_first`, the batch comes first. Positions that the mask turns off are skipped.

    constraints
        "bio", "iob1", a `skstruct.constraints.Forbid`, or a list of them. They hold in the
        likelihood and in decoding, and are no part of the `state_dict`.
    labels
        The name of each tag, for the constraints. By default, its number.
    n_jobs
        Threads, or -1 for every core.
    """

    allowed: Tensor | None  # (previous, tag); after the tags comes the edge of the sequence

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        constraints: Any = None,
        labels: Sequence[Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        options.count("num_tags", num_tags)
        super().__init__()
        self.num_tags, self.batch_first, self.n_jobs = num_tags, batch_first, n_jobs
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        labels = list(range(num_tags) if labels is None else labels)
        require(len(labels) == num_tags, f"there are {num_tags} tags, but {len(labels)} labels")
        self.register_buffer("allowed", _allowed(constraints, labels), persistent=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for values in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(values, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood of the tags: "none" for each sequence's, or their "sum", "mean" or
        "token_mean". To train, minimise its negative.
        """
        require(reduction in _REDUCTIONS, f"invalid reduction: {reduction}")
        positions = _Positions(self, emissions, mask)
        tags = positions.gather(positions.checked(tags, "tags"))
        losses: Tensor = self._given(emissions, positions).loss(tags, objective="conditional")
        if reduction == "none":
            return -losses
        counts = {"sum": 1, "mean": len(losses), "token_mean": int(positions.lengths.sum())}
        return losses.sum() / -counts[reduction]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, at the positions that are not masked."""
        return [tags.tolist() for tags in self._given_arrays(emissions, mask).argmax()]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def top_k(self, emissions: Tensor, k: int, mask: Tensor | None = None) -> list[list[Ranked]]:
        """For each sequence, up to `k` pairs of tags and their log-probability, best first."""
        scored = self._given_arrays(emissions, mask)
        return [
            [Ranked(tags.tolist(), score - log_partition) for tags, score in own]
            for own, log_partition in zip(
                scored.top_k(k), scored.log_partition().tolist(), strict=True
            )
        ]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """The probability of each tag, in the shape of `emissions`, and 0 where masked."""
        positions = _Positions(self, emissions, mask)
        return positions.scatter(self._given(emissions, positions).marginals()[0])

    def _given(self, emissions: Tensor, positions: "_Positions") -> Scored:
        start, end, transitions = self._constrained()
        unary = positions.gather(emissions)
        unary = unary.to(torch.promote_types(unary.dtype, start.dtype), copy=True)
        unary[:, 0] += start
        unary[torch.arange(len(unary)), torch.from_numpy(positions.lengths - 1)] += end
        return Chains().given(unary, transitions, lengths=positions.lengths, n_jobs=self.n_jobs)

    def _given_arrays(self, emissions: Tensor, mask: Tensor | None) -> Scored:
        """Quicker, where no gradient is wanted."""
        positions = _Positions(self, emissions, mask)
        start, end, transitions = without_tensors(self._constrained())
        unary = without_tensors(positions.gather(emissions)).astype(float)
        unary[:, 0] += start
        unary[np.arange(len(unary)), positions.lengths - 1] += end
        return Chains().given(unary, transitions, lengths=positions.lengths, n_jobs=self.n_jobs)

    def _constrained(self) -> tuple[Tensor, ...]:
        scores = self.start_transitions, self.end_transitions, self.transitions
        if self.allowed is None:
            return scores
        allowed = self.allowed[-1, :-1], self.allowed[:-1, -1], self.allowed[:-1, :-1]
        return tuple(own.where(ok, -torch.inf) for own, ok in zip(scores, allowed, strict=True))


class _Positions:
    """Checks a call's shapes, and puts each sequence's unmasked positions first, batch first."""

    def __init__(self, crf: CRF, emissions: Tensor, mask: Tensor | None) -> None:
        shape = tuple(emissions.shape)
        require(len(shape) == 3, f"emissions must have dimension of 3, got {len(shape)}")
        fault = f"expected last dimension of emissions is {crf.num_tags}, got {shape[2]}"
        require(shape[2] == crf.num_tags, fault)
        self._shape, self._batch_first = shape[:2], crf.batch_first
        is_on = np.ones(shape[:2], bool)
        if mask is not None:
            is_on = without_tensors(self.checked(mask, "mask")) != 0
        is_on = is_on if crf.batch_first else is_on.T
        require(is_on.shape[1] and is_on[:, 0].all(), "mask of the first timestep must all be on")
        self.lengths, self._order = is_on.sum(axis=1), None
        if (is_on[:, 1:] > is_on[:, :-1]).any():
            self._order = np.argsort(~is_on, axis=1, kind="stable")

    def checked(self, values: Tensor, name: str) -> Tensor:
        if tuple(values.shape) != self._shape:
            raise ValueError(
                f"the first two dimensions of emissions and {name} must match, "
                f"got {self._shape} and {tuple(values.shape)}"
            )
        return values

    def gather(self, values: Tensor) -> Tensor:
        values = values if self._batch_first else values.transpose(0, 1)
        return values if self._order is None else _reordered(values, self._order)

    def scatter(self, values: Tensor) -> Tensor:
        values = values if self._order is None else _reordered(values, self._order.argsort(axis=1))
        return values if self._batch_first else values.transpose(0, 1)


def _reordered(values: Tensor, order: Ints) -> Tensor:
    return values[torch.arange(len(order))[:, None], torch.from_numpy(order)]


def _allowed(constraints: Any, labels: list[Any]) -> Tensor | None:
    rules = read_constraints(constraints, labels)
    is_local = not (rules.is_contiguous or rules.functions)
    require(is_local, "a CRF takes only constraints on neighbours: 'bio', 'iob1' or a Forbid")
    tables = [rule.allowed for rule in rules.neighbours]
    return torch.from_numpy(np.logical_and.reduce(tables)) if tables else None
