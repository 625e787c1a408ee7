"""The grammar as it is stored.

A phrase is one head word with a *rule*, which lists its slots and function words in order, and any
number of *parts* between the rule's symbols. A slot may be left *open*, to be filled from above,
and a phrase may be said in two pieces. A role may stand for several numbered edges, or for a path
through a wordless node.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from msgspec import Struct, field

from semgraft.graph import Pairs
from semgraft.parsers.logical.lexicon import Lexicon, Reading

VERSION = 2

HEAD = ""
"""The head word's place among a rule's symbols. No function word is empty."""
SENTENCE = ""
"""The type, and the head class, of the rules for a whole sentence."""
CONJUNCT = "&"
"""The role of a phrase that fills whatever its head fills."""
SAME_AS = "="
"""Opens the label of an anaphor: a node that is whatever fills the role after the sign."""
GAP = "gap"
"""Among the tags of rules and parts, that of any phrase's gap."""
OPERATOR = "operator"
"""The head class of words that take the phrase which they stand in, and become its root."""
MODIFIER = "modifier"
"""The type of words that take the phrase which they stand in, and leave it its root."""
FRONTED = "fronted "
"""Opens the type of a question word at an end of its sentence."""

Absence = Literal["gap", "control"]
Side = Literal["left", "right"]
_RUNS_ON = "…"
_THROUGH = re.compile(r"(.+)\((.+)\)→(.+)")
NUMBERED = re.compile(r"(\D+)(\d+)")


class Slot(NamedTuple):
    """A place for any phrase of one type."""

    role: str
    type: str
    inverse: bool = False
    """The edge runs from the phrase to the head."""
    binds: str = ""
    """The phrase has a gap of this type, which the head or the sentence's filler fills."""
    lacks: tuple[tuple[str, str], ...] = ()
    """Each role that the phrase leaves open, with the head's role whose filler it shares."""
    is_filler: bool = False
    only: Absence | None = None
    """Seen only as a gap or under control, so its place in the rule is unknown."""
    scopes: bool = False
    """The phrase is an operator."""
    fills: str = ""
    """The only role in which this filler's gap may be."""

    @property
    def wraps(self) -> bool:
        """Whether it holds an operator or a conjunct, and so no argument."""
        return self.scopes or self.role == CONJUNCT


NO_SLOT = Slot("", "")
"""That of a phrase with nothing above it."""
Symbols = tuple[str | Slot, ...]


def slots_of(symbols: Symbols) -> list[Slot]:
    return [symbol for symbol in symbols if isinstance(symbol, Slot)]


def words_of(symbols: Symbols) -> list[str]:
    return [symbol for symbol in symbols if isinstance(symbol, str) and symbol != HEAD]


class Rule(NamedTuple):
    """One head with its slots and function words, in order."""

    type: str
    head_class: str
    properties: Pairs
    symbols: Symbols

    @property
    def slots(self) -> list[Slot]:
        return slots_of(self.symbols)

    @property
    def is_placed(self) -> bool:
        """Whether it has a head, and each of its slots a known place."""
        return HEAD in self.symbols and not any(slot.only for slot in self.slots)

    def article_mark(self, articles: set[str]) -> str:
        return "with " + " ".join(word for word in words_of(self.symbols) if word in articles)


class RuleCounts(Struct, omit_defaults=True):
    total: int = 0
    gap: dict[str, int] = {}
    """How often each role was the gap."""
    control: dict[str, int] = {}
    subject: str = ""
    """The role that stands where a verb's only argument does."""
    inferred: bool = False
    """No row uses it: it fronts what other rules were seen to front within their clause."""


class Part(Struct, frozen=True):
    """Function words with at most one slot, which any rule of a type may hold, and repeat."""

    host: str
    symbols: Symbols
    total: int
    chance: float
    again: float
    """What is left of its `chance` beside another copy of it. It is 1 unless copies can nest."""
    sites: list[str]
    """What it was seen beside, in the terms of `frames.site`."""
    loose: bool = False
    """It never repeated, so it is tried only where the rules that hold it do not fit."""


class Split(Struct):
    """Phrases of a type may have a second piece, on one side of the piece with the head."""

    type: str
    side: Side
    breaks: list[str] = []
    """The sites at which a rule breaks."""
    landings: dict[str, list[str]] = {}
    """By the type of the head above, the sites at which the second piece stands."""
    roles: dict[str, int] = {}


class Addition(NamedTuple):
    """A node with no word, and its edge."""

    role: str
    label: str
    properties: Pairs
    scopes: bool = False
    """The edge runs from the node to the phrase, whose root it becomes."""


class Decision(NamedTuple):
    """One line of a decision list: what a phrase with all of these cues adds."""

    cues: tuple[str, ...]
    adds: tuple[Addition, ...]
    total: int


