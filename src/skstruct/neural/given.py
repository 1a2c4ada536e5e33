"""`given` on tensors. The kernels run on the CPU, and their counts of parts are the gradients."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skstruct.compiled.arrays import Floats, Ints
from skstruct.inference.given import Differentiable, Ranked, Scored
from skstruct.inference.shapes import is_tensor, without_tensors
from skstruct.inference.tables import TableGradient

_ONE_DERIVATIVE = (
    "marginals, entropy, and a sum by search or over partial outputs have one derivative"
)


class ScoredTensors(Scored):
    """Results are in double precision if any table is, and otherwise in single precision."""

    def __init__(self, structure: Any, tables: dict[str, Any], *others: Any) -> None:
        super().__init__(structure, tables, *others)
        self._inputs = [table if is_tensor(table) else None for table in tables.values()]
        tensors = [table for table in self._inputs if table is not None]
        self._device = tensors[0].device
        self._dtype = np.dtype("f8" if any(t.dtype == torch.float64 for t in tensors) else "f4")

    def marginals(self) -> tuple[Tensor, ...]:
        sums = self._distribution
        result = Differentiable(sums.log_partitions, lambda: sums.marginals, 1)
        return self._gradient(result, self._tensor(np.ones(len(self._batch))))

    @property
    def _needs_gradients(self) -> bool:  # type: ignore[override]
        is_learned = (table is not None and table.requires_grad for table in self._inputs)
        return torch.is_grad_enabled() and any(is_learned)

    def _numbers(self, result: Differentiable) -> Tensor:
        values: Tensor = _Values.apply(self, result, *self._inputs)  # type: ignore[no-untyped-call]
        return values

    def _gradient(self, result: Differentiable, amounts: Tensor) -> tuple[Tensor, ...]:
        tables: tuple[Tensor, ...] = _Gradient.apply(self, result, amounts, *self._inputs)  # type: ignore[no-untyped-call]
        return tables

    def _tables_of(self, counts: TableGradient) -> tuple[Tensor, ...]:
        return tuple(map(self._tensor, self._padded.pad(counts, self._dtype)))

    def _output(self, y: Ints) -> Tensor:
        return torch.from_numpy(super()._output(y)).to(self._device)

    def _ranked(self, found: list[list[tuple[Ints, float]]]) -> list[list[Ranked]]:
        rankings: list[list[Ranked]] = [[] for _ in found]
        for rank in range(max(map(len, found), default=0)):
            outputs, scores = zip(*(own[min(rank, len(own) - 1)] for own in found), strict=True)
            counts = functools.partial(self._counts_of, np.concatenate(outputs).astype(np.int32))
            values = self._numbers(Differentiable(np.array(scores), counts, 0))
            for example, score in enumerate(values):
                if rank < len(found[example]):
                    rankings[example].append(Ranked(self._output(outputs[example]), score))
        return rankings

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values.astype(self._dtype, copy=False)).to(self._device)

    def _for_inputs(self, gradients: Sequence[Tensor]) -> list[Tensor | None]:
        pairs = zip(gradients, self._inputs, strict=True)
        return [None if table is None else own.to(table.device) for own, table in pairs]


# `torch.compile` cannot trace the kernels, so it is told to run these calls as they are.
for _name in ("__init__", *(name for name in vars(Scored) if not name.startswith("_"))):
    setattr(ScoredTensors, _name, torch.compiler.disable(getattr(ScoredTensors, _name)))


class _Values(torch.autograd.Function):
    """A number for each example. The tables are arguments only so that autograd sees them."""

    @staticmethod
    def forward(ctx: Any, scored: ScoredTensors, result: Differentiable, *tables: Any) -> Tensor:
        ctx.scored, ctx.result = scored, result
        return scored._tensor(result.values)

    @staticmethod
    def backward(ctx: Any, amounts: Tensor) -> Any:
        return None, None, *ctx.scored._for_inputs(ctx.scored._gradient(ctx.result, amounts))


class _Gradient(torch.autograd.Function):
    """The gradient of a weighted sum of such numbers. That of log Z is the marginals."""

    @staticmethod
    def forward(
        ctx: Any, scored: ScoredTensors, result: Differentiable, amounts: Tensor, *tables: Any
    ) -> tuple[Tensor, ...]:
        ctx.scored, ctx.factor, ctx.counts = scored, result.hessian_factor, result.gradient()
        ctx.amounts = without_tensors(amounts).astype(float)
        return scored._tables_of(ctx.counts.scaled(ctx.amounts))

    @staticmethod
    def backward(ctx: Any, *directions: Tensor) -> Any:
        scored = ctx.scored
        if ctx.factor is None:
            raise RuntimeError(_ONE_DERIVATIVE)
        direction = scored._padded.strip(without_tensors(directions), is_checked=False)
        by_amount, by_table = scored._tensor(ctx.counts.dot(*direction)), [None] * len(directions)
        if ctx.factor != 0:
            change = scored._distribution.curvature(*direction).scaled(ctx.factor * ctx.amounts)
            by_table = scored._for_inputs(scored._tables_of(change))
        return None, None, *_Last.apply((by_amount, *by_table), *directions, *scored._inputs)  # type: ignore[no-untyped-call]


class _Last(torch.autograd.Function):
    """Makes results depend on some tensors, so that to differentiate them is an error and not 0."""

    @staticmethod
    def forward(ctx: Any, results: tuple[Any, ...], *sources: Any) -> tuple[Any, ...]:
        return results

    @staticmethod
    def backward(ctx: Any, *directions: Any) -> Any:
        raise RuntimeError(_ONE_DERIVATIVE)
