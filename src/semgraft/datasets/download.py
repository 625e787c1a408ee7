"""Finding a published file: in `$SEMGRAFT_DATA`, or by a pinned and checksummed download."""

from __future__ import annotations

import logging
import os
from pathlib import Path

from msgspec import Struct

from semgraft.errors import InputError, log

_GITHUB = "https://raw.githubusercontent.com"


class Published(Struct, frozen=True):
    local: str
    """Its path under `$SEMGRAFT_DATA` and in the cache."""
    upstream: str
    """`owner/repository/commit/path` on GitHub."""
    sha256: str


def cache_folder() -> Path:
    if chosen := os.environ.get("SEMGRAFT_CACHE"):
        return Path(chosen)
    import pooch

    return Path(pooch.os_cache("semgraft"))


def locate(file: Published) -> Path:
    """The file's place on disk. Under `$SEMGRAFT_DATA` it may be gzipped."""
    if folder := os.environ.get("SEMGRAFT_DATA"):
        for name in (file.local, f"{file.local}.gz"):
            if (path := Path(folder, name)).is_file():
                return path
    return _download(file)


def _download(file: Published) -> Path:
    import pooch

    url = f"{os.environ.get('SEMGRAFT_MIRROR', _GITHUB).rstrip('/')}/{file.upstream}"
    target = cache_folder() / "data" / file.local
    if not target.exists():
        log.info("downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(url, f"sha256:{file.sha256}", target.name, target.parent))
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the download failed ({f'HTTP {status}' if status else type(error).__name__})"
    except ValueError:
        cause = "the download does not match its pinned checksum, and was discarded"
    fix = f"Try again, or set SEMGRAFT_DATA to a folder that holds {file.local}."
    raise InputError(cause, fix, path=url)
