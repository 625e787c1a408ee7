"""Axioms for the words at hand, and proofs by z3."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import permutations, product
from typing import Any, Literal, NamedTuple

from semgraft.logic import formulas as f
from semgraft.logic.formulas import Atom, Count, Every, Formula, Symbol, Term
from semgraft.logic.words import LISTS, TABLE, is_kind_of, wordnet

STEPS = 100_000
"""z3's own count of its work, for one question. Unlike the clock, it is the same on every run."""

Signature = tuple[Symbol, int, bool]
Core = list[int]
"""The places of the formulas that cannot all be true."""

_TIMES = {Symbol("before"): "(< (time {}) (time {}))", Symbol("during"): "(= (time {}) (time {}))"}
_PRELUDE = "(declare-fun time (U) Real) (declare-fun threshold (Int) Int)"
_SETS = ("first", "second", "both", "rest")
_TENSES = {"past", "fut"}


def axioms(formulas: Sequence[Formula], people: Iterable[Term], timeless: bool) -> list[Formula]:
    """What WordNet and the table of words say of the symbols in these formulas."""
    apart = [dict.fromkeys(one.signature for one, _ in f.atoms(each)) for each in formulas]
    present = dict.fromkeys(signature for own in apart for signature in own)
    rules, found = map(_rule, TABLE.postulates["rules"]), list[Formula]()
    for rule, modal in product(rules, sorted({each[2] for each in present})):
        rule = _in_world(rule) if modal else rule
        applies = all(one.signature in present for one, _ in f.atoms(rule.condition))
        if applies and rule not in found:
            found.append(rule)
    present |= dict.fromkeys(one.signature for each in found for one, _ in f.atoms(each))
    for one, other in permutations([each for each in present if each[0].pos in ("n", "v", "a")], 2):
        # "A black and white dog" is no contradiction, nor is any sentence that has both words.
        together = any(one in own and other in own for own in apart)
        found += _between(one, other, together)
    for symbol, arity, modal in present:
        if symbol.frame[-1:] == ("more",) and arity == 2 and not modal:
            found += [_rule(text, more=symbol) for text in TABLE.postulates["comparatives"]]
        if symbol == Symbol("person", "n") and not modal:
            found += [Atom(symbol, (term,)) for term in people]
        if str(symbol) in LISTS["postures"] and timeless and not modal:
            places = (each for each, *_ in present if str(each) in LISTS["places"])
            pairs = product(TABLE.postulates["postures"], dict.fromkeys(places))
            found += [_rule(text, posture=symbol, place=place) for text, place in pairs]
        if str(symbol) in LISTS["collections"] and not modal:
            found += [_rule(text, group=symbol) for text in TABLE.postulates["collections"]]
    return found


def _between(one: Signature, other: Signature, together: bool) -> Iterator[Formula]:
    (word, arity, modal), (second, *_) = one, other
    opposites = wordnet().opposites.get(word.lemma, ())
    opposed = word.pos == second.pos == "a" and second.lemma in opposites
    compares = word.frame[-1:] == ("more",) and arity == 2 and not (modal or other[2])
    at_once = _TENSES & set(word.frame) == _TENSES & set(second.frame)
    if compares and other[1] == 1 and at_once and (second[:2] == word[:2] or opposed):
        yield _rule(TABLE.postulates["degrees"][opposed], more=word, plain=second)
    # "A tree trunk" speaks of trees as a kind, and any tree will do for that.
    framed = second.frame in (word.frame, (*word.frame, "kind"))
    if word.pos == "a" and len(word.frame) == len(second.frame) == 1:  # A small kid, a small child.
        nouns = [f"{each.frame[0]}_n" for each in (word, second)]
        framed |= is_kind_of(*nouns) and is_kind_of(*nouns[::-1])
    if one[1:] != other[1:] or word.pos != second.pos or not framed:
        return
    terms, world = tuple(f"x{place}" for place in range(arity)), ("w",) * modal
    condition, result = Atom(word, terms, world), Atom(second, terms, world)
    if opposed and compares:
        yield Every(terms, condition, Atom(second, terms[::-1]))
    elif opposed and not together:
        yield Every(terms + world, condition, f.Not(result))
    elif is_kind_of(f"{word.lemma}_{word.pos}", f"{second.lemma}_{second.pos}"):
        yield Every(terms + world, condition, result)


