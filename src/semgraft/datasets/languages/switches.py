"""What a small language has, and how its forms write it."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

from semgraft.errors import InputError
from semgraft.store.settings import only_when, unless

Rows = Annotated[int, Meta(ge=1, le=20_000)]
Side = Literal["before", "after"]


class Switches(Struct, frozen=True, forbid_unknown_fields=True):
    """Every language has complement clauses, control and relative clauses. The rest is chosen."""

    order: Literal["svo", "sov", "vso", "ovs", "vos", "osv"] = "svo"
    """The last three are the first three in a mirror, which also swaps every side below."""
    scrambling: bool = False
    """A verb's nouns come in any order."""
    case: Literal["none", "particle", "preposition", "suffix", "prefix", "article"] = "none"
    articles: bool = True
    relatives: Side = "after"
    auxiliaries: Side = "before"
    """The side of the verb on which negation, modals, adverbs and particles stand."""
    passive: Literal["none", "particle", "affix"] = "none"
    coordination: Literal["none", "roles", "node", "numbered", "left", "right", "chain"] = "none"
    """One role filled several times; a node over all conjuncts, with one role or numbered ones;
    nodes of two conjuncts that nest to one side; or an edge from each conjunct to the next."""
    commas: Annotated[bool, unless(coordination="none")] = False
    """All conjunctions but the last are commas."""
    modifiers: Literal["none", "role", "predicate", "operator"] = "none"
    """Adjectives and adverbs fill a role or are predicates; or adverbs take the verb."""
    adjectives: Annotated[Side, unless(modifiers="none")] = "before"
    negation: Literal["none", "operator", "feature", "affix"] = "none"
    """Negation and modals take the verb, or are its features; or negation is an affix."""
    reflexives: Literal["none", "word", "affix"] = "none"
    tense: Literal["none", "constant", "predicate", "operator"] = "none"
    tense_marking: Annotated[Literal["affix", "particle", "mixed"], unless(tense="none")] = "mixed"
    """Mixed has an affix or an irregular form for the past, and a particle for the future."""
    topics: Literal["none", "bare", "comma", "particle", "edge"] = "none"
    """A fronted topic keeps its case or has a particle for it, and may have an edge of its own."""
    extraposition: Annotated[bool, only_when(relatives="after")] = False
    cross_serial: Literal["none", "plain", "control"] = "none"
    """Each noun is only its own verb's agent, or also the theme of the verb above."""
    glossed: bool = False
    """Labels are not spelled like their words."""
    notation: Literal["varfree", "cogs", "recogs"] = "varfree"
    rows: Rows = 1000
    """The size of the training set. The development set has a tenth as many."""
    category_rows: Rows = 50

    def check(self) -> None:
        if self.scrambling and self.case == "none":
            raise InputError("scrambled nouns need case", "Add --set case=particle.")
        if self.extraposition and self.order in ("vso", "osv"):
            raise InputError(
                "extraposition needs the subject before the verb", "Add --set order=svo."
            )
        if self.cross_serial != "none" and self.order not in ("sov", "vos"):
            raise InputError("cross-serial verbs need the verb at one end", "Add --set order=sov.")


PRESETS: dict[str, dict[str, object]] = {
    "plain": {"passive": "particle"},
    "particles": {"order": "sov", "case": "particle", "scrambling": True, "articles": False},
    "suffixes": {"order": "vso", "case": "suffix", "scrambling": True, "articles": False},
    "coordination": {"coordination": "roles", "notation": "cogs"},
    "conjunctions": {"order": "sov", "case": "particle", "coordination": "node", "commas": True},
    "modifiers": {"modifiers": "role"},
    "negation": {"negation": "operator", "modifiers": "operator"},
    "reflexives": {"order": "vos", "reflexives": "word", "notation": "cogs"},
    "tense": {"tense": "constant", "passive": "particle"},
    "topics": {"topics": "comma"},
    "extraposition": {"extraposition": True, "notation": "cogs"},
    "serial": {"order": "sov", "cross_serial": "plain"},
}
