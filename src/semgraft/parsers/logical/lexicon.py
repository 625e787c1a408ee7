"""What each word means, learned from gold forms alone, and guesses for unknown words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from semgraft.graph import Node, Pairs, lookup
from semgraft.parsers.logical import Gold
from semgraft.text.lemmas import Rule, Rules, guess_lemmas, learn_rules, shared_start
from semgraft.text.tokens import is_punctuation, is_word, tidy, token_spans

_LEAST_SHARE = 0.15
_LEAST_REPEATED_SHARE = 0.05
_LONGEST_ENDING = 5
_WORDS_FOR_A_PATTERN = 3
_CUE_PRECISION = 0.9
_START = ""


class WordClass(NamedTuple):
    sort: str
    constant: bool

    def properties(self) -> Pairs:
        sort = (("sort", self.sort),)
        return (*sort, ("constant", True)) if self.constant else sort

    def __str__(self) -> str:
        return f"{self.sort} constant" if self.constant else self.sort


class Reading(NamedTuple):
    label: str
    word_class: WordClass


def class_of(properties: Pairs) -> WordClass:
    return WordClass(lookup(properties, "sort", ""), bool(lookup(properties, "constant")))


def reading_of(node: Node) -> Reading:
    return Reading(node.label or "", class_of(node.properties))


class Lexicon(Struct, frozen=True, dict=True):
    """Words are case-folded."""

    readings: dict[str, list[Reading]]
    """Commonest first."""
    function_words: list[str]
    """Words that are seen without a node. Some may have readings too."""
    stand_ins: dict[str, str]
    """Words that say a constant of another spelling."""

    @cached_property
    def _function_words(self) -> frozenset[str]:
        return frozenset(self.function_words)

    @cached_property
    def word_classes(self) -> list[WordClass]:
        return sorted({reading.word_class for reading in self._all_readings})

    @cached_property
    def _all_readings(self) -> set[Reading]:
        return {reading for readings in self.readings.values() for reading in readings}

    @cached_property
    def _endings(self) -> dict[WordClass, Rules]:
        changes: dict[WordClass, list[tuple[str, str, str]]] = {}
        for word, readings in self.readings.items():
            for label, word_class in readings:
                stem = shared_start(word, label.casefold())
                if stem >= 2 and not word_class.constant:
                    change = word, word[stem:], label.casefold()[stem:]
                    changes.setdefault(word_class, []).append(change)
        return {word_class: learn_rules(_regular(found)) for word_class, found in changes.items()}

    @cached_property
    def capitalised_constants(self) -> bool:
        """Whether a capital letter is what tells a constant from other words."""
        labels = [r for r in self._all_readings if r.label not in self.stand_ins.values()]
        agree = sum(r.label[:1].isupper() == r.word_class.constant for r in labels)
        capitals = [r.label[:1].isupper() for r in labels if r.word_class.constant]
        return agree > 0.9 * len(labels) and sum(capitals) > 0.9 * len(capitals)

    def is_function_word(self, word: str) -> bool:
        return word in self._function_words

    def knows(self, word: str) -> bool:
        return word in self.readings or word in self._function_words

    def relatives(self, word: str) -> list[Reading]:
        """Known lemmas of which an unknown word may be the plain or a regular form."""
        found = []
        for word_class in self.word_classes:
            lemmas = dict.fromkeys([word, *self._lemmas(word, word_class)])
            known = (r for x in lemmas if (r := Reading(x, word_class)) in self._all_readings)
            found += list(known)[:1]
        return found

    def guesses(self, token: str) -> list[Reading]:
        """A reading of an unknown token in each class that it could belong to."""
        found = []
        for word_class in self.word_classes:
            if not word_class.constant:
                lemma = next(iter(self._lemmas(token.casefold(), word_class)), token.casefold())
                found.append(Reading(token if token[1:].isupper() else lemma, word_class))
            elif token[0].isupper() or not self.capitalised_constants:
                found.append(Reading(token, word_class))
        return found

    def _lemmas(self, word: str, word_class: WordClass) -> list[str]:
        longest = min(len(word) - 2, _LONGEST_ENDING)
        return guess_lemmas(self._endings.get(word_class, {}), word, longest)


def _is_slip(word: str, use: Reading | None, count: int, most: int) -> bool:
    """Whether a use is so much rarer than the word's commonest that a bad row must have made it."""
    if use is None or count < _WORDS_FOR_A_PATTERN:
        return count < _LEAST_SHARE * most and (use is None or use.label.casefold() != word)
    return count < _LEAST_REPEATED_SHARE * most and use.label.casefold() != word


def _regular(changes: list[tuple[str, str, str]]) -> Iterator[tuple[str, Rule, range]]:
    """Of `(word, cut, added)`, those that follow a pattern, with the endings that may share it."""
    cuts, patterns = Counter(cut for _, cut, _ in changes), Counter(each[1:] for each in changes)
    for word, cut, added in changes:
        if patterns[cut, added] >= _WORDS_FOR_A_PATTERN or not cut + added:
            # A rare change, like `slipped` to `slip`, needs one more letter in common.
            shortest = len(cut) + (cuts[cut] < _LEAST_SHARE * len(changes))
            sizes = range(shortest, min(len(word), _LONGEST_ENDING) + 1)
            yield word, (False, len(cut), added), sizes


