"""What the commands need to know of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.formats.errors import StrPath

Examples = tuple[Any, Any]  # X and y, as the estimator takes them

_LAYOUT_KEY = "command_line"  # in `metadata_`, whose other keys are the user's


class Weights(NamedTuple):
    """A table of weights, with names for its two axes."""

    headings: tuple[str, str]
    labels: Sequence[str]
    partners: Sequence[str]  # features, or other labels
    values: Floats  # (label, partner)
    is_symmetric: bool = False

    def strongest(self, count: int, label: str | None) -> list[tuple[str, str, float]]:
        """The weights farthest from zero, of one label or of all."""
        shown = np.array([label in (None, name) for name in self.labels])
        wanted = (self.values != 0) & shown[:, None]
        is_doubled = self.is_symmetric and label is None
        rows, columns = np.nonzero(np.triu(wanted) if is_doubled else wanted)
        order = np.argsort(-np.abs(self.values[rows, columns]), kind="stable")[:count]
        return [
            (self.labels[row], self.partners[column], float(self.values[row, column]))
            for row, column in zip(rows[order], columns[order], strict=True)
        ]


@dataclass
class Kind(ABC):
    """An estimator, as `inspect` shows it."""

    model: Any

    @classmethod
    def restore(cls, model: Any) -> Self:
        return cls(model)

    def facts(self) -> dict[str, object]:
        model = self.model
        return {
            "model": type(model).__name__,
            **self._own_facts(),
            **model.settings_,
            "seed": model.random_state,  # the one that was given, not the one derived from it
            "n_restarts": model.n_restarts,
            "epoch": f"{model.best_epoch_} of {model.n_iter_}",
            **self.kept_figures(),
        }

    def kept_figures(self) -> dict[str, float]:
        """How the epoch whose weights were kept did."""
        kept = (row for row in self.model.history_ if row.get("epoch") == self.model.best_epoch_)
        return {key: row[key] for row in kept for key in ("loss", "dev_score") if key in row}

    @abstractmethod
    def _own_facts(self) -> dict[str, object]: ...

    @abstractmethod
    def weights(self) -> list[Weights]: ...


@dataclass
class FileKind(Kind):
    """An estimator with a file format. Its fields after `model` are the flags that it takes."""

    _: KW_ONLY
    encoding: str | None = None

    @classmethod
    def restore(cls, model: Any) -> Self:
        kind = cls(model)
        try:
            kind._restore_layout(model.metadata_.get(_LAYOUT_KEY))
        except (TypeError, ValueError) as error:
            raise ValueError(f"metadata_[{_LAYOUT_KEY!r}] is not valid: {error}") from error
        return kind

    def save(self, path: StrPath) -> None:
        self.model.metadata_[_LAYOUT_KEY] = self._saved_layout()
        self.model.save(path)

    def side_file(self, path: str) -> StrPath | None:
        """Another file that reading `path` may open."""
        return None

    def check_usable(self) -> None:
        """Raise `ValueError` if this model, made in Python, needs inputs that no file gives."""

    @abstractmethod
    def read_training(self, path: str) -> Examples:
        """Read annotated examples, and remember their layout for the files that follow."""

    @abstractmethod
    def read_gold(self, path: str) -> Examples:
        """Read annotated examples that are laid out like those of training."""

    @abstractmethod
    def predictions(self, path: str) -> Iterator[str]:
        """Yield the text of the file, with predictions filled in."""

    @abstractmethod
    def report(self, path: str) -> dict[str, Any]:
        """Measure the model on an annotated file. The result is ready for JSON."""

    @abstractmethod
    def _saved_layout(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_layout(self, saved: Any) -> None:
        """Take back what `_saved_layout` gave. A model made in Python has `None`."""
