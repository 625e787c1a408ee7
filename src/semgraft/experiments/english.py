"""Rebuilding the English models: one student of trees and DMRS, then a pruned copy for trees."""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import numpy as np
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
from semgraft.parsers.english.trees import Tagging, TreeExample, TreeTables
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.exporting import export_as_eds, export_parsers
from semgraft.parsers.neural.parser import Network, NeuralParser
from semgraft.parsers.neural.pruning import prune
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
_SHARED = "../en-encoder/"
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
_PRUNING_BATCHES = 40
_MASKING = 0.12
"""The student knows its treebank by heart, and learns more from it only with words hidden."""
_TRUST = 0.6
"""The weight of the copy's word on a sentence break, chosen on dev."""
_COPY_SHARES = (
    {"ewt": 1, "gum": 0.4, "extra": 0.125, "plain pair": 0.05, "pair": 0.6},
    {"ewt": 1, "gum": 0.2, "extra": 0.05, "plain pair": 0.02, "pair": 0.5, "nested": 1},
)
"""Of each kind of tree, in the copy's epochs and in its closing one. A pair is two sentences side
by side, and a plain one has a full stop and a capital in between."""


class Plan(Struct, frozen=True):
    student: Settings
    copy: Settings
    """For the copy of the student that goes on with trees alone."""
    recombined: int
    """Sentences for each task. An epoch has `1 / epochs` of them, and of the teacher's parses."""
    teacher: Settings | None = None
    silver: int = 0
    """Sentences of LitBank that the teacher parses, besides those of the other task's corpus."""
    frozen: int = 0
    """So many of the student's lowest layers do not learn, which saves time."""
    blend: float = 0.0
    """The share that the models it starts from keep in the exported weights."""
    pruned: float = 0.32
    """The share of the copy that is cut."""


_BASE = Settings(morphology=True, by_units=True, dropout=0.1, encoder_dropout=0.0, batch_words=600)
_COPY = replace(_BASE, epochs=4, dropout=0.2, encoder_dropout=0.1, rate=6e-4, encoder_rate=1.6e-4)
FULL = Plan(
    student=replace(_BASE, layers=6, epochs=12, encoder_rate=3e-4, warmup=0.02),
    copy=_COPY,
    recombined=150_000,
    teacher=replace(_BASE, encoder="FacebookAI/roberta-base", epochs=3, encoder_rate=8e-5),
    silver=150_000,
)
SHORT = Plan(replace(_BASE, epochs=2, rate=1e-3, warmup=0.04), _COPY, 18_000, frozen=3, blend=0.2)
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
        start: A folder of exported English models to go on from, in 80 minutes and with no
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
        torch.manual_seed(0)
        if models:
            network = restore(models, tables, settings)
        else:
            network = Network(Encoder.pretrained(settings, trees=True), tables, settings)
        network.encoder.freeze(frozen)
        recipe = Recipe("joint", msgspec.to_builtins(settings), 0, source)
        _train(out / name, recipe, network.to(device), lessons, settings, data.dev)
        source[name] = StoredModel(out / name).manifest.files[WEIGHTS_FILE]
        return network.cpu()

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
    export(student, data, out / "joint", source)
    copy = pruned_copy(out, data, made["trees"], plan, device)
    export_copy(copy, data, out)
    others = shutil.ignore_patterns("en-ud")
    return shutil.copytree(out / "joint", out / "models", ignore=others, dirs_exist_ok=True)


def pruned_copy(
    out: Path, data: Data, extra: list[Graph], plan: Plan, device: torch.device
) -> Network:
    """Cut the exported model of trees down, and train it on. It also learns where sentences end."""
    stored, gold, settings = StoredModel(out / "joint/en-ud"), data.train["trees"], plan.copy
    tables, own, more = _tree_examples(gold, extra, settings)
    kinds = {tree.text: "gum" if (tree.id or "").startswith("GUM") else "ewt" for tree in gold}
    trees = [(kinds[t.words.text], spoiled) for t, spoiled in zip(own, _spoiled(own), strict=True)]
    trees += [("extra", tree) for tree in _spoiled(more)]
    adjacent = {pair for paragraph in paragraphs(gold) for pair in pairwise(paragraph)}
    for first, second in pairwise(tree for tree in own if kinds[tree.words.text] == "ewt"):
        if (first.words.text, second.words.text) in adjacent:
            plain = first.words.forms[-1] in (".", "?", "!") and second.words.text[0].isupper()
            trees.append(("plain pair" if plain else "pair", _side_by_side(first, second)))
    trees += 2 * [("nested", tree) for tree in more if _is_nested(tree, tables.relations)]
    opening, closing = (
        [Lesson("trees", tree, shares[kind]) for kind, tree in trees if kind in shares]
        for shares in _COPY_SHARES
    )
    torch.manual_seed(0)
    network = restore({"trees": stored}, {"trees": tables}, settings).to(device).train()
    network.encoder.masking = _MASKING
    probe = NeuralLearner(network, opening, settings, dict)
    batches = probe.batches(np.random.default_rng(0))[:_PRUNING_BATCHES]
    losses = (torch.stack([*probe.losses(batch, 0).values()]).sum() for batch in batches)
    prune(network, losses, plan.pruned)
    network.encoder.freeze(plan.frozen)
    source = {"start": _checksums(stored), "trees": fingerprint([*gold, *extra])}
    slower = replace(settings, epochs=1, encoder_rate=0.6 * settings.encoder_rate)
    for name, lessons, course in (("copy", opening, settings), ("closing", closing, slower)):
        recipe = msgspec.to_builtins(course) | {"pruned": plan.pruned, "frozen": plan.frozen}
        _train(out / name, Recipe("joint", recipe, 0, source), network, lessons, course, data.dev)
    return network.eval()


