"""Benchmarks of parsing: SLOG, COGS, SCAN, GeoQuery, and the treebanks EWT, GUM and CIRCSE."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator

from msgspec.structs import replace

from semgraft import formats
from semgraft.datasets.download import locate, open_pinned, pinned, pinned_under
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.sheets import read_sheet
from semgraft.io.text import Source, from_bytes

_FILES = {
    "slog": ("slog/cogs_LF/{}.tsv", "cogs"),
    "cogs": ("cogs/{}.tsv", "cogs"),
    "scan-jump": ("scan/tasks_{}_addprim_jump.txt", "string"),
    "scan-length": ("scan/tasks_{}_length.txt", "string"),
    "scan-around-right": ("scan/tasks_{}_template_around_right.txt", "string"),
    "ewt": ("ud/UD_English-EWT/en_ewt-ud-{}.conllu", "conllu"),
    "circse": ("ud/UD_Latin-CIRCSE/la_circse-ud-{}.conllu", "conllu"),
}
"""Where a corpus has the file of each split, and its format."""
# SLOG's authors publish this password; the zip only keeps the sets from web crawlers.
_ZIP_PASSWORD = b"SLOG"
_FETCH_AGAIN = "Delete it, and it will be downloaded again."

SPLITS = {
    **dict.fromkeys(("slog", "cogs"), ("train", "dev", "test", "gen")),
    **dict.fromkeys(("scan-jump", "scan-length", "scan-around-right"), ("train", "test")),
    **dict.fromkeys(("geo-question", "geo-query", "geo-length"), ("train", "dev", "test")),
    **dict.fromkeys(("ewt", "circse"), ("train", "dev", "test")),
    "gum": ("train",),
}


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    if corpus.startswith("geo-"):
        return _geoquery(corpus.removeprefix("geo-"), split)
    if (corpus, split) == ("slog", "gen"):
        return formats.read(slog_generalisation(), "cogs")
    if corpus == "gum":
        return _gum()
    path, format = _FILES[corpus]
    return formats.read(open_pinned(path.format(split)), format)


def _gum() -> Iterator[Graph]:
    """The six genres whose texts are under CC BY or CC BY-SA. They are its categories."""
    for name in pinned_under("ud/GUM"):
        for tree in formats.read(open_pinned(name), "conllu"):
            yield replace(tree, category=name.split("_")[1])


def slog_generalisation(member: str = "gen_cogsLF.tsv") -> Source:
    """One of SLOG's generalisation files, unpacked in memory only, as its authors ask."""
    path = locate(pinned()["slog/generalization_sets.zip"])
    try:
        with zipfile.ZipFile(path) as archive:
            content = archive.read(f"generalization_sets/{member}", _ZIP_PASSWORD)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError) as error:
        raise InputError(f"is damaged ({error})", _FETCH_AGAIN, path=path) from None
    return from_bytes(content, "slog:gen", "utf-8")


def _geoquery(folder: str, split: str) -> Iterator[Graph]:
    """FunQL with kinds for names. Train is every row that the first dev set and test leave."""
    splits = {
        row.strip(): name
        for name, file in (("dev", "dev1"), ("test", "test"))
        for _, row in open_pinned(f"geoquery/{folder}/{file}.txt")
    }
    read_form = formats.logical_form_reader("term")
    sheet = read_sheet(open_pinned("geoquery/EN_anon.csv"), ["ID"])
    if not {"ID", "NL", "MR"} <= {*sheet.columns}:
        raise InputError("is damaged", _FETCH_AGAIN, path=sheet.path)
    for row in sheet.rows:
        if splits.get(row["ID"], "train") == split:
            # Two of upstream's terms have a closing bracket too many or too few at their end.
            start = row["MR"].rstrip(") ")
            term = start + ")" * (start.count("(") - start.count(")"))
            yield replace(read_form(term, row["NL"]), id=row["ID"])
