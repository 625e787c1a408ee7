"""Rebuilding the English models: one small encoder under trees and DMRS, exported in 8 bits."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import torch
from msgspec import Struct
from msgspec.structs import replace

from semgraft import datasets
from semgraft.datasets import redwoods
from semgraft.datasets.download import open_pinned
from semgraft.errors import log
from semgraft.graph import Graph, Node
from semgraft.nn.batching import in_chunks
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.training import Schedule, fit
from semgraft.parsers.english import phrases
from semgraft.parsers.english.frames import GraphTables, Numbering
from semgraft.parsers.english.parser import Tables
from semgraft.parsers.english.predicates import read_interface
from semgraft.parsers.english.recombining import Recombiner
from semgraft.parsers.english.sentences import SentenceBreaks, paragraphs
from semgraft.parsers.english.trees import Tagging
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.exporting import export_as_eds, export_parsers
from semgraft.parsers.neural.parser import Network, NeuralParser
from semgraft.parsers.neural.restoring import blend, restore
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.neural.training import Lesson, NeuralLearner, learn_examples
from semgraft.parsers.running import predict_all
from semgraft.scoring.overlap import score_graphs
from semgraft.store.folder import Recipe, StoredModel, fingerprint, open_run
from semgraft.text.tokens import Words

Corpora = Mapping[str, list[Graph]]
"""The `trees` and the `graphs`."""

_NAMES = {"trees": "en-ud", "graphs": "en-mrs"}
_SPOILED_EVERY = 8
"""Every so many sentences, a tree has spaces between all its words, and a graph no full stop."""
_OTHER_DOMAINS = 0.5
"""An epoch's share of Redwoods beyond Wikipedia, whose sentences are short and alike."""
_LONGEST_SOURCE = 30
"""Words in a sentence that is recombined, or taken from LitBank."""
_COMMON_WORD = 10
_WATCHED = 800
"""So many dev sentences of each task are scored after each epoch."""
_SILVER_CHUNK = 5000
_SILVER_FILE = "graphs.json"


class Plan(Struct, frozen=True):
    student: Settings
    recombined: int
    """Sentences for each task. An epoch has `1 / epochs` of them, and of the teacher's parses."""
    teacher: Settings | None = None
    silver: int = 0
    """Sentences of LitBank that the teacher parses, besides those of the other task's corpus."""
    frozen: int = 0
    """So many of the student's lowest layers do not learn, which saves time."""
    blend: float = 0.0
    """The share that the models it starts from keep in the exported weights."""


_BASE = Settings(morphology=True, by_units=True, dropout=0.1, encoder_dropout=0.0, batch_words=600)
FULL = Plan(
    student=replace(_BASE, layers=6, epochs=12, encoder_rate=3e-4, warmup=0.02),
    recombined=150_000,
    teacher=replace(_BASE, encoder="FacebookAI/roberta-base", epochs=3, encoder_rate=8e-5),
    silver=150_000,
)
SHORT = Plan(
    replace(_BASE, epochs=2, rate=1e-3, warmup=0.04), recombined=18_000, frozen=3, blend=0.2
)
"""The shipped models', which go on from exported ones."""


class Data(NamedTuple):
    train: Corpora
    dev: Corpora
    derivations: Mapping[str, list[phrases.Constituent]]
    """Those of the training graphs, by their texts."""
    interface: dict[str, str]
    texts: Sequence[str] = ()
    """For the teacher to parse."""


