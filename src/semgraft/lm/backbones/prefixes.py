"""Scoring with a pretrained transformer, each shared prefix once.

The sentences go in as a trie. A node has its depth for its position and attends to its ancestors
alone, so its state is the one that it has in any of its sentences.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from semgraft.lm.backbones import Backbone
from semgraft.lm.backbones.products import ROWS, OutputProduct, with_products
from semgraft.lm.backbones.softmax import log_sum
from semgraft.lm.protocol import Advance, Floats, Measure, Summarise, TokenScores

_ROWS_IN_CACHE = 4
_NODES_AT_ONCE = 64
_WHOLE_ROWS = 256
"""This many whole distributions are held at once."""
_LOCAL_ATTENTION = ("sliding_window", "window_size", "attention_chunk_size")
_TYPICAL_TEXT = "When the rain had stopped, she walked to the old station and asked for a ticket."


@dataclass
class Trie:
    """A node for each distinct prefix, in depth-first order."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)
    """The nodes of each sequence, by the sequence's number."""

    @property
    def branches(self) -> bool:
        return self.depths[-1] < len(self.depths) - 1

    def ancestry(self) -> NDArray[np.bool_]:
        """`[nodes, nodes]`: whether the column is the row itself or lies on the way to it."""
        visible = np.zeros((len(self.tokens), len(self.tokens)), bool)
        for path in self.paths.values():
            visible[np.ix_(path, path)] = True
        return np.tril(visible)

    def add(self, number: int, sequence: Sequence[int], shared: list[int]) -> list[int]:
        """Add a sequence whose first nodes, `shared`, are there already. Returns its path."""
        first_new = len(self.tokens)
        self.tokens += sequence[len(shared) :]
        self.depths += range(len(shared), len(sequence))
        self.paths[number] = [*shared, *range(first_new, len(self.tokens))]
        return self.paths[number]


