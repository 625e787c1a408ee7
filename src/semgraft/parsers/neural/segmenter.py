"""Raw text into words: learned from a treebank, or by a fixed rule for anchored graphs."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from semgraft.graph import Span
from semgraft.text.words import Words

_CHARACTERS = 1021
"""Code points share embeddings modulo this prime, so none is unknown."""
_CLASSES = ("Lu", "Ll", "L", "M", "N", "P", "S", "Z", "C")
_JOINER = "\u200d"


def cut(text: str, starts: Sequence[bool]) -> Words:
    """Words end at spaces, and before each marked character that can begin one."""
    spans: list[Span] = []
    for at, character in enumerate(text):
        if character.isspace():
            continue
        if spans and spans[-1][1] == at and (not starts[at] or _clings(text, at)):
            spans[-1] = (spans[-1][0], at + 1)
        else:
            spans.append((at, at + 1))
    return Words.at(text, spans)


def units(text: str) -> Words:
    """Runs of letters and digits, and every other character alone. Anchors are made of these."""
    runs = [*map(_is_in_run, text)]
    return cut(text, [not (here and runs[at - 1]) for at, here in enumerate(runs)])


@lru_cache(10_000)
def _is_in_run(character: str) -> bool:
    wide = unicodedata.east_asian_width(character) == "W"
    return unicodedata.category(character)[0] in "LMN" and not wide


def _clings(text: str, at: int) -> bool:
    """Accents, skin tones and joined emoji stay with the character before them."""
    mark = unicodedata.category(text[at])[0] == "M" or "\U0001f3fb" <= text[at] <= "\U0001f3ff"
    return mark or _JOINER in text[at - 1 : at + 1]


@lru_cache(10_000)
def _features(character: str) -> tuple[int, int]:
    plain = {"’": "'", "“": '"', "”": '"'}.get(character, " " if character.isspace() else character)
    category = unicodedata.category(plain)
    kind = next(at for at, prefix in enumerate(_CLASSES) if category.startswith(prefix))
    return ord(plain.lower()[0]) % _CHARACTERS, _CHARACTERS + kind


class Segmenter(nn.Module):
    """Convolutions over characters say where words begin."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(_CHARACTERS + len(_CLASSES), width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.layers = nn.ModuleList(
            nn.Conv1d(width, width, 5, padding=2 * step, dilation=step) for step in (1, 1, 3)
        )
        self.output = nn.Conv1d(width, 1, 1)
        self._gap = " " * 10
        """As far as a character sees, so that texts laid end to end do not see one another."""

    def loss(self, sentences: Sequence[Words]) -> Tensor:
        scores = self._scores([words.text for words in sentences])
        wanted = []
        for words in sentences:
            starts = {start for start, _ in words.spans}
            wanted += [float(at in starts) for at in range(len(words.text))]
        flat = torch.cat(scores)
        return binary_cross_entropy_with_logits(flat, flat.new_tensor(wanted), reduction="sum")

    def split(self, texts: Sequence[str]) -> list[Words]:
        scores = self._scores(texts)
        return [cut(text, (own > 0).tolist()) for text, own in zip(texts, scores, strict=True)]

    def _scores(self, texts: Sequence[str]) -> list[Tensor]:
        joined = self._gap.join(["", *texts, ""])
        features = torch.tensor([*map(_features, joined)], device=self.embedding.weight.device)
        states = self.embedding(features).sum(1).T[None]
        for layer in self.layers:
            states = states + gelu(layer(states))
        sizes = [size for text in texts for size in (len(self._gap), len(text))]
        return list(self.output(states)[0, 0].split([*sizes, len(self._gap)])[1::2])
