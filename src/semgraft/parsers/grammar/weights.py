"""How likely each word is to head each rule and to play each role.

A word's own counts are smoothed towards those of words that behave like it, so that a verb seen
only in the passive has an active.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from semgraft.graph import Pairs
from semgraft.parsers.grammar import frames
from semgraft.parsers.grammar.morphology import Morphology
from semgraft.parsers.grammar.productions import Production
from semgraft.parsers.grammar.rules import OPERATOR, SENTENCE, Grammar, Rule, class_name
from semgraft.parsers.grammar.settings import Settings
from semgraft.parsers.logical.lexicon import Reading, WordClass
from semgraft.text.tokens import is_word

_FROM_ALL_WORDS = 0.02
"""The part of what a word borrows that comes from its whole class, so nothing is impossible."""
_RECOMBINED = math.log(1e-3)
_GUESSED = math.log(1e-4)
_OTHER_TYPE = math.log(1e-3)
_UNSEEN_SITE = math.log(1e-3)
_INFERRED = 0.1
_UNSEEN_WITH_MARK = 0.05
"""How many uses a mark is taken to have had in roles in which it was not seen."""
CACHED_WORDS = 1 << 15
_NO_READING = Reading("", WordClass("", False))

Event = TypeVar("Event", bound=Hashable)


class SmoothedCounts(Generic[Event]):
    """P(event | word) for one class of words, with similarity-based smoothing."""

    def __init__(self, words: Mapping[str, Mapping[Event, float]], smoothing: float) -> None:
        self.words, self.smoothing = words, smoothing
        self.overall: dict[Event, float] = {}
        self.along_with: dict[Event, dict[Event, float]] = {}
        for counts in words.values():
            shares, total = _shares(counts), sum(counts.values())
            # A word seen once says nothing about what goes with what.
            evidence = max(total - 1, 0) / (total + 1)
            for event, share in shares.items():
                self.overall[event] = self.overall.get(event, 0) + share / len(words)
                row = self.along_with.setdefault(event, {})
                for other, other_share in shares.items() if evidence else ():
                    row[other] = row.get(other, 0) + evidence * share * other_share

    def of(self, word: str) -> dict[Event, float]:
        counts = self.words.get(word)
        if not counts:
            return self.overall
        borrowed = {event: _FROM_ALL_WORDS * share for event, share in self.overall.items()}
        for event, share in _shares(counts).items():
            for other, chance in (_shares(self.along_with[event]) or self.overall).items():
                borrowed[other] += (1 - _FROM_ALL_WORDS) * share * chance
        return _shares({e: counts.get(e, 0) + self.smoothing * b for e, b in borrowed.items()})


def pool(table: Mapping[str, Mapping[Event, float]]) -> Counter[Event]:
    """The counts of all words together."""
    return sum(map(Counter, table.values()), Counter[Event]())


def _shares(counts: Mapping[Event, float]) -> dict[Event, float]:
    total = math.fsum(counts.values())
    return {event: count / total for event, count in counts.items() if count > 0}


@dataclass(eq=False, slots=True)
class Word:
    """One reading of a word, with its log-weights. A sentence and a run of parts have one too."""

    rules: dict[int, float]
    """log P(rule | word), by rule number. A rule that is absent is impossible."""
    fit: dict[str, float]
    """log P(role | word) / P(role), which is log P(word | role) up to a constant."""
    gap_fit: dict[str, float]
    """The same without its marks, which say nothing of its role in a relative clause."""
    reading: Reading = _NO_READING
    head_class: str = SENTENCE
    properties: Pairs = ()
    spelling: str = ""
    affixes: tuple[str, ...] = ()
    """Its affix, and then the morphemes of which that is made."""
    guessed: bool = False
    parts: frozenset[int] = frozenset()


class Weights:
    def __init__(
        self, grammar: Grammar, settings: Settings, unseen: dict[Rule, float], loose: bool = False
    ) -> None:
        """`unseen` rules follow the grammar's own. If `loose`, parts and words go anywhere."""
        self.grammar, self.settings, self.loose = grammar, settings, loose
        by_class = grammar.word_rules.items()
        self._rules = {c: SmoothedCounts(words, settings.smoothing) for c, words in by_class}
        # Roles are smoothed over all classes at once: names and nouns play the same ones.
        players = {
            f"{c} {w}": n
            for c, words in grammar.word_roles.items()
            for w, n in words.items()
            if c not in grammar.same_roles
        }
        for pooled in grammar.same_roles:
            players[pooled] = dict(pool(grammar.word_roles[pooled]))
        self._roles = SmoothedCounts(players, settings.smoothing or 1.0)
        self._role_shares = _shares(pool(players))
        self._no_fit = dict.fromkeys(grammar.roles, 0.0)
        self._unseen: dict[str, dict[int, float]] = {}
        for number, (rule, share) in enumerate(unseen.items(), len(grammar.rules)):
            self._unseen.setdefault(rule.head_class, {})[number] = _RECOMBINED + math.log(share)
        totals = {
            number: counts.total * (_INFERRED if counts.inferred else 1)
            for number, counts in enumerate(grammar.counts)
            if grammar.rules[number].type == SENTENCE
        }
        sentence_rules = {number: math.log(share) for number, share in _shares(totals).items()}
        self.sentence = Word(sentence_rules, self._no_fit, self._no_fit)
        """Stands in as the head of a whole sentence."""
        self.run = Word(dict.fromkeys(range(len(grammar.parts)), 0.0), self._no_fit, self._no_fit)
        self.has_tags = bool(grammar.marks or grammar.avoided)
        """Whether a phrase's rule and parts bear on its role."""
        self._articles = grammar.articles
        self._sites = [frozenset(part.sites) for part in grammar.parts]
        self.readings = lru_cache(CACHED_WORDS)(self._readings)
        self.with_parts = lru_cache(CACHED_WORDS)(self._with_parts)
        self._seen_as = lru_cache(CACHED_WORDS)(self._tagged)
        self._run_of = lru_cache(None)(lambda parts: replace(self.run, parts=parts))

    @cached_property
    def morphology(self) -> Morphology:
        return Morphology(self.grammar.lexicon)

    def _readings(self, token: str) -> Sequence[Word]:
        word, lexicon = token.casefold(), self.grammar.lexicon
        if lexicon.knows(word) or not is_word(word) or not self.settings.guess_words:
            return [w for r in lexicon.readings.get(word, ()) for w in self._in_types(word, r, 0.0)]
        relatives = lexicon.relatives(word)
        if self.grammar.version > 1:
            classes = {reading.word_class for reading in relatives}
            relatives += [r for r in self.morphology.relatives(word) if r.word_class not in classes]
        others = [g for g in lexicon.guesses(token) if all(g[1] != r[1] for r in relatives)]
        weighted = [(r, 0.0) for r in relatives] + [(r, _GUESSED) for r in others]
        return [w for reading, weight in weighted for w in self._in_types(word, reading, weight)]

    def _in_types(self, word: str, reading: Reading, weight: float) -> list[Word]:
        """A word in its own type, and in the others of its sort if it was never seen in use."""
        grammar, sort = self.grammar, reading.word_class.sort
        own = grammar.type_of(reading)
        found = [self._weigh(word, reading, own, weight)]
        is_new = reading.label not in grammar.word_rules.get(found[0].head_class, {})
        if (is_new or self.loose) and own != OPERATOR and word not in grammar.lexicon.stand_ins:
            others = {sort, *grammar.types.get(sort, {}).values()} - {own}
            for type in sorted(others if is_new else others - {OPERATOR}):
                penalty = _OTHER_TYPE * (type == OPERATOR or not is_new)
                found.append(self._weigh(word, reading, type, weight + penalty))
        return found

    def _weigh(self, word: str, reading: Reading, type: str, weight: float) -> Word:
        grammar = self.grammar
        stands_in = word in grammar.lexicon.stand_ins
        head_class, key = class_name(type, reading, stands_in), word if stands_in else reading.label
        own = "" if head_class in grammar.same_rules else key
        chances = self._rules[head_class].of(own) if head_class in self._rules else {}
        rules = {number: math.log(chance) for number, chance in chances.items()}
        rules |= self._unseen.get(head_class, {})
        fit = self._no_fit.copy()
        player = head_class if head_class in grammar.same_roles else f"{head_class} {key}"
        if self.settings.role_fit and player in self._roles.words:
            for role, chance in self._roles.of(player).items():
                fit[role] = math.log(chance / self._role_shares[role])
        if head_class == OPERATOR:
            # The same word may be a function word, which gains nothing from suiting a role.
            best = max(fit.values())
            fit = {role: own_fit - best for role, own_fit in fit.items()}
        affix = self.morphology.affix(word, reading)
        morphemes = self.morphology.morphemes(affix, reading.word_class.sort)
        affixes = tuple(map(str, (affix, *morphemes)))
        for form in _known(affixes, grammar.form_rules):
            rules = {n: w + grammar.form_rules[form].get(n, 0) for n, w in rules.items()}
        return Word(
            {number: w + weight for number, w in rules.items()},
            self._marked(fit, type, _known(affixes, grammar.marks.get(type, {}))),
            fit,
            reading,
            head_class,
            reading.word_class.properties(),
            word,
            affixes,
            guessed=not grammar.lexicon.knows(word),
        )

    def _marked(self, fit: dict[str, float], type: str, marks: Sequence[str]) -> dict[str, float]:
        """Add log P(role | mark) / P(role) for each mark."""
        table = self.grammar.marks.get(type, {})
        for mark in filter(table.__contains__, marks):
            overall = _shares(pool(table))
            counts, fit = table[mark], fit.copy()
            for role, share in overall.items():
                chance = (counts.get(role, 0) + _UNSEEN_WITH_MARK * share) / sum(counts.values())
                fit[role] = fit.get(role, 0) + math.log(chance / share)
        return fit

    def site_weight(self, part: int, production: Production, boundary: int) -> float | None:
        """The log-weight of a part before one of a production's symbols, if it can stand there."""
        if self.grammar.parts[part].host != production.rule.type:
            return None
        if production.category.is_run:
            return 0.0 if boundary == len(production.symbols) else None
        weight = frames.site_weight(production.symbols, boundary, self._sites[part])
        # Where slots may come in any order, a part's neighbours say little about its place.
        anywhere = self.loose or production.rule.type in self.grammar.free_order
        return _UNSEEN_SITE if weight is None and anywhere else weight

    def takes_parts(self, production: Production, boundary: int) -> bool:
        return any(
            self.site_weight(number, production, boundary) is not None
            for number, part in enumerate(self.grammar.parts)
            if self.loose or not part.loose
        )

    def _with_parts(
        self, word: Word, production: Production, boundaries: Sequence[int], runs: Sequence[Word]
    ) -> tuple[float | None, Word]:
        """The log-weight of these runs at these boundaries, and how the phrase looks from above."""
        total = 0.0
        for boundary, run in zip(boundaries, runs, strict=True):
            for part in run.parts:
                if (weight := self.site_weight(part, production, boundary)) is None:
                    return None, word
                total += weight
        parts = frozenset[int]().union(*(run.parts for run in runs))
        if production.category.is_run:
            if production.number in parts:
                total += math.log(self.grammar.parts[production.number].again)
            return total, self._run_of(parts | {production.number})
        tags = [production.tag, *(f"part {part}" for part in sorted(parts))]
        type, mark = production.rule.type, production.rule.article_mark(self._articles)
        mark *= mark in self.grammar.marks.get(type, {})
        avoided = tuple(tag for tag in tags if tag in self.grammar.avoided)
        return total, self._seen_as(word, type, mark, avoided) if mark or avoided else word

    def _tagged(self, word: Word, type: str, mark: str, avoided: tuple[str, ...]) -> Word:
        fit = self._marked(word.fit, type, [mark]).copy()
        for tag in avoided:
            for role, weight in self.grammar.avoided[tag].items():
                fit[role] += weight
        return replace(word, fit=fit)


def _known(affixes: tuple[str, ...], table: Mapping[str, object]) -> Sequence[str]:
    """The whole affix if the table has it, and else those of its morphemes that it has."""
    return affixes[:1] if affixes[0] in table else [each for each in affixes if each in table]
