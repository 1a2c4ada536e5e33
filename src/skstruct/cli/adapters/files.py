"""The interface through which the commands train and run an estimator on files."""

import heapq
import operator
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np

from skstruct.cli.adapters.base import Adapter
from skstruct.compiled.arrays import Floats
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.json_records import json_line
from skstruct.inference.objectives import OBJECTIVES

Examples = tuple[Any, Any]  # X and y, as the estimator takes them
Fields = dict[str, list[Any]]  # by key of a JSON record, the value for each example of a batch

_LAYOUT_KEY = "command_line"  # in `metadata_`


@dataclass
class FileAdapter(Adapter):
    """An estimator with a file format. Its keyword arguments are the flags that it accepts."""

    _OUTPUT_KEY: ClassVar[str]  # in a JSON record

    _: KW_ONLY
    encoding: str | None = None
    marginals: bool = False
    k_best: int | None = None
    confidence: bool = False
    least_certain: int | None = None
    # A named tuple of what the training file showed and later files need, such as column names.
    _layout: Any = field(default=None, init=False)

    def restore_layout(self, path: str) -> None:
        """Take the layout that `save` stored in the model, which was loaded from `path`."""
        try:
            self._set_layout(self.model.metadata_.get(_LAYOUT_KEY))
        except (TypeError, ValueError) as error:
            raise FormatError(path, f"metadata_[{_LAYOUT_KEY!r}] is not valid: {error}") from error

    def save(self, path: StrPath) -> None:
        if self._layout is not None:
            self.model.metadata_[_LAYOUT_KEY] = self._layout._asdict()
        self.model.save(path)

    def read_more(self, path: str) -> Examples:
        """Read a further file of training examples, which follow those read so far."""
        return self.read_gold(path)

    def companion_file(self, path: str) -> StrPath | None:
        """Another file that reading `path` may open."""
        return None

    def training_notice(self) -> str | None:
        """A message about the work before the first epoch, if that takes long."""
        return None

    def dev_metrics(self, dev: Examples) -> dict[str, float]:
        """Further measures to print for a newly trained model."""
        return {}

    def check_usable(self, path: str) -> None:
        """Raise `FormatError` if the model at `path` needs inputs that no file can give."""

    def predictions(self, path: str, output: str) -> Iterator[str]:
        """Yield the text that `predict` writes: JSON Lines, if flags ask for more than labels."""
        if self.confidence and self.model.gibbs_scale_ is None:
            raise ValueError("--confidence needs a calibrated model; train it with held-out --dev")
        if not self._wants_records:
            return self._annotated_text(path)
        if self.least_certain:
            key = operator.itemgetter("probability")
            return map(json_line, heapq.nsmallest(self.least_certain, self._records(path), key))
        return map(json_line, self._records(path))

    @property
    def _asks_for_more(self) -> bool:
        return bool(self.marginals or self.k_best or self.confidence or self.least_certain)

    @property
    def _wants_records(self) -> bool:
        return self._asks_for_more

    def _records(self, path: str) -> Iterator[dict[str, Any]]:
        for index, (X, fields) in enumerate(self._record_batches(path)):
            fields |= self._predicted_fields(X)
            if index == 0 and self.marginals:
                self._warn_if_uncalibrated()
            yield from self._with_fields([{} for _ in fields["line"]], fields)

    @staticmethod
    def _with_fields(records: list[dict[str, Any]], fields: Fields) -> list[dict[str, Any]]:
        return [
            record | {key: values[index] for key, values in fields.items()}
            for index, record in enumerate(records)
        ]

    def _predicted_fields(self, X: Any) -> Fields:
        outputs = self.model.predict(X)
        fields = {self._OUTPUT_KEY: list(map(self._output_as_json, outputs))}
        return fields | self._further_fields(X, outputs)

    def _certainty_fields(self, X: Any, outputs: Any) -> Fields:
        if not self.least_certain:
            return {}
        return {"probability": rounded(np.exp(self.model.log_probability(X, outputs))[None])[0]}

    def _further_fields(self, X: Any, outputs: Any) -> Fields:
        key, as_json = self._OUTPUT_KEY, self._output_as_json
        fields = self._certainty_fields(X, outputs)
        if self.confidence:
            confidences = self.model.predict_confidence(X)
            fields["confidence"] = list(map(self._confidence_as_json, confidences))
        if self.marginals:
            marginals = self.model.predict_marginals(X)
            fields["marginals"] = list(map(self._marginals_as_json, marginals))
        if self.k_best:
            fields["k_best"] = [
                [{key: as_json(output), "score": score} for output, score in ranked]
                for ranked in self.model.predict_top_k(X, self.k_best)
            ]
        return fields

    def _confidence_as_json(self, confidence: Floats) -> Any:
        return confidence.tolist()

    def _marginals_as_json(self, marginals: Floats) -> Any:
        return self._by_label(marginals)

    def _label_names(self) -> list[str]:
        return list(map(str, self.model.classes_))

    def _by_label(self, values: Floats) -> Any:
        """Turn the last axis into a dict by label."""
        labels = self._label_names()
        rows = [dict(zip(labels, row, strict=True)) for row in rounded(np.atleast_2d(values))]
        return rows if values.ndim > 1 else rows[0]

    def _warn_if_uncalibrated(self) -> None:
        name = self.model.settings_["objective"]
        if name in OBJECTIVES and not OBJECTIVES[name].soft:
            advice = "for calibrated marginals, train with --objective conditional"
            warnings.warn(f"objective {name!r} does not fit probabilities; {advice}", stacklevel=1)

    @abstractmethod
    def read_training(self, path: str) -> Examples:
        """Read annotated examples, and remember their layout for the files that follow."""

    @abstractmethod
    def read_gold(self, path: str) -> Examples:
        """Read annotated examples that are laid out like those of training."""

    @abstractmethod
    def describe(self, examples: Examples) -> str:
        """What was read, in a phrase. Its sizes come before any semicolon."""

    @abstractmethod
    def report(self, path: str) -> dict[str, Any]:
        """Measure the model on an annotated file. The result is ready for JSON."""

    @abstractmethod
    def _annotated_text(self, path: str) -> Iterator[str]:
        """Yield the text of the file, with predictions filled in."""

    # The next two are needed if `predictions` writes JSON records.

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        """Yield each batch of inputs, with the fields that begin their records."""
        raise NotImplementedError

    def _output_as_json(self, output: Any) -> Any:
        """One of the estimator's outputs, ready for JSON."""
        raise NotImplementedError

    def _set_layout(self, saved: Any) -> None:
        """Check and set a saved layout. For a model made in Python, `saved` is `None`."""


def rounded(table: Floats) -> list[list[float]]:
    """Round to the six significant digits of single precision."""
    return [[float(f"{x:.6g}") for x in row] for row in table.tolist()]
