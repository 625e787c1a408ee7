"""The one way of opening text: any encoding and line ending that people save, streamed."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from semgraft.errors import InputError

MAX_LINE_CHARACTERS = 2_000_000

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_UNDECODED = re.compile("[\udc80-\udcff]")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

Line = tuple[int, str]
"""A line's number, counted from 1, and its text without the line ending."""


class Source:
    """A named stream of numbered lines that can be looked into before it is read, once."""

    def __init__(self, name: str, lines: Iterator[Line]) -> None:
        self.name = name
        self._lines = lines
        self._seen: list[Line] = []

    def head(self, count: int) -> list[Line]:
        self._seen.extend(islice(self._lines, max(0, count - len(self._seen))))
        return self._seen[:count]

    def __iter__(self) -> Iterator[Line]:
        return chain(self._seen, self._lines)


def open_text(path: str | Path) -> Source:
    """Open a file, gzipped or not; `-` is standard input."""
    if str(path) == "-":
        return Source("standard input", _lines(sys.stdin.buffer, "standard input", close=False))
    try:
        stream = Path(path).open("rb")  # noqa: SIM115 - closed by _lines
    except OSError as error:
        cause = f"cannot be read: {(error.strerror or str(error)).lower()}"
        raise InputError(cause, "Give the path of a text file.", path=path) from None
    return Source(str(path), _lines(stream, str(path)))


def from_bytes(content: bytes, name: str) -> Source:
    return Source(name, _lines(io.BytesIO(content), name))


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, as a pipe cannot seek."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = start, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: object) -> int:
        view = cast(memoryview, buffer)
        chunk = self._start[: len(view)] or self._rest.read(len(view))
        self._start = self._start[len(chunk) :]
        view[: len(chunk)] = chunk
        return len(chunk)


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    start = stream.read(1024)
    return start, io.BufferedReader(_Rewound(start, stream))


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # Latin text in UTF-16 without a mark has a zero in every other byte.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if odd > len(start) / 4 and even <= odd / 8:
        return "utf-16-le"
    if even > len(start) / 4 and odd <= even / 8:
        return "utf-16-be"
    return "utf-8"


def _lines(stream: IO[bytes], name: str, close: bool = True) -> Iterator[Line]:
    number = 0
    with ExitStack() as stack:
        if close:
            stack.enter_context(stream)
        try:
            start, stream = _peek(stream)
            if start.startswith(b"\x1f\x8b"):
                start, stream = _peek(cast(IO[bytes], gzip.GzipFile(fileobj=stream)))
            encoding = _encoding(start)
            errors = "surrogateescape" if encoding == "utf-8" else "strict"
            text = io.TextIOWrapper(stream, encoding, errors)
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                yield number, _clean(line.removesuffix("\n"), name, number)
        except UnicodeError:
            raise _not_text(name, number + 1) from None
        except (OSError, EOFError, zlib.error) as error:
            cause = f"is damaged or cut short ({error})"
            raise InputError(cause, "Copy or download it again.", path=name) from None


def _clean(line: str, name: str, number: int) -> str:
    if _CONTROL.search(line):
        raise _not_text(name, number)
    if len(line) > MAX_LINE_CHARACTERS:
        cause = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
        raise InputError(cause, "Put one record on each line.", path=name, line=number)
    if "\x1b" in line:
        line = _COLOUR_CODE.sub("", line)
    if line.isascii():
        return line
    if _UNDECODED.search(line):
        line = line.encode("utf-8", "surrogateescape").decode("cp1252")
    # Files joined with `cat` keep a byte-order mark at each seam.
    return line.removeprefix("\ufeff")


def _not_text(name: str, number: int) -> InputError:
    fix = "Save it as UTF-8 text (from a spreadsheet: as CSV or tab-separated text)."
    return InputError("this is binary data, not text", fix, path=name, line=number)
