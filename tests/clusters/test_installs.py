"""Schedulers and workers that lack skstruct, have another version, or go away."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from cli.conftest import shell  # noqa: F401
from distributed import Client, LocalCluster
from estimators.samples import CASES

import skstruct
from skstruct import Tagger

OURS = skstruct.__version__
SERVER = """
import asyncio, sys, types
from distributed import Scheduler, Worker

{install}

async def serve(address=None):
    local = dict(host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0")
    async with Worker(address, nthreads=1, **local) if address else Scheduler(**local) as server:
        print(server.address, flush=True)
        await server.finished()

asyncio.run(serve(*sys.argv[1:]))
"""
every_fault = pytest.mark.parametrize(
    ("install", "fault"),
    [
        ("sys.modules['skstruct'] = None", "cannot import skstruct ("),
        ("sys.modules['skstruct'] = types.SimpleNamespace(__version__='0.0')", "has skstruct 0.0;"),
    ],
    ids=["missing", "another version"],
)


@contextmanager
def server(install, *scheduler):
    """The process and the address of a scheduler, or of a worker for one."""
    command = [sys.executable, "-c", SERVER.format(install=install), *scheduler]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@every_fault
def test_a_scheduler(shell, install, fault):  # noqa: F811
    with server(install) as (_, address):
        message = shell.error("train", "tag", "a.tsv", "-o", "model", "--scheduler", address)
    assert message.startswith(f"the scheduler at {address} {fault}")
    assert message.endswith(f"install skstruct {OURS} there, and restart it")


@every_fault
def test_a_worker(shell, install, fault):  # noqa: F811
    options = {"host": "127.0.0.1", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=0, **options, **quiet) as cluster:
        scheduler = cluster.scheduler_address
        with server(install, scheduler) as (_, address):
            message = shell.error("train", "tag", "a.tsv", "-o", "model", "--scheduler", scheduler)
    assert message.startswith(f"the worker at {address} {fault}")


def test_a_scheduler_that_dies_ends_the_run():
    case = CASES["Tagger"]
    with (
        server("") as (scheduler, address),
        server("", address),
        Client(address, timeout=10) as client,
        pytest.raises(ConnectionError, match="the connection to the cluster's scheduler was lost"),
    ):
        Tagger().fit(case.X, case.y, callback=lambda record: scheduler.kill(), client=client)
