"""Scoring with a pretrained transformer, each shared prefix once.

The sentences go in as a trie. A node has its depth for its position and attends to its ancestors
alone, so its state is the one that it has in any of its sentences.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semgraft.lm.backbones.pretrained import Backbone
from semgraft.lm.backbones.products import ROWS, OutputProduct, with_products
from semgraft.lm.protocol import Advance, Floats, Measure, Summarise, TokenScores

_ROWS_IN_CACHE = 4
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

    def __init__(self, backbone: Backbone, dtype: torch.dtype) -> None:
        layer = backbone.network.get_output_embeddings()
        self._start, self._windows, self._device = backbone.start, backbone.windows, backbone.device
        self._network = with_products(backbone.network, dtype, kept=layer)
        self._output: OutputProduct | None = None
        if backbone.linear_output:
            states = backbone.states([backbone.tokenizer(_TYPICAL_TEXT).ids])[0][0]
            self._output = OutputProduct(layer, states.mean(0), dtype)
        # Local attention counts places in the input, so a trie must fit into its reach.
        config = backbone.network.config.get_text_config()
        reaches = [getattr(config, name, None) for name in _LOCAL_ATTENTION]
        self._limit = min([backbone.window, *(n for n in reaches if isinstance(n, int) and n > 0)])

    @classmethod
    @torch.no_grad()
    def open(cls, backbone: Backbone, dtype: torch.dtype) -> PrefixScorer | None:
        """None for a model that reads a trie wrongly, as recurrent ones and ALiBi do."""
        words = [backbone.vocabulary * step // 11 for step in range(1, 11)]
        sequences = [[backbone.start, *words[:6]], [backbone.start, words[0], *words[6:]]]
        [trie] = pack(sequences, ROWS)
        device, network = backbone.device, backbone.network
        alone = network(input_ids=torch.tensor(sequences[1:], device=device), use_cache=False)
        try:
            packed = network(**_inputs(trie, device)).logits[:, trie.paths[1]]
            if not torch.allclose(packed.log_softmax(-1), alone.logits.log_softmax(-1), atol=1e-3):
                return None
            scorer = cls(backbone, dtype)
            next(scorer._distributions(trie))
        except (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return None  # Each architecture has its own way of refusing a mask or positions.
        return scorer

    @torch.no_grad()
    def score(
        self, sentences: Sequence[Sequence[int]], summarise: Summarise | None, advance: Advance
    ) -> list[Measure]:
        inputs, targets, owners = [], [], []
        for number, sentence in enumerate(sentences):
            # Only a summary needs the state after the last token, so a stand-in follows it then.
            wanted = [*sentence, self._start] if summarise else list(sentence)
            done = 0
            for window, context in self._windows(wanted):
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
        log_probs, summaries, first = np.empty(len(words)), [], 0
        for block in self._distributions(trie, rows.tolist()):
            here = (row_of >= first) & (row_of < first + len(block))
            log_probs[here] = block.numpy()[row_of[here] - first, words[here]]
            summaries.append(summarise(block) if summarise else block.new_empty(len(block), 0))
            first += len(block)
        table = np.column_stack([log_probs, torch.cat(summaries).numpy()[row_of]])
        ends = np.cumsum([len(nodes) for nodes in asked.values()])
        return dict(zip(asked, np.split(table, ends[:-1]), strict=True))

    def _distributions(self, trie: Trie, rows: list[int] | slice = slice(None)) -> Iterator[Tensor]:
        """The log-probabilities of what follows some nodes, a few rows at a time, on the CPU."""
        inputs = _inputs(trie, self._device)
        step = _ROWS_IN_CACHE if self._device.type == "cpu" else ROWS
        if self._output is None:
            for logits in self._network(**inputs).logits[0, rows].split(step):
                yield logits.log_softmax(-1).cpu()
            return
        for states in self._network.base_model(**inputs).last_hidden_state[0, rows].split(ROWS):
            for departures in self._output.departures(states).split(step):
                yield (departures.float() + self._output.typical_logits).log_softmax(-1).cpu()


def _inputs(trie: Trie, device: torch.device) -> dict[str, Any]:
    ids = torch.tensor([trie.tokens], device=device)
    if not trie.branches:
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids), "use_cache": False}
    hidden = torch.from_numpy(~trie.ancestry()).to(device)
    return {
        "input_ids": ids,
        "position_ids": torch.tensor([trie.depths], device=device),
        "attention_mask": (hidden * torch.finfo(torch.float32).min)[None, None],
        "use_cache": False,
    }
