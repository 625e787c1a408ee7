"""Penman files as graphs, with AMR's alignments as anchors.

Penman itself holds only a connected graph with one top and plain roles. The rest is written so
that other tools can still parse it: anchors as `:lnk "<0:3>"`, an edge's attributes after `|` in
its role, and a `graph-parts` root above a graph that has several parts, several tops or none.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

import penman
from msgspec.structs import replace

from semgraft.errors import InputError, log
from semgraft.formats import keys
from semgraft.formats.penman import writing
from semgraft.formats.penman.writing import MAX_DEPTH, NOT_INVERTED, PARTS, Tree
from semgraft.formats.traits import CERTAIN, Notation, Records, check, usual
from semgraft.graph import Edge, Graph, Node, Origin, Span
from semgraft.io.text import Line, Source

_STRING = r'"(?:[^"\\]|\\.)*"'
_BRACKET = re.compile(rf"{_STRING}|(?<!\S)#.*|[()]")
_ALIGNED = re.compile(rf"({_STRING}|[^~]*)(?:~[a-zA-Z]?\.?([0-9,]+))?")
_START = re.compile(r"\(\s*[^\s()]*\s*(/|\)|:|$)")
_UMR = re.compile(r"#\s*(sentence level graph|alignment|document level annotation):\s*$")
_LINK = re.compile(r"<(\d{1,9}):(\d{1,9})>")
_KEY = re.compile(r"(?<![^\s#])::(\S+)\s?")
_JAMR = re.compile(r"\*?([0-9]{1,6})-([0-9]{1,6})\|([0-9.+]+)")
_ISI = re.compile(r"([0-9]{1,6})-([0-9.]+)(\.r)?")
_AFTER_A_SENTENCE = ("id", "date", "annotator", "preferred", "save-date", "file", "tok", "tokens")
_FIX = "A Penman graph looks like (s / sleep :ARG0 (c / cat)). Mend this one or remove it."


def _evidence(lines: list[str]) -> float:
    opened = any(map(_START.match, lines)) and usual(r"[:)/]|\((?!\w+\) \w)", lines)
    return CERTAIN * (opened or _is_umr(lines))


def _is_umr(lines: Iterable[str]) -> bool:
    """UMR heads several kinds of block. One such heading alone is only a comment."""
    return len({found[1] for line in lines if (found := _UMR.match(line))}) > 1


def scan(source: Source) -> Records:
    if _is_umr(text for _, text in source.head(200)):
        cause = f"this is UMR, which is not read: {source.name} has its blocks"
        raise InputError(cause, "Keep the sentence-level graphs alone, each under a # ::snt line.")
    for comments, lines, depth in _records(source):
        first = lines[0][0]
        try:
            source.check(first - len(comments), lines[-1][0])
            if depth > MAX_DEPTH:
                cause = f"the graph nests deeper than the limit of {MAX_DEPTH}"
                raise InputError(cause, "Give it as MRP, which has no such limit.")
            if depth < 0:
                number, text = lines[-1]
                raise InputError("not Penman: a `)` too many", _FIX, line=number, excerpt=text)
            tree = _parse(lines)
            graph = _graph(tree, _metadata(comments), f"{source.name}:{first}")
            padded = graph.text[-1:].isspace()
            yield writing.remember(
                graph, [line if padded else line.rstrip() for line in comments], tree
            )
        except InputError as error:
            yield error.at(source.name, error.line or first)


def _records(source: Source) -> Iterator[tuple[list[str], list[Line], int]]:
    """Each graph's comments, lines and depth, which is -1 if it closes too many brackets."""
    comments: list[str] = []
    lines: list[Line] = []
    depth = deepest = 0
    for number, text in source.lenient():
        if lines and _starts_another(text, lines[-1][1]):
            yield comments, lines, deepest
            comments, lines, depth, deepest = [], [], 0, 0
        if text.lstrip().startswith("#"):
            comments.append(text.lstrip())
            continue
        start = 0
        for match in _BRACKET.finditer(text):
            depth += {"(": 1, ")": -1}.get(match[0], 0)
            deepest = max(deepest, depth)
            if match[0] == ")" and depth <= 0:
                surplus = text[match.end() : match.end() + 80].lstrip().startswith((")", ":"))
                end = len(text) if surplus else match.end()
                yield comments, [*lines, (number, text[start:end])], -1 if surplus else deepest
                comments, lines, depth, deepest, start = [], [], 0, 0, end
                if surplus:
                    break
        if (rest := text[start:]).strip() and not rest.lstrip().startswith(("#", "```")):
            lines.append((number, rest))
    if lines:
        yield comments, lines, deepest


def _starts_another(text: str, unclosed: str) -> bool:
    """A graph that never closes must not swallow the next. Within a graph, `(` follows a role."""
    if text.lstrip().startswith("("):
        return not any(word.startswith(":") for word in unclosed.partition(" #")[0].split()[-1:])
    return text.startswith("# ::")


