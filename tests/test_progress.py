"""Bars in a real pseudo-terminal and a real notebook kernel."""

import gzip
import os
import random
import re
import sys
import threading
from contextlib import contextmanager, suppress

import pytest
from estimators.samples import ALL_CASES

from skstruct import Tagger, progress
from skstruct.cli import main
from skstruct.formats.lines import read_lines

pty = pytest.importorskip("pty")
_, X, Y, *_ = ALL_CASES["Tagger"]


@pytest.fixture
def terminal(monkeypatch):
    """A block whose standard error is a terminal. Afterwards its list holds all that was drawn."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(progress, "_DELAY", 0)
    advance = progress.Bar.advance

    def advance_and_draw(bar, amount=1, note=""):  # rather than wait for the timer
        advance(bar, amount, note)
        if bar.display:
            bar.display.refresh()

    monkeypatch.setattr(progress.Bar, "advance", advance_and_draw)

    @contextmanager
    def block():
        (master, slave), pieces, screen = pty.openpty(), [], []

        def read():
            with suppress(OSError), open(master, "rb", 0) as stream:  # noqa: PTH123
                pieces.extend(iter(lambda: stream.read(4096), b""))

        (reader := threading.Thread(target=read)).start()
        with os.fdopen(slave, "w", encoding="utf-8") as stream, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stream)
            yield screen
        reader.join()
        drawn = b"".join(pieces).decode()
        assert drawn.rfind("\x1b[?25h") >= drawn.rfind("\x1b[?25l"), "the cursor is hidden"
        screen.append(re.sub(r"\x1b\[[\d;?]*\w", "", drawn))

    return block


def test_verbose_draws_the_total_and_the_time_left(terminal):
    with terminal() as screen:
        Tagger(max_iter=3, verbose=1).fit(X, Y)
    assert re.search(r"training .* 1/3 epochs +\d+:\d\d, \d+:\d\d left", screen[0])
    assert "kept epoch 3: loss" in screen[0]


def test_nothing_is_drawn_without_verbose(terminal):
    with terminal() as screen:
        Tagger(max_iter=1).fit(X, Y)
    assert screen == [""]


def test_a_failed_fit_frees_the_screen(terminal):
    with terminal(), pytest.raises(ZeroDivisionError):
        Tagger(verbose=1).fit(X, Y, callback=lambda record: 1 / 0)
    with terminal() as screen:
        Tagger(max_iter=2, verbose=1).fit(X, Y)
    assert "1/2 epochs" in screen[0]


def test_a_second_thread_prints_lines_and_leaves_the_bars_alone(terminal):
    def fit_another(record):
        thread = threading.Thread(target=Tagger(max_iter=7, verbose=1).fit, args=(X, Y))
        thread.start()
        thread.join()

    with terminal() as screen:
        Tagger(max_iter=1, verbose=1).fit(X, Y, callback=fit_another)
    assert "epoch 7: loss" in screen[0]
    assert "/7 epochs" not in screen[0]


def test_commands_draw_bars_and_keep_results_apart(terminal, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "[red].tsv").write_text(text := "Rain\tNOUN\nfell\tVERB\n\n" * 100)
    with terminal() as training:
        assert main(["train", "tag", "[red].tsv", "-o", "model"]) == 0
    assert re.search(r"1/\d+ epochs", training[0])
    with terminal() as predicting:
        assert main(["predict", "model", "[red].tsv"]) == 0
    assert re.search(r"reading \[red\]\.tsv .*/2\.1 kB", predicting[0])
    assert capsys.readouterr().out == text
    with terminal() as quiet:
        assert main(["predict", "model", "[red].tsv", "--quiet"]) == 0
    assert quiet == [""]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_bar_of_a_file_follows_its_lines_and_not_the_decompressor(terminal, tmp_path, pack):
    (path := tmp_path / "in").write_bytes(
        pack(random.Random(0).randbytes(10**5).hex("\n", 50).encode())
    )
    with terminal() as screen, progress.drawing(True):
        for number, _ in read_lines(path):
            if number == 1000:  # of 2,000
                break
    done, total = re.findall(r"([\d.]+) kB/([\d.]+) kB", screen[0])[-1]
    assert float(done) / float(total) == pytest.approx(0.5, abs=0.1)


def test_the_stages_of_an_annotator_are_named(terminal):
    make, X, y, *_ = ALL_CASES["Annotator"]
    with terminal() as screen:
        make(max_iter=2, verbose=1).fit(X[:9], y[:9])
    stages = "tags and trees", "learning tags", "3/4 models", "1/2 epochs", "tokens", "morphology"
    assert re.search(".*".join(stages), screen[0], re.DOTALL)


NOTEBOOK = """
from skstruct import Tagger

# The test answers once it has seen the bar.
wait = lambda record: record["epoch"] == 1 and input()
Tagger(max_iter=4, verbose=1).fit([["Dogs", "bark"]], [["N", "V"]], callback=wait);
"""


def test_a_notebook_redraws_one_output_and_then_clears_it(tmp_path, monkeypatch):
    from jupyter_client.manager import KernelManager

    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    manager, updates = KernelManager(ip="127.0.0.1"), []
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(300)
        client.execute(NOTEBOOK, allow_stdin=True)
        has_answered = False
        while (message := client.get_iopub_msg(timeout=300))["msg_type"] != "stream":
            assert message["msg_type"] != "error", message["content"]
            if message["msg_type"].endswith("display_data"):
                updates.append(message["content"])
                shown = updates[-1]["data"].get("text/html", "")
                if not has_answered and "1/4 epochs" in shown and " left" in shown:
                    client.get_stdin_msg(timeout=300)
                    client.input("")
                    has_answered = True
        assert message["content"]["text"].startswith("kept")
        while updates[-1]["data"] != {"text/plain": ""}:
            if (message := client.get_iopub_msg(timeout=300))["msg_type"].endswith("display_data"):
                updates.append(message["content"])
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert len({update["transient"]["display_id"] for update in updates}) == 1
