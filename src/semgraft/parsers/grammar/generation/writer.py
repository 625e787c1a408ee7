"""Writing derivations: the chances of choices, word forms, spelling out, and drawing at random."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, chain, count, pairwise
from typing import TypeVar

from semgraft.graph import Graph
from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.derivations import Context, Derivation, form_cues
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.productions import Category, Production
from semgraft.parsers.grammar.rules import CONJUNCT, HEAD, OPERATOR, SENTENCE, Slot
from semgraft.parsers.grammar.semantics import interpret
from semgraft.parsers.grammar.weights import Word, pool
from semgraft.scoring.pairing import grouped

_UNSEEN_SHARE = 0.04
"""The share of a rule's uses that are taken to have had each gap or open slot that was not seen."""
_PASSES_A_GAP = 0.2
_SMOOTHING = 0.03
_NEW_FORM = -2.0
_NEVER = -99.0
_SAME_FORM = 3.0

Item = TypeVar("Item")
Token = tuple[str, int]
"""A word, and the position that its phrase has for now, or -1."""
MAX_PHRASES = 40
_WORDS_TO_TRY = 8
_UNLIKELY_FORM = -1.5
_AS_LIKELY = 0.7


class Writer:
    def __init__(self, parser: GrammarParser, seed: int) -> None:
        self.parser, self.grammar, self.weights = parser, parser.grammar, parser.seen.weights
        self.rng, self._serial = random.Random(seed), count()
        self._role_uses = sum(map(pool, self.grammar.word_roles.values()), Counter[str]())
        self.productions: dict[Category, dict[Production, float]] = {}
        """With the chance of each, up to a constant."""
        for each in parser.seen.productions:
            self.productions.setdefault(each.category, {})[each] = self._chance(each)
        known = chain.from_iterable(map(self.weights.readings, self.grammar.lexicon.readings))
        usable = (word for word in known if word.rules)
        self.words = grouped(usable, lambda word: (word.head_class, word.reading.label))
        """The known forms of each head class and label."""
        self.forms = cache(self._find_forms)
        self._cue_shares = cache(self._find_cue_shares)

    def _chance(self, production: Production) -> float:
        chance = math.exp(production.weight)
        if production.category.is_run:
            return chance
        counts, kinds = self.grammar.counts[production.number], self.grammar.splits
        missing = [counts.gap.get(production.gap.role, 0)] if production.gap else []
        missing += [counts.control.get(slot.role, 0) for slot in production.controlled]
        chance *= counts.total * math.prod(n / counts.total + _UNSEEN_SHARE for n in missing)
        for at, slot in production.places.items():
            splits = sum(s.roles.get(slot.role, 0) for s in kinds if s.type == slot.type)
            share = min(1.0, splits / max(1, self._role_uses[slot.role]))
            chance *= 1e-6 + (share if production.needs(at).far else 1 - share)
        return chance * (_PASSES_A_GAP if production.passes >= 0 else 1)

    def parts_for(self, type: str) -> dict[Production, float]:
        return self.productions.get(Category(type, is_run=True), {})

    def helpers(self, type: str, role: str) -> dict[tuple[Production, ...], float]:
        """The sets of parts with no slot that were seen together, above all in this role."""
        parts = {str(part.number): part for part in self.parts_for(type)}
        found: dict[tuple[Production, ...], float] = {(): 1e-9}
        for seen_role, sets in self.grammar.style.helpers.get(type, {}).items():
            for numbers, uses in sets.items():
                key = tuple(parts[number] for number in numbers.split())
                found[key] = found.get(key, 0) + uses * (1 if seen_role == role else 1e-6)
        return found

    def boundaries(self, part: Production, host: Production, label: str = "") -> dict[int, float]:
        """Where a part can stand in a production, by how often it stood at such sites."""
        sites = self.grammar.style.sites
        seen = sites.get(f"{part.number} {label}") or sites.get(str(part.number), {})
        return {
            at: math.prod(seen.get(site, 0) + 0.01 for site in frames.site(host.symbols, at))
            for at in range(len(host.symbols) + 1)
            if self.weights.site_weight(part.number, host, at) is not None
        }

    def phrase(
        self, production: Production, word: Word, parts: Sequence[tuple[int, Derivation]]
    ) -> Derivation:
        """A phrase with its parts, whose own slots are yet to be filled."""
        position = next(self._serial) if HEAD in production.symbols else -1
        runs = tuple(boundary for boundary, _ in parts)
        return Derivation(production, word, position, (), tuple(part for _, part in parts), runs)

    def part(self, production: Production) -> Derivation:
        return self.phrase(production, self.weights.run, ())

    def _find_cue_shares(self, head_class: str, cue: str) -> tuple[float, float]:
        """A cue's share of all cues in a class, and the share of its commonest form."""
        forms = self.grammar.style.forms.get(head_class, {}).values()
        if not (counts := [seen[cue] for seen in forms if cue in seen]):
            return 0.0, 0.0
        return sum(counts) / sum(sum(seen.values()) for seen in forms), max(counts) / sum(counts)

    def form_scores(
        self, phrase: Derivation, context: Context, words: Sequence[Word]
    ) -> dict[Word, float]:
        """log P(cue | form) / P(cue), summed with the most weight on cues that go with one form.

        A conjunct also tends to have the form of its sister.
        """
        cues, number, above = form_cues(phrase, context), phrase.production.number, context.above
        sister = above.word.affixes if above and joins(context.slot, above) else ()
        best_for_rule, scores = max(word.rules.get(number, _NEVER) for word in words), {}
        for word in words:
            seen = self.grammar.style.forms.get(word.head_class, {}).get(word.affixes[0], {})
            score = word.rules.get(number, _NEVER) - best_for_rule
            for cue in cues:
                share, weight = self._cue_shares(word.head_class, cue)
                found, expected = seen.get(cue, 0), share * sum(seen.values())
                ratio = (found + _SMOOTHING) / (expected + _SMOOTHING)
                score += weight * math.log(max(_SMOOTHING, ratio))
            scores[word] = score + _SAME_FORM * (word.affixes == sister)
        return scores

    def _find_forms(self, head_class: str, label: str) -> dict[Word, float]:
        """A lemma's known forms, and at a cost those that regular affixes would give it."""
        known, morphology = self.words[head_class, label], self.weights.morphology
        reading, forms = known[0].reading, dict.fromkeys(known, 0.0)
        stem = morphology.stem(reading)
        rhyming = {
            morphology.affix(word, other)
            for other, words in morphology.forms.items()
            for word in (words if morphology.stem(other)[-1:] == stem[-1:] else ())
        }
        for affix in sorted(morphology.regular[reading.word_class.sort]):
            if (form := affix.on(stem)) and not self.grammar.lexicon.knows(form):
                for word in self.weights.readings(form):
                    if (word.reading, word.head_class) == (reading, head_class):
                        forms[word] = _NEW_FORM * (1 if affix in rhyming else 2)
        return forms

    def write(self, sentence: Derivation) -> tuple[Graph, bool]:
        """The sentence with the graph that it means, and whether all its open slots are filled."""
        style, ends = self.grammar.style, self._ends(sentence)
        before, after = ([(mark, -1) for mark in end.split()] for end in ends)
        tokens = before + _pieces(sentence)[0] + after
        text = " ".join(word for word, _ in tokens)
        if style.capitalised and len(text[0].upper()) == 1:
            text = text[0].upper() + text[1:]
        starts = accumulate((len(word) + 1 for word, _ in tokens), initial=0)
        spans = [(start, after - 1) for start, after in pairwise(starts)]
        positions = {serial: at for at, (_, serial) in enumerate(tokens)} | {-1: -1}
        placed = _placed(sentence, positions)
        nodes, edges, tops, is_sound = interpret(self.grammar, [placed], spans, ends)
        return Graph(text, nodes, edges, tops, kind="logical"), is_sound

    def _ends(self, sentence: Derivation) -> tuple[str, str]:
        """The usual punctuation, unless that can add a node."""
        ends = self.grammar.style.ends
        seen = ends.get(sentence.production.number) or next(iter(ends.values()), [("", "")])
        return self.rng.choice(seen) if self.grammar.decisions else seen[0]

    def suits_its_gap(self, sentence: Production, main: Derivation) -> bool:
        """Whether such sentences are seen with a gap where this one has it: as subject or not."""
        as_subject, elsewhere = self.grammar.style.gaps.get(sentence.number, (1, 1))
        return bool(as_subject if main.production.lacks_its_subject else elsewhere)


