"""Actions on a stack (generate a piece, or join the top two items), and the trees they build."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semgraft.lm.scratch.pieces import END, Pieces
from semgraft.lm.scratch.trees import WordTree

Ints = NDArray[np.signedinteger[Any]]

GENERATE = 0
"""The joins are numbered from 1."""
_LONGEST = 2000
"""Only the end of a longer tree is shown, so that memory grows in step with the text."""
_SPACE = "Ġ"


class Join(NamedTuple):
    dependent: Literal["piece", "left", "right"]
    """With `piece`, the lower item is the beginning of the upper one's word."""
    label: str = ""


UNLABELLED = [Join("piece"), Join("left"), Join("right")]


def joins_of(trees: Iterable[WordTree]) -> list[Join]:
    """The unlabelled joins, and the labelled ones that the trees use."""
    used = {join for tree in trees for join in _steps(tree) if join}
    return [*UNLABELLED, *sorted(used.difference(UNLABELLED))]


def actions_of(tree: WordTree, joins: Sequence[Join]) -> list[int]:
    """A label that `joins` lacks is left out."""
    numbers = {join: number for number, join in enumerate(joins, 1)}
    return [
        (numbers.get(join) or numbers[Join(join.dependent)]) if join else GENERATE
        for join in _steps(tree)
    ]


def _steps(tree: WordTree) -> list[Join | None]:
    """Arc-standard order: a word is joined to its head as soon as it has all its dependents."""
    waiting, stack = Counter(tree.heads), list[int]()
    steps: list[Join | None] = []
    for word, size in enumerate(tree.sizes):
        steps += [None, *[None, Join("piece")] * (size - 1)]
        stack.append(word)
        while len(stack) > 1:
            lower, upper = stack[-2:]
            if tree.heads[lower] == upper:
                dependent = stack.pop(-2)
            elif tree.heads[upper] == lower and not waiting[upper]:
                dependent = stack.pop()
            else:
                break
            waiting[stack[-1]] -= 1
            side: Literal["left", "right"] = "left" if dependent == lower else "right"
            steps.append(Join(side, tree.labels[dependent].partition(":")[0]))
    return steps


class States(NamedTuple):
    """The stack after each action, with a row for each. Row 0 of a sentence is the empty stack.

    A row stands for a state and for the item on its top, which its action made.
    """

    action: Ints
    piece: Ints
    """The last piece so far."""
    below: Ints
    """The state that is left if the top item is taken off."""
    lower: Ints
    """The lower of the two items that a join took. The upper one is in the row before."""
    depth: Ints
    height: Ints
    """The most joins between the top item and one of its pieces."""


def states_of(ids: Sequence[int], actions: Sequence[int] | None = None) -> Ints:
    """The fields of `States`, `[6, states]`. With no actions, the pieces are only generated."""
    rows, pieces = [(GENERATE, END, 0, 0, 0, 0)], iter(ids)
    for top, action in enumerate([GENERATE] * len(ids) if actions is None else actions):
        _, piece, lower, _, depth, height = rows[top]
        if action == GENERATE:
            rows.append((action, next(pieces), top, 0, depth + 1, 0))
        else:
            _, _, below, _, _, other = rows[lower]
            rows.append((action, piece, below, lower, depth - 1, 1 + max(height, other)))
    return np.array(rows, np.int32).T


def together(sentences: Sequence[Ints]) -> States:
    """Several sentences' states, with rows counted through all of them."""
    states = States(*np.concatenate(sentences, axis=1, dtype=np.int64))
    lengths = [sentence.shape[1] for sentence in sentences]
    firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    return states._replace(below=states.below + firsts, lower=states.lower + firsts)


class Brackets:
    """Partial trees as text: `[[The < cat] < ate] the`, where an arrow points at the dependent.

    Until they are shown, trees are spelled as pieces are, with a letter for each byte.
    """

    def __init__(self, tokenizer: Pieces, joins: Sequence[Join]) -> None:
        self._backend = tokenizer.backend
        self.pieces = np.array(tokenizer.strings(list(range(len(tokenizer)))), object)
        self._arrows = ["", *map(self._arrow, joins)]

    def _arrow(self, join: Join) -> str:
        if join.dependent == "piece":
            return ""
        arrow = f" <{join.label} " if join.dependent == "left" else f" {join.label}> "
        spelled = self._backend.backend_tokenizer.pre_tokenizer.pre_tokenize_str(arrow)
        return "".join(part for part, _ in spelled)

    def join(self, lower: np.ndarray, actions: Ints, upper: np.ndarray) -> np.ndarray:
        joined = [
            f"{_SPACE}[{a.lstrip(_SPACE)}{arrow}{b.lstrip(_SPACE)}]" if arrow else a + b
            for a, arrow, b in zip(lower, (self._arrows[n] for n in actions), upper, strict=True)
        ]
        return np.array([text[-_LONGEST - 1 :] for text in joined], object)

    def show(self, top: str, below: Iterable[str]) -> str:
        text = top
        for item in below:
            if len(text) > _LONGEST:
                break
            text = item + text
        shown = " ".join(self._backend.convert_tokens_to_string([text[-_LONGEST:]]).split())
        return f"… {shown}" if len(text) > _LONGEST else shown
