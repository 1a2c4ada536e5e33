"""Data frames, whose columns are matched by name."""

from typing import Any


def column_names(table: Any) -> list[str] | None:
    """The names of a data frame's columns, if they are distinct strings."""
    names = list(getattr(table, "columns", []))
    is_named = names and all(isinstance(name, str) for name in names)
    return list(map(str, names)) if is_named and len(set(names)) == len(names) else None


def in_column_order(table: Any, expected: list[str] | None, name: str) -> Any:
    """The table with its columns as they were in training, where both have names."""
    given = column_names(table)
    if expected is None or given is None:
        return table
    for missing in sorted(set(expected) - set(given)):
        raise ValueError(f"{name} lacks the column {missing!r}")
    for extra in sorted(set(given) - set(expected)):
        raise ValueError(f"{name} has the column {extra!r}, which training did not")
    return table[expected]
