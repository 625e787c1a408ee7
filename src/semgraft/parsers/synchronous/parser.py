"""A synchronous grammar as a parser that can show its rules and derivations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from semgraft import formats
from semgraft.environment import collector_paused
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.parsers.sentences import as_sentences, refused
from semgraft.parsers.synchronous.pairs import Analysis, Grammar, Reader, RuleUse, Step, Tokens

MAX_WORDS = 100
MAX_BEST = 100

RuleKind = Literal["exact", "anchored"]
_Parses = list[tuple[Graph, Analysis | None]]
_ANCHORED = (
    "Each rule hangs on its word and may skip the words around it. These are the rules that the\n"
    "training rows use. The weights allow any other word in their place, at a lower score."
)


class Description(Struct, frozen=True):
    """What is stored for either kind of rule."""

    version: Literal[1]
    notation: Literal["term", "string"]
    rules: RuleKind
    reader: Reader
    uses: list[RuleUse]


class SynchronousParser:
    """Writes terms or strings. Each graph has its `probability` among the sentence's parses.

    `guessed` lists unknown words. Where exact rules cover only part of a sentence, the graph is
    marked `partial`, and `left_out` lists the other words.
    """

    def __init__(self, description: Description, grammar: Grammar) -> None:
        self.description, self.grammar = description, grammar
        self.notation: str = description.notation
        self._read_form = formats.logical_form_reader(self.notation)

    @collector_paused()
    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return [parses[0][0] for parses in self._parse(as_sentences(sentences), 1)]

    def explain(self, sentence: str, count: int = 1) -> list[tuple[Graph, str]]:
        """Up to `count` parses, the likeliest first, each with its derivation as text."""
        if not 1 <= count <= MAX_BEST:
            raise InputError(f"cannot list {count} parses", f"Ask for 1 to {MAX_BEST}.")
        terms = self.notation == "term"
        return [
            (graph, _derivation(found.derivation, terms) if found else "")
            for graph, found in self._parse([sentence], count)[0]
        ]

    def describe(self) -> str:
        """The rules with their counts and examples, for a person to read."""
        about = self.description
        return _rule_book(about.uses, about.rules, self.notation == "term")

    def _parse(self, sentences: Sequence[str], count: int) -> list[_Parses]:
        cut = [self.description.reader.read(sentence) for sentence in sentences]
        usable = [words for words in dict.fromkeys(cut) if 0 < len(words) <= MAX_WORDS]
        analyses = dict(zip(usable, self.grammar.analyse(usable, count), strict=True))
        return [
            [(self._graph(sentence, found), found) for found in analyses.get(words, ())]
            or [(refused(sentence, _why_not(len(words))), None)]
            for sentence, words in zip(sentences, cut, strict=True)
        ]

    def _graph(self, sentence: str, found: Analysis) -> Graph:
        form = " ".join(found.target)
        try:
            graph = self._read_form(form, sentence)
        except InputError as error:
            reason = f"the rules give no {self.notation}: {error.cause}"
            return refused(sentence, reason).with_remarks(written=form)
        return graph.with_remarks(
            probability=found.probability,
            guessed=found.guessed,
            partial=bool(found.left_out),
            left_out=found.left_out or None,
        )


def _why_not(words: int) -> str:
    if words > MAX_WORDS:
        return f"it has {words:,} words, past the limit of {MAX_WORDS}; split it"
    return "no rules cover it" if words else "it has no word"


def _rule_book(uses: list[RuleUse], kind: str, terms: bool) -> str:
    lines = [f"{len(uses)} {kind} rules, with how often the training rows use each."]
    lines += [_ANCHORED, ""] if kind == "anchored" else [""]
    lines += (f"{u.count:>7}  {_rule(u.source, u.target, u.example, terms)}" for u in uses)
    return "\n".join(lines)


def _derivation(top: Step, terms: bool) -> str:
    return "\n".join("  " * n + _rule(s.source, s.target, s.words, terms) for n, s in top.walk())


def _rule(source: Tokens, target: Tokens, words: Tokens, terms: bool) -> str:
    written = " ".join(target) or "(nothing)"
    if terms:
        for spaced, tight in ((" (", "("), ("( ", "("), (" )", ")"), (" ,", ",")):
            written = written.replace(spaced, tight)
    rule = f"{' '.join(source)} → {written}"
    return rule if words == source else f'{rule}    "{" ".join(words)}"'
