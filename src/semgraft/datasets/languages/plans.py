"""What a small language has, and so what its sentences hold: in training, and in each category."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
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


ROLES = {
    "intransitive": ("agent",),
    "transitive": ("agent", "theme"),
    "ditransitive": ("agent", "recipient", "theme"),
    "complement": ("agent",),
    "control": ("agent",),
    "serial": ("agent",),
}
_SIMPLE = ("intransitive", "transitive", "ditransitive")


@dataclass
class Noun:
    adjectives: int = 0
    conjuncts: int = 1
    relative: Clause | None = None
    extraposed: bool = False
    reflexive: bool = False
    is_name: bool = False
    moved: bool = False
    """Its place is empty: it is the noun of a relative clause, or the topic."""


@dataclass
class Clause:
    frame: str
    nouns: dict[str, Noun] = field(default_factory=dict)
    inner: Clause | None = None
    passive: bool = False
    negated: bool = False
    modal: bool = False
    adverbs: int = 0
    adverb_first: bool = False
    others: list[Clause] = field(default_factory=list)
    """Further verb phrases with the same subject."""
    new_order: bool = False
    topic: bool = False


class Planner:
    def __init__(self, switches: Switches, rng: random.Random) -> None:
        self.on, self.rng = switches, rng

    def simple(self, *frames: str, **values: object) -> Clause:
        return replace(Clause(self.rng.choice(frames or _SIMPLE)), **values)  # type: ignore[arg-type]

    def with_noun(self, noun: Noun, *roles: str) -> Clause:
        """A simple clause in which the noun has one of these roles."""
        role = self.rng.choice(roles or ROLES["ditransitive"])
        return self.simple(*(f for f in _SIMPLE if role in ROLES[f]), nouns={role: noun})

    def relative(self) -> Noun:
        return Noun(relative=Clause("transitive", {"theme": Noun(moved=True)}))

    @staticmethod
    def under(frame: str, inner: Clause, depth: int = 1) -> Clause:
        for _ in range(depth):
            inner = Clause(frame, inner=inner)
        return inner

    def training(self) -> Clause:
        """Half are plain sentences. The others have one construction, in the main clause."""
        rng, plain, marked = self.rng, self._plain(), list(self._constructions())
        return rng.choice(marked if marked and rng.random() < 0.5 else plain)()

    def _plain(self) -> list[Callable[[], Clause]]:
        return [
            *[self.simple] * 4,
            lambda: self.under("complement", self.simple(), self.rng.choice((1, 1, 2))),
            lambda: self.under("control", self.simple("intransitive", "transitive")),
            lambda: self.with_noun(self.relative(), "theme"),
        ]

    def _constructions(self) -> Iterator[Callable[[], Clause]]:
        on, rng = self.on, self.rng
        if on.passive != "none":
            yield lambda: Clause("transitive", passive=True)
        if on.coordination != "none":
            yield lambda: self.with_noun(Noun(conjuncts=rng.randint(2, 3)), "agent", "theme")
            yield lambda: self._verb_phrases(rng.randint(2, 3))
        if on.modifiers != "none":
            yield lambda: self.with_noun(Noun(adjectives=rng.randint(1, 2)), "theme")
            yield lambda: self.simple("intransitive", "transitive", adverbs=1)
            yield lambda: Clause("intransitive", adverbs=1, adverb_first=True)
        if on.negation != "none":
            yield self._negated
        if on.reflexives != "none":
            yield lambda: Clause("transitive", {"theme": Noun(reflexive=True)})
        if on.topics != "none":
            yield lambda: replace(self.with_noun(Noun(moved=True), "theme"), topic=True)
        if on.extraposition and on.relatives == "after":
            yield lambda: Clause("intransitive", {"agent": self._extraposed()})
        if on.cross_serial != "none":
            yield lambda: self._serial(rng.randint(1, 2))

    def _verb_phrases(self, count: int) -> Clause:
        first, *others = (self.simple("intransitive", "transitive") for _ in range(count))
        return replace(first, others=others)

    def _negated(self, *frames: str) -> Clause:
        negated, modal = self.rng.choice([(True, False), (False, True), (True, True)])
        frames = frames or ("intransitive", "transitive")
        return self.simple(*frames, negated=negated, modal=modal)

    def _extraposed(self) -> Noun:
        return replace(self.relative(), extraposed=True)

    def _serial(self, depth: int) -> Clause:
        return self.under("serial", self.simple("intransitive", "transitive"), depth)

    def _topic(self, depth: int) -> Clause:
        inner = self.with_noun(Noun(moved=True), "theme")
        return replace(self.under("complement", inner, depth), topic=True)

    def categories(self) -> dict[str, Callable[[], Clause]]:
        """Each lifts one limit of training."""
        on, rng, under = self.on, self.rng, self.under
        found: dict[str, Callable[[], Clause]] = {
            "deep_complements": lambda: under("complement", self.simple(), rng.randint(3, 5)),
            "modified_subject": lambda: self.with_noun(self.relative(), "agent"),
        }
        if on.scrambling:
            found["unseen_order"] = lambda: Clause("ditransitive", new_order=True)
        if on.passive != "none":
            found["embedded_passive"] = lambda: under(
                "complement", Clause("transitive", passive=True)
            )
        if on.coordination != "none":
            found["more_conjuncts"] = lambda: self.with_noun(Noun(conjuncts=rng.randint(4, 5)))
            found["more_verb_phrases"] = lambda: self._verb_phrases(rng.randint(4, 5))
            found["embedded_verb_phrases"] = lambda: under("complement", self._verb_phrases(2))
            found["coordinated_controllers"] = lambda: Clause(
                "control", {"agent": Noun(conjuncts=2)}, self.simple("intransitive")
            )
        if on.modifiers != "none":
            found["more_adjectives"] = lambda: self.with_noun(Noun(adjectives=rng.randint(3, 5)))
            found["adverb_in_a_new_place"] = lambda: self.simple(
                "transitive", "ditransitive", adverbs=1, adverb_first=True
            )
            found["embedded_adverbs"] = lambda: under("complement", self.simple(adverbs=2))
        if on.negation != "none":
            found["embedded_negation"] = lambda: under("complement", self._negated(*_SIMPLE))
            found["negated_control"] = lambda: replace(
                self._negated("control"), inner=self.simple("intransitive")
            )
        if on.reflexives != "none":
            found["embedded_reflexive"] = lambda: under(
                rng.choice(("complement", "control")),
                Clause("transitive", {"theme": Noun(reflexive=True)}),
            )
        # Where articles show case, the pronoun's dative would be a word that training lacks.
        if on.reflexives == "word" and on.case != "article":
            found["reflexive_recipient"] = lambda: self.with_noun(Noun(reflexive=True), "recipient")
        if on.topics != "none":
            found["long_topic"] = lambda: self._topic(rng.randint(1, 3))
        if on.extraposition and on.relatives == "after":
            found["extraposed_over_object"] = lambda: Clause(
                "transitive", {"agent": self._extraposed(), "theme": Noun(is_name=True)}
            )
            found["embedded_extraposition"] = lambda: under(
                "complement", Clause("intransitive", {"agent": self._extraposed()})
            )
        if on.cross_serial != "none":
            found["deep_cross_serial"] = lambda: self._serial(rng.randint(3, 7))
        return found
