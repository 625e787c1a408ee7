"""First-order formulas, and their notations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

Term = str
"""A variable, whose first letter is its sort, or `#` and a constant."""

NOW = "#now"
_SPELLED_OUT = 12
"""Greater numerals are written as relations, for n things take n² inequalities."""


class Symbol(NamedTuple):
    lemma: str
    pos: str = ""
    """Empty for the logic's own symbols, such as `arg1`, which mean the same in every world."""
    frame: tuple[str, ...] = ()
    """What it is relative to: `former.student_n` says nothing of `student_n`."""

    def __str__(self) -> str:
        return ".".join([*self.frame, f"{self.lemma}_{self.pos}" if self.pos else self.lemma])


class Atom(Struct, frozen=True):
    symbol: Symbol
    terms: tuple[Term, ...]
    world: tuple[Term, ...] = ()
    """One more argument, in what is only believed, wanted or possible."""

    @property
    def signature(self) -> tuple[Symbol, int, bool]:
        return self.symbol, len(self.terms), bool(self.world)


class Not(Struct, frozen=True):
    body: Formula


class And(Struct, frozen=True):
    parts: tuple[Formula, ...]


class Or(Struct, frozen=True):
    parts: tuple[Formula, ...]


class Exists(Struct, frozen=True):
    variables: tuple[Term, ...]
    body: Formula


class Every(Struct, frozen=True):
    """With no variables, a plain implication."""

    variables: tuple[Term, ...]
    condition: Formula
    body: Formula


class Count(Struct, frozen=True):
    """A relation between the sets of the things of which `first` and `second` hold."""

    relation: str
    number: int
    variable: Term
    first: Formula
    second: Formula


Formula = Atom | Not | And | Or | Exists | Every | Count
TRUE, FALSE = And(()), Or(())
EQUAL = Symbol("=")


def atom(name: str, *terms: Term) -> Atom:
    return Atom(Symbol(name), terms)


def opened(formula: Formula) -> tuple[tuple[Term, ...], Formula]:
    """Its outermost existential variables, and the rest."""
    return (formula.variables, formula.body) if isinstance(formula, Exists) else ((), formula)


def both(*formulas: Formula, some: Iterable[Term] = ()) -> Formula:
    """A conjunction about `some` things. Existentials move out, to bind later pronouns."""
    variables, parts = list(some), list[Formula]()
    for inner, body in map(opened, formulas):
        variables += inner
        parts += body.parts if isinstance(body, And) else [body]
    parts = list(dict.fromkeys(parts))
    whole = parts[0] if len(parts) == 1 else And(tuple(parts))
    return Exists(tuple(variables), whole) if variables else whole


def every(variables: Iterable[Term], condition: Formula, body: Formula) -> Every:
    """What the condition says to exist is universal, as in a donkey sentence."""
    inner, condition = opened(condition)
    return Every((*variables, *inner), condition, body)


def children(formula: Formula) -> tuple[Formula, ...]:
    match formula:
        case And(parts) | Or(parts):
            return parts
        case Not(body) | Exists(_, body):
            return (body,)
        case Every(_, first, second) | Count(_, _, _, first, second):
            return first, second
    return ()


def atoms(formula: Formula, positive: bool = True) -> Iterator[tuple[Atom, bool]]:
    """Each atom, and whether it is under an even number of negations and conditions."""
    if isinstance(formula, Atom):
        yield formula, positive
    for place, child in enumerate(children(formula)):
        flips = isinstance(formula, Not) or (isinstance(formula, Every) and place == 0)
        yield from atoms(child, positive != flips)


def free(formula: Formula) -> set[Term]:
    """Its free variables."""
    if isinstance(formula, Atom):
        return {term for term in formula.terms + formula.world if term[0] != "#"}
    found = set[Term]().union(*map(free, children(formula)))
    if isinstance(formula, Count):
        return found - {formula.variable}
    return found.difference(formula.variables) if isinstance(formula, Exists | Every) else found


def rebuilt(formula: Formula, parts: Iterable[Formula]) -> Formula:
    """The same connective or quantifier over other children."""
    match formula:
        case And() | Or():
            return type(formula)(tuple(parts))
        case Every(variables):
            return Every(variables, *parts)
        case Count(relation, number, variable):
            return Count(relation, number, variable, *parts)
    return replace(formula, body=next(iter(parts)))


def substitute(formula: Formula, old: Term, new: Term) -> Formula:
    """`old` is free, and `new` is bound nowhere inside."""
    if isinstance(formula, Atom):
        return replace(formula, terms=tuple(new if term == old else term for term in formula.terms))
    return rebuilt(formula, (substitute(child, old, new) for child in children(formula)))


def shape(formula: Formula) -> str:
    """What readings of a sentence share if they differ only in the order of what commutes."""
    if isinstance(formula, Atom):
        terms = (term.partition(".")[0] for term in formula.terms)
        return f"{formula.symbol}({','.join(terms)}){len(formula.world)}"
    while isinstance(formula, Every) and isinstance(inner := formula.body, Every):
        formula = Every((), both(formula.condition, inner.condition), inner.body)
    parts = list(map(shape, children(formula)))
    parts = sorted(parts) if isinstance(formula, And | Or) else parts
    return f"{getattr(formula, 'relation', type(formula).__name__)}({','.join(parts)})"


