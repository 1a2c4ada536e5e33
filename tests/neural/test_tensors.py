"""`given` on tensors: every structure's gradients, and the ways in which PyTorch is used."""

import numpy as np
import pytest
from space_cases import all_cases

from skstruct.structures import Chains, Labelings, Sets, Trees

torch = pytest.importorskip("torch")
from torch.autograd import gradcheck, gradgradcheck  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")

CASES = [case for case in all_cases() if case.is_public or "second-order" in case.name]
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def every_case(cases=CASES):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def scored_by(case, scores):
    """As `Case.given`, from a tensor with the second example's entries."""
    places = case.given(np.arange(1.0, len(scores) + 1), call=lambda tables, _: tables)
    entries = torch.cat([scores.new_tensor([np.nan, 0.0]), scores])
    tables = [entries[np.nan_to_num(table + 1).astype(int)] for table in places]
    return case.call(tables, torch.tensor([case.least, case.length]))


def gradient_of(value, scores):
    return torch.autograd.grad(value, scores, retain_graph=True, materialize_grads=True)[0].numpy()


@every_case()
@pytest.mark.parametrize("forbid", [0.0, 0.3])
def test_gradients_are_those_of_autograd_over_every_output(case, forbid):
    raw = case.random_scores(0, scale=2.0, forbid=forbid)
    is_allowed = np.isfinite(case.all_scores(raw))
    scores, counts = torch.tensor(raw, requires_grad=True), torch.tensor(case.counts[is_allowed])
    listed = counts @ scores.where(scores.isfinite(), 0.0)
    log_p, y = listed.log_softmax(0), case.outputs[np.flatnonzero(is_allowed)[-1]]
    scored, direction = scored_by(case, scores), np.random.default_rng(1).normal(size=len(raw))
    own = [table[1, *map(slice, shape)] for table, shape in case.with_shapes(scored.marginals())]
    costs = listed.new_tensor([case.loss(y, other) for other in case.outputs])[is_allowed]
    pairs = [
        (scored.log_partition()[1], listed.logsumexp(0)),
        (scored.log_probability(case.batch_of(y))[1], log_p[-1]),
        (scored.entropy()[1], -(log_p.exp() * log_p).sum()),
        (scored.loss(case.batch_of(y), objective="conditional")[1], -log_p[-1]),
        (scored.loss(case.batch_of(y))[1], (costs + listed - listed[-1]).max()),
        (scored.top_k(1)[1][0].score, listed.max()),
    ]
    if len(own) == len(case.shapes(case.length)):
        marginals, along = torch.cat([table.ravel() for table in own]), torch.tensor(direction)
        pairs.append((marginals @ along, log_p.exp() @ counts @ along))
    for found, expected in pairs:
        assert found.item() == pytest.approx(expected.item(), abs=1e-9)
        assert gradient_of(found, scores) == pytest.approx(gradient_of(expected, scores), abs=1e-9)


