"""An MRS in a form that can be rewritten."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import Any

from msgspec import Struct

from semgraft.formats import mrs
from semgraft.graph import Graph

MAX_PREDICATIONS = 400

_SURFACE = re.compile(r"_(.+?)_([a-z])(?:_(.*))?")
_SUFFIXED = re.compile(r"(.+)_([anpqcx])(?:_\w+)?")


class NoFormula(Exception):
    """A sentence cannot be put into logic. `reason` is one of a few, which are counted apart."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason, self.detail = reason, detail


class Predication(Struct, eq=False):
    lemma: str
    pos: str
    """The grammar's part of speech, such as n, v, a, p or q. It is empty for `neg` and its like."""
    label: str
    var: str
    """ARG0."""
    args: dict[str, str] = {}
    constant: str = ""
    sense: str = ""
    start: int = -1
    end: int = -1
    kind: str = ""
    """How a determiner, a conjunction or a pronoun is treated, once that is settled."""
    number: int = 0
    parts: list[Predication] = []
    """The determiners of a coordinated noun phrase's conjuncts."""
    wholes: list[Predication] = []
    """Those of the coordinations that this one is a conjunct of."""

    @property
    def word(self) -> str:
        return f"{self.lemma}_{self.pos}" if self.pos else self.lemma

    @property
    def subject(self) -> str:
        return self.args.get("ARG1", "")

    @property
    def is_quantifier(self) -> bool:
        return "RSTR" in self.args


