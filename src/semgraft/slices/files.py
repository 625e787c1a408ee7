"""Slice files: what `semgraft slices --json` prints, and how a tagger's slices come back in."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.text import open_text
from semgraft.slices.bits import BITS, Codes, bit_matrix, codes_of, pack
from semgraft.slices.relatives import SLOTS, Slice, slice_graph
from semgraft.slices.tokens import Tokenizer, Tokens

_FIX = (
    "A slice file has a JSON line for each sentence, with `tokens` and `bits` as "
    "`semgraft slices --json` prints them for the same tokenizer."
)
_Bits = Annotated[list[Literal[0, 1]], msgspec.Meta(min_length=SLOTS, max_length=SLOTS)]


def sliced(
    graphs: Iterable[Graph], tokenizer: Tokenizer, source: object = None
) -> Iterator[tuple[Graph, Tokens, list[Slice]]]:
    """Slice a stream of graphs. An error names `source`, if that is a file or a split."""
    for graph in graphs:
        tokens = tokenizer(graph.text)
        try:
            slices = slice_graph(graph, tokens)
        except InputError as error:
            raise (error.at(source) if isinstance(source, str | Path) else error) from None
        yield graph, tokens, slices


def records(
    graphs: Iterable[Graph], tokenizer: Tokenizer, full: bool = False, source: object = None
) -> Iterator[dict[str, Any]]:
    """A line of a slice file for each graph. With `full`, each token's relatives are listed."""
    for graph, tokens, slices in sliced(graphs, tokenizer, source):
        record = {
            "id": graph.id,
            "text": graph.text,
            "tokens": tokenizer.strings(tokens.ids),
            "bits": bit_matrix(codes_of(slices)).tolist(),
            "oracle": True,
        }
        if full:
            record["relatives"] = [
                [{"slot": BITS[r.slot], "label": r.label, "tokens": r.tokens} for r in relatives]
                for relatives in slices
            ]
        yield record


class _Record(msgspec.Struct):
    tokens: list[str]
    bits: list[_Bits]
    id: str | int = ""
    oracle: bool = True


class TaggedSlices:
    """A tagger's slices, found by a sentence's tokens and, among equal sentences, by its id."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self.oracle = False
        """True unless every line says `"oracle": false`: that it was tagged from the prefix."""
        self._codes: dict[tuple[bytes, str | None], Codes] = {}
        self._names = [str(path) for path in paths]
        digest = hashlib.sha256()
        for name in self._names:
            for number, line in open_text(name):
                if line.strip():
                    digest.update(msgspec.json.encode(self._add(line, name, number)))
        self.fingerprint = digest.hexdigest()

    def _add(self, line: str, name: str, number: int) -> _Record:
        try:
            record = msgspec.json.decode(line, type=_Record, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"not a slice line: {error}", _FIX, path=name, line=number) from None
        if len(record.bits) != len(record.tokens):
            cause = f"there are {len(record.bits)} slices for {len(record.tokens)} tokens"
            raise InputError(cause, _FIX, path=name, line=number)
        codes = pack(record.bits) if record.bits else codes_of([])
        key = _key(record.tokens)
        self._codes[key, str(record.id)] = codes
        self._codes.setdefault((key, None), codes)
        self.oracle |= record.oracle
        return record

    def codes(self, graph: Graph, tokens: list[str]) -> Codes:
        for name in (graph.id, None):
            if (found := self._codes.get((_key(tokens), name))) is not None:
                return found
        cause = f"no line has the tokens of this sentence {graph.id}".strip()
        raise InputError(cause, _FIX, path=", ".join(self._names), excerpt=graph.text)


def _key(tokens: list[str]) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(tokens), digest_size=16).digest()
