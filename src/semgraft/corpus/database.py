"""Graphs as DuckDB's tables: a batch of them in memory, or a whole corpus in an index file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from semgraft.corpus.events import lemma_of
from semgraft.draw.layout import word_ranges
from semgraft.errors import InputError, SemgraftError
from semgraft.graph import Graph, Node, plain_number
from semgraft.graph.crossing import has_crossing
from semgraft.io.files import replacing
from semgraft.nn.batching import in_chunks

FORMAT, VERSION = "semgraft index", 1
STORAGE = "STORAGE_VERSION 'v1.2.0', ROW_GROUP_SIZE 32768"
"""Any DuckDB since 1.2 opens an index. A group of rows is held in memory as it is written."""

NODE_COLUMNS = ("label", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
"""The features that have a column of their own. All others are in `features`."""
CARRIED = ("label", "form", "lemma", "upos", "xpos", "first", "last", "features")
"""What an edge repeats of its two nodes, as `source_upos` and so on. Most searches need no more."""

_NUMBER, _TEXT, _MAP = "INTEGER", "VARCHAR", "MAP(VARCHAR, VARCHAR)"
_TABLES = {
    "graphs": dict.fromkeys(("graph", "size", "degree"), _NUMBER)
    | dict.fromkeys(("id", "text", "kind"), _TEXT)
    | {"is_projective": "BOOLEAN", "features": _MAP, "record": _TEXT},
    "nodes": dict.fromkeys(("graph", "node", "first", "last"), _NUMBER)
    | dict.fromkeys(NODE_COLUMNS, _TEXT)
    | {"top": "BOOLEAN", "features": _MAP},
    "edges": dict.fromkeys(("graph", "edge", "source", "target"), _NUMBER)
    | {"label": _TEXT, "features": _MAP},
}
_OF_ENDS = [(end, column) for end in ("source", "target") for column in CARRIED]
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "512MB",
    "temp_directory": "",
    # A query's joins are planned so that their size is bounded, and must keep that order.
    "disabled_optimizers": "join_order",
}
_GRAPHS_AT_ONCE, _GRAPHS_IN_A_BLOCK, _ROWS_AT_ONCE = 2000, 64_000, 10_000
_COMMENT = re.compile(r"#\s*([^=]*?)\s*=\s?(.*)")
_encode = msgspec.json.Encoder(enc_hook=plain_number).encode

Row = tuple[Any, ...]


class Tables:
    """Graphs numbered from 1 to `size`, with their nodes and edges."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, fault: Callable[[str], SemgraftError]
    ) -> None:
        self.size, self._connection, self._fault = 0, connection, fault
        self.features: set[str] = set()
        """Those that some node has."""
        self._lookups: Tables | None = None
        self._held: Sequence[Graph] = ()

    def stream(self, sql: str, parameters: Mapping[str, object] = {}) -> Iterator[list[Row]]:
        """The result, in batches. The next statement ends it."""
        try:
            used = {name: parameters[name] for name in re.findall(r"\$(\w+)", sql) if parameters}
            found = self._connection.execute(sql, used)
            while rows := found.fetchmany(_ROWS_AT_ONCE):
                yield rows
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except (RuntimeError, duckdb.Error) as error:
            if "interrupted" in str(error).lower():
                raise KeyboardInterrupt from None
            raise self._fault(str(error).splitlines()[0][:200]) from error

    def run(self, sql: str, **parameters: object) -> list[Row]:
        return [row for rows in self.stream(sql, parameters) for row in rows]

    def look_up(self, numbers: Iterable[int], columns: str) -> dict[int, Row]:
        """Some graphs' rows. This ends no `stream`."""
        wanted = sorted({*numbers})
        self._lookups = self._lookups or Tables(self._connection.cursor(), self._fault)
        sql = f"""SELECT graph, {columns} FROM corpus.main.graphs WHERE graph BETWEEN $a AND $z
            AND graph IN (SELECT unnest(from_json($wanted, '["INTEGER"]')))"""
        found = self._lookups.run(sql, a=wanted[0], z=wanted[-1], wanted=str(wanted))
        return {row[0]: row[1:] for row in found}

    def graphs(self, numbers: Sequence[int]) -> Iterator[Graph]:
        if self._held:
            yield from (self._held[number - 1] for number in numbers)
            return
        for batch in in_chunks(numbers, _GRAPHS_AT_ONCE):
            records = self.look_up(batch, "record")
            yield from (msgspec.json.decode(records[number][0], type=Graph) for number in batch)

    def create(self) -> None:
        """Empty tables, and beside each a `new_` one where `add` puts rows until `settle`."""
        for name, columns in _TABLES.items():
            declared = ", ".join(f'"{column}" {kind}' for column, kind in columns.items())
            self.run(f"CREATE OR REPLACE TEMP TABLE new_{name} ({declared})")
            declared = declared.replace('"record" VARCHAR', "record VARCHAR USING COMPRESSION zstd")
            if name == "edges":
                declared += "".join(f", {e}_{c} {_TABLES['nodes'][c]}" for e, c in _OF_ENDS)
            self.run(f"CREATE OR REPLACE TABLE {name} ({declared})")
        self.size = 0

    def settle(self) -> None:
        """Sorted, so that a search skips the groups of rows that have other labels."""
        ends = "".join(f', {end}s."{column}"' for end, column in _OF_ENDS)
        self.run(
            f"""INSERT INTO graphs FROM new_graphs;
            INSERT INTO nodes FROM new_nodes ORDER BY upos, graph, node;
            INSERT INTO edges SELECT e.*{ends} FROM new_edges e
                JOIN new_nodes sources ON sources.graph = e.graph AND sources.node = e.source
                JOIN new_nodes targets ON targets.graph = e.graph AND targets.node = e.target
                ORDER BY e.label, e.graph, e.edge"""
        )
        for name in _TABLES:
            self.run(f"CREATE OR REPLACE TEMP TABLE new_{name} AS FROM new_{name} LIMIT 0")

    def add(self, graphs: Sequence[Graph], keep: bool) -> None:
        """The whole graphs go into their `record`s if `keep`, and are else only held."""
        rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _TABLES}
        self._held = () if keep else graphs
        try:
            for graph in graphs:
                self.size += 1
                row, nodes, edges = _rows(graph, self.size)
                rows["graphs"].append(row | {"record": _encode(graph).decode()} if keep else row)
                rows["nodes"] += nodes
                rows["edges"] += edges
            encoded = {name: _encode(each).decode() for name, each in rows.items()}
        except UnicodeError as error:
            raise InputError("a graph holds a broken character", excerpt=error.args[1]) from None
        self.features |= {*NODE_COLUMNS} & set[str]().union(*rows["nodes"])
        self.features.update(*(node["features"] for node in rows["nodes"]))
        for name, columns in _TABLES.items():
            # DuckDB takes JSON far faster than Python's lists, and needs no data frame for it.
            self.run(
                f"INSERT INTO new_{name} SELECT unnest(from_json($rows, $shape), max_depth := 2)",
                rows=encoded[name],
                shape=_encode([columns]).decode(),
            )


