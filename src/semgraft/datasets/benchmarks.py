"""SLOG (Li et al. 2023) and COGS (Kim and Linzen 2020), from their upstream repositories."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator

from semgraft import formats
from semgraft.datasets.download import Published, locate
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.text import Source, from_bytes, open_text

SPLITS = ("train", "dev", "test", "gen")

_SLOG = "bingzhilee/SLOG/1c55df85006d58b842520c79dcb8e1b43df2836f/data"
_COGS = "najoungkim/COGS/165a7b669eade971fa47bf568a2e51925360fed8/data"
# SLOG's authors publish this password; the zip only keeps the sets from web crawlers.
_ZIP_PASSWORD = b"SLOG"
_SHA256 = {
    "slog:train": "4cd17fc70cad89bd93304bb46bf5feae10c429680783b35c0bf57bd4d4d50c04",
    "slog:dev": "177128c3f64be56732a102db119139bbec33a771c485a525ea0f9f4e45926a5c",
    "slog:test": "b880e0b534f0b050ec43a8d7ede3e3113311561451806f6b72063f4561d3872f",
    "slog:gen": "99a13618b033b9f5721107f4c163d035d92a2fee340b217a5a1f6abc63842647",
    "cogs:train": "220b3804b562c0156ee986eff1bdd15c27e52142549362a64f57baf86e304c78",
    "cogs:dev": "ab66388a309c7ac1ad210c781a6a0ce12281a9ef24619a12422a752cef61bc21",
    "cogs:test": "68f8e51e9f6d9cd22d64efe68dd21d7ea5ba327e9a2359481030161aea757035",
    "cogs:gen": "d013d9eee0bafc153f8decc85f42814ac97260f84964d980e1e2b84577b82361",
}


def published(corpus: str, split: str) -> Published:
    name = f"{split}.tsv"
    if corpus == "slog":
        name = "generalization_sets.zip" if split == "gen" else f"cogs_LF/{name}"
    upstream = f"{_SLOG if corpus == 'slog' else _COGS}/{name}"
    return Published(f"{corpus}/{name}", upstream, _SHA256[f"{corpus}:{split}"])


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    if (corpus, split) == ("slog", "gen"):
        return formats.read(slog_generalisation(), "cogs")
    return formats.read(open_text(locate(published(corpus, split)), "utf-8"), "cogs")


def slog_generalisation(member: str = "gen_cogsLF.tsv") -> Source:
    """One of SLOG's generalisation files, unpacked in memory only, as its authors ask."""
    path = locate(published("slog", "gen"))
    try:
        with zipfile.ZipFile(path) as archive:
            content = archive.read(f"generalization_sets/{member}", _ZIP_PASSWORD)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError) as error:
        fix = "Delete it, and it will be downloaded again."
        raise InputError(f"is damaged ({error})", fix, path=path) from None
    return from_bytes(content, "slog:gen", "utf-8")
