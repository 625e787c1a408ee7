"""The choices that the bench's calls and commands share. This module imports no torch."""

from typing import Literal

Precision = Literal["float32", "bfloat16"]
Context = Literal["story", "sentence"]
