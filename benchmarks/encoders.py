"""Estimators over pretrained encoders, with default options.

Parts: hungarian, ewt, ewt_tags, wnut_small, wnut, wnut_tuned, others.
OMP_NUM_THREADS sets PyTorch's threads.
"""

import json

import numpy as np
import torch
from common import data_path, print_table, read_tagging, run_parts, timed

from skstruct import MultiLabel, Parser, Tagger
from skstruct.formats import read_columns, read_treebank
from skstruct.metrics import parsing_report, tagging_report

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA, XLM_R = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
SPLITS = "train", "dev", "test"


def fit(model, train, dev):
    """The cells that every row has. The time includes loading the encoder and encoding."""
    _, seconds = timed(model.fit, *train, dev=dev)
    best = model.history_[model.best_epoch_ - 1].get("dev_score", np.nan)
    epochs, threads = f"{model.best_epoch_} of {model.n_iter_}", torch.get_num_threads()
    return f"{100 * best:.1f}", epochs, f"{seconds:.0f} s", threads


def parse(folder, encoder):
    train, dev, (gold, trees) = (read_treebank(data_path(f"{folder}/{s}.conllu")) for s in SPLITS)
    shared = fit(model := Parser(encoder=encoder), train, dev)
    forms = [[word.form for word in words] for words in gold]
    predicted, seconds = timed(model.predict, forms)
    pairs = zip(model.tag(forms), gold, strict=True)
    are_right = [a.upos == b.upos for pair in pairs for a, b in zip(*pair, strict=True)]
    report = parsing_report(trees, predicted)
    scores = (f"{100 * x:.2f}" for x in (np.mean(are_right), report["uas"], report["las"]))
    header = "UPOS", "UAS", "LAS", "Dev UAS", "Epoch", "Training", "Threads", "Words a second"
    print_table(f"{folder}, {encoder}", header, [(*scores, *shared, int(len(are_right) / seconds))])


def entities(name, splits, **options):
    train, dev, (X, y) = splits
    shared = fit(model := Tagger(**options), train, dev)
    row = f"{100 * tagging_report(y, model.predict(X))['entity_f1']:.1f}", *shared
    print_table(f"{name}, {options}", ("F1", "Dev F1", "Epoch", "Training", "Threads"), [row])


def hungarian():
    parse("ud-hungarian-szeged", XLM_R)


def ewt():
    parse("ud-english-ewt", ROBERTA)


def ewt_tags():
    train, dev, test = (read_tagging("ewt", split) for split in SPLITS)
    shared = fit(model := Tagger(encoder=ROBERTA), train, dev)
    row = f"{100 * model.score(*test):.2f}", *shared
    print_table(f"EWT, {ROBERTA}", ("UPOS", "Dev UPOS", "Epoch", "Training", "Threads"), [row])


def wnut_small():
    entities("WNUT", [read_tagging("wnut", split) for split in SPLITS], encoder=MINI_LM)


def wnut():
    entities("WNUT", [read_tagging("wnut", split) for split in SPLITS], encoder=ROBERTA)


def wnut_tuned():
    splits = [read_tagging("wnut", split) for split in SPLITS]
    entities("WNUT", splits, encoder=ROBERTA, fine_tune=True)


def others():
    """Sets on which no default for taggers was chosen, and label sets of texts."""
    for pattern, encoder in ("ncbi-disease/{}.tsv", MINI_LM), ("masakhaner/swa-{}.txt", XLM_R):
        splits = [read_columns(data_path(pattern.format(split))) for split in SPLITS]
        for own in (None, encoder):
            entities(pattern, splits, encoder=own)
    train, test = map(read_questions, ("train", "dev"))
    model = MultiLabel(encoder=MINI_LM)
    row = *fit(model, train, None)[2:], f"{model.score(*test):.3f}"
    print_table(f"cooking, {MINI_LM}", ("Training", "Threads", "Example F1"), [row])


def read_questions(split):
    records = list(map(json.loads, data_path(f"cooking/{split}.jsonl").open(encoding="utf-8")))
    labels = [list(record["cats"].values()) for record in records]
    return [record["text"] for record in records], np.array(labels, int)


if __name__ == "__main__":
    run_parts(hungarian, ewt, ewt_tags, wnut_small, wnut, wnut_tuned, others)
