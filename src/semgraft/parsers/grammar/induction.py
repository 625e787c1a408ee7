"""From pairs of sentence and graph to a grammar, and the rows that it cannot explain."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from semgraft.graph import Graph
from semgraft.parsers.grammar.ownership import assign_function_words
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.rules import Grammar, Rule, RuleCounts, class_name
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.grammar.skeleton import Skeleton
from semgraft.parsers.grammar.trees import ROOT, Unexplained, build_tree
from semgraft.parsers.grammar.uses import Inventory, Use
from semgraft.parsers.logical.gold import Gold
from semgraft.parsers.logical.lexicon import Lexicon, learn_lexicon, reading_of
from semgraft.parsers.logical.stand_ins import place_all
from semgraft.parsers.protocols import too_long
from semgraft.runs.collector import collector_paused
from semgraft.text.tokens import is_punctuation

_RARE_RULE = 0.1
"""Only a rule with less than this share of its class's uses can be an outlier."""
_ROWS_TO_TRY = 15

Key = TypeVar("Key")


class Skipped(NamedTuple):
    row: str
    sentence: str
    reason: str


class _Group(NamedTuple):
    """Rows that differ only in their content words, and so need analysing only once."""

    rows: list[Gold]
    skeleton: Skeleton
    uses: dict[int, Use]


@collector_paused()
def learn_grammar(graphs: Sequence[Graph], settings: Settings) -> tuple[Grammar, list[Skipped]]:
    """Learn a grammar in memory, and list the rows that it could not explain.

    Args:
        graphs: Sentences with their logical forms.
        settings: Which parts of the design are on.

    Example:
        >>> from semgraft.datasets import load
        >>> grammar, skipped = learn_grammar(load("demo:dev"), Settings())
        >>> GrammarParser(grammar, Settings()).parse(["Emma slept."])[0].to("varfree"), skipped
        ('sleep ( agent = Emma )', [])
    """
    golds, stand_ins = place_all(graphs)
    lexicon = learn_lexicon(golds, stand_ins)
    faults = dict(_lexical_faults(golds, lexicon))
    if faults:
        golds = [gold for gold in golds if id(gold.graph) not in faults]
        lexicon = learn_lexicon(golds, stand_ins)
    # A form does not say which mention of a repeated name it means, so such a row may be
    # misread. It teaches rules only if the other rows do not already explain it.
    doubtful = [gold for gold in golds if _repeats_a_constant(gold)]
    grammar, dropped = _induce(_without(golds, doubtful), lexicon, settings)
    if unparsed := _parsed_wrongly(doubtful, grammar, settings):
        grammar, dropped = _induce(_without(golds, doubtful) + unparsed, lexicon, settings)
    wrong = _parsed_wrongly(
        [gold for gold in golds if id(gold.graph) in dropped], grammar, settings
    )
    faults |= {id(gold.graph): dropped[id(gold.graph)] for gold in wrong}
    return grammar, [
        Skipped(graph.id or str(number), graph.text, faults[id(graph)])
        for number, graph in enumerate(graphs, 1)
        if id(graph) in faults
    ]


def _induce(
    golds: list[Gold], lexicon: Lexicon, settings: Settings
) -> tuple[Grammar, dict[int, str]]:
    """The grammar of these rows, and why some were not used, by the identity of their graph."""
    dropped: dict[int, str] = {}
    words = [gold for gold in golds if len(gold.words) == 1 or gold.graph.origin.lambdas]
    groups = _analyse(_without(golds, words), lexicon.stand_ins, settings, dropped)
    grammar = _count(groups, words, lexicon)
    if settings.drop_outliers and (outliers := _outliers(groups, grammar, settings)):
        reason = "other rows analyse sentences like it differently"
        dropped |= {id(gold.graph): reason for at in outliers for gold in groups[at].rows}
        kept = [group for at, group in enumerate(groups) if at not in outliers]
        grammar = _count(kept, words, lexicon)
    return grammar, dropped


def _without(golds: list[Gold], others: list[Gold]) -> list[Gold]:
    unwanted = set(map(id, others))
    return [gold for gold in golds if id(gold) not in unwanted]


def _repeats_a_constant(gold: Gold) -> bool:
    nodes = gold.nodes.values()
    if len({node.label for node in nodes}) == len(nodes):
        return False
    constants = [node.label for node in nodes if node.get("constant")]
    return len(set(constants)) < len(constants)


def _parsed_wrongly(golds: list[Gold], grammar: Grammar, settings: Settings) -> list[Gold]:
    if not golds or not grammar.rules:
        return golds
    parser = GrammarParser(grammar, settings)
    return [gold for gold in golds if not parser.derives(gold.graph)]


def _lexical_faults(golds: list[Gold], lexicon: Lexicon) -> list[tuple[int, str]]:
    usual: set[tuple[str, str | None]] = {(word, None) for word in lexicon.function_words}
    usual |= {(word, r.label) for word, readings in lexicon.readings.items() for r in readings}
    faults = []
    for gold in golds:
        nodes = map(gold.nodes.get, range(len(gold.words)))
        seen = [(word, node and node.label) for word, node in zip(gold.words, nodes, strict=True)]
        if refusal := too_long(gold.graph.text):
            faults.append((id(gold.graph), refusal.remarks.refused))
        elif gold.fault:
            faults.append((id(gold.graph), gold.fault))
        elif not usual.issuperset(seen):
            word, label = next(use for use in seen if use not in usual)
            meaning = f"means '{label}'" if label else "has no node"
            faults.append((id(gold.graph), f"'{word}' {meaning} here, unlike in other rows"))
    return faults


