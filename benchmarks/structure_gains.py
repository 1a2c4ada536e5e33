"""What one network gains from a structured loss over independent decisions, over three seeds.

The losses go through `given`, as a user's would. Parts: parsing, label_sets.
"""

import numpy as np
import torch
from common import data_path, print_table, read_label_sets, run_parts, timed
from scipy import sparse
from torch import nn
from torch.nn import functional

from skstruct.formats import read_treebank
from skstruct.metrics.reports import example_f1
from skstruct.neural.cache import VectorCache
from skstruct.neural.encoder import Encoder
from skstruct.neural.heads import Head, padded
from skstruct.structures import Sets, Trees

SEEDS = range(3)


def train(network, loss_of, batches, n_epochs, rate):
    optimizer = torch.optim.AdamW(network.parameters(), rate, fused=True)
    n_steps = n_epochs * len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(20 * (step + 1) / n_steps, 1 - step / n_steps)
    )
    for _ in range(n_epochs):
        for index in torch.randperm(len(batches)):
            optimizer.zero_grad()
            loss_of(batches[index], int(torch.randint(2**31, ()))).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
    network.eval()


def summary(run, *arguments):
    """The mean and range of the scores, and the median seconds of training."""
    results = []
    for seed in SEEDS:
        torch.manual_seed(seed)
        results.append(run(*arguments))
    scores, seconds = 100 * np.array(results)[:, 0], np.median(np.array(results)[:, 1])
    return f"{scores.mean():.1f} ({scores.min():.1f} to {scores.max():.1f})", f"{seconds:.0f} s"


class TreeScorer(nn.Module):
    """A BiLSTM, with products of two words' vectors for arcs and of three for the other parts."""

    def __init__(self, sample):
        super().__init__()
        self.body = Head(sample.shape[1], width=256, n_layers=1, n_outputs=1)
        self.body.standardise_for(sample)
        self.root = nn.Parameter(torch.zeros(256))
        self.arcs, self.triples = nn.Linear(256, 2 * 192), nn.Linear(256, 6 * 16)

    def forward(self, vectors, lengths, is_second_order):
        words, _ = padded(self.body(vectors, lengths), lengths)
        states = torch.cat([self.root.expand(len(words), 1, -1), words], 1)
        parents, children = self.arcs(states).chunk(2, -1)
        tables = {"arcs": parents @ functional.gelu(children).transpose(1, 2) / 4}
        roles = (0.3 * self.triples(states)).chunk(6, -1)
        for name, own in {"siblings": roles[:3], "grandparents": roles[3:]}.items():
            if is_second_order:
                tables[name] = torch.einsum("bir,bjr,bkr->bijk", *own)
        return tables


def tree_batches(cache, split):
    X, y = read_treebank(data_path(f"ud-hungarian-szeged/{split}.conllu"))
    texts = [tuple(word.form for word in words) for words in X]
    cache.add(texts)
    for batch in np.array_split(np.argsort(list(map(len, X))), len(X) // 16):
        heads = [torch.tensor([-1, *(arc.head for arc in y[i])]) for i in batch]
        lengths = torch.tensor([len(X[i]) for i in batch])
        vectors = cache.vectors([texts[i] for i in batch]).cpu()
        yield vectors, lengths, nn.utils.rnn.pad_sequence(heads, True, -1)


def parse(decisions, batches, tests):
    network = TreeScorer(batches[len(batches) // 2][0])

    def scores(vectors, lengths):
        tables = network(vectors, lengths, decisions == "second order")
        is_padding = torch.arange(lengths.max() + 1) > lengths[:, None]
        arcs = tables["arcs"].masked_fill(is_padding[:, :, None], -torch.inf)
        return arcs, Trees(root="single").given(**tables, lengths=lengths + 1)

    def loss(batch, seed):
        arcs, scored = scores(*batch[:2])
        if decisions == "independent":
            return functional.cross_entropy(arcs, batch[2], ignore_index=-1, reduction="sum")
        return scored.loss(batch[2], n_restarts=3, random_state=seed).sum()

    _, seconds = timed(train, network, loss, batches, 15, 2e-3)
    are_right = []
    with torch.no_grad():
        for vectors, lengths, heads in tests:
            arcs, scored = scores(vectors, lengths)
            best = arcs.argmax(1)
            if decisions != "independent":
                best = nn.utils.rnn.pad_sequence(scored.argmax(n_restarts=20), True)
            are_right += (best == heads)[heads >= 0].tolist()
    return np.mean(are_right), seconds


def parsing():
    cache = VectorCache(encoder := Encoder("FacebookAI/xlm-roberta-base"))
    encoder.freeze()
    data = [list(tree_batches(cache, split)) for split in ("train", "test")]
    kinds = "independent", "first order", "second order"
    rows = ((kind, *summary(parse, kind, *data)) for kind in kinds)
    print_table("Hungarian", ("Decisions", "UAS", "Training"), rows)


def choose_labels(decisions, X, Y, X_test, Y_test):
    """A fifth of the training set chooses one offset for all scores, whatever the loss."""
    order = torch.randperm(len(X))
    held, used, n_labels = order[: len(X) // 5], order[len(X) // 5 :], Y.shape[1]
    layers = nn.Dropout(0.2), nn.Linear(X.shape[1], 256), nn.GELU(), nn.Dropout(0.5)
    network = nn.Sequential(*layers, nn.Linear(256, n_labels))
    network.pairs = nn.Parameter(torch.zeros(n_labels, n_labels))

    def given(scores):
        pairs = 10 * network.pairs.expand(len(scores), -1, -1)  # so that they learn faster
        return Sets().given(scores, pairs if decisions == "pairs" else None)

    def loss(rows, seed):
        if decisions == "independent":
            return functional.binary_cross_entropy_with_logits(network(X[rows]), Y[rows].float())
        return given(network(X[rows])).loss(Y[rows], n_restarts=5, random_state=seed).mean()

    @torch.no_grad()
    def f1(X, Y, offset):
        best = [
            y for own in network(X).split(256) for y in given(own + offset).argmax(n_restarts=10)
        ]
        return example_f1(Y.numpy(), torch.stack(best).numpy())

    _, seconds = timed(train, network, loss, used.split(32), 30, 2e-3)
    offset = max(np.arange(0, 2.6, 0.25), key=lambda offset: f1(X[held], Y[held], offset))
    return f1(X_test, Y_test, offset), seconds


def label_tensors(name):
    (X, Y), (X_test, Y_test) = (read_label_sets(name, split) for split in ("train", "test"))
    if sparse.issparse(X):
        X, X_test = X.toarray(), X_test.toarray()
    else:
        X, X_test = ((own - X.mean(0)) / X.std(0) for own in (X, X_test))
    return (
        torch.tensor(X).float(),
        torch.tensor(Y),
        torch.tensor(X_test).float(),
        torch.tensor(Y_test),
    )


def label_sets():
    kinds = "independent", "no pairs", "pairs"
    rows = (
        (name, *(summary(choose_labels, kind, *label_tensors(name))[0] for kind in kinds))
        for name in ("emotions", "scene", "enron")
    )
    print_table("Label sets, example F1", ("Data", *kinds), rows)


if __name__ == "__main__":
    run_parts(parsing, label_sets)
