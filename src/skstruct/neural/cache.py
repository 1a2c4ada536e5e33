"""The vectors of a frozen encoder, kept so that training encodes each text once."""

import tempfile
import weakref
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from skstruct.formats.limits import in_batches
from skstruct.linear.problem import Text
from skstruct.neural.devices import device
from skstruct.neural.encoder import Encoder
from skstruct.progress import tracked

MAX_BYTES_IN_MEMORY = 2**30
_CHARACTERS_AT_ONCE = 20_000


class VectorCache:
    """In half precision. Past `MAX_BYTES_IN_MEMORY`, they move to a temporary file."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._file = tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: dict[Text, int] = {}

    def add(self, texts: Sequence[Text]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._offsets]
        batches = list(in_batches(sorted(new, key=_length), _length, _CHARACTERS_AT_ONCE))
        for batch in tracked(batches, "encoding", "batches"):
            vectors = self.encoder.vectors(batch).half().cpu().split(list(map(len, batch)))
            for text, own in zip(batch, vectors, strict=True):
                self._offsets[text] = self._file.seek(0, 2)
                self._file.write(own.numpy().tobytes())

    def vectors(self, texts: Sequence[Text]) -> Tensor:
        """As `Encoder.vectors`."""
        self.add(texts)
        vectors, start = np.empty((sum(map(len, texts)), self.encoder.width), np.float16), 0
        for text in texts:
            self._file.seek(self._offsets[text])
            self._file.readinto(vectors[start : start + len(text)].data)
            start += len(text)
        return torch.from_numpy(vectors).to(device()).float()


def _length(text: Text) -> int:
    return len(text) + sum(map(len, text))
