"""Sentences as a model takes them: tokens, and what it may know of their structure."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.slices.bits import Codes, codes_of
from semgraft.slices.encodings import Terms, attachments, mean_terms
from semgraft.slices.files import TaggedSlices, naming
from semgraft.slices.relatives import NEWEST_RULES, slice_graph
from semgraft.slices.tokens import Tokenizer, Tokens

Value = TypeVar("Value")


@dataclass(slots=True)
class Sentence:
    """Compact, as a training set is held in memory. Its graph is not."""

    ids: Sequence[int]
    codes: Codes | None = None
    """`[tokens]`; in the noise study, `[tokens, conditions]`."""
    terms: tuple[Terms, Terms] | None = None
    attachments: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.ids)


class Inventory(Struct, frozen=True):
    """What a model took from its training graphs, besides weights."""

    labels: list[str] = []
    codes: list[int] = []


def present(value: Value | None) -> Value:
    assert value is not None, "the sentences were read without this"
    return value


@dataclass
class Reader:
    """Turns graphs into sentences that hold only what is asked for."""

    tokenizer: Tokenizer
    gold: bool = False
    labels: dict[str, int] | None = None
    """Edge labels by number, if full slices are wanted."""
    tagged: TaggedSlices | None = None
    learns_labels: bool = False
    rules: int = NEWEST_RULES
    """The version of the rules that gold slices are cut by."""

    def read(
        self, graphs: Iterable[Graph], source: object
    ) -> Iterator[tuple[Graph, Tokens, Sentence]]:
        with naming(source):
            for graph in graphs:
                tokens = self.tokenizer(graph.text)
                if graph.nodes and not tokens.ids and not self.gold:
                    log.warning("graph %s has no sentence to score", graph.id or "without an id")
                yield graph, tokens, self.sentence(graph, tokens)

    def sentence(self, graph: Graph, tokens: Tokens) -> Sentence:
        ids = array("i", tokens.ids)
        if self.tagged:
            return Sentence(ids, self.tagged.codes(graph, self.tokenizer.strings(tokens.ids)))
        if not self.gold:
            return Sentence(ids)
        if graph.kind == "text":
            raise InputError(
                "this needs each sentence's gold graph, and was given plain text",
                "Give anchored graphs (MRP or CoNLL-U). Once trained, models with --slices none, "
                "predicted or marginal score plain text.",
            )
        slices, terms = slice_graph(graph, tokens, self.rules), None
        if self.labels is not None:
            for relatives in slices if self.learns_labels else ():
                for relative in relatives:
                    self.labels.setdefault(relative.label or "", len(self.labels))
            terms = mean_terms(slices, self.labels)
        return Sentence(ids, codes_of(slices), terms, attachments(slices))
