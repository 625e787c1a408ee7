"""How a corpus writes operators, conjuncts and modifiers, and the types that this gives words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple

from semgraft.parsers.grammar.learning.tables import spread, tally
from semgraft.parsers.grammar.rules import MODIFIER, NUMBERED, OPERATOR, Side, counting_role
from semgraft.parsers.logical import Gold
from semgraft.scoring.pairing import grouped

ROOT = -1
TOP = ""
"""The role of a node that has no head."""

_LABEL = attrgetter("label")
_ROWS = 700
_ROWS_FOR_A_LABEL = 4
_NEARLY_ALL = 0.85
_MOSTLY = 0.75
_OFTEN = 0.3
_SOMETIMES = 0.1
_SELDOM = 0.04
_USES_TO_TRY = 40
_LEAST_USES = 3
_OVERLAP = 0.25
_ALWAYS = 0.9

Separators = set[tuple[str | None, str]]
"""A role, or None for any, and a word that stands between two of its fillers."""


@dataclass(eq=False, slots=True)
class Mention:
    gold: Gold
    at: int
    label: str
    sort: str
    heads: list[tuple[str, Mention | None]] = field(default_factory=list)
    arguments: list[tuple[str, Mention]] = field(default_factory=list)


def _places_filled(mention: Mention, operators: Collection[str]) -> list[tuple[str, str]]:
    """Each role with the sort of its head. Under an operator, a word fills the operator's."""
    found, pending = [], [mention]
    for each in pending:
        for role, head in each.heads:
            if head is not None and head.label in operators:
                pending += [head] * (head not in pending)
            else:
                found.append((role, head.sort if head else ""))
    return found


def top_positions(gold: Gold) -> list[int]:
    if len(gold.graph.tops) == 1:
        return [gold.top]
    return sorted(at for at, node in gold.nodes.items() if node.id in gold.graph.tops)


