"""What DEAR and LEAR share: a Composer and a Solver over tagged words, trained by REINFORCE."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import torch

from semgraft.graph import Graph
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.optimisers import Adadelta, take_step
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.logical.lexicon import Tagged
from semgraft.parsers.sentences import parse_in_batches, refused, too_long
from semgraft.parsers.torch_training import ParserLearner
from semgraft.store.folder import StoredModel

_BATCH_WORDS = 768
_BATCH_PAIRS = 30_000


class TaggedParser:
    """A network has `tables` with a `tagger`, `settings` and a `solver`."""

    PARTS: ClassVar[tuple[Any, Any, Any]]
    """The types of the network, and of the tables and settings that it is built from."""

    def __init__(self, network: Any) -> None:
        self.network, self.tables = network, network.tables

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> Self:
        build, tables, settings = cls.PARTS
        network = build(stored.json(TABLES_FILE, tables), stored.settings(settings))
        load_weights(network, stored)
        return cls(network.to(use_device(device)))

    @torch.inference_mode()
    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return parse_in_batches(sentences, self._tag, self.parse_batch, _cost, budget=_BATCH_WORDS)

    def parse_batch(self, batch: list[Tagged]) -> Iterable[Graph]:
        raise NotImplementedError

    def _tag(self, sentence: str) -> Tagged | Graph:
        if refusal := too_long(sentence):
            return refusal
        tagged: Tagged = self.tables.tagger.tag(sentence)
        return tagged if tagged.nodes else refused(sentence, "it has no content word")


def _cost(tagged: Tagged) -> float:
    """In words. A long sentence counts by its pairs of words."""
    words = len(tagged.nodes)
    return max(words, words**2 * _BATCH_WORDS / _BATCH_PAIRS)


class ReinforceLearner(ParserLearner):
    """The Solver's weights have their own learning rate, and are clipped apart from the rest."""

    def __init__(self, parser: TaggedParser) -> None:
        self.parser, self.module, self.tables = parser, parser.network, parser.tables
        settings = self.settings = self.module.settings
        solver = [*self.module.solver.parameters()]
        others = [p for p in self.module.parameters() if not any(p is own for own in solver)]
        groups = [
            {"params": others, "lr": settings.composer_rate},
            {"params": solver, "lr": settings.solver_rate},
        ]
        self.optimiser = (
            torch.optim.Adam(groups, weight_decay=settings.weight_decay, fused=True)
            if settings.optimiser == "adam"
            else Adadelta(groups, weight_decay=settings.weight_decay)
        )

    def update(self, done: float) -> None:
        factor = 1 - done if self.settings.rate_decay else 1
        take_step(self.optimiser, factor, self.settings.clip, entrywise=True)
