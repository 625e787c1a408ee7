"""Surprisal and entropy of raw text, from any model, by the quickest path that it allows."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, get_args

import numpy as np
import torch

from semgraft.errors import InputError, log, unknown_name
from semgraft.lm.bench.options import Precision
from semgraft.lm.bench.prefixes import PrefixScorer
from semgraft.lm.bench.summaries import ENTROPY, Summariser
from semgraft.lm.models.loading import Model, open_model
from semgraft.lm.models.pretrained import LanguageModel
from semgraft.lm.protocol import Floats, Measure, TokenScores
from semgraft.nn.batching import in_groups
from semgraft.nn.devices import computes_in_bfloat16
from semgraft.slices.tokens import Tokens
from semgraft.store.progress import progress

BITS_PER_NAT = 1 / math.log(2)

_WORTH_PREPARING = 500
"""Fewer tokens than this are scored before the weights could be laid out anew."""
_TOKENS_FOR_A_PASS = 80
"""What a pass over the weights for one sentence alone costs, counted in tokens."""
_TOKENS_AT_ONCE = 4096

Advance = Callable[[float], None]


class Measured(NamedTuple):
    """A word, a region or a sentence, in bits."""

    surprisal: float
    tokens: int
    entropy: float | None
    """That of its first token, before the token is seen."""
    structural: float | None
    overturned: float | None = None
    tree: str | None = None
    """The likeliest partial tree after its last token."""


class Meter:
    def __init__(
        self,
        model: Model,
        precision: Precision = "float32",
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        if precision not in get_args(Precision):
            raise unknown_name("precision", precision, list(get_args(Precision)))
        self.model, self.precision = open_model(model, device, threads), precision
        fix = "Use a pretrained model, or one trained with --slices none, predicted or marginal."
        if self.model.oracle:
            cause = "is an oracle: it reads each word's gold graph, and cannot score raw text"
            name = "the model" if model is self.model else model
            raise InputError(cause, fix, path=name)
        self.model.score_tokens([])  # A model that needs a tagger's slices says so here.
        if precision != "float32" and self._sharing is None:
            log.warning("only a plain pretrained transformer runs in bfloat16; using float32")
            self.precision = "float32"

    def regions(
        self,
        texts: Sequence[Sequence[str]],
        boundary: bool = False,
        entropy: bool = False,
        task: str = "scoring",
        explain: bool = False,
    ) -> list[list[Measured]]:
        """A text is its regions joined by spaces. A token belongs to the region where it starts."""
        joined = [" ".join(filter(None, regions)) for regions in texts]
        cuts = {text: self.model.tokenizer(text) for text in dict.fromkeys(joined)}
        with progress(task, 1000) as show:
            found = self.tokens(
                [*cuts.values()],
                boundary,
                entropy,
                explain,
                lambda share: show(int(1000 * share), ""),
            )
        scores = dict(zip(cuts, found, strict=True))
        return [
            _by_region(regions, cuts[text], scores[text])
            for regions, text in zip(texts, joined, strict=True)
        ]

    def tokens(
        self,
        cuts: Sequence[Tokens],
        boundary: bool = False,
        entropy: bool = False,
        explain: bool = False,
        advance: Advance = lambda share: None,
    ) -> list[TokenScores]:
        """The model's scores, in nats. With `entropy` they have a column of that name."""
        summariser = self._summariser if boundary or entropy else None
        sentences = [cut.ids for cut in cuts]
        passes = len(sentences) if summariser else 0
        many = sum(map(len, sentences)) + passes * _TOKENS_FOR_A_PASS >= _WORTH_PREPARING
        found: list[Measure]
        if (many or self.precision != "float32") and self._sharing:
            shared = self._sharing.score(sentences, summariser, advance)
            found = [(TokenScores(log_probs), summaries) for log_probs, summaries in shared]
        else:
            found = self._in_groups(sentences, summariser, explain, advance)
        results = []
        for cut, (scores, summaries) in zip(cuts, found, strict=True):
            if entropy and summaries is not None:
                columns = {"entropy": summaries[:-1, ENTROPY].tolist(), **scores.columns}
                scores = TokenScores(scores.log_probs, columns)
            if boundary and summaries is not None:
                scores = _shifted(scores, self._summariser.boundary_shifts(cut, summaries))
            results.append(scores)
        return results

    @cached_property
    def _summariser(self) -> Summariser:
        return Summariser(self.model.tokenizer)

    @cached_property
    def _sharing(self) -> PrefixScorer | None:
        if not (isinstance(self.model, LanguageModel) and self.model.plain):
            return None
        if self.precision != "float32" and not computes_in_bfloat16(self.model.backbone.device):
            log.warning("this processor has no bfloat16, and is quicker in float32; using that")
            self.precision = "float32"
        return PrefixScorer.open(self.model.backbone, getattr(torch, self.precision))

    def _in_groups(
        self,
        sentences: list[list[int]],
        summariser: Summariser | None,
        explain: bool,
        advance: Advance,
    ) -> list[Measure]:
        found: list[Measure] = []
        for group in in_groups(sentences, len, _TOKENS_AT_ONCE):
            found += self.model.measure(group, summariser, explain)
            advance(len(found) / len(sentences))
        return found


def overturned_by(shares: Iterable[float]) -> float:
    """What several tokens overturn together: each takes its share of what the others leave."""
    return 1 - math.prod(1 - share for share in shares)


def _shifted(scores: TokenScores, shifts: Floats) -> TokenScores:
    columns = dict(scores.columns)
    if "lexical" in columns:
        columns["lexical"] = (np.array(columns["lexical"]) - shifts).tolist()
    return TokenScores(scores.log_probs + shifts, columns)


def _by_region(regions: Sequence[str], cut: Tokens, scores: TokenScores) -> list[Measured]:
    ends = list(accumulate(len(region) + 1 if region else 0 for region in regions))
    members: list[list[int]] = [[] for _ in regions]
    for token, (start, _) in enumerate(cut.spans):
        members[bisect_right(ends, start)].append(token)
    entropy, structural = scores.columns.get("entropy"), scores.columns.get("structural")
    overturned, trees = scores.columns.get("overturned"), scores.columns.get("tree")
    log_probs = scores.log_probs.tolist()
    return [
        Measured(
            BITS_PER_NAT * sum(-log_probs[token] for token in own),
            len(own),
            BITS_PER_NAT * entropy[own[0]] if entropy and own else None,
            BITS_PER_NAT * sum(structural[token] for token in own) if structural else None,
            overturned_by(overturned[token] for token in own) if overturned else None,
            trees[own[-1]] if trees and own else None,
        )
        for own in members
    ]
