"""The one way of opening text: gzipped or not, streamed, and with each bad line apart."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from charset_normalizer import from_bytes as detect
from charset_normalizer.utils import identify_sig_or_bom

from semgraft.errors import InputError, log

MAX_LINE_CHARACTERS = 2_000_000

ENCODING: ContextVar[str | None] = ContextVar("encoding", default=None)

_PIECE_CHARACTERS = 1 << 16
_LONGEST_SKIP = 50
"""A line this many times the limit may never end, so reading stops."""
_LINES_TO_JUDGE, _LINES_NAMED = 200, 10
_BAD = re.compile(r"[\x00-\x08\x0e-\x19\udc00-\udcff]")
_UNUSUAL = re.compile(r"[\x00-\x08\x0e-\x1b\udc00-\udcff\ufeff]")
_STRAY = re.compile(r"[\udc00-\udcff]")
_MOST_MESS = 0.5
"""charset-normalizer's measure. French stays below this, and a line of misread Russian does not."""
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_FIX = (
    "Save it as UTF-8 text (from a spreadsheet: as CSV or tab-separated text), "
    "or name its encoding, as in --encoding cp1251 or --encoding utf-16-le."
)

_Record = TypeVar("_Record")
Line = tuple[int, str]
"""A line's number, counted from 1, and its text without the line ending."""


def _keep(error: Any) -> tuple[str, int]:
    """As `surrogateescape`, which gives up on UTF-16: undecoded bytes stay, as lone surrogates."""
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_KEEP := "semgraft.keep", _keep)


class BadLine(str):
    """A line that is no text, with U+FFFD where it is spoiled. Its `error` says why and where."""

    error: InputError


class Source:
    """A named stream of numbered lines that can be looked into before it is read, once."""

    def __init__(self, name: str, lines: Iterator[Line]) -> None:
        self.name = name
        self._lines = lines
        self._seen: list[Line] = []
        self.faults: dict[int, InputError] = {}

    def head(self, count: int) -> list[Line]:
        self._seen.extend(islice(self._lines, max(0, count - len(self._seen))))
        return self._seen[:count]

    def kept(self) -> Source:
        """Read it to its end, so that it can be gone through any number of times."""
        self._seen.extend(self._lines)
        return self

    def __iter__(self) -> Iterator[Line]:
        """The lines. A bad one raises."""
        for line in chain(self._seen, self._lines):
            if type(line[1]) is BadLine:
                raise line[1].error
            yield line

    def lenient(self) -> Iterator[Line]:
        """The lines, each bad one as a `BadLine`. Only a file of mostly such lines raises."""
        bad = [text for _, text in self.head(_LINES_TO_JUDGE) if isinstance(text, BadLine)]
        if len(bad) > max(2, len(self.head(_LINES_TO_JUDGE)) / 2):
            raise bad[0].error
        for line in chain(self._seen, self._lines):
            if type(line[1]) is BadLine:
                self.faults[line[0]] = line[1].error
            yield line

    def check(self, first: int, last: int) -> None:
        """Raise if `lenient` has given a bad line among those of a record."""
        for number in range(first, last + 1) if self.faults else ():
            if number in self.faults:
                raise self.faults[number]

    def record(
        self, first: int, last: int, read: Callable[..., _Record], *parts: Any
    ) -> _Record | InputError:
        """`read(*parts)` for the record on these lines, or else its fault with its place."""
        try:
            self.check(first, last)
            return read(*parts)
        except InputError as error:
            return error.at(self.name, error.line or first)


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


def open_text(path: str | Path | IO[Any], encoding: str | None = None) -> Source:
    """Open a file, gzipped or not; `-` is standard input. A file that is open is read whole."""
    encoding = _chosen(encoding)
    if isinstance(path, str | Path) or not hasattr(path, "read"):
        opened, name = _open(cast(str, path))
        return Source(name, _lines(opened, name, encoding))
    name = str(getattr(path, "name", "the stream"))
    try:
        content = path.read()
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot be read: {error}", "Give the file's path.", path=name) from None
    if isinstance(content, bytes):
        return from_bytes(content, name, encoding)
    return from_text(str(content), name)


