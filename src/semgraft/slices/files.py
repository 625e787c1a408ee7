"""Slice files: what `semgraft slices --json` prints, and how a tagger's slices come back in."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from semgraft import datasets, formats
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.io.text import open_text
from semgraft.slices.bits import BITS, Codes, Density, bit_matrix, codes_of, pack
from semgraft.slices.relatives import (
    FIRST_RULES,
    NEWEST_RULES,
    SLOTS,
    Slice,
    check_rules,
    slice_graph,
)
from semgraft.slices.tokens import Tokenizer, Tokens
from semgraft.store.settings import several

_FIX = (
    "A slice file has a JSON line for each sentence, with `tokens` and `bits` as "
    "`semgraft slices --json` prints them for the same tokenizer."
)
_Bits = Annotated[list[Literal[0, 1]], msgspec.Meta(min_length=SLOTS, max_length=SLOTS)]

SliceFiles = str | Path | Iterable[str | Path]


def slices(
    data: datasets.Data,
    tokenizer: str | Path = "gpt2",
    *,
    full: bool = False,
    format: str | None = None,
    rules: int = NEWEST_RULES,
) -> Iterator[dict[str, Any]]:
    """Stream each sentence's tokens and binary slices, as the lines of a slice file.

    Args:
        data, format: A file, a named split or graphs; a file's format, if not as recognised.
        tokenizer: A fast tokenizer on the Hugging Face hub, or its folder.
        full: List each token's relatives too.
        rules: Their version, 1 or 2, which each line has as its `format_version`.

    Example:
        >>> list(next(slices("demo:dev")))
        ['id', 'text', 'tokens', 'bits', 'oracle', 'format_version']
    """
    graphs = formats.readable(datasets.scan(data, format), fails=True)
    return records(graphs, Tokenizer(tokenizer), full, data, rules)


def density(
    data: datasets.Data,
    tokenizer: str | Path = "gpt2",
    *,
    format: str | None = None,
    rules: int = NEWEST_RULES,
) -> dict[str, Density]:
    """How dense the slices are, for each framework or notation in the data.

    Args:
        data, tokenizer, format, rules: As for `slices`.

    Example:
        >>> list(density("demo:dev")["cogs"].shares())
        ['A', 'P', 'P+', 'O', 'S', 'T', 'C', 'R']
    """
    found: dict[str, Density] = defaultdict(Density)
    graphs = formats.readable(datasets.scan(data, format))
    for graph, _, own in sliced(graphs, Tokenizer(tokenizer), data, rules):
        found[graph.origin.framework or graph.origin.notation or graph.kind].add(own)
    return dict(found)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """An error that has no place yet names `source`, if that is a file or a split."""
    try:
        yield
    except InputError as error:
        raise (error if error.path else error.at(source)) from None


def sliced(
    graphs: Iterable[Graph], tokenizer: Tokenizer, source: object = None, rules: int = NEWEST_RULES
) -> Iterator[tuple[Graph, Tokens, list[Slice]]]:
    """Stream each graph with its tokens and their slices.

    Args:
        graphs, tokenizer, source: Anchored graphs; what cuts their text; a file for errors to name.
        rules: As for `slice_graph`.

    Example:
        >>> graph, tokens, found = next(sliced(datasets.stream("demo:dev"), Tokenizer("gpt2")))
        >>> len(found) == len(tokens.ids)
        True
    """
    check_rules(rules)  # Not the fault of the source.
    with naming(source):
        for graph in graphs:
            tokens = tokenizer(graph.text)
            yield graph, tokens, slice_graph(graph, tokens, rules)


def records(
    graphs: Iterable[Graph],
    tokenizer: Tokenizer,
    full: bool = False,
    source: object = None,
    rules: int = NEWEST_RULES,
) -> Iterator[dict[str, Any]]:
    """What `slices` gives, for a tokenizer that is open already.

    Args:
        graphs, tokenizer, full, source, rules: As for `sliced` and `slices`.

    Example:
        >>> graphs = [semgraft.parse("Emma slept", "slog")]
        >>> next(records(graphs, Tokenizer("gpt2"), True))["relatives"][0]
        []
    """
    for graph, tokens, found in sliced(graphs, tokenizer, source, rules):
        record = {
            "id": graph.id,
            "text": graph.text,
            "tokens": tokenizer.strings(tokens.ids),
            "bits": bit_matrix(codes_of(found)).tolist(),
            "oracle": True,
            "format_version": int(rules),
        }
        if full:
            record["relatives"] = [*map(listed, found)]
        yield record


def listed(relatives: Slice) -> list[dict[str, Any]]:
    return [{"slot": BITS[r.slot], "label": r.label, "tokens": r.tokens} for r in relatives]


class _Version(msgspec.Struct):
    """Apart from `_Record`, whose fields make the fingerprints that stored runs hold."""

    format_version: Annotated[int, msgspec.Meta(ge=FIRST_RULES)] = FIRST_RULES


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
        self.rules: dict[int, str] = {}
        """Each version of the rules that the lines follow, with a file that has it."""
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
            version = msgspec.json.decode(line, type=_Version, strict=False).format_version
            if version > NEWEST_RULES:
                cause = (
                    f"has format version {version}, and this semgraft reads up to {NEWEST_RULES}"
                )
                raise InputError(cause, "Upgrade semgraft.", path=name, line=number)
            record = msgspec.json.decode(line, type=_Record, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"not a slice line: {error}", _FIX, path=name, line=number) from None
        if len(record.bits) != len(record.tokens):
            cause = f"there are {len(record.bits)} slices for {len(record.tokens)} tokens"
            raise InputError(cause, _FIX, path=name, line=number)
        codes = pack(record.bits) if record.bits else codes_of([])
        key = msgspec.json.encode(record.tokens)
        self._codes[key, str(record.id)] = codes
        self._codes.setdefault((key, None), codes)
        self.oracle |= record.oracle
        self.rules.setdefault(version, name)
        return record

    def warn_unless(self, rules: int) -> None:
        """Only a warning, as the versions give the same bits for most kinds of graph."""
        for version, name in self.rules.items():
            if version != rules:
                log.warning(
                    "%s has slices by version %d of the rules, and the model's are by version %d. "
                    "They differ if nodes lack anchors; see `semgraft slices --rules %d`",
                    *(name, version, rules, rules),
                )

    def codes(self, graph: Graph, tokens: list[str]) -> Codes:
        for name in (graph.id, None):
            if (found := self._codes.get((msgspec.json.encode(tokens), name))) is not None:
                return found
        cause = f"no line has the tokens of this sentence {graph.id}".strip()
        raise InputError(cause, _FIX, path=", ".join(self._names), excerpt=graph.text)


def read_tagged(paths: SliceFiles) -> TaggedSlices | None:
    return TaggedSlices(found) if (found := several(paths)) else None