class Style(Struct, frozen=True):
    """What only the writing of sentences needs."""

    forms: dict[str, dict[str, dict[str, int]]] = {}
    """Head class, then affix, then cue, to count."""
    sites: dict[str, dict[str, int]] = {}
    """Where parts stood: by a part's number, alone or with its dependent's label."""
    helpers: dict[str, dict[str, dict[str, int]]] = {}
    """Type, then role, then the numbers of a phrase's parts that have no slot, to count."""
    gaps: dict[int, tuple[int, int]] = {}
    """For a sentence rule, how often its gap was the subject of the main clause, and was not."""
    ends: dict[int, list[tuple[str, str]]] = {}
    """For a sentence rule, the punctuation before and after, commonest first."""
    capitalised: bool = False


class Grammar(Struct, frozen=True, omit_defaults=True):
    version: int
    lexicon: Lexicon
    rules: list[Rule]
    counts: list[RuleCounts]
    vanishing: list[tuple[Absence, Side]]
    """The sides on which a function word may go missing along with its slot."""
    word_rules: dict[str, dict[str, dict[int, float]]]
    """Head class, then word, then rule number, to count."""
    word_roles: dict[str, dict[str, dict[str, float]]]
    same_rules: list[str] = []
    """The head classes whose words differ in their rules only by chance."""
    same_roles: list[str] = []
    types: dict[str, dict[str, str]] = {}
    """By sort, the labels whose type is not their sort."""
    parts: list[Part] = []
    splits: list[Split] = []
    scope: dict[str, bool] = {}
    """Whether the first of two operators is the outer one, keyed by `semantics.pair_keys`."""
    markers: dict[str, Side] = {}
    """Function words that mark a slot, with the side on which it stands."""
    free_order: dict[str, float] = {}
    """The types whose slots are told apart by marks, with the weight of an unseen order."""
    marks: dict[str, dict[str, dict[str, int]]] = {}
    """Type, then an affix or article that predicts the phrase's role, then role, to count."""
    form_rules: dict[str, dict[int, float]] = {}
    """For an affix that chooses among rules that look alike, the log-weight of each."""
    alternates: list[tuple[str, str]] = []
    """Function words of which one may stand for the other."""
    avoided: dict[str, dict[str, float]] = {}
    """For a rule, a part or the `GAP`, log-weights of roles in which it is to be avoided."""
    decisions: dict[str, list[list[Decision]]] = {}
    """By type, the lists that add nodes with no word. The first line that fits decides."""
    innermost: list[str] = []
    """The wordless operators that scope below those with words."""
    notation: str = "cogs"
    """That of its training rows."""
    style: Style = field(default_factory=Style)

    @property
    def roles(self) -> set[str]:
        holders: list[Rule | Part] = [*self.rules, *self.parts]
        return {slot.role for each in holders for slot in slots_of(each.symbols)}

    @property
    def articles(self) -> set[str]:
        """The function words of rules with no slots."""
        return {word for rule in self.rules if not rule.slots for word in words_of(rule.symbols)}

    def type_of(self, reading: Reading) -> str:
        sort = reading.word_class.sort
        return self.types.get(sort, {}).get(reading.label, sort)


def class_name(type: str, reading: Reading, stands_in: bool = False) -> str:
    """Words of one class share their rules."""
    if type == OPERATOR:
        return type
    if stands_in:
        return f"{type} stand-in"
    if is_anaphor(reading.label):
        return f"{type} anaphor"
    return f"{type} constant" if reading.word_class.constant else type


def is_anaphor(label: str) -> bool:
    return len(label) > 1 and label[0] == SAME_AS


def counting_role(first: str, rightwards: bool) -> str:
    """The role of all of `op1`, `op2` and so on, which are numbered in the order of the text."""
    return first + _RUNS_ON if rightwards else _RUNS_ON + first


def is_counting(role: str) -> bool:
    return _RUNS_ON in role


def counts_leftwards(role: str) -> bool:
    return role.startswith(_RUNS_ON)


def role_stem(role: str) -> str:
    return role.strip(_RUNS_ON).rstrip("0123456789")


def count_out(role: str, fillers: int) -> list[str]:
    """The numbered roles of this many fillers, from left to right."""
    found = NUMBERED.fullmatch(role.strip(_RUNS_ON))
    assert found is not None
    roles = [f"{found[1]}{int(found[2]) + at}" for at in range(fillers)]
    return roles[::-1] if counts_leftwards(role) else roles


def role_through(label: str, head_role: str, role: str) -> str:
    """The role of a phrase that fills `role` of a wordless node, whose `head_role` is the head."""
    return f"{label}({head_role})→{role}"


def split_through(role: str) -> tuple[str, str, str] | None:
    """The inverse of `role_through`, or None for any other role."""
    found = _THROUGH.fullmatch(role) if "→" in role else None
    return (found[1], found[2], found[3]) if found else None
