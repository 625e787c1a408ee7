"""A `neural` model as one that runs in 8 bits on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from onnx import GraphProto, ModelProto

from semgraft import datasets
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.parsers.english.parser import RealTextParser
from semgraft.parsers.english.pieces import TOKENIZER_FILE
from semgraft.parsers.neural.parser import NeuralParser
from semgraft.parsers.neural.tracing import record_calls, trace
from semgraft.parsers.onnx import Settings
from semgraft.parsers.onnx.parser import Sessions
from semgraft.parsers.onnx.quantising import measure_ranges, quantise
from semgraft.scoring.overlap import score_graphs
from semgraft.store.folder import MODEL_FILE, Recipe, StoredModel, fingerprint, open_run

_RANGE_SENTENCES = 300


def export_parsers(
    parsers: Mapping[Path, tuple[NeuralParser, Sequence[Graph]]],
    source: Mapping[str, str],
    decoder: str = "unrestricted",
    encoder_folder: str = "",
) -> None:
    """Store each parser in its folder. They share one network, and each has its own dev set.

    Args:
        source: Checksums that tell this network from another.
        encoder_folder: Where the tokenizer and the pieces' embeddings go, from each parser's
            folder. Training changes neither, so other networks may share them.
    """
    calls = {
        out: record_calls(parser, [g.text for g in datasets.sample([*dev], _RANGE_SENTENCES, 0)])
        for out, (parser, dev) in parsers.items()
    }
    if not all("encode" in own for own in calls.values()):
        raise InputError("no sentence of the dev set can be parsed", "Give other dev data.")
    encoder: dict[str, bytes] = {}
    for out, (parser, dev) in parsers.items():
        settings = msgspec.to_builtins(Settings(parser.reader.reading, decoder))
        with open_run(out, Recipe("onnx", settings, 0, {**source, "dev": fingerprint(dev)})) as run:
            if run.finished:
                continue
            if not encoder:
                batches = [batch for own in calls.values() for batch in own["encode"]]
                encoder = {"encode": _in_8_bits(parser, "encode", batches)}
            own = calls[out].items()
            stages = {name: _in_8_bits(parser, name, c) for name, c in own if name != "encode"}
            exported = RealTextParser(parser.reader, Sessions(encoder | stages), parser.tables)
            exported.breaks, exported.english = parser.breaks, parser.english
            exported.calibrate(dev)
            files = exported.files() | {f"{name}.onnx": model for name, model in stages.items()}
            files |= encoder_files(encoder["encode"], encoder_folder)
            files[encoder_folder + TOKENIZER_FILE] = parser.reader.tokenizer.to_str().encode()
            (out / encoder_folder).mkdir(exist_ok=True)
            found = exported.parse([graph.text for graph in dev])
            f1 = score_graphs(zip(dev, found, strict=True)).f1
            scores = {"las" if parser.notation == "conllu" else "f1": f1}
            run.finish(files, {"dev": scores} | ({"language": "en"} if parser.english else {}))


def encoder_files(encoder: bytes, folder: str) -> dict[str, bytes]:
    if not folder:
        return {"encode.onnx": encoder}
    layers = ModelProto.FromString(encoder)
    (table,) = (t for t in layers.graph.initializer if t.name.endswith("word_embeddings.weight.8"))
    shared = ModelProto(graph=GraphProto(initializer=[table])).SerializeToString()
    layers.graph.initializer.remove(table)
    return {"encode.onnx": layers.SerializeToString(), f"{folder}encode.onnx": shared}


def export_as_eds(model: Path, out: Path) -> None:
    """A folder beside an exported model of DMRS, which only names it, and asks for EDS."""
    name = f"../{model.name}/{MODEL_FILE}"
    settings = msgspec.to_builtins(Settings(eds_of=name))
    with open_run(out, Recipe("onnx", settings, 0, StoredModel(model).recipe.data)) as run:
        if not run.finished:
            run.finish({name: (model / MODEL_FILE).read_bytes()}, {})


def _in_8_bits(parser: NeuralParser, stage: str, batches: Sequence[Any]) -> bytes:
    model = trace(parser.network.owner(parser.task, stage), stage, parser)
    return bytes(quantise(model, measure_ranges(model, batches)).SerializeToString())