def random(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(*shape, dtype=torch.float64, generator=generator, requires_grad=True)


LENGTHS, EDGES = [3, 1, 4], [[(0, 1), (2, 1)], [], [(3, 0), (0, 1)]]
GIVEN = {
    "chains": (lambda *t: Chains().given(*t, lengths=LENGTHS), [(3, 4, 2), (2, 2)]),
    "trees": (lambda t: Trees(root="single").given(t, lengths=LENGTHS), [(3, 4, 4)]),
    "sets": (lambda t: Sets(cardinality=(1, 2)).given(t, lengths=LENGTHS), [(3, 4)]),
    "sets with pairs": (lambda *t: Sets().given(*t, lengths=LENGTHS), [(3, 4), (3, 4, 4)]),
    "forests": (
        lambda *t: Labelings().given(*t, EDGES, lengths=LENGTHS),
        [(3, 4, 2), (3, 2, 2, 2)],
    ),
}


@pytest.mark.parametrize("name", GIVEN)
def test_finite_differences_agree(name):
    given, shapes = GIVEN[name]
    y = given(*(random(*shape, seed=1) for shape in shapes)).argmax()
    tables = [random(*shape) for shape in shapes]

    def smooth(*tables):
        scored = given(*tables)
        losses = scored.loss(y, objective="conditional"), scored.loss(y)
        return scored.log_partition(), scored.log_probability(y), *losses

    def others(*tables):
        scored = given(*tables)
        losses = (scored.loss(y, objective=name) for name in ("slack", "max-loss"))
        return scored.entropy(), *scored.marginals(), *losses

    assert gradcheck(smooth, tables)
    assert gradcheck(others, tables)
    assert gradgradcheck(smooth, tables, fast_mode=True)


def test_the_logarithm_of_a_tiny_marginal_has_its_gradient():
    unary = random(1, 3, 2) + torch.tensor([[0, 0], [0, -200], [0, 0]])
    inputs = unary.detach().requires_grad_(), random(2, 2)
    assert gradcheck(lambda *tables: Chains().given(*tables).marginals()[0].log(), inputs)


def chain_loss(unary, transitions):
    y, lengths = torch.tensor([[0, 1, 1, -100], [1, 0, 0, 1]]), torch.tensor([3, 4])
    scored = Chains().given(unary, transitions, lengths=lengths.to(unary.device))
    return scored.loss(y.to(unary.device), objective="conditional").sum() - scored.entropy().sum()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
def test_results_keep_the_device_and_at_least_single_precision(device, dtype):
    tables = [
        own.detach().to(device, dtype).requires_grad_() for own in (random(2, 4, 2), random(2, 2))
    ]
    exact = [own.detach().cpu().double().requires_grad_() for own in tables]
    loss, expected, scored = chain_loss(*tables), chain_loss(*exact), Chains().given(*tables)
    (loss + expected.to(device)).backward()
    assert loss.dtype == torch.promote_types(dtype, torch.float32)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-6)
    for own, wanted in zip(tables, exact, strict=True):
        torch.testing.assert_close(own.grad.cpu(), wanted.grad.to(dtype), atol=1e-2, rtol=0)
    outputs = [scored.argmax()[0], scored.sample(1)[0][0], *scored.top_k(1)[0][0]]
    assert {own.device.type for own in (loss, *scored.marginals(), *outputs)} == {device}


def test_autocast_compilation_and_an_array_beside_a_tensor():
    layer, inputs = torch.nn.Linear(5, 2), random(2, 4, 5).detach().float()

    def step(inputs):
        return chain_loss(layer(inputs).tanh(), np.eye(2))

    (expected,) = torch.autograd.grad(step(inputs), layer.weight)
    (compiled,) = torch.autograd.grad(
        torch.compile(step, backend="aot_eager")(inputs), layer.weight
    )
    with torch.autocast("cpu"):
        loss = step(inputs)
    torch.testing.assert_close(compiled, expected)
    torch.testing.assert_close(
        torch.autograd.grad(loss, layer.weight)[0], expected, atol=0.05, rtol=0
    )


def best_tree(examples):
    return Trees().given(torch.stack(examples), n_jobs=2).argmax()[0]


def test_data_loader_workers_decode_after_threads_were_used():
    examples = list(random(4, 6, 6).detach())
    expected = [best_tree([example]).tolist() for example in examples]
    loader = torch.utils.data.DataLoader(examples, num_workers=2, collate_fn=best_tree, timeout=60)
    assert [tree.tolist() for tree in loader] == expected


def test_a_second_derivative_that_is_not_exact_is_refused():
    scores = random(1, 4)
    (gradient,) = torch.autograd.grad(Sets().given(scores).entropy(), scores, create_graph=True)
    with pytest.raises(RuntimeError, match="have one derivative"):
        gradient.sum().backward()
    (gradient,) = torch.autograd.grad(
        Sets().given(scores).marginals()[0][0, 0], scores, create_graph=True
    )
    with pytest.raises(RuntimeError, match="have one derivative"):
        (gradient.square().sum() + scores.sum()).backward()


