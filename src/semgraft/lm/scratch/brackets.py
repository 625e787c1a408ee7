"""Partial trees as text: `[[The < cat] < ate] the`, where an arrow points at the dependent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from semgraft.lm.scratch.actions import Ints, Join
from semgraft.lm.scratch.pieces import Pieces

_LONGEST = 2000
"""Only the end of a longer tree is shown, so that memory grows in step with the text."""
_SPACE = "Ġ"


class Brackets:
    """Until they are shown, trees are spelled as pieces are, with a letter for each byte."""

    def __init__(self, tokenizer: Pieces, joins: Sequence[Join]) -> None:
        self._backend = tokenizer.backend
        self.pieces = np.array(tokenizer.strings(list(range(len(tokenizer)))), object)
        self._arrows = ["", *map(self._arrow, joins)]

    def _arrow(self, join: Join) -> str:
        if join.dependent == "piece":
            return ""
        arrow = f" <{join.label} " if join.dependent == "left" else f" {join.label}> "
        spelled = self._backend.backend_tokenizer.pre_tokenizer.pre_tokenize_str(arrow)
        return "".join(part for part, _ in spelled)

    def join(self, lower: np.ndarray, actions: Ints, upper: np.ndarray) -> np.ndarray:
        joined = [
            f"{_SPACE}[{a.lstrip(_SPACE)}{arrow}{b.lstrip(_SPACE)}]" if arrow else a + b
            for a, arrow, b in zip(lower, (self._arrows[n] for n in actions), upper, strict=True)
        ]
        return np.array([text[-_LONGEST - 1 :] for text in joined], object)

    def show(self, top: str, below: Iterable[str]) -> str:
        text = top
        for item in below:
            if len(text) > _LONGEST:
                break
            text = item + text
        shown = " ".join(self._backend.convert_tokens_to_string([text[-_LONGEST:]]).split())
        return f"… {shown}" if len(text) > _LONGEST else shown
