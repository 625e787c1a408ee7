"""What is learned by parsing the training rows: attachments, wordless nodes, and style."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.graph import Graph
from semgraft.parsers.grammar import derivations
from semgraft.parsers.grammar.derivations import walk
from semgraft.parsers.grammar.learning.decisions import Seen, learn_decisions
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.parser import GrammarParser, Parse
from semgraft.parsers.grammar.rules import GAP, Addition, Grammar
from semgraft.parsers.logical.gold import role_of
from semgraft.scoring.equality import same_form

_ROUNDS = 3
_BEST = 20
_MOST_ERRORS = 60
_AVOID = 0.01


class Checked(NamedTuple):
    row: Row
    parse: Parse | None
    is_right: bool


def check(rows: list[Row], parser: GrammarParser) -> list[Checked]:
    found = []
    for row in rows:
        parse = next(iter(parser.whole_parses(row.graph.text, 1)), None)
        found.append(Checked(row, parse, parse is not None and _is_right(row, parse.graph)))
    return found


def _is_right(row: Row, parsed: Graph) -> bool:
    """Most parses agree with the form word by word, which is quick to see."""
    gold = row.gold
    if row.target is gold.graph and not gold.fault and len(parsed.edges) == len(gold.edges):
        nodes = {node.id: (node.label, node.properties) for node in parsed.nodes}
        if nodes == {at: (node.label, node.properties) for at, node in gold.nodes.items()}:
            edges = {(edge.source, edge.target, role_of(edge)) for edge in parsed.edges}
            if edges == set(gold.edges) and parsed.tops == (gold.top,):
                return True
    return same_form(row.target, parsed)


def _placements(parse: Parse) -> set[tuple[str, str]]:
    """Each rule and part that a derivation uses, with the role of the phrase that has it."""
    phrases = list(walk(parse.analysis.pieces))
    gaps = {(GAP, gap.role) for _, _, phrase in phrases if (gap := phrase.production.gap)}
    return gaps | {
        (each.production.tag, context.slot.role)
        for _, context, phrase in phrases
        if context.slot is not None and not context.slot.is_filler
        for each in (phrase, *(part for _, part in phrase.parts()))
    }


def tune_attachments(
    checked: list[Checked], parser: GrammarParser
) -> tuple[list[Checked], GrammarParser]:
    """Avoid what occurs more in wrong parses than in right ones, for as long as that mends rows."""
    for _ in range(_ROUNDS):
        errors = [each for each in checked if each.parse and not each.is_right][:_MOST_ERRORS]
        blamed = Counter[tuple[str, str]]()
        for row, parse, _ in errors if len(errors) > 1 else ():
            others = parser.whole_parses(row.graph.text, _BEST)
            right = next((each for each in others if same_form(row.target, each.graph)), None)
            if parse is not None and right is not None:
                blamed.update(_placements(parse) - _placements(right))
        if max(blamed.values(), default=0) < 2:
            break
        sound = Counter(p for _, parse, ok in checked if parse and ok for p in _placements(parse))
        avoided = {tag: roles.copy() for tag, roles in parser.grammar.avoided.items()}
        for (tag, role), count in sorted(blamed.items()):
            if count > max(1, sound[tag, role]):
                roles = avoided.setdefault(tag, {})
                roles[role] = round(roles.get(role, 0) + math.log(_AVOID), 4)
        if avoided == parser.grammar.avoided:
            break
        trial = GrammarParser(replace(parser.grammar, avoided=avoided), parser.settings)
        again = check([each.row for each in checked], trial)
        if sum(each.is_right for each in again) < sum(each.is_right for each in checked) + 2:
            break
        checked, parser = again, trial
    return checked, parser


def with_decisions(grammar: Grammar, checked: list[Checked]) -> Grammar:
    """Learn the wordless nodes from the rows whose every word the rules place as the form does."""
    if not any(each.row.additions for each in checked):
        return grammar
    seen, inside = [], Counter[str]()
    for row, parse, is_right in checked:
        if parse is None or not is_right or not (added := _additions(row, parse, inside)):
            continue
        for _, context, phrase in walk(parse.analysis.pieces, parse.sentence.ends):
            if phrase.position >= 0:
                cues = frozenset(derivations.cues(phrase, context))
                seen.append(Seen(phrase.production.rule.type, cues, tuple(added[phrase.position])))
    innermost = sorted(label for label, votes in inside.items() if votes > 0)
    return replace(grammar, decisions=learn_decisions(seen), innermost=innermost)


def _additions(row: Row, parse: Parse, inside: Counter[str]) -> dict[int, list[Addition]]:
    """By position. A wordless operator goes to the head below, and votes on its scope."""
    at_of = {node.id: at for at, node in row.gold.nodes.items()}
    edges = {(edge.source, edge.target) for edge in parse.graph.edges}
    own = [(at_of.get(edge.source), at_of.get(edge.target)) for edge in row.target.edges]
    if row.in_doubt and not edges.issuperset(own):
        return {}
    phrases = [(c, p) for _, c, p in walk(parse.analysis.pieces) if p.position >= 0]
    hosts = {
        p.position: c.above.position for c, p in phrases if c.slot and c.slot.scopes and c.above
    }
    added: dict[int, list[Addition]] = {phrase.position: [] for _, phrase in phrases}
    for node, additions in row.additions.items():
        at = at_of.get(node, -1)
        for addition in additions if at in added else ():
            added[hosts.get(at, at) if addition.scopes else at].append(addition)
            if addition.scopes:
                inside[addition.label] += (at in hosts.values()) - (at in hosts)
    return added
