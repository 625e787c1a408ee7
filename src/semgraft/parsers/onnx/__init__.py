"""Exported real-text parsers, in 8 bits on ONNX Runtime. Running one imports no torch."""

from msgspec import Struct

from semgraft.parsers.english.pieces import Reading
from semgraft.parsers.jobs import deferred


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """What an exported model keeps of how it was made."""

    reading: Reading = Reading(512, spacing=True, by_units=True)
    decoder: str = "unrestricted"
    eds_of: str = ""
    """The manifest of a model of DMRS, if this is only that one with EDS for its output."""


SETTINGS = Settings
PRESETS: dict[str, dict[str, object]] = {"default": {}}
USES_TORCH = False
load = deferred(f"{__name__}.parser:OnnxParser.load")
