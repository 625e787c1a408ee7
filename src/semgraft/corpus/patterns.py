"""Grew's request language (https://grew.fr/doc/request), read into plain values."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, cast

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput

from semgraft.errors import InputError

MAX_CHARACTERS = 100_000
MAX_CLAUSES = 60

GRAPH = "meta"
"""The name by which a key speaks of the whole graph."""

_GRAMMAR = r"""
request: (block | globals)+
block: KEYWORD "{" [_clause (";" _clause)* ";"?] "}"
globals: "global" "{" [_test (";" _test)* ";"?] "}"
_clause: node | edge | order | comparison
node: NAME structure ("|" structure)*
structure: "[" [_test ("," _test)*] "]"
edge: [NAME ":"] (NAME | STAR) (ARROW | "-[" (labels | structure_of_edge) "]->") (NAME | STAR)
labels: [CARET] _values
structure_of_edge: _edge_test ("," _edge_test)*
order: NAME RELATION NAME
comparison: _term RELATION (_term | _values)
key: _term | NAME
_term: FIELD | distance
distance: FUNCTION NAME "," NAME ")"
_test: _edge_test | present
_edge_test: test | absent
test: WORD RELATION (_values | STAR)
present: WORD
absent: "!" WORD
_values: _value ("|" _value)*
_value: WORD | STRING | REGEX | PCRE

KEYWORD: /(pattern|without|with)\b/
NAME: /[^\W\d]\w*\$?/
FIELD.2: /[^\W\d]\w*\$?\.\w+(-\w+)*(?![\w.])/
FUNCTION.2: /(length|delta)\s*\(/
WORD: /[\w@+-][\w:@.+-]*/
STRING: /"([^"\\]|\\.)*"/
REGEX.3: /re"([^"\\]|\\.)*"/
PCRE: /\/([^\/\\\n]|\\.)*\/i?/
RELATION: /<<|>>|<>|><|<=|>=|[<>=]/
ARROW: /->>?/
STAR: "*"
CARET: "^"
%ignore /\s+|%[^\n]*/
"""
_IN_WORDS = {
    "KEYWORD": "pattern, with, without",
    "NAME": "a name",
    "FIELD": "a feature such as X.lemma",
    "FUNCTION": "length(X, Y)",
    "WORD": "a word",
    "STRING": '"text"',
    "REGEX": 're"…"',
    "RELATION": "=, <>, <, <<",
    "ARROW": "->",
}
_EXAMPLE = "A request looks like: pattern { V [upos=VERB]; V -[nsubj]-> S }"
_REWRITING = re.compile(r"(commands|rule|strat|package|include|import|whether)\b")
_STRUCTURE = re.compile(r"is_(not_)?(projective|tree|forest|cyclic)")
_OCAML_GROUPS = re.compile(r"\\\||\\\(.*\\\)")


class Key(NamedTuple):
    """A feature of a node, of a named edge or of the `GRAPH`."""

    name: str
    feature: str


class Distance(NamedTuple):
    """How many words `second` stands after `first`."""

    first: str
    second: str
    signed: bool


class Regex(NamedTuple):
    source: str
    place: Token


class Test(NamedTuple):
    """The key has one of the values or, if `negated`, another. Without values: has any, or none."""

    key: Key
    values: tuple[str | Regex, ...] = ()
    negated: bool = False


class Either(NamedTuple):
    options: list[list[Test]]


class Comparison(NamedTuple):
    left: Key | Distance
    relation: str
    right: Key | Distance | float


class Order(NamedTuple):
    before: str
    after: str
    adjacent: bool


class Link(NamedTuple):
    """An edge, or a path of them. An end that is None is any node."""

    source: str | None
    target: str | None
    is_path: bool = False

    @property
    def is_edge(self) -> bool:
        """Whether a match holds the edge itself."""
        return bool(self.source and self.target) and not self.is_path


Condition = Test | Either | Comparison | Order


@dataclass
class Block:
    """The nodes and links that it brings in, and what it asks of them and of the pattern's."""

    keyword: str = "pattern"
    nodes: list[str] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)
    """An edge without a name goes by a number."""
    conditions: list[Condition] = field(default_factory=list)


