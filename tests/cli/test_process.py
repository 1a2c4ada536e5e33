"""What only a real process shows: imports, locales, pipes, signals and terminals."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import skstruct

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and terminals")


def on_terminal(shell, *arguments):
    """All that a command writes to a terminal."""
    screen, device = os.openpty()
    written = b""
    with shell.spawn(*arguments, stdout=device, stderr=device, env={"TERM": "xterm"}) as process:
        os.close(device)
        with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # raised at the end
            while chunk := stream.read(4096):
                written += chunk
    assert process.returncode == 0
    return written.decode()


@pytest.mark.parametrize("command", ["", "--help", "train labels --help"])
def test_help_imports_nothing_slow(shell, command):
    process = shell.spawn(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    out, err = process.communicate()
    imported = {line.split("|")[-1].strip() for line in err.decode().splitlines()}
    assert (process.returncode, out[:15]) == (0, b"Usage: skstruct")
    assert "typer" in imported
    assert not imported & {"numba", "numpy", "scipy", "sklearn"}


def test_version(shell):
    assert shell.ok("--version") == f"skstruct {skstruct.__version__}\n"


def test_results_are_utf8_in_any_locale(shell):
    env = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    out, _ = shell.spawn("predict", shell.train("a.tsv"), "a.tsv", env=env).communicate()
    assert out.decode() == shell.read("a.tsv")


def test_only_a_run_that_compiles_says_so(shell, tmp_path):
    command = "predict", shell.train("a.tsv"), "a.tsv"
    env = {"SKSTRUCT_CACHE": str(tmp_path / "cache")}
    first, second = (shell.spawn(*command, env=env).communicate()[1] for _ in range(2))
    assert first.count(b"Compiling") == 1
    assert second == b""


@posix
def test_a_closed_pipe_is_quiet(shell):
    with shell.spawn("predict", shell.train("a.tsv"), "a.tsv", "-q") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error(shell):
    with Path("/dev/full").open("wb") as full:
        process = shell.spawn("inspect", shell.train("a.tsv"), stdout=full)
        assert process.communicate()[1] == b"skstruct: error: No space left on device\n"
    assert process.returncode == 1


@posix
def test_a_terminal_gets_a_bar_and_no_escapes_from_the_data(shell):
    odd = shell.write("odd", "\x1b[2J\tA\nb\tB\n")
    # A bar appears only once its work has lasted a while.
    training = on_terminal(shell, "train", "tag", odd, "-o", "model", "--epochs", "4000")
    assert "━" in training
    assert "Saved epoch" in training
    shown = on_terminal(shell, "predict", "model", odd, "-q")
    # Where colorama is installed, Numba resets the colours at exit.
    assert shown.removesuffix("\x1b[0m") == "\\x1b[2J\tA\r\nb\tB\r\n"
