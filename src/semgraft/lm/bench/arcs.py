"""Predictors of reading time from graphs: a word's arcs to earlier words, and those still open."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semgraft import datasets
from semgraft.datasets import Data, naturalstories
from semgraft.errors import InputError, log
from semgraft.formats.logical import distances, outgoing
from semgraft.graph import Graph
from semgraft.io.table_reader import key
from semgraft.lm.backbones.prefixes import common_length
from semgraft.lm.bench.layout import spaced
from semgraft.lm.bench.timed_words import Word
from semgraft.parsers import Parser
from semgraft.parsers.loading import load_parser, model_folder
from semgraft.parsers.running import parse_all
from semgraft.store.folder import MODEL_FILE
from semgraft.store.progress import progress

_BRACKETS = ("-LRB-", "-RRB-")

Homes = dict[int, int]
"""For a graph's nodes by id, the number of the word at which each begins."""


def graph_predictors(
    words: Sequence[Word], source: Data | Parser
) -> dict[str, NDArray[np.float64]]:
    """Arcs count once for a pair of words, in either direction. Punctuation has none."""
    graphs = _graphs(words, source)
    try:
        homes = _by_token_id(words, graphs) or list(_by_letters(words, graphs))
    except InputError as error:
        raise error.at(source) from None
    arcs: set[tuple[int, int]] = set()
    for graph, anchored in zip(graphs, homes, strict=True):
        home = _with_unanchored(graph, anchored)
        ends = ((home.get(edge.source), home.get(edge.target)) for edge in graph.edges)
        arcs |= {(min(a, b), max(a, b)) for a, b in ends if a is not None and b is not None}
    attachments, distance, begun = np.zeros((3, len(words)))
    for earlier, later in arcs:
        if earlier < later:
            attachments[later] += 1
            distance[later] = max(distance[later], later - earlier)
            begun[earlier] += 1
    still_open = np.cumsum(begun - attachments)
    return {"attachments": attachments, "distance": distance, "open_arcs": still_open}


def _graphs(words: Sequence[Word], parser: Data | Parser) -> list[Graph]:
    """Those that a parser makes, given as itself, its folder or its name. Anything else is data."""
    named = isinstance(parser, str | Path) and not Path(parser).is_file()
    if named and (model_folder(str(parser)) / MODEL_FILE).is_file():
        parser = load_parser(str(parser))
    if not isinstance(parser, Parser):
        return datasets.load(parser)
    groups = groupby(words, lambda word: word.sentence)
    sentences = ["".join(spaced(word.text for word in own)) for _, own in groups]
    graphs: list[Graph] = []
    with progress("parsing", len(sentences)) as advance:
        for graph in parse_all(sentences, parser):
            graphs.append(graph)
            advance(len(graphs), "")
    return graphs


def _by_token_id(words: Sequence[Word], graphs: list[Graph]) -> list[Homes] | None:
    """Natural Stories' trees name their words, which they do not always spell alike."""
    numbers = {(word.story, word.position): number for number, word in enumerate(words)}
    places = [[(naturalstories.place_of(node), node) for node in graph.nodes] for graph in graphs]
    if not set(numbers) <= {place for own in places for place, _ in own}:
        return None
    return [
        {
            node.id: numbers[place]
            for place, node in own
            if place and place in numbers and node.label not in _BRACKETS and key(node.label or "")
        }
        for own in places
    ]


def _by_letters(words: Sequence[Word], graphs: list[Graph]) -> Iterator[Homes]:
    """The graphs must spell the words, but may cut and punctuate them in their own way."""
    if not any(node.anchors for graph in graphs for node in graph.nodes):
        fix = "Give graphs that are anchored in the text, as in UD, EDS, DM, PSD or UCCA."
        raise InputError("no graph has anchors, so no node can be given to a word", fix)
    if empty := sum(not graph.nodes for graph in graphs):
        log.warning("%d of %d sentences have no graph, and so no arcs", empty, len(graphs))
    spelled = [key(word.text) for word in words]
    owners = [number for number, letters in enumerate(spelled) for _ in letters]
    _check_spelling(words, owners, "".join(spelled), (key(graph.text) for graph in graphs))
    done = 0
    for graph in graphs:
        homes = {}
        for node in graph.nodes:
            starts = [start for start, end in node.anchors if key(graph.text[start:end])]
            if starts and (at := done + len(key(graph.text[: min(starts)]))) < len(owners):
                homes[node.id] = owners[at]
        done += len(key(graph.text))
        yield homes


def _check_spelling(
    words: Sequence[Word], owners: list[int], wanted: str, sentences: Iterable[str]
) -> None:
    found = list(sentences)
    agreed = common_length(wanted, "".join(found))
    if agreed < len(wanted):
        at = owners[agreed]
        graph = sum(end <= agreed for end in accumulate(map(len, found))) + 1
        where = f"graph {graph} does not spell" if graph <= len(found) else "the graphs end before"
        cause = f"{where} the word '{words[at].text}' of sentence {words[at].sentence}"
        excerpt = " ".join(word.text for word in words[max(0, at - 6) : at + 4])
        raise InputError(cause, "Give the graphs of the table's text, in order.", excerpt=excerpt)


def _with_unanchored(graph: Graph, anchored: Homes) -> Homes:
    """A node without anchors begins where its first child does, as in a slice."""
    below = outgoing([edge for edge in graph.edges if not graph.node(edge.source).anchors])
    reached = {node: anchored.keys() & distances([node], below) for node in below}
    return anchored | {node: min(anchored[n] for n in own) for node, own in reached.items() if own}
