"""Training the LSTM and the stack model from nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch

from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.lm.data.texts import Texts, read_texts
from semgraft.lm.models.loading import KIND
from semgraft.lm.scratch import models
from semgraft.lm.scratch.actions import UNLABELLED, Ints, actions_of, joins_of, states_of, together
from semgraft.lm.scratch.controls import controlled
from semgraft.lm.scratch.learner import Learner, losses
from semgraft.lm.scratch.pieces import Pieces
from semgraft.lm.scratch.settings import STACK, Settings
from semgraft.lm.scratch.trees import WordTree, word_tree
from semgraft.lm.training.job import check_seed
from semgraft.nn.batching import in_groups
from semgraft.nn.training import Schedule, fit
from semgraft.slices.files import naming
from semgraft.slices.tokens import Tokens
from semgraft.store.folder import Recipe, StoredModel, fingerprint, open_run

_STATES_AT_ONCE = 2048


def train_from_scratch(
    lm: str,
    data: tuple[Texts, Texts],
    out: str | Path,
    settings: Settings,
    seed: int,
    limit: int | None,
    device: torch.device,
    format: str | None,
) -> models.ScratchModel:
    check_seed(seed := int(seed))
    train, dev = _read(data[0], format, limit, seed), _read(data[1], format, None, seed)
    if lm == STACK:
        with naming(data[0]):
            _require_anchors(train)
    described = {"lm": lm} | msgspec.to_builtins(settings)
    recipe = Recipe(KIND, described, seed, {"train": fingerprint(train), "dev": fingerprint(dev)})
    with open_run(out, recipe) as run:
        if run.finished:
            return models.restore(StoredModel(out), device)
        tokenizer = Pieces.learn((graph.text for graph in train), settings.vocabulary)
        cuts, dev_cuts = ([tokenizer(graph.text) for graph in side] for side in (train, dev))
        summary: dict[str, Any] = {"tokens": sum(len(cut.ids) for cut in cuts), "oracle": False}
        trees, joins = None, []
        if lm == STACK:
            trees = [*map(word_tree, train, cuts)]
            summary["trees"] = _account_for(trees)
            trees = controlled(trees, settings.control, seed)
            joins = joins_of(trees) if settings.labels else UNLABELLED
        torch.manual_seed(seed)
        model = models.build(tokenizer, joins, settings, device)
        score, validate = "perplexity", partial(_perplexity, model, dev_cuts)
        if trees and all(map(_anchored, dev)):
            dev_trees = controlled([*map(word_tree, dev, dev_cuts)], settings.control, seed)
            dev_states = _states(model, dev_cuts, dev_trees)
            score, validate = "joint_perplexity", partial(_joint_perplexity, model, dev_states)
        learner = Learner(model.network, _states(model, cuts, trees), lambda: {score: validate()})
        history = fit(learner, run, Schedule(settings.epochs, score, True, log_every=2000))
        if score != "perplexity":
            history.dev = {"perplexity": _perplexity(model, dev_cuts), **history.dev}
        model.summary = history.summary() | summary
        run.finish(model.files(), model.summary)
    return model


def _read(data: Texts, format: str | None, limit: int | None, seed: int) -> list[Graph]:
    with naming(data):
        graphs = [graph for graph in read_texts(data, format, limit, seed) if graph.text.strip()]
        if not graphs:
            raise InputError("the data holds no text", "Give at least one sentence.")
    return graphs


def _anchored(graph: Graph) -> bool:
    return any(node.anchors for node in graph.nodes)


def _require_anchors(graphs: Sequence[Graph]) -> None:
    bare = [graph for graph in graphs if not _anchored(graph)]
    if len(bare) == len(graphs):
        given = "graphs with no anchors" if any(graph.nodes for graph in bare) else "plain text"
        raise InputError(
            f"the stack model learns from trees over the words, and was given {given}",
            "Give CoNLL-U or anchored graphs. `semgraft parse --model en-ud --to conllu` makes "
            "them from English, and --lm lstm trains on text alone.",
        )
    if bare:
        names = ", ".join(graph.id or repr(graph.text[:30]) for graph in bare[:5])
        log.warning("%d sentences have no anchored graph, and train unjoined: %s", len(bare), names)


def _account_for(trees: Sequence[WordTree]) -> dict[str, int]:
    converted, lifted = sum(tree.converted for tree in trees), sum(tree.lifted for tree in trees)
    if converted:
        log.warning("%d graphs are not trees over words: a spanning tree is used", converted)
    if lifted:
        log.info("%d trees have crossing arcs, which are lifted to a higher head", lifted)
    return {"converted": converted, "lifted": lifted}


def _states(
    model: models.ScratchModel, cuts: Sequence[Tokens], trees: Sequence[WordTree] | None
) -> list[Ints]:
    if trees is None:
        return [states_of(cut.ids) for cut in cuts]
    actions = (actions_of(tree, model.network.joins) for tree in trees)
    return [states_of(cut.ids, own) for cut, own in zip(cuts, actions, strict=True)]


def _perplexity(model: models.ScratchModel, cuts: Sequence[Tokens]) -> float:
    scores = model.score_tokens([cut.ids for cut in cuts])
    nats = -sum(each.log_probs.sum() for each in scores)
    return math.exp(min(700, nats / sum(len(cut.ids) for cut in cuts)))


def _joint_perplexity(model: models.ScratchModel, sentences: Sequence[Ints]) -> float:
    """Of the words with their trees, which needs no search."""
    nats, count = 0.0, 0
    for group in in_groups(sentences, lambda states: states.shape[1], _STATES_AT_ONCE):
        pieces, actions = losses(model.network, together(group))
        nats, count = nats + float(pieces.sum() + actions.sum()), count + len(pieces)
    return math.exp(min(700, nats / count))
