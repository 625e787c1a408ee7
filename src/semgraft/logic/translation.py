"""A scoped structure as a formula, with an event for each verb and a role for each argument."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from semgraft.logic import formulas as f
from semgraft.logic import words
from semgraft.logic.discourse import Discourse
from semgraft.logic.formulas import NOW, TRUE, Atom, Formula, Not, Symbol, Term, atom, both, every
from semgraft.logic.scope import Plugging
from semgraft.logic.structure import NoFormula, Predication, Structure
from semgraft.logic.words import TABLE, ClauseTaking, entry, listed

MAX_STEPS = 5_000
"""Predications translated for one sentence. Coordination and factives repeat some."""

_COMPARISONS = ("more_comp", "comp_equal", "less")
_SILENT = ("pron", "discourse", "addressee", "greet")
_OPAQUE = ClauseTaking()
_DIRECTIONS = {"up": 1, "down": -1}


class Meaning(Struct, frozen=True):
    formula: Formula
    presupposed: list[Formula]
    """That there are dogs, where it says "every dog"."""
    untreated: list[str]


class Context(NamedTuple):
    terms: Mapping[str, Term]
    """For each variable of the structure that is in scope."""
    world: tuple[Term, ...] = ()
    tense: str = ""
    """That of the nearest tensed verb, which participles and infinitives take over."""
    sign: int = 1
    """1 where a weaker clause may be put, -1 where a stronger one may, and otherwise 0."""
    factual: bool = True
    """Under nothing but conjunctions and existentials."""
    denied: bool = False
    """Under one negation, and otherwise factual."""
    licensed: bool = False
    """Where "any" means "some"."""
    counted: bool = False
    """Under a numeral. "Two dogs saw a cat" gives "Two dogs saw the cat", as "A dog" would."""
    timed: tuple[str, Formula] = ("", TRUE)
    """A verb's variable, and what "before" or "after" says of it."""

    def under(self, sign: int) -> Context:
        licensed = self.licensed or sign < 1
        return self._replace(sign=self.sign * sign, factual=False, denied=False, licensed=licensed)

    def negated(self) -> Context:
        return self.under(-1)._replace(denied=self.sign == 1)

    def bind(self, term: Term, q: Predication) -> Context:
        variables = (each.var for each in (q, *q.wholes))
        return self._replace(terms={**self.terms, **dict.fromkeys(variables, term)})


Scope = Callable[[Context], Formula]


