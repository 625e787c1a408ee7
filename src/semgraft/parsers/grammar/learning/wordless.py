"""Nodes with no word, such as a tense: taken off each graph, and put back by decision lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from semgraft.formats import logical
from semgraft.formats.logical.alignment import resemblance
from semgraft.graph import Edge, Graph, Node
from semgraft.parsers.grammar.learning.tables import tally
from semgraft.parsers.grammar.rules import Addition, Decision, is_anaphor, role_through
from semgraft.parsers.logical import lacks_positions, place_all, role_of

_LEAST_USES = 3
_OFTEN = 0.3
"""A wrong row leaves a label without its word too, but not this often."""
_FEW_VALUES = 6
_SPELLED = 1.1
_PURE = 0.9
_FROM_OUTSIDE = 0.7
"""A cue within the phrase is preferred to an equally good one around it."""
_FROM_ROLES = 0.1
"""In a small corpus, a role often goes with a tense by accident. A word seldom does."""
_FROM_ONE_WORD = 0.5
_LAST_RESORT = 0.3
"""A line for the outcome that the last line gives anyway may hide the lines after it."""

Outcome = tuple[Addition, ...]
Cases = Counter[tuple[frozenset[str], Outcome]]


def find_wordless(graphs: Sequence[Graph]) -> set[str]:
    """Labels that often have no word, and the few values of a role that none spells."""
    unsaid = Counter([n.label for g in graphs for n in g.nodes if not n.anchors and n.label])
    if not unsaid and not any(map(lacks_positions, graphs)):
        return set()
    uses = Counter(node.label for graph in graphs for node in graph.nodes)
    found = {x for x, count in unsaid.items() if count >= max(_LEAST_USES, _OFTEN * uses[x])}
    stood_in_for = set(place_all(graphs)[1].values() if found else ())
    return (found - stood_in_for) | _feature_values(graphs, found)


def _feature_values(graphs: Sequence[Graph], unsaid: set[str]) -> set[str]:
    """More than two values that each have a word are a class of words, such as adjectives."""
    values: dict[str | None, Counter[str]] = {}
    unlike, open_roles = Counter[str | None](), set[str | None]()
    for graph in graphs:
        for edge in graph.edges:
            node = graph.node(edge.target)
            values.setdefault(edge.label, Counter())[node.label or ""] += 1
            if graph.outgoing(node.id) or (node.anchors and not lacks_positions(graph)):
                open_roles.add(edge.label)
            unlike[edge.label] += not _is_spelled(node, graph.text)
    uses = sum(values.values(), Counter[str]())
    return {
        label
        for role, counts in values.items()
        if role not in open_roles and len(counts) <= _FEW_VALUES
        if len(counts) <= 2 or not unsaid.isdisjoint(counts)
        if 2 * unlike[role] > counts.total() >= _LEAST_USES
        if all(uses[label] == count for label, count in counts.items())
        for label in counts
    }


def _is_spelled(node: Node, text: str) -> bool:
    label, said = (node.label or "").casefold(), [text[a:b].casefold() for a, b in node.anchors]
    return any(label in word or resemblance(label, word) >= _SPELLED for word in said)


def take_off(graph: Graph, wordless: Collection[str]) -> tuple[Graph, dict[int, list[Addition]]]:
    """The graph without its wordless leaves and one-place operators, and those by their node."""
    additions: dict[int, list[Addition]] = {}
    nodes, edges, tops = graph.by_id.copy(), list(graph.edges), graph.tops
    for node in graph.nodes:
        label = node.label or ""
        if label not in wordless or (is_anaphor(label) and node.anchors) or len(nodes) == 1:
            continue
        own = [edge for edge in edges if edge.source == node.id]
        into = [edge for edge in edges if edge.target == node.id]
        if len(own) > 1:
            nodes[node.id] = replace(node, anchors=())
            continue
        del nodes[node.id]
        edges = [edge for edge in edges if edge not in own + into]
        if not own:
            for edge in into:
                leaf = Addition(role_of(edge), label, node.properties)
                additions.setdefault(edge.source, []).append(leaf)
        else:
            host, around = own[0].target, Addition(role_of(own[0]), label, logical.EVENT, True)
            additions.setdefault(host, []).extend([around, *additions.pop(node.id, ())])
            edges += [replace(edge, target=host) for edge in into]
            tops = tuple(host if top == node.id else top for top in tops)
    tops = tuple(top for top in tops if top in nodes)
    return replace(graph, nodes=tuple(nodes.values()), edges=tuple(edges), tops=tops), additions


def contract(graph: Graph, wordless: Collection[str]) -> Graph:
    """Merge each wordless node of several arguments into its largest, which takes the others."""
    for node in graph.nodes[::-1]:
        own = [edge for edge in graph.edges if edge.source == node.id]
        if node.label not in wordless or len(own) < 2:
            continue
        places = logical.positions(graph)
        events = {each.id for each in graph.nodes if each.properties == logical.EVENT}
        main = min(own, key=lambda e: (e.target not in events, places.get(e.target, 0)))
        edges = [
            Edge(main.target, e.target, role_through(node.label or "", role_of(main), role_of(e)))
            if e in own
            else replace(e, target=main.target if e.target == node.id else e.target)
            for e in graph.edges
            if e != main
        ]
        nodes = tuple(each for each in graph.nodes if each.id != node.id)
        tops = tuple(main.target if top == node.id else top for top in graph.tops)
        graph = replace(graph, nodes=nodes, edges=tuple(edges), tops=tops)
    return graph


def learn_decisions(by_type: Mapping[str, Cases]) -> dict[str, list[list[Decision]]]:
    found: dict[str, list[list[Decision]]] = {}
    for type, cases in sorted(by_type.items()):
        for rivals in _rivals({adds for _, adds in cases}):
            own = [(cues, tuple(a for a in adds if a in rivals)) for cues, adds in cases]
            lines = _decision_list(tally(zip(own, cases.values(), strict=True)))
            found.setdefault(type, []).append(lines)
    return found


def _rivals(outcomes: set[Outcome]) -> Iterator[set[Addition]]:
    """Sets of additions for which one list decides: a role's values that exclude each other."""
    additions = sorted({each for outcome in outcomes for each in outcome}, key=repr)
    groups: list[tuple[str, set[Addition]]] = []
    for addition in (each for each in additions if not each.scopes):
        beside = {other for outcome in outcomes if addition in outcome for other in outcome}
        group = next((g for role, g in groups if role == addition.role and not g & beside), None)
        if group is None:
            groups.append((addition.role, group := set()))
        group.add(addition)
    yield from (group for _, group in groups)
    if operators := {each for each in additions if each.scopes}:
        yield operators


