"""`Annotator` beside UDPipe 1, from raw text. Needs `pip install ufal.udpipe`."""

import functools
from pathlib import Path

from common import print_table, run_parts, timed
from parsing import FOLDER, SPEEDS, TREEBANKS, path_of, side_by_side
from peers import trained_udpipe

from skstruct import Annotator
from skstruct.formats import read_documents, write_conllu
from skstruct.metrics import annotation_report

MEASURES = "sentences", "words", "upos", "feats", "lemmas", "uas", "las"
HEADER = "Treebank", "System", *MEASURES, "Training", "Words a second"


def row(name, system, seconds, annotate):
    """`annotate` writes the CoNLL-U of one text, here the whole test set, to a path."""
    texts, documents = read_documents(path_of(name, "test"))
    gold = [sentence for document in documents for sentence in document]
    output = Path(FOLDER.name, "annotated.conllu")
    _, run = timed(annotate, "\n\n".join(texts), output, repeats=5)
    report = annotation_report([gold], read_documents(output)[1])
    speed = sum(len(sentence.words) for sentence in gold) / run
    scores = (f"{100 * report[measure]:.1f}" for measure in MEASURES)
    return name, system, *scores, f"{seconds:.0f} s", f"{speed:,.0f}"


@functools.cache
def trained(name):
    few = read_documents(path_of(name, "train"))[1][0][:9]
    Annotator().fit(["".join(sentence.text for sentence in few)], [few])  # compiles
    return timed(lambda: Annotator().fit(*read_documents(path_of(name, "train"))))


def our_row(name):
    model, seconds = trained(name)
    return row(name, "Annotator", seconds, lambda text, to: write_conllu(to, model.predict([text])))


@functools.cache  # which also keeps the model alive, since a pipeline only points to it
def udpipe_of(name):
    from ufal import udpipe

    model, seconds = trained_udpipe(TREEBANKS[name], from_text=True)
    pipeline = udpipe.Pipeline(model, "tokenize", *[udpipe.Pipeline.DEFAULT] * 2, "conllu")
    return pipeline, seconds, model


def peer_row(name):
    pipeline, seconds, _ = udpipe_of(name)
    return row(
        name, "UDPipe", seconds, lambda text, to: to.write_text(pipeline.process(text), "utf-8")
    )


def hungarian():
    print_table("Raw text to CoNLL-U", HEADER, (own("Hungarian") for own in (our_row, peer_row)))


def speed():
    name = "Hungarian"
    model, pipeline = trained(name)[0], udpipe_of(name)[0]
    texts = [own.text for document in read_documents(path_of(name, "test"))[1] for own in document]
    row = side_by_side(
        name,
        "One sentence a call",
        lambda: [model.predict([text]) for text in texts],
        lambda: list(map(pipeline.process, texts)),
    )
    print_table("Raw text, beside UDPipe", SPEEDS, [row])


def english():
    """Without UDPipe, which takes 17 minutes on a tenth as many words."""
    print_table("Raw text to CoNLL-U", HEADER, [our_row("EWT")])


if __name__ == "__main__":
    run_parts(hungarian, speed, english)
