"""Rebuilding the shipped English models: a teacher, its student, and the student in 8 bits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from msgspec.structs import replace

from semgraft import datasets
from semgraft.datasets.redwoods import WIKIPEDIA
from semgraft.errors import log
from semgraft.graph import Graph
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.training import Schedule, fit
from semgraft.parsers.english.sentences import SentenceBreaks, paragraphs
from semgraft.parsers.neural.distilling import Student, prune, take_notes
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.exporting import export_parsers
from semgraft.parsers.neural.parser import Network, NeuralParser
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.neural.training import Lesson, NeuralLearner, learn_examples
from semgraft.parsers.running import predict_all
from semgraft.scoring.overlap import score_graphs
from semgraft.store.folder import Recipe, StoredModel, fingerprint, open_run
from semgraft.text.tokens import Words

_NAMES = {"trees": "en-ud", "graphs": "en-eds"}
_SPACED_EVERY = 8
"""Every so many trees, one has a space between all its words, as tokenised text does."""
_OTHER_DOMAINS = 0.5
"""An epoch's share of Redwoods beyond Wikipedia, whose sentences are short and alike."""
_WATCHED = 800
"""So many dev sentences of each task are scored after each epoch."""

_TEACHER = Settings(
    layers=10,
    morphology=True,
    by_units=True,
    dropout=0.1,
    encoder_dropout=0.0,
    epochs=2,
    batch_words=600,
    encoder_rate=3e-4,
    warmup=0.05,
)
_STUDENT = replace(_TEACHER, layers=9, epochs=5, rate=1.5e-3, warmup=0.03)


class Plan(NamedTuple):
    teacher: Settings = _TEACHER
    student: Settings = _STUDENT
    neurons: int = 768
    """In each of the student's feed-forward layers."""


Corpora = Mapping[str, list[Graph]]
"""The `trees` and the `graphs`."""


def reproduce(out: str | Path, *, threads: int | None = None, device: str = "cpu") -> Path:
    """Train and export `en-ud` and `en-eds`. The same call resumes, and returns their folder."""
    train, dev = (
        {"trees": datasets.load(f"ewt:{split}"), "graphs": datasets.load(f"redwoods:{split}")}
        for split in ("train", "dev")
    )
    return build(Path(out), train, dev, Plan(), use_device(device, threads))


def build(out: Path, train: Corpora, dev: Corpora, plan: Plan, device: torch.device) -> Path:
    distinct = list({graph.text: graph for graph in train["graphs"]}.values())
    tree_tables, trees = learn_examples(train["trees"], plan.teacher)
    graph_tables, graphs = learn_examples(distinct, plan.teacher)
    tables = {"trees": tree_tables, "graphs": graph_tables}
    whole = {graph.text for graph in train["graphs"] if graph.category == WIKIPEDIA}
    lessons = [
        Lesson("trees", tree._replace(words=Words.of_tokens(tree.words.forms)))
        if number % _SPACED_EVERY == 0
        else Lesson("trees", tree)
        for number, tree in enumerate(trees, 1)
    ]
    lessons += [Lesson("graphs", g, 1 if g.words.text in whole else _OTHER_DOMAINS) for g in graphs]

    def trained(
        name: str, settings: Settings, source: dict[str, str], start: Callable[[], NeuralLearner]
    ) -> tuple[Network, dict[str, str]]:
        """The network, and what tells it from another."""
        with open_run(out / name, Recipe("joint", msgspec.to_builtins(settings), 0, source)) as run:
            if not run.finished:
                log.info("training the %s", name)
                torch.manual_seed(0)
                learner = start()
                history = fit(learner, run, Schedule(settings.epochs))
                run.finish(learner.module.files(), history.summary())
        stored = StoredModel(out / name)
        network = Network(Encoder.untrained(stored, settings, trees=True), tables, settings)
        load_weights(network.state_dict(), stored)
        return network.to(device), {name: stored.manifest.files[WEIGHTS_FILE]}

    def start_teacher() -> NeuralLearner:
        network = Network(Encoder.pretrained(plan.teacher, trees=True), tables, plan.teacher)
        return NeuralLearner(network.to(device), lessons, plan.teacher, _watch(network, dev))

    def start_student() -> NeuralLearner:
        tutor = NeuralLearner(teacher, lessons, plan.teacher, dict)
        network = prune(tutor, plan.student, plan.neurons)
        return Student(network, lessons, plan.student, _watch(network, dev), take_notes(tutor))

    data = {task: fingerprint(own) for task, own in train.items()}
    teacher, source = trained("teacher", plan.teacher, data, start_teacher)
    source["neurons"] = str(plan.neurons)
    student, source = trained("student", plan.student, source, start_student)

    log.info("exporting the student")
    breaks = SentenceBreaks.learn(p for own in train.values() for p in paragraphs(own))
    parsers = {}
    for task, name in _NAMES.items():
        parser = NeuralParser(student.cpu(), task)
        parser.breaks = breaks
        parsers[out / "models" / name] = parser, dev[task]
    export_parsers(parsers, source, encoder_folder="../en-encoder/")
    return out / "models"


def _watch(network: Network, dev: Corpora) -> Callable[[], dict[str, float]]:
    """Scores for the curves. They choose nothing: the last epoch is kept."""
    graphs = [graph for graph in dev["graphs"] if graph.category == WIKIPEDIA]
    watched = {"las": ("trees", dev["trees"]), "f1": ("graphs", graphs)}
    return lambda: {
        metric: score_graphs(
            predict_all(datasets.sample(gold, _WATCHED, 0), NeuralParser(network, task))
        ).f1
        for metric, (task, gold) in watched.items()
    }
