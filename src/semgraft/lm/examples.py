"""Sentences as a model takes them: tokens, and what it may know of their structure."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft import datasets
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.lm.softmax import Rivals
from semgraft.lm.texts import TEXT, Texts, read_texts
from semgraft.runs.folder import fingerprint
from semgraft.slices.attachments import attachments
from semgraft.slices.bits import Codes, bit_matrix, codes_of
from semgraft.slices.files import TaggedSlices
from semgraft.slices.relatives import SLOTS, Slice, slice_graph
from semgraft.slices.tokens import Tokenizer, Tokens
from semgraft.slices.vectors import Terms, mean_terms

Value = TypeVar("Value")


@dataclass(slots=True)
class Example:
    """Compact, as a training set is held in memory. Its graph is not."""

    ids: Sequence[int]
    codes: Codes | None = None
    """`[tokens]`; in a noise sweep, `[tokens, conditions]`."""
    terms: tuple[Terms, Terms] | None = None
    attachments: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.ids)


@dataclass
class Batch:
    """Sentences laid end to end, without padding."""

    examples: Sequence[Example]
    layers: Tensor
    """`[layers, tokens, width]`. The last layer comes last."""
    rivals: Rivals | None = None

    def __post_init__(self) -> None:
        self.states = self.layers[-1]
        self.lengths = [len(example) for example in self.examples]
        self.starts = [0, *accumulate(self.lengths)][:-1]
        self.ids = self.tensor(np.concatenate([example.ids for example in self.examples])).long()

    def tensor(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.layers.device)

    def codes(self) -> Codes:
        return np.concatenate([present(example.codes) for example in self.examples])

    def bits(self) -> Tensor:
        return self.tensor(bit_matrix(self.codes())).float()

    def terms(self) -> tuple[Terms, Terms]:
        """The sentences' `mean_terms`, with cells and tokens counted through the batch."""
        labels, words = [], []
        for example, start in zip(self.examples, self.starts, strict=True):
            named, found = (terms.copy() for terms in present(example.terms))
            named["cell"] += start * SLOTS
            found["cell"] += start * SLOTS
            found["item"] += start
            labels.append(named)
            words.append(found)
        return np.concatenate(labels), np.concatenate(words)


def present(value: Value | None) -> Value:
    assert value is not None, "the examples were made without this"
    return value


@dataclass
class Reader:
    """Makes examples that hold only what is asked for."""

    tokenizer: Tokenizer
    gold: bool = False
    labels: dict[str, int] | None = None
    """Edge labels by number, if full slices are wanted."""
    tagged: TaggedSlices | None = None

    def read(
        self, graphs: Iterable[Graph], source: object, learn: bool = False
    ) -> Iterator[tuple[Graph, Tokens, Example]]:
        """With `learn`, new edge labels are added to `labels`."""
        for graph in graphs:
            tokens = self.tokenizer(graph.text)
            example = Example(array("i", tokens.ids))
            if self.tagged:
                example.codes = self.tagged.codes(graph, self.tokenizer.strings(tokens.ids))
            elif self.gold:
                slices = gold_slices(graph, tokens, source)
                example.codes, example.attachments = codes_of(slices), attachments(slices)
                if self.labels is not None:
                    for relatives in slices if learn else ():
                        for relative in relatives:
                            self.labels.setdefault(relative.label or "", len(self.labels))
                    example.terms = mean_terms(slices, self.labels)
            yield graph, tokens, example


def gold_slices(graph: Graph, tokens: Tokens, source: object) -> list[Slice]:
    try:
        if graph.get("notation") == TEXT:
            raise InputError(
                "this needs each sentence's gold graph, and was given plain text",
                "Give anchored graphs (MRP or CoNLL-U). Once trained, models with --slices none, "
                "predicted or marginal score plain text.",
            )
        return slice_graph(graph, tokens)
    except InputError as error:
        raise (error.at(source) if isinstance(source, str | Path) else error) from None


class Corpus:
    """A training or dev set. It is read once, and fingerprinted on the way."""

    def __init__(
        self, data: Texts, format: str | None, limit: int | None = None, seed: int = 0
    ) -> None:
        self.source = data
        self.graphs: Iterable[Graph] = read_texts(data, format)
        if limit is not None:
            self.graphs = datasets.sample(list(self.graphs), limit, seed)
        self.examples: list[Example] = []
        self.fingerprint = ""

    def keep(self, read: Iterable[tuple[Graph, Tokens, Example]]) -> Corpus:
        def graphs() -> Iterator[Graph]:
            for graph, _, example in read:
                if example.ids:  # An empty sentence has no token to learn from or to score.
                    self.examples.append(example)
                yield graph

        self.fingerprint, self.graphs = fingerprint(graphs()), ()
        if not self.examples:
            path = self.source if isinstance(self.source, str | Path) else None
            raise InputError("the data holds no text", "Give at least one sentence.", path=path)
        return self

    def read(self, reader: Reader, learn: bool = False) -> Corpus:
        return self.keep(reader.read(self.graphs, self.source, learn))

    @property
    def sentences(self) -> list[Sequence[int]]:
        return [example.ids for example in self.examples]
