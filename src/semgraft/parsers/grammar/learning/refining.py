"""What is learned by parsing the training rows: attachments, wordless nodes, and style."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.graph import Graph
from semgraft.parsers.grammar import derivations, frames
from semgraft.parsers.grammar.derivations import Context, Derivation, form_cues, walk
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.learning.tables import add
from semgraft.parsers.grammar.learning.wordless import Cases, learn_decisions
from semgraft.parsers.grammar.parser import GrammarParser, Parse
from semgraft.parsers.grammar.rules import GAP, Addition, Grammar, Style
from semgraft.parsers.logical import role_of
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
    phrases = list(walk(parse.pieces))
    gaps = {(GAP, gap.role) for _, _, phrase in phrases if (gap := phrase.production.gap)}
    return gaps | {
        (each.production.tag, context.slot.role)
        for _, context, phrase in phrases
        if context.above is not None and not context.slot.is_filler
        for each in phrase.holders()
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
    seen, inside = defaultdict[str, Cases](Counter), Counter[str]()
    for row, parse, is_right in checked:
        if parse is None or not is_right or not (added := _additions(row, parse, inside)):
            continue
        for _, context, phrase in walk(parse.pieces, parse.ends):
            if phrase.position >= 0:
                cues = frozenset(derivations.cues(phrase, context))
                seen[phrase.production.rule.type][cues, tuple(added[phrase.position])] += 1
    innermost = sorted(label for label, votes in inside.items() if votes > 0)
    return replace(grammar, decisions=learn_decisions(seen), innermost=innermost)


def _additions(row: Row, parse: Parse, inside: Counter[str]) -> dict[int, list[Addition]]:
    """By position. A wordless operator goes to the head below, and votes on its scope."""
    at_of = {node.id: at for at, node in row.gold.nodes.items()}
    edges = {(edge.source, edge.target) for edge in parse.graph.edges}
    own = [(at_of.get(edge.source), at_of.get(edge.target)) for edge in row.target.edges]
    if row.in_doubt and not edges.issuperset(own):
        return {}
    phrases = [(c, p) for _, c, p in walk(parse.pieces) if p.position >= 0]
    operators = [(c.above, p) for c, p in phrases if c.slot.scopes]
    hosts = {phrase.position: above.position for above, phrase in operators if above}
    added: dict[int, list[Addition]] = {phrase.position: [] for _, phrase in phrases}
    for node, additions in row.additions.items():
        at = at_of.get(node, -1)
        for addition in additions if at in added else ():
            added[hosts.get(at, at) if addition.scopes else at].append(addition)
            if addition.scopes:
                inside[addition.label] += (at in hosts.values()) - (at in hosts)
    return added


def learn_style(grammar: Grammar, checked: list[Checked]) -> Style:
    """How the rows are worded, for a grammar that is to write sentences itself."""
    parses = [each.parse for each in checked if each.parse and each.is_right]
    capitals = sum(parse.graph.text[:1].isupper() for parse in parses)
    style = Style(capitalised=capitals > 0.9 * len(parses))
    gaps, ends = Counter[tuple[int, bool]](), Counter[tuple[int, tuple[str, str]]]()
    for parse in parses:
        (sentence,) = parse.pieces
        number = sentence.production.number
        ends[number, parse.ends] += 1
        if any(slot.binds for slot in sentence.production.rule.slots):
            gaps[number, any(each.production.lacks_its_subject for each in sentence.children)] += 1
        for _, context, phrase in list(walk([sentence]))[1:]:
            forms = style.forms.setdefault(phrase.word.head_class, {})
            add(forms, phrase.word.affixes[0], form_cues(phrase, context))
            if any(not part.loose for part in grammar.parts):
                _count_parts(style, phrase, context)
    style.gaps.update({number: (gaps[number, True], gaps[number, False]) for number, _ in gaps})
    for (number, marks), _ in ends.most_common():
        style.ends.setdefault(number, []).append(marks)
    return style


def _count_parts(style: Style, phrase: Derivation, context: Context) -> None:
    parts, role = phrase.parts(), context.slot.role
    helpers = [str(part.production.number) for _, part in parts if not part.production.places]
    add(style.helpers.setdefault(phrase.production.rule.type, {}), role, [" ".join(helpers)])
    for boundary, part in parts:
        sites, number = [*frames.site(phrase.production.symbols, boundary)], part.production.number
        add(style.sites, str(number), sites)
        for slot, child in zip(part.production.rule.slots, part.children, strict=False):
            if slot.scopes:
                add(style.sites, f"{number} {child.word.reading.label}", sites)
