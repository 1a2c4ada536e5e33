"""The small network over an encoder. Saved models depend on its layers and their names."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from skstruct.neural.devices import mixed_precision

_INPUT_DROPOUT = 0.4
_DROPOUT = 0.33


class Head(nn.Module):
    """From an encoder's vectors to a state for each item, and from that to its scores.

    Tensors hold the items of a batch end to end, and `lengths` says how many each text has.
    """

    n_extra_items = 0  # that `_with_extra_items` gives each text
    centre: Tensor
    spread: Tensor

    def __init__(self, n_inputs: int, width: int, n_layers: int, n_outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(n_inputs))
        self.register_buffer("spread", torch.ones(n_inputs))
        self.projection = nn.Linear(n_inputs, width)
        self.layers = nn.ModuleList(BiLSTM(width) for _ in range(n_layers))
        self.output = self._output_layer(width, n_outputs)

    def _output_layer(self, width: int, n_outputs: int) -> nn.Module:
        return zeroed(nn.Linear(width, n_outputs))

    def standardise_for(self, vectors: Tensor) -> None:
        """A few of an encoder's dimensions are far larger than the rest."""
        self.centre.copy_(vectors.mean(0))
        self.spread.copy_(vectors.std(0, correction=0).clamp(min=0.1))

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """(item, width): the states."""
        inputs = self.drop((vectors - self.centre) / self.spread, _INPUT_DROPOUT)
        with mixed_precision():
            states = self.projection(inputs)
        states = functional.gelu(states.float())
        states, lengths = self._with_extra_items(states, lengths)
        for layer in self.layers:
            states = states + layer(self.drop(states), lengths)
        return self.drop(functional.layer_norm(states, states.shape[1:]))

    def _with_extra_items(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return states, lengths

    def side_losses(
        self, states: Tensor, outputs: Tensor, lengths: Tensor, targets: Tensor
    ) -> Tensor:
        """(item,): the loss of what the head learns besides the structure, if anything."""
        raise NotImplementedError

    def drop(self, values: Tensor, rate: float = _DROPOUT) -> Tensor:
        """Dropout. PyTorch's own takes twice as long on a CPU."""
        if not self.training:
            return values
        return values * torch.rand_like(values).ge_(rate).div_(1 - rate)


class BiLSTM(nn.Module):
    """Two one-way LSTMs on padded batches, which a CPU runs far faster than packed ones."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rightward, self.leftward = nn.LSTM(width, width // 2), nn.LSTM(width, width // 2)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        rightward = _run(self.rightward, states, lengths)
        leftward = _run(self.leftward, states.flip(0), lengths.flip(0)).flip(0)
        return torch.cat([rightward, leftward], 1)


def padded(values: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """(text, position, ...), and where that holds an item."""
    table = pad_sequence(list(values.split(lengths.tolist())), batch_first=True)
    return table, torch.arange(table.shape[1], device=values.device) < lengths[:, None]


def zeroed(layer: nn.Linear) -> nn.Linear:
    for values in layer.parameters():
        nn.init.zeros_(values)
    return layer


def _run(lstm: nn.LSTM, states: Tensor, lengths: Tensor) -> Tensor:
    table, is_item = padded(states, lengths)
    outputs: Tensor = lstm(table.transpose(0, 1))[0]
    return outputs.transpose(0, 1)[is_item]
