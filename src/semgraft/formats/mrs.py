"""SimpleMRS and SimpleDMRS, through PyDelphin, and graphs as PyDelphin's objects.

Both are read as a DMRS graph. A node's label is its predicate, and its properties are `carg`,
`cvarsort`, the variable's own (`TENSE`, `NUM`) and, on the index, `index`. An edge's label is its
role, and its attribute `post` is `EQ`, `NEQ`, `H` or `HEQ`.

An MRS holds more: its variables' names, unexpressed arguments and ICONS. So a graph carries the
structure that it was read from, and gives that back while its nodes and edges still agree with it.
"""

from __future__ import annotations

import re
import warnings
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats import eds
from semgraft.formats.synopses import unexpressed
from semgraft.formats.traits import CERTAIN, Notation, Records, check, usual
from semgraft.graph import Edge, Graph, Node, Origin
from semgraft.io.cells import COMMENTS
from semgraft.io.text import Line, Source

ORIGIN = Origin("dmrs", "dmrs", 1)
INDEX = ("index", "+")
"""The property of the node whose variable is the sentence's index."""

_POSTS = ("EQ", "NEQ", "H", "HEQ")
_STRING = r'"(?:[^"\\]|\\.)*"'
_MRS_START = re.compile(rf"\[\s*(<[-\d:#@ ]+>\s*)?({_STRING}\s*)?(L?TOP|INDEX|RELS)\s*:", re.I)
_NO_PARSE = re.compile(rf"\[\s*({_STRING}\s*)?\]")
_DMRS_START = re.compile(r"dmrs(\s+[^\s{]+)?\s*\{")
_RECORD_START = re.compile(
    rf'{_MRS_START.pattern}|{_DMRS_START.pattern}|SENT: |\[ "(?!_|\S*_rel")(?:[^"\\]|\\.)*"$'
)
"""The last is a text on a line of its own, as PyDelphin puts it, and not a quoted predicate."""
_DERIVATION = re.compile(r"(?<=\])\s*;\s*\(.*")
_LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_RESERVED_IN_DMRS = re.compile(r"""[\s"'()/:;<=>\[\]{}]|^-[->]|%(?=[0-9a-fA-F]{2})""")
_FIXES = {
    "MRS": "An MRS looks like [ TOP: h0 RELS: < [ _rain_v_1<3:9> LBL: h1 ARG0: e2 ] > ].",
    "DMRS": "A DMRS looks like dmrs { [top=10000] 10000 [_rain_v_1<3:9> e]; }.",
}


def is_dmrs(graph: Graph) -> bool:
    return graph.origin.framework == "dmrs"


def has_scope(graph: Graph) -> bool:
    """Whether an MRS can be had: of a DMRS, or of an EDS that carries the MRS it came from."""
    return is_dmrs(graph) or _is_carried(graph)


def from_delphin(structure: Any, text: str | None = None, id: str | None = None) -> Graph:
    """PyDelphin's MRS or DMRS as a DMRS graph; its EDS as an EDS graph."""
    from delphin.eds import EDS as DelphinEds

    text = (structure.surface or "") if text is None else text
    id = str(structure.identifier or "") if id is None else id
    if isinstance(structure, DelphinEds):
        return eds.graph_of(structure, text, id, whole=True)
    with _converting():
        written = _encode_dmrs(structure) if hasattr(structure, "links") else _encode_mrs(structure)
        return _carrying(_dmrs_graph(structure, text, id), written)


def read_analysis(written: str, text: str, id: str, scoped: bool) -> Graph:
    """One SimpleMRS as a DMRS graph if `scoped`, or else as the EDS that MRP's files have."""
    from delphin.codecs import simplemrs
    from delphin.eds import from_mrs

    with _converting(f"the MRS of item {id}"):
        structure = simplemrs.decode(written)
        if scoped:
            return _carrying(_dmrs_graph(structure, text, id), written)
        return _carrying(eds.graph_of(from_mrs(structure), text, id, whole=False), written)


def to_delphin(graph: Graph) -> Any:
    """PyDelphin's DMRS of a DMRS graph, or its EDS of any other."""
    from delphin.codecs import eds as codec

    if is_dmrs(graph):
        return to_dmrs(graph)
    structure = codec.decode(EDS.write(graph))
    for node in structure.nodes:
        node.predicate = unquote(node.predicate)
    structure.surface = graph.text or None
    return structure


def to_mrs(graph: Graph) -> Any:
    """PyDelphin's MRS. Its predications are in the order of the graph's nodes."""
    with _converting():
        carried = _carried(graph)
        return carried if hasattr(carried, "rels") else _mrs_of(to_dmrs(graph))


