"""Finding a published file: in `$SEMGRAFT_DATA`, or by a pinned and checksummed download."""

from __future__ import annotations

import logging
import os
import time
from functools import cache
from pathlib import Path

from msgspec import Struct

from semgraft.errors import InputError, log
from semgraft.io.text import Source, open_text

_GITHUB = "https://raw.githubusercontent.com"
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)

PAUSES = (0.5, 2.0, 6.0)
"""Seconds to wait before each further try of a server that is busy or broke off."""


class Published(Struct, frozen=True):
    local: str
    """Its path under `$SEMGRAFT_DATA` and in the cache."""
    upstream: str
    """`owner/repository/commit/path` on GitHub."""
    sha256: str


@cache
def pinned() -> dict[str, Published]:
    """The files that `pinned.tsv` lists, by their local paths."""
    lines = Path(__file__).with_name("pinned.tsv").read_text("ascii").splitlines()
    return {file.local: file for file in (Published(*line.split("\t")) for line in lines)}


def pinned_under(folder: str) -> list[str]:
    return [local for local in pinned() if local.startswith(f"{folder}/")]


def open_pinned(local: str) -> Source:
    return open_text(locate(pinned()[local]), "utf-8")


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
    from requests.exceptions import ChunkedEncodingError, ReadTimeout

    url = f"{os.environ.get('SEMGRAFT_MIRROR', _GITHUB).rstrip('/')}/{file.upstream}"
    target = cache_folder() / "data" / file.local
    if not target.exists():
        log.info("downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    fix = f"Try again, or set SEMGRAFT_DATA to a folder that holds {file.local}."
    pauses = list(PAUSES)
    while True:
        try:
            return Path(pooch.retrieve(url, f"sha256:{file.sha256}", target.name, target.parent))
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            fault = f"HTTP {status}" if status else type(error).__name__
            # A machine that is offline is told so at once.
            broke_off = isinstance(error, ChunkedEncodingError | ReadTimeout)
            if not pauses or not (broke_off or status in _PASSING_FAULTS):
                raise InputError(f"the download failed ({fault})", fix, path=url) from None
            log.info("%s; trying again in %g s", fault, pauses[0])
            time.sleep(pauses.pop(0))
        except ValueError:
            cause = "the download does not match its pinned checksum, and was discarded"
            raise InputError(cause, fix, path=url) from None
