"""The one way of opening text: gzipped or not, in the user's encoding or a likely one, streamed."""

from __future__ import annotations

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import IO, Any, cast

from charset_normalizer import from_bytes as detect

from semgraft.errors import InputError, log

MAX_LINE_CHARACTERS = 2_000_000

ENCODING: ContextVar[str | None] = ContextVar("encoding", default=None)

_SAMPLE_BYTES = 1 << 20
_PIECE_CHARACTERS = 1 << 16
_LIKELY = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_FIX = (
    "Save it as UTF-8 text (from a spreadsheet: as CSV or tab-separated text), "
    "or name its encoding, as in --encoding cp1251 or --encoding utf-16-le."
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


@contextmanager
def using_encoding(name: str | None) -> Iterator[None]:
    """Read the text files that are opened within the block in one encoding, as `--encoding` does.

    Args:
        name: Python's name for the encoding. None changes nothing.

    Example:
        >>> with using_encoding("cp1251"):
        ...     list(from_bytes("Зоя спит".encode("cp1251"), "rows"))
        [(1, 'Зоя спит')]
    """
    token = ENCODING.set(_chosen(name))
    try:
        yield
    finally:
        ENCODING.reset(token)


def open_text(path: str | Path, encoding: str | None = None) -> Source:
    """Open a file, gzipped or not; `-` is standard input."""
    encoding = _chosen(encoding)
    opened, name = _open(path)
    return Source(name, _lines(opened, name, encoding))


def open_pieces(path: str | Path, encoding: str | None = None) -> Iterator[str]:
    """A file's text with its line ends, in pieces of bounded size, however long its lines are."""
    encoding = _chosen(encoding)
    return (text for _, text in _lines(*_open(path), encoding, _PIECE_CHARACTERS, end=""))


def _open(path: str | Path) -> tuple[AbstractContextManager[IO[bytes]], str]:
    if str(path) == "-":
        return nullcontext(sys.stdin.buffer), "standard input"
    try:
        return Path(path).open("rb"), str(path)
    except OSError as error:
        cause = f"cannot be read: {(error.strerror or str(error)).lower()}"
        raise InputError(cause, "Give the path of a text file.", path=path) from None


def from_bytes(content: bytes, name: str, encoding: str | None = None) -> Source:
    return Source(name, _lines(io.BytesIO(content), name, _chosen(encoding)))


def from_text(text: str, name: str) -> Source:
    return from_bytes(text.encode("utf-8", "surrogatepass"), name, "utf-8")


def _chosen(encoding: str | None) -> str | None:
    if encoding is None:
        return ENCODING.get()
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        fix = "Give --encoding a name such as utf-8, utf-16, cp1252 or shift_jis."
        raise InputError(f"unknown encoding '{encoding}'", fix) from None
    return encoding


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, as a pipe cannot seek."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = io.BytesIO(start), cast(io.BufferedIOBase, rest)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto(buffer)


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """A sample of a stream that ends on a whole character, and the stream from its start."""
    sample = start = stream.read(_SAMPLE_BYTES)
    if len(start) == _SAMPLE_BYTES:
        gap = max(start.rfind(b"\n"), start.rfind(b" "))
        sample = start[: gap + gap % 2]  # UTF-16 has an even number of bytes.
    return sample, io.BufferedReader(_Rewound(start, stream))


def _detected(sample: bytes, name: str) -> str:
    # Forms and tables look like noise to the library's test of plausibility, so that is off.
    untested: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": inf}
    match = detect(sample, cp_isolation=_LIKELY, preemptive_behaviour=False, **untested).best()
    if match is None:
        raise InputError("this is binary data, or text in an unknown encoding", _FIX, path=name)
    if not match.encoding.startswith("utf"):
        log.warning("%s: assumed to be in %s; if not, give --encoding", name, match.encoding)
    return match.encoding


def _lines(
    opened: AbstractContextManager[IO[bytes]],
    name: str,
    encoding: str | None,
    longest: int = MAX_LINE_CHARACTERS + 1,
    end: str = "\n",
) -> Iterator[Line]:
    """Lines, cut at `longest` characters and with `end` taken off."""
    number = 1
    with opened as stream:
        try:
            sample, stream = _peek(stream)
            if sample.startswith(b"\x1f\x8b"):
                sample, stream = _peek(cast(IO[bytes], gzip.GzipFile(fileobj=stream)))
            encoding = encoding or _detected(sample, name)
            text = io.TextIOWrapper(stream, encoding, "surrogateescape")
            while line := text.readline(longest):
                yield number, _clean(line.removesuffix(end), name, number)
                number += line[-1] == "\n"
        except UnicodeError:
            cause = f"this is not text in {encoding}"
            raise InputError(cause, _FIX, path=name, line=number) from None
        except (OSError, EOFError, zlib.error) as error:
            cause = f"is damaged or cut short ({error})"
            raise InputError(cause, "Copy or download it again.", path=name) from None


def _clean(line: str, name: str, number: int) -> str:
    if _CONTROL.search(line):
        raise InputError("this is binary data, not text", _FIX, path=name, line=number)
    if len(line) > MAX_LINE_CHARACTERS:
        cause = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
        raise InputError(cause, "Put one record on each line.", path=name, line=number)
    if "\x1b" in line:
        line = _COLOUR_CODE.sub("", line)
    if line.isascii():
        return line
    line.encode()  # Undecoded bytes raise here, where their line is known.
    # Files joined with `cat` keep a byte-order mark at each seam.
    return line.removeprefix("\ufeff")
