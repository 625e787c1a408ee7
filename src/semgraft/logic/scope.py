"""The scopings of a structure that may differ in meaning, the surface order first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from semgraft.logic.chart import Chart, Part, Split, bits
from semgraft.logic.structure import NoFormula, Predication, Structure

Plugging = dict[str, str]
"""The label in each hole."""

_FIXED = ("name", "pronoun", "the", "bare", "generic", "kind", "any")
"""Determiners that stay in their place. The translation lifts those that refer."""
_FORCES = {"some": "∃", "every": "∀"}


class Scopings:
    """Walks a chart with sleep sets: an order of quantifiers that commute is tried only once."""

    def __init__(self, structure: Structure) -> None:
        self.chart = chart = Chart(structure)
        self._force = {root: _force(each) for root, each in chart.quantifiers.items()}
        self._islands = {
            chart.number[q.label]: 1 << chart.number[join.label]
            for var, join in structure.islands.items()
            if (q := structure.quantifier(var)) and "BODY" in q.args and join.label in chart.number
        }
        self._operators = sum(
            1 << root for root, holes in enumerate(chart.holes) if holes and root not in self._force
        )
        self._outscoped = {
            chart.number[each.label]: min(
                each.start, (structure.verb_under(each.subject) or each).start
            )
            for each in structure.predications
            if list(structure.holes(each)) == ["ARG1"] and each.lemma != "nominalization"
        }
        """Where a negation, a modal or an adverb stands. What comes before it outscopes it."""
        self._hosts = {
            chart.number[inner.label]: chart.number[host.label]
            for link in structure.having(("poss", "of"))
            if (host := structure.quantifier(link.subject))
            and (inner := structure.quantifier(link.args.get("ARG2", "")))
            and host.kind == "the"
            and inner.kind in (("every", "no") if link.lemma == "of" else ("every", "no", "most"))
        }
        """A possessor takes scope over its definite: "every boy's mother"."""

    def __iter__(self) -> Iterator[Plugging]:
        found = self._plug([(self.chart.whole, frozenset())], {})
        if not (first := next(found, None)):
            raise NoFormula("no scoping")
        return chain([first], found)

    def _plug(
        self, waiting: list[tuple[Part, frozenset[int]]], done: Plugging
    ) -> Iterator[Plugging]:
        if not waiting:
            yield done
            return
        part, asleep = waiting[0]
        for split, still in self._choices(part, asleep):
            parts = [(each, frozenset[int]()) for each in split.parts]
            if split.root != part.target:
                parts[-1] = (split.parts[-1], still)
            yield from self._plug(
                parts + waiting[1:], done | {part.hole: self.chart.labels[split.root]}
            )

    def _choices(
        self, part: Part, asleep: frozenset[int]
    ) -> Iterator[tuple[Split, frozenset[int]]]:
        """Each split worth trying, with the quantifiers that must not come next in its body."""
        chart, tried = self.chart, list[Split]()
        roots = [r for r in chart.roots(part) if not self._islands.get(r, 0) & part.members]
        roots.sort(key=lambda root: self._rank(root, part.target))
        for split in chart.splits(part, roots):
            force = self._force.get(split.root)
            if (force == "fixed" and tried) or not all(map(chart.is_solvable, split.parts)):
                continue
            if split.root not in asleep:
                earlier = (each.root for each in tried if self._commutes(each, split.root))
                alike = (each for each in asleep if force in ("fixed", self._force[each]))
                yield split, frozenset((*earlier, *alike))
            tried.append(split)
            others = (each for each in bits(part.members) if each in self._force)
            if force and all(self._commutes(split, each) for each in others if each != split.root):
                lowest = chart.binders[part.target] >> split.root & 1
                if force == "fixed" or lowest or not self._operators & part.members:
                    return

    def _commutes(self, split: Split, other: int) -> bool:
        """Whether it is all one if the quantifier `other` goes above the split's or below it."""
        own, others = self._force.get(split.root), self._force.get(other)
        if own is None or others is None:
            return False
        if others == "fixed" or (others == "∃" and own in ("fixed", "∃")):
            return True
        in_body = bool(split.parts[-1].members >> other & 1)
        return in_body and (own == "fixed" or own == others == "∀")

    def _rank(self, root: int, target: int) -> tuple[int, float]:
        """Quantifiers that belong above the target, in the order of their nouns; it; the rest."""
        if root == target:
            return 1, 0
        if (host := self._hosts.get(root)) in self._force and host not in self._hosts:
            order, place = self._rank(host, target)
            return order, place - 0.5
        own = self.chart.quantifiers[root]
        precedes = own.start < self._outscoped.get(target, -1) and own.kind != "kind"
        return (0 if precedes or self.chart.binders[target] >> root & 1 else 2), own.start


def _force(quantifier: Predication) -> str:
    if quantifier.parts or quantifier.sense == "only":
        return "other"
    return "fixed" if quantifier.kind in _FIXED else _FORCES.get(quantifier.kind, "other")
