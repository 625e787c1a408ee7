"""From pairs of sentence and graph to a grammar, and the rows that it cannot explain."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.environment import collector_paused
from semgraft.graph import Graph
from semgraft.parsers.grammar.learning import refining
from semgraft.parsers.grammar.learning.conventions import (
    find_conventions,
    find_types,
    sample_mentions,
)
from semgraft.parsers.grammar.learning.counting import Counting
from semgraft.parsers.grammar.learning.ownership import Skeleton, assign_function_words
from semgraft.parsers.grammar.learning.rows import Row, read_rows
from semgraft.parsers.grammar.learning.tables import spread, tally
from semgraft.parsers.grammar.learning.trees import Unexplained, build_tree
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.rules import VERSION, Grammar, Rule, is_anaphor
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.logical import lacks_positions
from semgraft.parsers.logical.lexicon import Lexicon, learn_lexicon
from semgraft.parsers.sentences import too_long

_RARE_RULE = 0.1
"""Only a rule with less than this share of its class's uses can be an outlier."""
_RARE_SPLIT = 0.003
_ROWS_TO_TRY = 15
_ROWS_TO_REFINE = 2000
ROWS_AT_A_GLANCE = 500


class Skipped(NamedTuple):
    row: str
    sentence: str
    reason: str


class Learned(NamedTuple):
    grammar: Grammar
    rows: list[Row]
    faults: dict[int, str]
    """Why some rows taught no rule, by their number."""
    right: frozenset[int] = frozenset()
    """Rows that it was seen to parse right, which need not be parsed again."""

    def skipped(self, faults: dict[int, str]) -> list[Skipped]:
        graphs = [(number, self.rows[number - 1].graph) for number in sorted(faults)]
        return [Skipped(graph.id or str(n), graph.text, faults[n]) for n, graph in graphs]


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
    learned = learn(graphs, settings)
    return learned.grammar, learned.skipped(learned.faults)


@collector_paused()
def learn(graphs: Sequence[Graph], settings: Settings) -> Learned:
    rows, stand_ins, topic_roles = read_rows(graphs, settings.wordless_nodes)
    lexicon = learn_lexicon([row.gold for row in rows], stand_ins)
    faults = _lexical_faults(rows, lexicon)
    sound = [row for row in rows if row.number not in faults]
    if faults:
        lexicon = learn_lexicon([row.gold for row in sound], stand_ins)
    induction = _Induction(sound, lexicon, topic_roles, settings)
    # A row in doubt may be misread, so it teaches rules only if clearer rows do not explain it.
    teaching = [row for row in induction.sentences if not row.in_doubt]
    parser, dropped = induction.run(teaching)
    for doubt in (1, 2):
        doubtful = [row for row in induction.sentences if min(row.in_doubt, 2) == doubt]
        if unparsed := _parsed_wrongly(doubtful, parser):
            teaching += unparsed
            parser, dropped = induction.run(teaching)
    if not parser.grammar.rules:
        return Learned(parser.grammar, rows, faults | dropped)
    checked, parser = refining.tune_attachments(_check_a_sample(rows, parser), parser)
    style = refining.learn_style(parser.grammar, checked)
    notation = graphs[0].origin.notation if lacks_positions(graphs[0]) else "cogs"
    grammar = refining.with_decisions(parser.grammar, checked)
    grammar = replace(grammar, style=style, notation=notation)
    parser = GrammarParser(grammar, settings)
    unused = (faults | dropped).items()
    faults = {n: why for n, why in unused if not parser.derives(rows[n - 1].graph)}
    right = [each.row.number for each in checked if each.is_right and not grammar.decisions]
    return Learned(grammar, rows, faults, frozenset(right))


def rows_to_check(rows: list[Row], count: int) -> list[Row]:
    return spread([row for row in rows if not row.is_entry], count)


def _check_a_sample(rows: list[Row], parser: GrammarParser) -> list[refining.Checked]:
    """A glance is enough at a large corpus that has no mistakes or wordless nodes to learn from."""
    if len(rows) > _ROWS_TO_REFINE and not any(row.additions for row in rows):
        checked = refining.check(rows_to_check(rows, ROWS_AT_A_GLANCE), parser)
        if all(each.is_right for each in checked):
            return checked
    return refining.check(rows_to_check(rows, _ROWS_TO_REFINE), parser)


def _parsed_wrongly(rows: list[Row], parser: GrammarParser) -> list[Row]:
    return [each.row for each in refining.check(rows, parser) if not each.is_right]


def _lexical_faults(rows: list[Row], lexicon: Lexicon) -> dict[int, str]:
    labels = {word: {r.label for r in readings} for word, readings in lexicon.readings.items()}
    function_words, faults = set(lexicon.function_words), {}
    for row in rows:
        gold, nodes = row.gold, row.gold.nodes
        if refusal := too_long(gold.graph.text):
            faults[row.number] = refusal.remarks.refused
        elif gold.fault:
            faults[row.number] = gold.fault
        else:
            for at, word in enumerate(gold.words):
                if at in nodes and nodes[at].label not in labels.get(word, ()):
                    meaning = f"means '{nodes[at].label}'"
                elif at not in nodes and word not in function_words:
                    meaning = "has no node"
                else:
                    continue
                faults[row.number] = f"'{word}' {meaning} here, unlike in other rows"
                break
    return faults


