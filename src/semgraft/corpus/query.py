"""A request as SQL. The pattern is a join, `with` a semi-join and `without` an anti-join.

Each name stands for a relation of candidates, in a window of graphs. They are joined along a
spanning tree, and a sum over that tree bounds the join's size before it is run. Users' strings
reach the database only as parameters.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count, islice, pairwise, starmap
from typing import NamedTuple

from semgraft.corpus.database import CARRIED, NODE_COLUMNS, Row, Tables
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
from semgraft.errors import InputError, SemgraftError, log
from semgraft.graph import Graph

MAX_CANDIDATES = 5_000_000
"""The most ways in which a pattern may have to be tried on one graph."""

_FIRST_WINDOW, _LARGEST_WINDOW, _GROWTH = 4000, 256_000, 8
_WINDOW = "graph BETWEEN $first AND $last"

# What a key's feature is in each table, where it is not in `features`. No pattern can write a `#`.
_GRAPH = {"": "id", "id": "id", "sent_id": "id", "text": "text"}
_GRAPH |= {"is_projective": "is_projective::VARCHAR"}
_EDGE = {"": "label", "label": "label", "#": "edge"}
_EDGE |= {"#source": "source", "#target": "target"}
_EDGE |= {part: f"nullif(split_part(label, ':', {part}), '')" for part in "12"}
_NOT_CARRIED = {*NODE_COLUMNS} - {*CARRIED}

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

    @property
    def sql(self) -> str:
        return f"{self.own} = {self.others}"


class Query:
    """The matches of a request in a corpus, each with the values of some keys."""

    def __init__(
        self,
        request: Request,
        corpus: Callable[[], Iterator[Tables]],
        keys: Iterable[Key | Distance] = (),
    ) -> None:
        self.parameters: dict[str, object] = {}
        self._names: dict[object, str] = {}
        self.fresh = map("c{}".format, count())
        """Names for columns."""
        self._request, self._corpus, self._regexes = request, corpus, list[Regex]()
        pattern = _Join(self, request.pattern, None)
        self._joins = [pattern, *(_Join(self, block, pattern) for block in request.filters)]
        self._values = [f"{pattern.term(key)} AS k{number}" for number, key in enumerate(keys)]
        bound = [*request.pattern.nodes, *pattern.edges]
        self._identity = ["graph", *(pattern.column(name, "#") for name in bound)]

    def rows(self, limit: int | None) -> Iterator[Row]:
        """In order, each match's graph as its id and text, and then the keys."""
        for tables, batch in self._batches(self._in_order(limit)):
            texts = tables.look_up((row[0] for row in batch), "id, text")
            yield from (texts[row[0]] + row[1:] for row in batch)

    def matches(self, limit: int) -> Iterator[tuple[Graph, Row]]:
        for tables, batch in self._batches(self._in_order(limit)):
            numbers = sorted({row[0] for row in batch})
            graphs = dict(zip(numbers, tables.graphs(numbers), strict=True))
            yield from ((graphs[row[0]], row[1:]) for row in batch)

    def counts(self) -> Iterator[Row]:
        """The keys and a count. The same keys may come again."""
        for _, batch in self._batches(f"{self._select(*self._values, 'count(*)')} GROUP BY ALL"):
            yield from batch

    def graphs(self) -> Iterator[Graph]:
        for tables, batch in self._batches(f"{self._select('DISTINCT graph')} ORDER BY graph"):
            yield from tables.graphs([number for (number,) in batch])

    def parameter(self, value: object) -> str:
        if isinstance(value, Regex):
            self._regexes.append(value)
            value = value.source
        name = self._names.setdefault(value, f"p{len(self._names)}")
        self.parameters[name] = value
        return f"${name}"

    def _select(self, *columns: str) -> str:
        pattern, *filters = self._joins
        kept = "".join(join.filter(self._identity) for join in filters)
        found = pattern.joined(pattern.parts())
        return f"WITH found AS ({found}) SELECT {', '.join(columns)} FROM found{kept}"

    def _in_order(self, limit: int | None) -> str:
        sql = f"{self._select('graph', *self._values)} ORDER BY {', '.join(self._identity)}"
        return f"{sql} LIMIT {limit:d}" if limit else sql

    def _batches(self, sql: str) -> Iterator[tuple[Tables, list[Row]]]:
        known = {"form", "label"}
        for tables in self._corpus():
            self._check_regexes(tables)
            yield from ((tables, batch) for batch in self._by_window(tables, sql))
            known |= tables.features
        asked = {f for join in self._joins for name in join.block.nodes for f in join.columns[name]}
        listed = " ".join(sorted(known))
        for feature in sorted(asked - known - {"", "#", "#first", "#last", "__id__"}):
            log.warning("no node has the feature %s; some have %s", feature, listed)

    def _check_regexes(self, tables: Tables) -> None:
        for regex in self._regexes:
            try:
                tables.run("SELECT regexp_full_match('', $regex)", regex=regex.source)
            except SemgraftError as error:
                cause = str(error.__cause__).splitlines()[0].partition("Error: ")[2]
                fix = "Regular expressions are RE2's: no look-around and no back-references."
                raise self._request.fault(regex.place, cause, fix) from None

    def _by_window(self, tables: Tables, sql: str) -> Iterator[list[Row]]:
        """Windows grow, so that first rows come soon, and shrink for good if memory runs out."""
        first, size, largest = 1, _FIRST_WINDOW, _LARGEST_WINDOW
        while first <= tables.size:
            window = {"first": first, "last": first + size - 1}
            batches = tables.stream(sql, self.parameters | window)
            try:
                for join in self._joins:
                    join.refuse_explosion(tables, window)
                started = [*islice(batches, 1)]
            except MemoryError:
                if size == 1:
                    raise _too_many(tables, first, "more matches than fit in memory") from None
                size = largest = max(1, min(size, tables.size) // _GROWTH)
                continue
            yield from chain(started, batches)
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
        return owner.columns[name].setdefault(feature, next(self.query.fresh))

    def term(self, term: Key | Distance) -> str:
        if isinstance(term, Key):
            return self.column(*term)
        delta = f"({self.column(term.second, '#first')} - {self.column(term.first, '#first')})"
        return delta if term.signed else f"abs{delta}"

    def parts(self) -> list[str]:
        """The relations to join, in order. A node that an edge can speak for has none."""
        guests: dict[str, dict[str, str]] = {tie.name: {} for tie in self.tree}
        for before, tie in pairwise(self.tree):
            is_far_end = tie.name in self.block.nodes
            link, node = (before.name, tie.name) if is_far_end else (tie.name, before.name)
            if (
                tie.other == before.name
                and (is_far_end or before.other == GRAPH)
                and link in {*self.edges} - self.rooted
                and _NOT_CARRIED.isdisjoint(self.columns[node])
                and guests.pop(node, None) is not None
            ):
                guests[link][node] = "source" if self.block.links[link].source == node else "target"
        uses_graph = not self.outer and (self.columns[GRAPH] or not guests)
        return [self.relation(GRAPH)] * bool(uses_graph) + [*starmap(self.relation, guests.items())]

    def joined(self, parts: list[str]) -> str:
        joined = parts[0] + "".join(f" JOIN {part} USING (graph)" for part in parts[1:])
        for name, own, _, others in self.ties:
            if not self._binds(name):
                rows = f"(SELECT graph AS host, {own} FROM {self.relation(name)})"
                joined += f" SEMI JOIN {rows} ON host = graph AND {own} = {others}"
        equal = [t.sql for t in self.ties if self._binds(t.name) and self._binds(t.other)]
        return f"FROM {joined} WHERE {_all(self.shared + equal)}"

    def filter(self, identity: list[str]) -> str:
        """The join that sifts what was `found`. A single relation is set against it directly."""
        join, parts = " SEMI JOIN" if self.block.keyword == "with" else " ANTI JOIN", self.parts()
        alone = parts + [self.relation(name) for name in self.block.links if not self._binds(name)]
        if len(alone) == 1:
            conditions = ["host = graph", *self.shared, *(tie.sql for tie in self.ties)]
            return f"{join} (SELECT * RENAME (graph AS host) FROM {alone[0]}) ON {_all(conditions)}"
        listed = ", ".join(identity)
        extended = self.joined(["found", *parts])
        return f"{join} (SELECT DISTINCT {listed} {extended}) USING ({listed})"

    def relation(self, name: str, guests: Mapping[str, str] = {}) -> str:
        """A name's candidates, with the columns that are asked of them and of the `guests`."""
        if self.outer and name not in self.names:
            return self.outer.relation(name)
        link, rooted = self.block.links.get(name), name in self.rooted
        table, known = _ROOTED_NODES if rooted else "nodes", _node("", "node")
        if name == GRAPH:
            table, known = "graphs", _GRAPH
        elif link:
            table, known = _ROOTED_EDGES if rooted else "edges", _EDGE
            table = self._paths(link.source) if link.is_path and link.source else table
        columns, conditions = "", []
        for each, end in {name: "", **guests}.items():
            known, rest = (_node(f"{end}_", end), f"{end}_features") if end else (known, "features")
            for feature, column in self.columns[each].items():
                value = known.get(feature) or f"{rest}[{self.query.parameter(feature)}]"
                columns += f", {value} AS {column}"
            conditions += self.own[each]
        rows = f"SELECT graph{columns} FROM {table} WHERE {_WINDOW}"
        return f"(FROM ({rows}) WHERE {_all(conditions)})"

    def refuse_explosion(self, tables: Tables, window: dict[str, int]) -> None:
        """A graph's size and degree clear most patterns. For others, the candidates are counted."""
        steps = [(join, tie) for join in (self.outer, self) if join for tie in join.tree]
        steps = [(join, tie) for join, tie in steps if join._widens(tie)]
        by_edge = sum(tie.name in join.edges for join, tie in steps)
        free = sum(tie.other not in join.block.links for join, tie in steps) - by_edge
        safe = int(MAX_CANDIDATES ** (1 / max(1, free + by_edge)))
        rough = f"(size > {safe} OR degree > {safe})"
        rough += f" AND pow(size, {free}) * pow(degree, {by_edge}) > {MAX_CANDIDATES}"
        if not tables.run(f"SELECT 1 FROM graphs WHERE {_WINDOW} AND {rough} LIMIT 1", **window):
            return
        ways = f"SELECT graph, ways FROM {self._ways(GRAPH, [tie for _, tie in steps])}"
        sql = f"{ways} WHERE ways > {MAX_CANDIDATES} ORDER BY graph LIMIT 1"
        for number, found in tables.run(sql, **self.query.parameters, **window):
            said = f"up to {found:.2g} ways to match it, past the limit of {MAX_CANDIDATES:,}"
            raise _too_many(tables, number, said)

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
        if negated and feature == "label" and name in self.block.links:
            column = f"coalesce({column}, '')"  # An edge with no label is not `a`, either.
        regexes = [value for value in values if isinstance(value, Regex)]
        options = [f"regexp_full_match({column}, {parameter(regex)})" for regex in regexes]
        if words := [parameter(value) for value in values if isinstance(value, str)]:
            options.append(f"{column} IN ({', '.join(words)})")
        return f"{'NOT ' * negated}({' OR '.join(options)})"


def _too_many(tables: Tables, graph: int, what: str) -> InputError:
    [(name, text)] = tables.look_up([graph], "id, text").values()
    fix = "Join the pattern's nodes by edges, or give them features."
    return InputError(f"the pattern would explode: graph {name} has {what}", fix, excerpt=text)


def _all(conditions: list[str]) -> str:
    return f"({' AND '.join(conditions) or 'true'})"


def _node(prefix: str, number: str) -> dict[str, str]:
    """A node's features in the table of nodes, or with a prefix in that of edges."""
    known = {name: f"{prefix}{name}" for name in NODE_COLUMNS}
    known |= {f"#{name}": f'"{prefix}{name}"' for name in ("first", "last")}
    shown = f"coalesce({prefix}form, {prefix}label)"
    return known | {"": shown, "#": number, "__id__": f"{number}::VARCHAR"}
