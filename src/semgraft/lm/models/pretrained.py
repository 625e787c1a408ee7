"""A pretrained language model, plain or with a trained head."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from semgraft.errors import InputError, log
from semgraft.lm.backbones import LAST, Backbone
from semgraft.lm.backbones.batches import Batch, BatchLoader
from semgraft.lm.backbones.prefixes import PrefixScorer
from semgraft.lm.heads import head_class
from semgraft.lm.heads.baseline import DISTRIBUTION_ROWS
from semgraft.lm.protocol import (
    Advance,
    Measure,
    Precision,
    Summarise,
    TextModel,
    TokenScores,
    floats,
)
from semgraft.lm.sentences import Inventory, Reader, Sentence
from semgraft.lm.settings import Design, Settings
from semgraft.nn.checkpoints import WEIGHTS_FILE, learned_weights
from semgraft.nn.devices import computes_in_bfloat16
from semgraft.slices.files import TaggedSlices
from semgraft.slices.relatives import NEWEST_RULES
from semgraft.slices.tokens import Tokens

INVENTORY_FILE = "inventory.json"

_WORTH_PREPARING = 500
"""Fewer tokens than this are scored before the weights could be laid out anew."""
_TOKENS_FOR_A_PASS = 80
"""What a pass over the weights for one sentence alone costs, counted in tokens."""


class LanguageModel(nn.Module, TextModel):
    """What `load` and `train` return."""

    def __init__(
        self, backbone: Backbone, design: Design, settings: Settings, inventory: Inventory
    ) -> None:
        super().__init__()
        self.backbone, self.tokenizer = backbone, backbone.tokenizer
        self.design, self.settings, self.inventory = design, settings, inventory
        self.slice_rules = settings.slice_rules or NEWEST_RULES
        """The version of the rules by which it learned slices, and by which it reads them."""
        head = head_class(design.slices, design.tagged, settings.control)
        self.head = head(backbone.width, settings, inventory).to(backbone.device)
        self.oracle, self.slice_names = head.oracle, self.head.slice_names
        middle = backbone.layer(settings.layer) if head.reads_middle_layer else LAST
        self.layers = list(dict.fromkeys([middle, LAST]))
        self.summary: dict[str, Any] = {}
        """What training found, such as the `dev` score and the `kept_epoch`."""
        self.eval()

    def prepared(self, precision: Precision, start: bool = True) -> TextModel:
        """A view of the same weights, so that their second layout goes when the scorer does."""
        view = copy.copy(self)
        if not start:
            view._modules = self._modules | {"backbone": self.backbone.without_start()}
        if precision == "float32":
            return view
        if not computes_in_bfloat16(self.backbone.device):
            log.warning("this processor has no bfloat16, and is quicker in float32; using that")
            return view
        view.precision = precision
        if view._sharing is None:
            view.precision = super().prepared(precision).precision
        return view

    def measure_texts(
        self, cuts: Sequence[Tokens], summarise: Summarise | None, explain: bool, advance: Advance
    ) -> list[Measure]:
        work = sum(len(cut.ids) + _TOKENS_FOR_A_PASS * bool(summarise) for cut in cuts)
        if (work >= _WORTH_PREPARING or self.precision != "float32") and self._sharing:
            return self._sharing.score([cut.ids for cut in cuts], summarise, advance)
        return super().measure_texts(cuts, summarise, explain, advance)

    @cached_property
    def _sharing(self) -> PrefixScorer | None:
        """Only a head without weights leaves the backbone's scores as they are."""
        if any(True for _ in self.head.parameters()):
            return None
        return PrefixScorer.open(self.backbone, getattr(torch, self.precision))

    def score_tokens(self, sentences: Sequence[Sequence[int]]) -> list[TokenScores]:
        self._require_plain_text()
        return self.score([*map(Sentence, sentences)])

    @torch.no_grad()
    def score(self, sentences: Sequence[Sentence], cached: bool = False) -> list[TokenScores]:
        if not self.backbone.linear_output:
            return [self._rescaled_scores(sentence.ids) for sentence in sentences]
        order = [at for at, sentence in enumerate(sentences) if len(sentence)]
        order.sort(key=lambda at: len(sentences[at]))  # To spare padding.
        loader, found = self.feed(cached), list[TokenScores]()
        loader.prepare(sentences)
        for batch in loader.batches(sentences[at] for at in order):
            scores = self.head.scores(batch, self.backbone.output)
            found += [scores[rows] for rows in batch.rows]
        placed = dict(zip(order, found, strict=True))
        return [placed.get(at, TokenScores(np.zeros(0))) for at in range(len(sentences))]

    def _rescaled_scores(self, ids: Sequence[int]) -> TokenScores:
        """For a plain model whose logits are not its last states times the embedding."""
        log_probs = torch.cat([*self.distributions(ids)])
        return TokenScores(floats(log_probs[range(len(ids)), list(ids)]))

    @torch.no_grad()
    def distributions(self, ids: Sequence[int], first: int = 0) -> Iterator[Tensor]:
        if self.backbone.linear_output:
            blocks = self.head.distributions(self.batch_after(ids), self.backbone.output, first)
        else:
            logits = self.backbone.own_logits([*ids, 0])[first:]
            blocks = (block.log_softmax(-1) for block in logits.split(DISTRIBUTION_ROWS))
        yield from (block.cpu() for block in blocks)

    @torch.no_grad()
    def joint_after(self, ids: Sequence[int]) -> Tensor:
        if not self.slice_names:
            return super().joint_after(ids)
        return self.head.last_joint(self.batch_after(ids), self.backbone.output).cpu()

    def batch_after(self, ids: Sequence[int]) -> Batch:
        """The prefix, and a last token that stands for whichever comes next."""
        self._require_plain_text()
        return self.feed().batch([Sentence([*ids, 0])])

    def _require_plain_text(self) -> None:
        if self.oracle or self.design.tagged:
            raise InputError(
                "this model needs the slice of the next token, so it cannot continue plain text",
                "Use a model trained with --slices marginal, predicted or none.",
            )

    def feed(self, cached: bool = False, negative_samples: int = 0) -> BatchLoader:
        cached = cached and not self.design.finetune
        return BatchLoader(self.backbone, self.layers, cached, negative_samples)

    def reader(self, tagged: TaggedSlices | None = None) -> Reader:
        """Its sentences hold gold slices only if this is an oracle."""
        if tagged and not self.head.reads_bits:
            return super().reader(tagged)
        if self.design.tagged and not tagged:
            fix = "Give that tagger's slices of these sentences with --tagged FILE."
            raise InputError("this model was trained on a tagger's slices", fix)
        if tagged:
            tagged.warn_unless(self.slice_rules)
        numbers = {label: number for number, label in enumerate(self.inventory.labels)}
        labels = numbers if self.head.reads_labels else None
        return Reader(self.tokenizer, self.oracle, labels, tagged, rules=self.slice_rules)

    def weights(self) -> dict[str, Tensor]:
        """The head, and the language model too if it is being tuned."""
        head = self.head.state_dict(prefix="head.")
        return learned_weights(self) | {name: value.cpu() for name, value in head.items()}

    def files(self) -> dict[str, bytes]:
        inventory = msgspec.json.encode(self.inventory)
        return {WEIGHTS_FILE: save(self.weights()), INVENTORY_FILE: inventory}