class Request:
    """A `pattern` and its `filters`. A name that a filter brings in is that filter's own."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"the pattern is past the limit of {MAX_CHARACTERS:,} characters")
        self.text, self.pattern, self.filters = text, Block(), list[Block]()
        self.names: list[str] = []
        """Of the pattern's nodes and named edges, in the order of their first mention."""
        self._unnamed = 0
        items = self._parse("request").children
        blocks = [item.children for item in items if item.data == "block"]
        if sum(len(item.children) for item in items) > MAX_CLAUSES + len(blocks):
            raise InputError(f"the pattern is past the limit of {MAX_CLAUSES} clauses")
        self._read(self.pattern, [c for word, *rest in blocks if word == "pattern" for c in rest])
        for word, *clauses in blocks:
            if word != "pattern":
                self.filters.append(Block(str(word)))
                self._read(self.filters[-1], clauses)
        for item in items:
            if item.data == "globals":
                self.pattern.conditions += map(self._global, filter(None, item.children))

    def key(self, text: str) -> Key | Distance:
        """What `--by` names: `V`, `V.lemma`, `e.label`, `meta.text` or `length(V,S)`."""
        request, self.text = self.text, text
        try:
            (term,) = self._parse("key").children
            if isinstance(term, Token) and term.type == "NAME":
                return Key(self._known(self.pattern, term, term), "")
            return self._term(self.pattern, term)
        finally:
            self.text = request

    def fault(self, at: Token | int, cause: str, fix: str = "") -> InputError:
        offset = at if isinstance(at, int) else at.start_pos or 0
        start = self.text.rfind("\n", 0, offset) + 1
        line = self.text[start:].partition("\n")[0] or " "
        where = f", line {self.text.count(chr(10), 0, offset) + 1}" * ("\n" in self.text.strip())
        return InputError(f"bad pattern{where}: {cause}", fix, excerpt=line, column=offset - start)

    def _parse(self, start: str) -> Any:
        try:
            self.text.encode()
            return _parser().parse(self.text, start)
        except UnicodeError as error:
            raise self.fault(error.args[2], "this is not UTF-8") from None
        except UnexpectedInput as error:
            ended = getattr(getattr(error, "token", None), "type", "") == "$END"
            at = len(self.text.rstrip()) if ended else error.pos_in_stream or 0
            if word := _REWRITING.match(self.text, at):
                fix = "A request has pattern, with, without and global."
                raise self.fault(at, f"Grew's `{word[0]}` is not supported", fix) from None
            if isinstance(error, UnexpectedCharacters) and error.char in "'“”‘’\"":
                fix = 'Put text between two straight double quotes, as in lemma="dog".'
                raise self.fault(at, "this quotation mark opens no text", fix) from None
            accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
            terminal = _parser().get_terminal
            wanted = sorted(
                _IN_WORDS.get(n) or terminal(n).pattern.value for n in accepted - {"$END", "PCRE"}
            )
            cause = "it ends too soon" if ended else "this does not fit here"
            fix = f"Expected: {'  '.join(wanted) or 'nothing more'}"
            raise self.fault(
                at, cause, f"{fix}\n{_EXAMPLE}" if start == "request" else fix
            ) from None

    def _read(self, block: Block, clauses: list[Any]) -> None:
        """Names are declared first, as the order of clauses means nothing."""
        clauses = [*filter(None, clauses)]
        for clause in clauses:
            if clause.data == "node":
                name, *structures = clause.children
                options = [[self._test(name, t) for t in s.children if t] for s in structures]
                block.conditions.append(Either(options))
                self._declare(block, name)
            elif clause.data == "edge":
                self._edge(block, *clause.children)
        block.conditions += [self._order(block, *c.children) for c in clauses if c.data == "order"]
        for clause in clauses:
            if clause.data == "comparison":
                block.conditions.append(self._comparison(block, *clause.children))

    def _declare(self, block: Block, name: Token, link: Link | None = None) -> str:
        if name in (GRAPH, "id", "text"):
            raise self.fault(name, f"the name '{name}' is the graph's own", "Choose another.")
        is_node = name in block.nodes or name in self.pattern.nodes
        if self._link(block, name) or (link and is_node):
            raise self.fault(name, f"'{name}' names an edge and something else", "Rename one.")
        if link:
            block.links[str(name)] = link
        elif not is_node:
            block.nodes.append(str(name))
        if block is self.pattern and not is_node:
            self.names.append(str(name))
        return str(name)

    def _link(self, block: Block, name: str) -> Link | None:
        return block.links.get(name) or self.pattern.links.get(name)

    def _known(self, block: Block, name: str, at: Token) -> str:
        if name not in (GRAPH, *block.nodes, *self.pattern.nodes) and not self._link(block, name):
            fix = f"Declare it, as in `{name} []`. Lexicons are not supported."
            raise self.fault(at, f"no node or edge is called '{name}'", fix)
        return str(name)

    def _edge(
        self, block: Block, name: Token | None, source: Token, arrow: Any, target: Token
    ) -> None:
        ends = [None if end == "*" else self._declare(block, end) for end in (source, target)]
        if not any(ends):
            raise self.fault(source, "an edge needs a node at one end", "Name one, as in X -> *.")
        link = Link(ends[0], ends[1], arrow == "->>" and all(ends))
        if name and (arrow == "->>" or not all(ends)):
            raise self.fault(name, "a path, or an edge with *, takes no name", "Remove the name.")
        self._unnamed += 1
        own = self._declare(block, name, link) if name else str(self._unnamed)
        block.links[own] = link
        if isinstance(arrow, Token):
            return
        if arrow.data == "labels":
            caret, *values = arrow.children
            tests = [Test(Key(own, "label"), tuple(map(_value, values)), bool(caret))]
        else:
            tests = [self._test(own, test) for test in arrow.children]
        for (_, feature), values, _ in tests:
            if feature == "enhanced" or any(str(value).startswith("E:") for value in values):
                fix = 'A word\'s DEPS column is its feature `deps`: X [deps=re".*:nsubj.*"].'
                raise self.fault(source, "enhanced dependencies are not supported as edges", fix)
        block.conditions += tests

    def _order(self, block: Block, first: Token, relation: Token, second: Token) -> Order:
        if relation == "><" or self._link(block, first) or self._link(block, second):
            fix = "Compare the nodes at their ends, with < and <<."
            raise self.fault(relation, "the relative position of edges is not supported", fix)
        if relation not in ("<", "<<", ">", ">>"):
            fix = f"Compare their features, as in {first}.lemma {relation} {second}.lemma."
            raise self.fault(relation, "two nodes can only be ordered, with < or <<", fix)
        pair = self._declare(block, first), self._declare(block, second)
        before, after = pair if "<" in relation else pair[::-1]
        return Order(before, after, len(relation) == 1)

    def _comparison(self, block: Block, first: Any, relation: Token, *rest: Any) -> Condition:
        if relation in ("<<", ">>", "><"):
            raise self.fault(relation, f"{relation} does not compare features", "Use =, <> or <.")
        left, second = self._term(block, first), rest[0]
        if isinstance(second, Tree) or second.type == "FIELD":
            return Comparison(left, str(relation), self._term(block, second))
        if isinstance(left, Key) and relation in ("=", "<>"):
            return Test(left, tuple(map(_value, rest)), relation == "<>")
        if len(rest) > 1 or not re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?", second):
            raise self.fault(second, "one number should stand here")
        return Comparison(left, str(relation), float(second))

    def _term(self, block: Block, term: Any) -> Key | Distance:
        if isinstance(term, Tree):
            function, *names = cast(list[Token], term.children)
            for name in names:
                if name not in (*block.nodes, *self.pattern.nodes):
                    raise self.fault(name, f"no node is called '{name}'", f"Add `{name} []`.")
            return Distance(str(names[0]), str(names[1]), function.startswith("delta"))
        name, _, feature = term.partition(".")
        link = self._link(block, self._known(block, name, term))
        if link and link.source and link.target and feature in ("length", "delta"):
            return Distance(link.source, link.target, feature == "delta")
        return Key(name, feature)

    def _test(self, name: str, test: Any) -> Test:
        feature, *rest = test.children
        key = Key(str(name), str(feature).removeprefix(f"{GRAPH}."))
        if not rest:
            return Test(key, negated=test.data == "absent")
        relation, *values = rest
        if relation not in ("=", "<>"):
            fix = f"Numbers are compared in a clause of their own: X.{feature} > 0.5."
            raise self.fault(relation, "only = and <> stand here", fix)
        return Test(key, () if values == ["*"] else tuple(map(_value, values)), relation == "<>")

    def _global(self, test: Any) -> Test:
        word = test.children[0]
        if not (structure := _STRUCTURE.fullmatch(word)):
            return self._test(GRAPH, test)
        if structure[2] != "projective" or test.data != "present":
            fix = "Of a graph's structure, is_projective and is_not_projective can be asked."
            raise self.fault(word, f"Grew's `{word}` is not supported here", fix)
        return Test(Key(GRAPH, "is_projective"), ("true",), bool(structure[1]))


def _value(token: Token) -> str | Regex:
    if token.type == "STRING":
        return re.sub(r'\\(["\\])', r"\1", token[1:-1])
    if token.type == "PCRE":
        body, _, flag = token[1:].rpartition("/")
        return Regex("(?i)" * bool(flag) + body, token)
    if token.type != "REGEX":
        return str(token)
    body = token[3:-1]
    if _OCAML_GROUPS.search(body):
        # Grew's own dialect: \( \| \) are the operators, and ( | ) plain characters.
        swapped = {"(": r"\(", "|": r"\|", ")": r"\)"}
        swapped |= {escaped: bare for bare, escaped in swapped.items()}
        body = re.sub(r"\[.[^]]*\]|\\?.", lambda part: swapped.get(part[0], part[0]), body)
    return Regex(body, token)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["request", "key"])
