"""Writing that leaves the whole new file or the old one, and harms no other file."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from semgraft.errors import InputError, SemgraftError

DRAFTS = ".semgraft-*.tmp"
"""The names of files that are being written, which a killed process leaves behind."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's name. Once the block ends without an error, `path` has its content.

    A plain file is replaced in one step, behind any links and with its mode. A pipe, a device, a
    file with several names and one that takes our own output are written into.
    """
    try:
        old, target = None, Path(os.path.realpath(path))
        with suppress(FileNotFoundError):
            old = path.stat()
        renames = old is None or _may_replace(target, old)
        folder = target.parent if renames else Path(tempfile.gettempdir())
        draft = folder / DRAFTS.replace("*", secrets.token_hex(8))
        try:
            yield draft
            if renames:
                _rename(draft, target, old)
            else:
                _copy(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        cause = f"cannot be written: {(error.strerror or str(error)).lower()}"
        fix = "Free some space or choose another place, then run the command again."
        raise SemgraftError(cause, fix, path=path) from None


def _may_replace(target: Path, old: os.stat_result) -> bool:
    allowed = os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)
    return stat.S_ISREG(old.st_mode) and old.st_nlink == 1 and allowed and not _own_output(old)


def _own_output(file: os.stat_result) -> int | None:
    """The descriptor of standard output or error, if it goes to this file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(file, os.fstat(descriptor)):
                return descriptor
    return None


def _rename(draft: Path, target: Path, old: os.stat_result | None) -> None:
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    if old is not None:
        with suppress(OSError, AttributeError):  # Few may give a file away, and Windows cannot.
            os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode))
    draft.replace(target)


def _copy(draft: Path, path: Path) -> None:
    sys.stdout.flush()
    own = _own_output(path.stat())
    with draft.open("rb") as content, open(own or path, "wb", closefd=not own) as stream:
        shutil.copyfileobj(content, stream)


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_new(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files whose names the user did not choose. If one holds something else, write none."""
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file", "Give a folder as --out.", path=folder)
    missing = [name for name in files if not os.path.lexists(folder / name)]
    for name, content in files.items():
        path = folder / name
        if name not in missing and not (path.is_file() and path.read_bytes() == content):
            raise InputError("exists already", "Choose another --out, or remove it.", path=path)
    folder.mkdir(parents=True, exist_ok=True)
    for name in missing:
        write_file(folder / name, files[name])


def check_output(out: str | Path, *inputs: object) -> None:
    """Refuse, before the work is done, a place that cannot be written or that holds an input."""
    path = Path(out)
    if path.is_dir() or not path.parent.is_dir():
        cause = "is a folder" if path.is_dir() else "lies in a folder that does not exist"
        raise InputError(cause, "Give a file's name in an existing folder.", path=path)
    for given in inputs:
        with suppress(OSError, ValueError):
            if isinstance(given, str | Path) and path.is_file() and path.samefile(given):
                raise InputError("is the data, and would be lost", "Choose another.", path=path)


def as_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def write_json(path: Path, value: Any) -> None:
    write_file(path, as_json(value))


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