def to_dmrs(graph: Graph) -> Any:
    """PyDelphin's DMRS. Its nodes are in the order of the graph's."""
    from delphin import dmrs

    if not is_dmrs(graph) and graph.nodes:
        if not _is_carried(graph):
            name = f"graph {graph.id}" if graph.id else "this graph"
            fix = "Start from MRS, DMRS or a profile, or parse with en-mrs. Or use --to eds."
            raise InputError(f"{name} has no scope, which MRS and DMRS need", fix)
        with _converting():
            return dmrs.from_mrs(_carried(graph))
    if graph.origin.notation == "dmrs" and (carried := _carried(graph)) is not None:
        return carried
    ids = {node.id: number for number, node in enumerate(graph.nodes, dmrs.FIRST_NODE_ID)}
    nodes = []
    for node in graph.nodes:
        said = {name: str(value) for name, value in node.properties if name.isupper()}
        nodes.append(dmrs.Node(ids[node.id], "", node.get("cvarsort"), said))
    if any(edge.get("post") not in _POSTS for edge in graph.edges):
        raise InputError(f"each edge of a DMRS needs the attribute post: {', '.join(_POSTS)}")
    links = [dmrs.Link(ids[e.source], ids[e.target], e.label, e.get("post")) for e in graph.edges]
    index = next((ids[node.id] for node in graph.nodes if node.get(INDEX[0])), None)
    top = ids[graph.tops[0]] if graph.tops else None
    return _worded(dmrs.DMRS(top, index, nodes, links), graph)


def as_eds(graph: Graph, whole: bool = True) -> Graph:
    """The EDS that PyDelphin derives, with its nodes in the same order and numbered from 0.

    `whole` keeps the variables' sorts and properties; without it, `carg` alone stays, as in MRP's
    files and `wescience:*`. A graph that has no scope is returned as it is.
    """
    from delphin.eds import from_mrs

    if not has_scope(graph):
        return graph
    if not graph.nodes:
        return replace(graph, origin=Origin("mrp", "eds", 1))
    with _converting():
        structure = from_mrs(to_mrs(graph))
    for node in structure.nodes if whole else ():  # The EDS reader takes the escapes off.
        node.predicate = node.predicate.replace("%", "%25")
        node.carg = node.carg and node.carg.replace("\\", "\\\\")
    derived = eds.graph_of(structure, graph.text, graph.id, whole)
    place = {node.id: number for number, node in enumerate(graph.nodes)}
    sure = {(place[e.source], place[e.target]): e.get("confidence") for e in graph.edges}
    edges = tuple(
        edge
        if (confidence := sure.get((edge.source, edge.target))) is None
        else replace(edge, attributes=(("confidence", confidence),))
        for edge in derived.edges
    )
    return replace(
        graph, nodes=derived.nodes, edges=edges, tops=derived.tops, origin=derived.origin
    )


def dropped(graph: Graph, to: str) -> str:
    """What writing a graph in the notation `to` leaves out of its MRS or DMRS, if anything."""
    if not graph.nodes or to == "mrs" or not has_scope(graph):
        return ""
    beyond_dmrs = "the MRS's variable names, unexpressed arguments and ICONS"
    from_mrs = _is_carried(graph) and graph.origin.notation != "dmrs"
    if to == "eds":
        return "scope and the index" + f", and {beyond_dmrs}" * from_mrs
    if to != "dmrs" and not is_dmrs(graph):
        return "scope and the variables' properties, which --from dmrs keeps"
    return beyond_dmrs * from_mrs


@contextmanager
def _converting(what: str = "the structure") -> Iterator[None]:
    from delphin.exceptions import PyDelphinException

    try:
        with warnings.catch_warnings():
            # PyDelphin remarks on every ill-formed MRS, and converts it all the same.
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except (PyDelphinException, LookupError, StopIteration, ValueError, TypeError) as error:
        cause = f"PyDelphin cannot convert {what} ({type(error).__name__})"
        raise InputError(cause, "Mend the analysis or remove it.") from None


def _dmrs_graph(structure: Any, text: str, id: str) -> Graph:
    from delphin import dmrs

    notation = "dmrs" if hasattr(structure, "links") else "mrs"
    structure = structure if notation == "dmrs" else dmrs.from_mrs(structure)
    ids = {node.id: number for number, node in enumerate(structure.nodes)}
    if len(ids) < len(structure.nodes):
        raise InputError("two nodes have the same id", "Give each its own.")
    ends = [end for link in structure.links for end in (link.start, link.end)]
    for end in (structure.top, structure.index, *ends):
        if end is not None and end not in ids:
            raise InputError(f"there is no node {end}", "Add it, or remove what names it.")
    nodes = []
    for number, node in enumerate(structure.nodes):
        said = {"carg": node.carg, "cvarsort": node.type, **node.properties}
        properties = [pair for pair in said.items() if pair[1] is not None]
        properties += [INDEX] * (node.id == structure.index)
        anchors, link = eds.place_of(node)
        nodes.append(Node(number, node.predicate, anchors, (*properties, *link)))
    edges = tuple(
        Edge(ids[link.start], ids[link.end], link.role, (("post", link.post),))
        for link in structure.links
    )
    tops = () if structure.top is None else (ids[structure.top],)
    origin = replace(ORIGIN, notation=notation)
    return check(Graph(text, tuple(nodes), edges, tops, id, origin=origin))


