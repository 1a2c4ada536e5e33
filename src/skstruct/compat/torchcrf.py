"""pytorch-crf's `CRF`, with constraints, marginals and k-best."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import skstruct.neural  # noqa: F401 (it says how to get PyTorch)

# isort: split
import torch
from torch import Tensor, nn

from skstruct.compiled.arrays import Bools, Ints
from skstruct.estimators.tagger.constraints import check_constraints, read_constraints
from skstruct.inference.chain.padded import PaddedChains
from skstruct.inference.given import Ranked, Scored, scored
from skstruct.inference.shapes import without_tensors
from skstruct.metrics.entities import are_entity_tags, standard_tag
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
        require(not isinstance(labels, Mapping), "labels must be a list, in the order of the tags")
        self.labels = list(range(num_tags) if labels is None else labels)
        fault = f"num_tags is {num_tags}, but labels has {len(self.labels)}"
        require(len(self.labels) == num_tags, fault)
        # No buffer, since `from_pretrained` and `to_empty` would leave that uninitialised.
        self._allowed = _allowed(constraints, self.labels)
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
        require(not tags.is_floating_point(), f"tags must be whole numbers, not {tags.dtype}")
        tags, lengths = positions.gather(positions.checked(tags, "tags")), positions.lengths
        scores = positions.gather(emissions), self._all_transitions()
        try:
            losses: Tensor = _Losses.apply(*scores, tags, lengths, self.n_jobs)  # type: ignore[no-untyped-call]
        except ValueError:
            self._check_constraints(tags.tolist(), lengths.tolist())
            raise
        if reduction == "none":
            return -losses
        counts = {"sum": 1, "mean": len(losses), "token_mean": int(positions.lengths.sum())}
        return losses.sum() / -counts[reduction]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, at the positions that are not masked."""
        positions = _Positions(self, emissions, mask)
        scores = positions.gather(emissions), self._all_transitions(), positions.lengths
        if (best := _padded_chains(*scores).best(options.n_threads(self.n_jobs))) is None:
            return [tags.tolist() for tags in _given(*scores, self.n_jobs).argmax()]
        return [tags[:n] for tags, n in zip(best.tolist(), positions.lengths.tolist(), strict=True)]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def top_k(self, emissions: Tensor, k: int, mask: Tensor | None = None) -> list[list[Ranked]]:
        """For each sequence, up to `k` pairs of tags and their log-probability, best first."""
        positions = _Positions(self, emissions, mask)
        chains = _given(
            positions.gather(emissions), self._all_transitions(), positions.lengths, self.n_jobs
        )
        return [
            [Ranked(tags.tolist(), (score - log_partition).item()) for tags, score in own]
            for own, log_partition in zip(chains.top_k(k), chains.log_partition(), strict=True)
        ]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """The probability of each tag, in the shape of `emissions`, and 0 where masked."""
        positions = _Positions(self, emissions, mask)
        chains = _given(
            positions.gather(emissions), self._all_transitions(), positions.lengths, self.n_jobs
        )
        return positions.scatter(chains.marginals()[0])

    def _all_transitions(self) -> Tensor:
        """As `PaddedChains.transitions`."""
        transitions = torch.vstack([self.transitions, self.start_transitions, self.end_transitions])
        if self._allowed is None:
            return transitions
        return transitions.where(torch.tensor(self._allowed, device=transitions.device), -torch.inf)

    def _check_constraints(self, tags: list[list[int]], lengths: list[int]) -> None:
        """Name the first of the true tags that the constraints forbid, if there is one."""
        allowed, names = self._allowed, list(map(repr, self.labels))
        for example, own in enumerate(row[:n] for row, n in zip(tags, lengths, strict=True)):
            if allowed is None or not all(0 <= tag < self.num_tags for tag in own):
                return
            rules = [(allowed[-2, own[0]], f"{names[own[0]]} at the start")]
            rules += [(allowed[a, b], f"{names[b]} after {names[a]}") for a, b in pairwise(own)]
            rules += [(allowed[-1, own[-1]], f"{names[own[-1]]} at the end")]
            for what in (what for is_allowed, what in rules if not is_allowed):
                raise ValueError(
                    f"example {example} has {what}, which the constraints forbid"
                ) from None


class _Losses(torch.autograd.Function):
    """The conditional loss of `_given`, several times faster."""

    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, transitions: Tensor, tags: Tensor, lengths: Ints, n_jobs: Any
    ) -> Tensor:
        def general_loss(*scores: Tensor) -> Any:
            return _given(*scores, lengths, n_jobs).loss(tags, objective="conditional")  # type: ignore[arg-type, call-arg]

        ctx.general_loss = general_loss
        ctx.save_for_backward(emissions, transitions)
        numbers = np.ascontiguousarray(without_tensors(tags), np.int64)
        found = _padded_chains(emissions, transitions, lengths).losses(
            numbers, options.n_threads(n_jobs)
        )
        if found is None:
            general_loss(emissions, transitions)  # which names the fault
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
            slopes = torch.autograd.grad(
                ctx.general_loss(*scores), scores, amounts, create_graph=True
            )
            return *slopes, None, None, None
        by_emission, by_transition = (own * amounts[:, None, None] for own in ctx.slopes)
        return by_emission, by_transition.sum(0), None, None, None


def _padded_chains(emissions: Tensor, transitions: Tensor, lengths: Ints) -> PaddedChains:
    arrays = without_tensors([emissions, transitions])
    dtype = np.result_type(*arrays)
    return PaddedChains(*(np.ascontiguousarray(own, dtype) for own in arrays), lengths)  # type: ignore[call-arg]


def _given(emissions: Tensor, transitions: Tensor, lengths: Ints, n_jobs: int | None) -> Scored:
    unary = emissions.to(torch.promote_types(emissions.dtype, transitions.dtype), copy=True)
    unary[:, 0] += transitions[-2]
    unary[torch.arange(len(unary)), torch.from_numpy(lengths - 1)] += transitions[-1]
    return scored(Chains(), {"emissions": unary, "transitions": transitions[:-2]}, lengths, n_jobs)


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
        self.lengths, self._order = is_on.sum(axis=1), None
        if not self.lengths.all():
            raise ValueError(f"example {self.lengths.argmin()} has no position that is on")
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


def _allowed(constraints: Any, labels: list[Any]) -> Bools | None:
    """In the shape of `PaddedChains.transitions`. Beside entity tags, "<pad>" counts as "O"."""
    tags = [label if standard_tag(label) else "O" for label in labels]
    tables = []
    for entry in check_constraints(constraints):
        is_local = not callable(entry) and entry != "contiguous"
        require(is_local, "a CRF takes only constraints on neighbours: 'bio', 'iob1' or a Forbid")
        names = tags if isinstance(entry, str) and are_entity_tags(tags) else labels
        tables.append(read_constraints(entry, names).neighbours[0].allowed)
    if not tables:
        return None
    allowed = np.logical_and.reduce(tables)
    return np.vstack([allowed[:, :-1], allowed[:-1, -1]])
