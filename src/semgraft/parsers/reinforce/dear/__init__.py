"""DEAR (Cardona Ruiz, Fokkens and Donatelli): dependency composition trained by REINFORCE.

The defaults of its settings are the paper's; `presets.toml` departs from them.
"""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Struct

from semgraft.parsers.jobs import deferred
from semgraft.store.settings import (
    Count,
    Rate,
    Share,
    Whole,
    Width,
    only_when,
    read_presets,
    unless,
)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    size: Width = 256
    """Width of embeddings, states and the Solver's hidden layer."""
    embed: Literal["form", "lemma"] = "form"
    word_dropout: Share = 0.0
    """How often a content word is shown as just its class, as unknown words are."""
    dropout: Share = 0.0
    """On the Tree-LSTM's candidate, with one mask for each sentence."""
    attached_heads: bool = False
    """Whether a word that has a head may still take dependents."""
    projective: bool = False
    """Whether only trees without crossing arcs can be built."""
    distance_bias: Whole = 0
    """Add a learned score for an arc's types and signed length, up to this many content words."""
    distance_between: Annotated[Literal["words", "phrases"], unless(distance_bias=0)] = "words"
    """Measure from word to word, or between the edges of what each has composed so far."""
    solver_reads: Literal["attached", "final", "encoder"] = "attached"
    """Which states of an edge's two words the Solver is given."""
    solver_trains_encoder: bool = False
    distinct_roles: bool = False
    """Whether a predicate is kept from having one role twice."""
    role_order: Annotated[Literal["position", "attachment"], only_when(distinct_roles=True)] = (
        "position"
    )
    """The order in which a predicate's dependents choose among the roles that are left."""
    gap_reads: Literal["verb-noun", "noun-verb"] = "verb-noun"
    """The order of the Solver's two inputs for a relative clause's gap."""
    force_controller: bool = False
    """Whether a control verb with no filler of the controlling role gives it to its first noun."""
    question_mark: bool = False
    """Whether the encoder reads a closing `?`. Other closing marks are always dropped."""
    initialisation: Literal["orthogonal", "plain"] = "orthogonal"
    """`plain` starts the BiLSTM with no forget bias, and the Solver with torch's own weights."""
    gates_drawn: Literal["apart", "together"] = "apart"
    """Whether each gate's first weights are drawn as a matrix, or all of a cell's as one."""
    gap_role: Literal["sampled", "best"] = "sampled"
    reward_reentrancies: bool = False
    """Whether rewards count the edges that post-processing adds."""

    epochs: Count = 3
    batch_size: Count = 8
    bucket_batches: Count = 1
    """This many batches are sorted by length together, which is faster. 1 is plain shuffling."""
    samples: Count = 15
    """The paper's K."""
    baseline: Literal["sentence", "batch"] = "sentence"
    entropy: Rate = 0.0
    """Bonus for the Solver's entropy, on sentences where some sample is still wrong."""
    optimiser: Literal["adam", "adadelta"] = "adadelta"
    composer_rate: Rate = 0.1
    solver_rate: Rate = 0.05
    rate_decay: bool = False
    """Whether both rates fall linearly to zero."""
    weight_decay: Rate = 0.0
    always_step: bool = False
    """Whether the optimiser steps, and so weights decay, on a batch with nothing to learn."""
    clip: Rate = 0.3
    """The largest gradient entry. 0 turns clipping off."""


SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.learner:DearLearner.train")
load = deferred(f"{__name__}.derive:DearParser.load")
