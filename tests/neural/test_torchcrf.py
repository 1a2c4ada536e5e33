"""`compat.torchcrf.CRF`, against pytorch-crf and against listing every sequence."""

import copy
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstruct.constraints import Forbid

torch = pytest.importorskip("torch")
torchcrf = pytest.importorskip("torchcrf")
from skstruct.compat.torchcrf import CRF  # noqa: E402

LABELS = ["O", "B-X", "I-X"]


def batch(lengths, n_tags=3, seed=0):
    torch.manual_seed(seed)
    shape = len(lengths), max(lengths)
    mask = torch.arange(shape[1]) < torch.tensor(lengths)[:, None]
    return torch.randn(*shape, n_tags, dtype=torch.float64), torch.randint(n_tags, shape), mask


@given(
    lengths=st.lists(st.integers(1, 6), min_size=1, max_size=4),
    n_tags=st.integers(1, 10),
    batch_first=st.booleans(),
    has_mask=st.booleans(),
    reduction=st.sampled_from(["none", "sum", "mean", "token_mean"]),
)
def test_it_does_what_the_original_does(lengths, n_tags, batch_first, has_mask, reduction):
    arguments = [own if batch_first else own.transpose(0, 1) for own in batch(lengths, n_tags)]
    emissions, tags, mask = arguments[0].requires_grad_(), arguments[1], arguments[2]
    results = []
    for kind in (torchcrf.CRF, CRF):
        torch.manual_seed(1)
        crf, masks = kind(n_tags, batch_first).double(), [mask] * has_mask
        likelihood = crf(emissions, tags, *masks, reduction=reduction)
        gradients = torch.autograd.grad(
            likelihood.square().sum(), [emissions, *crf.parameters()], materialize_grads=True
        )
        results.append((likelihood, gradients, crf.state_dict(), crf.decode(emissions, *masks)))
        assert repr(crf) == f"CRF(num_tags={n_tags})"
    torch.testing.assert_close(results[1], results[0], atol=1e-6, rtol=1e-6)


def test_constraints_marginals_and_k_best_agree_with_a_list():
    emissions, _, mask = batch([4, 2])
    constraints = ["bio", Forbid(transitions=[("O", "O")], last=["B-X"])]
    crf, plain = CRF(3, True, constraints=constraints, labels=LABELS), torchcrf.CRF(3, True)
    copy.deepcopy(crf).load_state_dict(plain.state_dict())
    plain.load_state_dict(crf.state_dict())
    marginals, ranked = crf.marginals(emissions, mask), crf.top_k(emissions, 100, mask)
    for example, n in enumerate([4, 2]):
        words = ("".join(word) for word in itertools.product("OBI", repeat=n))
        valid = [w for w in words if not any(bad in f"^{w}$" for bad in ("^I", "OI", "OO", "B$"))]
        tags = torch.tensor([list(map("OBI".index, word)) for word in valid])
        own = emissions[example, :n].expand(len(tags), -1, -1)
        expected = plain(own, tags, reduction="none").log_softmax(0)
        torch.testing.assert_close(crf(own, tags, reduction="none"), expected)
        counts = torch.einsum("y,ynt->nt", expected.exp(), torch.eye(3).double()[tags])
        torch.testing.assert_close(marginals[example, :n], counts)
        order = expected.argsort(descending=True)
        assert [found for found, _ in ranked[example]] == tags[order].tolist()
        assert [score for _, score in ranked[example]] == pytest.approx(expected[order].tolist())
        assert crf.decode(emissions, mask)[example] == tags[order[0]].tolist()
    assert not marginals[1, 2:].any()


def test_constraints_outlive_building_on_no_device_and_allow_a_padding_tag():
    with torch.device("meta"):
        crf = CRF(4, True, constraints="bio", labels=[*LABELS, "<pad>"])
    crf.to_empty(device="cpu").reset_parameters()
    assert crf.decode(torch.tensor([[[0, 0, 0, 9.0], [0, 5, 9, 0], [0, 0, 9, 0]]])) == [[3, 1, 2]]


def test_masked_positions_are_skipped_wherever_they_are():
    (emissions, tags, _), crf, kept = batch([5]), CRF(3, True), [1, 3]
    mask = torch.tensor([[0, 1, 0, 1, 0]], dtype=torch.uint8)
    likelihood = crf(emissions, tags.masked_fill(mask == 0, -100), mask)
    assert likelihood == crf(emissions[:, kept], tags[:, kept])
    assert crf.decode(emissions, mask) == crf.decode(emissions[:, kept])
    assert crf.marginals(emissions, mask)[:, kept].equal(crf.marginals(emissions[:, kept]))


def test_second_derivatives_and_threads():
    (emissions, tags, mask), crf = batch([3, 2, 1]), CRF(3, True, n_jobs=2).double()
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda own: crf(own, tags, mask, "none"), emissions.requires_grad_())


def test_it_compiles_and_trains_under_autocast():
    (emissions, tags, mask), crf, layer = batch([3, 2]), CRF(3, True), torch.nn.Linear(3, 3)

    def loss(inputs):
        with torch.autocast("cpu"):
            return -crf(layer(inputs), tags, mask)

    found = [own(emissions.float()) for own in (loss, torch.compile(loss, backend="aot_eager"))]
    gradients = [torch.autograd.grad(own, [layer.weight, crf.transitions]) for own in found]
    torch.testing.assert_close(*gradients)


EMISSIONS, TAGS, MASK = batch([3, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CRF(0), "num_tags must be"),
        (lambda: CRF(4, True)(EMISSIONS, TAGS), "last dimension of emissions is 4, got 3"),
        (lambda: CRF(3, True)(EMISSIONS, TAGS.T), "emissions and tags must match"),
        (lambda: CRF(3, True).decode(EMISSIONS, ~MASK), "example 0 has no position that is on"),
        (lambda: CRF(3, True)(EMISSIONS, TAGS, reduction="max"), "invalid reduction: max"),
        (lambda: CRF(3, True)(EMISSIONS, TAGS * 0 + 3), "example 0 has 3 at place 0"),
        (lambda: CRF(3, True)(EMISSIONS.log(), TAGS), r"example 0: emissions.* is nan"),
        (lambda: CRF(3, True).decode(EMISSIONS.log()), r"example 0: emissions.* is nan"),
        (lambda: CRF(3, True).decode(EMISSIONS - torch.inf), "example 0 has no possible output"),
        (
            lambda: CRF(3, True, constraints="bio", labels=LABELS)(EMISSIONS, TAGS * 0 + 2),
            "example 0 has 'I-X' at the start, which the constraints forbid",
        ),
        (lambda: CRF(3, constraints="contiguous"), "only constraints on neighbours"),
        (lambda: CRF(3, constraints="bio"), "needs tags such as"),
        (lambda: CRF(3, True)(EMISSIONS, TAGS + 0.7), "tags must be whole numbers"),
        (lambda: CRF(3, labels=dict(enumerate(LABELS))), "labels must be a list"),
        (lambda: CRF(2, labels=LABELS), "num_tags is 2, but labels has 3"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
