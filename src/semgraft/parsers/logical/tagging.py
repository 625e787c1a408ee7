"""Content words for the neural parsers: one reading for each word, fixed before parsing.

An unknown word is read as a form of a known lemma if it can be; failing that, as a name if it is
capitalised; failing that, as the class that most often follows the word before it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from semgraft.graph import Node, Pairs
from semgraft.parsers.logical import Gold
from semgraft.parsers.logical.lexicon import Lexicon, Reading, WordClass, class_of, learn_lexicon
from semgraft.text.tokens import is_punctuation, is_word, tidy, token_spans

_CUE_PRECISION = 0.9
_START = ""


class Tagged(Struct, frozen=True, gc=False):
    text: str
    words: list[str]
    """Case-folded, without the closing punctuation, which people often leave out."""
    nodes: list[Node]
    """The content words in order. A node's id is its token position."""
    readings: list[Reading]


class Tagger(Struct, frozen=True):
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
