"""Scoring text with any language model: the one pass behind perplexity and the whole bench."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, get_args

from semgraft.errors import InputError, log, unknown_name
from semgraft.graph import Graph
from semgraft.io.sheets import Record
from semgraft.lm.models import Model, open_model
from semgraft.lm.protocol import Advance, Columns, Floats, Precision, TokenScores
from semgraft.lm.texts import Texts, read_texts
from semgraft.lm.vocabulary import ENTROPY, Summariser
from semgraft.nn import hub
from semgraft.nn.batching import in_groups
from semgraft.slices.files import SliceFiles, read_tagged
from semgraft.slices.tokens import Tokens
from semgraft.store.progress import progress

PSEUDO = "pseudo-log-likelihood"

_SUMMED = ("surprisal", "structural", "lexical")
_TOKENS_AHEAD = 8192
"""The model gets this many at once, and may sort their sentences by length."""


class Extras(NamedTuple):
    """What is wanted besides each token's probability."""

    boundary: bool = False
    entropy: bool = False
    explain: bool = False
    """Columns that cost the model more, such as a stack model's trees."""
    top: int = 0
    """How many of the likeliest next words to list."""


class Scored(NamedTuple):
    graph: Graph
    tokens: Tokens
    scores: TokenScores

    @property
    def log_probs(self) -> Floats:
        return self.scores.log_probs


class Scorer:
    """A model, ready to score. `cached` keeps a frozen model's states for the next scorer."""

    def __init__(
        self,
        model: Model,
        device: str = "cpu",
        threads: int | None = None,
        precision: Precision = "float32",
        extras: Extras | None = None,
        tagged: SliceFiles = (),
        cached: bool = False,
        start: bool = True,
    ) -> None:
        if precision not in get_args(Precision):
            raise unknown_name("precision", precision, list(get_args(Precision)))
        self.model = open_model(model, device, threads).prepared(precision, start)
        files = read_tagged(tagged)
        self.reader = self.model.reader(files)
        self.extras, self._cached = extras or Extras(), cached
        self.oracle = files.oracle if files else self.model.oracle
        self._reads_slices = self.oracle or bool(files)
        if self.extras.boundary and self._reads_slices:
            log.info("a model that is given slices has no boundary correction")
        if self.extras.entropy or self.extras.top:
            self._require_raw_text()
            self.require_causal("a guess at the next word")

    def require_causal(self, purpose: str) -> None:
        if self.model.masked:
            raise hub.not_causal(purpose)

    def score(self, data: Texts, format: str | None = None) -> Iterator[Scored]:
        """Stream the sentences in their order."""
        read, done = self.reader.read(read_texts(data, format), data), 0
        for group in in_groups(read, lambda item: len(item[2]) + 1, _TOKENS_AHEAD):
            if done:  # A stream has no known end to draw a bar towards.
                log.info("scored %d sentences", done)
            done += len(group)
            graphs, cuts, sentences = zip(*group, strict=True)
            if self._reads_slices or self._cached:
                yield from map(Scored, graphs, cuts, self.model.score(sentences, self._cached))
            else:
                yield from map(Scored, graphs, cuts, self._measure(cuts, lambda share: None))

    def regions(self, texts: Sequence[Sequence[str]], task: str = "scoring") -> list[list[Record]]:
        """Each region's `pooled` columns and its number of `tokens`.

        A region comes with the space before it. A token belongs to the region where it starts.
        """
        self._require_raw_text()
        joined = ["".join(regions) for regions in texts]
        cuts = {text: self.model.tokenizer(text) for text in dict.fromkeys(joined)}
        with progress(task, 1000) as show:
            found = self._measure([*cuts.values()], lambda share: show(int(1000 * share), ""))
        columns = dict(zip(cuts, map(in_bits, found), strict=True))
        return [
            [
                pooled(columns[text], own) | {"tokens": len(own)}
                for own in _members(parts, cuts[text])
            ]
            for parts, text in zip(texts, joined, strict=True)
        ]

    def _measure(self, cuts: Sequence[Tokens], advance: Advance) -> list[TokenScores]:
        boundary, entropy, explain, top = self.extras
        boundary = boundary and not self.model.masked  # Its words are told where they end.
        wanted = boundary or entropy or top
        vocabulary = Summariser(self.model.tokenizer, entropy) if wanted else None
        summarise = vocabulary if boundary or entropy else None
        measures, found = self.model.measure_texts(cuts, summarise, explain, advance), []
        for cut, (scores, summaries) in zip(cuts, measures, strict=True):
            log_probs, columns = scores.log_probs, dict(scores.columns)
            if entropy and summaries is not None:
                columns = {"entropy": summaries[:-1, ENTROPY].tolist(), **columns}
            if top and vocabulary:
                rows = (row for block in self.model.distributions(cut.ids) for row in block)
                columns |= vocabulary.cloze(cut, log_probs, rows, top, boundary)
            if boundary and vocabulary and summaries is not None:
                shifts = vocabulary.boundary_shifts(cut, summaries)
                log_probs = log_probs + shifts
                if "lexical" in columns:
                    columns["lexical"] = (columns["lexical"] - shifts).tolist()
            found.append(TokenScores(log_probs, columns, scores.slices))
        return found

    def _require_raw_text(self) -> None:
        if self._reads_slices:
            cause = "this model is an oracle or reads a tagger's slices, and cannot score raw text"
            fix = (
                "Use a pretrained model, or one trained with --slices none, predicted or marginal."
            )
            raise InputError(cause, fix)


def in_bits(scores: TokenScores) -> Columns:
    """The tokens' `surprisal`, and the model's own columns."""
    columns = {"surprisal": (0.0 - scores.log_probs).tolist(), **scores.columns}
    for name in columns.keys() & {*_SUMMED, "entropy"}:
        columns[name] = [nats / math.log(2) for nats in columns[name]]
    return columns


def pooled(columns: Columns, tokens: Sequence[int]) -> Record:
    """A stretch of tokens has their summed surprisals, the last's tree and the first's rest."""
    record: Record = {}
    for name, column in columns.items():
        values = [column[token] for token in tokens]
        if name in _SUMMED:
            record[name] = math.fsum(values)
        elif name == "overturned":  # Each token takes its share of what the others leave.
            record[name] = 1.0 - math.prod(1 - share for share in values)
        else:
            record[name] = values[-1 if name == "tree" else 0] if values else None
    if "rank" in record:
        record["rank"] = record.pop("word_rank")
    return record


def _members(regions: Sequence[str], cut: Tokens) -> list[list[int]]:
    ends = list(accumulate(map(len, regions)))
    members: list[list[int]] = [[] for _ in regions]
    for token, (start, _) in enumerate(cut.spans):
        members[bisect_right(ends, start)].append(token)
    return members
