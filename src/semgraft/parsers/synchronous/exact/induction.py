"""Inducing rules by shortening the description of the data (after Shaw et al. 2021).

Each row starts as a rule. A rule is added when the rules that it makes derivable are longer than
it is, and those are dropped. So every row stays derivable. A word keeps one meaning: no rule
may drop it, or give it to another word, unless the rows leave no choice.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, combinations, islice, product

from semgraft.nn.batching import in_chunks
from semgraft.parsers.synchronous.exact.rules import (
    CLOSE,
    OPEN,
    SEPARATOR,
    SLOTS,
    Pieces,
    Rule,
    RuleSet,
    matches,
    renumbered,
)

MAX_ABSORBED = 1000
"""How many rows may become rules. Data that needs more is not regular enough for exact rules."""

_SLOT_COST, _TOKEN_COST = 1, 8
_STEP_COST = 3
"""What it costs to derive a rule in two steps in place of one."""
_BATCH = 100
_EVIDENCE_ROWS = 2000
_TRIAL_ROWS = 30
_MIN_PRECISION = 0.7
_MIN_SEED_ROWS = 3
_NEARLY_ALL = 0.95
_NEW_SLOT = SLOTS[-1]


def induce(rows: Sequence[Rule], terms: bool, max_slots: int) -> RuleSet:
    """Take in the rows that the rules cannot derive yet, in batches, the shortest first."""
    rows = sorted(rows, key=lambda row: (len(row.source), row))
    inducer = _Inducer(rows[:: len(rows) // _EVIDENCE_ROWS + 1], terms, max_slots)
    underived = (row for row in rows if not Pieces(inducer.rules, row).reach_goal())
    for batch in in_chunks(islice(underived, MAX_ABSORBED), _BATCH):
        inducer.absorb(batch)
    # A rule with no word applies everywhere and would hide better ones, so those come last.
    inducer.absorb([], wordless=True)
    inducer.absorb([])
    inducer.prune(rows)
    if not terms and inducer.add_empty_words():
        inducer.absorb([])
        inducer.prune(rows)
    inducer.merge_with_wordless(rows)
    return inducer.rules


def cost(rule: Rule) -> int:
    return sum(_SLOT_COST if c in SLOTS else _TOKEN_COST for c in rule.source + rule.target)


class _Inducer:
    def __init__(self, evidence: Sequence[Rule], terms: bool, max_slots: int) -> None:
        self.evidence, self.terms, self.max_slots = evidence, terms, max_slots
        self._sayers: dict[str, set[str]] = {}
        """For a piece of target, the words that mean it."""
        self.rules = RuleSet(self._seeds())
        self._imprecise: set[Rule] = set()

    def absorb(self, rows: Sequence[Rule], wordless: bool = False) -> None:
        for row in rows:
            self.rules.add(row)
        self._imprecise.clear()
        while self._shorten(wordless):
            pass

    def add_empty_words(self) -> bool:
        """Let a word mean nothing, where that lets other rules do the work of one of its own.

        The word can then fill any slot of its kind. One that joins two phrases is left as it is.
        """
        words = {rule: "".join(_runs(rule.source)) for rule in self.rules}
        joining = {own for rule, own in words.items() if rule.slots > 1}
        added = False
        for rule, own in words.items():
            for empty in (Rule(word, "") for word in own if word not in joining):
                if self._keeps_meanings(empty, [*_users(empty, self.evidence)]):
                    added |= self._replace([rule], empty)
        return added

    def prune(self, rows: Sequence[Rule]) -> None:
        """Drop the rules that no row needs, the longest first."""
        for rule in sorted(self.rules, key=cost, reverse=True):
            if not self._is_needed(rule, rows):
                self.rules.remove(rule)

    def merge_with_wordless(self, rows: Sequence[Rule]) -> None:
        """Join a rule to the wordless one in which it always stands, to leave less ambiguity."""
        for outer, inner in product(self.rules, repeat=2):
            if _runs(outer.source) or not inner.slots or not _runs(inner.source):
                continue
            for slot in SLOTS[: outer.slots]:
                merged = _composed(outer, slot, inner)
                if inner in self.rules and merged not in self.rules and self._is_rule(*merged):
                    self.rules.add(merged)
                    self.rules.remove(merged if self._is_needed(inner, rows) else inner)

    def _is_needed(self, rule: Rule, rows: Sequence[Rule]) -> bool:
        return any(
            not Pieces(self.rules, row, without=rule).reach_goal()
            and Pieces(self.rules, row).reach_goal()
            for row in _users(rule, rows)
        )

    def _shorten(self, wordless: bool) -> bool:
        """Add the best rule, and any whose gain is still over half as large."""
        replaces: dict[Rule, list[Rule]] = defaultdict(list)
        for rule in sorted(self.rules, key=cost, reverse=True):
            pieces = Pieces(self.rules, rule, without=rule)
            if pieces.reach_goal():
                self.rules.remove(rule)
            else:
                for part in dict.fromkeys([*self._frames(pieces), *self._fillers(pieces)]):
                    replaces[part].append(rule)

        def gain(new: Rule) -> int:
            saved = sum(cost(old) - _STEP_COST for old in replaces[new] if old in self.rules)
            return saved - cost(new)

        floor = 0.0
        for new in sorted(replaces, key=gain, reverse=True):
            expected = gain(new)
            if expected <= floor or new in self.rules or wordless == bool(_runs(new.source)):
                continue
            if new in self._imprecise or not self._is_precise(new):
                self._imprecise.add(new)
            elif self._replace(replaces[new], new):
                floor = floor or expected / 2
        return floor > 0

    def _replace(self, old_rules: list[Rule], new: Rule) -> bool:
        is_new, dropped = new not in self.rules, False
        self.rules.add(new)
        for old in old_rules:
            if old in self.rules and Pieces(self.rules, old, without=old).reach_goal():
                self.rules.remove(old)
                dropped = True
        if is_new and not dropped:
            self.rules.remove(new)
        return dropped

    def _frames(self, pieces: Pieces) -> Iterator[Rule]:
        """The goal with a slot in place of a piece that other rules derive."""
        source, target = pieces.goal
        for start, end in combinations(range(len(source) + 1), 2):
            text = source[start:end]
            if text == source or (len(text) == 1 and text in SLOTS):
                continue
            around = source[:start] + _NEW_SLOT + source[end:]
            for piece in filter(None, pieces.of(text)):
                options = [target.replace(piece, _NEW_SLOT)]
                options += (
                    target[:at] + _NEW_SLOT + target[at + len(piece) :]
                    for at in range(len(target))
                    if target.startswith(piece, at)
                )
                yield from (renumbered(around, o) for o in options if self._is_rule(around, o))

    def _fillers(self, pieces: Pieces) -> Iterator[Rule]:
        """What one slot of another rule would have to hold, for that rule to derive the goal."""
        source, target = pieces.goal
        for rule, texts in self.rules.covering(source):
            if rule == pieces.goal:
                continue
            for slot, text in enumerate(texts):
                options = [
                    [_NEW_SLOT] if at == slot else pieces.of(t) for at, t in enumerate(texts)
                ]
                for filled in product(*options):
                    frame = rule.fill(filled)
                    start, repeats = frame.index(_NEW_SLOT), frame.count(_NEW_SLOT)
                    length = (len(target) - len(frame)) // repeats + 1
                    piece = target[start : start + max(length, 0)]
                    if frame.replace(_NEW_SLOT, piece) == target and self._is_rule(text, piece):
                        yield renumbered(text, piece)

    def _is_rule(self, source: str, target: str) -> bool:
        slots = set(source).intersection(SLOTS)
        return (
            bool(target)
            and slots == set(target).intersection(SLOTS)
            and len(slots) <= self.max_slots
            and (len(source) > 1 or not slots)
            and (not self.terms or _is_term(target))
        )

    def _is_precise(self, rule: Rule) -> bool:
        """Whether, in the rows where it applies, a rule mostly gives a piece of their target."""
        runs = _runs(rule.source)
        rows = [row for row in self.evidence if all(run in row.source for run in runs)]
        if not self._keeps_meanings(rule, rows):
            return False
        applies = right = 0
        for row in rows[:: len(rows) // _TRIAL_ROWS + 1]:
            pieces = Pieces(self.rules, row)
            outputs = [
                rule.fill(filled)
                for start, end in combinations(range(len(row.source) + 1), 2)
                for texts in matches(rule.source, row.source[start:end])
                for filled in product(*map(pieces.of, texts))
            ]
            applies += bool(outputs)
            right += any(output in row.target for output in outputs)
        return right >= _MIN_PRECISION * applies

    def _keeps_meanings(self, rule: Rule, rows: list[Rule]) -> bool:
        """Whether a rule says what its words mean, and nothing that other words in its `rows` do.

        Else a modifier that was seen with one argument would take that argument's meaning.
        """
        # A term does lose words that elsewhere have a meaning, such as a title before a name.
        words = "" if self.terms else rule.source
        own = (each.target for word in words for each, _ in self.rules.covering(word))
        dropped = (piece for piece in own if piece and set(piece).isdisjoint(rule.target))
        if any(2 * sum(piece in row.target for row in rows) > len(rows) for piece in dropped):
            return False
        return not any(
            piece in rule.target and said.isdisjoint(rule.source) and _mostly_have(said, rows)
            for piece, said in self._sayers.items()
        )

    def _seeds(self) -> Iterator[Rule]:
        """Each word with itself, or with the piece of target that always comes with it."""
        rows_with: dict[str, list[Rule]] = defaultdict(list)
        for row in self.evidence:
            for word in dict.fromkeys(row.source):
                rows_with[word].append(row)
        support = {
            word: max(Counter(token for row in rows for token in set(row.target)).values())
            for word, rows in rows_with.items()
        }
        # The word that comes with a piece most often has the first claim to it.
        for word, rows in sorted(rows_with.items(), key=lambda x: (-support[x[0]], len(x[1]))):
            if all(word in row.target for row in rows) and self._is_rule(word, word):
                piece = word
            else:
                piece = self._companion(word, rows) if len(rows) >= _MIN_SEED_ROWS else ""
            if piece:
                self._sayers.setdefault(piece, set()).add(word)
                yield Rule(word, piece)

    def _companion(self, word: str, rows: list[Rule]) -> str:
        """The longest that no earlier word accounts for. Of a repeated piece, one copy."""
        said = "".join(piece for piece, words in self._sayers.items() if _mostly_have(words, rows))
        others = [row for row in self.evidence if word not in row.source]
        shortest = min((row.target for row in rows), key=len)
        longest = ""
        for start in range(len(shortest)):
            for end in range(start + len(longest) + 1, len(shortest) + 1):
                piece = shortest[start:end]
                if not set(said).isdisjoint(piece) or not _mostly(piece in r.target for r in rows):
                    break
                if self._is_rule(word, piece) and not _mostly(piece in r.target for r in others):
                    longest = piece
        # A token that comes with every other word too may as well be the neighbour's.
        common = "".join(t for t in longest if _mostly(t in row.target for row in others))
        if self._is_rule(word, longest.strip(common)):
            longest = longest.strip(common)
        return longest[: (longest * 2).find(longest, 1)]


def _composed(outer: Rule, slot: str, inner: Rule) -> Rule:
    shift = str.maketrans(SLOTS[: inner.slots], SLOTS[outer.slots :][: inner.slots])
    source, target = (
        o.replace(slot, i.translate(shift)) for o, i in zip(outer, inner, strict=True)
    )
    return renumbered(source, target)


def _mostly(facts: Iterable[bool]) -> bool:
    listed = list(facts)
    return sum(listed) >= _NEARLY_ALL * len(listed)


def _mostly_have(words: set[str], rows: list[Rule]) -> bool:
    return _mostly(not words.isdisjoint(row.source) for row in rows)


def _users(rule: Rule, rows: Sequence[Rule]) -> Iterator[Rule]:
    """The rows in whose derivations a rule could take part."""
    words, tokens = _runs(rule.source), _runs(rule.target)
    for row in rows:
        if all(run in row.source for run in words) and all(run in row.target for run in tokens):
            yield row


def _runs(text: str) -> list[str]:
    return [run for run in text.translate(dict.fromkeys(map(ord, SLOTS), " ")).split(" ") if run]


def _is_term(target: str) -> bool:
    """Whether it is one whole term, or a name."""
    depths = list(accumulate((c == OPEN) - (c == CLOSE) for c in target))
    outside = [c for c, depth in zip(target[:-1], depths, strict=False) if depth <= 0]
    closed = depths[-1] == 0 and target[0] != OPEN and target[-1] != SEPARATOR
    return closed and CLOSE not in outside and SEPARATOR not in outside