def open_pieces(path: str | Path) -> Iterator[str]:
    """A file's text with its line ends, in pieces of bounded size, however long its lines are.

    What is no text becomes NUL, for which a parser refuses that sentence alone.
    """
    encoding, (opened, name) = ENCODING.get(), _open(path)
    pieces = Source(name, _lines(opened, name, encoding, _PIECE_CHARACTERS, end="")).lenient()
    return (p.replace("\ufffd", "\0") if isinstance(p, BadLine) else p for _, p in pieces)


def _open(path: str | Path) -> tuple[AbstractContextManager[IO[bytes]], str]:
    if str(path) == "-":
        return nullcontext(sys.stdin.buffer), "standard input"
    try:
        return Path(path).open("rb"), str(path)
    except (OSError, ValueError, TypeError) as error:
        cause = f"cannot be read: {str(getattr(error, 'strerror', error)).lower()}"
        raise InputError(cause, "Give the path of a text file.", path=str(path)[:300]) from None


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


class _Ahead(io.BufferedReader):
    """Over another buffer, `peek` waits for its bytes, however a pipe hands them out."""

    def close(self) -> None:
        """The stream is its opener's to close, and may be standard input."""


def _lines(
    opened: AbstractContextManager[IO[bytes]],
    name: str,
    encoding: str | None,
    longest: int = MAX_LINE_CHARACTERS + 1,
    end: str = "\n",
) -> Iterator[Line]:
    """Lines, cut at `longest` characters and with `end` taken off."""
    number, mended = 1, list[int]()
    with opened as file:
        try:
            stream = _Ahead(cast(io.RawIOBase, file))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = _Ahead(cast(io.RawIOBase, gzip.GzipFile(fileobj=stream)))
            start = stream.peek(4)[:4]
            encoding = encoding or (None if start.isascii() else identify_sig_or_bom(start)[0])
            text = io.TextIOWrapper(stream, encoding or "utf-8", _KEEP)
            while line := text.readline(longest):
                ended, line = line[-1] == "\n", line.removesuffix(end)
                if len(line) <= MAX_LINE_CHARACTERS:
                    if _UNUSUAL.search(line):
                        line = line if encoding else _mended(line, name, number, mended)
                        line = _clean(line, name, number, encoding or "UTF-8")
                    yield number, line
                else:
                    yield number, _bad(line[:100] + "…", error := _too_long(name, number))
                    rest = (text.readline(longest) for _ in range(_LONGEST_SKIP))
                    if not (ended := any(piece[-1:] in "\n" for piece in rest)):
                        raise error
                number += ended
        except UnicodeError:
            cause = f"this is not text in {encoding}"
            raise InputError(cause, _FIX, path=name, line=number) from None
        except (OSError, EOFError, zlib.error) as error:
            cause = f"is damaged or cut short ({error})"
            raise InputError(cause, "Copy or download it again.", path=name) from None
    if later := ", ".join(map(str, mended[1:_LINES_NAMED])):
        log.warning("%s: likewise line %s%s", name, later, ", …" * (len(mended) > _LINES_NAMED))


def _mended(line: str, name: str, number: int, mended: list[int]) -> str:
    """A line that is not UTF-8, as Windows-1252 if the library finds that plausible."""
    if not _STRAY.search(line):
        return line
    written = line.encode(errors="surrogateescape")
    options: dict[str, Any] = {"threshold": _MOST_MESS, "preemptive_behaviour": False}
    if (match := detect(written, cp_isolation=["cp1252"], **options).best()) is None:
        return line
    if not mended:
        log.warning("%s:%d: assumed to be in cp1252; if not, give --encoding", name, number)
    mended += [number] * (len(mended) <= _LINES_NAMED)
    return str(match)


def _too_long(name: str, number: int) -> InputError:
    cause = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
    return InputError(cause, "Put one record on each line.", path=name, line=number)


def _clean(line: str, name: str, number: int, encoding: str) -> str:
    if found := _BAD.search(line):
        what = f"not text in {encoding}" if _STRAY.match(found[0]) else "binary data, not text"
        return _bad(line, InputError(f"this is {what}", _FIX, path=name, line=number))
    # Files joined with `cat` keep a byte-order mark at each seam.
    return _COLOUR_CODE.sub("", line).removeprefix("\ufeff")


def _bad(line: str, error: InputError) -> BadLine:
    bad = BadLine(_BAD.sub("\ufffd", line))
    bad.error = error
    return bad