@cache
def _rule(text: str, **symbols: Symbol) -> Every:
    """Read `a(x) & -b(x) -> c(x, y) & d(y)`, or `... -> false`."""

    def literal(sign: str, name: str, terms: str) -> Formula:
        symbol = symbols.get(name) or Symbol(*re.findall(r"(.*?)(?:_(.))?$", name)[0])
        one = Atom(symbol, tuple(f.NOW if t == "now" else t for t in re.findall(r"\w+", terms)))
        return f.Not(one) if sign else one

    sides = (re.findall(r"(-?)([\w+]+)\((.*?)\)", side) for side in text.split("->"))
    left, right = (f.both(*(literal(*each) for each in side)) for side in sides)
    result = f.both(right, some=sorted(f.free(right) - f.free(left)))
    return Every(tuple(sorted(f.free(left))), left, f.FALSE if right == f.TRUE else result)


@cache
def _in_world(rule: Every) -> Every:
    def moved(formula: Formula) -> Formula:
        if isinstance(formula, Atom):
            lexical = formula.symbol.pos or formula.symbol.lemma in ("poss", "compound")
            return Atom(formula.symbol, formula.terms, ("w",)) if lexical else formula
        return f.rebuilt(formula, map(moved, f.children(formula)))

    whole = Every((*rule.variables, "w"), moved(rule.condition), moved(rule.body))
    return rule if whole.condition == rule.condition else whole


class Prover:
    """Says which of some formulas, by their places, cannot all be true with the axioms."""

    def __init__(self, said: Sequence[Formula], axioms: Sequence[Formula]) -> None:
        self.formulas = [*said, *axioms]
        self.rules = range(len(said), len(self.formulas))
        self.solver: Any = None

    def refute(self, places: Sequence[int]) -> Core | Literal["consistent", "out of steps"]:
        return "consistent" if self.has_plain_model(places) else self.ask_z3(places)

    def ask_z3(self, places: Sequence[int]) -> Core | Literal["consistent", "out of steps"]:
        import z3

        if self.solver is None:
            # A context of its own, so that no earlier problem has a say in this one's search.
            self.solver = z3.SimpleSolver(ctx=z3.Context())
            script = _Script()
            self.solver.from_string(script.of(self.formulas))
            # Its search for models is slow, and is needed only where a quantifier has no guard.
            self.solver.set(rlimit=STEPS, mbqi=script.unguarded, **{"mbqi.max_iterations": 3})
        names = [z3.Bool(f"use{place}", self.solver.ctx) for place in (*places, *self.rules)]
        result = self.solver.check(*names)
        if result == z3.unsat:
            return sorted(int(each.decl().name()[3:]) for each in self.solver.unsat_core())
        ended = result == z3.sat or "incomplete" in self.solver.reason_unknown()
        return "consistent" if ended else "out of steps"

    def has_plain_model(self, places: Sequence[int]) -> bool:
        """Whether they hold where each predicate is true of everything or of nothing.

        That settles most questions, as most hypotheses have a word that no premise supports.
        """

        def affirmed(some: Iterable[int]) -> set[Signature]:
            return {a.signature for at in some for a, sign in f.atoms(self.formulas[at]) if sign}

        true, needed = set[Signature](), affirmed(places)
        broken = list(self.rules)
        while not needed <= true:
            true |= needed
            broken = [at for at in self.rules if not _value(self.formulas[at], true)]
            needed = affirmed(broken)
        return not broken and all(_value(self.formulas[at], true) for at in places)


def _value(formula: Formula, true: set[Signature]) -> bool | None:
    """Its truth in a very large world, or None where that turns on identity, time or number."""
    if isinstance(formula, Atom):
        return None if formula.symbol in (f.EQUAL, *_TIMES) else formula.signature in true
    values = [_value(each, true) for each in f.children(formula)]
    if isinstance(formula, f.Not | Every):
        values[0] = None if values[0] is None else not values[0]
    decisive = isinstance(formula, f.Or | Every)
    value = decisive if decisive in values else None if None in values else not decisive
    if isinstance(formula, Count):
        way = TABLE.counts[formula.relation].scope if formula.relation in TABLE.counts else ""
        return None if value is None or not way else value == (way == "up")
    return value


class _Size(NamedTuple):
    size: str
    member: str
    """That `z` is in the set."""
    variables: list[str]
    is_noun: bool
    """A noun's set is compared only with other nouns'."""


