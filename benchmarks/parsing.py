"""`Parser` beside UDPipe 1. Needs `pip install ufal.udpipe`. Arguments choose parts."""

import functools
import tempfile
from pathlib import Path
from unittest import mock

from common import data_path, print_table, run_command, run_parts, timed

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


def our_row(name, title, model, seconds):
    def parse(source, target):
        """The command line, with the model already loaded."""
        with mock.patch("skstruct.estimators.persistence.files.load", return_value=model):
            assert skstruct.cli.main(["predict", __file__, str(source), "-o", str(target)]) == 0

    X, y = load(name, "test")
    with_tags, speed = file_to_file(name, parse)
    from_words = scores(name, model.predict([[word.form for word in x] for x in X]))
    recall = f"{model.pruning_recall(X, y):.1%}"
    return name, title, with_tags, from_words, recall, f"{seconds:.1f} s", speed


def trained_udpipe(name, tokenizer, tagger, parser):
    """A model with these options for its three parts, and the seconds that training took."""
    from ufal import udpipe

    def train():
        reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
        reader.setText(path_of(name, "train").read_text("utf-8"))
        while reader.nextSentence(sentence := udpipe.Sentence()):
            sentences.push_back(sentence)
        parts = tokenizer, tagger, parser
        return udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *parts)

    saved, seconds = timed(train)
    Path(FOLDER.name, "udpipe").write_bytes(saved)
    return udpipe.Model.load(str(Path(FOLDER.name, "udpipe"))), seconds


def peer_row(name):
    from ufal import udpipe

    def parse(source, target):
        target.write_text(pipeline.process(source.read_text("utf-8")), "utf-8")

    parts = udpipe.Trainer.NONE, udpipe.Trainer.NONE, udpipe.Trainer.DEFAULT
    model, seconds = trained_udpipe(name, *parts)
    steps = udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT
    pipeline = udpipe.Pipeline(model, "conllu", *steps, "conllu")
    with_tags, speed = file_to_file(name, parse)
    return name, "UDPipe", with_tags, "", "", f"{seconds:.0f} s", speed


def trained(name, order):
    Parser(order=order).fit(*(part[:9] for part in load(name, "train")))  # compiles
    return timed(Parser(order=order).fit, *load(name, "train"))


def hungarian():
    def rows():
        yield peer_row("Hungarian")
        for order in (3, 2, 1):
            yield our_row("Hungarian", f"Order {order}", *trained("Hungarian", order))

    print_table("Parsing", HEADER, rows())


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
    run_parts(hungarian, english, english_orders)
