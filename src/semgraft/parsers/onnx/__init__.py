"""Exported real-text parsers, in 8 bits on ONNX Runtime. Running one imports no torch."""

from semgraft.parsers.jobs import deferred
from semgraft.parsers.onnx.settings import Settings

SETTINGS = Settings
PRESETS: dict[str, dict[str, object]] = {"default": {}}
USES_TORCH = False
load = deferred(f"{__name__}.parser:OnnxParser.load")
