import bz2
import gzip
import importlib
import io
import lzma
import pickle
import subprocess
import sys

import pytest

from skstruct.formats import FormatError, lines
from skstruct.formats.lines import read_lines

zstd = importlib.import_module(
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
)

TEXT = "Köln\tB\n\nCafé\tO\n"
LINES = [(1, "Köln\tB"), (2, ""), (3, "Café\tO")]
SAVED = {
    "clean": TEXT.encode(),
    "mark": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "crcrlf": TEXT.replace("\n", "\r\r\n").encode(),
    "unfinished": TEXT.rstrip().encode(),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "joined gzip": b"".join(gzip.compress(each.encode()) for each in TEXT.partition("\n")),
    "bz2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zst": zstd.compress(TEXT.encode()),
    "utf-16-le": ("\ufeff" + TEXT).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "gzipped utf-16": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_lines(write, monkeypatch, form):
    assert list(read_lines(write(SAVED[form], "schöne Datei"))) == LINES
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED[form])))
    assert list(read_lines("-")) == LINES
    assert not sys.stdin.closed


@pytest.mark.parametrize("form", SAVED)
def test_a_pipe_may_give_one_byte_at_a_time(monkeypatch, form):
    class Pipe(io.BytesIO):
        def readinto(self, buffer):
            return super().readinto(memoryview(buffer)[:1])

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Pipe(SAVED[form]))))
    assert list(read_lines("-")) == LINES


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_expansion_is_limited(write, monkeypatch, module):
    monkeypatch.setattr(lines, "_BLOCK_SIZE", 2**22)
    with pytest.raises(FormatError, match="expands past the limit of 500 times"):
        next(read_lines(write(module.compress(b"\n" * 2**23))))


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16-le"])
def test_another_encoding_must_be_named(write, encoding):
    path = write(TEXT.encode(encoding))
    assert list(read_lines(path, encoding=encoding)) == LINES
    with pytest.raises(FormatError, match=r"sample:1: .*--encoding.*encoding="):
        list(read_lines(path))


def test_a_bad_byte_is_reported_on_its_own_line(write):
    with pytest.raises(FormatError, match="sample:5001: not utf-8"):
        list(read_lines(write(b"word\n" * 5000 + b"\xe9\nword\n")))


def test_only_line_feeds_and_returns_end_lines(write):
    text = "a\u2028b\u2029c\x85d\x0ce\x1cf"
    assert list(read_lines(write(text))) == [(1, text)]


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (SAVED["gzip"][:-9], None, "gzip data is truncated"),
        (b"PK\x03\x04", None, "zip archive"),
        *((SAVED[form][:-9], None, "data is truncated") for form in ("bz2", "xz", "zst")),
        *((SAVED[form][:6] + bytes(range(99)), None, "damaged") for form in ("bz2", "xz", "zst")),
        (b"7z\xbc\xaf", None, "7z archive"),
        (bz2.compress(SAVED["xz"]), None, "compressed twice"),
        (gzip.compress(SAVED["gzip"], mtime=0), None, "compressed twice"),
        (b"\xd0\xcf\x11\xe0", None, "workbook"),
        (b"a", "klingon", "no text encoding named 'klingon'"),
        (b"ab", "utf-16", "cannot be read as utf-16"),
    ],
)
def test_unreadable_content(write, content, encoding, cause):
    with pytest.raises(FormatError, match=cause):
        list(read_lines(write(content), encoding=encoding))


def test_line_length_is_limited(write, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 5)
    with pytest.raises(FormatError, match=r"sample:2: .*limit of 5"):
        list(read_lines(write("12345\r\n123456\n")))


def test_an_error_is_one_line_and_survives_pickling():
    error = pickle.loads(pickle.dumps(FormatError("a\nb", "cause", 3)))
    assert (str(error), error.line) == ("a b:3: cause", 3)
    assert str(FormatError("-", "cause")) == "<stdin>: cause"


def test_importing_is_light():
    code = "import sys, skstruct.formats, skstruct.metrics; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn", "scipy"}.intersection(modules)
