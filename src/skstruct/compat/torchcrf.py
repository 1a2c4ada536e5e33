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
from skstruct.inference.chain.padded import PaddedChains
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

    allowed: Tensor | None  # in the shape of `_edges()`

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
        tags, emissions = (
            positions.gather(positions.checked(tags, "tags")),
            positions.gather(emissions),
        )
        losses: Tensor = _Losses.apply(  # type: ignore[no-untyped-call]
            emissions, self._edges(), tags, positions.lengths, self.n_jobs
        )
        if reduction == "none":
            return -losses
        counts = {"sum": 1, "mean": len(losses), "token_mean": int(positions.lengths.sum())}
        return losses.sum() / -counts[reduction]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, at the positions that are not masked."""
        positions = _Positions(self, emissions, mask)
        scores = positions.gather(emissions), self._edges(), positions.lengths
        if (best := _padded_chains(*scores).best(options.n_threads(self.n_jobs))) is None:
            return [tags.tolist() for tags in _given(*scores, self.n_jobs).argmax()]
        return [tags[:n] for tags, n in zip(best.tolist(), positions.lengths.tolist(), strict=True)]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def top_k(self, emissions: Tensor, k: int, mask: Tensor | None = None) -> list[list[Ranked]]:
        """For each sequence, up to `k` pairs of tags and their log-probability, best first."""
        positions = _Positions(self, emissions, mask)
        scored = _given(positions.gather(emissions), self._edges(), positions.lengths, self.n_jobs)
        return [
            [Ranked(tags.tolist(), (score - log_partition).item()) for tags, score in own]
            for own, log_partition in zip(scored.top_k(k), scored.log_partition(), strict=True)
        ]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """The probability of each tag, in the shape of `emissions`, and 0 where masked."""
        positions = _Positions(self, emissions, mask)
        scored = _given(positions.gather(emissions), self._edges(), positions.lengths, self.n_jobs)
        return positions.scatter(scored.marginals()[0])

    def _edges(self) -> Tensor:
        """As `PaddedChains.edges`."""
        edges = torch.vstack([self.transitions, self.start_transitions, self.end_transitions])
        return edges if self.allowed is None else edges.where(self.allowed, -torch.inf)


class _Losses(torch.autograd.Function):
    """The conditional loss of `_given`, several times faster."""

    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, edges: Tensor, tags: Tensor, lengths: Ints, n_jobs: Any
    ) -> Tensor:
        def slowly(*scores: Tensor) -> Any:
            return _given(*scores, lengths, n_jobs).loss(tags, objective="conditional")  # type: ignore[arg-type, call-arg]

        ctx.slowly = slowly
        ctx.save_for_backward(emissions, edges)
        numbers = np.ascontiguousarray(without_tensors(tags), np.int64)
        found = _padded_chains(emissions, edges, lengths).losses(numbers, options.n_threads(n_jobs))
        if found is None:
            slowly(emissions, edges)  # which names the fault
            raise ValueError("the loss is too large for single precision")
        losses, *ctx.slopes = (torch.from_numpy(own).to(emissions.device) for own in found)
        return losses

    @staticmethod
    def backward(ctx: Any, amounts: Tensor) -> Any:
        if torch.is_grad_enabled():  # for a second derivative
            scores = [
                own if own.requires_grad else own.detach().requires_grad_()
                for own in ctx.saved_tensors
            ]
            slopes = torch.autograd.grad(ctx.slowly(*scores), scores, amounts, create_graph=True)
            return *slopes, None, None, None
        by_emission, by_edge = (own * amounts[:, None, None] for own in ctx.slopes)
        return by_emission, by_edge.sum(0), None, None, None


def _padded_chains(emissions: Tensor, edges: Tensor, lengths: Ints) -> PaddedChains:
    arrays = without_tensors([emissions, edges])
    dtype = np.result_type(*arrays)
    return PaddedChains(*(np.ascontiguousarray(own, dtype) for own in arrays), lengths)  # type: ignore[call-arg]


def _given(emissions: Tensor, edges: Tensor, lengths: Ints, n_jobs: int | None) -> Scored:
    unary = emissions.to(torch.promote_types(emissions.dtype, edges.dtype), copy=True)
    unary[:, 0] += edges[-2]
    unary[torch.arange(len(unary)), torch.from_numpy(lengths - 1)] += edges[-1]
    return Chains().given(unary, edges[:-2], lengths=lengths, n_jobs=n_jobs)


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
    if not rules.neighbours:
        return None
    allowed = np.logical_and.reduce([rule.allowed for rule in rules.neighbours])
    return torch.from_numpy(np.vstack([allowed[:, :-1], allowed[:-1, -1]]))
