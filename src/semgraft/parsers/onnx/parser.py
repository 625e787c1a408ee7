"""Running an exported model on ONNX Runtime."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, cast

import onnxruntime
from tokenizers import Tokenizer

from semgraft.parsers.english.dmrs import DmrsDecoder
from semgraft.parsers.english.parser import RealTextParser, Tables
from semgraft.parsers.english.pieces import TOKENIZER_FILE, Reader
from semgraft.parsers.english.stages import Array
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.onnx import Settings
from semgraft.store.folder import StoredModel


class Sessions:
    def __init__(self, models: Mapping[str, bytes]) -> None:
        """From each stage's serialised model. Given bytes, a model can name no other file."""
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Unlike torch, it does not read this variable. 0 means every core.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdigit() else 0
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        # Its plans for memory are made for one shape, and batches hardly ever repeat one.
        options.enable_mem_pattern = False
        self._sessions = {
            name: onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            for name, model in models.items()
        }
        self._inputs = {
            name: [each.name for each in session.get_inputs()]
            for name, session in self._sessions.items()
        }

    def __call__(self, name: str, *inputs: Array) -> Sequence[Array]:
        feed = dict(zip(self._inputs[name], inputs, strict=True))
        outputs: Sequence[Array] = self._sessions[name].run(None, feed)
        return outputs


def stage_models(stored: StoredModel) -> dict[str, bytes]:
    """Files of one name are parts of one model: protobuf merges what is laid end to end."""
    models = defaultdict[str, bytes](bytes)
    for path in stored.manifest.files:
        if path.endswith(".onnx"):
            models[PurePosixPath(path).stem] += stored.file(path).read_bytes()
    return models


class OnnxParser(RealTextParser):
    @classmethod
    def load(cls, stored: StoredModel, device: str) -> OnnxParser:
        """Files are found by their names, since those that models share lie in a folder beside."""
        settings = stored.settings(Settings)
        if settings.eds_of:
            parser = cls.load(StoredModel(stored.file(settings.eds_of).parent), device)
            cast(DmrsDecoder, parser.decoder).as_eds, parser.notation = True, "mrp"
            return parser
        listed = {PurePosixPath(path).name: path for path in stored.manifest.files}
        tokenizer = Tokenizer.from_file(str(stored.file(listed[TOKENIZER_FILE])))
        tables: Tables = stored.json(TABLES_FILE, cast(Any, Tables))
        parser = cls(Reader(tokenizer, settings.reading), Sessions(stage_models(stored)), tables)
        parser.load_extras(stored)
        if settings.decoder != Settings().decoder:
            parser.use_decoder(settings.decoder)
        return parser

    def use_int8(self) -> None:
        """It is in 8 bits already."""
