"""What BLiMP and SyntaxGym share: a pinned file for each suite."""

from __future__ import annotations

from pathlib import Path

from semgraft.datasets.download import Published

_FOLDERS = {
    "blimp": "alexwarstadt/blimp/3e56b06fcabca9b30822fc66435fca6b1aa40bb1/data",
    "syntaxgym": (
        "cpllab/syntactic-generalization/43f1f86b746254406dafc89bd17b9d4976607ef6/test_suites/json"
    ),
}
_NOT_IN_THE_PUBLISHED_SCORE = ("fgd-embed3", "fgd-embed4", "nn-nv-rpl")


def published(corpus: str) -> dict[str, Published]:
    """Every suite's file, by the suite's name."""
    files = {}
    for line in Path(__file__).with_suffix(".sha256").read_text("ascii").splitlines():
        checksum, local = line.split()
        folder, name = local.split("/")
        if folder == corpus:
            files[Path(name).stem] = Published(local, f"{_FOLDERS[corpus]}/{name}", checksum)
    return files


def chosen(corpus: str, split: str) -> dict[str, Published]:
    """One suite or, for an empty `split`, all that count towards the published score."""
    files = published(corpus)
    if split:
        return {split: files[split]}
    return {name: file for name, file in files.items() if name not in _NOT_IN_THE_PUBLISHED_SCORE}
