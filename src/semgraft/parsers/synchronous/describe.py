"""Rules and derivations, for a person to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from semgraft.parsers.synchronous.pairs import RuleUse, Step, Tokens

_ANCHORED = (
    "Each rule hangs on its word and may skip the words around it. These are the rules that the\n"
    "training rows use. The weights allow any other word in their place, at a lower score."
)


def count_uses(derivations: Iterable[Step]) -> list[RuleUse]:
    """The most used first, each with the shortest words that it covered."""
    counts: Counter[tuple[Tokens, Tokens]] = Counter()
    examples: dict[tuple[Tokens, Tokens], Tokens] = {}
    for derivation in derivations:
        for _, step in derivation.walk():
            rule = step.source, step.target
            counts[rule] += 1
            examples[rule] = min(examples.get(rule, step.words), step.words, key=len)
    return [RuleUse(*rule, count, examples[rule]) for rule, count in counts.most_common()]


def rule_book(uses: list[RuleUse], kind: str, terms: bool) -> str:
    lines = [f"{len(uses)} {kind} rules, with how often the training rows use each."]
    lines += [_ANCHORED, ""] if kind == "anchored" else [""]
    lines += (
        f"{use.count:>7}  {_rule(use.source, use.target, use.example, terms)}" for use in uses
    )
    return "\n".join(lines)


def derivation(top: Step, terms: bool) -> str:
    return "\n".join(
        "  " * depth + _rule(step.source, step.target, step.words, terms)
        for depth, step in top.walk()
    )


def _rule(source: Tokens, target: Tokens, words: Tokens, terms: bool) -> str:
    written = " ".join(target)
    if terms:
        for spaced, tight in ((" (", "("), ("( ", "("), (" )", ")"), (" ,", ",")):
            written = written.replace(spaced, tight)
    rule = f"{' '.join(source)} → {written}"
    return rule if words == source else f'{rule}    "{" ".join(words)}"'