def _mrs_of(structure: Any) -> Any:
    """PyDelphin's conversion, with the right top, and the same variables in every process.

    An obligatory argument that the DMRS has no link for gets a variable, numbered after the others.
    """
    from delphin import mrs

    made = mrs.from_dmrs(structure)
    if structure.top is not None:  # It takes the first node that looks like the top.
        place = [node.id for node in structure.nodes].index(structure.top)
        made.hcons[0] = mrs.HCons.qeq(made.top, made.rels[place].label)
    names: dict[str, str] = {}

    def named(old: str | None) -> str | None:
        return old and names.setdefault(old, f"{old.rstrip('0123456789')}{len(names)}")

    top, index, rels = named(made.top), named(made.index), []
    for rel in made.rels:
        label = named(rel.label)
        arguments = {role: v if role == "CARG" else named(v) for role, v in rel.args.items()}
        rels.append(mrs.EP(rel.predicate, label, arguments, rel.lnk))
    hcons = [mrs.HCons.qeq(named(each.hi), named(each.lo)) for each in made.hcons]
    variables = {new: made.variables[old] for old, new in names.items()}
    for rel in rels:
        for role, sort in unexpressed(rel.predicate, rel.args).items():
            rel.args[role] = f"{sort}{len(variables)}"
            variables[rel.args[role]] = {}
    return mrs.MRS(top, index, rels, hcons, [], variables, made.lnk, made.surface, made.identifier)


def _stamp(graph: Graph) -> str:
    """A checksum of all but the predicates, anchors and constants, which `_worded` puts in."""
    said = [[pair for pair in node.properties if pair[0] != "carg"] for node in graph.nodes]
    shape = ([node.id for node in graph.nodes], said, graph.edges, graph.tops)
    return f"delphin {zlib.crc32(msgspec.json.encode(shape, enc_hook=str))} "


def _carrying(graph: Graph, written: str) -> Graph:
    record = _stamp(graph) + b64encode(zlib.compress(written.encode())).decode()
    return replace(graph, origin=replace(graph.origin, record=record))


def _is_carried(graph: Graph) -> bool:
    return bool(graph.origin.record) and graph.origin.record.startswith(_stamp(graph))


def _carried(graph: Graph) -> Any:
    from delphin.codecs import simplemrs

    if not _is_carried(graph):
        return None
    written = zlib.decompress(b64decode(graph.origin.record.split()[-1])).decode()
    structure = (
        _decode_dmrs(written)[0] if _DMRS_START.match(written) else simplemrs.decode(written)
    )
    return _worded(structure, graph)


def _worded(structure: Any, graph: Graph) -> Any:
    """Give a structure its graph's text, id, predicates, anchors and constants."""
    structure.surface, structure.identifier = graph.text or None, graph.id or None
    for part, node in zip(structure.predications, graph.nodes, strict=True):
        part.predicate = node.label or "_"
        if (link := eds.link_of(node)) is not None:
            part.lnk = link
        carg = None if node.get("carg") is None else str(node.get("carg"))
        if not hasattr(part, "args"):
            part.carg = carg
        elif carg is None:
            part.args.pop("CARG", None)
        else:
            part.args["CARG"] = carg
    return structure


def _encode_mrs(structure: Any) -> str:
    from delphin.codecs import simplemrs

    written = simplemrs.encode(structure, indent=True)
    return re.sub(_STRING, lambda found: _LINE_BREAK.sub(" ", found[0]), written)


def _encode_dmrs(structure: Any) -> str:
    """PyDelphin escapes nothing here, and then cannot read `_foo/nn_u_unknown` or a quotation."""
    from delphin import dmrs
    from delphin.codecs import simpledmrs

    def string(text: str | None) -> str | None:
        return text and re.sub(r'["\\]', r"\\\g<0>", _LINE_BREAK.sub(" ", text))

    def symbol(name: object) -> str:
        return _RESERVED_IN_DMRS.sub(lambda m: quote(m[0], safe="").replace("-", "%2D"), str(name))

    nodes = [
        dmrs.Node(n.id, symbol(n.predicate), n.type, n.properties, string(n.carg), n.lnk)
        for n in structure.nodes
    ]
    name = structure.identifier and symbol(structure.identifier)
    parts = (nodes, structure.links, structure.lnk, string(structure.surface), name)
    return str(simpledmrs.encode(dmrs.DMRS(structure.top, structure.index, *parts), indent=True))


