"""Types finer than the notation's sorts, so that an adjective is not taken for a noun."""

from __future__ import annotations

from collections import Counter

from semgraft.parsers.grammar.learning.conventions import Conventions
from semgraft.parsers.grammar.learning.mentions import TOP, Mention, places_filled
from semgraft.parsers.grammar.rules import MODIFIER, OPERATOR

_OVERLAP = 0.25
_ALWAYS = 0.9
_OFTEN = 0.3
_LEAST_USES = 3


def find_core_roles(mentions: list[Mention], conventions: Conventions) -> set[str]:
    """Roles that some verbs or operators nearly always have. A noun needs none, however usual."""
    clause_sort, operators = conventions.clause_sort, conventions.operators
    mentions = [m for m in mentions if m.sort == clause_sort or m.label in operators]
    uses = Counter(mention.label for mention in mentions)
    having = Counter((m.label, role) for m in mentions for role in {r for r, _ in m.arguments})
    totals, obligatory = Counter[str](), Counter[str]()
    for (label, role), count in having.items():
        totals[role] += count
        obligatory[role] += count * (count >= max(_LEAST_USES, _ALWAYS * uses[label]))
    return {role for role, count in totals.items() if obligatory[role] >= _OFTEN * count}


def find_types(
    mentions: list[Mention], conventions: Conventions, core_roles: set[str]
) -> dict[str, dict[str, str]]:
    """By sort and label. Words that fill an optional role, and none that others do, are a type."""
    types: dict[str, dict[str, str]] = {}
    filled: dict[str, dict[str, Counter[str]]] = {}
    marked: set[str] = set()
    places = {mention: places_filled(mention, conventions.operators) for mention in mentions}
    names = _name_places(Counter(p for found in places.values() for p in found), core_roles)
    for mention in mentions:
        label, sort = mention.label, mention.sort
        if label in conventions.operators or label in conventions.modifiers:
            types.setdefault(sort, {})[label] = (
                MODIFIER if label in conventions.modifiers else OPERATOR
            )
        elif sort != conventions.clause_sort:
            filled.setdefault(sort, {}).setdefault(label, Counter()).update(
                names[place] for place in places[mention] if place[0] != TOP
            )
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
