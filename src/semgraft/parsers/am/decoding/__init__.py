"""The search for the best well-typed tree, given the scores of its parts. It needs no torch."""

from __future__ import annotations

import numpy as np

from semgraft.parsers.am.decoding.crossing import improve
from semgraft.parsers.am.decoding.projective import best_projective
from semgraft.parsers.am.decoding.signature import Found, Scores, Signature
from semgraft.parsers.am.settings import Decoder


def decode(
    signature: Signature,
    scores: Scores,
    decoder: Decoder,
    crossing_cost: float = 0.0,
    steps: int = 10**9,
    seconds: float = np.inf,
) -> Found | str:
    """The best tree, or why there is none. `steps` bounds the search for crossing arcs."""
    try:
        found = best_projective(signature, scores, seconds)
    except TimeoutError:
        return f"the search passed its time limit of {seconds:g} seconds; split the sentence"
    if decoder == "projective":
        return found or "it has no well-typed tree without crossing arcs"
    found, complete = improve(signature, scores, found, crossing_cost, steps)
    if found or complete:
        return found or "it has no well-typed tree"
    return f"the search found no well-typed tree within its limit of {steps:,} steps"
