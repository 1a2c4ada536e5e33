import bz2
import gzip
import lzma
import os

import pytest

from skstruct.formats import FormatError
from skstruct.formats.output import atomic_text, check_output


def save(path, text, *, then_raise=None):
    with atomic_text(path) as stream:
        stream.write(text)
        if then_raise:
            raise then_raise


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(write, name, failure):
    path = write("old", name)
    with pytest.raises(failure):
        save(path, "new" * 10_000, then_raise=failure)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("GZ", gzip), ("bz2", bz2), ("xz", lzma)]
)
def test_the_name_chooses_the_compression(tmp_path, suffix, module):
    save(tmp_path / f"out.{suffix}", "Köln\n")
    assert module.decompress((tmp_path / f"out.{suffix}").read_bytes()) == "Köln\n".encode()


def test_gzip_output_holds_neither_a_name_nor_a_time(tmp_path):
    save(tmp_path / "out.gz", "text")
    assert (tmp_path / "out.gz").read_bytes()[3:8] == bytes(5)  # the header's flags and time


def test_an_abandoned_temporary_file_is_removed_but_one_in_use_is_not(write, tmp_path):
    with atomic_text(tmp_path / "first") as stream:
        stream.write("text")
        write("", f".skstruct-{'0' * 32}.tmp")
        save(tmp_path / "second", "text")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]


def test_permissions_are_the_usual_ones_or_those_of_the_old_file(write, tmp_path):
    old = write("old")
    save(tmp_path / "new", "text")
    assert (tmp_path / "new").stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    save(old, "text")
    assert old.stat().st_mode & 0o777 == 0o640


def test_a_link_is_written_through(write, tmp_path):
    target, link = write("old"), tmp_path / "link"
    link.symlink_to(target)
    save(link, "new")
    assert link.is_symlink()
    assert target.read_text() == "new"


def test_a_pipe_is_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        save(pipe, "text")
        assert reader.read() == "text"
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sample", "also an input"),
        ("link", "also an input"),
        (".", "names a folder"),
        ("new/", "names a folder"),
        ("absent/out", "no folder"),
    ],
)
def test_bad_targets_are_refused(write, tmp_path, name, cause):
    source = write("text")
    (tmp_path / "link").symlink_to(source)
    with pytest.raises(FormatError, match=cause):
        check_output(f"{tmp_path}/{name}", inputs=[source])


def test_an_unwritable_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # chmod does not stop root
    with pytest.raises(FormatError, match="not writable"):
        check_output(tmp_path / "out")
