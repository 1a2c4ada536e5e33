"""Streams of bytes: looking at their start, and unpacking gzip."""

import gzip
import io
import re
import zlib
from typing import Any, cast

from skstruct.formats.errors import FormatError, StrPath

# Text shrinks 3 to 20 times, and a table of zeros with a few ones up to 300 times. Only a few
# characters repeated without end shrink more. Each block is judged alone, so any length is fine.
MAX_EXPANSION = 500
_BLOCK = 2**24  # unpacked bytes
_SIP = 2**12  # packed bytes: so few that reading ahead does not blur their count

_GZIP = b"\x1f\x8b"
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive or a workbook",
    rb"\xd0\xcf\x11\xe0": "a workbook or a document",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed, but not with gzip",
    _GZIP: "compressed twice",
}


class Rewound(io.RawIOBase):
    """A stream that shows its first bytes without using them up, even if it is a pipe."""

    def __init__(self, stream: Any) -> None:
        self.head: bytes = stream.read(8)
        self._unread = io.BytesIO(self.head)
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._unread.readinto(buffer) or self._stream.readinto1(buffer)


def unpacked(path: StrPath, stream: Any) -> Rewound:
    """The bytes of the text that a stream holds, whether or not it is gzipped."""
    raw = Rewound(stream)
    if raw.head.startswith(_GZIP):
        raw = Rewound(io.BufferedReader(_Gunzipped(path, io.BufferedReader(raw))))
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, raw.head):
            raise FormatError(path, f"this is {kind}; unpack it or save it as text")
    return raw


class _Counted:
    def __init__(self, stream: Any) -> None:
        self._stream, self.n_bytes = stream, 0

    def read(self, size: int) -> bytes:
        content: bytes = self._stream.read(min(size, _SIP))
        self.n_bytes += len(content)
        return content


class _Gunzipped(io.RawIOBase):
    """Unpacks a block ahead, so that a bomb is refused before time is spent on its lines."""

    def __init__(self, path: StrPath, stream: Any) -> None:
        self._path, self._block = path, io.BytesIO()
        self._packed = _Counted(stream)
        self._gzip = gzip.GzipFile(fileobj=cast(Any, self._packed), mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if n_bytes := self._block.readinto(buffer):
            return n_bytes
        self._block.close()  # frees it before the next is made
        self._block = io.BytesIO(self._next_block())
        return self._block.readinto(buffer)

    def _next_block(self) -> bytes:
        before = self._packed.n_bytes
        try:
            block = self._gzip.read(_BLOCK)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FormatError(self._path, "the gzip data is truncated or damaged") from error
        if len(block) == _BLOCK > MAX_EXPANSION * (self._packed.n_bytes - before):
            cause = (
                f"the gzip data expands past the limit of {MAX_EXPANSION} times its size; "
                "if that is meant, unpack it first"
            )
            raise FormatError(self._path, cause)
        return block