def in_memory(graphs: Iterable[Graph]) -> Iterator[Tables]:
    """Each batch takes the place of the last."""
    with connected() as tables:
        for batch in in_chunks(graphs, _GRAPHS_AT_ONCE):
            tables.create()
            tables.add(batch, keep=False)
            tables.settle()
            yield tables


def write_index(graphs: Iterable[Graph], path: Path) -> int:
    def fault(cause: str) -> SemgraftError:
        fix = "Free some space, or choose another place."
        return SemgraftError(f"cannot be written ({cause})", fix, path=path)

    if path.is_file() and not _may_replace(path):
        raise InputError("already exists and is not an index", "Choose a new file.", path=path)
    # The table `about` comes last, so a draft that a killed process leaves is no index.
    with replacing(path) as draft, connected(fault, draft, STORAGE) as tables:
        tables.create()
        for batch in in_chunks(graphs, _GRAPHS_AT_ONCE):
            tables.add(batch, keep=True)
            if tables.size % _GRAPHS_IN_A_BLOCK == 0:
                tables.settle()
        tables.settle()
        tables.run(
            "CREATE TABLE about AS SELECT $format AS format, $version AS version, "
            "$graphs AS graphs, $features::VARCHAR[] AS features",
            **{"format": FORMAT, "version": VERSION, "graphs": tables.size},
            features=sorted(tables.features),
        )
        tables.run("CHECKPOINT corpus")
    return tables.size


def is_index(data: object) -> bool:
    if not isinstance(data, str | Path) or not Path(data).is_file():
        return False
    with Path(data).open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def _may_replace(path: Path) -> bool:
    if is_index(path):
        with suppress(InputError), open_index(path, any_version=True):
            return True
    return not path.stat().st_size


