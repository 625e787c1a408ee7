"""A sentence cut into words: all that a tree parser is told when the tokens are given."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from semgraft.graph import Graph, Span


class Words(NamedTuple):
    text: str
    spans: list[Span]
    forms: list[str]
    """The text of each span, except where one token holds several words (`du`: de, le)."""

    @classmethod
    def at(cls, text: str, spans: list[Span]) -> Words:
        return cls(text, spans, [text[start:end] for start, end in spans])

    @classmethod
    def at_spaces(cls, text: str) -> Words:
        return cls.at(text, [word.span() for word in re.finditer(r"\S+", text)])

    @classmethod
    def of_tree(cls, tree: Graph) -> Words:
        forms = [node.label or "_" for node in tree.nodes]
        return cls(tree.text, [node.anchors[0] for node in tree.nodes], forms)

    @classmethod
    def of_tokens(cls, tokens: Sequence[str]) -> Words:
        spans, at = [], 0
        for token in tokens:
            spans.append((at, at + len(token)))
            at += len(token) + 1
        return cls(" ".join(tokens), spans, list(tokens))
