"""Opening a parser: the user's own, a shipped one by name, or the default for what is wanted."""

from __future__ import annotations

import os
from collections.abc import Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from semgraft.errors import InputError, log
from semgraft.graph import Graph, Kind
from semgraft.parsers import KINDS, Parser, parser_kind
from semgraft.parsers.jobs import uses_torch
from semgraft.parsers.protocols import Decoding, Quantising, require
from semgraft.parsers.sentences import as_sentences, refused, too_long
from semgraft.store.folder import MODEL_FILE, StoredModel
from semgraft.text.tokens import tidy, token_spans

if TYPE_CHECKING:
    from semgraft.parsers.grammar.parser import GrammarParser

SHIPPED_MODELS = Path(__file__).parent.parent / "models"
NAMED_MODELS = ("slog", "en-ud", "en-mrs", "en-eds", "en-stack")
ENGLISH = "en-mrs"

Model = Parser | str | Path | None
"""A parser, its folder or its name; or None, for the shipped one that gives what is wanted."""

_DEFAULTS: dict[Kind, str] = {"logical": "slog", "tree": "en-ud"}


def model_folder(model: str | Path) -> Path:
    """A model's folder. One of the user's own comes before one of `NAMED_MODELS`."""
    own = str(model) not in NAMED_MODELS or Path(model, MODEL_FILE).is_file()
    return Path(model) if own else SHIPPED_MODELS / model


def load_parser(
    model: Model = None,
    device: str = "cpu",
    decoder: str | None = None,
    int8: bool = False,
    *,
    wanted: Kind = "graph",
    any_language: bool = False,
) -> Parser:
    """With no `model`, the `wanted` kind of output chooses one. A shipped model loads once."""
    parser = _opened(model, device, decoder, int8, wanted)
    if any_language and hasattr(parser, "any_language"):
        # A copy, as others share a shipped model.
        vars(parser := copy(parser))["any_language"] = True
    return parser


def _opened(model: Model, device: str, decoder: str | None, int8: bool, wanted: Kind) -> Parser:
    if isinstance(model, Parser):
        return _tuned(model, decoder, int8)
    if not isinstance(model, str | Path | None):
        raise InputError(f"{model!r:.60} is no parser", "Give a parser, its folder or its name.")
    default = SHIPPED_MODELS / _DEFAULTS.get(wanted, ENGLISH)
    folder = default if model is None else model_folder(model)
    if folder.parent != SHIPPED_MODELS:
        return _stored(folder, device, decoder, int8)
    parser = _shipped(os.environ.get("OMP_NUM_THREADS"), folder, device, decoder, int8)
    unnamed_grammar = model is None and folder.name == "slog"
    return _KnownWordsOnly(cast("GrammarParser", parser)) if unnamed_grammar else parser


def _stored(folder: Path, device: str, decoder: str | None, int8: bool) -> Parser:
    stored = StoredModel(folder)
    if stored.recipe.kind not in KINDS:
        cause = f"holds a run of the kind '{stored.recipe.kind}', which is not a parser"
        raise InputError(cause, "Give a folder that `semgraft train` wrote.", path=folder)
    kind = parser_kind(stored.recipe.kind)
    if device != "cpu" and not uses_torch(kind):
        log.warning("--device %s is not used: this parser always runs on a CPU", device)
    return _tuned(kind.load(stored, device), decoder, int8)


@cache
def _shipped(threads: str | None, *how: Any) -> Parser:
    """A network keeps the number of threads that it was loaded with, so that is in the key."""
    return _stored(*how)


def _tuned(parser: Parser, decoder: str | None, int8: bool) -> Parser:
    if decoder is not None:
        require(parser, Decoding, "--decoder").use_decoder(decoder)
    if int8:
        require(parser, Quantising, "--int8").use_int8()
    return parser


class _KnownWordsOnly:
    """The shipped grammar where nobody named it. Its guesses at real English are nonsense."""

    def __init__(self, parser: GrammarParser) -> None:
        self._parser, self.notation = parser, parser.notation
        readings = parser.grammar.lexicon.readings.values()
        self._lemmas = {reading.label.casefold() for each in readings for reading in each}

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        sentences = as_sentences(sentences)
        refusals = [*map(self._refusal, sentences)]
        known = [each for each, refusal in zip(sentences, refusals, strict=True) if not refusal]
        parsed = iter(self._parser.parse(known))
        return [refusal or next(parsed) for refusal in refusals]

    def explain(self, sentence: str, count: int) -> list[tuple[Graph, str]]:
        refusal = self._refusal(sentence)
        return [(refusal, "")] if refusal else self._parser.explain(sentence, count)

    def _refusal(self, sentence: str) -> Graph | None:
        if refusal := too_long(sentence):
            return refusal
        text = tidy(sentence)
        unknown = [w for start, end in token_spans(text) if not self._knows(w := text[start:end])]
        if not unknown:
            return None
        return refused(
            sentence,
            f"SLOG's grammar does not know {', '.join(map(repr, unknown[:5]))}. For real English "
            f"use --model {ENGLISH} (graphs) or en-ud (trees); --model slog guesses",
        )

    def _knows(self, token: str) -> bool:
        word, lexicon = token.casefold(), self._parser.grammar.lexicon
        return lexicon.knows(word) or word in self._lemmas or not any(map(str.isalnum, word))
