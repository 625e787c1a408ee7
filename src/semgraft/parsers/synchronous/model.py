"""A synchronous grammar as a parser that shows its rules and derivations, and its training."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import import_module
from types import ModuleType
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from semgraft import formats
from semgraft.environment import collector_paused
from semgraft.errors import InputError, log
from semgraft.formats import string
from semgraft.graph import Graph
from semgraft.parsers.jobs import Job, dev_scores
from semgraft.parsers.sentences import as_sentences, refused
from semgraft.parsers.synchronous import Settings
from semgraft.parsers.synchronous.pairs import (
    Analysis,
    Grammar,
    Learned,
    Pair,
    Reader,
    RuleUse,
    Step,
    Tokens,
    learn_reader,
)
from semgraft.store.folder import StoredModel
from semgraft.store.settings import warn_of_unused

MAX_WORDS = 100
MAX_BEST = 100
DESCRIPTION_FILE = "grammar.json"

_TRIAL_ROWS = 1000
_REGULAR = 0.95
"""The held-out accuracy at which exact rules are taken, and anchored ones not tried."""
_ROWS_TO_SHOW = 10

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
        return [
            (graph, self._derivation(found.derivation) if found else "")
            for graph, found in self._parse([sentence], count)[0]
        ]

    def describe(self) -> str:
        """The rules with their counts and examples, for a person to read."""
        uses, kind = self.description.uses, self.description.rules
        lines = [f"{len(uses)} {kind} rules, with how often the training rows use each."]
        lines += [_ANCHORED, ""] if kind == "anchored" else [""]
        lines += (f"{u.count:>7}  {self._rule(u.source, u.target, u.example)}" for u in uses)
        return "\n".join(lines)

    def _derivation(self, top: Step) -> str:
        return "\n".join("  " * n + self._rule(s.source, s.target, s.words) for n, s in top.walk())

    def _rule(self, source: Tokens, target: Tokens, words: Tokens) -> str:
        written = " ".join(target) or "(nothing)"
        if self.notation == "term":
            for spaced, tight in ((" (", "("), ("( ", "("), (" )", ")"), (" ,", ",")):
                written = written.replace(spaced, tight)
        rule = f"{' '.join(source)} → {written}"
        return rule if words == source else f'{rule}    "{" ".join(words)}"'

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


@collector_paused()
def train(job: Job, settings: Settings) -> None:
    started, seed = time.monotonic(), job.run.recipe.seed
    terms = _are_terms(job.train)
    targets = [tuple(string.tokens(graph)) for graph in job.train]
    reader = learn_reader([graph.text for graph in job.train], targets)
    rows = [Pair(reader.read(g.text), target) for g, target in zip(job.train, targets, strict=True)]
    pairs = [row for row in dict.fromkeys(rows) if 0 < len(row.words) <= MAX_WORDS and row.target]
    if not pairs:
        cause = f"no training row has a target and a sentence of 1 to {MAX_WORDS} words"
        raise InputError(cause, "Check that the sentences stand first, and the targets second.")

    kind, (grammar, derived) = _choose(pairs, _pairs(job.dev, reader), terms, settings, seed)
    warn_of_unused(settings, {"rules": kind})
    if not derived:
        cause = f"{kind} rules derive no training row"
        raise InputError(cause, "Leave out the setting `rules`, or give it the other kind.")
    if unexplained := [g.id for g, row in zip(job.train, rows, strict=True) if row not in derived]:
        listed = ", ".join(unexplained[:_ROWS_TO_SHOW])
        log.warning(
            "no rules derive %d of %d rows, such as %s", len(unexplained), len(rows), listed
        )
    uses = _count_uses(derived[row] for row in rows if row in derived)
    description = Description(1, "term" if terms else "string", kind, reader, uses)
    seconds = round(time.monotonic() - started, 1)
    log.info("learned %d %s rules from %d rows", len(uses), kind, len(rows) - len(unexplained))
    if dev := dev_scores(SynchronousParser(description, grammar), job.dev):
        log.info("dev accuracy %.2f", dev["accuracy"])
    files = {DESCRIPTION_FILE: msgspec.json.encode(description, order="deterministic")}
    summary = {"rules": kind, "unexplained": len(unexplained), "seconds": seconds, "dev": dev}
    job.finish(files | grammar.files(), summary)


def load(stored: StoredModel, device: str) -> SynchronousParser:
    description = stored.json(DESCRIPTION_FILE, Description)
    grammar = _module(description.rules).load(stored, stored.settings(Settings))
    return SynchronousParser(description, grammar)


def _module(kind: RuleKind) -> ModuleType:
    """Imported on demand, as exact rules have no need of the compiler."""
    return import_module(f"semgraft.parsers.synchronous.{kind}")


def _are_terms(graphs: list[Graph]) -> bool:
    kinds = {graph.kind for graph in graphs}
    if not kinds <= {"term", "string"}:
        fix = "Give --from term or --from string to read the forms as such, or train a `grammar`."
        raise InputError("a synchronous grammar learns from terms or strings", fix)
    return kinds == {"term"}


def _pairs(graphs: list[Graph], reader: Reader) -> list[Pair]:
    pairs = (Pair(reader.read(graph.text), tuple(string.tokens(graph))) for graph in graphs)
    return [pair for pair in pairs if 0 < len(pair.words) <= MAX_WORDS]


def _choose(
    pairs: list[Pair], dev: list[Pair], terms: bool, settings: Settings, seed: int
) -> tuple[RuleKind, Learned]:
    """The kind of rule that does best on dev, or else on a tenth of a sample of the pairs."""
    if settings.rules != "auto":
        return settings.rules, _module(settings.rules).learn(pairs, terms, settings, seed)
    sample = pairs
    if not dev or len(pairs) > _TRIAL_ROWS:
        sample = random.Random(seed).sample(pairs, min(len(pairs), _TRIAL_ROWS))
    if not dev:
        dev, sample = sample[: len(sample) // 10], sample[len(sample) // 10 :]
    tried: dict[RuleKind, Learned] = {}
    scores: dict[RuleKind, float] = {}
    for kind in get_args(RuleKind) if dev else ():
        tried[kind] = _module(kind).learn(sample, terms, settings, seed)
        scores[kind] = _accuracy(tried[kind], dev[:_TRIAL_ROWS])
        log.info("%s rules get %.1f%% of the held-out rows right", kind, 100 * scores[kind])
        if scores[kind] >= _REGULAR:
            break
    best: RuleKind = max(scores, key=scores.__getitem__) if scores else "exact"
    if sample is pairs:
        return best, tried[best]
    return best, _module(best).learn(pairs, terms, settings, seed)


def _accuracy(learned: Learned, dev: list[Pair]) -> float:
    analyses = learned.grammar.analyse([pair.words for pair in dev], 1)
    pairs = zip(dev, analyses, strict=True)
    return sum(bool(found) and found[0].target == pair.target for pair, found in pairs) / len(dev)


def _count_uses(derivations: Iterable[Step]) -> list[RuleUse]:
    """The most used first, each with the shortest words that it covered."""
    counts: Counter[tuple[Tokens, Tokens]] = Counter()
    examples: dict[tuple[Tokens, Tokens], Tokens] = {}
    for derivation in derivations:
        for _, step in derivation.walk():
            rule = step.source, step.target
            counts[rule] += 1
            examples[rule] = min(examples.get(rule, step.words), step.words, key=len)
    return [RuleUse(*rule, count, examples[rule]) for rule, count in counts.most_common()]
