"""Losses on tensors, beside pytorch-crf and torch-struct. Parts: crf, structs."""

import statistics
import time
import warnings

import torch
import torch_struct
import torchcrf
from common import print_table, run_parts

from skstruct.compat.torchcrf import CRF
from skstruct.structures import Chains, Trees

BATCH, LENGTH, LABELS = 32, 50, 17
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HEADER = "Work", "Ours, ms", "Peer, ms", "Ratio", "Largest difference"


def compare(name, ours, theirs, rounds=15):
    """Median times, taken in turns. Each call returns the numbers to compare."""
    difference = max((a - b).abs().max().item() for a, b in zip(ours(), theirs(), strict=True))
    times = [[], []]
    for _ in range(rounds):
        for call, own in zip((ours, theirs), times, strict=True):
            for _ in range(5):
                started = time.perf_counter()
                call()[-1].cpu()  # which waits for a GPU
                own.append(1000 * (time.perf_counter() - started))
    mine, peer = map(statistics.median, times)
    return name, f"{mine:.2f}", f"{peer:.1f}", f"{peer / mine:.1f}", f"{difference:.0e}"


def random(*shape):
    return torch.randn(*shape, device=DEVICE, requires_grad=True)


def random_lengths():
    lengths = torch.randint(10, LENGTH + 1, (BATCH,), device=DEVICE)
    lengths[0] = LENGTH
    return lengths


def crf():
    emissions, lengths = random(BATCH, LENGTH, LABELS), random_lengths()
    tags = torch.randint(LABELS, (BATCH, LENGTH), device=DEVICE)
    mask = torch.arange(LENGTH, device=DEVICE) < lengths[:, None]
    ours, theirs = (kind(LABELS, batch_first=True).to(DEVICE) for kind in (CRF, torchcrf.CRF))
    for layer in (ours, theirs):
        layer.load_state_dict(ours.state_dict())

    def train(layer):
        loss = -layer(emissions, tags, mask, reduction="mean")
        return loss, *torch.autograd.grad(loss, [emissions, *layer.parameters()])

    def train_given():
        scored = Chains().given(emissions, ours.transitions, lengths=lengths)
        loss = scored.loss(tags, objective="conditional").mean()
        return torch.autograd.grad(loss, [emissions, ours.transitions])

    @torch.no_grad()
    def decode(layer):
        layer.decode(emissions, mask)
        return [lengths]

    def decode_given():
        Chains().given(emissions, ours.transitions, lengths=lengths).argmax()
        return [lengths]

    assert ours.decode(emissions, mask) == theirs.decode(emissions, mask)
    rows = [
        compare("`CRF`: loss and backward", lambda: train(ours), lambda: train(theirs)),
        compare("`CRF`: decoding", lambda: decode(ours), lambda: decode(theirs)),
    ]
    with torch.no_grad():  # so that the peer scores what `given` does
        theirs.start_transitions.zero_(), theirs.end_transitions.zero_()
    rows.append(
        compare("`Chains().given`: loss and backward", train_given, lambda: train(theirs)[1::3])
    )
    rows.append(compare("`Chains().given`: decoding", decode_given, lambda: decode(theirs)))
    print_table(f"pytorch-crf, on {DEVICE}", HEADER, rows)


def structs():
    warnings.filterwarnings("ignore", ".*arg_constraints")
    lengths, steps = random_lengths(), random(BATCH, LENGTH - 1, LABELS, LABELS)
    unary, arcs = torch.zeros(BATCH, LENGTH, LABELS), random(BATCH, LENGTH + 1, LENGTH + 1)
    flipped = steps.transpose(2, 3).detach().contiguous().requires_grad_()
    # torch-struct keeps the root's arcs on the diagonal.
    words = arcs[:, 1:, 1:].diagonal_scatter(arcs[:, 0, 1:], 0, 1, 2).detach().requires_grad_()

    def chains():
        return Chains().given(unary, steps, lengths=lengths)

    def their_chains():
        return torch_struct.LinearChainCRF(flipped, lengths)

    def trees():
        return Trees(root="single").given(arcs)

    def their_trees():
        return torch_struct.NonProjectiveDependencyCRF(words)

    rows = (
        compare(*row)
        for row in [
            (
                "Chain: log Z",
                lambda: [chains().log_partition()],
                lambda: [their_chains().partition],
                1,
            ),
            (
                "Chain: marginals",
                lambda: [chains().marginals()[1]],
                lambda: [their_chains().marginals.transpose(2, 3)],
                1,
            ),
            ("Chain: entropy", lambda: [chains().entropy()], lambda: [their_chains().entropy], 1),
            (
                "Chain: best score",
                lambda: [torch.stack([own[0].score for own in chains().top_k(1)])],
                lambda: [their_chains().max],
                1,
            ),
            (
                "Tree: log Z and backward",
                lambda: [torch.autograd.grad(trees().log_partition().sum(), arcs)[0][:, 0, 1:]],
                lambda: [
                    torch.autograd.grad(their_trees().partition.sum(), words)[0].diagonal(0, 1, 2)
                ],
            ),
            ("Tree: log Z", lambda: [trees().log_partition()], lambda: [their_trees().partition]),
            (
                "Tree: marginals",
                lambda: [trees().marginals()[0][:, 0, 1:]],
                lambda: [their_trees().marginals.diagonal(0, 1, 2)],
            ),
        ]
    )
    print_table(f"torch-struct, on {DEVICE}", HEADER, rows)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    run_parts(crf, structs)
