"""How the training rows are worded, for a grammar that is to write sentences itself."""

from __future__ import annotations

from collections import Counter

from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.derivations import Context, Derivation, form_cues, walk
from semgraft.parsers.grammar.parser import Parse
from semgraft.parsers.grammar.rules import Grammar, Style


def learn_style(grammar: Grammar, parses: list[Parse]) -> Style:
    capitals = sum(parse.sentence.text[:1].isupper() for parse in parses)
    style = Style({}, {}, {}, {}, {}, capitalised=capitals > 0.9 * len(parses))
    gaps, ends = Counter[tuple[int, bool]](), Counter[tuple[int, tuple[str, str]]]()
    for parse in parses:
        (sentence,) = parse.analysis.pieces
        number = sentence.production.number
        ends[number, parse.sentence.ends] += 1
        if any(slot.binds for slot in sentence.production.rule.slots):
            gaps[number, any(each.lacks_its_subject(grammar) for each in sentence.children)] += 1
        for _, context, phrase in list(walk([sentence]))[1:]:
            forms = style.forms.setdefault(phrase.word.head_class, {})
            _tally(forms, phrase.word.affixes[0], form_cues(phrase, context))
            if any(not part.loose for part in grammar.parts):
                _count_parts(style, phrase, context)
    style.gaps.update({number: (gaps[number, True], gaps[number, False]) for number, _ in gaps})
    for (number, marks), _ in ends.most_common():
        style.ends.setdefault(number, []).append(marks)
    return style


def _tally(table: dict[str, dict[str, int]], key: str, events: list[str]) -> None:
    counts = table.setdefault(key, {})
    for event in events:
        counts[event] = counts.get(event, 0) + 1


def _count_parts(style: Style, phrase: Derivation, context: Context) -> None:
    parts, role = phrase.parts(), context.slot.role if context.slot else ""
    helpers = [str(part.production.number) for _, part in parts if not part.production.places]
    _tally(style.helpers.setdefault(phrase.production.rule.type, {}), role, [" ".join(helpers)])
    for boundary, part in parts:
        sites, number = (
            list(frames.site(phrase.production.symbols, boundary)),
            part.production.number,
        )
        _tally(style.sites, str(number), sites)
        for slot, child in zip(part.production.rule.slots, part.children, strict=False):
            if slot.scopes and child.word.reading is not None:
                _tally(style.sites, f"{number} {child.word.reading.label}", sites)
