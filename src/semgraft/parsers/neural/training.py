"""`train neural`: from gold trees or graphs to a stored parser."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.nn.training import Schedule, fit
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.graph_examples import GraphExample, learn_graphs
from semgraft.parsers.english.parser import Tables
from semgraft.parsers.english.sentences import SentenceBreaks, paragraphs
from semgraft.parsers.english.trees import TreeExample, learn_trees
from semgraft.parsers.jobs import Job
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.learner import Lesson, NeuralLearner
from semgraft.parsers.neural.network import Network
from semgraft.parsers.neural.parser import ONLY_TASK, NeuralParser
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.running import predict_all
from semgraft.parsers.sentences import MAX_TOKENS
from semgraft.parsers.torch_training import start
from semgraft.scoring.attachment import is_well_formed
from semgraft.scoring.overlap import score_graphs
from semgraft.store.settings import warn_of_unused


def train_neural(job: Job, settings: Settings) -> None:
    device, trees = start(job), job.train[0].kind == "tree"
    if job.dev and (job.dev[0].kind == "tree") != trees:
        cause = "one of the training and dev sets holds trees, and the other does not"
        raise InputError(cause, "Give both in the same framework.")
    if not trees and settings.decoder != Settings().decoder:
        cause = "the setting 'decoder' is for trees, and the training data holds other graphs"
        raise InputError(cause, "Leave it out.")
    warn_of_unused(settings, {"data": "trees" if trees else "graphs"})
    tables, examples = learn_examples(job.train, settings)
    network = Network(Encoder.pretrained(settings, trees), {ONLY_TASK: tables}, settings)
    parser = NeuralParser(network.to(device), search=settings.decoder)
    metric = "las" if trees else "f1"

    def validate() -> Mapping[str, float]:
        return {metric: score_graphs(predict_all(job.dev, parser)).f1} if job.dev else {}

    lessons = [Lesson(ONLY_TASK, example) for example in examples]
    learner = NeuralLearner(network, lessons, settings, validate)
    history = fit(learner, job.run, Schedule(settings.epochs, metric if job.dev else None))
    parser.breaks = SentenceBreaks.learn(paragraphs(job.train))
    if job.dev:
        parser.calibrate(job.dev)
    job.finish(network.files() | parser.files(), history.summary())


def learn_examples(
    graphs: list[Graph], settings: Settings
) -> tuple[Tables, Sequence[TreeExample | GraphExample]]:
    if graphs[0].kind == "tree":
        return learn_trees(_usable(graphs, trees=True), settings.morphology)
    return learn_graphs(_usable(graphs, trees=False))


def _usable(graphs: list[Graph], trees: bool) -> list[Graph]:
    def fits(graph: Graph) -> bool:
        if trees:
            return len(graph.nodes) <= MAX_TOKENS and is_well_formed(graph)
        return bool(graph.nodes) and 0 < len(units(graph.text).forms) <= MAX_TOKENS

    kept = [*map(fits, graphs)]
    fault = "no tree with one root" if trees else "no graph"
    if not any(kept):
        cause = f"every training sentence has {fault}, or over {MAX_TOKENS} tokens"
        raise InputError(cause, "Look at the data with `semgraft check`.")
    if left := [g.id or f"number {n + 1}" for n, g in enumerate(graphs) if not kept[n]]:
        message = "left out %d training sentences that have %s, or over %d tokens: %s"
        log.warning(message, len(left), fault, MAX_TOKENS, ", ".join(left[:10]))
    return [graph for graph, fit in zip(graphs, kept, strict=True) if fit]
