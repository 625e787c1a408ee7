"""Which head each function word belongs to: the choice that describes the corpus most briefly.

A function word stands between two content words, and may belong to any node on the tree's path
from one to the other. Each word first gets one policy for all its uses. Then single uses move
where that explains them by commoner rules, as with a marker that a gap leaves behind.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from semgraft.parsers.grammar.frames import SIDES, missing_slots
from semgraft.parsers.grammar.learning.conventions import ROOT
from semgraft.parsers.grammar.learning.factoring import Inventory, Piece, Use
from semgraft.parsers.grammar.learning.rows import Row
from semgraft.parsers.grammar.learning.tables import tally
from semgraft.parsers.grammar.learning.trees import Tree, ancestors
from semgraft.parsers.grammar.rules import FRONTED, HEAD, Rule, Side, Slot
from semgraft.text.tokens import is_punctuation

_SAMPLE = 60
_SAMPLE_FOR_EACH_WORD = 12
_PREDICTS = 0.88
_DOUBT_LEFT = 0.4
"""A word tells of a feature if it leaves less than this part of the chance of lacking it."""
_ROWS_OF_A_SKELETON = 20
_LEAST_EVIDENCE = 150
_ROUNDS = 4
_BITS_FOR_A_SYMBOL = 6


class Policy(NamedTuple):
    """On one side of the path, the lowest or highest node of a type, or the head of a role."""

    side: Side
    name: str
    choice: Literal["lowest", "highest", "role"]


Policies = dict[str, Policy | None]
"""With no policy, a word belongs to the path's top: the lowest head above both neighbours."""


class Run(NamedTuple):
    """Function words in a row, and the path between the content words around them."""

    positions: list[int]
    path: list[int]
    top: int
    """The place in `path` of its highest node."""


class Skeleton:
    """Rows that differ only in their content words, and so need analysing only once."""

    def __init__(self, tree: Tree, rows: list[Row]) -> None:
        self.tree, self.rows, gold = tree, rows, rows[0].gold
        # Punctuation at either end is left out, because people leave it out.
        said = [at for at, w in enumerate(gold.words) if at in tree or not is_punctuation(w)]
        inner = range(said[0], said[-1] + 1)
        self.function_words = {at: gold.words[at] for at in inner if at not in tree}
        self._fixed: dict[int, list[tuple[int, str | Slot]]] = {node: [] for node in tree}
        self._pieces: dict[int, list[tuple[int, Side, Slot | None]]] = {}
        for node, head in tree.items():
            if head.far is not None:
                far, between = head.far
                side: Side = "left" if far < node else "right"
                self._pieces.setdefault(node, []).append((between, side, None))
                self._pieces.setdefault(head.parent, []).append((far, side, head.slot))
            if node != ROOT:
                self._fixed[node].append((node, HEAD))
                self._fixed[head.parent].append((node, head.slot))
        self.runs: list[Run] = []
        for at in self.function_words:
            if at - 1 in self.function_words:
                self.runs[-1].positions.append(at)
            else:
                self.runs.append(self._run_from(at))

    @cached_property
    def features(self) -> dict[int, Counter[Hashable]]:
        """For each node, how many rows give it each wordless node and its set of properties."""
        rows, nodes = self.rows, self.rows[0].gold.nodes
        found = {at: Counter[Hashable]({node.properties: len(rows)}) for at, node in nodes.items()}
        for row in rows:
            for at, node in row.gold.nodes.items() if row.additions else ():
                found[at].update({*row.additions.get(node.id, ())})
        return found

    def _run_from(self, start: int) -> Run:
        end = start
        while end in self.function_words:
            end += 1
        left, right = (
            ancestors(self.tree, n if n in self.tree else ROOT) for n in (start - 1, end)
        )
        while len(left) > 1 and len(right) > 1 and left[-2] == right[-2]:
            left.pop()
            right.pop()
        return Run([start], left + right[-2::-1], len(left) - 1)

    def follow(self, policies: Policies) -> None:
        """Give each function word its owner, and so each node its use of a rule."""
        self.owners = self.owners_by(policies)
        self.uses = {node: self.use(node, self.owners) for node in self.tree}

    def owners_by(self, policies: Policies) -> dict[int, int]:
        owners: dict[int, int] = {}
        for run in self.runs:
            words = self.function_words
            places = [self._place(run, at, policies.get(words[at])) for at in run.positions]
            # A word that belongs to one side takes along the words between it and that side.
            for at in range(1, len(places)):
                if places[at - 1] > run.top:
                    places[at] = max(places[at], places[at - 1])
            for at in range(len(places) - 1, 0, -1):
                places[at - 1] = min(places[at - 1], places[at])
            owners.update(zip(run.positions, (run.path[place] for place in places), strict=True))
        return owners

    def places(self, word: str, policy: Policy | None) -> list[tuple[int, bool]]:
        """The owner that a policy gives each use of a word, and whether that is a neighbour."""
        owners = [
            (run.path[self._place(run, at, policy)], run.path)
            for run in self.runs
            for at in run.positions
            if self.function_words[at] == word
        ]
        return [(owner, owner in (path[0], path[-1])) for owner, path in owners]

    def _place(self, run: Run, at: int, policy: Policy | None) -> int:
        if policy is None:
            return run.top
        side, name, choice = policy
        step, tree, path = 1 if side == "left" else -1, self.tree, run.path
        upwards = range(0 if side == "left" else len(path) - 1, run.top, step)
        if choice != "role":
            found = [place for place in upwards if tree[path[place]].type == name]
            return found[-(choice == "highest")] if found else run.top
        # Of two copies of a marker, the inner one closes the lower phrase.
        word, inner = self.function_words[at], [p for p in run.positions if step * (at - p) > 0]
        found = [place + step for place in upwards if tree[path[place]].slot.role == name]
        copies = [*map(self.function_words.get, inner)].count(word)
        return found[copies] if copies < len(found) else run.top

    def use(self, node: int, owners: dict[int, int]) -> Use:
        owned = [(at, self.function_words[at]) for at, owner in owners.items() if owner == node]
        placed, head = sorted(self._fixed[node] + owned), self.tree[node]
        rule = Rule(head.type, head.head_class, head.properties, tuple([s for _, s in placed]))
        if not (head.gap or head.controlled or self._pieces):
            return Use(rule)
        pieces = [
            Piece(sum(at < position for at, _ in placed), side, slot)
            for position, side, slot in self._pieces.get(node, ())
        ]
        return Use(rule, missing_slots(head.gap, head.controlled), tuple(pieces))

    def move_a_word(self, inventory: Inventory) -> bool:
        """Make the first move of a word, to or from an open or split phrase, that gains support."""

        def support(uses: Iterable[Use]) -> int:
            return math.prod(inventory.counts[inventory.source(use)[0]] for use in uses)

        for at, owner in self._moves():
            before = {node: self.uses[node] for node in (owner, self.owners[at])}
            if any(use.missing or use.pieces for use in before.values()):
                trial = self.owners | {at: owner}
                after = {node: self.use(node, trial) for node in before}
                if support(after.values()) > support(before.values()):
                    self.owners, self.uses = trial, self.uses | after
                    return True
        return False

    def _moves(self) -> Iterator[tuple[int, int]]:
        """Each function word with each other owner that keeps phrases in one piece."""
        for positions, path, _ in self.runs:
            places = [0, *(path.index(self.owners[at]) for at in positions), len(path) - 1]
            for number, at in enumerate(positions):
                for owner in path[places[number] : places[number + 2] + 1]:
                    if owner != self.owners[at]:
                        yield at, owner


