"""CoNLL-U. The graph is the basic tree: a node for each word, labelled with its form.

The other columns are the node's properties. Comments, multiword tokens and empty nodes are kept
in `origin` as they were written, so that writing a treebank back changes no byte.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from itertools import groupby, pairwise

from semgraft.errors import InputError, log
from semgraft.formats.traits import CERTAIN, Notation, Records, uncommented
from semgraft.graph import Edge, Graph, Node, Origin, Span
from semgraft.io.text import Line, Source

_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_PROPERTIES = ("lemma", "upos", "xpos", "feats", "deps", "misc")
_ID = re.compile(r"([0-9]{1,6})(?:([-.])([0-9]{1,6}))?")
_COMMENT = re.compile(r"#\s*(sent_id|text)\s*=\s?(.*)")
_SPACE = re.compile(r"\s*")
_OTHER_FORMAT = "Use --to mrp or --to penman, which hold any graph."

_Row = dict[str, str]
_Token = tuple[_Row, list[_Row]]
"""A stretch of text, and the words that it holds."""


def _evidence(lines: list[str]) -> float:
    words = (line for line in uncommented(lines)[:5] if line.count("\t") >= 8)
    return CERTAIN * any(_ID.fullmatch(line.partition("\t")[0]) for line in words)


def scan(source: Source) -> Records:
    comments: list[Line] = []
    for blank, group in groupby(source, lambda line: not line[1].strip()):
        if blank:
            continue
        lines = comments + list(group)
        # Comments that stand apart belong to the next sentence.
        comments = lines if all(text.startswith("#") for _, text in lines) else []
        if not comments:
            try:
                yield _sentence(lines, source.name)
            except InputError as error:
                error.at(source.name, error.line)
                yield error
    if any(_COMMENT.match(text) for _, text in comments):
        fix = "The file may be cut short. Add the words, or remove the comments."
        yield InputError("a sentence has no words", fix, path=source.name, line=comments[0][0])


def _sentence(lines: list[Line], name: str) -> Graph:
    comments = tuple(text for _, text in lines if text.startswith("#"))
    said = {match[1]: match[2] for text in comments if (match := _COMMENT.match(text))}
    rows = [(number, _row(number, text)) for number, text in lines if not text.startswith("#")]
    words, extras = _words_and_extras(rows)
    tokens = _tokens([row for _, row in rows])
    text = said["text"].rstrip() if "text" in said else None
    spans = None if text is None else _align(text, tokens)
    if text is None or spans is None:
        if text is not None:
            log.warning(
                "%s:%d: the words do not spell the text; using the words", name, lines[0][0]
            )
        text = "".join(row["form"] + " " * _space_after(row) for row, _ in tokens).strip()
        spans = _align(text, tokens) or []
    nodes = tuple(_node(row, span) for row, span in zip(words, spans, strict=True))
    edges = tuple(
        Edge(int(row["head"]), int(row["id"]), None if row["deprel"] == "_" else row["deprel"])
        for row in words
        if row["head"] not in ("0", "_")
    )
    tops = tuple(int(row["id"]) for row in words if row["head"] == "0")
    origin = Origin("conllu", comments=comments, extra_rows=extras)
    return Graph(text, nodes, edges, tops, said.get("sent_id", "").strip(), origin=origin)


def _row(number: int, line: str) -> _Row:
    cells = [cell.strip(" ") or "_" for cell in line.rstrip().split("\t")]
    if len(cells) != len(_COLUMNS):
        cause = f"a word's line has {len(_COLUMNS)} columns, and this has {len(cells)}"
        fix = "Separate columns with tabs, and write _ for an empty one."
        raise InputError(cause, fix, line=number, excerpt=line)
    if not _ID.fullmatch(cells[0]):
        fix = "An id is a number, a range such as 2-3, or an empty node such as 2.1."
        raise InputError(f"'{cells[0]}' is no word id", fix, line=number, excerpt=line, column=0)
    return dict(zip(_COLUMNS, cells, strict=True))


def _words_and_extras(
    rows: list[tuple[int, _Row]],
) -> tuple[list[_Row], tuple[tuple[int, str], ...]]:
    """The words, and each other row with the number of words before it."""
    words: list[_Row] = []
    extras = []
    count = sum(row["id"].isdigit() for _, row in rows)
    heads = {"_", *map(str, range(count + 1))}
    for number, row in rows:
        first, dash, last = row["id"].partition("-")
        if "." not in first and first != str(len(words) + 1):
            cause = f"word {len(words) + 1} should come here, not {row['id']}"
            fix = "Number words from 1, and leave an empty line between sentences."
            raise InputError(cause, fix, line=number)
        if dash and not int(first) <= int(last) <= count:
            cause = f"the range {row['id']} does not fit a sentence of {count} words"
            raise InputError(cause, "Mend the range.", line=number)
        if not row["id"].isdigit():
            extras.append((len(words), "\t".join(row.values())))
        elif row["head"] in heads:
            words.append(row)
        else:
            cause = f"the head '{row['head']}' is no word of this sentence of {count} words"
            raise InputError(cause, "A head is a word's id, or 0 for the root.", line=number)
    if not words:
        raise InputError("a sentence has no words", "Remove it.", line=rows[0][0])
    return words, tuple(extras)


def _tokens(rows: list[_Row]) -> list[_Token]:
    tokens: list[_Token] = []
    covered = 0
    for row in rows:
        if "-" in row["id"]:
            covered = int(row["id"].partition("-")[2])
            tokens.append((row, []))
        elif row["id"].isdigit():
            if int(row["id"]) > covered:
                tokens.append((row, []))
            tokens[-1][1].append(row)
    return tokens


def _space_after(row: _Row) -> bool:
    return "SpaceAfter=No" not in row["misc"].split("|")


def _align(text: str, tokens: list[_Token]) -> list[Span] | None:
    """Each word's place. Words that do not spell their token (`du`: de, le) share all of it."""
    spans, at = [], 0
    for token, words in tokens:
        at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        form = token["form"].strip()
        spellings = (form, *(unicodedata.normalize(kind, form) for kind in ("NFC", "NFD")))
        found = next((spelling for spelling in spellings if text.startswith(spelling, at)), None)
        if found is None:
            return None
        end = at + len(found)
        if "".join(word["form"] for word in words) == found:
            for word in words:
                spans.append((at, at + len(word["form"])))
                at += len(word["form"])
        else:
            spans += [(at, end)] * len(words)
        at = end
    return None if text[at:].strip() else spans