def _decode_dmrs(written: str) -> list[Any]:
    from delphin.codecs import simpledmrs

    def string(text: str | None) -> str | None:
        return text and re.sub(r'\\(["\\])', r"\1", text)

    structures: list[Any] = simpledmrs.loads(written)
    for structure in structures:
        structure.surface = string(structure.surface)
        structure.identifier = structure.identifier and unquote(structure.identifier)
        for link in structure.links:
            link.role = link.role or "MOD"
        quantifiers = {link.start for link in structure.links if link.role == "RSTR"}
        for node in structure.nodes:
            node.predicate, node.carg = unquote(node.predicate), string(node.carg)
            if node.type is None and node.id not in quantifiers:  # The notation omits this sort.
                node.type = "u"
    return structures


def _scan(source: Source, name: str) -> Records:
    from delphin.codecs import simplemrs
    from delphin.exceptions import PyDelphinException

    for text, lines, closed in _records(source):
        written = "\n".join(line for _, line in lines)
        try:
            source.check(lines[0][0] - bool(text), lines[-1][0])
            structures = simplemrs.loads(written) if name == "MRS" else _decode_dmrs(written)
            if not closed or not structures:
                raise ValueError
            for structure in structures:
                yield from_delphin(structure, structure.surface or text)
        except InputError as error:
            yield error.at(source.name, error.line or lines[0][0])
        except (PyDelphinException, ValueError, LookupError, StopIteration, TypeError) as error:
            number, line = lines[min(getattr(error, "lineno", 0) or len(lines), len(lines)) - 1]
            reason = getattr(error, "message", "") or (closed and str(error)) or "it is cut short"
            fix = f"{_FIXES[name]} Mend this one or remove it."
            cause = f"not {name}: {reason}"
            yield InputError(cause, fix, path=source.name, line=number, excerpt=line)


def _records(source: Source) -> Iterator[tuple[str, list[Line], bool]]:
    """Each structure's lines, whether they close it, and the text of a `SENT:` line from ACE."""
    text, lines, depth = "", list[Line](), 0
    for number, line in source.lenient():
        line = line.strip()
        if lines and _RECORD_START.match(line):
            yield text, lines, False
            lines, depth = [], 0
        if line.startswith("SENT: "):
            text = line.removeprefix("SENT: ")
        elif line.startswith("SKIP: "):
            yield line.removeprefix("SKIP: "), [(number, "[ ]")], True
        elif not line:
            text = text if lines else ""
        elif not line.startswith((*COMMENTS, "NOTE: ")):
            if derivation := _DERIVATION.search(re.sub(_STRING, lambda m: "_" * len(m[0]), line)):
                line = line[: derivation.start()] if _MRS_START.match(line) else line
            lines.append((number, line))
            marks = re.sub(_STRING, "", line)
            depth += sum(map(marks.count, "[{")) - sum(map(marks.count, "]}"))
            if depth <= 0:
                yield text, lines, True
                lines, depth = [], 0
    if lines:
        yield text, lines, False


def _mrs_evidence(lines: list[str]) -> float:
    opened = [line for line in lines if not line.startswith((*COMMENTS, "SENT:", "SKIP:", "NOTE:"))]
    analysed = [line for line in opened if not _NO_PARSE.fullmatch(line)]
    if not analysed:
        return CERTAIN * any(line.startswith('[ "') for line in opened)
    starts = any(_MRS_START.match(" ".join(analysed[at : at + 3])) for at in range(5))
    return CERTAIN * (starts and usual(r"[\[\]<>]|(?!IN:)[A-Z][A-Z0-9]+:", lines))


def _dmrs_evidence(lines: list[str]) -> float:
    starts = any(map(_DMRS_START.match, lines[:5]))
    return CERTAIN * (starts and usual(r"dmrs\b|[\[}]|\d+( \[|:)", lines))


def _write_mrs(graph: Graph) -> str:
    with _converting():
        return _encode_mrs(to_mrs(graph))


def _write_dmrs(graph: Graph) -> str:
    return _encode_dmrs(to_dmrs(graph))


def _notation(
    name: str, evidence: Callable[[list[str]], float], write: Callable[[Graph], str]
) -> Notation:
    scan = partial(_scan, name=name)
    return Notation("graph", evidence, scan, write, lambda graph: write(graph) + "\n\n")


MRS = _notation("MRS", _mrs_evidence, _write_mrs)
DMRS = _notation("DMRS", _dmrs_evidence, _write_dmrs)
EDS = eds.NOTATION._replace(
    write=lambda graph: eds.NOTATION.write(as_eds(graph)),
    write_record=lambda graph: eds.NOTATION.write_record(as_eds(graph)),
)
"""The notation of `formats.eds`, which here derives the EDS of a graph that has scope."""
