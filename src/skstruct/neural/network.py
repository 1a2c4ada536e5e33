"""An encoder with a head: what a model file holds of them, and what they predict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skstruct.compiled.arrays import Floats, Ints, bounds_of, select_pieces
from skstruct.linear.problem import Text
from skstruct.neural.cache import VectorCache
from skstruct.neural.devices import device, single_precision
from skstruct.neural.encoder import Encoder
from skstruct.neural.heads import Head
from skstruct.neural.parser_head import ParserHead
from skstruct.progress import tracked
from skstruct.validation.checks import require, require_array

HEADS: dict[str, type[Head]] = {"scores": Head, "parser": ParserHead}

_ROWS_AT_ONCE = 4096
_MOST_KEPT_ROWS = 2**16
_MAX_LAYERS = 16
_SAMPLE = 256  # texts, from which the inputs are standardised


@dataclass(frozen=True, eq=False)
class Network:
    """Its fields are plain data. The encoder and the head are built when they are first needed."""

    encoder_name: str
    fingerprint: str  # of the encoder as it was published
    kind: str  # of the head
    sizes: dict[str, int]  # the head's arguments
    parameters: dict[str, Floats]  # the head's
    tuned: dict[str, Floats]  # the encoder's, if it was fine-tuned
    cache: VectorCache | None = field(default=None, repr=False)  # while training; it is not saved

    def __post_init__(self) -> None:
        require(isinstance(self.encoder_name, str), "the encoder has no name")
        require(self.sizes["n_layers"] <= _MAX_LAYERS, "the head has too many layers")
        try:
            _check_fit(self.parameters, self._empty_head().state_dict(), "head")
        except RuntimeError:
            raise ValueError("the head has wrong sizes") from None

    @staticmethod
    def create(
        name: str, kind: str, sizes: dict[str, int], texts: Sequence[Text], seed: int
    ) -> "Network":
        """With a random head that suits these texts, and a cache."""
        cache = VectorCache(encoder := Encoder(name))
        encoder.freeze()
        sizes = sizes | {"n_inputs": encoder.width}
        with seeded(seed):
            head = HEADS[kind](**sizes).float()
        texts = list(filter(None, texts))
        sample = cache.vectors(texts[:: -(-len(texts) // _SAMPLE)])
        head.standardise_for(sample)
        return Network(
            full_name(name), encoder.fingerprint, kind, sizes, arrays(head.state_dict()), {}, cache
        )

    def check_head(self, kind: str, **sizes: int) -> None:
        """Compiled code trusts the shapes of the outputs."""
        fits = self.kind == kind and sizes.items() <= self.sizes.items()
        require(fits, "the head does not fit the task")

    def with_encoder(self, name: str) -> "Network":
        """The same encoder, from another place."""
        name = full_name(name)
        return self if name == self.encoder_name else replace(self, encoder_name=name)

    def with_cache(self) -> "Network":
        return self if self.cache else replace(self, cache=VectorCache(self.encoder))

    def without_cache(self) -> "Network":
        """It keeps the encoder loaded."""
        network = replace(self, cache=None)
        vars(network)["encoder"] = self.encoder
        return network

    @cached_property
    def encoder(self) -> Encoder:
        if self.cache:
            return self.cache.encoder
        encoder = self.new_encoder()
        encoder.freeze()
        return encoder

    def new_encoder(self) -> Encoder:
        remedy = "give the folder of the model's encoder as encoder= or --encoder"
        try:
            encoder = Encoder(self.encoder_name)
        except ValueError as error:
            raise ValueError(f"{str(error).rstrip('.')}; {remedy}") from error
        fault = f"the encoder {self.encoder_name!r} is not the one that the model was trained with"
        require(encoder.fingerprint == self.fingerprint, f"{fault}; {remedy}")
        require(encoder.width == self.sizes["n_inputs"], "the head does not fit the encoder")
        if self.tuned:
            _check_fit(self.tuned, encoder.tunable(), "tuned encoder")
            encoder.model.load_state_dict(_tensors(self.tuned), strict=False)
        return encoder

    @cached_property
    def head(self) -> Any:
        return self.new_head().eval()

    def new_head(self) -> Head:
        head = self._empty_head()
        head.load_state_dict(_tensors(self.parameters), assign=True)
        return head.to(device())

    def _empty_head(self) -> Head:
        with torch.device("meta"):
            return HEADS[self.kind](**self.sizes)

    def states(self, texts: Sequence[Text]) -> Floats:
        """(item, width): the head's states, end to end. An empty text has none."""
        if (states := self._latest.get(key := tuple(texts))) is None:
            with torch.no_grad(), single_precision():
                states = self._states(list(filter(None, texts)))
            self._latest.clear()
            if len(states) <= _MOST_KEPT_ROWS:
                self._latest[key] = states
        return states

    @cached_property
    def _latest(self) -> dict[tuple[Text, ...], Floats]:
        """One command may predict, tag and rate the same texts, which are then encoded once."""
        return {}

    def _states(self, texts: list[Text]) -> Floats:
        lengths = np.array(list(map(len, texts)), np.int64)
        bounds = bounds_of(lengths + self.head.n_extra_items)
        states = np.empty((bounds[-1], self.sizes["width"]), np.float32)
        longest_last = np.argsort(lengths, kind="stable").tolist()
        batches = list(similar_lengths(longest_last, lengths, _ROWS_AT_ONCE))
        for batch in tracked(batches, "running the network", "batches"):
            vectors = (self.cache or self.encoder).vectors([texts[index] for index in batch])
            own = self.head(vectors, torch.from_numpy(lengths[batch]).to(device()))
            states[select_pieces(bounds, np.array(batch))[1]] = own.cpu().numpy()
        return states

    @torch.no_grad()
    def apply(self, layer: Callable[..., Tensor], *rows: Floats) -> Floats:
        """A layer of the head, on arrays of states."""
        pieces = zip(*(torch.from_numpy(own).split(_ROWS_AT_ONCE) for own in rows), strict=True)
        with single_precision():
            outputs = [layer(*(own.to(device()) for own in piece)).cpu() for piece in pieces]
        return torch.cat(outputs).numpy()

    def outputs(self, texts: Sequence[Text]) -> Floats:
        """(item, n_outputs)."""
        return self.apply(self.head.output, self.states(texts))


def full_name(encoder: str) -> str:
    """A folder's absolute path, so that a model works from any other."""
    path = Path(encoder).expanduser()
    return str(path.resolve()) if path.is_dir() else encoder


def similar_lengths(examples: list[int], lengths: Ints, n_items: int) -> Iterator[list[int]]:
    """Batches that hold at most `n_items` once padded, or else a single example."""
    batch: list[int] = []
    longest = 0
    for example in examples:
        longest = max(longest, lengths[example])
        if batch and longest * (len(batch) + 1) > n_items:
            yield batch
            batch, longest = [], lengths[example]
        batch.append(example)
    if batch:
        yield batch


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """PyTorch's generators start from the seed, and are put back afterwards."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def arrays(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: values.detach().cpu().numpy().copy() for name, values in tensors.items()}


def _tensors(named: Mapping[str, Floats]) -> dict[str, Tensor]:
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in named.items()}


def _check_fit(named: Mapping[str, Floats], wanted: Mapping[str, Tensor], owner: str) -> None:
    require(named.keys() == wanted.keys(), f"the {owner} has other layers than expected")
    for name, values in wanted.items():
        require_array(named[name], f"the {owner}'s {name}", "f", values.shape)
