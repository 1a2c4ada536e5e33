"""`Parser` beside UDPipe 1. Needs `pip install ufal.udpipe`. Arguments choose parts."""

import functools
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from common import data_path, print_table, run_command, run_parts, run_python, timed
from peers import trained_udpipe

import skstruct
import skstruct.cli
from skstruct import Parser
from skstruct.formats import read_treebank
from skstruct.metrics import parsing_report

TREEBANKS = {"Hungarian": "ud-hungarian-szeged", "EWT": "ud-english-ewt"}
HEADER = (
    "Treebank",
    "Parser",
    "UAS / LAS",
    "From words alone",
    "Recall",
    "Training",
    "Words a second",
)
SPEEDS = "Treebank", "Work", "Our words a second", "UDPipe's", "Times as fast"
TURNS = 5
FOLDER = tempfile.TemporaryDirectory()


def path_of(name, split):
    return data_path(f"{TREEBANKS[name]}/{split}.conllu")


@functools.cache
def load(name, split):
    return read_treebank(path_of(name, split))


def scores(name, trees):
    report = parsing_report(load(name, "test")[1], trees)
    return f"{100 * report['uas']:.2f} / {100 * report['las']:.2f}"


def file_to_file(name, parse):
    """The scores and the words a second of a function from one path to another."""
    output = Path(FOLDER.name, "parsed.conllu")
    _, seconds = timed(parse, path_of(name, "test"), output, repeats=5)
    n_words = sum(map(len, load(name, "test")[0]))
    return scores(name, read_treebank(output)[1]), f"{n_words / seconds:,.0f}"


def command_line(model):
    """A function that parses from one path to another, with the model already loaded."""

    def parse(source, target):
        with mock.patch("skstruct.load_predictor", return_value=model):
            assert skstruct.cli.main(["predict", __file__, str(source), "-o", str(target)]) == 0

    return parse


def our_row(name, title, model, seconds):
    X, y = load(name, "test")
    with_tags, speed = file_to_file(name, command_line(model))
    from_words = scores(name, model.predict([[word.form for word in x] for x in X]))
    recall = f"{model.pruning_recall(X, y):.1%}"
    return name, title, with_tags, from_words, recall, f"{seconds:.1f} s", speed


def udpipe_of(name):
    """The model, its seconds of training, and a function that parses from one path to another."""
    from ufal import udpipe

    def parse(source, target):
        target.write_text(pipeline.process(source.read_text("utf-8")), "utf-8")

    model, seconds = trained_udpipe(TREEBANKS[name], from_text=False)
    steps = udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT
    pipeline = udpipe.Pipeline(model, "conllu", *steps, "conllu")
    return model, seconds, parse


def peer_row(name):
    _, seconds, parse = udpipe_of(name)
    with_tags, speed = file_to_file(name, parse)
    return name, "UDPipe", with_tags, "", "", f"{seconds:.0f} s", speed


def side_by_side(name, work, ours, theirs):
    """A row of `SPEEDS`, from median CPU times. The two take turns."""
    turns = [
        [timed(own, clock=time.process_time)[1] for own in (ours, theirs)] for _ in range(1 + TURNS)
    ]
    own, peer = np.median(turns[1:], axis=0)
    n_words = sum(map(len, load(name, "test")[0]))
    return name, work, f"{n_words / own:,.0f}", f"{n_words / peer:,.0f}", f"{peer / own:.1f}"


def speed_rows(name, model):
    """For single calls, each side is given sentences that it has already read."""
    from ufal import udpipe

    peer, _, parse = udpipe_of(name)
    paths = path_of(name, "test"), Path(FOLDER.name, "parsed.conllu")
    ours, theirs = (functools.partial(own, *paths) for own in (command_line(model), parse))
    yield side_by_side(name, "A file", ours, theirs)
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), []
    reader.setText(paths[0].read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    yield side_by_side(
        name,
        "One sentence a call",
        lambda: [model.predict([x]) for x in load(name, "test")[0]],
        lambda: [peer.parse(sentence, peer.DEFAULT) for sentence in sentences],
    )


@functools.cache
def trained(name, order):
    Parser(order=order).fit(*(part[:9] for part in load(name, "train")))  # compiles
    return timed(Parser(order=order).fit, *load(name, "train"))


def hungarian():
    def rows():
        yield peer_row("Hungarian")
        for order in (3, 2, 1):
            yield our_row("Hungarian", f"Order {order}", *trained("Hungarian", order))

    print_table("Parsing", HEADER, rows())


def speed():
    print_table("Beside UDPipe", SPEEDS, speed_rows("Hungarian", trained("Hungarian", 3)[0]))


def first_training():
    """On so few sentences that nearly all of the time is spent before any learning."""
    code = (
        "from skstruct import Parser, formats; X, y = formats.read_treebank(sys.argv[1]); "
        "Parser().fit(X[:30], y[:30])"
    )
    with tempfile.TemporaryDirectory() as cache:
        rows = (
            (
                state,
                f"{run_python(code, path_of('Hungarian', 'train'), SKSTRUCT_CACHE=cache)[1]:.1f}",
            )
            for state in ("Cold", "Warm")
        )
        print_table("A new process trains on 30 sentences", ("Cache", "CPU seconds"), rows)


def english():
    """The default order goes through the command line, which shows its memory."""
    path = Path(FOLDER.name, "model")
    train = "train", "parse", path_of("EWT", "train"), "-o", path
    trained("Hungarian", 3)  # compiles
    (one, memory), (two, more_memory) = (run_command(*train, "--threads", n) for n in (1, 2))
    rows = [
        ("Peak memory, one thread and two", f"{memory:.0f} MiB, {more_memory:.0f} MiB"),
        ("Two threads over one", f"{one / two:.2f} times"),
        ("The model file", f"{path.stat().st_size / 1e6:.1f} MB"),
    ]
    print_table("Parsing", HEADER, [our_row("EWT", "Order 3", skstruct.load(path), one)])
    print_table("Training on EWT", ("Work", "Measured"), rows)


def english_orders():
    rows = (our_row("EWT", f"Order {order}", *trained("EWT", order)) for order in (2, 1))
    print_table("Parsing", HEADER, rows)


if __name__ == "__main__":
    run_parts(hungarian, speed, first_training, english, english_orders)
