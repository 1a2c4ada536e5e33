"""What `evaluate` prints."""

from typing import Any

from skstruct.cli.terminal import print_table

_LABEL_MEASURES = ("precision", "recall", "f1", "support")
_NO_SPAN = "(none)"


def print_report(report: dict[str, Any]) -> None:
    """The overall measures, a table for each breakdown by label, and then the mistakes."""
    measures = dict(report)
    confusion, errors = measures.pop("confusion", None), measures.pop("errors", None)
    breakdowns = {title: rows for title, rows in measures.items() if isinstance(rows, dict)}
    tables: list[list[Any]] = [[item for item in measures.items() if item[0] not in breakdowns]]
    for title, by_label in sorted(breakdowns.items()):
        rows = [(label, *map(figures.get, _LABEL_MEASURES)) for label, figures in by_label.items()]
        tables.append([(title, *_LABEL_MEASURES), *rows])
    if confusion:
        rows = [(label or _NO_SPAN, *counts.values()) for label, counts in confusion.items()]
        tables.append([("true \\ predicted", *(row[0] for row in rows)), *rows])
    if errors:
        tables.append([("line", "mistake", "true", "predicted"), *map(_error_row, errors)])
    for index, table in enumerate(tables):
        print(end="\n" if index else "")
        print_table(table)


def _error_row(error: dict[str, Any]) -> tuple[Any, ...]:
    sides = error["true"], error["predicted"]
    shown = ("[{text} {label}]".format(**span) if span else "" for span in sides)
    return error["line"], error["kind"], *shown
