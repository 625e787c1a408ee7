"""The learned grammar's settings. Each switch turns off one part of the design, for ablation."""

from __future__ import annotations

from msgspec import Struct

from semgraft.store.settings import Rate, Whole


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of `semgraft train grammar`. Each is described below its declaration."""

    thread_gaps: bool = True
    """Any slot may be the gap, at any depth. Off, only gaps that were seen are allowed."""
    free_control: bool = True
    """Any rule may be used under control. Off, only rules that were seen there."""
    place_function_words: bool = True
    """Learn which word each function word belongs to. Off, it is the lowest head around it."""
    smoothing: Rate = 1.0
    """How many uses' worth of weight a word borrows from words that behave like it."""
    role_fit: bool = True
    """Score how well each word suits its role."""
    guess_words: bool = True
    """Read unknown words by analogy and from their place."""
    recombine: bool = True
    """Where no seen rules fit, join the left half of one rule to the right half of another."""
    drop_outliers: bool = True
    """Drop rare rules whose own rows are mostly parsed otherwise."""
    open_slots: bool = True
    """Operators and conjuncts join the phrase that they stand in, and may share its arguments."""
    repeat_parts: bool = True
    """What leaves the rest of its rule unchanged gets a rule of its own, which may repeat."""
    marked_roles: bool = True
    """Particles and affixes choose roles, and marked slots may come in any order."""
    wordless_nodes: bool = True
    """A form or a function word may add a node, such as a tense."""
    two_pieces: bool = True
    """A phrase may be said in two pieces, and a topic may leave any clause."""
    check_rows: Whole = 5000
    """Of more training rows, a sample is parsed again, and the rest only if a mistake is found.
    With 0, all are parsed."""