def _decision_list(cases: Cases) -> list[Decision]:
    """Each line takes the cue that best covers what is left of one outcome.

    The last is for the outcome that has most different forms, since a new form may have it too.
    """
    forms = {(outcome, cue) for shown, outcome in cases for cue in shown if cue.startswith("form ")}
    variety = Counter(outcome for outcome, _ in forms)
    usual = max(_counts(cases)[0].most_common(), key=lambda counted: variety[counted[0]])[0]
    lines: list[Decision] = []
    while not lines or lines[-1].cues:
        cue, outcome = _best_cue(cases, usual)
        covered = Counter({case: n for case, n in cases.items() if not cue or cue[0] in case[0]})
        lines += _exceptions(covered, cue, outcome)
        lines.append(Decision(cue, outcome, sum(n for c, n in covered.items() if c[1] == outcome)))
        cases -= covered
    return lines


def _counts(
    cases: Cases,
) -> tuple[Counter[Outcome], Counter[str], Counter[tuple[str, Outcome]]]:
    outcomes, cues, both = Counter[Outcome](), Counter[str](), Counter[tuple[str, Outcome]]()
    for (shown, outcome), count in cases.items():
        outcomes[outcome] += count
        for cue in sorted(shown):
            cues[cue] += count
            both[cue, outcome] += count
    return outcomes, cues, both


def _trust(cue: str) -> float:
    if cue.startswith(("has ", "in the role ")):
        return _FROM_ROLES
    if cue.startswith("word "):
        return _FROM_ONE_WORD
    return _FROM_OUTSIDE if cue.startswith("in ") else 1


def _best_cue(cases: Cases, usual: Outcome) -> tuple[tuple[str, ...], Outcome]:
    """No cue at all, if only the `usual` outcome is left or no cue tells them apart."""
    outcomes, cues, both = _counts(cases)
    merits = {}
    for (cue, outcome), count in both.items():
        if count >= _PURE * cues[cue] and (count > 1 or cue.startswith("word ")):
            merit = (count / (cues[cue] + 0.1)) ** 10 * count / outcomes[outcome] * _trust(cue)
            merits[cue, outcome] = merit * (_LAST_RESORT if outcome == usual else 1)
    if outcomes.keys() <= {usual} or not merits:
        return (), max(outcomes, key=outcomes.__getitem__, default=usual)
    cue, outcome = max(merits, key=lambda x: (merits[x], len(x[1]), x[0].startswith("with ")))
    return (cue,), outcome


def _exceptions(covered: Cases, cue: tuple[str, ...], usual: Outcome) -> list[Decision]:
    """Lines with a second cue, for the cases that a line would get wrong."""
    lines: list[Decision] = []
    while True:
        _, cues, both = _counts(covered)
        found = {key: n for key, n in both.items() if key[1] != usual and 1 < n == cues[key[0]]}
        if not found:
            return lines
        second, outcome = max(found, key=lambda key: found[key] * _trust(key[0]))
        lines.append(Decision((*cue, second), outcome, found[second, outcome]))
        covered = Counter({case: n for case, n in covered.items() if second not in case[0]})
