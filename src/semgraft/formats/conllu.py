"""CoNLL-U. The graph is the basic tree: a node for each word, labelled with its form.

The other columns are the node's properties. Comments, multiword tokens and empty nodes are kept
in `origin` as they were written, so that writing a treebank back changes no byte. CoNLL-U Plus is
read by its `global.columns`.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from itertools import groupby

from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats.traits import CERTAIN, Notation, Records, name_of, on_words, usual
from semgraft.graph import Edge, Graph, Node, Origin, Remarks, Span
from semgraft.io.text import Line, Source

_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_PROPERTIES = ("lemma", "upos", "xpos", "feats", "deps", "misc")
_ID = re.compile(r"([0-9]{1,6})(?:([-.])([0-9]{1,6}))?")
_RANGE = re.compile(r"([0-9]{1,6})-([0-9]{1,6})\t")
_COMMENT = re.compile(r"#\s*(sent_id|text)\s*=\s?(.*)")
_PLUS = re.compile(r"#\s*global\.columns\s*=(.*)")
_SPACE = re.compile(r"\s*")
_TOKEN_RANGE = re.compile(r"(?:^|\|)TokenRange=([0-9]{1,12}):([0-9]{1,12})")
_NO_SPACE = "SpaceAfter=No"
_WIDEST_GAP = 1000
_TREE_FIX = "Give one word the head 0, and each other word a head that leads to it."
_BREAK = re.compile(r"[\t\r\n]")

NO_TREE = "# semgraft = graph"
"""The comment above a graph from another notation, whose heads need form no tree."""

_Row = dict[str, str]
_Token = tuple[_Row, list[_Row]]
"""A stretch of text, and the words that it holds."""


class NoTreeError(InputError):
    """Heads that form no tree. In predictions too, that is an error and no wrong answer."""


def _evidence(lines: list[str]) -> float:
    word = _ID.pattern + r"(\t[^\t]*){8}"
    return CERTAIN * (usual(word, lines) or any(map(_PLUS.match, lines[:5])))


def scan(source: Source, heads: bool = True) -> Records:
    """Without `heads`, the words are read for a parser, and whatever heads they have are not."""
    comments: list[Line] = []
    columns: tuple[str, ...] = _COLUMNS
    for blank, group in groupby(source.lenient(), lambda line: not line[1].strip()):
        if blank:
            continue
        lines = comments
        for line in group:
            if plus := line[1].startswith("#") and _PLUS.match(line[1]):
                columns = tuple(n.lower() if n.lower() in _COLUMNS else n for n in plus[1].split())
            if not plus or columns == _COLUMNS:
                lines.append(line)
        # Comments that stand apart belong to the next sentence.
        comments = lines if all(text.startswith("#") for _, text in lines) else []
        if lines and not comments:
            parts = lines, columns, source.name, heads
            yield source.record(lines[0][0], lines[-1][0], _sentence, *parts)
    if any(_COMMENT.match(text) for _, text in comments):
        fix = "The file may be cut short. Add the words, or remove the comments."
        yield InputError("a sentence has no words", fix, path=source.name, line=comments[0][0])


def _sentence(lines: list[Line], columns: tuple[str, ...], name: str, heads: bool) -> Graph:
    comments = tuple(text for _, text in lines if text.startswith("#"))
    said = {match[1]: match[2] for text in comments if (match := _COMMENT.match(text))}
    word_lines = [line for line in lines if not line[1].startswith("#")]
    rows = [(line[0], _row(*line, columns, at)) for at, line in enumerate(word_lines, 1)]
    if not heads:
        rows = [(number, row | {"head": "_", "deprel": "_"}) for number, row in rows]
    words, extras = _words_and_extras(rows)
    if NO_TREE not in comments and (fault := _tree_fault([word["head"] for word in words])):
        number = [number for number, row in rows if row["id"].isdigit()][fault[0]]
        raise NoTreeError(f"the heads form no tree: {fault[1]}", _TREE_FIX, line=number)
    tokens = _tokens([row for _, row in rows])
    text = said["text"].rstrip() if "text" in said else None
    spans = None if text is None else _align(text, tokens)
    offset, place = None, f"{name}:{lines[0][0]}"
    if text is None or spans is None:
        if text is not None:
            log.warning("%s: the words do not spell the text; using the words", place)
        text, offset = _spelled([row for row, _ in tokens], place)
        spans = _align(text, tokens) or []
    nodes = tuple(_node(row, span) for row, span in zip(words, spans, strict=True))
    edges = tuple(
        Edge(int(row["head"]), int(row["id"]), None if row["deprel"] == "_" else row["deprel"])
        for row in words
        if row["head"] not in ("0", "_")
    )
    tops = tuple(int(row["id"]) for row in words if row["head"] == "0")
    origin = Origin("conllu", comments=comments, extra_rows=extras)
    sent_id, remarks = said.get("sent_id", "").strip(), Remarks(offset=offset)
    return Graph(text, nodes, edges, tops, sent_id, origin=origin, remarks=remarks)


def check_tree(graph: Graph) -> None:
    """Raise what the reader would for a tree that came another way. With no parse, it passes."""
    if NO_TREE in (graph.origin.comments or ()):
        return
    numbers = {node.id: number for number, node in enumerate(graph.nodes, 1)}
    arcs = [(top, 0) for top in graph.tops] + [(e.target, numbers[e.source]) for e in graph.edges]
    heads = dict(arcs)
    fault = _tree_fault([str(heads.get(node, "_")) for node in numbers])
    if fault or len(heads) < len(arcs):
        reason = fault[1] if fault else "a word has several heads"
        raise NoTreeError(f"the heads form no tree: {reason}", _TREE_FIX, excerpt=graph.text)


def _tree_fault(heads: list[str]) -> tuple[int, str] | None:
    """The place of a word that keeps a HEAD column from being a tree, and why. It may be all _."""
    if "_" in heads:
        at = heads.index("_")
        return None if set(heads) == {"_"} else (at, f"word {at + 1} has no head")
    if heads.count("0") > 1:
        at = heads.index("0", heads.index("0") + 1)
        return at, f"word {at + 1} is a second root"
    above = [0, *map(int, heads)]
    walk = [-1] + [0] * len(heads)  # From which word each was first reached.
    for start in range(1, len(above)):
        word = start
        while not walk[word]:
            walk[word], word = start, above[word]
        if walk[word] == start:
            return word - 1, f"word {word} lies on a cycle"
    return None


def _spelled(tokens: list[_Row], place: str) -> tuple[str, int | None]:
    """The text that tokens spell, and its offset in the document if `TokenRange` gives one."""
    ranges = [_TOKEN_RANGE.search(token["misc"]) for token in tokens]
    text, offset = "", int(ranges[0][1]) if ranges[0] else 0
    for token, found in zip(tokens, ranges, strict=True):
        start, end = (int(found[1]) - offset, int(found[2]) - offset) if found else (-1, -1)
        if not len(text) <= start == end - len(token["form"]) < len(text) + _WIDEST_GAP:
            if any(ranges):
                log.warning("%s: TokenRange does not fit the words, and gives no anchors", place)
            spaced = (t["form"] + " " * (_NO_SPACE not in t["misc"].split("|")) for t in tokens)
            return "".join(spaced).strip(), None
        text = text.ljust(start) + token["form"]
    return text, offset or None


def _row(number: int, line: str, columns: tuple[str, ...], place: int) -> _Row:
    cells = line.rstrip().split("\t")
    if len(cells) != len(columns):
        cause = f"a word's line has {len(columns)} columns, and this has {len(cells)}"
        fix = "Separate columns with tabs, and write _ for an empty one."
        raise InputError(cause, fix, line=number, excerpt=line)
    row = dict(zip(columns, cells, strict=True))
    if " " in line or "" in cells:
        # A word may be a space, as spaCy's are.
        kept = {name: row[name] for name in ("form", "lemma") if row.get(name, "").isspace()}
        row = {name: cell.strip(" ") or "_" for name, cell in row.items()} | kept
    if columns != _COLUMNS:
        row = _standard(row, number, place)
    if not _ID.fullmatch(row["id"]):
        fix = "An id is a number, a range such as 2-3, or an empty node such as 2.1."
        raise InputError(f"'{row['id']}' is no word id", fix, line=number, excerpt=line, column=0)
    return row


def _standard(row: _Row, number: int, place: int) -> _Row:
    """A row of CoNLL-U Plus in the ten columns. Its other columns go into MISC."""
    if "form" not in row:
        raise InputError("global.columns names no FORM", "Add the words' column.", line=number)
    standard = {name: row.get(name, "_") for name in _COLUMNS} | {"id": row.get("id", str(place))}
    for name, value in row.items():
        if name not in _COLUMNS and value != "_":
            standard["misc"] = _with_item(standard["misc"], name, value)
    return standard


def _with_item(misc: str, name: str, value: object) -> str:
    others = [item for item in misc.split("|") if item != "_" and not item.startswith(f"{name}=")]
    return "|".join([*others, f"{name}={value}".replace("|", "\\p")])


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
            raise NoTreeError(cause, "A head is a word's id, or 0 for the root.", line=number)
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


def _align(text: str, tokens: list[_Token]) -> list[Span] | None:
    """Each word's place. Words that do not spell their token (`du`: de, le) share all of it."""
    spans, at = [], 0
    for token, words in tokens:
        before, at = at, _SPACE.match(text, at).end()  # type: ignore[union-attr]
        found = token["form"].strip()
        if not found:
            spans += [(max(before, at - len(token["form"])), at)] * len(words)
            continue
        if not text.startswith(found, at):
            spellings = (unicodedata.normalize(kind, found) for kind in ("NFC", "NFD"))
            if not (found := next((s for s in spellings if text.startswith(s, at)), "")):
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


