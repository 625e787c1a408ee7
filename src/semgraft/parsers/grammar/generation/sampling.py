"""Drawing derivations from the top down, with the chances that training gave their rules."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache

from semgraft.graph import Graph
from semgraft.parsers.grammar.derivations import Context, Derivation
from semgraft.parsers.grammar.generation.writer import Writer, gap_role
from semgraft.parsers.grammar.parser import GrammarParser
from semgraft.parsers.grammar.productions import Category, Production
from semgraft.parsers.grammar.rules import SENTENCE, Slot
from semgraft.parsers.grammar.weights import Word

MAX_PHRASES = 40
_WORDS_TO_TRY = 8
_UNLIKELY_FORM = -1.5
_AS_LIKELY = 0.7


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

    def _sentence(self) -> Derivation:
        production = self.draw(self.productions[Category(SENTENCE)])
        sentence = self.phrase(production, self.weights.sentence, ())
        slots = dict(zip(production.places, production.rule.slots, strict=True))
        children, role = {}, None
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
        context, slot = Context(holder.symbols, at, above), holder.symbols[at]
        assert isinstance(slot, Slot)
        self._left -= 1
        options = self.productions.get(holder.needs(at))
        if self._left < 0 or not options or slot.fills not in ("", role):
            raise _Stuck
        phrase = self._head(self.draw(options), context, slot.role if role is None else role)
        parts = [part._replace(children=self._fill(part, phrase)) for part in phrase.children]
        return phrase._replace(children=(*self._fill(phrase, phrase), *parts))

    def _fill(self, holder: Derivation, above: Derivation) -> tuple[Derivation, ...]:
        return tuple(self._slot(holder.production, at, above) for at in holder.production.places)

    def _head(self, production: Production, context: Context, role: str) -> Derivation:
        """A phrase with its parts chosen, and a word that has a form to suit them."""
        parts = self._parts(production, context)
        heads = self._heads(production.rule.head_class, production.number, role)
        for _ in range(_WORDS_TO_TRY if heads else 0):
            words = self.draw(heads)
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
        chosen = list(self.draw(self.helpers(type, context)))
        slotted = {part: chance for part, chance in self.parts_for(type).items() if part.places}
        # Less likely at each depth, or conjuncts within conjuncts would seldom end.
        while self.rng.random() < sum(slotted.values()) * self._left / MAX_PHRASES:
            part = self.draw(slotted)
            if part not in chosen or self.rng.random() < self.grammar.parts[part.number].again:
                chosen.append(part)
        placed = [
            (self.draw(sites), self.part(part))
            for part in chosen
            if (sites := self.boundaries(part, production))
        ]
        return sorted(placed, key=lambda each: each[0])
