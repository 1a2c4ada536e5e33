"""One task from what each shard of the data gave."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator

from skstruct.validation.checks import describe
from skstruct.validation.labels import ordered_labels


def pool(values: Sequence[Any], name: str = "features") -> Any:
    """Field by field. Labels are joined, a class may pool itself, and other data must agree."""
    first = values[0]
    if name == "labels":
        return ordered_labels(values)
    for other in values:
        if (_is_plain(first) or other is None) and other != first:
            raise ValueError(
                f"the shards of the data differ in {name}: {describe(first)} and {describe(other)}"
            )
    if hasattr(first, "pooled"):
        return first.pooled(values)
    is_ours = type(first).__module__.startswith("skstruct.")
    if not is_ours or not dataclasses.is_dataclass(first) or isinstance(first, BaseEstimator):
        return first  # it came from the options, and not from the data
    names = (field.name for field in dataclasses.fields(first))
    pooled = {name: pool([getattr(value, name) for value in values], name) for name in names}
    return dataclasses.replace(first, **pooled)  # type: ignore[type-var]


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, bool | int | float | str | None)
