"""WeScience: Wikipedia sentences with gold EDS, converted from the ERG's profiles."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from semgraft import formats
from semgraft.datasets.download import Published, cache_folder, locate
from semgraft.errors import InputError, log
from semgraft.formats import mrp, profiles
from semgraft.graph import Graph, Node, Span
from semgraft.io.files import sha256, write_file
from semgraft.io.text import open_text

SPLITS = ("train", "dev", "test")

_SECTIONS = {"train": range(201, 212), "dev": range(212, 213), "test": range(213, 215)}
_UPSTREAM = "delph-in/erg/af1a9d13767d7730576c899c74804682879936f6/tsdb/gold"
_CONVERSION_VERSION = 1
_MARKUP = re.compile(
    r"""
      (?<=⌊λ)[ ]+           # space that opens a template
    | ¦(?:(?!⌊λ).)*?λ⌋      # a template's arguments, which follow its text
    | ¦[^⌊⌋]*?.⌋            # a heading's level
    | ⌊. | .⌋               # the brackets, each with the character that names it
    """,
    re.VERBOSE,
)


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    """Conversion takes a while, so its result is cached, under the hash of what it holds."""
    folders = [_profile(section) for section in _SECTIONS[split]]
    tables = sorted(path for folder in folders for path in folder.glob("*.gz"))
    source = hashlib.sha256("".join(map(sha256, tables)).encode()).hexdigest()[:16]
    stem = f"wescience-{split}-v{_CONVERSION_VERSION}-{source}"
    folder = cache_folder() / "converted"
    for path in folder.glob(f"{stem}-*.mrp"):
        if path.stem == f"{stem}-{sha256(path)[:16]}":
            return formats.read(open_text(path), "mrp")
        log.warning("%s is damaged, and is converted again", path)
        path.unlink(missing_ok=True)
    log.info("converting wescience:%s from its profiles, once", split)
    graphs = [strip_markup(graph) for profile in folders for graph in profiles.read(profile)]
    content = "".join(map(mrp.write_record, graphs)).encode()
    path = folder / f"{stem}-{hashlib.sha256(content).hexdigest()[:16]}.mrp"
    folder.mkdir(parents=True, exist_ok=True)
    write_file(path, content)
    return formats.read(open_text(path), "mrp")


def published(section: int) -> list[Published]:
    hashes = {name: known for name, known in _SHA256.items() if name.startswith(f"ws{section}/")}
    hashes[f"ws{section}/relations"] = _RELATIONS_SHA256
    return [Published(f"eds/profiles/{n}", f"{_UPSTREAM}/{n}", h) for n, h in hashes.items()]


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


def _profile(section: int) -> Path:
    folders = {locate(file).parent for file in published(section)}
    if len(folders) > 1:
        fix = "Complete that folder, or remove it so that all of it is downloaded."
        raise InputError(f"SEMGRAFT_DATA holds only part of eds/profiles/ws{section}", fix)
    return folders.pop()


_RELATIONS_SHA256 = "d165a03fd737797435e2373a73637d18c1a70c0c5b8bfd730a9beed6ae83385e"
_SHA256 = {
    "ws201/item.gz": "dd207e0bd3b19f6c8fa875428298cc100a5004b6c7c2766c99fd346627fdbc16",
    "ws201/parse.gz": "61d86ff2118b3576eee01f9f007e029927ee8e8808794729c53ac638880f927e",
    "ws201/result.gz": "93ba08ec287c73bf79619acffbd83ff24b2dd892137c9fb851e64c883564a838",
    "ws202/item.gz": "633fa1308467691c994917b0743767cf36f59aa385cef561c539156527eeafec",
    "ws202/parse.gz": "1a3cd71974f912b34bf750d746000fda2f78f65e1043247e96fc5a342844a59f",
    "ws202/result.gz": "0ab73cf48d25c39f0a937dba85ddf219b3bd2f6dbf54768a384c3f217ae6263f",
    "ws203/item.gz": "8ed64016a21578f3d58d43314bdf4e86713438fc23158d8f1ea1559720853498",
    "ws203/parse.gz": "5ea2c5dd4e00a3b5f798c6102b195fa8a3a8cfd569750ae49e5c792cfa2fd1e6",
    "ws203/result.gz": "e76d48c40b8575226ab4c7afe960828a0f6c2a1f4494f0fab49049c4c76ab217",
    "ws204/item.gz": "6fb9a7024367a63d53e2124f2e34b236a34709c61d6ae25c6648bbecee691607",
    "ws204/parse.gz": "468e95af454e2c3361c7da689c49bdabb89e15f3d068854e4723bac34c9ceb80",
    "ws204/result.gz": "58d2c9ed14bb04743add4242c58d2f7216acbb42967590423fee8ddf8a98b37c",
    "ws205/item.gz": "1f5719e689c531330cf0bee94f9a74c0d1f7ed26188984c4d17a19cf0f234454",
    "ws205/parse.gz": "8ce4a313bdaa90e71d130c62de2c1fdfb759e5996cce4182dc6d580a4adce62b",
    "ws205/result.gz": "b2d9a40b1088397888b69d38093f90d9fc20ebb92f047f8432743876d906001b",
    "ws206/item.gz": "be2e8e529c0e0995ae7fbe8171294899f537b5652d051cbe651d00e26df28e08",
    "ws206/parse.gz": "778ca0e18e7ffb1fa18a23e7b5f1a1a8e830a0970f2913aff3c58d35a7c4e1eb",
    "ws206/result.gz": "deaf3195215cc3b4c1025d16368e38f02819c2f5b1c849f83a1d65fcef8450de",
    "ws207/item.gz": "55923abc53b33c90e3bd75e519466eae71821313bb2817434a720bbcd7c09151",
    "ws207/parse.gz": "713e3f91418b8ac26331afc89ba23e65ae14b8238bb65c9c5c59cc008b876936",
    "ws207/result.gz": "55cd876e410c2588b4248dc92963c103ea4e7440a43815ba3cf3ae194bd2fd9b",
    "ws208/item.gz": "3cbc0d502ee1e5f5789990c363a659c0de37221427a424c127d10dcba1af3eb0",
    "ws208/parse.gz": "8f2dd4b2cf49b229d6dcc59bc2153064f0885cff32a358c6d6da748077b253a9",
    "ws208/result.gz": "93dfceba2ad65ecfc55b048300be8d5c9a1d3ae22dccd44c988a549ff572e54a",
    "ws209/item.gz": "9738400a9a31a948821e5c6b39baf4b5b09decea360c5fa1c07519d45021fd53",
    "ws209/parse.gz": "a6da3009387253b8f7cc7b3160e9c5cdb2451fca286431d7992843f3fad77128",
    "ws209/result.gz": "4175c69ef39cafd35e55a9a8344eec48b759c77ca99133367ee0f917deac91b7",
    "ws210/item.gz": "b5f8125da195e6a00a792dccb9afaa5033dad4678f54218a5ada12db6a616dcb",
    "ws210/parse.gz": "56bc6c7a8d0563fb59307b0ca4a81c1c69d3791c6d7a111bc3577d288502621a",
    "ws210/result.gz": "d4f90ccd4da2cd29cf063b76a22eed53d1bc92fe21de16cb7439571d080040e2",
    "ws211/item.gz": "2c8d227a9c9da214566d05ea8c14920eaf765c61ea1e873313757066510c3c1b",
    "ws211/parse.gz": "2e378f650a4fbe661342aed9b24b564627668ac397ec2efc9d125471ba7c5d9e",
    "ws211/result.gz": "519b29d9d13b750233c09357fddea9390711819c5e40b8628fdd4479cc934e3b",
    "ws212/item.gz": "0bc4a6e956de9a30b59b49c418cdbfdce7d251c1b1924d0bf86fff0b08bcb10f",
    "ws212/parse.gz": "c08bba03dbdac30bc19b6264e046be9c839d8ea211c0102c14fafadf8b96b737",
    "ws212/result.gz": "5d7997ece8a8ce6f3ca91b1ff66dcec435ae45ed299e36b87faf382e4817ff31",
    "ws213/item.gz": "1c426e45d3200d85782b82a5b04c52d356c956b4e1c23055f2b299de0ca860bf",
    "ws213/parse.gz": "d699822007ab76e629b1b1e4c17b271b1edc91af72ba63039f24168b0d810db5",
    "ws213/result.gz": "42d209c95c55f95c82951d1d26e9c1a860d0cd23d10ad661580275b749f7c315",
    "ws214/item.gz": "5d3a3e85cf0788db52da8417a57373d1f4f1c87158b05c8ed4a611c38041d05c",
    "ws214/parse.gz": "584a01402d4a0ab14c2e95ca611c5f12f8bef6c62e58ab65e25b08e1bdf8bfe8",
    "ws214/result.gz": "a42aac752d5f9de1d0bd1bccaec67ae93d7da1a52a84ae63b293b279aaf23fca",
}
