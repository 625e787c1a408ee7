"""The `demo` corpus: sentences with their logical forms, in the style of COGS, from a seed.

It has modifiers, complements, control, passives, relative clauses and questions, and recombines
them as freely as its `Limits` allow. A sentence has one reading: where a closing `to` or `by`
phrase could belong to two verbs, it is not generated.

In `train` and `dev`, only direct objects are modified, nothing nests more than twice, and only
subjects and direct objects of the nearest clause are questioned or relativised. Each category of
`gen` lifts one of these limits.
"""

from __future__ import annotations

import random
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from semgraft.formats import logical
from semgraft.graph import Edge, Graph, Node, Origin, Pairs
from semgraft.text.tokens import token_spans

NAMES = ["Emma", "Liam", "Mia", "Noah", "Zoe", "Ava", "Oliver", "Lucas"]
ANIMALS = ["cat", "dog", "girl", "boy", "teacher", "frog", "baby", "horse", "king", "mouse"]
THINGS = ["cake", "book", "ball", "donut", "cookie", "pencil", "rose", "box", "sandwich", "melon"]
PLACES = ["table", "house", "bed", "stage", "tree", "boat", "road", "chair"]
PREPOSITIONS = ["in", "on", "beside"]
VERBS = {
    "act": "sleep/slept smile/smiled run/ran dance/danced laugh/laughed",
    "change": "freeze/froze/frozen roll/rolled grow/grew/grown burn/burned",
    "affect": "find/found see/saw/seen like/liked help/helped paint/painted hold/held",
    "transfer": "give/gave/given send/sent sell/sold offer/offered",
    "report": "say/said think/thought believe/believed dream/dreamed",
    "control": "want/wanted try/tried plan/planned",
}
"""Each has its lemma, its past, and its participle if that is not the past."""
FRAMES = (
    ("act", "agent:subject V"),
    ("change", "theme:subject V"),
    ("change", "agent:subject V theme:object"),
    ("affect", "agent:subject V theme:object"),
    ("affect", "agent:subject V theme:object"),
    ("affect", "theme:subject was V"),
    ("affect", "theme:subject was V by agent:oblique"),
    ("transfer", "agent:subject V theme:object to recipient:recipient"),
    ("transfer", "agent:subject V recipient:recipient theme:object"),
    ("control", "agent:subject V to xcomp:infinitive"),
)
REPORT_FRAME = ("report", "agent:subject V that ccomp:clause")


class Limits(Struct, frozen=True):
    modify: float = 0.35
    """The chance that a noun in one of the `modified` places has a modifier."""
    modified: tuple[str, ...] = ("object",)
    embed: float = 0.15
    """The chance that a clause takes a complement clause."""
    ask: float = 0.15
    depth: int = 2
    gaps: tuple[str, ...] = ("subject", "object")
    """The places that a question or a relative clause may leave empty."""
    long_gaps: bool = False
    """Whether a gap may lie inside a complement."""
    require: str = ""
    """A trait that the sentence must have: `depth` (over 2), `modified`, `gap` or `long gap`."""


SPLITS = ("train", "dev", "gen")

_TRAIN_SIZE, _DEV_SIZE, _CATEGORY_SIZE = 4000, 300, 50
_SEEN = Limits()
_PLAIN = replace(_SEEN, modify=0.0, embed=0.0, ask=0.0)
_HELD_OUT = {
    "deep_complements": replace(_PLAIN, embed=0.9, depth=5, require="depth"),
    "deep_modifiers": replace(_PLAIN, modify=0.9, depth=5, require="depth"),
    "long_question": replace(_PLAIN, ask=1.0, embed=0.9, long_gaps=True, require="long gap"),
    "modified_recipient": replace(_SEEN, modified=("recipient",), require="modified"),
    "modified_subject": replace(_SEEN, modified=("subject",), require="modified"),
    "recipient_gap": replace(_SEEN, ask=0.3, gaps=("recipient",), require="gap"),
}


def read_split(corpus: str, split: str) -> Iterator[Graph]:
    if split == "gen":
        for category, limits in _HELD_OUT.items():
            yield from _distinct(limits, category, _CATEGORY_SIZE)
        return
    # Both come from one stream of distinct sentences, so they do not overlap.
    start, end = (0, _DEV_SIZE) if split == "dev" else (_DEV_SIZE, _DEV_SIZE + _TRAIN_SIZE)
    yield from _distinct(_SEEN, "in_distribution", end)[start:]


def _distinct(limits: Limits, category: str, count: int) -> list[Graph]:
    rng = random.Random(category)
    graphs: dict[str, Graph] = {}
    while len(graphs) < count:
        graph = generate(rng, limits)
        graphs.setdefault(graph.text, replace(graph, id=str(len(graphs) + 1), category=category))
    return list(graphs.values())


def generate(rng: random.Random, limits: Limits) -> Graph:
    while True:
        draft = _Draft(rng, limits)
        if rng.random() < limits.ask:
            draft.question()
        else:
            draft.top = draft.clause(0)
            draft.words.append(".")
        if "unusable" not in draft.traits and limits.require in draft.traits:
            return draft.graph()


class _Gap(Struct):
    filler: int
    role: str = ""
    clauses: int = 0


