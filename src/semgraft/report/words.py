"""A language model's tokens as the words that were written, for `assets/words.js`."""

from __future__ import annotations

from typing import Any

# The slots of `slices.BITS`. A name that ends in 2 stands for any parent or child but the first.
_RELATIONS = {
    "parent": "{} parent",
    "sibling": "sibling, by {} parent",
    "siblings": "further sibling, by {} parent",
    "grandparent": "grandparent, by {} parent",
    "aunt": "aunt, by {} parent",
    "aunts": "further aunt, by {} parent",
    "child": "{} child",
    "coparent": "co-parent of {} child",
    "continues": "the node that it continues",
}


def words(text: str, tokens: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each word's text, with its tokens. Their relatives name words in place of tokens."""
    pieces = _as_written(text, [token["token"] for token in tokens])
    found: list[dict[str, Any]] = []
    word_of: list[int] = []
    for piece, token in zip(pieces, tokens, strict=True):
        if not found or (piece[:1].isspace() and found[-1]["text"].strip()):
            found.append({"text": "", "tokens": []})
        word_of.append(len(found) - 1)
        found[-1]["text"] += piece
        relatives = [
            [_relation(each["slot"]), each["label"], sorted({word_of[at] for at in each["tokens"]})]
            for each in token["slice"]
        ]
        found[-1]["tokens"].append([piece.strip(), round(token["surprisal"], 4), relatives])
    return found


def _as_written(text: str, tokens: list[str]) -> list[str]:
    """The text that each token adds. One that holds only part of a character adds none."""
    from tokenizers import decoders

    pieces = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    decoder = pieces if pieces.decode(tokens).split() == text.split() else decoders.ByteLevel()
    written, start = [], 0
    for end in range(1, len(tokens) + 1):
        piece = decoder.decode(tokens[start:end])
        if piece.endswith("\ufffd") and "\ufffd" not in text and end < len(tokens):
            piece = ""
        else:
            start = end
        written.append(piece)
    return written


def _relation(slot: str) -> str:
    return _RELATIONS[slot.removesuffix("2")].format("another" if "2" in slot else "the first")