def fill(given: Graph, parsed: Graph) -> Graph:
    """The user's sentence with a parse's heads, and its values for the columns that were empty.

    Words match by their places. If there is no parse, the words are kept and have no heads.
    """
    if parsed.nodes and (parsed.kind != "tree" or len(parsed.nodes) != len(given.nodes)):
        return replace(parsed, id=given.id)
    nodes, ids, in_token = [], {}, multiword_tokens(given)
    for place, own in enumerate(given.nodes):
        said = {name: value for name, value in own.properties if name != "deprel"}
        for found in parsed.nodes[place : place + 1]:
            ids[found.id] = own.id
            # The words of a multiword token leave SpaceAfter to that token.
            offered = (p for p in found.properties if p[0] != "misc" or own.id not in in_token)
            said = dict(offered) | said
        nodes.append(replace(own, properties=tuple(said.items())))
    edges = tuple(replace(e, source=ids[e.source], target=ids[e.target]) for e in parsed.edges)
    comments = given.origin.comments or ()
    has = {match[1] for line in comments if (match := _COMMENT.match(line))}
    comments += tuple(line for key, line in _heading(given).items() if key not in has)
    return replace(
        given,
        nodes=tuple(nodes),
        edges=edges,
        tops=tuple(ids[top] for top in parsed.tops),
        origin=replace(given.origin, comments=comments),
        remarks=parsed.remarks,
    )


