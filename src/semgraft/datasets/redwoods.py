"""Redwoods and its Wikipedia part, WeScience: gold EDS or DMRS, from the ERG's profiles."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import msgspec
from msgspec.structs import replace

from semgraft.datasets.download import cache_folder, locate, pinned, pinned_under
from semgraft.errors import InputError, log
from semgraft.formats import profiles
from semgraft.graph import Graph, Node, Span
from semgraft.io.files import sha256, write_file

SPLITS = {"wescience": ("train", "dev", "test"), "redwoods": ("train", "dev", "test", "train-v1")}
WIKIPEDIA = "wikipedia"

_TRAIN_V1 = [
    *(f"ws{section}" for section in range(201, 212)),
    *("control", "csli", "ecoc", "ecos", "fracas", "hike", "mrs", "ps", "rtc000", "rtc001"),
    *("sh-spec", "tg", "trec", "vm6", "vm13", "vm31"),
]
"""Only for stored runs to resume on: it holds `fracas`, which is a test set of entailment."""
_PROFILES = {
    "train": [name for name in _TRAIN_V1 if name != "fracas"],
    "train-v1": _TRAIN_V1,
    "dev": ["ws212", "ecpa", "jhu", "tgu", "psu"],
    "test": ["ws213", "ws214", "vm32", "ecpr", "jhk", "tgk", "psk", "cb"],
}
_DOMAINS = {
    WIKIPEDIA: ("ws",),
    "dialogue": ("vm",),
    "mail": ("ec",),
    "guides": ("jh", "ps", "tg", "hike"),
    "examples": ("rtc",),
    "questions": ("trec",),
    "test suites": ("control", "csli", "fracas", "mrs"),
    "fiction": ("sh-spec",),
    "essay": ("cb",),
}
"""How the names of each domain's profiles begin."""
_CONVERSION_VERSION = 2
_DECODER = msgspec.json.Decoder(Graph)
_MARKUP = re.compile(
    r"""
      (?<=⌊λ)[ ]+           # space that opens a template
    | ¦(?:(?!⌊λ).)*?λ⌋      # a template's arguments, which follow its text
    | ¦[^⌊⌋]*?.⌋            # a heading's level
    | ⌊. | .⌋               # the brackets, each with the character that names it
    """,
    re.VERBOSE,
)


def read_split(corpus: str, split: str, format: str | None = None) -> Iterator[Graph]:
    """In `redwoods`, a graph's category is its domain. The formats `mrs` and `dmrs` give DMRS."""
    for name in _PROFILES[split]:
        domain = next(domain for domain, starts in _DOMAINS.items() if name.startswith(starts))
        if corpus == "redwoods":
            graphs = _converted(name, format)
            # Only WeScience numbers its items across profiles.
            prefix = "" if domain == WIKIPEDIA else f"{name}-"
            yield from (replace(g, id=prefix + g.id, category=domain) for g in graphs)
        elif domain == WIKIPEDIA:
            yield from _converted(name, format)


def profile_folders(split: str) -> list[Path]:
    return [*map(_folder, _PROFILES[split])]


def strip_markup(graph: Graph) -> Graph:
    """Remove the `⌊…⌋` markup and the spare space that it leaves, and move anchors to match."""
    kept = [True] * len(graph.text)
    for match in _MARKUP.finditer(graph.text):
        kept[slice(*match.span())] = [False] * len(match[0])
    after_space = True
    for at, character in enumerate(graph.text):
        if kept[at]:
            kept[at] = not (after_space and character.isspace())
            after_space = character.isspace()
    characters = (" " if c.isspace() else c for c, k in zip(graph.text, kept, strict=True) if k)
    text = "".join(characters).rstrip()
    moved = [0, *accumulate(kept)]

    def move(span: Span) -> Span:
        start, end = span
        # A formula or template that was parsed as one word is anchored on its bracket alone.
        if graph.text.endswith("⌊", 0, end):
            end = max(end, graph.text.find(f"{graph.text[end : end + 1]}⌋", end))
        piece = text[moved[start] : moved[end]]
        start = min(len(text), moved[start] + len(piece) - len(piece.lstrip()))
        return start, start + len(piece.strip())

    nodes = tuple(
        Node(
            node.id,
            node.label and _MARKUP.sub("", node.label),
            tuple(map(move, node.anchors)),
            tuple((name, _MARKUP.sub("", value)) for name, value in node.properties),
        )
        for node in graph.nodes
    )
    return replace(graph, text=text, nodes=nodes)


def _converted(name: str, format: str | None) -> Iterator[Graph]:
    """Conversion takes a while, so its result is cached, under the hash of what it holds."""
    profile = _folder(name)
    tables = "".join(map(sha256, sorted(profile.glob("*.gz"))))
    framework = "dmrs" if format in profiles.SCOPED else "eds"
    stem = f"{name}-{framework}-v{_CONVERSION_VERSION}-{_digest(tables.encode())}"
    folder = cache_folder() / "converted"
    for path in folder.glob(f"{stem}-*.jsonl"):
        if path.stem == f"{stem}-{_digest(content := path.read_bytes())}":
            return map(_DECODER.decode, content.splitlines())
        log.warning("%s is damaged, and is converted again", path)
        path.unlink(missing_ok=True)
    log.info("converting the profile %s, once", name)
    graphs = [strip_markup(graph) for graph in profiles.read(profile, format)]
    content = msgspec.json.Encoder().encode_lines(graphs)
    folder.mkdir(parents=True, exist_ok=True)
    write_file(folder / f"{stem}-{_digest(content)}.jsonl", content)
    return iter(graphs)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _folder(profile: str) -> Path:
    folders = {locate(pinned()[table]).parent for table in pinned_under(f"eds/profiles/{profile}")}
    if len(folders) > 1:
        fix = "Complete that folder, or remove it so that all of it is downloaded."
        raise InputError(f"SEMGRAFT_DATA holds only part of eds/profiles/{profile}", fix)
    return folders.pop()
