"""Scoring sentences: one pass that perplexity, surprisal and comparisons are all made from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm.backbone import in_groups
from semgraft.lm.examples import Batch, Example
from semgraft.lm.heads import PredictedHead
from semgraft.lm.marginal import MarginalHead, Reading
from semgraft.lm.model import LanguageModel, Model, load
from semgraft.lm.texts import Texts, read_texts
from semgraft.nn.devices import use_device
from semgraft.slices.attachments import RELATIONS
from semgraft.slices.bits import Codes, Quality, Tally, bit_matrix, codes_of, pack
from semgraft.slices.files import TaggedSlices
from semgraft.slices.relatives import slice_graph
from semgraft.slices.tokens import Tokens

_SORTED_TOKENS = 8192
"""This many tokens are read ahead and sorted by sentence length, to spare padding."""

Floats = NDArray[np.float64]


@dataclass
class Structure:
    """What the marginal model believes of each token."""

    prior: Floats
    """p(code | prefix), `[tokens, codes]`."""
    posterior: Floats
    structural: Floats
    """In nats."""
    attachments: list[tuple[int, str] | None]
    """The likeliest earlier token and its relation, once the token is seen."""


@dataclass
class Scored:
    graph: Graph
    tokens: Tokens
    log_probs: Floats
    predicted: Codes | None = None
    structure: Structure | None = None


class Evaluation(msgspec.Struct, frozen=True):
    sentences: int
    tokens: int
    perplexity: float
    oracle: bool
    tagging: dict[str, Quality] = {}
    """The model's own slices against the gold ones, where the data has graphs."""


class Scorer:
    """A model, ready to score. `cached` keeps a frozen model's states for the next scorer."""

    def __init__(
        self, model: LanguageModel, tagged: Sequence[str | Path] = (), cached: bool = False
    ) -> None:
        files = TaggedSlices(tagged) if tagged else None
        self.model, self._reader, self._feed = model, model.reader(files), model.feed(cached)
        self.oracle = files.oracle if files else model.oracle

    def score(self, data: Texts, format: str | None = None) -> Iterator[Scored]:
        """Stream the sentences in their order."""
        read = self._reader.read(read_texts(data, format), data)
        done = 0
        for group in in_groups(read, lambda item: len(item[2]) + 1, _SORTED_TOKENS):
            if done:  # A stream has no known end to draw a bar towards.
                log.info("scored %d sentences", done)
            done += len(group)
            scored = [Scored(graph, tokens, np.zeros(0)) for graph, tokens, _ in group]
            pairs = [(example, s) for (_, _, example), s in zip(group, scored, strict=True)]
            self._fill(sorted((pair for pair in pairs if pair[0].ids), key=lambda p: len(p[0])))
            yield from scored

    @torch.no_grad()
    def _fill(self, pairs: list[tuple[Example, Scored]]) -> None:
        examples, results = [pair[0] for pair in pairs], (pair[1] for pair in pairs)
        self._feed.prepare(examples)
        head, output = self.model.head, self.model.backbone.output
        for batch in self._feed.batches(examples):
            reading = head.read(batch, output) if isinstance(head, MarginalHead) else None
            log_probs = _floats(reading.word if reading else self.model.token_log_probs(batch))
            structures = _structures(reading, batch) if reading else None
            for number, start in enumerate(batch.starts):
                rows, result = slice(start, start + batch.lengths[number]), next(results)
                result.log_probs = log_probs[rows]
                result.structure = structures[number] if structures else None
                if isinstance(head, PredictedHead):
                    result.predicted = head.tagger.codes(batch.layers[0, rows])

    def summarise(self, sentences: Iterable[Scored]) -> Evaluation:
        count, tokens, total = 0, 0, 0.0
        tallies: dict[str, Tally] = defaultdict(Tally)
        for scored in sentences:
            count, tokens = count + 1, tokens + len(scored.log_probs)
            total += scored.log_probs.sum()
            guesses = self._guesses(scored)
            if guesses and any(node.anchors for node in scored.graph.nodes):
                gold = codes_of(slice_graph(scored.graph, scored.tokens))
                for name, codes in guesses.items():
                    tallies[name].add(gold, codes)
        if not tokens:
            raise InputError("the data holds no text", "Give at least one sentence.")
        tagging = {name: tally.quality() for name, tally in tallies.items()}
        return Evaluation(count, tokens, math.exp(-total / tokens), self.oracle, tagging)

    def _guesses(self, scored: Scored) -> dict[str, Codes]:
        if scored.predicted is not None:
            return {"predicted": scored.predicted}
        if scored.structure is None or self.model.settings.control != "none":
            return {}
        bits = bit_matrix(self.model.inventory.codes)
        beliefs = {"prior": scored.structure.prior, "posterior": scored.structure.posterior}
        return {name: pack(belief @ bits > 0.5) for name, belief in beliefs.items()}


def evaluate(
    model: Model,
    data: Texts,
    *,
    tagged: Sequence[str | Path] = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Evaluation:
    """Perplexity over the full vocabulary, on every token of every sentence."""
    use_device(device, threads)
    scorer = Scorer(load(model, device), tagged)
    return scorer.summarise(scorer.score(data, format))


def _floats(values: torch.Tensor) -> Floats:
    return values.cpu().numpy().astype(np.float64)


def _structures(reading: Reading, batch: Batch) -> list[Structure]:
    links, structural = reading.likeliest_attachments(), _floats(reading.structural)
    prior, posterior = _floats(reading.prior.exp()), _floats(reading.posterior.exp())
    found = []
    for start, length in zip(batch.starts, batch.lengths, strict=True):
        rows = slice(start, start + length)
        own = [link and (link[0] - start, RELATIONS[link[1]]) for link in links[rows]]
        found.append(Structure(prior[rows], posterior[rows], structural[rows], own))
    return found