def export_copy(copy: Network, data: Data, out: Path) -> None:
    parser = NeuralParser(copy.cpu(), "trees")
    parser.load_extras(StoredModel(out / "joint/en-ud"))
    parser.breaks = replace(cast(SentenceBreaks, parser.breaks), trust=_TRUST)
    source = {"copy": StoredModel(out / "closing").manifest.files[WEIGHTS_FILE]}
    export_parsers(
        {out / "models/en-ud": (parser, data.dev["trees"])}, source, encoder_folder=_SHARED
    )


def _train(
    out: Path,
    recipe: Recipe,
    network: Network,
    lessons: list[Lesson],
    settings: Settings,
    dev: Corpora,
) -> None:
    """Or load the weights, if the run has finished."""
    with open_run(out, recipe) as run:
        if not run.finished:
            log.info("training the %s", out.name)
            learner = NeuralLearner(network, lessons, settings, _watch(network, dev))
            history = fit(learner, run, Schedule(settings.epochs))
            run.finish(network.files(), history.summary())
    load_weights(network.state_dict(), StoredModel(out))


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
    export_parsers(parsers, {"student": source["student"]}, encoder_folder=_SHARED)
    export_as_eds(out / "en-mrs", out / "en-eds")


def _lessons(
    gold: Corpora, extra: Corpora, settings: Settings
) -> tuple[dict[str, Tables], list[Lesson]]:
    """The classes are those of the gold data. An extra sentence that needs another is left out."""
    tree_tables, own, others = _tree_examples(gold["trees"], extra["trees"], settings)
    lessons = [
        Lesson("trees", tree, 1 if at < len(own) else 1 / settings.epochs)
        for at, tree in enumerate(_spoiled(own + others))
    ]
    whole = {g.text.removesuffix(".") for g in gold["graphs"] if g.category == redwoods.WIKIPEDIA}
    graph_tables, graphs = learn_examples([*_some_without_stops(gold["graphs"])], settings)
    for graph in graphs:
        share = 1 if graph.words.text.removesuffix(".") in whole else _OTHER_DOMAINS
        lessons.append(Lesson("graphs", graph, share))
    more = Numbering(cast(GraphTables, graph_tables)).examples(_some_without_stops(extra["graphs"]))
    lessons += [Lesson("graphs", graph, 1 / settings.epochs) for graph in more]
    return {"trees": tree_tables, "graphs": graph_tables}, lessons


def _tree_examples(
    gold: list[Graph], extra: list[Graph], settings: Settings
) -> tuple[TreeTables, list[TreeExample], list[TreeExample]]:
    taggings = {Tagging.of(word, True) for tree in gold for word in tree.nodes}
    known = [t for t in extra if all(Tagging.of(w, True) in taggings for w in t.nodes)]
    tables, examples = learn_examples(gold + known, settings)
    trees, count = cast(list[TreeExample], examples), len(examples) - len(known)
    return cast(TreeTables, tables), trees[:count], trees[count:]


def _spoiled(trees: list[TreeExample]) -> Iterator[TreeExample]:
    for number, tree in enumerate(trees, 1):
        if number % _SPOILED_EVERY:
            yield tree
        else:
            yield tree._replace(words=Words.of_tokens(tree.words.forms))


def _is_nested(tree: TreeExample, relations: list[str]) -> bool:
    """Whether three subjects wait for their verbs at once."""
    named = enumerate(zip(tree.heads, tree.relations, strict=True))
    arcs = [(at, head) for at, (head, relation) in named if "nsubj" in relations[relation]]
    return any(sum(first <= at < head for first, head in arcs) >= 3 for at, _ in arcs)


def _side_by_side(first: TreeExample, second: TreeExample) -> TreeExample:
    """Two sentences as one, in which each keeps its root."""
    (text, spans, forms), after = first.words, second.words
    moved = [(start + len(text) + 1, end + len(text) + 1) for start, end in after.spans]
    return TreeExample(
        Words(f"{text} {after.text}", spans + moved, forms + after.forms),
        first.heads + [head + len(forms) for head in second.heads],
        first.relations + second.relations,
        first.taggings + second.taggings,
    )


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
        if task in network.scorers
    }
