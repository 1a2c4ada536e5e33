"""`skstruct train`, with a subcommand for each estimator."""

import re
from typing import Annotated, Any

from typer import BadParameter, Option, Typer

from skstruct.cli import options
from skstruct.cli.training import BasicTraining, Training, choice, count

_CARDINALITY = re.compile(r"([0-9]+)|([0-9]*):([0-9]*)")
_Order = Annotated[
    int | None,
    Option(
        metavar="N",
        min=1,
        max=3,
        help="1 scores arcs; 2 adds siblings and grandparents; "
        "3 adds parts of three arcs, valency and crossings.",
    ),
]

app = Typer(help="Learn a model from annotated examples.")


@app.command()
@options.grouped
def tag(
    *,
    training: Training,
    format: options.Format = None,
    column: options.Column = None,
    token_column: options.TokenColumn = None,
    sentence_column: options.SentenceColumn = None,
    scheme: options.Scheme = None,
    unknown: options.Unknown = None,
    miss_cost: options.MissCost = None,
    constraint: options.Constraints = None,
) -> None:
    """Learn to tag tokens, from CoNLL-U, columns, JSON Lines or CRFsuite's text format."""
    from skstruct import Tagger
    from skstruct.cli.adapters.tagger import TaggerAdapter

    flags: Any = {"format": format, "column": column, "unknown": unknown, "constraint": constraint}
    flags |= {"token_column": token_column, "sentence_column": sentence_column, "scheme": scheme}
    adapter = TaggerAdapter(Tagger(), encoding=training.encoding, **flags)
    with adapter.locating_errors(in_training=True):
        training.run(adapter, miss_cost=miss_cost)


@app.command()
@options.grouped
def spans(
    *,
    training: Training,
    format: options.Format = None,
    column: Annotated[
        str | None,
        Option(
            metavar="NAME|N[,...]",
            help="The columns of entity tags: one for each layer of nesting.  [default: the last]",
        ),
    ] = None,
    token_column: options.TokenColumn = None,
    sentence_column: options.SentenceColumn = None,
    scheme: options.Scheme = None,
    kind: Annotated[
        str | None, choice("How spans may lie, if not as in TRAIN", "disjoint, nested, tiling")
    ] = None,
    max_width: Annotated[int | None, count("The most tokens in a span.")] = None,
    miss_cost: options.MissCost = None,
) -> None:
    """Learn to find flat or nested spans, from text with offsets in JSON, or from entity tags."""
    from skstruct import SpanTagger
    from skstruct.cli.adapters.spans import SpanTaggerAdapter

    flags: Any = {"format": format, "column": column, "scheme": scheme}
    flags |= {"token_column": token_column, "sentence_column": sentence_column}
    adapter = SpanTaggerAdapter(SpanTagger(), encoding=training.encoding, **flags)
    with adapter.locating_errors(in_training=True), adapter.locating_warnings():
        training.run(adapter, kind=kind, max_width=max_width, miss_cost=miss_cost)


@app.command()
@options.grouped
def labels(
    *,
    training: Training,
    labels: options.Labels = None,
    cardinality: Annotated[
        str | None,
        Option(metavar="N|MIN:MAX", help="How many labels an example has: 2, 1:3, 1: or :3."),
    ] = None,
    no_pairs: Annotated[
        bool, Option("--no-pairs", help="Give no weights to pairs of labels.")
    ] = False,
    miss_cost: options.MissCost = None,
) -> None:
    """Learn to choose sets of labels, for texts or rows, from CSV, JSON Lines, ARFF or LIBSVM."""
    from skstruct import MultiLabel
    from skstruct.cli.adapters.multilabel import MultiLabelAdapter

    sizes = None if cardinality is None else _size_range(cardinality)
    model = MultiLabel(cardinality=sizes, pairs=not no_pairs)
    adapter = MultiLabelAdapter(model, encoding=training.encoding, labels=labels)
    training.run(adapter, miss_cost=miss_cost)


@app.command()
@options.grouped
def parse(
    *,
    training: Training,
    order: _Order = None,
    unknown: options.Unknown = None,
) -> None:
    """Learn to parse sentences into dependency trees, from CoNLL-U."""
    from skstruct import Parser
    from skstruct.cli.adapters.parser import ParserAdapter

    training.run(ParserAdapter(Parser(), encoding=training.encoding, unknown=unknown), order=order)


@app.command()
@options.grouped
def ud(*, training: BasicTraining, order: _Order = None) -> None:
    """Learn to annotate raw text with sentences, words, lemmas, tags and trees, from CoNLL-U."""
    from skstruct import Annotator
    from skstruct.cli.adapters.annotator import AnnotatorAdapter

    training.run(AnnotatorAdapter(Annotator(), encoding=training.encoding), order=order)


def _size_range(text: str) -> int | tuple[int, int | None]:
    match = _CARDINALITY.fullmatch(text)
    if not match:
        raise BadParameter(f"{text!r} is not N or MIN:MAX", param_hint="'--cardinality'")
    exact, least, most = match.groups()
    return int(exact) if exact else (int(least or 0), int(most) if most else None)
