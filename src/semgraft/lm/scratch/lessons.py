"""Training text as pieces and actions. It is read once, and waits on disk, whatever its size."""

from __future__ import annotations

import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from semgraft import datasets
from semgraft.errors import InputError, log
from semgraft.graph import Graph, Node
from semgraft.lm.scratch.actions import UNLABELLED, Join, actions_of, joins_of
from semgraft.lm.scratch.pieces import Pieces
from semgraft.lm.scratch.trees import WordTree, controlled, word_tree
from semgraft.lm.settings import ScratchSettings
from semgraft.lm.texts import Texts, read_texts
from semgraft.nn.batching import in_chunks
from semgraft.slices.files import naming
from semgraft.store.folder import fingerprint

Item = TypeVar("Item")
Lesson = tuple[list[int], list[int] | None]
"""A sentence's pieces, and the actions that build its tree. The LSTM has none."""

_SHUFFLED_TOGETHER = 50_000
"""Sentences, among which the control `shuffled` exchanges trees."""
_NAMED = 5


class Shelf(Generic[Item]):
    """A list in a temporary file."""

    def __init__(self, kind: Any, items: Iterable[Item] = ()) -> None:
        self._file, self._ends = tempfile.TemporaryFile(), array("q", [0])  # noqa: SIM115
        self._decoder = msgspec.msgpack.Decoder(kind)
        weakref.finalize(self, self._file.close)
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        """Not after reading has begun."""
        self._ends.append(self._ends[-1] + self._file.write(msgspec.msgpack.encode(item)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, at: int) -> Item:
        start = self._file.seek(self._ends[at])
        item: Item = self._decoder.decode(self._file.read(self._ends[at + 1] - start))
        return item

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))


class Corpus:
    """The sentences that have text. Models of one vocabulary may share it, and its cutting."""

    def __init__(
        self, data: Texts, format: str | None = None, limit: int | None = None, seed: int = 0
    ) -> None:
        self._name, self._graphs = data, Shelf[Graph](Graph)
        self.unanchored, self._first_unanchored = 0, list[Graph]()
        self._cut: dict[str, Shelf[tuple[list[int], WordTree]]] = {}
        with naming(data):
            graphs = read_texts(data, format)
            if limit is not None:
                whole = Shelf[Graph](Graph, graphs)
                numbers = datasets.sample([*range(len(whole))], int(limit), seed)
                graphs = map(whole.__getitem__, numbers)
            self.fingerprint = fingerprint(self._keep(g) for g in graphs if g.text.strip())
            if not len(self._graphs):
                raise InputError("the data holds no text", "Give at least one sentence.")

    def __iter__(self) -> Iterator[Graph]:
        return iter(self._graphs)

    def require_anchors(self) -> None:
        bare = self._first_unanchored
        if self.unanchored == len(self._graphs):
            given = "graphs with no anchors" if any(graph.nodes for graph in bare) else "plain text"
            with naming(self._name):
                raise InputError(
                    f"the stack model learns from trees over the words, and was given {given}",
                    "Give CoNLL-U or anchored graphs. `semgraft parse --model en-ud --to conllu` "
                    "makes them from English, and --lm lstm trains on text alone.",
                )
        if bare:
            names = ", ".join(graph.id or repr(graph.text[:30]) for graph in bare)
            message = "%d sentences have no anchored graph, and train unjoined: %s"
            log.warning(message, self.unanchored, names)

    def joins(self, tokenizer: Pieces, settings: ScratchSettings, seed: int) -> list[Join]:
        if not settings.labels:
            return UNLABELLED
        return joins_of(tree for _, tree in self._trees(tokenizer, settings, seed))

    def lessons(
        self, tokenizer: Pieces, joins: Sequence[Join], settings: ScratchSettings, seed: int
    ) -> Shelf[Lesson]:
        if not joins:
            return Shelf(Lesson, ((tokenizer(graph.text).ids, None) for graph in self))
        trees = self._trees(tokenizer, settings, seed)
        return Shelf(Lesson, ((ids, actions_of(tree, joins)) for ids, tree in trees))

    def account_for_trees(self, tokenizer: Pieces) -> dict[str, int]:
        converted = lifted = 0
        for _, tree in self._own_trees(tokenizer):
            converted += tree.converted
            lifted += tree.lifted
        if converted:
            log.warning("%d graphs are not trees over words: a spanning tree is used", converted)
        if lifted:
            log.info("%d trees have crossing arcs, which are lifted to a higher head", lifted)
        return {"converted": converted, "lifted": lifted}

    def _keep(self, graph: Graph) -> Graph:
        nodes = tuple(Node(node.id, anchors=node.anchors) for node in graph.nodes)
        self._graphs.append(Graph(graph.text, nodes, graph.edges, graph.tops, kind=graph.kind))
        if not any(node.anchors for node in nodes):
            self.unanchored += 1
            if self.unanchored <= _NAMED:
                self._first_unanchored.append(graph)
        return graph

    def _own_trees(self, tokenizer: Pieces) -> Shelf[tuple[list[int], WordTree]]:
        if tokenizer.stored not in self._cut:
            cuts = ((graph, tokenizer(graph.text)) for graph in self)
            trees = ((cut.ids, word_tree(graph, cut)) for graph, cut in cuts)
            self._cut[tokenizer.stored] = Shelf(tuple[list[int], WordTree], trees)
        return self._cut[tokenizer.stored]

    def _trees(
        self, tokenizer: Pieces, settings: ScratchSettings, seed: int
    ) -> Iterator[tuple[list[int], WordTree]]:
        together = _SHUFFLED_TOGETHER if settings.control == "shuffled" else 1
        for chunk in in_chunks(self._own_trees(tokenizer), together):
            ids, trees = zip(*chunk, strict=True)
            yield from zip(ids, controlled(trees, settings.control, seed), strict=True)
