"""The learned grammar as a parser."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from semgraft.environment import collector_paused
from semgraft.errors import InputError
from semgraft.graph import Graph, Node, Remarks, Span
from semgraft.parsers.grammar.chart import TooAmbiguous
from semgraft.parsers.grammar.derivations import Derivation, walk
from semgraft.parsers.grammar.describe import derivation, rule_book
from semgraft.parsers.grammar.rules import HEAD, Grammar
from semgraft.parsers.grammar.search import Analysis, Search
from semgraft.parsers.grammar.semantics import interpret
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.sentences import as_sentences, refused, too_long
from semgraft.scoring.equality import same_form
from semgraft.scoring.pairing import grouped
from semgraft.text.tokens import is_punctuation, tidy, token_spans

MAX_SKIPS = 3
MAX_BEST = 1000
_MORE_TO_TRY = 10


class Sentence(NamedTuple):
    text: str
    spans: list[Span]
    tokens: list[str]
    kept: Sequence[int]
    """All but the punctuation at either end."""
    ends: tuple[str, str]
    """That punctuation."""

    def without(self, used: set[int]) -> tuple[str, ...]:
        return tuple(self.tokens[at] for at in self.kept if at not in used)


class Parse(NamedTuple):
    graph: Graph
    pieces: tuple[Derivation, ...] = ()
    ends: tuple[str, str] = ("", "")


class GrammarParser:
    """Each graph has a `probability` among the sentence's parses.

    A partial analysis is marked `partial`, and `left_out` lists the words that it does not use.
    `guessed` lists unknown words that were read by analogy or from their place.
    """

    def __init__(self, grammar: Grammar, settings: Settings) -> None:
        self.grammar, self.settings = grammar, settings

    @property
    def notation(self) -> str:
        """COGS, unless the grammar has wordless nodes: COGS has no variable for those."""
        has_joints = any(production.has_joints for production in self.seen.productions)
        return self.grammar.notation if self.grammar.decisions or has_joints else "cogs"

    @cached_property
    def seen(self) -> Search:
        """The search over the rules that training gave, without those made up for a misfit."""
        return Search(self.grammar, self.settings, loose=False)

    @cached_property
    def _loose(self) -> Search:
        return Search(self.grammar, self.settings, True) if self.settings.recombine else self.seen

    @collector_paused()
    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return [self._parse(sentence, 1)[0].graph for sentence in as_sentences(sentences)]

    def best(self, sentence: str, count: int) -> list[Graph]:
        """Up to `count` parses, the likeliest first."""
        return [parse.graph for parse in self._parse(sentence, count)]

    def explain(self, sentence: str, count: int = 1) -> list[tuple[Graph, str]]:
        """The same parses, each with its derivation as text."""
        parses, tokens = self._parse(sentence, count), self._read(sentence).tokens
        return [(p.graph, derivation(self.grammar, p.pieces, tokens, p.ends)) for p in parses]

    def derives(self, graph: Graph) -> bool:
        """Whether this graph is the best parse of its text, by seen rules alone."""
        return any(same_form(graph, each.graph) for each in self.whole_parses(graph.text, 1))

    def whole_parses(self, text: str, count: int) -> list[Parse]:
        """The best parses of all of a text by seen rules alone, with their derivations."""
        try:
            return [] if too_long(text) else self._whole(self.seen, self._read(text), count)
        except TooAmbiguous:
            return []

    def _whole(self, search: Search, sentence: Sentence, count: int) -> list[Parse]:
        """An analysis in which an open slot finds no filler gives way to the next."""
        for wanted in (count, count + _MORE_TO_TRY):
            found = search.whole(sentence.tokens, sentence.kept, wanted)
            parses = [self._interpret(sentence, each, False) for each in found]
            sound = [parse for parse in parses if not parse.graph.remarks.partial]
            if len(sound) == len(parses):
                break
        return sound[:count]

    def describe(self) -> str:
        """The rules with their counts and examples, for a person to read."""
        return rule_book(self.grammar)

    def _read(self, sentence: str) -> Sentence:
        text = tidy(sentence)
        spans = token_spans(text)
        tokens = [text[start:end] for start, end in spans]
        start, end, readings = 0, len(tokens), self.grammar.lexicon.readings
        while start < end and is_punctuation(tokens[end - 1]) and tokens[end - 1] not in readings:
            end -= 1
        while start < end and is_punctuation(tokens[start]) and tokens[start] not in readings:
            start += 1
        ends = " ".join(tokens[:start]), " ".join(tokens[end:])
        return Sentence(text, spans, tokens, range(start, end), ends)

    def _parse(self, text: str, count: int) -> list[Parse]:
        if not 1 <= count <= MAX_BEST:
            raise InputError(f"cannot list {count} parses", f"Ask for 1 to {MAX_BEST}.")
        if refusal := too_long(text):
            return [Parse(refusal)]
        sentence = self._read(text)
        try:
            whole = self._whole(self.seen, sentence, count)
            if whole := whole or self._whole(self._loose, sentence, count):
                return _distinct(whole) if len(whole) > 1 else whole
            found = self._partial(sentence, count)
        except TooAmbiguous:
            return [Parse(refused(text, "it has too many analyses to search; split it"))]
        parses = [self._interpret(sentence, each, True) for each in found]
        best = parses[0].graph
        if len(best.remarks.guessed) == sum(bool(node.anchors) for node in best.nodes):
            return [Parse(self._lone_word(sentence))]
        return parses

    def _partial(self, sentence: Sentence, count: int) -> list[Analysis]:
        """Leave out as few words as possible, unless separate phrases cover more."""
        tokens, kept = sentence.tokens, sentence.kept
        pieces, cost = self._loose.pieces(tokens, kept)
        # A piece that rests on a guessed word is no better than leaving that word out.
        cost = max(1, cost + sum(phrase.word.guessed for _, _, phrase in walk(pieces.pieces)))
        with suppress(TooAmbiguous):
            for skips in range(1, min(MAX_SKIPS, int(cost + 1e-6), len(kept) - 1) + 1):
                for replace in (False, True):
                    if found := self._loose.skipping(tokens, kept, skips, replace, count):
                        return found
        known = [at for at in kept if self.grammar.lexicon.knows(tokens[at].casefold())]
        is_better = 0 < len(kept) - len(known) <= cost
        return (is_better and self._loose.whole(tokens, known, count)) or [pieces]

    def _interpret(self, sentence: Sentence, analysis: Analysis, in_part: bool) -> Parse:
        nodes, edges, tops, is_sound = interpret(
            self.grammar, analysis.pieces, sentence.spans, sentence.ends
        )
        tokens, lexicon = sentence.tokens, self.grammar.lexicon
        said = [tokens[node.id] for node in nodes if node.anchors]
        guessed = tuple(word for word in said if not lexicon.knows(word.casefold()))
        left_out = None
        if in_part:
            used = {
                at
                for _, _, phrase in walk(analysis.pieces)
                for each in phrase.holders()
                for symbol, end in zip(each.production.symbols, each.ends, strict=True)
                if symbol in (HEAD, tokens[at := analysis.tokens[end]].casefold())
            }
            left_out = sentence.without(used)
        remarks = Remarks(
            probability=analysis.probability,
            guessed=guessed,
            partial=in_part or not is_sound,
            left_out=left_out,
        )
        graph = Graph(sentence.text, nodes, edges, tops, kind="logical", remarks=remarks)
        return Parse(graph, analysis.pieces, sentence.ends)

    def _lone_word(self, sentence: Sentence) -> Graph:
        """With no phrase of known words, the first word that can stand as an argument by itself."""
        fillers = {rule.type for rule in self.grammar.rules if not rule.slots}
        readings = self.grammar.lexicon.readings
        for at in sentence.kept:
            for label, word_class in readings.get(sentence.tokens[at].casefold(), ()):
                if word_class.sort in fillers:
                    node = Node(at, label, (sentence.spans[at],), word_class.properties())
                    marks = Remarks(partial=True, left_out=sentence.without({at}))
                    return Graph(sentence.text, (node,), (), (at,), kind="logical", remarks=marks)
        return refused(sentence.text, "no part of it fits the grammar")


def _distinct(parses: list[Parse]) -> list[Parse]:
    """Derivations of one graph are one parse, with the sum of their probabilities."""
    found = []
    for same in grouped(parses, lambda p: (p.graph.nodes, frozenset(p.graph.edges))).values():
        total = min(1.0, sum(parse.graph.remarks.probability or 0.0 for parse in same))
        found.append(same[0]._replace(graph=same[0].graph.with_remarks(probability=total)))
    return sorted(found, key=lambda parse: -(parse.graph.remarks.probability or 0))
