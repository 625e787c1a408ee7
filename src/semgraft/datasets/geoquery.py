"""GeoQuery (Zelle and Mooney 1996) in FunQL, as split by Locatelli and Quattoni (2022).

Names are replaced by their kinds, as in `state_name`. The file's alignments are not read.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator

from msgspec.structs import replace

from semgraft import formats
from semgraft.datasets.download import Published, locate
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.text import open_text

SPLITS = ("train", "dev", "test")

_UPSTREAM = "interact-erc/GEO-Aligned/ba29b0d47bf05644e1f3c44c28c29aebc41a6ab5"
_SHA256 = {
    "EN_anon.csv": "3147fa119109e5bb058b1f0ef097b41905c8c1b842e0b2e90ede5f2fe3f46341",
    "question/test.txt": "2e7ad182d0063942c0c164d51b4ac87192725d6cecbaedb9a09ae9aca27969f8",
    "question/dev1.txt": "e2d600bc73f3d131dce4e73f76e8c7b4b43a70c88c0c90180b0cc4f7b6e5b972",
    "query/test.txt": "ec541fe018ef8e570fe71a463e878f5bbf2b7e03fa9e54ec36f81a2c6dfc9ce3",
    "query/dev1.txt": "5750d0fef84e29f58ac0e8406fbda49b028a7c4aff14bfe600a7fbfc48e4177a",
    "length/test.txt": "d5213d04322aa03623fea6a64400102e6879acf97a942649ee567938a885ee94",
    "length/dev1.txt": "b6da24afd1bee44674d6fdf0f72206a25a9136d8e5409571e4b9d9c8b55fcded",
}
FILES = {
    name: Published(
        f"geoquery/{name}", f"{_UPSTREAM}/{'splits' if '/' in name else 'data'}/{name}", sha256
    )
    for name, sha256 in _SHA256.items()
}


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """Train is every row that the first dev set and the test set leave."""
    folder = corpus.removeprefix("geo-")
    splits = {
        row.strip(): name
        for name, file in (("dev", "dev1"), ("test", "test"))
        for row in _lines(f"{folder}/{file}.txt")
    }
    read_form, rows = formats.logical_form_reader("term"), csv.DictReader(_lines("EN_anon.csv"))
    try:
        for row in rows:
            if splits.get(row["ID"], "train") == split:
                # Two of upstream's terms have a closing bracket too many or too few at their end.
                start = row["MR"].rstrip(") ")
                term = start + ")" * (start.count("(") - start.count(")"))
                yield replace(read_form(term, row["NL"]), id=row["ID"])
    except (KeyError, AttributeError, csv.Error):
        path, fix = locate(FILES["EN_anon.csv"]), "Delete it, and it will be downloaded again."
        raise InputError("is damaged", fix, path=path, line=rows.line_num) from None


def _lines(name: str) -> Iterator[str]:
    return (text for _, text in open_text(locate(FILES[name]), "utf-8"))