def multiword_tokens(tree: Graph) -> dict[int, int]:
    """For the number of each word in a multiword token, that of the token's first word."""
    ranges = filter(None, (_RANGE.match(row) for _, row in tree.origin.extra_rows or ()))
    return {n: int(ends[1]) for ends in ranges for n in range(int(ends[1]), int(ends[2]) + 1)}


def write(graph: Graph) -> str:
    """A word with several heads has the first in HEAD and all of them in DEPS."""
    kept = graph.origin.comments is not None and graph.kind == "tree" and bool(graph.nodes)
    words = _words(graph, kept)
    numbers = {node.id: number for number, (node, _) in enumerate(words, 1) if node}
    heads: dict[int, list[tuple[int, str, float | None]]] = defaultdict(list)
    for node, _ in words:
        if node and node.id in graph.tops:
            heads[node.id].append((0, node.get("deprel", "root"), node.get("confidence")))
    for edge in graph.edges:
        heads[edge.target].append((numbers[edge.source], edge.label or "_", edge.get("confidence")))
    enhanced = any(len(found) > 1 for found in heads.values())
    extras = defaultdict(list)
    for before, line in (graph.kind == "tree" and graph.origin.extra_rows) or ():
        extras[before].append(line)
    lines = [*extras[0]]
    in_token = multiword_tokens(graph) if graph.kind == "tree" and not kept else {}
    for number, (node, row) in enumerate(words, 1):
        row["id"] = str(number)
        if number in in_token:  # They leave SpaceAfter to their token.
            items = row.get("misc", "").split("|")
            row["misc"] = "|".join(item for item in items if item != _NO_SPACE)
        if node and (found := heads.get(node.id)):
            row["head"], row["deprel"] = str(found[0][0]), found[0][1]
            if isinstance(confidence := found[0][2], int | float):
                row["misc"] = _with_item(row.get("misc") or "_", "Confidence", round(confidence, 4))
            if enhanced:
                arcs = sorted({arc[:2] for arc in found})
                row["deps"] = "|".join(f"{head}:{label}" for head, label in arcs)
        cells = [str(row.get(name) or "_") for name in _COLUMNS]
        if _BREAK.search("".join(cells)):
            cells = [_BREAK.sub(" ", cell) for cell in cells]
        lines += ["\t".join(cells), *extras.get(number, ())]
    comments = _comments(graph, kept)
    if graph.kind != "tree" and _tree_fault([row.get("head", "_") for _, row in words]):
        comments.append(NO_TREE)
    record = "\n".join(comments + lines) + "\n\n"
    # UD demands composed accents. A user's own sentence stays as it came.
    return record if kept else unicodedata.normalize("NFC", record)


