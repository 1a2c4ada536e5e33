"""Real processes that are interrupted, killed or short of disk lose nothing."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from skstruct import Tagger, load

resource = pytest.importorskip("resource", reason="needs signals and limits")

# So many lines of progress fill a pipe, so the process cannot finish while nobody reads them.
TRAIN = "train", "tag", "a.tsv", "-o", "model", "--epochs", 2500
SHOW_CURSOR, HIDE_CURSOR = b"\x1b[?25h", b"\x1b[?25l"
# Commands that never end, each in a way that Python alone cannot interrupt.
STUCK = """
import ctypes, os, signal, sys, time
import numpy as np
from skstruct import Tagger
from skstruct.cli import main
from skstruct.compiled.jit import kernel
from skstruct.compiled.threads import Threads, take_ticket
from skstruct.estimators.tagger.fitted import FittedTagger

def spin(counter):
    os.write(1, b"stuck\\n")
    count(counter)

@kernel
def count(counter):
    while take_ticket(counter) >= 0:
        pass

def in_kernels(*_, **__):
    count(np.full(1, -1))  # compiles it
    with Threads(2) as threads:
        threads.on_each(lambda thread: spin(np.zeros(1, int)))

def in_the_compiler(*_, **__):
    ctypes.CFUNCTYPE(None)(lambda: (os.write(1, b"stuck\\n"), time.sleep(60)))()
    time.sleep(60)

Tagger.{method} = FittedTagger.{method} = {way}
sys.exit(main())
"""


def stuck(method, way, *arguments, **options):
    command = [sys.executable, "-c", STUCK.format(method=method, way=way), *arguments]
    env = {**os.environ, "TERM": "xterm"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    process = subprocess.Popen(command, env=env, **options)
    assert process.stdout.readline() == b"stuck\n"
    return process


def stop(process, number):
    """The exit status, and the rest of standard error."""
    process.send_signal(number)
    try:
        err = process.communicate(timeout=30)[1]
    finally:
        process.kill()
    return process.returncode, err


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def learned():
    model = load("model")
    return model._weights.tobytes(), [record["loss"] for record in model.history_]


def with_file_limit(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_broken_run_resumes_to_the_same_weights(shell, number, status):
    shell.ok(*TRAIN)
    before, unbroken = files(), learned()
    with shell.spawn(*TRAIN) as process:
        next(line for line in process.stderr if line.startswith(b"epoch"))
        ended, err = stop(process, number)
    assert ended == status
    assert b"Traceback" not in err
    assert err.count(b"--resume") == (number != signal.SIGKILL)
    assert before.items() <= files().items()
    Path("model").unlink()
    told = shell.run(*TRAIN, "--resume", "--threads", 2).err
    done = int(re.search(r"Resuming from model.checkpoint, after epoch (\d+)", told)[1])
    assert re.search(r"epoch (\d+):", told)[1] == str(done + 1)
    assert learned() == unbroken
    assert files().keys() == before.keys()


def test_what_resume_finds_and_what_a_fresh_start_replaces(shell, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    train = *TRAIN[:-1], 3
    with monkeypatch.context() as patch:
        patch.setattr(Tagger, "save", interrupt)
        assert "There is no model.checkpoint" in shell.run(*train, "--resume").err
    before = files()
    assert "random_state differs" in shell.error(*train, "--resume", "--seed", 1)
    assert "but a checkpoint" in shell.error("inspect", "model.checkpoint")
    assert "also an input" in shell.error(*train, "--dev", "model.checkpoint")
    assert files() == before
    assert "Starting afresh" in shell.run(*train, "--seed", 1).err
    assert load("model").random_state == 1
    assert not Path("model.checkpoint").exists()


def test_a_device_gets_no_checkpoint_and_a_long_name_does_without(shell, monkeypatch):
    assert "could not be written" in shell.run(*TRAIN[:4], "m" * 250).err
    assert Path("m" * 250).exists()
    monkeypatch.setattr("skstruct.estimators.checkpoints.write_model", pytest.fail)
    shell.ok(*TRAIN[:4], os.devnull)


@pytest.mark.parametrize("way", ["in_kernels", "in_the_compiler"])
def test_ctrl_c_ends_what_python_cannot_and_tidies_up(shell, way):
    model, output = shell.train("a.tsv"), shell.write("out", "old")
    before = files()
    with stuck("predict", way, "predict", model, "a.tsv", "-o", output, "-q") as process:
        assert len(files()) == len(before) + 1
        assert stop(process, signal.SIGINT) == (130, b"")
    assert files() == before


def test_ctrl_c_in_a_kernel_restores_the_terminal(shell):
    shell.write("model.checkpoint", "")
    screen, device = os.openpty()
    with stuck("fit", "in_kernels", *TRAIN[:5], stderr=device) as process:
        os.close(device)
        assert stop(process, signal.SIGINT)[0] == 130
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # raised at the end
        while chunk := stream.read(4096):
            shown += chunk
    assert shown.rindex(HIDE_CURSOR) < shown.rindex(SHOW_CURSOR) < shown.index(b"Interrupted")


def test_a_killed_writers_file_is_removed_by_the_next_but_a_live_ones_is_not(shell):
    predict = "predict", shell.train("a.tsv"), "a.tsv", "-o", shell.write("out", "old")
    names = files().keys()
    with stuck("predict", "in_the_compiler", *predict) as process:
        shell.train("a.tsv")
        assert len(files()) == len(names) + 1
        stop(process, signal.SIGKILL)
    assert shell.read("out") == "old"
    shell.ok(*predict)
    assert files().keys() == names


def test_a_full_disk_leaves_the_old_model_and_output(shell):
    shell.ok("predict", shell.train("a.tsv"), "a.tsv", "-o", "out")
    before = files()
    for command in (TRAIN[:5], ("predict", "model", "a.tsv", "-o", "out")):
        process = shell.spawn(*command, "-q", **with_file_limit(100))
        last = process.communicate()[1].decode().splitlines()[-1]
        assert (process.returncode, last) == (1, f"skstruct: error: {command[4]}: File too large")
        assert files() == before


def test_no_room_for_a_checkpoint_does_not_cost_the_run(shell):
    size = Path(shell.train("a.tsv")).stat().st_size
    names, unbroken = files().keys(), learned()
    Path("model").unlink()
    process = shell.spawn(*TRAIN[:5], "-q", **with_file_limit(size + 200))
    assert process.communicate()[1].count(b"warning: the checkpoint model.checkpoint") == 1
    assert (process.returncode, learned(), files().keys()) == (0, unbroken, names)
