"""The grammar and its derivations as text that a person can read."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from semgraft.parsers.grammar.productions import Production
from semgraft.parsers.grammar.rules import HEAD, SENTENCE, Grammar, Rule, Slot
from semgraft.parsers.grammar.search import Analysis
from semgraft.parsers.grammar.semantics import walk

_EXAMPLE_HEADS = 4
_LEGEND = """\
HEAD is the head word, and [role: type] a slot for any phrase of that type.
type/gap is a phrase with a gap, which the head or the filler fills.
a=b says that the phrase's role a is filled by the head's role b."""


def show_rule(rule: Rule, head: str = "HEAD", used: Production | None = None) -> str:
    parts = [_show_slot(s, used) if isinstance(s, Slot) else s or head for s in rule.symbols]
    marks = ", ".join(
        name if value is True else f"{name}={value}" for name, value in rule.properties
    )
    return " ".join(parts) + (f"  ({marks})" if marks else "")


def _show_slot(slot: Slot, used: Production | None) -> str:
    role = "filler" if slot.is_filler else f"{slot.role} of" if slot.inverse else slot.role
    content = slot.type + ("/gap" if slot.binds else "")
    content += f", {slot.lacks}={slot.shares}" if slot.lacks else ""
    if slot.only:
        content = f"{slot.only} only"
    if used is not None and slot in (used.gap, used.controlled):
        content = "GAP" if slot == used.gap else "SHARED"
    return f"[{role}: {content}]" if role else f"[{content}]"


def rule_book(grammar: Grammar) -> str:
    lines = [_LEGEND]
    numbered = enumerate(grammar.rules)
    for head_class, members in groupby(numbered, key=lambda pair: pair[1].head_class):
        lines += ["", f"Rules headed by: {head_class}" if head_class else "Whole sentences"]
        for number, rule in members:
            counts = grammar.counts[number]
            lines.append(f"{counts.total:>8}  {show_rule(rule)}")
            notes = [f"e.g. {_example(grammar, number)}"]
            if heads := _heads(grammar, number):
                notes.append(f"heads: {', '.join(heads[:_EXAMPLE_HEADS])}")
            notes += [f"{role} is the gap {n} times" for role, n in counts.gap.items()]
            notes += [f"{role} is controlled {n} times" for role, n in counts.control.items()]
            lines.append(f"{'':>12}{'; '.join(notes)}")
    lexicon = grammar.lexicon
    lines += ["", f"Content words: {len(lexicon.readings)}"]
    lines.append(f"Function words: {' '.join(lexicon.function_words)}")
    lines += [f"'{word}' stands for {label}" for word, label in lexicon.stand_ins.items()]
    return "\n".join(lines)


def _heads(grammar: Grammar, number: int) -> list[str]:
    words = grammar.word_rules.get(grammar.rules[number].head_class, {})
    return sorted((w for w in words if number in words[w]), key=lambda w: -words[w][number])


def _example(grammar: Grammar, number: int) -> str:
    """The rule filled with its commonest lemmas. No training sentence is stored."""
    parts = []
    for symbol in grammar.rules[number].symbols:
        if isinstance(symbol, Slot):
            parts.append(_example_phrase(grammar, symbol))
        else:
            parts.append(symbol or _heads(grammar, number)[0])
    return " ".join(parts)


def _example_phrase(grammar: Grammar, slot: Slot) -> str:
    options = [
        (grammar.word_roles[rule.head_class][word].get(slot.role, 0), rule, word)
        for number, rule in enumerate(grammar.rules)
        if rule.type == slot.type and not rule.slots and not slot.only
        for word in _heads(grammar, number)
        if word in grammar.word_roles[rule.head_class]
    ]
    if not options:
        return "_" if slot.only else "..."
    _, rule, word = max(options, key=lambda option: option[0])
    return " ".join(word if symbol == HEAD else str(symbol) for symbol in rule.symbols)


def derivation(analysis: Analysis, tokens: Sequence[str], seen_rules: int) -> str:
    """One line for each phrase, indented under the phrase whose slot it fills."""
    lines = []
    for depth, slot, (production, word, position, _, _) in walk(analysis.pieces):
        name = "filler" if slot and slot.is_filler else slot.role if slot else ""
        head = "" if production.rule.type == SENTENCE else tokens[position].upper()
        notes = ["guessed word"] * word.guessed + ["new rule"] * (production.number >= seen_rules)
        notes += ["a gap passes through"] * (production.passes >= 0)
        line = f"{name or production.rule.type or 'sentence'}: "
        line += show_rule(production.rule, head, production)
        lines.append("  " * depth + line + (f"  <{', '.join(notes)}>" if notes else ""))
    return "\n".join(lines)