class _Script(f.Writer):
    """SMT-LIB in which every name is a number, so that no word of a sentence reaches z3."""

    def __init__(self) -> None:
        super().__init__("smt")
        self.counts: dict[Count, tuple[int, list[Term]]] = {}
        self.definitions: list[str] = []
        self.unguarded = False

    def of(self, formulas: Sequence[Formula]) -> str:
        self.constants = set[Term]().union(*map(f.free, formulas))
        for constant in sorted(self.constants):
            self.term(constant)
        said = []
        for at, text in enumerate(map(self.write, formulas)):
            said.append(f"(declare-const use{at} Bool) (assert (=> use{at} {text}))")
        sizes = list(self._monotonicity())
        return "\n".join([*self.declarations, _PRELUDE, *self.definitions, *sizes, *said])

    def write(self, formula: Formula) -> str:
        if isinstance(formula, Atom) and formula.symbol in _TIMES:
            return _TIMES[formula.symbol].format(*map(self.term, formula.terms))
        return super().write(formula)

    def hinted(self, text: str, variables: Sequence[Term], guard: Formula) -> str:
        """z3 is to try a quantifier on just those things that meet its guard."""
        parts = guard.parts if isinstance(guard, f.And) else [guard]
        plain = (p for p in parts if isinstance(p, Atom) and p.symbol not in (f.EQUAL, *_TIMES))
        triggers = tuple(each for each in plain if not f.free(each).isdisjoint(variables))
        if not f.free(f.And(triggers)).issuperset(variables):
            self.unguarded = True
            return text
        return f"(! {text} :pattern ({' '.join(map(self.write, triggers))}))"

    def name(self, key: object, text: str, prefix: str) -> str:
        return self.names.setdefault(key, f"{prefix}{len(self.names)}")

    def count(self, formula: Count) -> str:
        """Name its two sets, and compare their sizes, as functions of the variables in them."""
        if formula not in self.counts:
            number, outer = len(self.counts), sorted(f.free(formula) - self.constants)
            self.counts[formula] = number, outer
            bound = self.bind([formula.variable, *outer])
            arguments, sorts = (
                " ".join(map(self.term, [formula.variable, *outer])),
                " U" * len(outer),
            )
            for name, body in zip(("in_first", "in_second"), f.children(formula), strict=True):
                member = f"({name}{number} {arguments})"
                self.declarations.append(f"(declare-fun {name}{number} (U{sorts}) Bool)")
                definition = f"(! (= {member} {self.write(body)}) :pattern ({member}))"
                self.definitions.append(f"(assert (forall ({bound}) {definition}))")
            self.declarations += [f"(declare-fun {name}{number} ({sorts}) Int)" for name in _SETS]
        number, outer = self.counts[formula]
        means, terms = self._means(formula), list(map(self.term, outer))
        sizes = (f"({name} {_applied(f'{name}{number}', terms)})" for name in _SETS)
        return f"(let ((n {formula.number}) {' '.join(sizes)}) {means})"

    def _means(self, formula: Count) -> str:
        if formula.relation in TABLE.counts:
            return TABLE.counts[formula.relation].means
        if (key := (formula.relation, formula.number)) not in self.names:
            self.declarations.append(f"(declare-fun {self.name(key, '', 'q')} (Int Int) Bool)")
        return f"({self.names[key]} both rest)"

    def _sizes(self, prefix: str) -> Iterator[_Size]:
        for formula, (number, outer) in self.counts.items():
            names, means = [f"{prefix}{n}" for n in range(len(outer))], self._means(formula)
            first, second = (_applied(f"in_{each}{number}", ["z", *names]) for each in _SETS[:2])
            members = first, second, f"(and {first} {second})", f"(and {first} (not {second}))"
            for name, member in zip(_SETS, members, strict=True):
                if name in means:
                    is_noun = name == "first" and "both" in means
                    yield _Size(_applied(f"{name}{number}", names), member, names, is_noun)

    def _monotonicity(self) -> Iterator[str]:
        """A set is empty just if its size is nought, and is no larger than one that holds it."""
        for one in self._sizes("a"):
            some = f"(= (> {one.size} 0) (exists ((z U)) {one.member}))"
            yield _for_all(one.variables, f"(and (>= {one.size} 0) {some})", one.size)
            for other in self._sizes("b"):
                if one.is_noun == other.is_noun and one.size.split()[0] != other.size.split()[0]:
                    within = f"(forall ((z U)) (=> {one.member} {other.member}))"
                    fact = f"(=> {within} (<= {one.size} {other.size}))"
                    sizes = " ".join(each.size for each in (one, other) if each.variables)
                    yield _for_all(one.variables + other.variables, fact, sizes)


def _for_all(variables: list[str], fact: str, pattern: str) -> str:
    bound = " ".join(f"({name} U)" for name in variables)
    return (
        f"(assert (forall ({bound}) (! {fact} :pattern ({pattern}))))"
        if bound
        else f"(assert {fact})"
    )


def _applied(function: str, arguments: list[str]) -> str:
    return f"({function} {' '.join(arguments)})" if arguments else function
