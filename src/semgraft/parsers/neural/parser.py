"""The encoder and a scorer as one parser. Its folder holds all of it, so it opens offline."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, cast, get_args

import msgspec
import torch
from safetensors.torch import save
from torch import nn

from semgraft.errors import InputError, unknown_name
from semgraft.formats import LOGICAL_FORMS
from semgraft.graph import Graph
from semgraft.nn.batching import by_length
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.devices import use_device
from semgraft.parsers.neural.encoder import CONFIG_FILE, TOKENIZER_FILE, Encoder
from semgraft.parsers.neural.frames import GraphTables
from semgraft.parsers.neural.graphs import GraphScorer
from semgraft.parsers.neural.settings import Decoder, Settings
from semgraft.parsers.neural.trees import TreeScorer, TreeTables
from semgraft.parsers.protocols import TABLES_FILE, as_sentences
from semgraft.runs.folder import StoredModel
from semgraft.text.words import Words

MAX_CHARACTERS = 20_000

_BATCH_PIECES = 1024
_BATCH_CHARACTERS = 8000

Tables = TreeTables | GraphTables


class NeuralParser:
    def __init__(self, encoder: Encoder, tables: Tables, settings: Settings) -> None:
        self.encoder = encoder
        self.scorer = (
            TreeScorer(tables, encoder.width, settings)
            if isinstance(tables, TreeTables)
            else GraphScorer(tables, encoder.width, settings)
        )
        self.network = nn.ModuleDict({"encoder": encoder, "scorer": self.scorer}).eval()
        self.notation = "conllu" if isinstance(tables, TreeTables) else _notation(tables)
        """What its graphs are written in unless the user chooses."""

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> NeuralParser:
        tables: Tables = stored.json(TABLES_FILE, cast(Any, Tables))
        config, cutter = (
            stored.file(name).read_text("utf-8") for name in (CONFIG_FILE, TOKENIZER_FILE)
        )
        encoder = Encoder.untrained(config, cutter, spacing=isinstance(tables, GraphTables))
        parser = cls(encoder, tables, stored.settings(Settings))
        load_weights(parser.network.state_dict(), stored)
        parser.network.to(use_device(device))
        return parser

    def files(self) -> dict[str, bytes]:
        weights = {name: value.cpu() for name, value in self.network.state_dict().items()}
        tables = msgspec.json.encode(self.scorer.tables, order="deterministic")
        return {**self.encoder.files(), TABLES_FILE: tables, WEIGHTS_FILE: save(weights)}

    def use_decoder(self, name: str) -> None:
        """Choose among projective, mh4, unrestricted and composer."""
        if name not in get_args(Decoder):
            raise unknown_name("decoder", name, [*get_args(Decoder)])
        if not isinstance(self.scorer, TreeScorer):
            raise InputError("this model parses graphs, not trees", "Leave out --decoder.")
        if name == "composer" and self.scorer.composer is None:
            raise InputError("this model has no Composer", "Train with --set decoder=composer.")
        self.scorer.decoder = name

    def use_int8(self) -> None:
        """Multiply the encoder's matrices in 8 bits, on a CPU."""
        if not self.encoder.shapes.weight.is_cpu:
            raise InputError("8-bit inference runs on a CPU only", "Leave out --device or --int8.")
        with warnings.catch_warnings(action="ignore"):
            weights = {nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
            torch.ao.quantization.quantize_dynamic(self.encoder.model, weights, inplace=True)

    @torch.no_grad()
    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        """One graph for each raw sentence, anchored in the text as it was given."""
        texts = as_sentences(sentences)
        words = [Words(text, [], []) for text in texts]
        sizes = {at: len(text) for at, text in enumerate(texts) if len(text) <= MAX_CHARACTERS}
        for batch in _batches(sizes, _BATCH_CHARACTERS):
            for at, cut in zip(batch, self.scorer.split([texts[at] for at in batch]), strict=True):
                words[at] = cut
        return self._parse(words)

    def parse_tokens(self, sentences: Sequence[Sequence[str]]) -> list[Graph]:
        """One graph for each list of tokens."""
        if any(isinstance(tokens, str) for tokens in sentences):
            raise TypeError("parse_tokens() takes a list of tokens for each sentence")
        return self.parse_words([*map(Words.of_tokens, sentences)])

    def parse_words(self, sentences: Sequence[Words]) -> list[Graph]:
        if isinstance(self.scorer, GraphScorer):
            return self.parse([words.text for words in sentences])
        return self._parse(sentences)

    @torch.no_grad()
    def _parse(self, sentences: Sequence[Words]) -> list[Graph]:
        graphs, sizes = {}, {}
        for at, words in enumerate(sentences):
            if reason := self._refusal(words):
                graphs[at] = Graph(words.text, meta=(("refused", reason),))
            else:
                sizes[at] = self.encoder.length(words)
        for batch in _batches(sizes, _BATCH_PIECES):
            chosen = [sentences[at] for at in batch]
            graphs.update(
                zip(batch, self.scorer.predict(self.encoder(chosen), chosen), strict=True)
            )
        return [graphs[at] for at in range(len(sentences))]

    def _refusal(self, words: Words) -> str:
        for count, what, limit in (
            (len(words.text), "characters", MAX_CHARACTERS),
            (len(words.forms), "tokens", self.scorer.longest),
        ):
            if count > limit:
                return f"it has {count:,} {what}, past the limit of {limit:,}; split it"
        return "" if words.forms else "it has no words"


def _notation(tables: GraphTables) -> str:
    learned = str(tables.meta.get("notation"))
    return learned if learned in LOGICAL_FORMS else "mrp"


def _batches(sizes: dict[int, int], budget: int) -> Iterator[list[int]]:
    """Keys of like size, as many as fit the budget once they are padded."""
    keys = list(sizes)
    return ([keys[at] for at in batch] for batch in by_length([*sizes.values()], budget))