def assign_function_words(skeletons: Sequence[Skeleton], learn: bool) -> None:
    policies = _PolicySearch(skeletons).run() if learn else {}
    for skeleton in skeletons:
        skeleton.follow(policies)
    if not learn:
        return
    inventory = Inventory(Counter([use for each in skeletons for use in each.uses.values()]))
    for skeleton in skeletons:
        improved = any(use.missing or use.pieces for use in skeleton.uses.values())
        while improved:
            improved = skeleton.move_a_word(inventory)


def _description_length(uses: Counter[Use]) -> float:
    """Bits to write down the rules, and then which rule each phrase of the corpus uses."""
    counts = Inventory(uses).counts
    totals = tally((rule.type, count) for rule, count in counts.items())
    return math.fsum(
        _BITS_FOR_A_SYMBOL * (len(rule.symbols) + 1) + count * math.log2(totals[rule.type] / count)
        for rule, count in counts.items()
    )


class _PolicySearch:
    """Improves one word's policy at a time, on a sample that holds every word."""

    def __init__(self, skeletons: Sequence[Skeleton]) -> None:
        holding = _by_word(skeletons)
        sample = _spread(skeletons, _SAMPLE)
        sample += [s for found in holding.values() for s in _spread(found, _SAMPLE_FOR_EACH_WORD)]
        sample = list(dict.fromkeys(sample))
        self.holding = _by_word(sample)
        self.places: dict[tuple[str, Policy | None], list[tuple[Skeleton, int, bool]]] = {}
        self.options = {word: self._options(word) for word in self.holding}
        self.policies: Policies = {}
        self._place_features()
        for skeleton in sample:
            skeleton.follow(self.policies)
        # With few skeletons, short rules would outweigh everything that the rows could show.
        most = max(1, _LEAST_EVIDENCE // max(1, len(sample)))
        self.weights = {skeleton: min(len(skeleton.rows), most) for skeleton in sample}
        self.counts = tally((use, self.weights[s]) for s in sample for use in s.uses.values())
        self.length = _description_length(self.counts)

    def run(self) -> Policies:
        words = sorted(self.holding, key=lambda word: -len(self.holding[word]))
        settled = 0
        for word in words * _ROUNDS:
            improved = [self._try(word, option) for option in self.options[word]]
            settled = 1 if any(improved) else settled + 1
            if settled == len(words):
                break
        return self.policies

    def _place_features(self) -> None:
        """A word that predicts a feature of its neighbour, as an article does, belongs to that.

        Moving one word at a time would not find this where articles also show case.
        """
        nodes, having = Counter[str](), Counter[tuple[str, Hashable]]()
        for skeleton in dict.fromkeys(s for found in self.holding.values() for s in found):
            for node in skeleton.features:
                nodes[skeleton.tree[node].head_class] += _weight(skeleton)
                having.update(_shown(skeleton, node))
        for word in self.holding:
            merits = {}
            for option in self.options[word]:
                owners = self.places[word, option]
                if 2 * sum(is_beside for *_, is_beside in owners) < len(owners):
                    continue
                # A word that only ever stands in clauses with an open slot is there for that slot.
                if all(s.tree[node].gap or s.tree[node].controlled for s, node, _ in owners):
                    continue
                shown, uses = Counter[tuple[str, Hashable]](), 0.5
                for skeleton, node, _ in owners:
                    shown.update(_shown(skeleton, node))
                    uses += _weight(skeleton)
                doubts = {key: _DOUBT_LEFT * (1 - having[key] / nodes[key[0]]) for key in shown}
                telling = (n / uses for key, n in shown.items() if 1 - n / uses < doubts[key])
                merits[option] = max(telling, default=0)
            if max(merits.values(), default=0) >= _PREDICTS:
                self.policies[word] = max(merits, key=merits.__getitem__)
                self.options[word] = []

    def _options(self, word: str) -> list[Policy | None]:
        """One policy for each different way of placing this word."""
        skeletons = self.holding[word]
        heads = [head for skeleton in skeletons for head in skeleton.tree.values() if head.type]
        # What follows a question word belongs to the sentence, or it would pass for its case.
        types = dict.fromkeys(h.type for h in heads if not h.type.startswith(FRONTED))
        roles = Counter(h.slot.role for h in heads)
        policies = [Policy(side, type, "lowest") for type in types for side in SIDES]
        policies += [policy._replace(choice="highest") for policy in policies]
        # A role's marker is in no more sentences than the role.
        marked = [role for role, count in roles.items() if role and 2 * count > len(skeletons)]
        policies += [Policy(side, role, "role") for role in marked for side in SIDES]
        distinct: dict[Hashable, Policy | None] = {}
        for option in [None, *policies]:
            places = [(s, *place) for s in skeletons for place in s.places(word, option)]
            if distinct.setdefault(tuple(places), option) == option:
                self.places[word, option] = places
        return list(distinct.values())

    def _try(self, word: str, option: Policy | None) -> bool:
        if option == self.policies.get(word):
            return False
        policies, counts = self.policies | {word: option}, self.counts.copy()
        changes = []
        for skeleton in self.holding[word]:
            owners = skeleton.owners_by(policies)
            moved = {node for _, node in owners.items() ^ skeleton.owners.items()}
            uses = {node: skeleton.use(node, owners) for node in sorted(moved)}
            changes.append((skeleton, owners, uses))
            for node, use in uses.items():
                counts[skeleton.uses[node]] -= self.weights[skeleton]
                counts[use] += self.weights[skeleton]
        if (length := _description_length(counts)) > self.length - 1e-6:
            return False
        self.policies, self.counts, self.length = policies, +counts, length
        for skeleton, owners, uses in changes:
            skeleton.owners, skeleton.uses = owners, skeleton.uses | uses
        return True


def _weight(skeleton: Skeleton) -> int:
    """A small corpus has few skeletons, so their rows count, but no one of them decides."""
    return min(len(skeleton.rows), _ROWS_OF_A_SKELETON)


def _shown(skeleton: Skeleton, node: int) -> dict[tuple[str, Hashable], int]:
    head_class, weight = skeleton.tree[node].head_class, _weight(skeleton)
    features = skeleton.features.get(node) or Counter()
    return {(head_class, each): n * weight // len(skeleton.rows) for each, n in features.items()}


def _by_word(skeletons: Sequence[Skeleton]) -> dict[str, list[Skeleton]]:
    holding: dict[str, list[Skeleton]] = {}
    for skeleton in skeletons:
        for word in dict.fromkeys(skeleton.function_words.values()):
            holding.setdefault(word, []).append(skeleton)
    return holding


def _spread(items: Sequence[Skeleton], count: int) -> list[Skeleton]:
    return list(items[:: max(1, len(items) // count)])