def learn_lexicon(golds: Iterable[Gold], stand_ins: dict[str, str]) -> Lexicon:
    """Count how each word is used. One-word rows count like any other."""
    seen = Counter[tuple[str, str | None, Pairs]]()
    for gold in golds:
        if not gold.fault:
            pairs = zip(gold.words, map(gold.nodes.get, range(len(gold.words))), strict=True)
            seen.update([(w, n.label, n.properties) if n else (w, None, ()) for w, n in pairs])
    uses: dict[str, Counter[Reading | None]] = {}
    for (word, label, properties), count in seen.items():
        use = None if label is None else Reading(label, class_of(properties))
        uses.setdefault(word, Counter())[use] += count
    readings: dict[str, list[Reading]] = {}
    function_words = []
    for word, counts in sorted(uses.items()):
        most = max(counts.values())
        for use, count in counts.most_common():
            said = use is not None and use.label == stand_ins.get(word)
            if not said and _is_slip(word, use, count, most):
                continue
            if use is None:
                function_words.append(word)
            else:
                readings.setdefault(word, []).append(use)
    return Lexicon(readings, function_words, stand_ins)


class Tagged(Struct, frozen=True, gc=False):
    text: str
    words: list[str]
    """Case-folded, without the closing punctuation, which people often leave out."""
    nodes: list[Node]
    """The content words in order. A node's id is its token position."""
    readings: list[Reading]


class Tagger(Struct, frozen=True):
    """One reading for each word, fixed before parsing.

    An unknown word is a form of a known lemma if it can be; failing that, a name if it is
    capitalised; failing that, of the class that most often follows the word before it.
    """

    lexicon: Lexicon
    cues: list[tuple[int, str, str]]
    """An offset, a function word, and the property that it gives from there, as `the` does."""
    follows: dict[str, WordClass]
    """The commonest class after each function word or class."""

    def tag(self, sentence: str) -> Tagged:
        text = tidy(sentence)
        spans = token_spans(text)
        words = [text[start:end].casefold() for start, end in spans]
        while words and is_punctuation(words[-1]) and words[-1] not in self.lexicon.readings:
            words.pop()
        nodes, readings, before = [], [], _START
        for at, word in enumerate(words):
            reading = self._read(word, text[slice(*spans[at])], before, at in (0, len(words) - 1))
            before = word if reading is None else str(reading.word_class)
            if reading is not None:
                properties = reading.word_class.properties() + self._cued(words, at)
                nodes.append(Node(at, reading.label, (spans[at],), properties))
                readings.append(reading)
        return Tagged(text, words, nodes, readings)

    def _read(self, word: str, token: str, before: str, at_end: bool) -> Reading | None:
        if self.lexicon.is_function_word(word) and not (at_end and word in self.lexicon.stand_ins):
            return None
        options = self.lexicon.readings.get(word)
        if options and len(options) == 1:
            return options[0]
        if not options and not is_word(word):
            return None
        options = options or self.lexicon.relatives(word) or self.lexicon.guesses(token)
        named, expected = token[0].isupper(), self.follows.get(before)
        fits = {r: (r.word_class.constant == named, r.word_class == expected) for r in options}
        return max(fits, key=fits.__getitem__, default=None)

    def _cued(self, words: list[str], at: int) -> Pairs:
        found = [
            (name, True)
            for offset, word, name in self.cues
            if 0 <= at + offset < len(words) and words[at + offset] == word
        ]
        return tuple(dict.fromkeys(found))


def learn_tagger(golds: Sequence[Gold], stand_ins: dict[str, str]) -> Tagger:
    lexicon = learn_lexicon(golds, stand_ins)
    after: dict[str, Counter[WordClass]] = {}
    contexts = Counter[tuple[str, str, Pairs]]()
    for gold in golds:
        last = len(gold.words) - 1
        for at, node in gold.nodes.items():
            left = gold.nodes.get(at - 1)
            before = str(class_of(left.properties)) if left else gold.words[at - 1] if at else ""
            contexts[before, gold.words[at + 1] if at < last else "", node.properties] += 1
    for (before, _, properties), count in contexts.items():
        after.setdefault(before, Counter())[class_of(properties)] += count
    follows = {before: counts.most_common(1)[0][0] for before, counts in sorted(after.items())}
    return Tagger(lexicon, _learn_cues(contexts, lexicon), follows)


def _learn_cues(
    contexts: Counter[tuple[str, str, Pairs]], lexicon: Lexicon
) -> list[tuple[int, str, str]]:
    """Greedily pick the neighbouring words that explain most of each property."""
    names = {name for *_, pairs in contexts for name, _ in pairs} - {"sort", "constant", "variable"}
    cues = []
    for name in sorted(names):
        unexplained = {key: n for key, n in contexts.items() if name in dict(key[2])}
        totals, hits = _neighbours(contexts), _neighbours(unexplained)
        precise = (cue for cue in hits if hits[cue] >= _CUE_PRECISION * totals[cue])
        sure = [cue for cue in precise if lexicon.is_function_word(cue[1])]
        while (left := _neighbours(unexplained)) and any(left[cue] for cue in sure):
            offset, word = max(sure, key=left.__getitem__)
            cues.append((offset, word, name))
            unexplained = {key: n for key, n in unexplained.items() if key[offset > 0] != word}
    return cues


def _neighbours(contexts: dict[tuple[str, str, Pairs], int]) -> Counter[tuple[int, str]]:
    counts = Counter[tuple[int, str]]()
    for (before, after, _), count in contexts.items():
        counts[-1, before] += count
        counts[1, after] += count
    return counts
