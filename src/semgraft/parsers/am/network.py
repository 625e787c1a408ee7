"""The constant tagger and the edge scorer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from semgraft.nn.tensors import on
from semgraft.parsers.am import Settings
from semgraft.parsers.am.reading import ADJUNCT, Column, Reader, Sentence
from semgraft.parsers.am.signature import ROOTED

_NEVER = -1e4
_FAR = 3
"""Counts of words between stop here, so that no length is longer than those of training."""
_OFFSETS = 2 * _FAR + 2


class Batch(NamedTuple):
    tokens: Tensor
    """`[sentences, tokens, columns]`."""
    lengths: list[int]
    positions: Tensor
    """`[sentences, words]`: the tokens that may have a constant, filled out with -1."""

    def of_words(self, values: Tensor) -> Tensor:
        rows = torch.arange(len(values), device=values.device)[:, None]
        return values[rows, self.positions]


class Network(nn.Module):
    def __init__(self, reader: Reader, settings: Settings) -> None:
        super().__init__()
        self.reader, self.settings, tables = reader, settings, reader.tables
        parts = tables.parts()
        whole = np.eye(len(parts), dtype=np.float32)
        chosen = {"parts": [parts], "whole": [whole], "both": [parts, whole]}[settings.constants]
        self.parts: Tensor
        self.register_buffer("parts", torch.from_numpy(np.hstack(chosen)), persistent=False)
        scorer = LocalScorer if settings.encoder == "local" else RecurrentScorer
        self.scorer = scorer(reader, settings, self.parts.shape[1], len(tables.operation_numbers))

    def batch(self, sentences: Sequence[Sentence], rng: np.random.Generator | None = None) -> Batch:
        """With `rng`, some lemmas, classes and affixes are hidden."""
        lengths = [len(sentence.tokens) for sentence in sentences]
        tokens = np.zeros((len(lengths), max(lengths), sentences[0].tokens.shape[1]), np.int64)
        positions = np.full((len(lengths), max(len(each.words) for each in sentences)), -1)
        for at, sentence in enumerate(sentences):
            tokens[at, : lengths[at]] = sentence.tokens
            positions[at, : len(sentence.words)] = [word.position for word in sentence.words]
        if rng is not None:
            draws = rng.random((2, *tokens.shape[:2])) + (tokens[..., Column.CLASS] <= ADJUNCT)
            share = self.settings.word_dropout
            tokens[draws[0] < share, Column.LEMMA] = 0
            tokens[draws[0] < share / 3, Column.CLASS] = 0
            tokens[draws[1] < share, Column.AFFIX] = 0
        return Batch(on(tokens, self.parts), lengths, on(positions, self.parts))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Log-probabilities: `[sentences, words, constants]` of each word's constant, and
        `[sentences, dependents, heads, operations]` of its head and operation together."""
        parts, arcs = self.scorer(batch)
        size, device = batch.positions.shape[1], arcs.device
        alone = torch.eye(size, dtype=torch.bool, device=device)[:, :, None]
        barred = alone != (torch.arange(arcs.shape[3], device=device) <= ROOTED)
        arcs = arcs.masked_fill(barred | (batch.positions < 0)[:, None, :, None], _NEVER)
        return (parts @ self.parts.T).log_softmax(2), arcs.flatten(2).log_softmax(2).view_as(arcs)


class _Scorer(nn.Module):
    def __init__(self, reader: Reader, settings: Settings) -> None:
        super().__init__()
        self.functions = 1 + len(reader.functions)
        self.lemmas = _embedding(self.functions + len(reader.lemmas), settings.size)
        self.affixes = _embedding(1 + len(reader.affixes), settings.size)
        self.classes = _embedding(1 + ADJUNCT + len(reader.classes), settings.size)
        self.drop = nn.Dropout(settings.dropout)

    def form(self, tokens: Tensor) -> Tensor:
        word_class = self.classes(tokens[..., Column.CLASS])
        form: Tensor = word_class + self.affixes(tokens[..., Column.AFFIX])
        return form


