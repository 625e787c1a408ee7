"""A synchronous grammar, induced from pairs of a sentence and a term or string."""

from __future__ import annotations

from typing import Any

from semgraft.parsers.jobs import deferred
from semgraft.parsers.synchronous.settings import Settings

SETTINGS = Settings
PRESETS: dict[str, dict[str, Any]] = {"default": {}}
USES_TORCH = False

train = deferred("semgraft.parsers.synchronous.training:train")
load = deferred("semgraft.parsers.synchronous.training:load")