def sample_mentions(golds: Sequence[Gold]) -> list[list[Mention]]:
    """By row, for rows spread over the corpus and enough more to hold each label a few times."""
    step, seen, found = max(1, len(golds) // _ROWS), Counter[str | None](), []
    enough: set[str | None] = set()
    for number, gold in enumerate(golds):
        if number % step == 0 or not enough.issuperset(map(_LABEL, gold.nodes.values())):
            labels = [*map(_LABEL, gold.nodes.values())]
            seen.update(labels)
            enough.update(label for label in labels if seen[label] >= _ROWS_FOR_A_LABEL)
            found.append(_mentions(gold))
    return found


def _mentions(gold: Gold) -> list[Mention]:
    found = {at: Mention(gold, at, n.label or "", n.get("sort")) for at, n in gold.nodes.items()}
    for top in top_positions(gold):
        found[top].heads.append((TOP, None))
    for source, target, role in gold.edges:
        found[source].arguments.append((role, found[target]))
        found[target].heads.append((role, found[source]))
    return list(found.values())


class Conventions(NamedTuple):
    clause_sort: str
    """The sort of most sentences' tops."""
    operators: dict[str, str]
    """Labels that take a phrase and stand where it could, with the role of that phrase."""
    modifiers: set[str]
    """Labels that take a phrase, which keeps its own place in the graph."""
    counting: dict[str, str]
    """Numbered roles of operators and nouns, with the one role that stands for them all."""
    separators: Separators
    host_sides: dict[str, Side]
    """By sort, the conjunct from which the others hang."""
    topic_roles: set[str]
    core_roles: set[str]


def find_conventions(rows: list[list[Mention]], topic_roles: set[str], joins: bool) -> Conventions:
    """With `joins` off, there are no operators or conjuncts."""
    mentions = [mention for row in rows for mention in row]
    tops = Counter(m.sort for m in mentions if m.heads[:1] == [(TOP, None)])
    clause_sort = max(tops, key=tops.__getitem__, default="")
    uses = grouped(mentions, _LABEL)
    candidates = _Operators(uses, clause_sort, topic_roles).find() if joins else set()
    separators = _find_separators(rows) if joins else set()
    modifiers = _find_modifiers(rows, uses, candidates, separators, clause_sort)
    operators = {label: uses[label] for label in sorted(candidates - modifiers)}
    groups = [group for row in rows for _, group, _ in _fillers_of_one_role(row)]
    groups += [_in_order(a for _, a in m.arguments) for found in operators.values() for m in found]
    sides = _host_sides(groups, mentions, clause_sort)
    counting = _find_counting([m for found in operators.values() for m in found], 3)
    nouns = {m.label for m in mentions if m.sort != clause_sort and not m.arguments}
    # Two numbered roles of an operator may be a left and a right, but a noun's are a list.
    counting |= _find_counting([m for m in mentions if m.label in nouns], 2)
    hosts = {label: _host_role(found, sides, counting) for label, found in operators.items()}
    core = _core_roles([m for m in mentions if m.sort == clause_sort or m.label in operators])
    return Conventions(
        clause_sort, hosts, modifiers, counting, separators, sides, topic_roles, core
    )


def _in_order(mentions: Iterable[Mention]) -> list[Mention]:
    return sorted(mentions, key=lambda mention: mention.at)


def _share(flags: Iterable[bool]) -> float:
    found = list(flags)
    return sum(found) / len(found) if found else 0.0


class _Operators:
    """An operator is never bare, and has arguments of one sort, which could stand in its place."""

    def __init__(self, uses: dict[str, list[Mention]], clause_sort: str, topics: set[str]) -> None:
        self.uses, self.clause_sort, self.topics = uses, clause_sort, topics
        self.bare = {x for x in uses if _share(not m.arguments for m in uses[x]) > _SELDOM}
        heads: dict[str, list[bool]] = {}
        self.fillers: dict[str, Counter[tuple[str, str]]] = {}
        for mention in (mention for found in uses.values() for mention in found):
            for role, _ in mention.arguments:
                heads.setdefault(role, []).append(mention.label in self.bare)
            for role, _ in mention.heads:
                self.fillers.setdefault(role, Counter())[mention.label, mention.sort] += 1
        self.places = {x: {role for m in found for role, _ in m.heads} for x, found in uses.items()}
        tops = [m for found in uses.values() for m in found if m.heads == [(TOP, None)]]
        verbs = {mention.label for mention in tops if _takes_a_noun(mention, clause_sort)}
        self.clause_roles = {role for label in verbs for role in self.places[label]}
        self.noun_roles = Counter(
            role
            for mention in tops
            for role, each in mention.arguments
            if each.sort != clause_sort and len(mention.gold.graph.tops) == 1
        )
        self.optional = {role for role, flags in heads.items() if _share(flags) > _MOSTLY}

    def find(self) -> set[str]:
        """Operators take each other, so each round looks through those of the last."""
        found: set[str] = set()
        for _ in range(3):
            last = found
            found = {x for x in self.uses.keys() - self.bare if self._passes(x, last | {x})}
            if found == last:
                break
        return found

    def _passes(self, label: str, known: set[str]) -> bool:
        uses = spread(self.uses[label], _USES_TO_TRY)
        if _share(role in self.optional for m in uses for role, _ in m.arguments) > _MOSTLY:
            return False
        if _share(map(self._is_a_verb, uses)) > _MOSTLY:
            return False
        if _share(map(_points_at_a_sister, uses)) > _MOSTLY:
            return False
        taken = {mention: self._taken(mention, known) for mention in uses}
        if _share(len({a.sort for a in each}) == 1 for each in taken.values()) < _MOSTLY:
            return False
        places = {role for each in taken.values() for a in each for role in self.places[a.label]}
        usual = cache(lambda role: self._usual_sorts(role, known))
        in_its_place = (
            role in places and each[0].sort in usual(role)
            for mention, each in taken.items()
            for role, _ in _places_filled(mention, known)[: bool(each)]
        )
        crossing = (self._is_enclosed(mention) or self._joins_sharers(mention) for mention in uses)
        return _share(in_its_place) >= _NEARLY_ALL or _share(crossing) > 0.5

    def _usual_sorts(self, role: str, known: set[str]) -> set[str]:
        """Those that often fill a role, leaving aside operators, which may fill most of it."""
        fillers = self.fillers[role].items()
        sorts = tally((sort, count) for (label, sort), count in fillers if label not in known)
        return {sort for sort, count in sorts.items() if count > _OFTEN * sorts.total()}

    def _is_a_verb(self, mention: Mention) -> bool:
        """Whether it has only roles in which the heads of sentences take nouns."""
        return all(
            self.noun_roles[role] >= _LEAST_USES
            and (each.sort != self.clause_sort or role not in self.clause_roles)
            for role, each in mention.arguments
        )

    def _taken(self, mention: Mention, known: set[str]) -> list[Mention]:
        """Its arguments. Those of another operator stand for that operator."""
        found, pending = [], [mention]
        for each in pending:
            for role, argument in each.arguments:
                if argument.label in known:
                    pending += [argument] * (argument not in pending)
                elif role not in self.topics:
                    found.append(argument)
        return found

    def _joins_sharers(self, mention: Mention) -> bool:
        """Whether it takes clauses that have an argument in common."""
        clauses = [each for _, each in mention.arguments if each.sort == self.clause_sort]
        below = [{argument for _, argument in each.arguments} for each in clauses]
        return any(one & other for one, other in combinations(below, 2))

    def _is_enclosed(self, mention: Mention) -> bool:
        """Whether it stands between the clause that it takes and an argument of that clause."""
        return len(mention.arguments) == 1 and any(
            min(taken.at, below.at) < mention.at < max(taken.at, below.at)
            for _, taken in mention.arguments
            for _, below in taken.arguments
            if taken.sort == self.clause_sort != below.sort
        )


def _takes_a_noun(mention: Mention, clause_sort: str) -> bool:
    return any(each.sort != clause_sort for _, each in mention.arguments)


def _points_at_a_sister(mention: Mention) -> bool:
    """Whether its head also has its argument, as with a reflexive that is a node of its own."""
    heads = {head for _, head in mention.heads if head is not None}
    return any(head in heads for _, each in mention.arguments for _, head in each.heads)


def _takes_anothers_clause(mention: Mention, clause_sort: str) -> bool:
    return all(each.sort == clause_sort and len(each.heads) > 1 for _, each in mention.arguments)


def _fillers_of_one_role(row: list[Mention]) -> Iterator[tuple[str, list[Mention], set[str]]]:
    """Each role that has several fillers, with the function words between them."""
    fillers: dict[tuple[str, Mention | None], list[Mention]] = {}
    for mention in _in_order(row):
        for key in mention.heads:
            fillers.setdefault(key, []).append(mention)
    for (role, _), found in fillers.items():
        if len(found) > 1:
            gold, between = found[0].gold, range(found[0].at + 1, found[-1].at)
            yield role, found, {gold.words[at] for at in between if at not in gold.nodes}


def _find_separators(rows: list[list[Mention]]) -> Separators:
    """Words that stand between two fillers of a role far more often than they go with one."""
    groups, between = Counter[str](), Counter[tuple[str, str]]()
    single: list[tuple[set[str], set[str]]] = []
    for row in rows:
        found = list(_fillers_of_one_role(row))
        groups.update(role for role, _, _ in found)
        between.update((role, word) for role, _, words in found for word in words)
        if not found and row:
            single.append(({role for m in row for role, _ in m.heads}, set(row[0].gold.words)))
    separators: Separators = set()
    for (role, word), count in between.items():
        alike = [words for found, words in single if role in found] or [w for _, w in single]
        alone = _share(word in words for words in alike)
        if count >= max(2, _SOMETIMES * groups[role]) and count / groups[role] > 2.5 * alone:
            anywhere = _share(word in words for _, words in single) < _SELDOM / 4
            separators.add((None if anywhere else role, word))
    return separators


def are_separated(role: str, words: Iterable[str], separators: Separators) -> bool:
    return any((None, word) in separators or (role, word) in separators for word in words)


def _find_modifiers(
    rows: list[list[Mention]],
    uses: dict[str, list[Mention]],
    operators: set[str],
    separators: Separators,
    clause_sort: str,
) -> set[str]:
    """Labels that are a top beside another one, where no conjunction joins the two."""
    beside = Counter(
        mention.label
        for row in rows
        for role, found, words in _fillers_of_one_role(row)
        if role == TOP
        for mention in found
        if not are_separated(role, words, separators)
        or (mention.arguments and _takes_anothers_clause(mention, clause_sort))
    )
    enough = {label: max(2, _SOMETIMES * len(uses[label])) for label in operators}
    return {x for x, count in beside.items() if count >= enough.get(x, len(uses[x]))}


def _host_sides(
    groups: list[list[Mention]], mentions: list[Mention], clause_sort: str
) -> dict[str, Side]:
    """The conjunct that is next to what they share, or else the one on the side of most heads."""
    votes = Counter[str]()
    for group in groups:
        for first, last in combinations(group, 2):
            for shared in {a for _, a in first.arguments} & {a for _, a in last.arguments}:
                is_nearer = abs(shared.at - first.at) <= abs(shared.at - last.at)
                votes[first.sort] += 1 if is_nearer else -1
    verbs = [mention for mention in mentions if mention.sort == clause_sort]
    heads_last = _share(a.at < m.at for m in verbs for _, a in m.arguments if a.sort != m.sort)
    return {
        sort: "right" if votes[sort] < 0 or (not votes[sort] and heads_last > _MOSTLY) else "left"
        for sort in {mention.sort for mention in mentions}
    }


def _find_counting(heads: list[Mention], least: int) -> dict[str, str]:
    numbers: dict[str, set[int]] = {}
    ascending = Counter[str]()
    for mention in heads:
        found = [
            (m[1], int(m[2]), a.at) for r, a in mention.arguments if (m := NUMBERED.fullmatch(r))
        ]
        for one, other in combinations(sorted(found), 2):
            numbers.setdefault(one[0], set()).update((one[1], other[1]))
            ascending[one[0]] += 1 if one[2] < other[2] else -1
    return {
        f"{stem}{number}": counting_role(f"{stem}{min(found)}", ascending[stem] > 0)
        for stem, found in numbers.items()
        if len(found) >= least
        for number in found
    }


def _host_role(uses: list[Mention], sides: dict[str, Side], counting: dict[str, str]) -> str:
    votes = Counter[str]()
    for mention in uses:
        if taken := sorted(mention.arguments, key=lambda argument: argument[1].at):
            role, _ = taken[0 if sides[taken[0][1].sort] == "left" else -1]
            votes[counting.get(role, role)] += 1
    return max(votes, key=votes.__getitem__)


def _core_roles(mentions: list[Mention]) -> set[str]:
    """Roles that some verbs or operators nearly always have. A noun needs none, however usual."""
    uses = Counter(mention.label for mention in mentions)
    having = Counter((m.label, role) for m in mentions for role in {r for r, _ in m.arguments})
    totals, obligatory = Counter[str](), Counter[str]()
    for (label, role), count in having.items():
        totals[role] += count
        obligatory[role] += count * (count >= max(_LEAST_USES, _ALWAYS * uses[label]))
    return {role for role, count in totals.items() if obligatory[role] >= _OFTEN * count}


def find_types(rows: list[list[Mention]], conventions: Conventions) -> dict[str, dict[str, str]]:
    """By sort and label. Words that fill an optional role, and none that others do, are a type."""
    types: dict[str, dict[str, str]] = {}
    filled: dict[str, dict[str, Counter[str]]] = {}
    marked, core_roles = set[str](), conventions.core_roles
    places = {m: _places_filled(m, conventions.operators) for row in rows for m in row}
    names = _name_places(Counter(p for found in places.values() for p in found), core_roles)
    for mention in places:
        label, sort = mention.label, mention.sort
        if label in conventions.modifiers:
            types.setdefault(sort, {})[label] = MODIFIER
        elif label in conventions.operators:
            types.setdefault(sort, {})[label] = OPERATOR
        elif sort != conventions.clause_sort:
            own = (names[place] for place in places[mention] if place[0] != TOP)
            filled.setdefault(sort, {}).setdefault(label, Counter()).update(own)
            if len(mention.gold.nodes[mention.at].properties) > 1:
                marked.add(label)
    for sort, labels in filled.items():
        for label, type in _optional_words(labels, core_roles, marked).items():
            types.setdefault(sort, {})[label] = type if type not in filled else f"{type} role"
    return {sort: dict(sorted(labels.items())) for sort, labels in sorted(types.items())}


def _name_places(
    places: Counter[tuple[str, str]], core_roles: set[str]
) -> dict[tuple[str, str], str]:
    """An optional role under two sorts is two roles, as adjectives and adverbs may share one."""
    usual = {role: sort for (role, sort), _ in reversed(places.most_common())}
    return {
        (role, sort): role if role in core_roles or sort == usual[role] else f"{role} of {sort}"
        for role, sort in places
    }


def _optional_words(
    labels: dict[str, Counter[str]], core_roles: set[str], marked: set[str]
) -> dict[str, str]:
    """Each role joins the one commoner role whose fillers it shares most, so none is a bridge."""
    totals = sum(labels.values(), Counter[str]())
    family: dict[str, str] = {}
    for role, count in totals.most_common():
        overlap = {
            other: sum(filled[role] for filled in labels.values() if filled[other])
            for other in family
        }
        best = max(overlap, key=overlap.__getitem__, default=role)
        family[role] = family[best] if overlap.get(best, 0) >= _OVERLAP * count else role
    types = {x: family[filled.most_common(1)[0][0]] for x, filled in labels.items() if filled}
    optional = {family[role] for role in family if role not in core_roles}
    commonest = next((role for role in family if role in core_roles), next(iter(family), TOP))
    main = {*family.values()} - optional | {family.get(commonest, TOP)}
    sizes, marks = Counter(types.values()), Counter(types[x] for x in types if x in marked)
    main |= {type for type, count in marks.items() if count >= _OFTEN * sizes[type]}
    return {label: type for label, type in types.items() if type not in main}