class LocalScorer(_Scorer):
    """Sees a word with its own function words, and never the content words around it.

    So a phrase looks the same wherever it stands. Lemmas, forms and nearness each add a score of
    their own, and cannot learn that they only occur together.
    """

    def __init__(self, reader: Reader, settings: Settings, parts: int, operations: int) -> None:
        super().__init__(reader, settings)
        size, self.sorts = settings.size, 1 + ADJUNCT + len(reader.sorts)
        self.marks = _embedding(self.functions, size)
        self.form_parts = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, parts))
        self.lemma_parts = nn.Linear(size, parts, bias=False)
        self.as_dependent, self.as_head = nn.Linear(size, size), nn.Linear(size, size, bias=False)
        self.as_host, self.sides = _embedding(self.sorts, size), _embedding(3, size)
        self.modifies: Tensor
        modifies = [each.kind == "MOD" for each in reader.tables.operation_numbers]
        self.register_buffer("modifies", torch.tensor(modifies), persistent=False)
        self.form_arcs = nn.Linear(size, operations)
        self.lemma_arcs = nn.Linear(size, 4 * operations, bias=False)
        self.facing = _embedding(3 * self.functions * self.sorts, operations, 0)
        self.adjacent = _embedding(3 * 2, operations, 0)
        self.nearness = _embedding(2 * 3 * self.sorts**2 * (_FAR + 1), 1, 0)
        self.runs = None
        if reader.tables.crosses:
            self.runs = RunScorer(self.sorts, self.functions, operations)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        words = batch.of_words(batch.tokens)
        marks = words[..., Column.MARKS :]
        form = self.drop(self.form(words) + (self.marks(marks) * (marks > 0)[..., None]).sum(2))
        lemma = self.drop(self.lemmas(words[..., Column.LEMMA]))
        order = torch.arange(words.shape[1], device=words.device)
        side = (order[:, None] - order).sign() + 1
        """0 where the dependent comes first, and 2 where the head does."""
        dependent = self.as_dependent(form)[:, :, None] + self.sides(side)
        by_lemma = self.lemma_arcs(lemma).unflatten(2, (4, -1))
        applied = self.form_arcs((dependent + self.as_head(form)[:, None]).relu_())
        # What a word's own role is has no bearing on its modifiers, so they see only its sort.
        host = self.as_host(words[:, None, :, Column.SORT])
        modifying = self.form_arcs((dependent + host).relu_())
        arcs = torch.where(self.modifies, modifying, applied + by_lemma[:, order, side])
        arcs = arcs + by_lemma[:, :, None, 3]
        if self.runs is not None:
            arcs = arcs + self.runs(words, batch.positions >= 0, side)
        return self.form_parts(form) + self.lemma_parts(lemma), arcs + self._places(words, side)

    def _places(self, words: Tensor, side: Tensor) -> Tensor:
        """Scores for the function word on the head's near side, and for what lies between."""
        sort = words[..., Column.SORT]
        dependent, head = sort[:, :, None], sort[:, None]
        beside = words[:, None, :, Column.BEFORE], words[:, None, :, Column.AFTER]
        facing = (beside[0] * (side == 0) + beside[1] * (side == 2)) * 3 + side
        is_sort = nn.functional.one_hot(sort, self.sorts)
        upto = is_sort.cumsum(1)
        forwards = (upto - is_sort)[:, None] - upto[:, :, None]
        between = torch.maximum(forwards, forwards.transpose(1, 2)).clamp(min=0)
        content = between[..., ADJUNCT + 1 :].sum(3)
        like_head = (between * is_sort[:, None]).sum(3)
        pair = ((dependent * self.sorts + head) * 3 + side) * 2
        near = self.nearness(pair * (_FAR + 1) + content.clamp(max=_FAR))
        near = near + self.nearness((pair + 1) * (_FAR + 1) + like_head.clamp(max=_FAR))
        adjacent = self.adjacent(2 * side + (content == 0))
        scores: Tensor = self.facing(facing * self.sorts + dependent) + near + adjacent
        return scores


