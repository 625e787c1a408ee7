"""The grammar and its derivations as text that a person can read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.derivations import Context, Derivation, walk
from semgraft.parsers.grammar.productions import Production
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    Addition,
    Grammar,
    Part,
    Rule,
    Slot,
    Symbols,
    is_anaphor,
)
from semgraft.parsers.grammar.semantics import additions

_EXAMPLE_HEADS = 4
_LEGEND = """\
HEAD is the head word, and [role: type] a slot for any phrase of that type.
type/gap is a phrase with a gap, which the head or the filler fills.
a=b says that the phrase's role a is filled by the head's role b."""
_MORE_LEGEND = {
    " of: ": "[role of: type] is a phrase that has the head in that role, as a negation may.",
    "[conjunct": "A conjunct fills the same role as the head beside it.",
    "…": "a1… is each of the roles a1, a2 and so on, counted from that end of the text.",
    "→": "n(a)→b is the role b of a wordless node n, which has the head in its role a.",
    " ~": "~ is a word's stem, and ~(x)y a stem that loses x and gains y.",
}


def _show_rule(rule: Rule, head: str = "HEAD", used: Production | None = None) -> str:
    marks = ", ".join(key if value is True else f"{key}={value}" for key, value in rule.properties)
    return _show(rule.symbols, head, used) + (f"  ({marks})" if marks else "")


def _show(symbols: Symbols, head: str = "HEAD", used: Production | None = None) -> str:
    return " ".join(_show_slot(s, used) if isinstance(s, Slot) else s or head for s in symbols)


def _role_name(slot: Slot) -> str:
    if slot.is_filler:
        restricted = f" for {slot.fills}" * bool(slot.fills)
        return f"filler{restricted}" + f" and {slot.role}" * bool(slot.role)
    if slot.role == CONJUNCT:
        return "conjunct"
    return f"{slot.role} of" if slot.inverse else slot.role


def _show_slot(slot: Slot, used: Production | None) -> str:
    content = slot.type + ("/gap" if slot.binds else "")
    content += "".join(f", {lacked}={shared}" for lacked, shared in slot.lacks)
    if slot.only:
        content = f"{slot.only} only"
    if used is not None and slot in (used.gap, *used.controlled):
        content = "GAP" if slot == used.gap else "SHARED"
    return f"[{role}: {content}]" if (role := _role_name(slot)) else f"[{content}]"


def rule_book(grammar: Grammar) -> str:
    holders: list[Rule | Part] = [*grammar.rules, *grammar.parts]
    shown = " ".join(_show(each.symbols) for each in holders)
    shown += " ~" * bool(grammar.marks or grammar.form_rules or grammar.decisions)
    sections = {
        "Parts, which any rule of their type may hold, any number of times": _parts(grammar, False),
        "Optional parts, for a sentence that fits no rule": _parts(grammar, True),
        "Marks that choose roles": _marks(grammar),
        "Phrases in two pieces": _splits(grammar),
        "Nodes with no word. In each list, the first line that fits decides": _decisions(grammar),
        "Avoided where a sentence has another parse": _avoided(grammar),
    }
    lines = [_LEGEND, *(text for sign, text in _MORE_LEGEND.items() if sign in shown)]
    for head_class in sorted({rule.head_class for rule in grammar.rules}):
        lines += ["", f"Rules headed by: {head_class}" if head_class else "Whole sentences"]
        for number, rule in enumerate(grammar.rules):
            lines += _rule(grammar, number) if rule.head_class == head_class else ()
    for title, section in sections.items():
        if found := list(section):
            lines += ["", title, *found]
    lexicon = grammar.lexicon
    lines += ["", f"Content words: {len(lexicon.readings)}"]
    lines.append(f"Function words: {' '.join(lexicon.function_words)}")
    lines += [f"'{word}' stands for {label}" for word, label in lexicon.stand_ins.items()]
    lines += [
        f"'{word}' stands for the {label[1:]} of its verb"
        for word, readings in lexicon.readings.items()
        for label, _ in readings
        if is_anaphor(label)
    ]
    return "\n".join(lines)


def _counted(count: int | str, text: str, notes: Sequence[str] = ()) -> list[str]:
    return [f"{count:>8}  {text}", *[f"{'':>12}{'; '.join(notes)}"] * bool(notes)]


def _rule(grammar: Grammar, number: int) -> list[str]:
    rule, counts = grammar.rules[number], grammar.counts[number]
    heads = _heads(grammar, number)
    notes = [f"e.g. {_example(grammar, rule.symbols, heads[0] if heads else '')}"]
    notes += [f"heads: {', '.join(heads[:_EXAMPLE_HEADS])}"] * bool(heads)
    notes += [f"{role} is the gap {n} times" for role, n in counts.gap.items()]
    notes += [f"{role} is controlled {n} times" for role, n in counts.control.items()]
    notes += ["inferred from rules that front a phrase"] * counts.inferred
    notes += [f"chosen by {a}" for a, own in grammar.form_rules.items() if own.get(number, 0) > 0]
    if rule.type in grammar.free_order and len(rule.slots) > 1:
        units = frames.units(rule.symbols, grammar.markers)
        notes += ["its slots may come in any order"] * (not frames.unmarked(units, grammar.marks))
    return _counted(counts.total, _show_rule(rule), notes)


def _show_part(part: Part) -> str:
    return f"{part.host}: {_show(part.symbols)}"


def _show_sites(sites: Sequence[str]) -> str:
    """Each side of the head once, with the neighbours that were seen there."""
    sides: dict[str, list[str]] = {}
    for site in sites:
        side, _, neighbour = site.partition(", ")
        sides.setdefault(side, []).append(neighbour)
    return "; ".join(f"on the {side}: {', '.join(found)}" for side, found in sides.items())


def _parts(grammar: Grammar, loose: bool) -> Iterator[str]:
    for part in grammar.parts:
        if part.loose == loose:
            notes = [f"e.g. {_example(grammar, part.symbols, '')}", _show_sites(part.sites)]
            yield from _counted(part.total, _show_part(part), notes)


def _marks(grammar: Grammar) -> Iterator[str]:
    for type, marks in grammar.marks.items():
        for mark, roles in marks.items():
            ranked = sorted(roles, key=lambda role: -roles[role])
            shown = ", ".join(f"{role or 'top'} {roles[role]}" for role in ranked)
            yield from _counted(sum(roles.values()), f"{type} {mark.strip()}: {shown}")


def _splits(grammar: Grammar) -> Iterator[str]:
    for split in grammar.splits:
        text = f"{split.type}, as {' or '.join(split.roles)}, has a piece to its {split.side}"
        yield from _counted(sum(split.roles.values()), text)
        yield f"{'':>12}it breaks {_show_sites(split.breaks)}"
        for host, sites in split.landings.items():
            yield f"{'':>12}in the {host or 'sentence'} above, it lands {_show_sites(sites)}"


def _show_addition(addition: Addition) -> str:
    role, label, _, scopes = addition
    if scopes:
        return f"{label} ( {role} = HEAD )"
    return f"{role} = its {label[1:]}" if is_anaphor(label) else f"{role} = {label}"


def _decisions(grammar: Grammar) -> Iterator[str]:
    for type, lists in grammar.decisions.items():
        for number, lines in enumerate(lists, 1):
            yield f"  {type}, list {number}"
            for cues, adds, total in lines:
                added = ", ".join(map(_show_addition, adds)) or "nothing"
                yield from _counted(total, f"{' and '.join(cues) or 'otherwise'}: {added}")


def _avoided(grammar: Grammar) -> Iterator[str]:
    shown = {f"part {number}": _show_part(part) for number, part in enumerate(grammar.parts)}
    shown |= {f"rule {number}": _show_rule(rule) for number, rule in enumerate(grammar.rules)}
    for tag, roles in grammar.avoided.items():
        places = " or ".join(role or "top" for role in roles)
        yield from _counted("", f"{shown.get(tag, f'a {tag}')}  in the role {places}")


def _heads(grammar: Grammar, number: int) -> list[str]:
    words = grammar.word_rules.get(grammar.rules[number].head_class, {})
    return sorted((w for w in words if number in words[w]), key=lambda w: -words[w][number])


def _example(grammar: Grammar, symbols: Symbols, head: str) -> str:
    """The symbols filled with their commonest lemmas. No training sentence is stored."""
    words = (_example_phrase(grammar, s) if isinstance(s, Slot) else s or head for s in symbols)
    return " ".join(words)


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
    return _example(grammar, rule.symbols, word)


def derivation(
    grammar: Grammar, pieces: Sequence[Derivation], tokens: Sequence[str], ends: tuple[str, str]
) -> str:
    """One line for each phrase, indented under the phrase whose slot it fills."""
    lines = []
    for depth, context, phrase in walk(pieces, ends):
        production, slot = phrase.production, context.slot
        name = "filler" if slot.is_filler else _role_name(slot)
        head = tokens[phrase.position].upper() if phrase.position >= 0 else ""
        line = f"{name or production.rule.type or 'sentence'}: "
        line += _show_rule(production.rule, head, production)
        line += "".join(f"  + {_show(part.production.symbols)}" for _, part in phrase.parts())
        notes = ", ".join(_notes(grammar, phrase, context))
        lines.append("  " * depth + line + (f"  <{notes}>" if notes else ""))
    return "\n".join(lines)


def _notes(grammar: Grammar, phrase: Derivation, context: Context) -> list[str]:
    production = phrase.production
    notes = ["guessed word"] * phrase.word.guessed
    notes += ["new rule"] * (production.rule not in grammar.rules)
    notes += ["a gap passes through"] * (production.passes >= 0)
    notes += ["in two pieces"] * bool(production.category.far)
    return notes + [f"adds {_show_addition(each)}" for each in additions(grammar, phrase, context)]
