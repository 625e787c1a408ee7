"""Scoring sentences: one pass that perplexity, surprisal and comparisons are all made from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm.models.loading import Model, open_model
from semgraft.lm.protocol import Floats, TextModel, TokenScores
from semgraft.lm.texts import Texts, read_texts
from semgraft.nn.batching import in_groups
from semgraft.slices.bits import Quality, Tally, codes_of
from semgraft.slices.files import SliceFiles, read_tagged
from semgraft.slices.relatives import slice_graph
from semgraft.slices.tokens import Tokens

_TOKENS_AHEAD = 8192
"""The model gets this many at once, and may sort their sentences by length."""


class Scored(NamedTuple):
    graph: Graph
    tokens: Tokens
    scores: TokenScores

    @property
    def log_probs(self) -> Floats:
        return self.scores.log_probs


class Evaluation(msgspec.Struct, frozen=True):
    sentences: int
    tokens: int
    perplexity: float
    oracle: bool
    tagging: dict[str, Quality] = {}
    """The model's own slices against the gold ones, where the data has graphs."""


class Scorer:
    """A model, ready to score. `cached` keeps a frozen model's states for the next scorer."""

    def __init__(self, model: TextModel, tagged: SliceFiles = (), cached: bool = False) -> None:
        files = read_tagged(tagged)
        self.model, self._reader, self._cached = model, model.reader(files), cached
        self.oracle = files.oracle if files else model.oracle

    def score(self, data: Texts, format: str | None = None) -> Iterator[Scored]:
        """Stream the sentences in their order."""
        read = self._reader.read(read_texts(data, format), data)
        done = 0
        for group in in_groups(read, lambda item: len(item[2]) + 1, _TOKENS_AHEAD):
            if done:  # A stream has no known end to draw a bar towards.
                log.info("scored %d sentences", done)
            done += len(group)
            graphs, tokens, sentences = zip(*group, strict=True)
            yield from map(Scored, graphs, tokens, self.model.score(sentences, self._cached))

    def summarise(self, sentences: Iterable[Scored]) -> Evaluation:
        count, length, total = 0, 0, 0.0
        tallies: dict[str, Tally] = defaultdict(Tally)
        for graph, tokens, scores in sentences:
            count, length = count + 1, length + len(scores.log_probs)
            total += scores.log_probs.sum()
            if scores.slices and any(node.anchors for node in graph.nodes):
                gold = codes_of(slice_graph(graph, tokens, self._reader.rules))
                for name, codes in scores.slices.items():
                    tallies[name].add(gold, codes)
        if not length:
            raise InputError("the data holds no text", "Give at least one sentence.")
        tagging = {name: tally.quality() for name, tally in tallies.items()}
        return Evaluation(count, length, math.exp(-total / length), self.oracle, tagging)


def evaluate(
    model: Model,
    data: Texts,
    *,
    tagged: SliceFiles = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Evaluation:
    """Perplexity over the full vocabulary, on every token of every sentence.

    Args:
        model: A model, its folder, or the name of a causal model on the Hugging Face hub.
        data: Sentences or graphs, or one string that names a file or a split.
        tagged: Files of a tagger's slices, for a model that reads binary slices.
        format, threads, device: The data's, if not as recognised; CPU threads; a torch device.

    Example:
        >>> result = semgraft.lm.evaluate("gpt2", ["It rained.", "The cat slept."])
        >>> result.sentences, result.perplexity > 1, result.oracle
        (2, True, False)
    """
    scorer = Scorer(open_model(model, device, threads), tagged)
    return scorer.summarise(scorer.score(data, format))