class Translation:
    """One sentence. It adds its referents to the discourse."""

    def __init__(self, s: Structure, plugging: Plugging, discourse: Discourse) -> None:
        self.s, self.plugging, self.discourse = s, plugging, discourse
        self.given: list[Formula] = []
        self.presupposed: list[Formula] = []
        self.untreated: dict[str, None] = {}
        self.steps = 0

    def meaning(self, asked: bool = False) -> Meaning:
        """If it is `asked`, a question stands for its answer "yes"."""
        self.discourse.sentence += 1
        s = self.s
        main_first = sorted(s.predications, key=lambda each: each.label != s.qeq[s.top])
        tense = next(filter(None, (s.tense(each.var) for each in main_first)), "pres")
        context = Context({}, tense=tense, licensed=s.mood == "question")
        if s.mood and not (asked and s.mood == "question"):
            act = self.discourse.fresh("e")
            content = self.content(act, "ARG1", s.top, "up", context)
            said = both(atom(s.mood, act), content, some=[act])
        else:
            said = self.clause(s.top, context)
        return Meaning(both(*self.given, said), self.presupposed, list(self.untreated))

    # Clauses

    def clause(self, hole: str, context: Context) -> Formula:
        here = self.s.under(self.plugging[hole])
        self.steps += len(here)
        if self.steps > MAX_STEPS:
            raise NoFormula("too large", f"its formula has more than {MAX_STEPS:,} parts")
        for each in here:
            if "BODY" in each.args:
                return self.phrase(each, partial(self.clause, each.args["BODY"]), context)
        events = {p.var: self.discourse.fresh(p.var) for p in here if self.has_event(p)}
        context = context._replace(terms={**context.terms, **events})
        return both(*(self.predication(each, context) for each in here), some=events.values())

    def boxed(self, part: Scope | str, context: Context) -> Formula:
        with self.discourse.box():
            return self.clause(part, context) if isinstance(part, str) else part(context)

    def has_event(self, p: Predication) -> bool:
        if p.var[:1] == "x" or not self.s.holes(p):
            return p.pos == "v" and p.lemma != "be"
        return not self.connective(p) and self.treatment(p).content != "none"

    def connective(self, p: Predication) -> str:
        """How a word that joins clauses is composed. A modified one is a word like any other."""
        s, kind = self.s, entry(words.CONNECTIVES, p)
        other = s.verb_under(p.args.get("ARG2", ""))
        if s.modifiers(p) or not other:
            return ""
        if p.kind == "adjunct":
            verbs = (other, s.owner(p.subject))
            whole = all(v and self.has_event(v) and s.get(v.var, "PROG") != "+" for v in verbs)
            return kind if whole and kind in ("before", "after") else ""
        if kind == "when" and s.tense(other.var) != "past":
            kind = "if"
        return (kind if kind in ("if", "unless") else p.kind) if len(s.holes(p)) == 2 else ""

    def treatment(self, p: Predication) -> ClauseTaking:
        s, holes = self.s, self.s.holes(p).values()
        verbs = filter(None, map(s.verb_under, holes))
        tensed = any(s.get(verb.var, "TENSE") in ("past", "pres", "fut") for verb in verbs)
        found = entry(words.CLAUSES, p, "/that" if tensed else "/to") or _OPAQUE
        asks = p.pos == "v" and any(each.lemma == "which" for each in s.reached(*holes))
        return _OPAQUE if asks or (found.content == "none" and s.modifiers(p)) else found

    def predication(self, p: Predication, context: Context) -> Formula:
        if tense := self.s.tense(p.var):
            context = context._replace(tense=tense)
        if p.lemma in _SILENT or not self.s.holes(p):
            return self.word(p, context)
        kind, first, second = self.connective(p), p.subject, p.args.get("ARG2", "")
        if kind in ("before", "after"):
            return self.ordered(p, kind, context)
        if kind == "unless":
            condition = self.boxed(second, context.under(1)._replace(licensed=True))
            return every([], Not(condition), self.boxed(first, context.under(1)))
        if kind == "if":
            with self.discourse.box():
                condition = self.clause(second, context.under(-1))
                return every([], condition, self.clause(first, context.under(1)))
        if kind:
            return self.joined(kind, [partial(self.clause, h) for h in (first, second)], context)
        return self.operator(p, context)

    def joined(self, kind: str, parts: list[Scope], context: Context) -> Formula:
        if kind == "and":
            return both(*(part(context._replace(denied=False)) for part in parts))
        if kind == "and_not":
            return both(parts[0](context), Not(self.boxed(parts[1], context.negated())))
        inner = context.negated() if kind == "nor" else context.under(1)
        either = f.Or(tuple(self.boxed(part, inner) for part in parts))
        return Not(either) if kind == "nor" else either

    def ordered(self, p: Predication, kind: str, context: Context) -> Formula:
        """After some event of the clause, or before every one (Anscombe 1964)."""
        event, hole = self.term(p.subject, context), p.args["ARG2"]
        verb, main = self.s.verb_under(hole), self.s.owner(p.subject)
        assert verb and main
        if kind == "after" or p.start < main.start:
            self.take_for_granted(hole, context)
        if kind == "after":
            timed: tuple[str, Formula] = verb.var, atom("before", verb.var, event)
            return self.clause(hole, context._replace(timed=timed))
        timed = verb.var, Not(atom("before", event, verb.var))
        return Not(self.boxed(hole, context.under(-1)._replace(timed=timed)))

    def take_for_granted(self, hole: str, context: Context) -> None:
        if context.tense == "past" and not (context.world or self.discourse.proving):
            formula = self.boxed(hole, Context(context.terms, tense="past", factual=False))
            if self.discourse.is_closed(formula):
                self.presupposed.append(formula)

    def operator(self, p: Predication, context: Context) -> Formula:
        """A word that takes clauses: what it says of them, and what follows of them."""
        how, holes = self.treatment(p), self.s.holes(p)

        def having(sign: str, inner: Context) -> list[Formula]:
            if sign == "+":
                return [self.clause(hole, inner) for hole in holes.values()]
            return [Not(self.boxed(hole, inner.negated())) for hole in holes.values()]

        if how.content == "none":
            return both(*having(how.follows[0], context))
        if p.kind == "adjunct" and how.follows[0] == "+" and not context.factual:
            self.take_for_granted(p.args["ARG2"], context)
        own = self.term(p.var, context)
        contents = (self.content(own, *each, how.content, context) for each in holes.items())
        said, sign = both(self.word(p, context), *contents), how.follows[context.denied]
        if listed(p, "main_clause") and "ARG1" in holes:
            return both(said, self.clause(p.subject, context))
        if how is _OPAQUE:
            self.untreated[p.word] = None
        if sign == "o":
            return said
        if not context.denied:
            return both(said, *having(sign, context))
        with self.discourse.box():
            return f.Or((said, *having("-" if sign == "+" else "+", context.under(1))))

    def content(self, event: Term, role: str, hole: str, way: str, context: Context) -> Formula:
        """An event's content is a set of worlds: within its clause's, round them, or just those."""
        world = self.discourse.fresh(f"w{hole}")
        inside = atom(f"{role.lower()}_world", event, world)
        clause = self.boxed(hole, context.under(_DIRECTIONS.get(way, 0))._replace(world=(world,)))
        up, down = f.Every((world,), inside, clause), every([world], clause, inside)
        return {"up": up, "down": down}.get(way) or both(up, down)

    # Words

    def term(self, var: str, context: Context) -> Term:
        if var not in context.terms:
            raise NoFormula("no scoping", "an argument is out of its word's reach")
        return context.terms[var]

    def word(self, p: Predication, context: Context) -> Formula:
        s = self.s
        if listed(p, "anything") or p.lemma in _SILENT:
            return TRUE
        if p.var[:1] == "x" or self.has_event(p):
            return self.noun_or_verb(p, context)
        if p.sense == "there" and (self.discourse.timeless or context.tense == "pres"):
            return TRUE
        frame, terms = self.place(p, context)
        if p.lemma in ("be", "appos", "id") and not frame:
            return atom("=", *terms) if len(terms) == 2 else TRUE
        in_frames = listed(p, "privative") and p.subject[:1] == "x" and not s.tense(p.var)
        if in_frames or any(each.lemma in _COMPARISONS for each in s.users(p.var)):
            return TRUE
        if p.lemma in _COMPARISONS and frame and len(terms) == 2:
            symbol = Symbol(frame[-1], "a", (*frame[:-1], "more"))
            more = Atom(symbol, terms if p.lemma == "more_comp" else terms[::-1], context.world)
            return Not(more) if p.lemma == "comp_equal" else more
        said = Atom(Symbol(p.lemma + p.constant, p.pos, frame), terms or (NOW,), context.world)
        if self.standard(p) and not s.is_predicate(p.subject):  # "The small dog" is small.
            return both(said, replace(said, symbol=Symbol(p.lemma, p.pos, frame[:-1])))
        return said

    def noun_or_verb(self, p: Predication, context: Context) -> Formula:
        s, own, q = self.s, self.term(p.var, context), self.s.quantifier(p.var)
        if q and q.kind == "name":
            return TRUE
        frame = ("kind",) if q and q.kind == "kind" else self.privatives(p, p.start)
        parts: list[Formula] = []
        for role, var in p.args.items():
            if state := self.state(var):
                frame += (state.lemma,)
                parts += [atom(role.lower(), own, t) for t in self.place(state, context)[1][:1]]
            elif var not in s.qeq:
                parts.append(atom(role.lower(), own, self.term(var, context)))
        if context.timed[0] == p.var:
            parts.append(f.substitute(context.timed[1], p.var, own))
        if p.pos == "v" and not self.discourse.timeless:
            past = atom("begun", own) if s.get(p.var, "PROG") == "+" else atom("before", own, NOW)
            times = {"past": past, "fut": atom("before", NOW, own)}
            parts.append(times.get(context.tense) or atom("during", own, NOW))
        return both(Atom(Symbol(p.lemma + p.constant, p.pos, frame), (own,), context.world), *parts)

    def state(self, var: str) -> Predication | None:
        """The adjective or preposition that has this variable. Such words have no event here."""
        head = self.s.owner(var) if var[0] != "x" else None
        return head if head and not self.s.holes(head) and not self.has_event(head) else None

    def place(self, p: Predication, context: Context) -> tuple[tuple[str, ...], tuple[Term, ...]]:
        """A state's frame and terms. One that modifies another takes its terms: `big.very(x)`."""
        s, tense, terms = self.s, self.s.tense(p.var), list[Term]()
        frame = (tense,) * (tense in ("past", "fut") and not self.discourse.timeless)
        for role, var in sorted(p.args.items()):
            if role == "ARG1" and (head := self.state(var)):
                outer, inner = self.place(head, context)
                frame, terms = (*outer, head.lemma + head.constant), list(inner)
            elif var not in s.qeq:
                terms.append(self.term(var, context))
        noun = s.owner(p.subject)
        if noun and p.subject[0] == "x" and noun.label == p.label and not tense:
            frame += self.privatives(noun, p.start) if p.start <= noun.start else ()
            if any(listed(each, "ranking") for each in s.with_modifiers(p)):
                among = (e for e in s.reached(noun.var) if e.pos in ("n", "v", "a") or e.constant)
                frame += tuple(sorted(e.constant or e.lemma for e in among if e is not p))
        return (*frame, *self.standard(p)), tuple(terms)

    def standard(self, p: Predication) -> tuple[str, ...]:
        """The noun by which an adjective such as "small" is measured."""
        noun = self.s.owner(p.subject) if listed(p, "relative") else None
        if not noun or noun.pos != "n" or noun.word == "person_n":
            return ()
        return (noun.lemma,) * (noun.label == p.label or p.start < noun.start)

    def privatives(self, noun: Predication, before: int) -> tuple[str, ...]:
        said = (each for each in self.s.modifiers(noun) if not self.s.tense(each.var))
        found = (self.s.owner(p.args.get("ARG2", "")) if p.lemma == "compound" else p for p in said)
        return tuple(p.lemma for p in found if p and listed(p, "privative") and p.start < before)

    # Noun phrases

    def phrase(self, q: Predication, scope: Scope, context: Context) -> Formula:
        """A noun phrase with the rest of its clause."""
        kind, discourse = q.kind, self.discourse
        if kind == "no" or kind.startswith("not_"):
            positive = replace(q, kind="some" if kind == "no" else kind.removeprefix("not_"))
            return Not(self.boxed(partial(self.phrase, positive, scope), context.negated()))
        if q.sense == "only":
            plain = replace(q, sense="", kind="bare" if kind == "generic" else kind)
            holds, other = self.phrase(plain, scope, context), discourse.fresh(q.var)
            condition = self.boxed(scope, context.under(-1).bind(other, q))
            return both(holds, every([other], condition, self.is_one(q, other, context.under(1))))
        if q.parts and q.constant != "union":
            scopes: list[Scope] = [partial(self.phrase, part, scope) for part in q.parts]
            return self.joined(q.constant, scopes, context)
        indefinite = kind in ("some", "bare", "kind") or (kind == "any" and context.licensed)
        seen = discourse.one_scene and context.factual and q.lemma in ("a", "udef")
        if kind in ("name", "pronoun", "the") or (seen and kind in ("some", "bare", "at_least")):
            term, local = self.referring(q, context)
            return both(local, scope(context.bind(term, q)))
        term = discourse.fresh(q.var)
        if indefinite:
            noun = self.restriction(q, term, context)
            discourse.referents.append(discourse.referent(self.s, q, term, noun, context.factual))
            return both(noun, scope(context.bind(term, q)), some=[term])
        quantify = self.universal if kind in ("every", "generic", "any") else self.counted
        return self.boxed(partial(quantify, q, term, scope), context)

    def restriction(self, q: Predication, term: Term, context: Context) -> Formula:
        context = context.bind(term, q)._replace(denied=False)
        # A pronoun inside the phrase may stand for it: "a dog chasing its tail".
        self.discourse.referents.append(
            own := self.discourse.referent(self.s, q, term, TRUE, False)
        )
        said = [self.clause(each.args["RSTR"], context) for each in (q, *q.wholes)]
        self.discourse.referents.remove(own)
        if self.discourse.one_scene and q.kind == "at_least" and context.factual:
            said.append(atom(f"card{q.number}", term))
        if q.parts:
            said.append(f.Or(tuple(self.is_one(part, term, context.under(1)) for part in q.parts)))
        return both(*said)

    def is_one(self, q: Predication, term: Term, context: Context) -> Formula:
        """That the term is one of the things that a noun phrase speaks of."""
        if q.kind in ("name", "pronoun"):
            return atom("=", term, self.referring(q, context)[0])
        return self.boxed(partial(self.restriction, q, term), context)

    def referring(self, q: Predication, context: Context) -> tuple[Term, Formula]:
        """The term of a name, a pronoun or a definite, and what is said of it in its own place.

        A description takes widest scope, unless a quantifier binds into it.
        """
        s, discourse = self.s, self.discourse
        fixed = {"name": discourse.name, "pronoun": discourse.pronoun}.get(q.kind)
        term = fixed(s, q) if fixed else discourse.fresh(q.var)
        before, given = len(discourse.referents), len(self.given)
        actual = Context(context.terms, tense=context.tense, licensed=context.licensed)
        said, old = self.restriction(q, term, actual), term if fixed else None
        if discourse.is_closed(said, term) and (not fixed or discourse.is_closed(said)):
            # A hypothesis that denies something of a new definite must deny it of all that fits.
            denies = discourse.proving and context.sign < 0
            new = discourse.referent(s, q, term, said, True)
            if not old and (q.kind == "the" or discourse.proving):
                old = discourse.antecedent(s, new, vaguer=not denies, finer=False)
            if old or not (denies or (discourse.proving and context.counted)):
                discourse.referents += [] if fixed else [replace(new, term=old or term)]
                self.given.append(f.substitute(said, term, old) if old else both(said, some=[term]))
                return old or term, TRUE
            old = discourse.antecedent(s, new, vaguer=False, finer=True)
        del discourse.referents[before:], self.given[given:]
        said = self.restriction(q, old or term, context)
        discourse.referents += [] if fixed else [discourse.referent(s, q, old or term, said, False)]
        return old or term, both(said, some=[] if old else [term])

    def universal(self, q: Predication, term: Term, scope: Scope, context: Context) -> Formula:
        noun = self.restriction(q, term, context.under(-1))
        if context.factual and q.kind != "any" and self.discourse.is_closed(noun, term):
            self.presupposed.append(both(noun, some=[term]))
        self.discourse.referents.append(self.discourse.referent(self.s, q, term, noun, False))
        said = every([term], noun, scope(context.under(1).bind(term, q)))
        return both(said, f.Count("exactly", q.number, term, noun, TRUE)) if q.number else said

    def counted(self, q: Predication, term: Term, scope: Scope, context: Context) -> Formula:
        how = TABLE.counts.get(q.kind)
        sign = _DIRECTIONS.get(how.scope, 0) if how else 0
        proportional = how and ("first" in how.means or "rest" in how.means)
        context = context._replace(counted=q.kind == "at_least")
        noun = self.is_one(q, term, context.under(0 if proportional else sign))
        self.discourse.referents.append(self.discourse.referent(self.s, q, term, noun, False))
        inner = context.under(sign).bind(term, q)
        said = self.boxed(scope, inner)
        if "THAN" in q.args:
            terms = {**inner.terms, q.args["SUBJECT"]: self.term(q.args["THAN"], context)}
            sets = both(noun, said), both(noun, scope(inner._replace(terms=terms)))
            return f.Count("more", 0, term, *(sets if q.kind == "more" else sets[::-1]))
        if not how:
            self.untreated[q.kind] = None
        return f.Count(q.kind, q.number, term, noun, said)
