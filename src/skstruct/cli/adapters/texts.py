"""Multi-label models with an encoder, on tables with a column of text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.cli.adapters.multilabel import Layout, MultiLabelAdapter
from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.table_file import TableFile
from skstruct.formats.tables import choose_labels
from skstruct.validation.checks import require


@dataclass(kw_only=True)
class TextLabelAdapter(MultiLabelAdapter):
    """The layout's one feature is the column of text."""

    def _learn_layout(self, file: TableFile, labels: list[str]) -> Any:
        self._layout = Layout(features := _text_column(file, labels), labels)
        texts = self._inputs(file, features)
        if all(file.number(text) is not None for text in texts):
            raise FormatError(file.path, f"the column {quoted(features[0])} holds no text")
        return texts

    def _inputs(self, file: TableFile, features: list[str]) -> Any:
        if (column := file.columns.get(features[0])) is None:
            raise FormatError(file.path, f"there is no column for the text {quoted(features[0])}")
        texts = np.full(len(file.row_lines), "", object)
        texts[np.array(column.rows, int)] = column.cells()
        return texts

    def _columns_of(self, file: TableFile) -> tuple[list[str], list[str]]:
        features, labels = self._layout.features, self._layout.labels
        if labels is None:
            labels = choose_labels(file, self.labels) if self.labels else self._label_names()
            fault = f"the model has {len(self.model.classes_)} labels, not {len(labels)}"
            require(len(labels) == len(self.model.classes_), fault)
        return features or _text_column(file, labels), labels

    def _set_layout(self, saved: Any) -> None:
        task = self.model._fitted_task()
        if saved is None:
            self._layout = Layout(None, task.label_names)
            return
        self._restore(saved, n_features=1)

    def _feature_names(self) -> list[str]:
        return list(self.model._fitted_task().feature_names)


def _text_column(file: TableFile, labels: list[str]) -> list[str]:
    """The column named "text", or else the only one that is no label."""
    others = [column.name for column in file.feature_columns(labels)]
    names = [name for name in others if name.lower() == "text"] or others
    if len(names) != 1:
        cause = f"an encoder reads one column, but {len(names)} are not labels; name it 'text'"
        raise FormatError(file.path, cause)
    return names
