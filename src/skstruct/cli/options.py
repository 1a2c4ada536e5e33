"""Arguments and options that several commands take. Paths stay text, exactly as typed."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

Model = Annotated[str, Argument(metavar="MODEL", help="A saved model.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of the input.  [default: UTF-8]")
]
Column = Annotated[
    str | None,
    Option(
        metavar="NAME|N",
        help="The column of tags, such as xpos, misc:KEY, 3 or a header's name.  "
        "[default: as in training, else upos in CoNLL-U and the last in a column file]",
    ),
]
TokenColumn = Annotated[
    str | None,
    Option(
        metavar="NAME|N",
        help="The column or JSON key of tokens or text.  [default: as in training, else the first]",
    ),
]
SentenceColumn = Annotated[
    str | None,
    Option(
        metavar="NAME|N",
        help="A column whose value changes where a sentence begins.  [default: as in training]",
    ),
]
Scheme = Annotated[
    Literal["io"] | None,
    Option(
        metavar="NAME",
        help="io: tags are O, or types of entity with no prefix.  [default: as in training]",
    ),
]
Unknown = Annotated[
    str | None,
    Option(
        metavar="TAG",
        help="What marks an unknown tag, such as ?, or in trees _ for an unknown head or relation. "
        "Training and scores leave those open.  [default: for tags, as in training]",
    ),
]
Format = Annotated[
    Literal["conllu", "columns", "csv", "jsonl", "crfsuite"] | None,
    Option(
        metavar="NAME",
        help="For tags: conllu, columns, csv, jsonl or crfsuite.  "
        "[default: detected, or as in training]",
    ),
]
Labels = Annotated[
    str | None,
    Option(
        metavar="XML|N|NAME",
        help="The label columns: the last N, first:N, those in a Mulan XML file, or the NAME "
        "of one that lists labels. A model that knows their names ignores this.  "
        "[default: an XML file beside the table, or MEKA's -C]",
    ),
]
Constraints = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="For tags: bio or iob1 (valid entity tags), or contiguous (each tag forms at "
        "most one span). May be repeated. A model keeps those that it was trained with.",
    ),
]
MissCost = Annotated[
    float | None,
    Option(
        metavar="X", min=0, help="The cost of a missed entity tag or label; other mistakes cost 1."
    ),
]
PredictedTags = Annotated[
    bool,
    Option("--predicted-tags", help="For parsers: use the word forms alone, and tag them first."),
]
Delta = Annotated[
    float | None, Option(metavar="X", help="The probability that the bound fails.  [default: 0.05]")
]
Threads = Annotated[
    int, Option(metavar="N", min=1, help="The number of threads. Results do not depend on it.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]


def grouped(function: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one argument. Typer sees its fields."""
    parameters = inspect.signature(function).parameters.values()
    group = next(each for each in parameters if is_dataclass(each.annotation))
    fields = inspect.signature(group.annotation).parameters

    @functools.wraps(function)
    def command(**given: Any) -> None:
        shared = group.annotation(**{name: given.pop(name) for name in fields})
        function(**{group.name: shared}, **given)

    expanded = [new for old in parameters for new in (fields.values() if old is group else [old])]
    command.__signature__ = inspect.Signature(expanded)  # type: ignore[attr-defined]
    return command