@contextmanager
def open_index(path: Path, any_version: bool = False) -> Iterator[Tables]:
    def fault(cause: str) -> InputError:
        fix = "Close any program that writes to it, or make it again with `semgraft index`."
        return InputError(f"cannot be read as an index ({cause})", fix, path=path)

    with connected(fault, path, "READ_ONLY") as tables:
        about = tables.run("SELECT version FROM about WHERE format = $format", format=FORMAT)
        if not about:
            raise fault("another program made it")
        if about != [(VERSION,)] and not any_version:
            raise fault(f"it has version {about[0][0]}, and this semgraft reads {VERSION}")
        [(tables.size, names)] = tables.run("SELECT graphs, features FROM about")
        tables.features = {*names}
        yield tables


@contextmanager
def connected(
    fault: Callable[[str], SemgraftError] = SemgraftError,
    file: Path | None = None,
    options: str = "READ_ONLY false",
) -> Iterator[Tables]:
    """A database that fetches no extension. Unless it writes an index, it opens no other file."""
    with closing(duckdb.connect(config=_SETTINGS)) as connection:
        # ATTACH takes no parameter.
        place = str(file.resolve()).replace("'", "''") if file else ":memory:"
        tables = Tables(connection, fault)
        tables.run(f"ATTACH '{place}' AS corpus (TYPE duckdb, {options})")
        tables.run("USE corpus; SET enable_progress_bar = false")
        if options == STORAGE:
            tables.run("SET temp_directory = $folder", folder=f"{file}.spill")
        else:
            tables.run("SET enable_external_access = false")
        yield tables


def features_of(graph: Graph, node: Node) -> dict[str, str]:
    """What a pattern can ask of a node."""
    if graph.kind != "tree":
        derived = [("lemma", lemma_of(graph, node)), ("form", graph.words(node.id).strip() or None)]
        return _as_text([*derived, *node.properties, ("label", node.label)])
    said = _as_text(node.properties)
    found: dict[str, str] = {}
    for item in f"{said.get('misc', '')}|{said.get('feats', '')}".split("|"):
        name, is_pair, value = item.partition("=")
        if is_pair:
            found[name.replace("[", "__").removesuffix("]")] = value
    if edges := graph.incoming(node.id):
        found |= _as_text([("head", edges[0].source), ("deprel", edges[0].label)])
    elif node.id in graph.tops:
        found |= {"head": "0", "deprel": "root"}
    return found | said | _as_text([("label", node.label), ("form", node.label)])


def _as_text(pairs: Iterable[tuple[str, Any]]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else _encode(value).decode()
        for name, value in pairs
        if value is not None
    }


def _rows(
    graph: Graph, number: int
) -> tuple[dict[str, Any], list[dict[str, Any]], list[dict[str, Any]]]:
    """Nodes and edges are numbered from 1 within their graph, and so are words."""
    at = {node.id: place for place, node in enumerate(graph.nodes, 1)}
    is_tree = graph.kind == "tree"
    words = {id: (place, place) for id, place in at.items()}
    if not is_tree:
        words = {id: (first + 1, last + 1) for id, (first, last) in word_ranges(graph)[1].items()}
    nodes = []
    for node in graph.nodes:
        features, (first, last) = features_of(graph, node), words.get(node.id, (None, None))
        row: dict[str, Any] = {
            name: features.pop(name) for name in NODE_COLUMNS if name in features
        }
        row |= {"graph": number, "node": at[node.id], "first": first, "last": last}
        nodes.append(row | {"top": node.id in graph.tops, "features": features})
    edges = [
        {"graph": number, "edge": place, "source": at[edge.source], "target": at[edge.target]}
        | {"label": edge.label, "features": _as_text(edge.attributes)}
        for place, edge in enumerate(graph.edges, 1)
    ]
    ends = [(edge.source, edge.target) for edge in graph.edges]
    arcs = [(words[a][0], words[b][0]) for a, b in ends if a in words and b in words]
    arcs += [(0, at[top]) for top in graph.tops if is_tree]
    degree = max(Counter(end for pair in ends for end in pair).values(), default=1)
    row = {"graph": number, "id": graph.id, "text": graph.text, "kind": graph.kind}
    row |= {"size": len(nodes), "degree": degree, "is_projective": not has_crossing(arcs)}
    return row | {"features": _metadata(graph)}, nodes, edges


def _metadata(graph: Graph) -> dict[str, str]:
    comments = (found for line in graph.origin.comments or () if (found := _COMMENT.match(line)))
    said = {found[1].replace(" ", "_"): found[2] for found in comments}
    own = [("category", graph.category or None), ("framework", graph.origin.framework or None)]
    return said | _as_text([*own, *graph.remarks.pairs(), *graph.metadata])
