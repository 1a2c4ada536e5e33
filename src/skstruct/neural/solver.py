"""The solver of networks: AdamW on small batches, with a rate that rises and then falls to 0."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from skstruct.compiled.arrays import Floats, Ints, bounds_of, select_pieces
from skstruct.linear.outputs import OutputLoss
from skstruct.linear.problem import Text
from skstruct.linear.solvers import Epoch, Run, Settings, State
from skstruct.neural.devices import device, single_precision
from skstruct.neural.network import Network, seeded, similar_lengths
from skstruct.progress import tracked

HEAD_RATE = 1.5e-3
ENCODER_RATE = 3e-5
_WARM_UP = 0.06  # of the run
_WEIGHT_DECAY = 0.05
_BATCH_ITEMS, _BATCH_TEXTS, _LEAST_BATCHES = 400, 32, 20
_BETAS = 0.9, 0.98


class NetworkRun(Run):
    """Its `weights()` are one vector: the linear weights, the head's, and any tuned ones."""

    def __init__(
        self,
        network: Network,
        loss: OutputLoss,
        settings: Settings,
        texts: Sequence[Text],
        targets: Ints | None,
        fine_tune: bool,
    ) -> None:
        """`targets` has a row for each of the head's states, for its `side_losses`."""
        assert network.cache is not None
        self.settings, self._network, self._loss = settings, network, loss
        self._texts, self._targets = texts, targets
        self._lengths = np.array(list(map(len, texts)))
        self._head = network.new_head().train()
        self._bounds = bounds_of(self._lengths + self._head.n_extra_items)
        self._learned, self._tuned = dict(self._head.named_parameters()), {}
        self._rates = [settings.learning_rate]
        # Batches are of texts of one size, give or take a factor that varies them by epoch.
        self._sizes, self._jitter = self._lengths, 1.25
        if fine_tune:
            encoder = network.new_encoder()
            encoder.model.train()
            self._sizes, self._jitter = np.array(encoder.count_pieces(texts)), 1.05
            self._vectors, self._rates = encoder.vectors, [HEAD_RATE, settings.learning_rate]
            self._tuned = {name: own.requires_grad_() for name, own in encoder.tunable().items()}
        else:
            network.cache.add(texts)
            self._vectors = network.cache.vectors
        self._parameters = [*self._learned.values(), *self._tuned.values()]
        groups = [{"params": list(own.values())} for own in (self._learned, self._tuned) if own]
        self._optimizer = torch.optim.AdamW(groups, 0.0, _BETAS, 1e-8, _WEIGHT_DECAY, fused=True)
        # A step of length 0 makes the optimizer's state, so that a checkpoint can fill it.
        for values in self._parameters:
            values.grad = torch.zeros_like(values)
        self._optimizer.step()

    def advance(self, number: int) -> Epoch:
        seed, total = self.settings.seed_for(number), 0.0
        batches = self._batches(np.random.default_rng(seed))
        with seeded(seed), torch.enable_grad(), single_precision():
            for index, examples in enumerate(tracked(batches, f"epoch {number}", "batches")):
                done = (number - 1 + (index + 0.5) / len(batches)) / self.settings.max_iter
                total += self._step(examples, seed, min(done / _WARM_UP, 1.0) * (1 - done))
        return Epoch(total / len(self._texts))

    def _batches(self, random: np.random.Generator) -> list[Ints]:
        sizes = self._sizes
        order = np.argsort(sizes * random.uniform(1 / self._jitter, self._jitter, len(sizes)))
        typical = min(_BATCH_TEXTS, len(order) / _LEAST_BATCHES) * sizes.mean()
        batches = list(similar_lengths(order.tolist(), sizes, min(typical, _BATCH_ITEMS)))
        return [np.array(batches[index]) for index in random.permutation(len(batches))]

    def _step(self, examples: Ints, seed: int, pace: float) -> float:
        """Learn from a batch, at this share of the full rates, and return its summed loss."""
        lengths = torch.from_numpy(self._lengths[examples]).to(device())
        states = self._head(self._vectors([self._texts[i] for i in examples]), lengths)
        outputs = self._head.output(states)
        if not outputs.isfinite().all():
            return np.nan
        loss, slopes = self._loss.differentiate(examples, outputs.detach().cpu().numpy(), seed)
        objective = (outputs * outputs.new_tensor(slopes)).sum()
        if self._targets is not None:
            bounds, rows = select_pieces(self._bounds, examples)
            targets = torch.from_numpy(self._targets[rows]).to(device())
            shares = outputs.new_tensor(self._loss.importances[examples].repeat(np.diff(bounds)))
            objective += self._head.side_losses(states, outputs, lengths, targets) @ shares
        self._optimizer.zero_grad()
        (objective / _BATCH_ITEMS).backward()
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = pace * rate
        self._optimizer.step()
        return loss

    def weights(self) -> Floats:
        pieces = [own.detach().cpu().numpy() for own in self._parameters]
        return np.concatenate([self._loss.weights(), *pieces], axis=None)

    def unpack(self, weights: Floats) -> tuple[Floats, Network]:
        """From `weights()`: the table of linear weights, and the network."""
        table = self._loss.weights()
        cuts = np.cumsum([table.size, *(own.numel() for own in self._parameters)])
        pieces = iter(np.split(weights, cuts))
        table[:] = next(pieces).reshape(table.shape)
        learned, tuned = (
            {name: next(pieces).reshape(own.shape) for name, own in named.items()}
            for named in (self._learned, self._tuned)
        )
        network = replace(self._network, parameters=self._network.parameters | learned)
        return table, replace(network, tuned=tuned, cache=None) if tuned else network

    def state(self) -> State:
        named = self._tensors().items()
        return self._loss.state() | {name: own.detach().cpu().numpy() for name, own in named}

    @torch.no_grad()
    def restore(self, state: State) -> None:
        super().restore(state)
        for name, own in self._tensors().items():  # on a GPU, `state()` gave copies
            own.copy_(torch.tensor(state[name]))

    def _tensors(self) -> dict[str, Tensor]:
        return {
            f"{index} {name}": values
            for index, own in enumerate(self._parameters)
            for name, values in {"values": own, **self._optimizer.state[own]}.items()
        }
