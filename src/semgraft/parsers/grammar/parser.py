"""The learned grammar as a parser."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from semgraft.errors import InputError
from semgraft.graph import Graph, Node, Remarks, Span
from semgraft.parsers.grammar import describe
from semgraft.parsers.grammar.chart import TooAmbiguous
from semgraft.parsers.grammar.rules import HEAD, Grammar
from semgraft.parsers.grammar.search import Analysis, Search
from semgraft.parsers.grammar.semantics import interpret, walk
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.protocols import as_sentences, refused, too_long
from semgraft.runs.collector import collector_paused
from semgraft.scoring.equality import same_form
from semgraft.text.tokens import is_punctuation, tidy, token_spans

MAX_SKIPS = 3
MAX_BEST = 1000


class _Sentence(NamedTuple):
    text: str
    spans: list[Span]
    tokens: list[str]
    kept: Sequence[int]
    """All but the punctuation at either end."""


class GrammarParser:
    """Each graph has a `probability` among the sentence's parses.

    A partial analysis is marked `partial`, and `left_out` lists the words that it does not use.
    `guessed` lists unknown words that were read by analogy or from their place.
    """

    def __init__(self, grammar: Grammar, settings: Settings) -> None:
        self.grammar, self.settings = grammar, settings
        self._seen = Search(grammar, settings, recombined=False)

    @cached_property
    def _loose(self) -> Search:
        return Search(self.grammar, self.settings, True) if self.settings.recombine else self._seen

    @collector_paused()
    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return [self._parse(sentence, 1)[0][0] for sentence in as_sentences(sentences)]

    def best(self, sentence: str, count: int) -> list[Graph]:
        """Up to `count` parses, the likeliest first."""
        return [graph for graph, _ in self._parse(sentence, count)]

    def explain(self, sentence: str, count: int = 1) -> list[tuple[Graph, str]]:
        """The same parses, each with its derivation as text."""
        tokens = self._read(sentence).tokens
        return [
            (graph, describe.derivation(found, tokens, len(self.grammar.rules)) if found else "")
            for graph, found in self._parse(sentence, count)
        ]

    def derives(self, graph: Graph) -> bool:
        """Whether this graph is the best parse of its text, by seen rules alone."""
        sentence = self._read(graph.text)
        try:
            found = self._seen.whole(sentence.tokens, sentence.kept, 1)
        except TooAmbiguous:
            return False
        return any(same_form(graph, self._graph(sentence, each, partial=False)) for each in found)

    def describe(self) -> str:
        """The rules with their counts and examples, for a person to read."""
        return describe.rule_book(self.grammar)

    def _read(self, sentence: str) -> _Sentence:
        text = tidy(sentence)
        spans = token_spans(text)
        tokens = [text[start:end] for start, end in spans]
        start, end, readings = 0, len(tokens), self.grammar.lexicon.readings
        while start < end and is_punctuation(tokens[end - 1]) and tokens[end - 1] not in readings:
            end -= 1
        while start < end and is_punctuation(tokens[start]) and tokens[start] not in readings:
            start += 1
        return _Sentence(text, spans, tokens, range(start, end))

    def _parse(self, text: str, count: int) -> list[tuple[Graph, Analysis | None]]:
        if not 1 <= count <= MAX_BEST:
            raise InputError(f"cannot list {count} parses", f"Ask for 1 to {MAX_BEST}.")
        if refusal := too_long(text):
            return [(refusal, None)]
        sentence = self._read(text)
        try:
            found = self._seen.whole(sentence.tokens, sentence.kept, count)
            found = found or self._loose.whole(sentence.tokens, sentence.kept, count)
            if found:
                return [(self._graph(sentence, each, partial=False), each) for each in found]
            found = self._partial(sentence, count)
        except TooAmbiguous:
            return [(refused(text, "it has too many analyses to search; split it"), None)]
        graphs = [self._graph(sentence, each, partial=True) for each in found]
        if len(graphs[0].remarks.guessed) == len(graphs[0].nodes):
            return [(self._lone_word(sentence), None)]
        return list(zip(graphs, found, strict=True))

    def _partial(self, sentence: _Sentence, count: int) -> list[Analysis]:
        """Leave out as few words as possible, unless separate phrases cover more."""
        _, _, tokens, kept = sentence
        pieces, cost = self._loose.pieces(tokens, kept)
        # A piece that rests on a guessed word is no better than leaving that word out.
        cost = max(1, cost + sum(phrase.word.guessed for _, _, phrase in walk(pieces.pieces)))
        with suppress(TooAmbiguous):
            for skips in range(1, min(MAX_SKIPS, int(cost + 1e-6), len(kept) - 1) + 1):
                for replace in (False, True):
                    if found := self._loose.skipping(tokens, kept, skips, replace, count):
                        return found
        known = [at for at in kept if self.grammar.lexicon.knows(tokens[at].casefold())]
        if 0 < len(kept) - len(known) <= cost and (
            found := self._loose.whole(tokens, known, count)
        ):
            return found
        return [pieces]

    def _graph(self, sentence: _Sentence, analysis: Analysis, partial: bool) -> Graph:
        nodes, edges, tops = interpret(analysis.pieces, sentence.spans)
        tokens, lexicon = sentence.tokens, self.grammar.lexicon
        guessed = [tokens[n.id] for n in nodes if not lexicon.knows(tokens[n.id].casefold())]
        left_out = None
        if partial:
            used = {
                at
                for _, _, phrase in walk(analysis.pieces)
                for symbol, end in zip(phrase.production.symbols, phrase.cuts[1:], strict=True)
                if symbol in (HEAD, tokens[at := analysis.lattice.tokens[end]].casefold())
            }
            left_out = self._left_out(sentence, used)
        remarks = Remarks(
            probability=analysis.probability,
            guessed=tuple(guessed),
            partial=partial,
            left_out=left_out,
        )
        return Graph(sentence.text, nodes, edges, tops, kind="logical", remarks=remarks)

    def _lone_word(self, sentence: _Sentence) -> Graph:
        """With no phrase of known words, the first word that can stand as an argument by itself."""
        fillers = {rule.type for rule in self.grammar.rules if not rule.slots}
        for at in sentence.kept:
            for label, word_class in self.grammar.lexicon.readings.get(
                sentence.tokens[at].casefold(), ()
            ):
                if word_class.sort in fillers:
                    node = Node(at, label, (sentence.spans[at],), word_class.properties())
                    marks = Remarks(partial=True, left_out=self._left_out(sentence, {at}))
                    return Graph(sentence.text, (node,), (), (at,), kind="logical", remarks=marks)
        return refused(sentence.text, "no part of it fits the grammar")

    @staticmethod
    def _left_out(sentence: _Sentence, used: set[int]) -> tuple[str, ...]:
        return tuple(sentence.tokens[at] for at in sentence.kept if at not in used)
