"""A pretrained encoder, as a function from texts to a vector for each of their items.

An item is a word of a sentence, or a whole document. Its vector is the mean over its subword
pieces, taken in three groups of the encoder's upper layers.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from skstruct.linear.problem import Text
from skstruct.neural.devices import device, has_bfloat16, mixed_precision
from skstruct.neural.pretrained import Pretrained

_N_GROUPS = 3
_MAX_WINDOW = 512  # pieces; attention grows with the square
_OVERLAP = 8  # a piece has at least 1/8 of a window on each side, where the text has that much
_PIECES_PER_CALL = 1024
_NO_ITEM = -1


class Window(NamedTuple):
    """What the encoder reads at once."""

    pieces: list[int]
    items: list[int]  # that each piece counts towards, or `_NO_ITEM` if it is only context


class Encoder:
    def __init__(self, name: str) -> None:
        self._pretrained = pretrained = Pretrained.load(name)
        self.fingerprint = pretrained.fingerprint()
        self.model = pretrained.model.requires_grad_(False).to(device())
        config = self.model.config
        upper = np.arange(config.num_hidden_layers // 3, config.num_hidden_layers + 1)
        self._groups = np.array_split(upper, min(_N_GROUPS, len(upper)))
        self.width: int = len(self._groups) * config.hidden_size
        probe = pretrained.tokenizer.encode("a")
        own = np.flatnonzero(np.equal(probe.special_tokens_mask, 0))
        self._opening, self._closing = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]
        # RoBERTa's positions start at 2, and XLNet has -1 for no limit.
        limits = getattr(config, "max_position_embeddings", 0) - 2, pretrained.max_length
        length = min([_MAX_WINDOW, *(limit for limit in limits if limit > 0)])
        self._room = max(length - len(self._opening) - len(self._closing), 1)
        try:
            self.vectors([("a",) * 9])
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            cause = "it does not give a vector for each piece of a text in each layer"
            raise ValueError(f"cannot use the encoder {name!r}: {cause}") from error

    def tunable(self) -> dict[str, torch.nn.Parameter]:
        """All but the vectors of pieces, which are most of a multilingual model."""
        fixed, named = self.model.get_input_embeddings().weight, self._pretrained.parameters()
        return {name: values for name, values in named.items() if values is not fixed}

    def freeze(self) -> None:
        """Round the weights once, as mixed precision would in every call."""
        for module in self.model.modules():
            if has_bfloat16() and isinstance(module, torch.nn.Linear):
                module.bfloat16()

    def vectors(self, texts: Sequence[Text]) -> Tensor:
        """(item, width): the items of all texts, end to end."""
        pieces = self._pieces(set(itertools.chain.from_iterable(texts)))
        counts = [len(pieces[item]) for text in texts for item in text]
        numbers, windows = itertools.count(), list[Window]()
        for text in texts:
            owners = [n for item, n in zip(text, numbers, strict=False) for _ in pieces[item]]
            windows += self._windows([piece for item in text for piece in pieces[item]], owners)
        windows.sort(key=lambda window: len(window.pieces))
        sums = torch.zeros(len(counts), self.width, dtype=torch.float32, device=device())
        while windows:
            count = max(_PIECES_PER_CALL // len(windows[-1].pieces), 1)
            sums.index_add_(0, *self._encode(windows[-count:]))
            del windows[-count:]
        return sums / torch.tensor(counts, device=device())[:, None]

    def count_pieces(self, texts: Sequence[Text]) -> list[int]:
        pieces = self._pieces(set(itertools.chain.from_iterable(texts)))
        return [sum(len(pieces[item]) for item in text) for text in texts]

    def _pieces(self, items: set[str]) -> dict[str, list[int]]:
        """Each item has at least one piece, and none that marks the edge of a text."""
        special, unknown = self._pretrained.special_ids, self._pretrained.unknown_id
        valid = [[item.encode(errors="replace").decode()] for item in items]  # no lone surrogates
        encodings = self._pretrained.tokenizer.encode_batch(
            valid, is_pretokenized=True, add_special_tokens=False
        )
        return {
            item: [unknown if piece in special else piece for piece in encoding.ids] or [unknown]
            for item, encoding in zip(items, encodings, strict=True)
        }

    def _windows(self, pieces: list[int], items: list[int]) -> Iterator[Window]:
        """A long text's windows overlap, and each piece counts in just one of them."""
        margin, done = self._room // _OVERLAP, 0
        while done < len(pieces):
            start = max(min(done - margin, len(pieces) - self._room), 0)
            stop = min(start + self._room, len(pieces))
            last = stop if stop == len(pieces) else stop - margin
            before = [_NO_ITEM] * (len(self._opening) + done - start)
            after = [_NO_ITEM] * (stop - last + len(self._closing))
            yield Window(
                self._opening + pieces[start:stop] + self._closing,
                before + items[done:last] + after,
            )
            done = last

    def _encode(self, windows: list[Window]) -> tuple[Tensor, Tensor]:
        """The item and the vector of each piece that counts."""
        pieces, items = (
            pad_sequence(list(map(torch.tensor, rows)), True, _NO_ITEM).to(device())
            for rows in zip(*windows, strict=True)
        )
        with mixed_precision():
            layers = self.model(
                input_ids=pieces.clamp(min=0),
                attention_mask=(pieces >= 0).long(),
                output_hidden_states=True,
            ).hidden_states
        is_kept = items != _NO_ITEM
        sums = [sum(layers[layer].float() for layer in group)[is_kept] for group in self._groups]  # type: ignore[index]
        return items[is_kept], torch.cat([functional.layer_norm(s, s.shape[1:]) for s in sums], 1)