def pack(sequences: Sequence[list[int]], limit: int) -> Iterator[Trie]:
    """Tries that hold every sequence once. One that branches has `limit` nodes at most.

    In sorted order, a sequence shares its longest prefix with the one just before it.
    """
    trie = Trie()
    previous: list[int] = []
    path: list[int] = []
    for number in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[number]
        shared = common_length(previous, sequence)
        size = len(trie.tokens) + len(sequence) - shared
        # A long prefix is worth a larger trie, as the next one would have to compute it again.
        if trie.paths and shared < len(sequence) and size > min(limit, max(ROWS, 2 * shared)):
            yield trie
            trie, shared = Trie(), 0
        previous, path = sequence, trie.add(number, sequence, path[:shared])
    if trie.paths:
        yield trie


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class PrefixScorer:
    """Use `open`, which tries the architecture first."""

    def __init__(self, backbone: Backbone, dtype: torch.dtype, linear: bool) -> None:
        """With `linear`, the logits are taken to be the last states times the embedding."""
        network, self._backbone = backbone.network, backbone
        self._network = with_products(network, dtype, kept=network.get_output_embeddings())
        self._output: OutputProduct | None = None
        if linear:
            exact, text = dtype == torch.float32, backbone.tokenizer(_TYPICAL_TEXT).ids
            typical = None if exact else backbone.states([text])[0][0].mean(0)
            self._output = OutputProduct(network, dtype, typical)
        # Local attention counts places in the input, so a trie must fit into its reach.
        config = network.config.get_text_config()
        reaches = [getattr(config, name, None) for name in _LOCAL_ATTENTION]
        self._limit = min([backbone.window, *(n for n in reaches if isinstance(n, int) and n > 0)])

    @classmethod
    @torch.no_grad()
    def open(cls, backbone: Backbone, dtype: torch.dtype) -> PrefixScorer | None:
        """None for a model that reads a trie wrongly, as recurrent ones and ALiBi do."""
        words = [backbone.vocabulary * step // 11 for step in range(1, 11)]
        sequences = [[backbone.start, *words[:6]], [backbone.start, words[0], *words[6:]]]
        [trie], ids = pack(sequences, ROWS), torch.tensor(sequences[1:], device=backbone.device)
        alone = backbone.network(input_ids=ids, use_cache=False).logits[0].log_softmax(-1)
        for linear in (True, False):
            with suppress(Exception):  # Each architecture refuses a mask in its own way.
                scorer = cls(backbone, torch.float32, linear)
                [blocks] = scorer._logits(trie, trie.paths[1], ROWS)
                if torch.allclose(torch.cat([*blocks], 1).log_softmax(-1), alone, atol=1e-3):
                    return scorer if dtype == torch.float32 else cls(backbone, dtype, linear)
        return None

    @torch.no_grad()
    def score(
        self, sentences: Sequence[Sequence[int]], summarise: Summarise | None, advance: Advance
    ) -> list[Measure]:
        inputs, targets, owners = [], [], []
        for number, sentence in enumerate(sentences):
            # Only a summary needs the state after the last token, so a stand-in follows it then.
            wanted = [*sentence, self._backbone.start] if summarise else list(sentence)
            done = 0
            for window, context in self._backbone.windows(wanted):
                inputs.append(window)
                targets.append(wanted[done : done + len(window) - context])
                owners.append(number)
                done += len(targets[-1])
        found: dict[int, Floats] = {}
        for trie in pack(inputs, self._limit):
            found |= self._score_trie(trie, targets, summarise)
            advance(len(found) / len(inputs))
        parts: list[list[Floats]] = [[] for _ in sentences]
        for window_number, owner in enumerate(owners):
            parts[owner].append(found[window_number])
        tables = (np.concatenate(own) if own else np.zeros((0, 1)) for own in parts)
        if summarise:
            return [(TokenScores(table[:-1, 0]), table[:, 1:]) for table in tables]
        return [(TokenScores(table[:, 0]), None) for table in tables]

    def _score_trie(
        self, trie: Trie, targets: list[list[int]], summarise: Summarise | None
    ) -> dict[int, Floats]:
        """For each window, `[targets, 1 + summaries]`. Its targets belong to its last nodes."""
        asked = {number: path[-len(targets[number]) :] for number, path in trie.paths.items()}
        rows, row_of = np.unique(np.concatenate(list(asked.values())), return_inverse=True)
        words = np.concatenate([targets[number] for number in asked])
        logits, sums, summaries = np.empty(len(words)), list[Tensor](), list[Tensor]()
        step = _WHOLE_ROWS if summarise else ROWS
        for number, blocks in enumerate(self._logits(trie, rows.tolist(), step)):
            parts, kept, first = [], [], 0
            for block in map(Tensor.cpu, blocks):
                here = (
                    (row_of // step == number) & (words >= first) & (words < first + block.shape[1])
                )
                logits[here] = block.numpy()[row_of[here] % step, words[here] - first]
                parts.append(torch.cat([*map(log_sum, block.split(_NODES_AT_ONCE))]))
                kept += [block.split(_ROWS_IN_CACHE)] if summarise else []
                first += block.shape[1]
            sums.append(torch.stack(parts).logsumexp(0))
            if summarise:
                whole = (torch.cat(few, 1).log_softmax(-1) for few in zip(*kept, strict=True))
                summaries += map(summarise, whole)
        table = (logits - torch.cat(sums).numpy()[row_of])[:, None]
        if summarise:
            table = np.column_stack([table, torch.cat(summaries).numpy()[row_of]])
        ends = np.cumsum([len(nodes) for nodes in asked.values()])
        return dict(zip(asked, np.split(table, ends[:-1]), strict=True))

    def _logits(self, trie: Trie, rows: list[int], step: int) -> Iterator[Iterable[Tensor]]:
        """For `step` of the nodes at a time, the logits of each stretch of the vocabulary."""
        ids = torch.tensor([trie.tokens], device=self._backbone.device)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "use_cache": False}
        if trie.branches:
            hidden = torch.from_numpy(~trie.ancestry()).to(ids.device)
            inputs["attention_mask"] = (hidden * torch.finfo(torch.float32).min)[None, None]
            inputs["position_ids"] = ids.new_tensor([trie.depths])
        with _NearAttention(hidden) if trie.branches and ids.is_cpu else nullcontext():
            if self._output is None:
                return ([own] for own in self._network(**inputs).logits[0, rows].split(step))
            states = self._network.base_model(**inputs).last_hidden_state[0, rows]
        return map(self._output.logits, states.split(step))


class _NearAttention(torch.overrides.TorchFunctionMode):
    """Attention in a trie, for a few nodes at a time over the few that they can see."""

    def __init__(self, hidden: Tensor) -> None:
        self._keys = [(~rows.all(0)).nonzero()[:, 0] for rows in hidden.split(_NODES_AT_ONCE)]

    def __torch_function__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = dict(kwargs or {})
        if call is not scaled_dot_product_attention or options.get("attn_mask") is None:
            return call(*args, **options)
        (queries, keys, values), mask = args, options.pop("attn_mask")
        stretches = queries.split(_NODES_AT_ONCE, 2), mask.split(_NODES_AT_ONCE, 2), self._keys
        parts = [
            call(own, keys[:, :, seen], values[:, :, seen], visible[..., seen], **options)
            for own, visible, seen in zip(*stretches, strict=True)
        ]
        return torch.cat(parts, 2)
