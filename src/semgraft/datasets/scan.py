"""SCAN (Lake and Baroni 2018), with the around-right split of Loula et al. (2018)."""

from __future__ import annotations

from collections.abc import Iterator

from semgraft import formats
from semgraft.datasets.download import Published, locate
from semgraft.graph import Graph
from semgraft.io.text import open_text

SPLITS = ("train", "test")

_UPSTREAM = "brendenlake/SCAN/c4b756cbc010d75c912f16c42c8f15dc6b7e6c8f"
_FILES = {
    "scan-jump": ("add_prim_split", "addprim_jump"),
    "scan-length": ("length_split", "length"),
    "scan-around-right": ("template_split", "template_around_right"),
}
_SHA256 = {
    "scan-jump:train": "e3c78485692e028eed4205e1b8b3fd0e785ef2c12d45b5b89204dadf5b239e23",
    "scan-jump:test": "8147ae2651422c701162e174d9d66158daa57858a26b30317ac61797118ac7a5",
    "scan-length:train": "b034212dc7cf87ce62f3a067dd6ad49c4d5cd18d51d615d13825516bcb1ebbc2",
    "scan-length:test": "0760752ed34a75116ae11dcc1ee17526b7500060da1366540730fa24894d7db3",
    "scan-around-right:train": "d5d35d174d557645fc61f289424afa0d95fde21422c59a9819e2d0fcfa9d419f",
    "scan-around-right:test": "fc78a5d1077dc2c206d6c42ed89fb9022867618c3f331179bafd3ec1ca699474",
}


def published(corpus: str, split: str) -> Published:
    folder, task = _FILES[corpus]
    name = f"tasks_{split}_{task}.txt"
    return Published(f"scan/{name}", f"{_UPSTREAM}/{folder}/{name}", _SHA256[f"{corpus}:{split}"])


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    return formats.read(open_text(locate(published(corpus, split)), "utf-8"), "string")