def _node(row: _Row, span: Span) -> Node:
    properties = [(name, row[name]) for name in _PROPERTIES if row[name] != "_"]
    # A word without an edge has nowhere else to keep an unusual relation.
    if row["deprel"] != {"0": "root", "_": "_"}.get(row["head"], row["deprel"]):
        properties.append(("deprel", row["deprel"]))
    return Node(int(row["id"]), row["form"], (span,), tuple(properties))


def write(graph: Graph) -> str:
    """A word with several heads has the first in HEAD and all of them in DEPS."""
    from_treebank = graph.origin.notation == "conllu" or graph.origin.comments is not None
    words = _treebank_words(graph) if from_treebank and graph.nodes else _text_words(graph)
    numbers = {node.id: number for number, (node, _) in enumerate(words, 1) if node}
    heads = defaultdict(list)
    for node, _ in words:
        if node and node.id in graph.tops:
            heads[node.id].append((0, node.get("deprel", "root")))
    for edge in graph.edges:
        heads[edge.target].append((numbers[edge.source], edge.label or "_"))
    enhanced = any(len(found) > 1 for found in heads.values())
    extras = defaultdict(list)
    for before, line in graph.origin.extra_rows or ():
        extras[before].append(line)
    lines = [*_comments(graph), *extras[0]]
    for number, (node, row) in enumerate(words, 1):
        row["id"] = str(number)
        if node and (found := heads[node.id]):
            row["head"], row["deprel"] = map(str, found[0])
            if enhanced:
                row["deps"] = "|".join(f"{head}:{label}" for head, label in sorted(found))
        cells = (re.sub(r"[\t\r\n]", " ", str(row.get(name) or "_")) for name in _COLUMNS)
        lines += ["\t".join(cells), *extras[number]]
    return "\n".join(lines)


def write_record(graph: Graph) -> str:
    return write(graph) + "\n\n"


def _comments(graph: Graph) -> list[str]:
    if (kept := graph.origin.comments) is not None:
        return list(kept)
    said = {"sent_id": graph.id, "text": graph.text, "category": graph.category}
    return [re.sub(r"[\r\n]", " ", f"# {key} = {value}") for key, value in said.items() if value]


def _treebank_words(graph: Graph) -> list[tuple[Node | None, _Row]]:
    return [(node, {**dict(node.properties), "form": node.label or "_"}) for node in graph.nodes]


def _text_words(graph: Graph) -> list[tuple[Node | None, _Row]]:
    """The nodes' anchors as words, and the text between them as words without a head."""
    places: list[tuple[Span, Node | None]] = []
    for node in graph.nodes:
        if len(node.anchors) != 1:
            raise _no_tree(graph, f"node {node.id} has {len(node.anchors) or 'no'} anchors")
        places.append((node.anchors[0], node))
    places.sort(key=lambda place: place[0])
    bounds = [(0, 0), *(span for span, _ in places), (len(graph.text),) * 2]
    for (_, end), (start, _) in pairwise(bounds):
        if start < end:
            raise _no_tree(graph, f"several nodes lie on '{graph.text[start:end][:40]}'")
        between = re.compile(r"\w+|\S").finditer(graph.text, end, start)
        places += [(match.span(), None) for match in between]
    if not places:
        raise _no_tree(graph, "it has no text")
    places.sort(key=lambda place: place[0])
    return [(node, _text_row(graph.text, span, node)) for span, node in places]


def _text_row(text: str, span: Span, node: Node | None) -> _Row:
    row = {"form": text[slice(*span)], "lemma": (node and node.label) or "_"}
    misc = []
    for name, value in node.properties if node else ():
        if name in _PROPERTIES[:-1]:
            row[name] = str(value)
        else:
            misc.append(f"{name}={value}".replace("|", "\\p"))
    if text[span[1] : span[1] + 1].strip():
        misc.append("SpaceAfter=No")
    return {**row, "misc": "|".join(misc)}


def _no_tree(graph: Graph, reason: str) -> InputError:
    name = f"graph {graph.id}" if graph.id else "this graph"
    cause = f"CoNLL-U needs each node on a word of its own, but in {name} {reason}"
    return InputError(cause, _OTHER_FORMAT, excerpt=graph.text)


NOTATION = Notation("tree", _evidence, scan, write, write_record)
