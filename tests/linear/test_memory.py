"""Runs that cannot fit are refused before they begin."""

import sys
import tracemalloc

import numpy as np
import psutil
import pytest
from scipy import sparse

from skstruct import MultiLabel
from skstruct.linear import memory
from skstruct.linear.solvers import SOLVERS, Settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")


def data(n_features, n_labels):
    return sparse.eye_array(4, n_features, format="csr"), np.eye(4, n_labels)


def in_container(monkeypatch, folder, room):
    own = psutil.Process().memory_info()
    (folder / "memory.max").write_text((room and f"{own.rss - own.shared + room}\n") or "max\n")
    monkeypatch.setattr(memory, "_LIMIT_FILES", [folder / "memory.max", folder / "absent"])
    no_swap = psutil.swap_memory()._replace(free=0)
    monkeypatch.setattr(psutil, "swap_memory", lambda: no_swap)


def test_a_run_too_large_for_any_machine_names_its_size_and_a_remedy():
    model = MultiLabel(pairs=False, objective="conditional", solver="lbfgs")
    expected = (
        r"4,000,001 × 5,000 weights .* need at least [\d,.]+ GiB of memory.*objective 'margin'"
    )
    with pytest.raises(MemoryError, match=expected):
        model.fit(*data(4_000_000, 5000))


def test_a_containers_limit_counts(monkeypatch, tmp_path):
    model, examples = MultiLabel(pairs=False, max_iter=1), data(30_000, 200)
    in_container(monkeypatch, tmp_path, 40 * 2**20)
    with pytest.raises(MemoryError, match="at least 92 MiB of memory"):
        model.fit(*examples)
    in_container(monkeypatch, tmp_path, None)
    model.fit(*examples)


def test_true_labels_and_noisy_weights_are_counted(monkeypatch, tmp_path):
    model = MultiLabel(max_iter=1).fit(*data(50_000, 300))
    in_container(monkeypatch, tmp_path, 40 * 2**20)
    with pytest.raises(MemoryError, match="noisy copies of 50,301 × 300 weights need at least 173"):
        model.sample_gibbs(data(50_000, 300)[0], 1, scale=1.0)
    with pytest.raises(MemoryError, match="100,000 × 300 true labels need at least 86 MiB"):
        model.fit(sparse.eye_array(100_000, 5), sparse.eye_array(100_000, 300))


def test_a_limit_on_addresses_counts():
    process = psutil.Process()
    usual = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 2**30, usual[1]))
    try:
        memory.check_memory(2**28, "this", reserved=2**28)
        with pytest.raises(MemoryError, match=r"1\.2 GiB of address space"):
            memory.check_memory(2**28, "this", reserved=2**30)
    finally:
        process.rlimit(psutil.RLIMIT_AS, usual)


@pytest.mark.parametrize(
    ("solver", "objective"),
    [
        ("online", "margin"),
        ("lbfgs", "conditional"),
        ("subgradient", "margin"),
        ("frank-wolfe", "margin"),
        ("exponentiated", "margin"),
    ],
)
def test_no_solver_declares_more_than_it_allocates(solver, objective):
    model = MultiLabel(pairs=False, solver=solver, objective=objective, max_iter=3)
    model.fit(*data(4, 16))
    tracemalloc.start()
    try:
        model.fit(*data(10_000, 16))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    declared = SOLVERS[solver].bytes_per_weight(Settings(max_iter=3)) * 10_001 * 16
    assert declared <= peak < 4 * declared
