"""The LSTM and the stack model, as every call of `lm` takes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from semgraft.lm.protocol import Floats, Measure, Summarise, TextModel, TokenScores, floats
from semgraft.lm.scratch.actions import Brackets, Join, states_of, together
from semgraft.lm.scratch.beam import Beam
from semgraft.lm.scratch.network import Network
from semgraft.lm.scratch.pieces import Pieces
from semgraft.lm.settings import ScratchSettings
from semgraft.nn.batching import in_batches
from semgraft.nn.checkpoints import load_weights, weights_file
from semgraft.nn.tensors import on
from semgraft.store.folder import StoredModel
from semgraft.store.migrations import merges
from semgraft.store.settings import resolve

_TOKENIZER_FILE, _JOINS_FILE = "tokenizer.json", "joins.json"

_PIECES_AT_ONCE = 4096
_ROWS_AT_ONCE = 192
_STACKS_AT_ONCE = 4096


class ScratchModel(TextModel):
    single_sentences = True

    def __init__(self, tokenizer: Pieces, network: Network) -> None:
        self.tokenizer: Pieces = tokenizer
        self.network, self.settings = network.eval(), network.settings
        self.summary: dict[str, Any] = {}
        """What training found, such as the `dev` score and the `kept_epoch`."""

    def files(self) -> dict[str, bytes]:
        return weights_file(self.network) | {
            _TOKENIZER_FILE: self.tokenizer.stored.encode(),
            _JOINS_FILE: msgspec.json.encode(self.network.joins),
        }


class LstmModel(ScratchModel):
    def score_tokens(self, sentences: Sequence[Sequence[int]]) -> list[TokenScores]:
        return in_batches(sentences, self._score, len, _PIECES_AT_ONCE)

    @torch.no_grad()
    def _score(self, sentences: list[Sequence[int]]) -> list[TokenScores]:
        network, states = self.network, together([*map(states_of, sentences)])
        targets = on(np.roll(states.piece, -1), network.embeddings)[:, None].split(_ROWS_AT_ONCE)
        blocks = zip(self._log_probs(network(states)), targets, strict=True)
        log_probs = floats(torch.cat([block.gather(1, own) for block, own in blocks]))[:, 0]
        firsts = np.flatnonzero(states.depth == 0)
        return [TokenScores(own[:-1]) for own in np.split(log_probs, firsts[1:])]

    @torch.no_grad()
    def distributions(self, ids: Sequence[int], first: int = 0) -> Iterator[Tensor]:
        for block in self._log_probs(self.network(together([states_of(ids)]))[first:]):
            yield block.cpu()

    def _log_probs(self, outputs: Tensor) -> Iterator[Tensor]:
        for block in outputs.split(_ROWS_AT_ONCE):
            yield self.network.piece_logits(block).log_softmax(1)


class StackModel(ScratchModel):
    _last: tuple[list[int], Beam] | None = None
    """Sampling asks for one prefix after another, and the beam goes on from the one before."""

    def with_beam(self, beam: int) -> StackModel:
        """The same weights, with a search of another width."""
        other = StackModel(self.tokenizer, self.network)
        width = resolve(ScratchSettings, {"beam": beam}).beam
        other.settings, other.summary = replace(self.settings, beam=width), self.summary
        return other

    def score_tokens(self, sentences: Sequence[Sequence[int]]) -> list[TokenScores]:
        return [scores for scores, _ in self.measure(sentences)]

    def measure(
        self,
        sentences: Sequence[Sequence[int]],
        summarise: Summarise | None = None,
        explain: bool = False,
    ) -> list[Measure]:
        order = sorted(range(len(sentences)), key=lambda number: list(sentences[number]))
        step, found = max(1, _STACKS_AT_ONCE // self.settings.beam), dict[int, Measure]()
        for numbers in (order[first : first + step] for first in range(0, len(order), step)):
            measures = self._search([sentences[n] for n in numbers], summarise, explain)
            found.update(zip(numbers, measures, strict=True))
        return [found[number] for number in range(len(sentences))]

    @torch.no_grad()
    def _search(
        self, sentences: list[Sequence[int]], summarise: Summarise | None, explain: bool
    ) -> list[Measure]:
        """Sentences that begin alike are one prefix of the beam, until they part."""
        beam = Beam(self.network, self.settings.beam, self._brackets if explain else None)
        lengths = np.array([*map(len, sentences)])
        firsts = np.cumsum(lengths) - lengths
        pieces = np.concatenate([np.asarray(ids, np.int64) for ids in sentences])
        updates, trees = np.zeros((3, len(pieces))), np.empty(len(pieces), object)
        summaries: list[list[Floats]] = [[] for _ in sentences]
        active, prefixes = np.arange(len(sentences)), np.zeros(len(sentences), np.int64)
        for place in range(lengths.max() + 1):
            if summarise:
                rows = floats(summarise(beam.distributions()))[prefixes]
                for number, row in zip(active, rows, strict=True):
                    summaries[number].append(row)
            if explain and place:
                trees[firsts[active] + place - 1] = np.array(beam.likeliest(), object)[prefixes]
            unread = lengths[active] > place
            if not unread.any():
                break
            active, at = active[unread], firsts[active[unread]] + place
            steps = prefixes[unread] * len(self.network.embeddings) + pieces[at]
            steps, step_of = np.unique(steps, return_inverse=True)
            going_on = np.zeros(len(steps), bool)
            going_on[step_of[lengths[active] + bool(summarise or explain) > place + 1]] = True
            update = beam.read(*np.divmod(steps, len(self.network.embeddings)), going_on)
            updates[:, at] = np.array(update)[:, step_of]
            prefixes = (np.cumsum(going_on) - 1)[step_of]
        measures: list[Measure] = []
        for first, length, own in zip(firsts, lengths, summaries, strict=True):
            log_probs, structural, overturned = updates[:, first : first + length]
            lexical = -log_probs - structural
            columns = {"structural": structural, "lexical": lexical, "overturned": overturned}
            if explain:
                columns["tree"] = trees[first : first + length]
            scores = TokenScores(log_probs, {name: x.tolist() for name, x in columns.items()})
            measures.append((scores, np.array(own) if summarise else None))
        return measures

    @torch.no_grad()
    def distributions(self, ids: Sequence[int], first: int = 0) -> Iterator[Tensor]:
        (read, beam), self._last = self._last or ([], None), None
        if beam is None or len(read) > first or read != list(ids[: len(read)]):
            read, beam = [], Beam(self.network, self.settings.beam)
        for place in range(len(read), len(ids)):
            if place >= first:
                yield beam.distributions()
            beam.read(np.zeros(1, np.int64), np.array([ids[place]]), np.ones(1, bool))
        self._last = list(ids), beam
        yield beam.distributions()

    @cached_property
    def _brackets(self) -> Brackets:
        return Brackets(self.tokenizer, self.network.joins)


def build(
    tokenizer: Pieces, joins: Sequence[Join], settings: ScratchSettings, device: torch.device
) -> ScratchModel:
    network = Network(len(tokenizer), joins, settings).to(device)
    return (StackModel if joins else LstmModel)(tokenizer, network)


def restore(stored: StoredModel, device: torch.device) -> ScratchModel:
    tokenizer = Pieces(stored.file(_TOKENIZER_FILE).read_text("utf-8"))
    joins = stored.json(_JOINS_FILE, list[Join])
    settings = replace(stored.settings(ScratchSettings), merge=merges(stored.recipe.settings))
    model = build(tokenizer, joins, settings, device)
    load_weights(model.network, stored)
    model.summary = stored.manifest.summary
    return model