def _heading(graph: Graph) -> dict[str, str]:
    said = {"sent_id": "_".join(name_of(graph).split()), "text": graph.text.strip()}
    return {key: re.sub(r"[\r\n]", " ", f"# {key} = {value}") for key, value in said.items()}


def _comments(graph: Graph, kept: bool) -> list[str]:
    lines = list(graph.origin.comments or () if kept else _heading(graph).values())
    if graph.category and not kept:
        lines.append(_BREAK.sub(" ", f"# category = {graph.category}"))
    if (confidence := graph.remarks.confidence) is not None:
        lines = [line for line in lines if not line.startswith("# confidence =")]
        lines.append(f"# confidence = {round(confidence, 4)}")
    if graph.remarks.offset is not None and not kept:
        lines.append(f"# offset = {graph.remarks.offset}")
    return lines


def _words(graph: Graph, kept: bool) -> list[tuple[Node | None, _Row]]:
    """A tree's nodes are labelled with their words. Other graphs' labels become lemmas."""
    if kept or (graph.kind == "tree" and graph.nodes and not _spells_text(graph)):
        return [(node, dict(node.properties, form=node.label or "_")) for node in graph.nodes]
    words = []
    for (start, end), node in on_words(graph, "CoNLL-U"):
        row = {"form": graph.text[start:end], "misc": "_"}
        if node:
            row["form" if graph.kind == "tree" else "lemma"] = node.label or "_"
            row |= {name: str(value) for name, value in node.properties if name in _PROPERTIES}
            for name, value in node.properties:
                if name not in (*_PROPERTIES, "deprel", "confidence"):
                    row["misc"] = _with_item(row["misc"], name, value)
        if graph.text[end : end + 1].strip():
            row["misc"] = _with_item(row["misc"], "SpaceAfter", "No")
        words.append((node, row))
    return words


def _spells_text(tree: Graph) -> bool:
    """Whether each word has a stretch of its own, and together they are all of the text."""
    spelled = (tree.text[start:end] for node in tree.nodes for start, end in node.anchors[:1])
    anchored = all(len(node.anchors) == 1 for node in tree.nodes)
    return anchored and "".join("".join(spelled).split()) == "".join(tree.text.split()) != ""


NOTATION = Notation("tree", _evidence, scan, write, write, needs_id=True)
