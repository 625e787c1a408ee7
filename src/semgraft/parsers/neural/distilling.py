"""A smaller network from a teacher that has several tasks.

The student starts as the teacher without its least useful layers and neurons. Besides the gold
graphs, it learns the teacher's states, and the teacher's answers to each sentence's other tasks.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from semgraft.nn.batching import in_batches
from semgraft.nn.tensors import on
from semgraft.nn.training import Batch
from semgraft.parsers.english.pieces import Inputs, Reader
from semgraft.parsers.english.stages import Encoded
from semgraft.parsers.neural.encoder import WordStates
from semgraft.parsers.neural.parser import Network, NeuralParser
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.neural.training import Lesson, NeuralLearner
from semgraft.store.progress import progress
from semgraft.text.tokens import Words

_PROBE_BATCHES = 24
_LAYER_PROBE_BATCHES = 5
_STATE_WEIGHT = 2.0
_SILVER_WEIGHT = 0.4
_GUIDED = 0.4
"""The share of training over which the teacher's voice fades to nothing."""
_LABELLING_PIECES = 800


class Notes(NamedTuple):
    """What the teacher says of one lesson."""

    states: Tensor
    """`[words, width]`"""
    silver: Lesson | None
    """Its answer to the other task, unless that reads the sentence as other pieces."""


def prune(teacher: NeuralLearner, settings: Settings, neurons: int) -> Network:
    """A copy with the settings' layers, and so many neurons in each one's feed-forward part.

    The encoder must be of BERT's family.
    """
    batches = teacher.batches(np.random.default_rng(0))[:_PROBE_BATCHES]
    encoder = teacher.module.encoder
    tables = {task: scorer.tables for task, scorer in teacher.module.scorers.items()}
    student = Network(deepcopy(encoder, {id(encoder.reader): encoder.reader}), tables, settings)
    student.to(teacher.device).load_state_dict(teacher.module.state_dict())
    probe = NeuralLearner(student, teacher.lessons, teacher.settings, teacher.validate)
    model = student.encoder.model

    def loss(batch: Batch) -> Tensor:
        return torch.stack([*probe.scaled_losses(batch, 1).values()]).sum()

    @torch.no_grad()
    def loss_with(kept: list[nn.Module]) -> float:
        model.encoder.layer = nn.ModuleList(kept)
        return sum(float(loss(batch)) for batch in batches[:_LAYER_PROBE_BATCHES])

    kept = list(model.encoder.layer)
    while len(kept) > settings.layers:
        kept = min((kept[:at] + kept[at + 1 :] for at in range(len(kept))), key=loss_with)
    model.encoder.layer = nn.ModuleList(kept)

    # To first order, a neuron's loss is its outgoing weights times their gradient.
    importance = torch.zeros(len(kept), model.config.intermediate_size)
    for batch in batches:
        loss(batch).backward()
        weights = [layer.output.dense.weight for layer in model.encoder.layer]
        importance += torch.stack([(w * w.grad).sum(0).abs() for w in weights]).detach().cpu()
        student.zero_grad()
    for layer, own in zip(model.encoder.layer, importance, strict=True):
        chosen = own.topk(min(neurons, len(own))).indices.sort().values
        into, out = layer.intermediate.dense, layer.output.dense
        into.weight, into.bias = nn.Parameter(into.weight[chosen]), nn.Parameter(into.bias[chosen])
        out.weight = nn.Parameter(out.weight[:, chosen].contiguous())
    model.config.update({"num_hidden_layers": len(kept), "intermediate_size": len(chosen)})
    return student


@torch.no_grad()
def take_notes(teacher: NeuralLearner) -> list[Notes]:
    """Run the teacher over its own lessons. It has two tasks."""
    network, reader = teacher.module, teacher.module.encoder.reader
    parsers = {task: NeuralParser(network, task) for task in network.scorers}
    notes: dict[int, Notes] = {}

    def run(numbers: list[int]) -> list[None]:
        lessons = [teacher.lessons[number] for number in numbers]
        (other,) = parsers.keys() - {lessons[0].task}
        own = [lesson.gold.words for lesson in lessons]
        cut = parsers[other].decoder.split([words.text for words in own])
        alike = [*map(lambda a, b: _pieces(reader, a) == _pieces(reader, b), own, cut)]
        cut = [new if same else old for old, new, same in zip(own, cut, alike, strict=True)]
        with teacher.autocast():
            encoded, again = _read_twice(network, own, cut)
        arrays = Encoded(*(each.cpu().numpy() for each in again))
        for at, analysis in enumerate(parsers[other].decoder.analyse(arrays, cut)):
            states = encoded.states[at, : len(own[at].forms)].to("cpu", torch.bfloat16)
            silver = Lesson(other, analysis.structure) if alike[at] else None
            notes[numbers[at]] = Notes(states, silver)
        advance(len(notes), "")
        return [None] * len(numbers)

    with progress("labelling", len(teacher.lessons)) as advance:
        for task in parsers:
            numbers = [at for at, lesson in enumerate(teacher.lessons) if lesson.task == task]
            in_batches(numbers, run, teacher.lengths.__getitem__, _LABELLING_PIECES)
    return [notes[at] for at in range(len(notes))]


class Student(NeuralLearner):
    """The teacher's voice fades as training goes on, so that the student may pass it."""

    def __init__(
        self,
        network: Network,
        lessons: Sequence[Lesson],
        settings: Settings,
        validate: Callable[[], Mapping[str, float]],
        notes: Sequence[Notes],
    ) -> None:
        super().__init__(network, lessons, settings, validate)
        self.notes = notes

    def losses(self, batch: Batch, done: float) -> dict[str, Tensor]:
        if done >= _GUIDED:
            return super().losses(batch, done)
        voice = 1 - done / _GUIDED
        lessons, notes = [self.lessons[n] for n in batch], [self.notes[n] for n in batch]
        own = [lesson.gold.words for lesson in lessons]
        silver = [
            note.silver or Lesson("", old.gold) for note, old in zip(notes, lessons, strict=True)
        ]
        encoded, again = _read_twice(self.module, own, [lesson.gold.words for lesson in silver])
        losses = self.task_losses(encoded, lessons)
        wanted = torch.cat([note.states for note in notes]).to(encoded.states)
        distance = (encoded.states[encoded.present] - wanted).square().mean(1).sum()
        losses["states"] = _STATE_WEIGHT * voice * distance / wanted.var()
        if answers := self.task_losses(again, silver):
            total = torch.stack([*answers.values()]).sum()
            losses["silver"] = _SILVER_WEIGHT * voice * total
        return losses


def _read_twice(
    network: Network, first: Sequence[Words], second: Sequence[Words]
) -> tuple[WordStates, WordStates]:
    """The states of two cuttings into words that have the same pieces, from one pass."""
    encoder = network.encoder
    inputs, other = encoder.reader.inputs(first), encoder.reader.inputs(second)
    both = Inputs(*inputs[:3], np.concatenate([inputs.pooling, other.pooling], 1))
    states = encoder.encode(*(on(each, encoder.shapes.weight) for each in both)).float()
    words = inputs.pooling.shape[1]
    return (
        WordStates(states[:, :words], on(inputs.present, states)),
        WordStates(states[:, words:], on(other.present, states)),
    )


def _pieces(reader: Reader, words: Words) -> list[tuple[int, int]]:
    return [piece for word in reader.pieces(words) for piece in word]
