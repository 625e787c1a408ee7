"""Exported models back into a torch network, so that their training may go on."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import Any, cast

import numpy as np
import onnx
import torch
from torch import Tensor

from semgraft.errors import InputError
from semgraft.nn import hub
from semgraft.parsers.english.frames import GraphTables
from semgraft.parsers.english.parser import Tables
from semgraft.parsers.english.scopes import POSTS
from semgraft.parsers.english.trees import TreeTables
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.parser import Network
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.onnx.parser import stage_models
from semgraft.store.folder import StoredModel

Weights = dict[str, Tensor]

_UNLIKELY = -4.0
"""The bias of a class that the exported model lacks."""
_RIDGE = 1e-3
_DMRS_ROLES = {"BV": "RSTR"}


def restore(
    models: Mapping[str, StoredModel], tables: Mapping[str, Tables], settings: Settings
) -> Network:
    """A network for these tables, from each task's model. The models share one encoder.

    Classes are matched by name, so the tables may differ: an EDS model can start a DMRS one.
    """
    weights = {task: _weights(stored) for task, stored in models.items()}
    shared = next(iter(weights.values()))
    layers = [w for name, w in shared.items() if name.endswith("intermediate.dense.bias")]
    config = hub.config(settings.encoder).to_dict()
    config |= {"num_hidden_layers": len(layers), "intermediate_size": len(layers[0])}
    config |= {"hidden_dropout_prob": settings.encoder_dropout, "attention_probs_dropout_prob": 0}
    model = hub.encoder_from_config(config)
    model.set_attn_implementation("eager")
    encoder = Encoder(model, hub.tokenizer(settings.encoder).backend_tokenizer, settings, True)
    network = Network(encoder, tables, settings)
    try:
        encoder.load_state_dict({name: shared[name] for name in encoder.state_dict()})
        for task, scorer in network.scorers.items():
            old, fresh = models[task].json(TABLES_FILE, cast(Any, Tables)), scorer.state_dict()
            renumber = _for_trees if isinstance(old, TreeTables) else _for_graphs
            own = weights[task] | renumber(weights[task], fresh, old, cast(Any, scorer.tables))
            scorer.load_state_dict({name: own.get(name, fresh[name]) for name in fresh})
    except (KeyError, RuntimeError) as error:
        cause = f"the exported models do not fit these settings ({error})"
        raise InputError(cause, "Start from those that the model card names.") from None
    return network


def blend(network: Network, start: Network, share: float) -> None:
    """Move trained weights back towards their start, which recovers what training forgot.

    The layers for variables and posts stay, as a model of EDS has none.
    """
    before = start.state_dict()
    for name, weights in network.state_dict().items():
        if name.split(".")[1] not in ("details", "variable_scores", "post_scores"):
            weights.lerp_(before[name], share)


def _weights(stored: StoredModel) -> Weights:
    """Tracing leaves a product's weights nameless, so they are named after its bias."""
    found: Weights = {}
    for model in stage_models(stored).values():
        graph = onnx.load_from_string(model).graph
        arrays = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
        for name in [name.removesuffix(".8") for name in arrays if name.endswith(".8")]:
            arrays[f"{name}.8"] = arrays[name] = arrays[f"{name}.8"] * arrays[f"{name}.steps"]
        added = {
            a: b for n in graph.node if n.op_type == "Add" for a, b in (n.input, n.input[::-1])
        }
        for node in graph.node:
            if node.op_type.startswith("MatMul") and node.input[1] in arrays:
                bias = [*node.input[6:], added.get(node.output[0], "")][0]
                shrink = arrays.get(f"{node.input[0]}.shrink", 1)
                arrays[bias.removesuffix("bias") + "weight"] = arrays[node.input[1]].T * shrink
        found |= {name.removeprefix("owner."): array for name, array in arrays.items()}
    return found


def _for_trees(weights: Weights, fresh: Weights, old: TreeTables, new: TreeTables) -> Weights:
    taggings = [[old.tags.index(part) for part in tagging.parts()] for tagging in old.taggings]
    weights = weights | _unfolded(weights, "tag", taggings, len(old.tags))
    return _rows(weights, fresh, "tag", old.tags, new.tags) | _rows(
        weights, fresh, "relation.1", old.relations, new.relations
    )


def _for_graphs(weights: Weights, fresh: Weights, old: GraphTables, new: GraphTables) -> Weights:
    def bundles(tables: GraphTables) -> list[Hashable]:
        return [tuple(sorted(repr(tables.frames[n]) for n in own)) for own in tables.bundles]

    def roles(tables: GraphTables, own: Weights) -> list[Hashable]:
        names = [_DMRS_ROLES.get(role.label or "", role.label) for role in tables.roles]
        return [
            (name, at) for name in names for at in range(len(own["edges.query.bias"]) // len(names))
        ]

    weights = weights | _unfolded(weights, "frame_scores", old.bundles, len(old.frames))
    found = _rows(weights, fresh, "edges.query", roles(old, weights), roles(new, fresh), 0.0)
    found |= _rows(weights, fresh, "frame_scores", old.frames, new.frames)
    found |= _rows(weights, fresh, "frame", old.frames, new.frames)
    found |= _rows(weights, fresh, "bundle_bias", bundles(old), bundles(new), 0.0)
    if old.variables and new.variables:
        (parts, classes), (wanted, _) = old.variable_parts(), new.variable_parts()
        weights |= _unfolded(weights, "variable_scores", classes, len(parts))
        found |= _rows(weights, fresh, "variable_scores", parts, wanted)
        before, after = ([*product(range(2), each.roles, POSTS)] for each in (old, new))
        found |= _rows(weights, fresh, "post_scores", before, after)
    return found


def _unfolded(
    weights: Weights, layer: str, classes: Sequence[Sequence[int]], parts: int
) -> Weights:
    """The weights of the parts whose sums are nearest to those of the classes."""
    counts = torch.tensor(np.array([np.bincount(own, minlength=parts) for own in classes])).double()
    normal = counts.T @ counts + _RIDGE * torch.eye(parts)
    return {
        name: torch.linalg.solve(normal, counts.T @ weights[name].double()).float()
        for name in (f"{layer}.weight", f"{layer}.bias")
    }


def _rows(
    weights: Weights,
    fresh: Weights,
    layer: str,
    old: Sequence[Hashable],
    new: Sequence[Hashable],
    bias: float = _UNLIKELY,
) -> Weights:
    """A layer with a row for each new class: that of the old class of its name, if there is one."""
    place = {name: at for at, name in enumerate(old)}
    known = [at for at, name in enumerate(new) if name in place]
    found = {
        name: w.clone() for name, w in fresh.items() if layer in (name, name.rpartition(".")[0])
    }
    for name, rows in found.items():
        rows.fill_(bias if name.endswith("bias") else 0)
        rows[known] = weights[name][[place[new[at]] for at in known]]
    return found
