"""The chart structures beside torch-struct, and alone by length. Parts: peer, lengths."""

import time
import warnings

import numpy as np
import torch
import torch_struct
from common import print_table, run_parts, timed

from skstruct.structures import Alignments, Segmentations, Spans, Trees

BATCH, LENGTH, LABELS, WIDTH = 8, 50, 9, 6


def milliseconds(call, repeats):
    """The least CPU time, after a call that may compile."""
    call()
    return 1000 * timed(call, repeats=repeats, clock=time.process_time)[1]


def semi_markov():
    scores, transitions = torch.randn(BATCH, LENGTH, WIDTH, LABELS), torch.randn(LABELS, LABELS)
    # The peer has one table (start, length, label, previous label), and a label before the first.
    edges = torch.full((BATCH, LENGTH, WIDTH + 1, LABELS, LABELS), -1e9)
    edges[:, :, 1:] = scores[..., None] + transitions.T
    edges[:, 0, 1:] = scores[:, 0, :, :, None].where(torch.arange(LABELS) == 0, -1e9)
    return (
        (scores, lambda table: Segmentations().given(table, transitions)),
        (edges, torch_struct.SemiMarkovCRF),
    )


def binary_spans():
    scores = torch.randn(BATCH, LENGTH, LENGTH + 1, LABELS)
    return (scores, Spans(kind="binary").given), (scores[:, :, 1:], torch_struct.TreeCRF)


def projective_trees():
    arcs = torch.randn(BATCH, LENGTH + 1, LENGTH + 1)
    words = arcs[:, 1:, 1:].diagonal_scatter(arcs[:, 0, 1:], 0, 1, 2)  # the root's on the diagonal
    return (
        (arcs, Trees(root="single", projective=True).given),
        (words, lambda table: torch_struct.DependencyCRF(table, multiroot=False)),
    )


def beside_peer(name, ours, theirs):
    def learned(table):
        """As a network would give it. The peer writes to its table, so it cannot take a leaf."""
        return table.clone().requires_grad_().clone()

    def train(table, log_partition):
        total = log_partition(table := learned(table))
        torch.autograd.grad(total.sum(), table)
        return total

    def row(work, *calls):
        own, peer = milliseconds(calls[0], 10), milliseconds(calls[1], 2)
        return f"{name}: {work}", f"{own:.1f}", f"{peer:.0f}", f"{peer / own:.1f}"

    (table, given), (their_table, their_given) = ours, theirs
    sums = (
        lambda: train(table, lambda own: given(own).log_partition()),
        lambda: train(their_table, lambda own: their_given(own).partition),
    )
    assert torch.allclose(sums[0](), sums[1](), rtol=1e-5)
    yield row("log Z and backward", *sums)
    yield row(
        "best output",
        lambda: given(table).argmax(),
        lambda: their_given(learned(their_table)).argmax,
    )


def peer():
    warnings.filterwarnings("ignore", ".*arg_constraints")
    cases = {
        "Semi-Markov": semi_markov,
        "Binary spans": binary_spans,
        "Projective trees": projective_trees,
    }
    rows = (row for name, case in cases.items() for row in beside_peer(name, *case()))
    header = "Work", "Ours, ms", "torch-struct, ms", "Ratio"
    print_table(f"{BATCH} examples of length {LENGTH}", header, rows)


def lengths():
    rng = np.random.default_rng(0)

    def row(structure, n, *shapes):
        tables = [rng.normal(size=(BATCH, *shapes[0])), *(rng.normal(size=s) for s in shapes[1:])]
        calls = (
            lambda: structure.given(*tables).argmax(),
            lambda: structure.given(*tables).top_k(10),
            lambda: structure.given(*tables).marginals(),
        )
        return f"`{structure}`", n, *(f"{milliseconds(call, 5) / BATCH:.2f}" for call in calls)

    def rows(n):
        yield row(Segmentations(), n, (n, WIDTH, LABELS), (LABELS, LABELS))
        yield row(Spans(kind="nested", max_width=20, banded=True), n, (n, 20, LABELS))
        yield row(Spans(kind="nested"), n, (n, n + 1, LABELS))
        yield row(Trees(projective=True), n, (n, n))
        yield row(Alignments(), n, (n + 1, n + 1, 3))

    header = "Structure", "Length", "`argmax`", "`top_k(10)`", "`marginals`"
    print_table("Milliseconds for each example", header, (*rows(100), *rows(300)))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    run_parts(peer, lengths)