_TEMPLATES = {
    # fol, smt, tptp
    "atom": ("{}({})", "({} {})", "{}({})"),
    "comma": (", ", " ", ","),
    "equal": ("({} = {})", "(= {} {})", "({} = {})"),
    "not": ("¬{}", "(not {})", "~ {}"),
    "And": ("({})", "(and {})", "({})"),
    "And joint": (" ∧ ", " ", " & "),
    "And empty": ("⊤", "true", "$true"),
    "Or": ("({})", "(or {})", "({})"),
    "Or joint": (" ∨ ", " ", " | "),
    "Or empty": ("⊥", "false", "$false"),
    "implies": ("({} → {})", "(=> {} {})", "({} => {})"),
    "variable": ("{}", "({} U)", "{}"),
    "variable joint": (" ", " ", ","),
    "exists": ("∃{} {}", "(exists ({}) {})", "(? [{}] : {})"),
    "forall": ("∀{} {}", "(forall ({}) {})", "(! [{}] : {})"),
}
NOTATIONS = ["fol", "smt", "tptp"]


class Writer:
    """Writes formulas, and gives each symbol and term the same name in all of them.

    A name for a prover has only ASCII letters, digits and `_`, and so can be nothing but a name.
    """

    def __init__(self, to: str = "fol") -> None:
        self.to = to
        self.templates = {name: each[NOTATIONS.index(to)] for name, each in _TEMPLATES.items()}
        self.names: dict[object, str] = {}
        self.declarations = ["(declare-sort U 0)"]
        self._numbers: dict[str, int] = {}

    def line(self, formula: Formula, name: str = "reading") -> str:
        """A formula that stands alone: for SMT-LIB, with its declarations."""
        text = self.write(formula)
        if self.to == "smt":
            return " ".join([*self.declarations, f"(assert {text})"])
        return f"fof({name}, axiom, {text})." if self.to == "tptp" else text

    def write(self, formula: Formula) -> str:
        how = self.templates
        match formula:
            case Atom(symbol, terms, world):
                arguments = list(map(self.term, terms + world))
                if symbol == EQUAL:
                    return how["equal"].format(*arguments)
                return how["atom"].format(self.predicate(formula), how["comma"].join(arguments))
            case Not(body):
                return how["not"].format(self.write(body))
            case And(parts) | Or(parts):
                kind = type(formula).__name__
                text = how[f"{kind} joint"].join(map(self.write, parts))
                return how[kind].format(text) if parts else how[f"{kind} empty"]
            case Exists(variables, body):
                bound, text = self.bind(variables), self.write(body)
                return how["exists"].format(bound, self.hinted(text, variables, body))
            case Every((), condition, body):
                return how["implies"].format(self.write(condition), self.write(body))
            case Every(variables, condition, body):
                bound, text = self.bind(variables), self.write(Every((), condition, body))
                return how["forall"].format(bound, self.hinted(text, variables, condition))
        return self.count(formula)

    def hinted(self, text: str, variables: Sequence[Term], guard: Formula) -> str:
        """A quantifier's body. A prover may add what it knows of the `guard`."""
        return text

    def count(self, formula: Count) -> str:
        if self.to != "fol":
            return self.write(_first_order(formula))
        name, relation = self.bind([formula.variable]), formula.relation
        if sign := {"at_least": "≥", "exactly": "="}.get(relation):
            return f"∃{sign}{formula.number} {name} {self.write(And(children(formula)))}"
        sets = (f"{{{name} | {self.write(each)}}}" for each in children(formula))
        return f"{relation}{f'_{formula.number}' * bool(formula.number)}({', '.join(sets)})"

    def bind(self, variables: Iterable[Term]) -> str:
        names = map(self.templates["variable"].format, map(self._variable, variables))
        return self.templates["variable joint"].join(names)

    def term(self, term: Term) -> str:
        if term not in self.names:
            name = self.name(term, term[1:], "c") if term[0] == "#" else self._variable(term)
            self.declarations.append(f"(declare-const {name} U)")
        return self.names[term]

    def predicate(self, one: Atom) -> str:
        if one.signature not in self.names:
            name = self.name(one.signature, str(one.symbol), "p")
            sorts = " ".join("U" * len(one.terms + one.world))
            self.declarations.append(f"(declare-fun {name} ({sorts}) Bool)")
        return self.names[one.signature]

    def _variable(self, term: Term) -> str:
        if term not in self.names:
            sort = term[0] if term[0] in "ews" else "x"
            self._numbers[sort] = number = self._numbers.get(sort, 0) + 1
            self.names[term] = f"{sort.upper() if self.to == 'tptp' else sort}{number}"
        return self.names[term]

    def name(self, key: object, text: str, prefix: str) -> str:
        if self.to == "fol":
            name = re.sub(r"[^\w.+'-]", "_", text)
        else:
            name = f"{prefix}_{re.sub('[^A-Za-z0-9]', '_', text)}"
            while name in self.names.values():
                name += "_"
        self.names[key] = name
        return name


def _first_order(formula: Count) -> Formula:
    """A small numeral by so many distinct things, and any other relation by naming its sets."""
    relation, number, x = formula.relation, formula.number, formula.variable
    if relation == "exactly" and number <= _SPELLED_OUT:
        least = replace(formula, relation="at_least")
        return And((least, Not(replace(least, number=number + 1))))
    if relation == "at_least" and number <= _SPELLED_OUT + 1:
        things = [f"{x}.{place}" for place in range(number)]
        differ = (Not(atom("=", *pair)) for pair in combinations(things, 2))
        among = [atom("=", x, thing) for thing in things]
        each = Every((x,), among[0] if number == 1 else Or(tuple(among)), both(*children(formula)))
        return both(*differ, each, some=things)
    sets, parts = (f"s{x}.1", f"s{x}.2"), []
    for name, body in zip(sets, children(formula), strict=True):
        member = atom("member", x, name)
        parts += [Every((x,), member, body), Every((x,), body, member)]
    return both(*parts, atom(f"{relation}{f'_{number}' * bool(number)}", *sets), some=sets)