def joins(slot: Slot, above: Derivation) -> bool:
    """Whether a slot holds a conjunct of the phrase above, or the second phrase of an operator."""
    return slot.role == CONJUNCT or above.word.head_class == OPERATOR


def gap_role(phrase: Derivation) -> str:
    """The role of the gap that a phrase holds, however deep."""
    while phrase.production.gap is None:
        phrase = phrase.children[[*phrase.production.places].index(phrase.production.passes)]
    return phrase.production.gap.role


def _spelling(word: Word) -> str:
    """Words are stored in lower case, and labels as they were written."""
    label = word.reading.label
    is_stem = word.spelling.startswith(label.casefold())
    return label + word.spelling[len(label) :] if is_stem else word.spelling


def _pieces(phrase: Derivation) -> list[list[Token]]:
    production, parts = phrase.production, phrase.parts()
    below = dict(zip(production.places, map(_pieces, phrase.children), strict=False))
    found: list[list[Token]] = []
    for piece in production.pieces():
        found.append(tokens := [])
        for at, landed in piece:
            while not landed and parts and parts[0][0] <= at:
                tokens += _pieces(parts.pop(0)[1])[0]
            symbol = production.symbols[at]
            if isinstance(symbol, Slot):
                far = production.needs(at).far
                tokens += below[at][bool(far) and landed == (far == "right")]
            else:
                tokens.append((symbol, -1) if symbol else (_spelling(phrase.word), phrase.position))
    is_whole = production.category.far == "right" and production.breaks == len(production.symbols)
    found[0 if is_whole else -1] += [token for _, part in parts for token in _pieces(part)[0]]
    return found