def _analyse(
    golds: list[Gold], stand_ins: dict[str, str], settings: Settings, faults: dict[int, str]
) -> list[_Group]:
    alike: dict[Hashable, list[Gold]] = {}
    for gold in golds:
        nodes = gold.nodes
        shape = [
            (nodes[at].properties, word in stand_ins) if at in nodes else word
            for at, word in enumerate(gold.words)
        ]
        alike.setdefault((*shape, *gold.edges, gold.top), []).append(gold)
    rows, skeletons = [], []
    for group in alike.values():
        try:
            skeletons.append(Skeleton(build_tree(group[0], stand_ins), _function_words(group[0])))
            rows.append(group)
        except Unexplained as reason:
            faults |= {id(gold.graph): str(reason) for gold in group}
    uses = assign_function_words(skeletons, settings.place_function_words)
    return [_Group(*group) for group in zip(rows, skeletons, uses, strict=True)]


def _function_words(gold: Gold) -> dict[int, str]:
    """Punctuation at either end is left out, because people leave it out."""
    said = [at for at, w in enumerate(gold.words) if at in gold.nodes or not is_punctuation(w)]
    return {at: gold.words[at] for at in range(said[0], said[-1] + 1) if at not in gold.nodes}


def _count(groups: list[_Group], one_word_rows: list[Gold], lexicon: Lexicon) -> Grammar:
    uses = Counter[Use]()
    for group in groups:
        for use in group.uses.values():
            uses[use] += len(group.rows)
    inventory = Inventory(uses)
    rules = sorted(inventory.counts, key=lambda rule: (rule.head_class, -inventory.counts[rule]))
    numbers = {use: rules.index(inventory.source(use)[0]) for use in uses}
    counts = [RuleCounts(inventory.counts[rule]) for rule in rules]
    for use, count in uses.items():
        for absence, slot in use.missing:
            table = counts[numbers[use]].gap if absence == "gap" else counts[numbers[use]].control
            table[slot.role] = table.get(slot.role, 0) + count
    vanishing = sorted({side for use in uses for side in inventory.source(use)[1]})

    heads: dict[tuple[str, int, tuple[str, ...]], list[str]] = {}
    for group in groups:
        for at, use in group.uses.items():
            if at != ROOT:
                key = use.seen.head_class, numbers[use], tuple(group.skeleton.tree[at].roles)
                if group.rows[0].words[at] in lexicon.stand_ins:
                    words = [gold.words[at] for gold in group.rows]
                else:
                    words = [gold.nodes[at].label or "" for gold in group.rows]
                heads.setdefault(key, []).extend(words)
    grammar = Grammar(lexicon, rules, counts, vanishing, {}, {})
    for (head_class, number, roles), words in heads.items():
        for word, count in Counter(words).items():
            _add(grammar.word_rules, head_class, word, number, count)
            for role in roles:
                _add(grammar.word_roles, head_class, word, role, count)
    for gold in one_word_rows:
        _add_citation(grammar, gold)
    return grammar


def _add(
    table: dict[str, dict[str, dict[Key, float]]],
    head_class: str,
    word: str,
    key: Key,
    count: float,
) -> None:
    counts = table.setdefault(head_class, {}).setdefault(word, {})
    counts[key] = counts.get(key, 0) + count


def _add_citation(grammar: Grammar, gold: Gold) -> None:
    """A one-word row lists a word's roles: share one use among the rules that have just those."""
    roles = sorted(edge.label or "" for edge in gold.graph.edges)
    for node in gold.nodes.values() if roles else ():
        head_class = class_name(reading_of(node).word_class, stands_in=False)
        totals = {
            number: grammar.counts[number].total
            for number, rule in enumerate(grammar.rules)
            if rule.head_class == head_class and sorted(s.role for s in rule.slots) == roles
        }
        for number, total in totals.items():
            share = round(total / sum(totals.values()), 4)
            _add(grammar.word_rules, head_class, node.label or "", number, share)


def _outliers(groups: list[_Group], grammar: Grammar, settings: Settings) -> set[int]:
    """The groups that use a rare rule whose own rows the grammar mostly parses otherwise."""
    inventory = Inventory(Counter(use for group in groups for use in group.uses.values()))
    users: dict[Rule, set[int]] = {}
    for at, group in enumerate(groups):
        for use in group.uses.values():
            users.setdefault(inventory.source(use)[0], set()).add(at)
    totals = Counter[str]()
    for rule, counts in zip(grammar.rules, grammar.counts, strict=True):
        totals[rule.head_class] += counts.total
    rare = [
        rule
        for rule, counts in zip(grammar.rules, grammar.counts, strict=True)
        if counts.total < _RARE_RULE * totals[rule.head_class] and rule in users
    ]
    parser, outliers = GrammarParser(grammar, settings), set[int]()
    # The rarest go first, so that a sound rule is not blamed for rows that also use an outlier.
    for rule in sorted(rare, key=inventory.counts.__getitem__):
        rows = [gold.graph for at in sorted(users[rule] - outliers) for gold in groups[at].rows]
        rows = rows[:: max(1, len(rows) // _ROWS_TO_TRY)]
        if 2 * sum(map(parser.derives, rows)) < len(rows):
            outliers |= users[rule]
    return outliers