class RecurrentScorer(_Scorer):
    """As published: two BiLSTM layers, and `tanh(A head + B dependent + C position(offset))`."""

    def __init__(self, reader: Reader, settings: Settings, parts: int, operations: int) -> None:
        super().__init__(reader, settings)
        size = settings.size
        self.lstm = nn.LSTM(size, size, 2, dropout=settings.dropout, bidirectional=True)
        self.tagger = nn.Sequential(nn.Linear(2 * size, size), nn.Tanh(), nn.Linear(size, parts))
        self.as_dependent, self.as_head = nn.Linear(2 * size, size), nn.Linear(2 * size, size)
        self.position, self.arcs = nn.Linear(2 * size, size), nn.Linear(size, operations)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        inputs = self.drop(self.form(batch.tokens) + self.lemmas(batch.tokens[..., Column.LEMMA]))
        packed = pack_padded_sequence(inputs, batch.lengths, batch_first=True, enforce_sorted=False)
        states = self.drop(batch.of_words(pad_packed_sequence(self.lstm(packed)[0], True)[0]))
        longest, size = inputs.shape[1:]
        offsets = torch.arange(-longest, longest + 1, device=inputs.device)
        angles = offsets[:, None] / 10_000 ** (torch.arange(size, device=inputs.device) / size)
        position = self.position(torch.cat([angles.sin(), angles.cos()], 1))
        offset = batch.positions[:, :, None] - batch.positions[:, None] + longest
        pairs = self.as_dependent(states)[:, :, None] + self.as_head(states)[:, None]
        pairs = pairs + nn.functional.embedding(offset, position)
        return self.tagger(states), self.arcs(pairs.tanh())


def _embedding(count: int, size: int, spread: float = 0.1) -> nn.Embedding:
    embedding = nn.Embedding(count, size)
    nn.init.normal_(embedding.weight, std=spread)
    return embedding


class RunScorer(nn.Module):
    """Crossing arcs join the nth word of one run to the nth of the next, and nested arcs join it
    to the nth from the end. The function words in the two runs tell which it is."""

    def __init__(self, sorts: int, functions: int, operations: int) -> None:
        super().__init__()
        self.sorts, self.functions, rows = sorts, functions, 2 * 3 * sorts**2 * _OFFSETS
        self.by_operation = nn.Parameter(torch.zeros(rows, operations))
        self.by_function_word = nn.Parameter(torch.zeros(rows, functions))

    def forward(self, words: Tensor, real: Tensor, side: Tensor) -> Tensor:
        """`[sentences, dependents, heads, operations]`. `real` is false for padding."""
        sort, order = words[..., Column.SORT] * real, torch.arange(len(side), device=side.device)
        is_content = sort > ADJUNCT
        latest = sort.gather(1, (order * is_content).cummax(1).values)
        run = (is_content & (latest != nn.functional.pad(latest, (1, 0))[:, :-1])).cumsum(1)
        apart = run[:, :, None] - run[:, None]
        fellows = (apart == 0) & is_content[:, None]
        before, after = (fellows & (side == 2)).sum(2), (fellows & (side == 0)).sum(2)
        crossed = before[:, :, None] - before[:, None]
        nested = after[:, :, None] - before[:, None]
        nested = torch.where(side == 0, nested, nested.transpose(1, 2))
        marks = nn.functional.one_hot(words[..., Column.MARKS :], self.functions).sum(2)
        within = (fellows.float() @ marks.float()).clamp(max=1)
        within = torch.maximum(within[:, :, None], within[:, None])
        pair = (sort[:, :, None] * self.sorts + sort[:, None]) * 3 + side
        scores = []
        for number, offset in enumerate((crossed, nested)):
            offset = (offset.clamp(-_FAR, _FAR) + _FAR + 1) * (apart.abs() == 1)
            row = (2 * pair + number) * _OFFSETS + offset
            cued = (nn.functional.embedding(row, self.by_function_word) * within).sum(3, True)
            scores.append(nn.functional.embedding(row, self.by_operation) + cued)
        return scores[0] + scores[1]