def _placed(phrase: Derivation, positions: dict[int, int]) -> Derivation:
    children = tuple(_placed(child, positions) for child in phrase.children)
    return phrase._replace(position=positions[phrase.position], children=children)


class _Stuck(Exception):
    """The derivation cannot be finished, and is drawn again."""


class Sampler(Writer):
    def __init__(self, parser: GrammarParser, seed: int) -> None:
        super().__init__(parser, seed)
        self._left = 0
        self._heads = cache(self._find_heads)

    def draws(self) -> Iterator[Graph | None]:
        """Without end: a sentence with the graph that it was built to mean, or None for a miss."""
        while True:
            self._left = MAX_PHRASES
            try:
                graph, is_sound = self.write(self._sentence())
            except _Stuck:
                is_sound = False
            yield graph if is_sound else None

    def _draw(self, chances: Mapping[Item, float]) -> Item:
        return self.rng.choices(list(chances), list(chances.values()))[0]

    def _sentence(self) -> Derivation:
        production = self._draw(self.productions[Category(SENTENCE)])
        sentence = self.phrase(production, self.weights.sentence, ())
        slots, children, role = production.places, {}, None
        for at in sorted(slots, key=lambda at: slots[at].is_filler):
            children[at] = self._slot(production, at, sentence, role)
            if slots[at].binds:
                role = gap_role(children[at])
                if not self.suits_its_gap(production, children[at]):
                    raise _Stuck
        return sentence._replace(children=tuple(children[at] for at in slots))

    def _slot(
        self, holder: Production, at: int, above: Derivation, role: str | None = None
    ) -> Derivation:
        """`role` is that of a filler's gap."""
        context, slot = Context(holder.symbols, at, above), holder.places[at]
        self._left -= 1
        options = self.productions.get(holder.needs(at))
        if self._left < 0 or not options or slot.fills not in ("", role):
            raise _Stuck
        phrase = self._head(self._draw(options), context, slot.role if role is None else role)
        parts = [part._replace(children=self._fill(part, phrase)) for part in phrase.children]
        return phrase._replace(children=(*self._fill(phrase, phrase), *parts))

    def _fill(self, holder: Derivation, above: Derivation) -> tuple[Derivation, ...]:
        return tuple(self._slot(holder.production, at, above) for at in holder.production.places)

    def _head(self, production: Production, context: Context, role: str) -> Derivation:
        """A phrase with its parts chosen, and a word that has a form to suit them."""
        parts = self._parts(production, context)
        heads = self._heads(production.rule.head_class, production.number, role)
        for _ in range(_WORDS_TO_TRY if heads else 0):
            words = self._draw(heads)
            phrase = self.phrase(production, words[0], parts)
            scores = self.form_scores(phrase, context, words)
            if (best := max(scores.values())) > _UNLIKELY_FORM:
                likely = [word for word, score in scores.items() if score > best - _AS_LIKELY]
                return phrase._replace(word=self.rng.choice(likely))
        raise _Stuck

    def _find_heads(self, head_class: str, number: int, role: str) -> dict[tuple[Word, ...], float]:
        """The forms of each word that was seen with a rule, weighed by how it suits a role."""
        found = {}
        for name, rules in self.grammar.word_rules[head_class].items():
            words = self.words.get((head_class, name))
            if name in self.grammar.lexicon.stand_ins:
                words = [w for w in self.weights.readings(name) if w.head_class == head_class]
            if words and number in rules:
                found[tuple(words)] = rules[number] * math.exp(words[0].gap_fit[role])
        return found

    def _parts(self, production: Production, context: Context) -> list[tuple[int, Derivation]]:
        type = production.rule.type
        chosen = list(self._draw(self.helpers(type, context.slot.role)))
        slotted = {part: chance for part, chance in self.parts_for(type).items() if part.places}
        # Less likely at each depth, or conjuncts within conjuncts would seldom end.
        while self.rng.random() < sum(slotted.values()) * self._left / MAX_PHRASES:
            part = self._draw(slotted)
            if part not in chosen or self.rng.random() < self.grammar.parts[part.number].again:
                chosen.append(part)
        placed = [
            (self._draw(sites), self.part(part))
            for part in chosen
            if (sites := self.boundaries(part, production))
        ]
        return sorted(placed, key=lambda each: each[0])