class _Draft:
    """One sentence, written left to right. A node is named by the position of its word."""

    def __init__(self, rng: random.Random, limits: Limits) -> None:
        self.rng, self.limits = rng, limits
        self.words: list[str] = []
        self.nodes: dict[int, tuple[str, Pairs]] = {}
        self.edges: list[Edge] = []
        self.traits = {""}
        self.top = 0
        self.verbs: list[tuple[int, str]] = []

    def graph(self) -> Graph:
        text = " ".join(self.words)
        text = text[0].upper() + text[1:]
        spans = token_spans(text)
        nodes = tuple(Node(at, a, (spans[at],), b) for at, (a, b) in sorted(self.nodes.items()))
        return Graph(text, nodes, tuple(self.edges), (self.top,), origin=Origin("cogs"))

    def say(self, word: str, label: str, properties: Pairs) -> int:
        self.nodes[len(self.words)] = label, properties
        self.words.append(word)
        return len(self.words) - 1

    def question(self) -> None:
        gap = _Gap(self.say("who", "?", logical.CONSTANT))
        self.top = self.clause(0, gap)
        self.words[0] = "what" if gap.role == "theme" else "who"
        self.words.append("?")

    def noun_phrase(self, role: str, place: str, depth: int) -> int:
        nouns = PLACES if role == "place" else THINGS if role == "theme" else ANIMALS
        modified = place in self.limits.modified and depth < self.limits.depth
        modified = modified and self.rng.random() < self.limits.modify
        if nouns is ANIMALS and not modified and self.rng.random() < 0.4:
            name = self.rng.choice(NAMES)
            return self.say(name, name, logical.CONSTANT)
        definite, noun = self.rng.random() < 0.5, self.rng.choice(nouns)
        self.words.append("the" if definite else "a")
        head = self.say(noun, noun, logical.ENTITY + (logical.DEFINITE if definite else ()))
        if modified:
            self.traits |= {"modified", "depth" if depth >= 2 else ""}
            self.modifier(head, role, place, depth + 1)
        return head

    def modifier(self, head: int, role: str, place: str, depth: int) -> None:
        if role == "place" or self.rng.random() < 0.5:
            self.words.append(preposition := self.rng.choice(PREPOSITIONS))
            inner = self.noun_phrase("place", place, depth)
            self.edges.append(Edge(head, inner, f"nmod.{preposition}"))
            return
        self.words.append("that")
        gap = _Gap(head)
        self.edges.append(Edge(head, self.clause(depth, gap), "nmod"))
        if (gap.role == "theme") != (role == "theme"):
            self.traits.add("unusable")

    def clause(self, depth: int, gap: _Gap | None = None, subject: int | None = None) -> int:
        """Write a clause. With a `subject` it is an infinitive under control."""
        kind, parts, empty = self.frame(depth, gap, subject is not None)
        lemma, *forms = self.rng.choice(VERBS[kind].split()).split("/")
        # Only a question has a gap in its main clause.
        if inverted := depth == 0 and gap is not None and empty != parts[0]:
            self.words.append("did")
            self.traits.add("unusable" if "was" in parts else "")
        plain = inverted or subject is not None
        word = lemma if plain else forms[-1] if "was" in parts else forms[0]
        head, arguments = 0, dict[str, int]()
        for part in parts:
            role, _, place = part.partition(":")
            inner = gap if part == empty else None
            if part == "V":
                head = self.say(word, lemma, logical.EVENT)
                self.verbs.append((head, kind))
            elif not place:
                self.check_attachment(head, part)
                self.words.append(part)
            elif place in ("clause", "infinitive"):
                self.traits.add("depth" if depth >= 2 else "")
                shared = arguments["agent"] if place == "infinitive" else None
                arguments[role] = self.clause(depth + 1, inner, shared)
            elif place == "subject" and subject is not None:
                arguments[role] = subject
            elif inner is not None:
                arguments[role], inner.role = inner.filler, role
                self.traits |= {"gap", "long gap" if inner.clauses > 1 else ""}
            else:
                if role == "theme" and "recipient" in arguments:
                    self.check_attachment(head, "")
                arguments[role] = self.noun_phrase(role, place, depth)
        self.edges += [Edge(head, target, role) for role, target in arguments.items()]
        return head

    def frame(self, depth: int, gap: _Gap | None, controlled: bool) -> tuple[str, list[str], str]:
        """Choose a verb's kind, its parts, and the part that is or holds the gap."""
        places = self.limits.gaps + (("clause", "infinitive") if self.limits.long_gaps else ())
        while True:
            embeds = self.rng.random() < self.limits.embed
            kind, frame = REPORT_FRAME if embeds else self.rng.choice(FRAMES)
            parts = frame.split()
            if kind in ("report", "control") and depth >= self.limits.depth:
                continue
            if controlled and not frame.startswith("agent"):
                continue
            if gap is None:
                return kind, parts, ""
            # English has no gap in the subject after `that`.
            candidates = parts[1:] if gap.clauses or controlled else parts
            if options := [part for part in candidates if part.partition(":")[2] in places]:
                gap.clauses += 1
                return kind, parts, self.rng.choice(options)

    def check_attachment(self, head: int, marker: str) -> None:
        """Reject a phrase that a later verb, inside an earlier argument, could take as well."""
        rivals = {kind for at, kind in self.verbs if head and at > head}
        if "transfer" in rivals or (not marker and rivals & {"change", "affect"}):
            self.traits.add("unusable")
