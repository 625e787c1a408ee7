"""A masked language model, scored by pseudo-log-likelihood (Kauf and Ivanova 2023).

Each token is predicted from both sides, with itself and its word's later pieces masked.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.errors import InputError
from semgraft.lm.backbones.products import ROWS, with_products
from semgraft.lm.protocol import Advance, Measure, Precision, Summarise, TextModel, TokenScores
from semgraft.nn import hub
from semgraft.nn.batching import in_groups
from semgraft.slices.tokens import Tokenizer, Tokens

_NORM_AFTER_ATTENTION = ("bert", "camembert", "distilbert", "roberta", "xlm-roberta")
"""From their last norm but one on, no place reads another."""

Question = tuple[tuple[int, ...], int]
"""An input with its masks, and the place to predict."""


class MaskedModel(TextModel):
    masked = True

    def __init__(self, name: str | Path, device: torch.device) -> None:
        self.name, self.tokenizer = name, Tokenizer(name)
        network, report = hub.masked_model(name, output_loading_info=True)
        if report["missing_keys"] or self.tokenizer.backend.mask_token_id is None:
            cause = "is neither causal nor a complete masked language model"
            raise InputError(cause, "Choose a model that predicts tokens.", path=name)
        self.network: Any = network.to(device).eval().requires_grad_(False)
        positions = getattr(network.config, "max_position_embeddings", ROWS)
        self.window: int = min(positions, self.tokenizer.backend.model_max_length)

    def score_tokens(self, sentences: Sequence[Sequence[int]]) -> list[TokenScores]:
        raise hub.not_causal("a true probability").at(self.name)

    def distributions(self, ids: Sequence[int], first: int = 0) -> Iterator[Tensor]:
        raise hub.not_causal("predicting the next token").at(self.name)

    def check(self, text: str) -> None:
        self._encoded(text)

    def prepared(self, precision: Precision, start: bool = True) -> TextModel:
        view = copy.copy(super().prepared(precision))
        assert isinstance(view, MaskedModel)
        view.network = with_products(self.network, torch.float32)
        return view

    @torch.no_grad()
    def measure_texts(
        self, cuts: Sequence[Tokens], summarise: Summarise | None, explain: bool, advance: Advance
    ) -> list[Measure]:
        """Batches have one length, and so no padding. What two texts both ask is asked once."""
        found, done = [np.zeros(len(cut.ids)) for cut in cuts], 0
        inputs = [self._encoded(cut.text) for cut in cuts]
        order = sorted(range(len(cuts)), key=lambda text: len(inputs[text][0]))
        for _, texts in groupby(order, lambda text: len(inputs[text][0])):
            askers: dict[Question, list[tuple[int, int]]] = defaultdict(list)
            for text in texts:
                done += 1
                for token, question in enumerate(self._questions(*inputs[text])):
                    askers[question].append((text, token))
            for batch in in_groups(askers, lambda question: len(question[0]), ROWS):
                for question, log_probs in zip(batch, self._answers(batch).numpy(), strict=True):
                    for text, token in askers[question]:
                        found[text][token] = log_probs[cuts[text].ids[token]]
            advance(done / len(cuts))
        return [(TokenScores(log_probs), None) for log_probs in found]

    def _encoded(self, text: str) -> tuple[list[int], list[int | None]]:
        """The input, and the word of each of its tokens. Those around the text have none."""
        encoded = self.tokenizer.backend(text.strip(), verbose=False)
        if len(encoded.input_ids) > self.window:
            cause = f"a text is longer than the {self.window} tokens that this masked model reads"
            raise InputError(cause, "Score it a sentence or paragraph at a time.", excerpt=text)
        return encoded.input_ids, encoded.word_ids()

    def _questions(self, ids: list[int], words: list[int | None]) -> Iterator[Question]:
        mask = self.tokenizer.backend.mask_token_id
        for place, word in enumerate(words):
            if word is not None:
                pieces = words[place:].count(word)
                yield (*ids[:place], *[mask] * pieces, *ids[place + pieces :]), place

    def _answers(self, questions: list[Question]) -> Tensor:
        """`[questions, vocabulary]`. The last layers see only the places that are asked for."""
        ids, places = (
            torch.tensor(x, device=self.network.device) for x in zip(*questions, strict=True)
        )

        def keep_asked(module: object, inputs: object, output: Any) -> Any:
            if isinstance(output, Tensor):
                return output[range(len(ids)), places, None]
            output.last_hidden_state = keep_asked(module, inputs, output.last_hidden_state)

        cut = self.network.base_model
        if self.network.config.model_type in _NORM_AFTER_ATTENTION:
            cut = [each for each in cut.modules() if isinstance(each, nn.LayerNorm)][-2]
        with cut.register_forward_hook(keep_asked):
            logits: Tensor = self.network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        [asked] = logits.unbind(1)
        return asked.log_softmax(-1).cpu()
