"""What a small language has, and so what its sentences hold: in training, and in each category."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct

from semgraft.errors import InputError
from semgraft.store.settings import only_when, read_presets, unless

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
            cause = "extraposition needs the subject before the verb"
            raise InputError(cause, "Add --set order=svo.")
        if self.cross_serial != "none" and self.order not in ("sov", "vos"):
            raise InputError("cross-serial verbs need the verb at one end", "Add --set order=sov.")


PRESETS = read_presets(__file__)

ROLES = {
    "intransitive": ("agent",),
    "transitive": ("agent", "theme"),
    "ditransitive": ("agent", "recipient", "theme"),
    "complement": ("agent",),
    "control": ("agent",),
    "serial": ("agent",),
}
_EMBEDDING = ("complement", "control")
_SIMPLE = ("intransitive", "transitive", "ditransitive")
_SHORT, _LONG = _SIMPLE[:2], _SIMPLE[1:]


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


Plan = Callable[[], Clause]

_RELATIVE = Noun(relative=Clause("transitive", {"theme": Noun(moved=True)}))
_EXTRAPOSED = replace(_RELATIVE, extraposed=True)
_PASSIVE = Clause("transitive", passive=True)
_REFLEXIVE = Clause("transitive", {"theme": Noun(reflexive=True)})


class Planner:
    def __init__(self, switches: Switches, rng: random.Random) -> None:
        self.on, self.rng = switches, rng
        plans = list(self._constructions())
        self._marked = [plan for category, plan in plans if not category]
        self.categories = {category: plan for category, plan in plans if category}

    def simple(self, *frames: str, **values: object) -> Clause:
        return replace(Clause(self.rng.choice(frames or _SIMPLE)), **values)  # type: ignore[arg-type]

    def with_noun(self, noun: Noun, *roles: str) -> Clause:
        """A simple clause in which the noun has one of these roles."""
        role = self.rng.choice(roles or ROLES["ditransitive"])
        return self.simple(*(f for f in _SIMPLE if role in ROLES[f]), nouns={role: noun})

    def training(self) -> Clause:
        """Half are plain sentences. The others have one construction, in the main clause."""
        plain: list[Plan] = [
            *[self.simple] * 4,
            lambda: under("complement", self.simple(), self.rng.choice((1, 1, 2))),
            lambda: under("control", self.simple(*_SHORT)),
            lambda: self.with_noun(_RELATIVE, "theme"),
        ]
        marked = self._marked and self.rng.random() < 0.5
        return self.rng.choice(self._marked if marked else plain)()

    def _constructions(self) -> Iterator[tuple[str, Plan]]:
        """What training has, with no name, and the categories that each lift one of its limits."""
        on, rng, simple, with_noun = self.on, self.rng, self.simple, self.with_noun
        yield "deep_complements", lambda: under("complement", simple(), rng.randint(3, 5))
        yield "modified_subject", lambda: with_noun(_RELATIVE, "agent")
        if on.scrambling:
            yield "unseen_order", lambda: Clause("ditransitive", new_order=True)
        if on.passive != "none":
            yield "", lambda: _PASSIVE
            yield "embedded_passive", lambda: under("complement", _PASSIVE)
        if on.coordination != "none":
            yield "", lambda: with_noun(Noun(conjuncts=rng.randint(2, 3)), "agent", "theme")
            yield "", lambda: self._verb_phrases(rng.randint(2, 3))
            yield "more_conjuncts", lambda: with_noun(Noun(conjuncts=rng.randint(4, 5)))
            yield "more_verb_phrases", lambda: self._verb_phrases(rng.randint(4, 5))
            yield "embedded_verb_phrases", lambda: under("complement", self._verb_phrases(2))
            pair = Clause("control", {"agent": Noun(conjuncts=2)})
            yield "coordinated_controllers", lambda: replace(pair, inner=simple("intransitive"))
        if on.modifiers != "none":
            yield "", lambda: with_noun(Noun(adjectives=rng.randint(1, 2)), "theme")
            yield "", lambda: simple(*_SHORT, adverbs=1)
            yield "", lambda: Clause("intransitive", adverbs=1, adverb_first=True)
            yield "more_adjectives", lambda: with_noun(Noun(adjectives=rng.randint(3, 5)))
            yield "adverb_in_a_new_place", lambda: simple(*_LONG, adverbs=1, adverb_first=True)
            yield "embedded_adverbs", lambda: under("complement", simple(adverbs=2))
        if on.negation != "none":
            negated, bare = self._negated, partial(simple, "intransitive")
            yield "", lambda: negated(*_SHORT)
            yield "embedded_negation", lambda: under("complement", negated())
            yield "negated_control", lambda: replace(negated("control"), inner=bare())
        if on.reflexives != "none":
            yield "", lambda: _REFLEXIVE
            yield "embedded_reflexive", lambda: under(rng.choice(_EMBEDDING), _REFLEXIVE)
        # Where articles show case, the pronoun's dative would be a word that training lacks.
        if on.reflexives == "word" and on.case != "article":
            yield "reflexive_recipient", lambda: with_noun(Noun(reflexive=True), "recipient")
        if on.topics != "none":
            yield "", lambda: self._topic(0)
            yield "long_topic", lambda: self._topic(rng.randint(1, 3))
        if on.extraposition and on.relatives == "after":
            alone = Clause("intransitive", {"agent": _EXTRAPOSED})
            over_object = Clause("transitive", {"agent": _EXTRAPOSED, "theme": Noun(is_name=True)})
            yield "", lambda: alone
            yield "extraposed_over_object", lambda: over_object
            yield "embedded_extraposition", lambda: under("complement", alone)
        if on.cross_serial != "none":
            yield "", lambda: self._serial(rng.randint(1, 2))
            yield "deep_cross_serial", lambda: self._serial(rng.randint(3, 7))

    def _verb_phrases(self, count: int) -> Clause:
        first, *others = (self.simple(*_SHORT) for _ in range(count))
        return replace(first, others=others)

    def _negated(self, *frames: str) -> Clause:
        negated, modal = self.rng.choice([(True, False), (False, True), (True, True)])
        return self.simple(*frames, negated=negated, modal=modal)

    def _serial(self, depth: int) -> Clause:
        return under("serial", self.simple(*_SHORT), depth)

    def _topic(self, depth: int) -> Clause:
        inner = self.with_noun(Noun(moved=True), "theme")
        return replace(under("complement", inner, depth), topic=True)


def under(frame: str, inner: Clause, depth: int = 1) -> Clause:
    for _ in range(depth):
        inner = Clause(frame, inner=inner)
    return inner