class _Induction:
    def __init__(
        self, rows: list[Row], lexicon: Lexicon, topic_roles: set[str], settings: Settings
    ) -> None:
        self.settings = settings
        self.entries = [row for row in rows if row.is_entry]
        self.sentences = [row for row in rows if not row.is_entry]
        sample = sample_mentions([row.gold for row in self.sentences])
        self.conventions = find_conventions(sample, topic_roles, settings.open_slots)
        types = find_types(sample, self.conventions)
        self.blank = Grammar(VERSION, lexicon, [], [], [], {}, {}, types=types)

    def run(self, rows: list[Row]) -> tuple[GrammarParser, dict[int, str]]:
        """The grammar of these rows, and why some were not used."""
        dropped: dict[int, str] = {}
        skeletons = self._analyse(rows, dropped)
        counting, parser = self._count(skeletons)
        if self.settings.drop_outliers and _outliers(counting, parser):
            # A rare rule may lose only for want of a preference that the rows could teach.
            checked = refining.check(spread(rows, _ROWS_TO_REFINE), parser)
            outliers = _outliers(counting, refining.tune_attachments(checked, parser)[1])
            reason = "other rows analyse sentences like it differently"
            dropped |= {row.number: reason for skeleton in outliers for row in skeleton.rows}
            _, parser = self._count([each for each in skeletons if each not in outliers])
        return parser, dropped

    def _count(self, skeletons: list[Skeleton]) -> tuple[Counting, GrammarParser]:
        counting = Counting(skeletons, self.blank, self.conventions, self.settings)
        return counting, GrammarParser(counting.grammar(self.entries), self.settings)

    def _analyse(self, rows: list[Row], faults: dict[int, str]) -> list[Skeleton]:
        # An operator's label decides its place in the tree, and any other word's type does.
        kinds: dict[str | None, str] = {
            label: label if label in self.conventions.operators else type
            for labels in self.blank.types.values()
            for label, type in labels.items()
        }
        labels = (r.label for readings in self.blank.lexicon.readings.values() for r in readings)
        kinds |= {label: label for label in filter(is_anaphor, labels)}
        stand_ins = self.blank.lexicon.stand_ins
        alike: dict[Hashable, list[Row]] = {}
        for row in rows:
            gold, nodes = row.gold, row.gold.nodes
            shape = [
                (nodes[at].properties, word in stand_ins, kinds.get(nodes[at].label))
                if at in nodes
                else word
                for at, word in enumerate(gold.words)
            ]
            alike.setdefault((*shape, *gold.edges, gold.top, len(gold.graph.tops)), []).append(row)
        skeletons, pieces = [], 1 + self.settings.two_pieces
        for group in alike.values():
            try:
                tree = build_tree(group[0].gold, self.blank, self.conventions, pieces)
                skeletons.append(Skeleton(tree, group))
            except Unexplained as reason:
                faults |= {row.number: str(reason) for row in group}
        rare = _with_rare_splits(skeletons, len(rows))
        cause = "its edges cross in a way that few other rows show"
        faults |= {row.number: cause for skeleton in rare for row in skeleton.rows}
        skeletons = [each for each in skeletons if each not in rare]
        assign_function_words(skeletons, self.settings.place_function_words)
        return skeletons


def _with_rare_splits(skeletons: list[Skeleton], rows: int) -> set[Skeleton]:
    """A wrong form often has edges that cross, and must not teach that phrases come apart."""
    kinds = {s: {(h.type, h.far[0] < at) for at, h in s.tree.items() if h.far} for s in skeletons}
    counts = tally((kind, len(each.rows)) for each in skeletons for kind in kinds[each])
    rare = {kind for kind, count in counts.items() if count < max(2, _RARE_SPLIT * rows)}
    return {each for each in skeletons if kinds[each] & rare}


def _outliers(counting: Counting, parser: GrammarParser) -> set[Skeleton]:
    """Those that use a rare rule whose own rows the grammar mostly parses otherwise."""
    counts, rules = counting.inventory.counts, counting.rules
    totals = tally((rule.head_class, count) for rule, count in counts.items())
    rare = {use: r for use, r in rules.items() if counts[r] < _RARE_RULE * totals[r.head_class]}
    users: dict[Rule, list[Skeleton]] = {}
    for skeleton in counting.skeletons:
        for rule in dict.fromkeys(rare[use] for use in skeleton.uses.values() if use in rare):
            users.setdefault(rule, []).append(skeleton)
    outliers: set[Skeleton] = set()
    # The rarest go first, so that a sound rule is not blamed for rows that also use an outlier.
    for rule in sorted(users, key=counts.__getitem__):
        rows = [row for each in users[rule] if each not in outliers for row in each.rows]
        rows = spread(rows, _ROWS_TO_TRY)
        # If half of them are right, the rest need not be parsed.
        wrong = _parsed_wrongly(rows[::2], parser)
        if wrong and 2 * len(wrong + _parsed_wrongly(rows[1::2], parser)) > len(rows):
            outliers.update(users[rule])
    return outliers