class Structure:
    """Predications under labels. `qeq` gives the label that each hole must lead down to."""

    def __init__(self, graph: Graph) -> None:
        if not graph.nodes:
            raise NoFormula("no parse", graph.remarks.refused.partition("; --")[0])
        if graph.text and not any(map(str.isalnum, graph.text)):
            raise NoFormula("no parse", "it has no words")
        if len(graph.nodes) > MAX_PREDICATIONS:
            raise NoFormula("too large", f"it has more than {MAX_PREDICATIONS} predications")
        given = mrs.to_mrs(graph)
        self.text = graph.text
        self.predications = list(map(_predication, given.rels))
        uses = Counter(value for each in given.rels for value in each.args.values())
        for each in self.predications:  # An unexpressed argument says nothing.
            each.args = {r: v for r, v in each.args.items() if v[0] not in "iup" or uses[v] > 1}
        self.properties: dict[str, dict[str, str]] = given.variables
        self.qeq: dict[str, str] = {each.hi: each.lo for each in given.hcons}
        self.islands: dict[str, Predication] = {}
        """For a variable, the conjunction that its quantifier stays under."""
        self._numbers = count()
        asks = self.text.rstrip("\"'”’) ").endswith("?") or self.get(given.index, "SF") == "ques"
        orders = self.get(given.index, "SF") == "comm"
        self.mood = "question" if asks else "command" if orders else ""
        self.top = given.top if given.top in self.qeq else self.hole(given.top)

    def fresh(self, sort: str) -> str:
        return f"{sort}_{next(self._numbers)}"

    def hole(self, label: str) -> str:
        self.qeq[hole := self.fresh("h")] = label
        return hole

    def add(self, lemma: str, pos: str, like: Predication, **args: str) -> Predication:
        """A new predication with the label and the place of another."""
        made = Predication(lemma, pos, like.label, self.fresh("e"), args)
        made.start, made.end = like.start, like.end
        self.predications.insert(self.predications.index(like) + 1, made)
        return made

    def remove(self, *gone: Predication) -> None:
        self.predications = [each for each in self.predications if each not in gone]

    def rename(self, old: str, new: str) -> None:
        """Make two variables or two labels one."""
        self.qeq = {hole: new if label == old else label for hole, label in self.qeq.items()}
        for each in self.predications:
            each.label, each.var = (new if v == old else v for v in (each.label, each.var))
            if old in each.args.values():
                each.args = {role: new if v == old else v for role, v in each.args.items()}

    def get(self, var: str, name: str) -> str:
        return self.properties.get(var, {}).get(name, "").lower()

    def tense(self, var: str) -> str:
        """past, fut or pres; nothing, if untensed. A perfect is past."""
        tense = self.get(var, "TENSE")
        if tense != "fut" and self.get(var, "PERF") == "+":
            return "past"
        return tense if tense in ("past", "fut", "pres") else ""

    def under(self, label: str) -> list[Predication]:
        return [each for each in self.predications if each.label == label]

    def having(self, lemmas: Iterable[str]) -> list[Predication]:
        return [each for each in self.predications if each.lemma in lemmas]

    def owner(self, var: str) -> Predication | None:
        return next((p for p in self.predications if p.var == var and "RSTR" not in p.args), None)

    def quantifier(self, var: str) -> Predication | None:
        return next((p for p in self.predications if p.var == var and "RSTR" in p.args), None)

    def users(self, var: str) -> list[Predication]:
        return [each for each in self.predications if var in each.args.values()]

    def holes(self, predication: Predication) -> dict[str, str]:
        return {role: value for role, value in predication.args.items() if value in self.qeq}

    def modifiers(self, head: Predication) -> list[Predication]:
        """What is said of it under its own label."""
        here = (each for each in self.predications if each.label == head.label and each is not head)
        return [each for each in here if self._said_of(each) == head.var]

    def _said_of(self, each: Predication) -> str:
        """A conjunction of modifiers, as in "on Monday or on Friday", is itself a modifier."""
        if each.pos != "c":
            return each.subject
        own = self.under(self.qeq[each.subject]) if each.subject in self.qeq else []
        first = next(iter(own), None) or self.owner(each.subject)
        return first.subject if first and first.pos not in ("c", "v") else ""

    def with_modifiers(self, head: Predication) -> list[Predication]:
        found = [head]
        for each in found:
            found += [other for other in self.modifiers(each) if other not in found]
        return found

    def reached(self, *starts: str) -> list[Predication]:
        """All that is in these holes, or is said in the noun phrases of these variables."""
        waiting, found = list(starts), list[Predication]()
        for value in waiting:
            quantifier = self.quantifier(value)
            for each in [quantifier] if quantifier else self.under(self.qeq.get(value, "")):
                if each not in found:
                    found.append(each)
                    waiting += each.args.values()
        return found

    def head(self, label: str) -> Predication | None:
        """The predication that a label is about: its conjunction, or else what modifies none."""
        here = self.under(label)
        own = {each.var for each in here}
        joined = {var for each in here if each.pos == "c" for var in each.args.values()}
        heads = (p for p in here if p.var not in joined and (p.pos == "c" or p.subject not in own))
        return min(heads, key=lambda each: each.pos not in ("c", "v"), default=None)

    def verb_under(self, hole: str) -> Predication | None:
        """A clause's verb or other main word, below any negation."""
        head = self.head(self.qeq.get(hole, ""))
        return self.verb_under(head.subject) if head and head.lemma in ("neg", "never") else head

    def is_predicate(self, var: str) -> bool:
        return any(p.lemma == "be" and p.args.get("ARG2") == var for p in self.users(var))


def _predication(given: Any) -> Predication:
    name, args = given.predicate, dict(given.args)
    if parts := _SURFACE.fullmatch(name):
        lemma, pos, sense = parts[1], parts[2], parts[3] or ""
    elif parts := _SUFFIXED.fullmatch(name):
        lemma, pos, sense = parts[1], parts[2], ""
    else:
        lemma, pos, sense = name, "c" * (name == "implicit_conj"), ""
    var, constant = args.pop("ARG0", ""), args.pop("CARG", "")
    for side, role in (("L", "ARG1"), ("R", "ARG2")):  # Conjunctions in grammars before 2018.
        if handle := args.pop(f"{side}-HNDL", None) or args.get(f"{side}-INDEX"):
            args[role] = handle
        args.pop(f"{side}-INDEX", None)
    return Predication(lemma, pos, given.label, var, args, constant, sense, given.cfrom, given.cto)
