"""A tokenizer that is learned from the training text."""

from __future__ import annotations

from collections.abc import Iterable

import tokenizers
from tokenizers import Regex, normalizers
from tokenizers.pre_tokenizers import ByteLevel

from semgraft.slices.tokens import Tokenizer

END = 0
"""The piece that ends a sentence. It also stands before the first."""

_END_NAME = "<|endoftext|>"
_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_SPACE_BEFORE_PUNCTUATION = r" (?=[.,;:!?]+( |$))"
"""Stimuli often have a comma in a region of its own, and a small corpus never shows ` ,`."""


class Pieces(Tokenizer):
    """Byte-pair pieces over bytes, so that no character is unknown."""

    def __init__(self, stored: str) -> None:
        from transformers import PreTrainedTokenizerFast

        self.stored = stored
        self.backend = PreTrainedTokenizerFast(
            tokenizer_object=tokenizers.Tokenizer.from_str(stored),
            eos_token=_END_NAME,
            split_special_tokens=True,
        )

    @classmethod
    def learn(cls, texts: Iterable[str], size: int, plain_quotes: bool = False) -> Pieces:
        learner = tokenizers.Tokenizer(tokenizers.models.BPE())
        learner.normalizer = normalizers.Sequence(
            [
                normalizers.NFC(),
                *(normalizers.Replace(*pair) for pair in _QUOTES.items() if plain_quotes),
                normalizers.Replace(Regex(r"\s+"), " "),
                normalizers.Replace(Regex(_SPACE_BEFORE_PUNCTUATION), ""),
            ]
        )
        # With a space before it, a sentence's first word has the pieces that it has elsewhere.
        learner.pre_tokenizer = ByteLevel(add_prefix_space=True)
        learner.decoder = tokenizers.decoders.ByteLevel()
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            special_tokens=[_END_NAME],
            initial_alphabet=ByteLevel.alphabet(),
            show_progress=False,
        )
        learner.train_from_iterator(map(str.strip, texts), trainer)
        return cls(learner.to_str())

    def __len__(self) -> int:
        return len(self.backend)
