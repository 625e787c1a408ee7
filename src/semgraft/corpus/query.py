"""A request as SQL. The pattern is a join, `with` a semi-join and `without` an anti-join.

Each name stands for a relation of candidates, in a window of graphs. They are joined along a
spanning tree, and a sum over that tree bounds the join's size before it is run. Users' strings
reach the database only as parameters.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import duckdb

from semgraft.corpus.database import NODE_COLUMNS, Tables
from semgraft.corpus.patterns import (
    GRAPH,
    Block,
    Condition,
    Distance,
    Either,
    Key,
    Order,
    Regex,
    Request,
    Test,
)
from semgraft.errors import InputError

MAX_CANDIDATES = 5_000_000
"""The most ways in which a pattern may have to be tried on one graph."""

_FIRST_WINDOW, _LARGEST_WINDOW, _GROWTH, _ROWS_AT_ONCE = 2048, 131_072, 8, 10_000
_NARROW_IT = "Join the pattern's nodes by edges, or give them features."
_WINDOW = "graph BETWEEN $first AND $last"

# What a key's feature is in each table, where it is not in `features`. No pattern can write a `#`.
_GRAPH = {"id": "id", "sent_id": "id", "text": "text", "is_projective": "is_projective::VARCHAR"}
_NODE = {name: name for name in NODE_COLUMNS} | {"#first": '"first"', "#last": '"last"'}
_NODE |= {"": "coalesce(form, label)", "#": "node", "__id__": "node::VARCHAR"}
_EDGE = {"": "label", "label": "coalesce(label, '')", "#": "edge"}
_EDGE |= {"#source": "source", "#target": "target"}
_EDGE |= {part: f"nullif(split_part(label, ':', {part}), '')" for part in "12"}

# Grew hangs a tree from an extra node. Here it exists only for an edge that is asked to be `root`.
_ROOTED_NODES = """(FROM nodes UNION ALL BY NAME SELECT graph, 0 AS node, 0 AS "first", 0 AS "last",
    '__0__' AS form FROM graphs WHERE kind = 'tree')"""
_ROOTED_EDGES = """(FROM edges UNION ALL BY NAME SELECT graph, -node AS edge, 0 AS source,
    node AS target, deprel AS label FROM nodes WHERE head = '0')"""


class _Tie(NamedTuple):
    """An equality by which `name` is joined to `other`."""

    name: str
    own: str
    other: str
    others: str


class Query:
    """The matches of a request, each with the values of some keys."""

    def __init__(self, request: Request, keys: Sequence[Key | Distance] = ()) -> None:
        self._parameters: dict[str, object] = {}
        self._names: dict[object, str] = {}
        self._columns: dict[tuple[int, Key], str] = {}
        self._request, self._regexes = request, list[Regex]()
        pattern = _Join(self, request.pattern, None)
        self._joins = [pattern, *(_Join(self, block, pattern) for block in request.filters)]
        self._values = [f"{pattern.term(key)} AS k{number}" for number, key in enumerate(keys)]
        bound = [*request.pattern.nodes, *pattern.edges]
        self._identity = ["graph", *(pattern.column(name, "#") for name in bound)]
        self.features = {key.feature for join in self._joins for key in join.node_keys()} - {""}
        """The features of nodes that it reads."""

    def matches(self, tables: Tables, limit: int | None) -> Iterator[list[tuple[Any, ...]]]:
        """Batches of rows in order: the graph's number, then the keys."""
        order = ", ".join(self._identity)
        sql = f"{self._select('graph', *self._values)} ORDER BY {order}"
        return self._rows(tables, sql + f" LIMIT {min(limit, 2**62):d}" if limit else sql)

    def counts(self, tables: Tables) -> Iterator[list[tuple[Any, ...]]]:
        """Batches of rows of the keys and a count. The same keys may come again."""
        return self._rows(tables, f"{self._select(*self._values, 'count(*)')} GROUP BY ALL")

    def graphs(self, tables: Tables) -> Iterator[list[tuple[Any, ...]]]:
        return self._rows(tables, f"{self._select('DISTINCT graph')} ORDER BY graph")

    def check(self, tables: Tables) -> None:
        """Refuse a regular expression that the database cannot read."""
        for regex in self._regexes:
            try:
                tables.run("SELECT regexp_full_match('', $regex)", {"regex": regex.source})
            except duckdb.InvalidInputException as error:
                cause = str(error).splitlines()[0].partition("Error: ")[2]
                fix = "Regular expressions are RE2's: no look-around and no back-references."
                raise self._request.fault(regex.place, cause, fix) from None

    def parameter(self, value: object) -> str:
        if isinstance(value, Regex):
            self._regexes.append(value)
            value = value.source
        name = self._names.setdefault(value, f"p{len(self._names)}")
        self._parameters[name] = value
        return f"${name}"

    def new_column(self, owner: _Join, key: Key) -> str:
        return self._columns.setdefault((id(owner), key), f"c{len(self._columns)}")

    def _select(self, *columns: str) -> str:
        pattern, *filters = self._joins
        identity = ", ".join(self._identity)
        kept = "".join(
            f" {'SEMI' if join.block.keyword == 'with' else 'ANTI'} JOIN "
            f"(SELECT DISTINCT {identity} {join.sql('found')}) USING ({identity})"
            for join in filters
        )
        found = f"{'MATERIALIZED' if filters else ''} ({pattern.sql(pattern.relation(GRAPH))})"
        return f"WITH found AS {found} SELECT {', '.join(columns)} FROM found{kept}"

    def _rows(self, tables: Tables, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        """Windows grow, so that first rows come soon, and shrink for good if memory runs out."""
        first, size, largest = 1, _FIRST_WINDOW, _LARGEST_WINDOW
        while first <= tables.size:
            parameters = self._parameters | {"first": first, "last": first + size - 1}
            try:
                for join in self._joins:
                    join.refuse_explosion(tables, parameters)
                found = tables.run(sql, parameters)
                rows = found.fetchmany(_ROWS_AT_ONCE)
            except duckdb.OutOfMemoryException:
                if size == 1:
                    ((name, text),) = tables.look_up([first], "id, text").values()
                    cause = f"the matches in graph {name} do not fit in memory"
                    raise InputError(cause, _NARROW_IT, excerpt=text) from None
                size = largest = max(1, min(size, tables.size) // _GROWTH)
                continue
            while rows:
                yield rows
                rows = found.fetchmany(_ROWS_AT_ONCE)
            first, size = first + size, min(largest, size * _GROWTH)


class _Join:
    """One block. A filter's join starts from the matches of the `outer` pattern."""

    def __init__(self, query: Query, block: Block, outer: _Join | None) -> None:
        self.query, self.block, self.outer = query, block, outer
        self.edges = [name for name, link in block.links.items() if link.is_edge]
        self.names = [*block.nodes, *block.links] + [GRAPH] * (outer is None)
        self.columns: dict[str, dict[str, str]] = {name: {} for name in self.names}
        self.own: dict[str, list[str]] = {name: [] for name in self.names}
        """For each name, the conditions that need no other."""
        self.shared: list[str] = []
        self.ties: list[_Tie] = []
        self.rooted: set[str | None] = set()
        self._mentioned: set[str] = set()
        for condition in block.conditions:
            self._mentioned = set()
            sql = self._condition(condition)
            name = self._mentioned.pop() if len(self._mentioned) == 1 else ""
            self.own.get(name, self.shared).append(sql)
        for name, link in block.links.items():
            for end, node in (("#source", link.source), ("#target", link.target)):
                if node:
                    self._tie(name, self.column(name, end), node, self.column(node, "#"))
        distinct = [
            n for n in (*(outer.block.nodes if outer else ()), *block.nodes) if n[-1] != "$"
        ]
        self.shared += [
            f"{self.column(name, '#')} <> {self.column(other, '#')}"
            for at, name in enumerate(distinct)
            for other in distinct[:at]
            if name in block.nodes
        ]
        self.tree = self._spanning_tree()

    def column(self, name: str, feature: str) -> str:
        self._mentioned.add(name)
        owner = self.outer if self.outer and name not in self.names else self
        column = self.query.new_column(owner, Key(name, feature))
        return owner.columns[name].setdefault(feature, column)

    def term(self, term: Key | Distance) -> str:
        if isinstance(term, Key):
            return self.column(*term)
        delta = f"({self.column(term.second, '#first')} - {self.column(term.first, '#first')})"
        return delta if term.signed else f"abs{delta}"

    def node_keys(self) -> list[Key]:
        asked = (Key(name, feature) for name in self.block.nodes for feature in self.columns[name])
        return [key for key in asked if not key.feature.startswith(("#", "__id__"))]

    def sql(self, start: str) -> str:
        """The FROM and WHERE of its matches. An edge with `*` binds nothing."""
        joined = "".join(f" JOIN {self.relation(tie.name)} USING (graph)" for tie in self.tree)
        tree = {tie.name for tie in self.tree}
        for name, own, _, others in self.ties:
            if name in self.block.links and name not in tree:
                rows = f"(SELECT graph AS host, {own} FROM {self.relation(name)})"
                joined += f" SEMI JOIN {rows} ON host = graph AND {own} = {others}"
        equal = [
            f"{t.own} = {t.others}" for t in self.ties if t.name in tree and self._binds(t.other)
        ]
        return f"FROM {start}{joined} WHERE {_all(self.shared + equal)}"

    def relation(self, name: str) -> str:
        """A name's candidates, with the columns that are asked of them."""
        if self.outer and name not in self.names:
            return self.outer.relation(name)
        link, rooted = self.block.links.get(name), name in self.rooted
        table, known = _ROOTED_NODES if rooted else "nodes", _NODE
        if name == GRAPH:
            table, known = "graphs", _GRAPH | {"": "id"}
        elif link:
            table, known = _ROOTED_EDGES if rooted else "edges", _EDGE
            table = self._paths(link.source) if link.is_path and link.source else table
        columns = "".join(
            f", {known.get(feature) or f'features[{self.query.parameter(feature)}]'} AS {column}"
            for feature, column in self.columns[name].items()
        )
        rows = f"SELECT graph{columns} FROM {table} WHERE {_WINDOW}"
        return f"(FROM ({rows}) WHERE {_all(self.own[name])})"

    def refuse_explosion(self, tables: Tables, parameters: dict[str, object]) -> None:
        """A graph's size and degree clear most patterns. For others, the candidates are counted."""
        steps = [(join, tie) for join in (self.outer, self) if join for tie in join.tree]
        steps = [(join, tie) for join, tie in steps if join._widens(tie)]
        by_edge = sum(tie.name in join.edges for join, tie in steps)
        free = sum(tie.other not in join.block.links for join, tie in steps) - by_edge
        rough = f"pow(size, {free}) * pow(degree, {by_edge}) > {MAX_CANDIDATES}"
        if not tables.run(
            f"SELECT 1 FROM graphs WHERE {_WINDOW} AND {rough} LIMIT 1", parameters
        ).fetchall():
            return
        ways = f"SELECT graph, ways FROM {self._ways(GRAPH, [tie for _, tie in steps])}"
        sql = f"{ways} WHERE ways > {MAX_CANDIDATES} ORDER BY graph LIMIT 1"
        for number, count in tables.run(sql, self.query._parameters | parameters).fetchall():
            ((name, text),) = tables.look_up([number], "id, text").values()
            cause = (
                f"the pattern would explode: graph {name} has up to {count:.2g} ways to match it, "
                f"past the limit of {MAX_CANDIDATES:,}"
            )
            raise InputError(cause, _NARROW_IT, excerpt=text)

    def _ways(self, name: str, tree: list[_Tie]) -> str:
        """Each candidate with its `ways`: the product, over its branches, of their sums."""
        factors, joined = ["1.0::DOUBLE"], ""
        for at, tie in enumerate(tie for tie in tree if tie.other == name):
            sums = f"SELECT graph AS g{at}, {tie.own} AS t{at}, sum(ways) AS w{at}"
            joined += f" LEFT JOIN ({sums} FROM {self._ways(tie.name, tree)} GROUP BY g{at}, t{at})"
            joined += f" ON g{at} = graph AND t{at} = {tie.others}"
            # A link's far node is joined at once. Other branches may come after what they rule out.
            is_link = any(name in join.block.links for join in (self.outer, self) if join)
            factors.append(f"greatest(w{at}, {0 if is_link else 1})")
        return (
            f"(SELECT own.*, {' * '.join(factors)} AS ways FROM {self.relation(name)} own{joined})"
        )

    def _widens(self, tie: _Tie) -> bool:
        """An edge between two nodes that are bound already only narrows the matches."""
        return tie.name in self.block.nodes or any(each.other == tie.name for each in self.tree)

    def _binds(self, name: str) -> bool:
        link = self.block.links.get(name)
        return link is None or bool(link.source and link.target)

    def _spanning_tree(self) -> list[_Tie]:
        """Next comes the name with most ties to those that are bound, or else the choosiest."""
        left = [name for name in self.names if name != GRAPH and self._binds(name)]
        tree: list[_Tie] = []
        while left:
            ties = [tie for tie in self.ties if tie.other not in left and self._binds(tie.other)]
            ties.sort(key=lambda tie: tie.other not in self.block.links)
            tied = {name: [tie for tie in ties if tie.name == name] for name in left}
            name = max(left, key=lambda n: (len(tied[n]), n in self.block.nodes, len(self.own[n])))
            tree.append(tied[name][0] if tied[name] else _Tie(name, "graph", GRAPH, "graph"))
            left.remove(name)
        return tree

    def _paths(self, source: str) -> str:
        start = f"(SELECT graph, {self.column(source, '#')} AS source FROM {self.relation(source)})"
        edges = f"(FROM edges WHERE {_WINDOW})"
        return f"""(WITH RECURSIVE paths AS (
            SELECT graph, source, target FROM {edges} SEMI JOIN {start} USING (graph, source)
            UNION SELECT p.graph, p.source, e.target
            FROM paths p JOIN {edges} e ON e.graph = p.graph AND e.source = p.target) FROM paths)"""

    def _tie(self, name: str, own: str, other: str, others: str) -> None:
        self.ties += [_Tie(name, own, other, others), _Tie(other, others, name, own)]

    def _condition(self, condition: Condition) -> str:
        if isinstance(condition, Test):
            return self._test(condition)
        if isinstance(condition, Either):
            options = (_all([*map(self._test, tests)]) for tests in condition.options)
            return f"({' OR '.join(options)})"
        if isinstance(condition, Order):
            before, after, adjacent = condition
            end, start = self.column(before, "#last"), self.column(after, "#first")
            if not adjacent:
                return f"{end} < {start}"
            self._tie(before, f"{end} + 1", after, start)
            return f"{end} + 1 = {start}"
        left, relation, right = condition
        first = self.term(left)
        second = self.query.parameter(right) if isinstance(right, float) else self.term(right)
        if relation in ("=", "<>") and isinstance(left, Key) and isinstance(right, Key):
            return f"{first} {relation} {second}"
        return f"TRY_CAST({first} AS DOUBLE) {relation} TRY_CAST({second} AS DOUBLE)"

    def _test(self, test: Test) -> str:
        (name, feature), values, negated = test
        column, parameter = self.column(name, feature), self.query.parameter
        if not values:
            return f"{column} IS {'' if negated else 'NOT '}NULL"
        if (
            name in self.block.links
            and feature in ("label", "1")
            and "root" in values
            and not negated
        ):
            self.rooted |= {name, self.block.links[name].source}
        regexes = [value for value in values if isinstance(value, Regex)]
        options = [f"regexp_full_match({column}, {parameter(regex)})" for regex in regexes]
        if words := [parameter(value) for value in values if isinstance(value, str)]:
            options.append(f"{column} IN ({', '.join(words)})")
        return f"{'NOT ' * negated}({' OR '.join(options)})"


def _all(conditions: list[str]) -> str:
    return f"({' AND '.join(conditions) or 'true'})"
