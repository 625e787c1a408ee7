"""A pretrained causal language model, seen as hidden states and an output embedding."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from semgraft.errors import InputError, log
from semgraft.lm.backbones.softmax import Output
from semgraft.nn import hub
from semgraft.nn.batching import in_batches
from semgraft.slices.tokens import Tokenizer

LAST = -1
"""The layer that feeds the output embedding."""

BATCH_TOKENS = 1024
_LONGEST_WINDOW = 2048
"""Longer windows cost more memory than a laptop has to spare."""


class Backbone(nn.Module):
    """Row `t` of a sentence's states has read the start token and the tokens before `t`."""

    _reads_start = True

    def __init__(self, name: str | Path, device: torch.device | str = "cpu") -> None:
        super().__init__()
        self.name = hub.absolute(name)
        self.network: Any = _load(name).to(device).eval().requires_grad_(False)
        self.tokenizer = Tokenizer(name)
        config = self.network.config.get_text_config()
        self.depth: int = config.num_hidden_layers
        positions = getattr(config, "max_position_embeddings", None) or _LONGEST_WINDOW
        self.window: int = min(positions, _LONGEST_WINDOW) if positions > 1 else _LONGEST_WINDOW
        self.vocabulary, self.width = self.embedding.shape
        if len(self.tokenizer.backend) > self.vocabulary:
            cause = "the tokenizer has more tokens than the model"
            raise InputError(cause, "Save the model with its own tokenizer.", path=name)
        self.start = self._start_token(config)

    def train(self, mode: bool = True) -> Backbone:
        """A frozen model never drops out, as its states may go into the cache."""
        return super().train(mode and self.embedding.requires_grad)

    @property
    def embedding(self) -> Tensor:
        """The output embedding, `[vocabulary, width]`."""
        weight: Tensor = self.network.get_output_embeddings().weight
        return weight

    @property
    def output(self) -> Output:
        return Output(self.embedding, getattr(self.network.get_output_embeddings(), "bias", None))

    @property
    def device(self) -> torch.device:
        return self.embedding.device

    @cached_property
    def fingerprint(self) -> str:
        return hub.fingerprint(self.network)

    @cached_property
    def linear_output(self) -> bool:
        """Whether the logits are the last states times the embedding. Some models rescale them."""
        ids = [self.start, self.vocabulary // 2]
        with torch.no_grad():
            ours = self.output.logits(self.states([ids])[0][0])
            return torch.allclose(ours, self.own_logits(ids), atol=1e-3, rtol=1e-4)

    def without_start(self) -> Backbone:
        """A view that reads a start token only if its tokenizer adds one."""
        view = copy.copy(self)
        view._reads_start = self.tokenizer.backend("a").input_ids[0] == self.start
        return view

    def layer(self, number: int | None) -> int:
        """A layer as `states` takes it. By default, the one that is two thirds of the way up."""
        number = round(self.depth * 2 / 3) if number is None else number
        if not 0 <= number <= self.depth:
            fix = f"Choose from 0, the input embedding, to {self.depth}."
            raise InputError(f"{self.name} has no layer {number}", fix)
        return LAST if number == self.depth else number

    def states(
        self, sentences: Sequence[Sequence[int]], layers: Sequence[int] = (LAST,)
    ) -> list[Tensor]:
        """Each sentence's states, `[layers, tokens, width]`.

        Layer 0 is the input embedding. Layers below the last are standardised, as their scales
        differ by orders of magnitude.
        """
        windows = [
            (at, *window) for at, ids in enumerate(sentences) for window in self.windows(ids)
        ]
        computed = in_batches(
            [inputs for _, inputs, _ in windows],
            lambda batch: self._run(batch, layers).unbind(1),
            len,
            BATCH_TOKENS,
            padding=BATCH_TOKENS // 32,
        )
        parts = [[self.embedding.new_zeros(len(layers), 0, self.width)] for _ in sentences]
        for (at, inputs, context), states in zip(windows, computed, strict=True):
            parts[at].append(states[:, context : len(inputs)])
        return [torch.cat(pieces, dim=1) for pieces in parts]

    def own_logits(self, ids: Sequence[int]) -> Tensor:
        """The logits of the model's own output layer, `[tokens, vocabulary]`."""
        pieces = []
        for inputs, context in self.windows(ids):
            batch = torch.tensor([inputs], device=self.device)
            pieces.append(self.network(input_ids=batch, use_cache=False).logits[0, context:])
        return torch.cat(pieces)

    def windows(self, ids: Sequence[int]) -> Iterator[tuple[list[int], int]]:
        """Windows of input, each with the number of its first places that are only context.

        They step by half a window from the start, so later text moves no earlier window.
        """
        inputs, done = [self.start, *ids][:-1], 0
        if inputs and not self._reads_start:
            yield [inputs.pop(0)], 0  # It serves for the first token's own score, and no other.
        while done < len(inputs):
            first = max(0, done - self.window // 2)
            yield inputs[first : first + self.window], done - first
            done = first + self.window

    def _run(self, inputs: list[list[int]], layers: Sequence[int]) -> Tensor:
        longest = max(map(len, inputs))
        # A causal model never looks right, so padding there needs no mask and no padding token.
        padded = [row + [self.start] * (longest - len(row)) for row in inputs]
        ids = torch.tensor(padded, device=self.device)
        output = self.network.base_model(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            use_cache=False,
            output_hidden_states=any(layer != LAST for layer in layers),
        )
        return torch.stack(
            [
                output.last_hidden_state
                if layer == LAST
                else nn.functional.layer_norm(output.hidden_states[layer], [self.width])
                for layer in layers
            ]
        )

    def _start_token(self, config: Any) -> int:
        for name in ("bos_token_id", "eos_token_id"):
            for owner in (self.tokenizer.backend, config):
                token = getattr(owner, name, None)
                if isinstance(token, int) and 0 <= token < self.vocabulary:
                    return token
        token = next(iter(self.tokenizer.backend("\n.", add_special_tokens=False).input_ids), 0)
        shown = self.tokenizer.decode([token])
        log.warning("%s has no start token, so sentences are scored after %r", self.name, shown)
        return token


def _load(name: str | Path) -> Any:
    from transformers.activations import NewGELUActivation

    network, report = hub.causal_model(name, output_loading_info=True)
    if report["missing_keys"] or not _is_causal(network):
        cause = "is not a complete causal language model"
        raise InputError(cause, "Choose a model that predicts the next token.", path=name)
    # The same function, in one pass over memory instead of eight.
    for parent in list(network.modules()):
        for key, child in parent.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(parent, key, nn.GELU(approximate="tanh"))
    return network


def _is_causal(network: Any) -> bool:
    """transformers also opens BERT and its kin as causal models, though they see both ways."""
    ids = torch.tensor([[1, 2], [1, 3]])
    with torch.no_grad():
        first = network.eval()(input_ids=ids, attention_mask=torch.ones_like(ids)).logits[:, 0]
    return torch.allclose(first[0], first[1], atol=1e-4, rtol=1e-4)
