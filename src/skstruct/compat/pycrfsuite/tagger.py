"""The stand-in for `pycrfsuite.Tagger`."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from skstruct.compat.model import Model, Pairs
from skstruct.compat.pycrfsuite.items import ItemSequence
from skstruct.compat.tagger import SequenceTagger, TaggerError
from skstruct.formats.crfsuite_model import crfsuite_header
from skstruct.formats.errors import StrPath
from skstruct.formats.output import atomic_bytes
from skstruct.linear.attributes import as_text


@dataclass
class ParsedDump:
    """What `Tagger.dump` shows. `labels` and `attributes` give each name's number as text."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: Pairs
    state_features: Pairs


class Tagger:
    """Labels sequences with a model in CRFsuite's format.

    Threads may share one for `tag(xseq)`. The other questions are about the current sequence,
    which is the last that any thread gave.
    """

    _tagger: SequenceTagger | None = None

    def open(self, name: StrPath | bytes) -> contextlib.closing[Self]:
        """Read a model file. In a `with` block, the result closes the tagger at the end."""
        path = Path(as_text(name) if isinstance(name, bytes) else name)
        return self._open(path.read_bytes(), path)

    def open_inmemory(self, value: bytes) -> contextlib.closing[Self]:
        """As `open`, from the content of a file."""
        return self._open(bytes(memoryview(value)), "<bytes>")

    def close(self) -> None:
        """Drop the model."""
        self._tagger = None

    def labels(self) -> list[str]:
        """The model's labels."""
        return self._opened().labels()

    def set(self, xseq: Any) -> None:
        """Make this the current sequence."""
        self._opened().set(ItemSequence(xseq))

    def tag(self, xseq: Any = None) -> list[str]:
        """The best labels for `xseq`, which becomes the current sequence, or else for that one."""
        return self._opened().tag(None if xseq is None else ItemSequence(xseq))

    def marginal(self, y: str, pos: int) -> float:
        """The probability that the item at `pos` of the current sequence has the label `y`."""
        return self._opened().marginal(y, pos)

    def probability(self, yseq: Iterable[str]) -> float:
        """The probability that the current sequence has these labels."""
        return self._opened().probability(yseq)

    def info(self) -> ParsedDump:
        """The model's `header`, `labels`, `attributes`, `transitions` and `state_features`."""
        labels, attributes, *weights = self._opened().info()
        rounded = ({pair: round(weight, 6) for pair, weight in own.items()} for own in weights)
        return ParsedDump(dict(self._header), labels, attributes, *rounded)

    def dump(self, filename: StrPath | None = None) -> None:
        """Write the model as text, by default to standard output."""
        text = "".join(_dump(self.info()))
        if filename is None:
            sys.stdout.write(text)
        else:
            with atomic_bytes(filename) as stream:
                stream.write(text.encode(errors="surrogateescape"))

    def _open(self, data: bytes, path: StrPath) -> contextlib.closing[Self]:
        tagger = SequenceTagger(Model.from_crfsuite(data, path))
        self._header, self._tagger = crfsuite_header(data), tagger
        return contextlib.closing(self)

    def _opened(self) -> SequenceTagger:
        if (tagger := self._tagger) is None:
            raise TaggerError("the tagger has no model; call open first")
        return tagger


def _dump(info: ParsedDump) -> Iterator[str]:
    def numbered(names: dict[str, str]) -> Iterator[str]:
        return (f"{number:>5}: {name}" for name, number in names.items())

    def weighted(kind: int, pairs: Pairs) -> Iterator[str]:
        return (f"({kind}) {pair[0]} --> {pair[1]}: {weight:f}" for pair, weight in pairs.items())

    for title, lines in (
        ("FILEHEADER", (f"{field}: {value}" for field, value in info.header.items())),
        ("LABELS", numbered(info.labels)),
        ("ATTRIBUTES", numbered(info.attributes)),
        ("TRANSITIONS", weighted(1, info.transitions)),
        ("STATE_FEATURES", weighted(0, info.state_features)),
    ):
        yield f"{title} = {{\n"
        yield from (f"  {line}\n" for line in lines)
        yield "}\n\n"
