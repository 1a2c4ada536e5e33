"""What `inspect` shows of every estimator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy

from skstruct.formats.errors import STANDARD_STREAM
from skstruct.linear.sparse_weights import SparseWeights
from skstruct.wording import counted

_SOURCES_KEY = "training_data"  # in `metadata_`
_SOURCES = "trained on", "tuned on"
_NAMED_FILES = 3


class Weights(NamedTuple):
    """A table of weights, with names for its two axes."""

    headings: tuple[str, str]
    labels: Sequence[str]
    features: Sequence[str]  # or other labels
    values: Any  # (label, feature), dense or sparse
    is_symmetric: bool = False

    def largest(self, count: int, label: str | None) -> list[tuple[str, str, float]]:
        """The weights of largest magnitude, of one label or of all."""
        shown = np.array([label in (None, name) for name in self.labels])
        cells = scipy.sparse.coo_array(self.values)
        wanted = (cells.data != 0) & shown[cells.row]
        if self.is_symmetric and label is None:
            wanted &= cells.row <= cells.col
        rows, columns, values = cells.row[wanted], cells.col[wanted], cells.data[wanted]
        return [
            (self.labels[rows[cell]], self.features[columns[cell]], float(values[cell]))
            for cell in np.lexsort((columns, rows, -np.abs(values)))[:count]
        ]


@dataclass
class Adapter(ABC):
    """An estimator, as `inspect` shows it."""

    _PURPOSE: ClassVar[str]  # what it predicts

    model: Any

    def opening(self) -> dict[str, object]:
        """What the model is and what it learned from, as far as its file says."""
        n_trained, n_tuned = self._n_examples()
        rows = {"model": type(self.model).__name__, "predicts": self._PURPOSE}
        sources = self.model.metadata_.get(_SOURCES_KEY)
        # A warm start keeps the metadata, which then no longer names all the data.
        if isinstance(sources, dict) and sources.get("examples") == [n_trained, n_tuned]:
            return {**rows, **{key: sources[key] for key in _SOURCES if sources.get(key)}}
        rows["trained on"] = f"{counted(n_trained, 'example')}; no file is recorded"
        return {**rows, **({"tuned on": counted(n_tuned, "example")} if n_tuned else {})}

    def remember_sources(self, train: list[str], dev: str | None, description: str | None) -> None:
        """Keep the names of the files, without their folders, and the sizes from `describe`."""
        n_trained, n_tuned = self._n_examples()
        sizes = description.partition(";")[0] if description else counted(n_trained, "example")
        self.model.metadata_[_SOURCES_KEY] = {
            "trained on": f"{_file_names(train)}: {sizes}",
            "tuned on": dev and f"{_file_names([dev])}: {counted(n_tuned, 'example')}",
            "examples": [n_trained, n_tuned],
        }

    def _n_examples(self) -> tuple[int, int]:
        """Of training, and of early stopping or calibration. Every file holds their hashes."""
        evidence = getattr(self.model, "parser_", self.model)._evidence
        return len(evidence.trained_on.keys), len(evidence.tuned_on.keys)

    def summary(self) -> dict[str, object]:
        """The settings and sizes that `inspect` prints."""
        model = self.model
        return {
            **self._own_summary(),
            **self._encoder_summary(),
            **model.settings_,
            "seed": model.random_state,  # the one that was given, not the one derived from it
            "n_restarts": model.n_restarts,
            "epoch": f"{model.best_epoch_} of {model.n_iter_}",
            **self.best_epoch_metrics(),
        }

    def _encoder_summary(self) -> dict[str, object]:
        if (network := self.model._fitted_task().network) is None:
            return {}
        return {"encoder": network.encoder_name, "fine_tuned": "yes" if network.tuned else "no"}

    def best_epoch_metrics(self) -> dict[str, float]:
        """The loss and development score of the epoch whose weights were kept."""
        kept = (row for row in self.model.history_ if row.get("epoch") == self.model.best_epoch_)
        return {key: row[key] for row in kept for key in ("loss", "dev_score") if key in row}

    def _coefficients(self, n_features: int) -> Any:
        """As `coef_`, but sparse weights stay sparse."""
        weights = self.model._weights
        if isinstance(weights, SparseWeights):
            return weights.matrix(0)[:n_features].T
        return self.model.coef_

    @abstractmethod
    def _own_summary(self) -> dict[str, object]: ...

    @abstractmethod
    def weights(self) -> list[Weights]: ...


def _file_names(paths: list[str]) -> str:
    names = ["standard input" if path == STANDARD_STREAM else Path(path).name for path in paths]
    more = f" and {len(names) - _NAMED_FILES:,} more" * (len(names) > _NAMED_FILES)
    return ", ".join(names[:_NAMED_FILES]) + more
