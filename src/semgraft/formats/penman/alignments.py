"""AMR's alignments: the tokens that they count, and those that stand in a comment."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from semgraft.formats.penman.syntax import Tree
from semgraft.graph import Span

_JAMR = re.compile(r"\*?([0-9]{1,6})-([0-9]{1,6})\|([0-9.+]+)")
_ISI = re.compile(r"([0-9]{1,6})-([0-9.]+)(\.r)?")


def tokens_of(said: dict[str, str]) -> list[str]:
    """From `::tokens`, which may be a JSON list, or else from `::tok` or `::snt`."""
    line = said.get("tokens") or said.get("tok") or said.get("snt", "")
    with suppress(ValueError, RecursionError):
        if line.startswith("["):
            return [str(token).encode().decode() for token in json.loads(line)]
    return line.split()


def locate(tokens: list[str], text: str) -> list[Span] | None:
    """Where each token lies, if the tokens spell the text."""
    spans, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        spans.append((start, end := start + len(token)))
    return spans


def from_comment(line: str, root: Tree) -> list[tuple[str, int, int]] | None:
    """Each aligned variable with its first and last token; None if the line does not fit.

    JAMR writes `1-3|0.1+0.1.0`, counts from 0 and skips references to other nodes. ISI writes
    `1-1.2`, counts from 1 and skips nothing. Alignments of roles and constants are dropped.
    """
    jamr, isi, aligned = _paths(root, 0), _paths(root, 1), []
    for item in line.split():
        if found := _JAMR.fullmatch(item):
            paths, known, first, last = found[3].split("+"), jamr, int(found[1]), int(found[2]) - 1
        elif found := _ISI.fullmatch(item):
            paths, known, first, last = [] if found[3] else [found[2]], isi, *[int(found[1])] * 2
        if not found or first > last or not all(path in known for path in paths):
            return None
        aligned += [(known[path], first, last) for path in paths if known[path]]
    return aligned


def _paths(root: Tree, base: int) -> dict[str, str]:
    """The variable at each path, or "" where a constant or a reference stands."""
    trees = [root]
    for _, branches in trees:
        trees += [target for _, target in branches if isinstance(target, tuple)]
    skipped = {variable for variable, _ in trees} if base == 0 else set()
    paths, pending = {}, [(str(base), root)]
    for path, target in pending:
        variable, branches = target if isinstance(target, tuple) else ("", [])
        paths[path] = variable
        kept = [t for role, t in branches if role != "/" and (type(t) is tuple or t not in skipped)]
        pending += [(f"{path}.{number}", child) for number, child in enumerate(kept, base)]
    return paths