def reproduce(
    out: str | Path,
    *,
    start: str | Path | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> Path:
    """Train and export `en-ud` and `en-mrs`. The same call resumes, and returns their folder.

    Args:
        out: A folder for the runs and the exported models.
        start: A folder of exported English models to go on from, in 50 minutes and with no
            teacher. Without it, the full recipe takes about a day of one core.
        threads: CPU threads.
        device: A torch device, such as cpu or cuda.
    """
    plan = SHORT if start else FULL
    return build(Path(out), load_data(plan), plan, use_device(device, threads), start)


def load_data(plan: Plan) -> Data:
    train, dev = (
        {
            "trees": datasets.load(f"ewt:{split}"),
            "graphs": datasets.load(f"redwoods:{split}", "dmrs"),
        }
        for split in ("train", "dev")
    )
    train["trees"] += with_features_of(train["trees"], datasets.load("gum:train"))
    derivations = {
        text: phrases.constituents_of(derivation)
        for profile in redwoods.profile_folders("train")
        for text, derivation in phrases.read_derivations(profile).items()
        if _is_short(text)
    }
    files = (open_pinned(f"eds/semi/{name}.smi") for name in ("erg", "abstract", "surface"))
    interface = read_interface(line for file in files for _, line in file)
    books = (sentence for sentence in datasets.stream("litbank") if _is_short(sentence.text))
    texts = [each.text for each in datasets.sample([*books], plan.silver, 0)] if plan.silver else []
    return Data(train, dev, derivations, interface, texts)


def with_features_of(treebank: list[Graph], others: list[Graph]) -> list[Graph]:
    """The other trees, each word with the nearest features that the treebank gives such a word.

    Treebanks differ on features, such as the number of `you`, and a model would waver between them.
    """
    used = defaultdict[tuple[str, ...], Counter[str]](Counter)
    for word in (word for tree in treebank for word in tree.nodes):
        upos, xpos, features = Tagging.of(word, True)
        used[upos, xpos][features] += 1
        used[upos, xpos, str(word.label).lower()][features] += 1

    def restyled(word: Node) -> Node:
        upos, xpos, features = Tagging.of(word, True)
        own = used[upos, xpos, str(word.label).lower()]
        choices = own if own.total() >= _COMMON_WORD else used[upos, xpos]
        if features in choices or not choices:
            return word
        given = {*features.split("|")}
        nearest = min(
            choices, key=lambda f: (len({*f.split("|"), "_"} ^ given | {"_"}), -choices[f])
        )
        return replace(word, properties=tuple((dict(word.properties) | {"feats": nearest}).items()))

    return [replace(tree, nodes=tuple(map(restyled, tree.nodes))) for tree in others]


def build(
    out: Path, data: Data, plan: Plan, device: torch.device, start: str | Path | None = None
) -> Path:
    gold = {**data.train, "graphs": [*{g.text: g for g in data.train["graphs"]}.values()]}
    made = recombined(gold, data.derivations, plan.recombined)
    source = {task: fingerprint([*gold[task], *made[task]]) for task in gold}
    source["plan"] = msgspec.json.encode((plan.silver, plan.frozen, plan.blend)).decode()

    def trained(name: str, settings: Settings, extra: Corpora, frozen: int = 0) -> Network:
        tables, lessons = _lessons(gold, extra, settings)
        tables["graphs"] = replace(cast(GraphTables, tables["graphs"]), interface=data.interface)
        with open_run(out / name, Recipe("joint", msgspec.to_builtins(settings), 0, source)) as run:
            if not run.finished:
                log.info("training the %s", name)
                torch.manual_seed(0)
                if models:
                    network = restore(models, tables, settings)
                else:
                    network = Network(Encoder.pretrained(settings, trees=True), tables, settings)
                network.encoder.freeze(frozen)
                watch = _watch(network.to(device), data.dev)
                learner = NeuralLearner(network, lessons, settings, watch)
                history = fit(learner, run, Schedule(settings.epochs))
                run.finish(network.files(), history.summary())
        stored = StoredModel(out / name)
        network = Network(Encoder.untrained(stored, settings, trees=True), tables, settings)
        load_weights(network.state_dict(), stored)
        source[name] = stored.manifest.files[WEIGHTS_FILE]
        return network

    models = _exported(Path(start)) if start else {}
    source |= {f"start {task}": _checksums(stored) for task, stored in models.items()}
    if plan.teacher:
        share = plan.recombined * plan.teacher.epochs // plan.student.epochs
        teacher = trained("teacher", plan.teacher, {t: own[:share] for t, own in made.items()})
        for task, other in zip(gold, reversed(gold.values()), strict=True):
            texts = [*data.texts, *(graph.text for graph in other)]
            parser = NeuralParser(teacher.to(device), task)
            made[task] += _parsed(out / "silver" / task, parser, texts, source)
    student = trained("student", plan.student, made, plan.frozen)
    if models:
        tables = {task: scorer.tables for task, scorer in student.scorers.items()}
        blend(student, restore(models, tables, plan.student), plan.blend)
    export(student, data, out / "models", source)
    return out / "models"


def recombined(
    gold: Corpora, derivations: Mapping[str, list[phrases.Constituent]], count: int
) -> dict[str, list[Graph]]:
    log.info("recombining the training sentences")
    trees = Recombiner(phrases.tree_phrases(t) for t in gold["trees"] if _is_short(t.text, 40))
    graphs = Recombiner(
        phrases.graph_phrases(graph, derivations[graph.text])
        for graph in gold["graphs"]
        if graph.text in derivations
    )
    return {"trees": trees.sentences(count), "graphs": graphs.sentences(count)}


def export(student: Network, data: Data, out: Path, source: Mapping[str, str]) -> None:
    log.info("exporting the student")
    breaks = SentenceBreaks.learn(p for own in data.train.values() for p in paragraphs(own))
    parsers = {}
    for task, name in _NAMES.items():
        parser = NeuralParser(student, task)
        parser.breaks, parser.english = breaks, True
        parsers[out / name] = parser, data.dev[task]
    export_parsers(parsers, {"student": source["student"]}, encoder_folder="../en-encoder/")
    export_as_eds(out / "en-mrs", out / "en-eds")


def _lessons(
    gold: Corpora, extra: Corpora, settings: Settings
) -> tuple[dict[str, Tables], list[Lesson]]:
    """The classes are those of the gold data. An extra sentence that needs another is left out."""
    taggings = {Tagging.of(word, True) for tree in gold["trees"] for word in tree.nodes}
    known = [t for t in extra["trees"] if all(Tagging.of(w, True) in taggings for w in t.nodes)]
    tree_tables, trees = learn_examples(gold["trees"] + known, settings)
    lessons = [
        Lesson(
            "trees",
            tree
            if number % _SPOILED_EVERY
            else tree._replace(words=Words.of_tokens(tree.words.forms)),
            1 / settings.epochs if number > len(trees) - len(known) else 1,
        )
        for number, tree in enumerate(trees, 1)
    ]
    whole = {g.text.removesuffix(".") for g in gold["graphs"] if g.category == redwoods.WIKIPEDIA}
    graph_tables, graphs = learn_examples([*_some_without_stops(gold["graphs"])], settings)
    for graph in graphs:
        share = 1 if graph.words.text.removesuffix(".") in whole else _OTHER_DOMAINS
        lessons.append(Lesson("graphs", graph, share))
    more = Numbering(cast(GraphTables, graph_tables)).examples(_some_without_stops(extra["graphs"]))
    lessons += [Lesson("graphs", graph, 1 / settings.epochs) for graph in more]
    return {"trees": tree_tables, "graphs": graph_tables}, lessons


def _some_without_stops(graphs: list[Graph]) -> Iterator[Graph]:
    """Or else a sentence with no full stop, as a caption is, would be read as a heading."""
    for number, graph in enumerate(graphs, 1):
        end = len(graph.text) - 1
        if number % _SPOILED_EVERY == 0 and graph.text[-1] == "." and graph.text[end - 1].isalpha():
            nodes = (
                replace(
                    node, anchors=tuple((min(a, end - 1), min(b, end)) for a, b in node.anchors)
                )
                for node in graph.nodes
            )
            graph = replace(graph, text=graph.text[:end], nodes=tuple(nodes))
        yield graph


def _parsed(
    out: Path, teacher: NeuralParser, texts: Sequence[str], source: Mapping[str, str]
) -> Iterator[Graph]:
    """The teacher's parses, stored a few thousand at a time so that the work resumes."""
    for number, chunk in enumerate(in_chunks(texts, _SILVER_CHUNK), 1):
        folder = out / str(number)
        with open_run(folder, Recipe("silver", {}, 0, dict(source))) as run:
            if not run.finished:
                log.info("the teacher parses part %d of the %s", number, teacher.task)
                run.finish({_SILVER_FILE: msgspec.json.encode(teacher.parse(chunk))}, {})
        yield from (g for g in StoredModel(folder).json(_SILVER_FILE, list[Graph]) if g.nodes)


def _exported(folder: Path) -> dict[str, StoredModel]:
    graphs = "en-mrs" if (folder / "en-mrs").is_dir() else "en-eds"
    return {"trees": StoredModel(folder / "en-ud"), "graphs": StoredModel(folder / graphs)}


def _checksums(stored: StoredModel) -> str:
    return " ".join(
        sum[:16] for name, sum in stored.manifest.files.items() if name.endswith(".onnx")
    )


def _is_short(text: str, words: int = _LONGEST_SOURCE) -> bool:
    return text.count(" ") < words


def _watch(network: Network, dev: Corpora) -> Callable[[], dict[str, float]]:
    """Scores for the curves. They choose nothing: the last epoch is kept."""
    graphs = [graph for graph in dev["graphs"] if graph.category == redwoods.WIKIPEDIA]
    watched = {"las": ("trees", dev["trees"]), "f1": ("graphs", graphs)}
    return lambda: {
        metric: score_graphs(
            predict_all(datasets.sample(gold, _WATCHED, 0), NeuralParser(network, task))
        ).f1
        for metric, (task, gold) in watched.items()
    }