def _parse(lines: list[Line]) -> Tree:
    try:
        tree: Tree = penman.parse("\n".join(text for _, text in lines)).node
    except penman.DecodeError as error:
        number, text = lines[min(max(error.lineno or len(lines), 1), len(lines)) - 1]
        cause = f"not Penman: {(error.message or 'a broken graph').lower()}"
        raise InputError(cause, _FIX, line=number, excerpt=text, column=error.offset) from None
    return tree


def _metadata(comments: list[str]) -> dict[str, str]:
    """The values of a repeated key are joined as lines."""
    found: dict[str, str] = {}
    for comment in comments:
        marks: list[re.Match[str]] = []
        for mark in _KEY.finditer(comment):
            # A sentence may hold `::`. It runs to the end of a line that it starts.
            in_sentence = marks and marks[-1][1] in ("snt", "tok", "tokens")
            if not in_sentence or (len(marks) > 1 and mark[1] in _AFTER_A_SENTENCE):
                marks.append(mark)
        for mark, following in zip(marks, [*marks[1:], None], strict=False):
            key, value = mark[1], comment[mark.end() : following and following.start()]
            value = value if key in ("snt", "tok") and not following else value.rstrip()
            repeated = key in found and key not in ("id", "snt", "tok", "tokens", "alignments")
            found[key] = f"{found[key]}\n{value}" if repeated else value
    return found


def _graph(tree: Tree, said: dict[str, str], place: str) -> Graph:
    tops, roots = [tree[0]], [tree] if tree[0] else []
    if ("/", PARTS) in tree[1]:
        links = [(role, target) for role, target in tree[1] if role != "/" and target]
        tops = [_variable(target) for role, target in links if role == ":top"]
        roots = [target for _, target in links if isinstance(target, tuple)]
    trees = [found for root in roots for found in _walk(root)]
    ids = _ids([variable for variable, _ in trees])
    text, anchors = _text_and_alignments(trees, said, place)
    nodes, edges = [], []
    for variable, branches in trees:
        own = []
        for role, target in branches:
            if role != "/" and target is not None and (other := _variable(target)) in ids:
                edges.append(_edge(ids[variable], role, ids[other]))
            else:
                own.append((role, target))
        nodes.append(_node(ids[variable], own, anchors.get(variable, [])))
    nodes.sort(key=lambda node: node.id)
    # Editors leave spaces at the ends of lines, which count only if an anchor reaches them.
    text = text[: max([len(text.rstrip()), *(end for node in nodes for _, end in node.anchors)])]
    numbered = all(variable == f"n{number}" for variable, number in ids.items())
    origin = Origin("penman", flavor=2 if anchors else None, variables=() if numbered else (*ids,))
    found = tuple(ids[top] for top in tops if top in ids)
    graph = check(Graph(text, tuple(nodes), tuple(edges), found, said.pop("id", ""), origin=origin))
    return _with_keys(graph if numbered else replace(graph, kind="graph"), said)


def _with_keys(graph: Graph, said: dict[str, str]) -> Graph:
    names, values = keys.marked(said), dict[str, Any](said)
    for key in {"confidence", "probability", "offset", "flavor"}.intersection(names, said):
        values[key] = _json(said[key], said[key])
    # The first release numbered its variables as we do, but wrote no marker.
    own = [] if names or graph.origin.variables else ["framework", "time"]
    own += ["category", "layout", "lambda"] if own and graph.kind == "logical" else []
    return keys.with_keys(graph, values, own)


def _text_and_alignments(
    trees: list[Tree], said: dict[str, str], place: str
) -> tuple[str, dict[str, list[Span]]]:
    """Take the text out of `said`, and find the stretches that each variable is aligned to."""
    inline = [
        (variable, int(index), int(index))
        for variable, branches in trees
        for role, concept in branches[:1]
        if role == "/" and concept and "~" in concept
        for index in re.findall(r"[0-9]{1,9}", _atom(concept)[1])
    ]
    aligned: list[tuple[str, int, int]] | None = inline
    if trees and not inline and "alignments" in said and not keys.marked(said):
        aligned = _from_comment(said["alignments"], trees[0])
        if aligned is None:
            log.warning("%s: ::alignments is not JAMR's or ISI's for this graph; ignored", place)
    tokens = _tokens_of(said) if aligned else []
    if not aligned or not tokens:
        key = "tok" if "tok" in keys.marked(said) or "snt" not in said else "snt"
        return said.pop(key, ""), {}
    # The text is the sentence, unless the indices count words that it does not spell.
    key = "tok" if inline and "tok" in said and "tokens" not in said else "snt"
    spans = _locate(tokens, said.get(key, ""))
    text = said.pop(key) if spans else " ".join(tokens)
    spans, anchors = spans or _locate(tokens, text) or [], dict[str, list[Span]]()
    for variable, first, last in aligned:
        if last >= len(spans):
            cause = f"'{variable}' is aligned outside a text of {len(tokens)} words"
            raise InputError(cause, "Give the words that were aligned in a # ::tok line.")
        anchors.setdefault(variable, []).append((spans[first][0], spans[last][1]))
    return text, anchors