def test_a_list_of_tensors_is_refused_rather_than_lose_its_gradient():
    with pytest.raises(ValueError, match="unary is a list of tensors"):
        Chains().given(list(random(2, 3, 2)), random(2, 2))


def test_errors_name_the_example_as_for_arrays():
    arcs, siblings = random(2, 4, 4), torch.zeros(2, 4, 4, 4)
    siblings[1, 0, 1, 2] = -torch.inf
    scored = Trees().given(arcs, grandparents=torch.zeros(2, 4, 4, 4), siblings=siblings)
    with pytest.raises(ValueError, match=r"example 1 has the part siblings\[0, 1, 2\]"):
        scored.loss(torch.tensor([[-1, 0, 0, 0]] * 2))
    with pytest.raises(ValueError, match=r"example 1: grandparents\[0, 1, 2\] is inf"):
        Trees().given(arcs, grandparents=-siblings)


def test_a_network_learns_trees_from_siblings_and_grandparents_alone():
    y = torch.tensor([[-1, 2, 0, 2, 2, 4, 4, 6, 2]])
    tables = [torch.zeros(1, 9, 9, 9, requires_grad=True) for _ in range(2)]
    optimizer = torch.optim.SGD(tables, 0.5)
    for step in range(60):
        scored = Trees(root="single").given(
            np.zeros((1, 9, 9)), siblings=tables[0], grandparents=tables[1]
        )
        optimizer.zero_grad()
        scored.loss(y, random_state=step).backward()
        optimizer.step()
    assert scored.argmax()[0].tolist() == y[0].tolist()


@pytest.mark.filterwarnings("ignore:.*arg_constraints")
def test_the_values_are_those_of_torch_struct():
    torch_struct = pytest.importorskip("torch_struct")
    lengths, steps, arcs = torch.tensor([6, 3]), random(2, 5, 3, 3), random(2, 7, 7)
    theirs = torch_struct.LinearChainCRF(steps.transpose(2, 3), lengths)
    ours = Chains().given(np.zeros((2, 6, 3)), steps, lengths=lengths)
    torch.testing.assert_close(ours.log_partition(), theirs.partition)
    torch.testing.assert_close(ours.entropy(), theirs.entropy)
    torch.testing.assert_close(ours.marginals()[1], theirs.marginals.transpose(2, 3))
    # It keeps the root's arcs on the diagonal, and adds 1e-5 to each weight.
    words = arcs[:, 1:, 1:].diagonal_scatter(arcs[:, 0, 1:], 0, 1, 2)
    theirs, ours = torch_struct.NonProjectiveDependencyCRF(words), Trees(root="single").given(arcs)
    (marginals,) = ours.marginals()
    marginals = marginals[:, 1:, 1:].diagonal_scatter(marginals[:, 0, 1:], 0, 1, 2)
    torch.testing.assert_close(ours.log_partition(), theirs.partition, atol=1e-3, rtol=0)
    torch.testing.assert_close(marginals, theirs.marginals, atol=1e-3, rtol=0)


@pytest.mark.parametrize("objective", ["margin", "conditional"])
def test_partial_targets_as_a_mask_or_with_nan(objective):
    torch.manual_seed(0)
    tables = [torch.randn(*s, dtype=float, requires_grad=True) for s in [(2, 4, 3), (3, 3)]]
    numbers = torch.tensor([[0, torch.nan, 2, torch.nan], [torch.nan, 1, -100, -100]])
    mask = (numbers[..., None] == torch.arange(3)) | numbers.isnan()[..., None]

    def loss(*tables, y=mask):
        return Chains().given(*tables, lengths=[4, 2]).loss(y, objective=objective)

    assert loss(*tables).tolist() == pytest.approx(loss(*tables, y=numbers).tolist())
    assert gradcheck(loss, tables, atol=1e-4)
