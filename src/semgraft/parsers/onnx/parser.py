"""Opening an exported model."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any, cast

from tokenizers import Tokenizer

from semgraft.parsers.english.parser import RealTextParser, Tables
from semgraft.parsers.english.pieces import TOKENIZER_FILE, Reader
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.onnx.sessions import Sessions
from semgraft.parsers.onnx.settings import Settings
from semgraft.store.folder import StoredModel


class OnnxParser(RealTextParser):
    @classmethod
    def load(cls, stored: StoredModel, device: str) -> OnnxParser:
        """Files are found by their names, since a shared encoder lies in a folder beside."""
        settings = stored.settings(Settings)
        listed = {PurePosixPath(path).name: path for path in stored.manifest.files}
        models = {
            name.removesuffix(".onnx"): stored.file(path).read_bytes()
            for name, path in listed.items()
            if name.endswith(".onnx")
        }
        tokenizer = Tokenizer.from_file(str(stored.file(listed[TOKENIZER_FILE])))
        tables: Tables = stored.json(TABLES_FILE, cast(Any, Tables))
        parser = cls(Reader(tokenizer, settings.reading), Sessions(models), tables)
        parser.load_extras(stored)
        if settings.decoder != Settings().decoder:
            parser.use_decoder(settings.decoder)
        return parser

    def use_int8(self) -> None:
        """It is in 8 bits already."""