def _walk(root: Tree) -> Iterator[Tree]:
    stack = [root]
    while stack:
        yield (tree := stack.pop())
        stack += [target for _, target in reversed(tree[1]) if isinstance(target, tuple)]


def _ids(variables: list[Any]) -> dict[str, int]:
    """Variables that we wrote keep their numbers. Others are numbered in order."""
    if None in variables:
        raise InputError("a node has no variable", _FIX)
    ours = all(re.fullmatch(r"n(0|[1-9]\d{0,8})", variable) for variable in variables)
    ids: dict[str, int] = {}
    for number, variable in enumerate(variables):
        if variable in ids:
            fix = "Give each node its own variable; to refer to a node, write the variable alone."
            raise InputError(f"two nodes have the variable '{variable}'", fix)
        ids[variable] = int(variable[1:]) if ours else number
    return ids


def _variable(target: Any) -> str:
    return str(target[0] if isinstance(target, tuple) else target).partition("~")[0]


def _atom(target: str) -> tuple[str, str]:
    """A concept or a constant, and the token indices after its `~`."""
    found = _ALIGNED.match(target)
    return (found[1], found[2] or "") if found else (target, "")


def _node(number: int, branches: list[tuple[str, Any]], aligned: list[Span]) -> Node:
    label, anchors, properties = None, list(aligned), []
    for role, target in branches:
        if target is None:
            raise InputError(f"nothing follows '{role}'", _FIX)
        atom = _atom(target)[0] if "~" in target else target
        if role == "/":
            label = _unquoted(atom)
        elif role == ":lnk" and (link := _LINK.fullmatch(_unquoted(atom))):
            anchors.append((int(link[1]), int(link[2])))
        else:
            value = {"true": True, "false": False}.get(atom, _unquoted(atom))
            properties.append((unquote(role[1:].partition("~")[0]), value))
    return Node(number, label, tuple(anchors), tuple(properties))


def _unquoted(atom: str) -> str:
    if not atom.startswith('"'):
        return atom
    return str(_json(atom, atom[1:-1])) if "\\" in atom else atom[1:-1]


def _json(text: str, otherwise: str) -> Any:
    try:
        value = json.loads(text, strict=False)
        json.dumps(value, ensure_ascii=False).encode()  # JSON can spell half a character.
        return value
    except (ValueError, RecursionError):
        return otherwise


def _edge(source: int, role: str, target: int) -> Edge:
    role = role[1:].partition("~")[0]
    if role.endswith("-of") and role not in NOT_INVERTED:
        source, role, target = target, role.removesuffix("-of"), source
    label, *rest = role.split("|")
    pairs = [map(unquote, pair.partition("=")) for pair in rest]
    attributes = tuple((name, _json(value, value)) for name, _, value in pairs)
    return Edge(source, target, unquote(label) or None, attributes)


def _tokens_of(said: dict[str, str]) -> list[str]:
    """From `::tokens`, which may be a JSON list, or else from `::tok` or `::snt`."""
    line = said.get("tokens") or said.get("tok") or said.get("snt", "")
    if line.startswith("[") and isinstance(tokens := _json(line, line), list):
        return [*map(str, tokens)]
    return line.split()


def _locate(tokens: list[str], text: str) -> list[Span] | None:
    """Where each token lies, if the tokens spell the text."""
    spans, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        spans.append((start, end := start + len(token)))
    return spans


def _from_comment(line: str, root: Tree) -> list[tuple[str, int, int]] | None:
    """Each aligned variable with its first and last token; None if the line does not fit.

    JAMR writes `1-3|0.1+0.1.0`, counts from 0 and skips references to other nodes. ISI writes
    `1-1.2`, counts from 1 and skips nothing. Alignments of roles and constants are dropped.
    """
    jamr, isi, aligned = _paths(root, 0), _paths(root, 1), []
    for item in line.split():
        if found := _JAMR.fullmatch(item):
            paths, known, first, last = found[3].split("+"), jamr, int(found[1]), int(found[2]) - 1
        elif found := _ISI.fullmatch(item):
            paths, known, first, last = [] if found[3] else [found[2]], isi, *[int(found[1])] * 2
        if not found or first > last or not all(path in known for path in paths):
            return None
        aligned += [(known[path], first, last) for path in paths if known[path]]
    return aligned


def _paths(root: Tree, base: int) -> dict[str, str]:
    """The variable at each path, or "" where a constant or a reference stands."""
    skipped = {variable for variable, _ in _walk(root)} if base == 0 else set()
    paths, pending = {}, [(str(base), root)]
    for path, target in pending:
        variable, branches = target if isinstance(target, tuple) else ("", [])
        paths[path] = variable
        kept = [t for role, t in branches if role != "/" and (type(t) is tuple or t not in skipped)]
        pending += [(f"{path}.{number}", child) for number, child in enumerate(kept, base)]
    return paths


NOTATION = Notation("graph", _evidence, scan, writing.write, writing.write_record)
