"""From a job to a stored synchronous grammar, and back."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import cast, get_args

import msgspec

from semgraft.environment import collector_paused
from semgraft.errors import InputError, log
from semgraft.formats import string
from semgraft.graph import Graph
from semgraft.parsers.jobs import Job, dev_scores
from semgraft.parsers.synchronous import Settings
from semgraft.parsers.synchronous.pairs import (
    Learned,
    Pair,
    Reader,
    RuleUse,
    Step,
    Tokens,
    learn_reader,
)
from semgraft.parsers.synchronous.parser import MAX_WORDS, Description, RuleKind, SynchronousParser
from semgraft.store.folder import StoredModel
from semgraft.store.settings import warn_of_unused

DESCRIPTION_FILE = "grammar.json"

_TRIAL_ROWS = 1000
_REGULAR = 0.95
"""The held-out accuracy at which exact rules are taken, and anchored ones not tried."""
_ROWS_TO_SHOW = 10

_Learn = Callable[[RuleKind, list[Pair]], Learned]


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

    def learn(kind: RuleKind, pairs: list[Pair]) -> Learned:
        return cast(Learned, _module(kind).learn(pairs, terms, settings, seed))

    kind, (grammar, derived) = _choose(learn, settings, pairs, _pairs(job.dev, reader), seed)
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
    learn: _Learn, settings: Settings, pairs: list[Pair], dev: list[Pair], seed: int
) -> tuple[RuleKind, Learned]:
    """The kind of rule that does best on dev, or else on a tenth of a sample of the pairs."""
    if settings.rules != "auto":
        return settings.rules, learn(settings.rules, pairs)
    sample = pairs
    if not dev or len(pairs) > _TRIAL_ROWS:
        sample = random.Random(seed).sample(pairs, min(len(pairs), _TRIAL_ROWS))
    if not dev:
        dev, sample = sample[: len(sample) // 10], sample[len(sample) // 10 :]
    tried: dict[RuleKind, Learned] = {}
    scores: dict[RuleKind, float] = {}
    for kind in get_args(RuleKind) if dev else ():
        tried[kind] = learn(kind, sample)
        scores[kind] = _accuracy(tried[kind], dev[:_TRIAL_ROWS])
        log.info("%s rules get %.1f%% of the held-out rows right", kind, 100 * scores[kind])
        if scores[kind] >= _REGULAR:
            break
    best: RuleKind = max(scores, key=scores.__getitem__) if scores else "exact"
    return best, tried[best] if sample is pairs else learn(best, pairs)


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
