"""Rewrites within noun phrases, which leave each with one determiner of a known kind."""

from __future__ import annotations

import re

from semgraft.logic import words
from semgraft.logic.structure import NoFormula, Predication, Structure
from semgraft.logic.words import LISTS, TABLE, entry, listed

WEAK = ("some", "bare", "the")
_BOUNDS = "|".join(each.replace("+", " ") for each in TABLE.bounds if "+" in each)


def rewrite(s: Structure) -> None:
    for step in (_numerals, _quantifiers, _compounds, _partitives, _bounds, _determiners):
        step(s)


def _numerals(s: Structure) -> None:
    """ "Two hundred and five" becomes one numeral."""

    def value(each: Predication) -> int:
        if each.lemma == "card":
            return int(each.constant)
        parts = [s.under(each.args[role])[0] for role in ("ARG2", "ARG3")]
        one, other = map(value, parts)
        s.remove(*parts)
        return one + other if each.lemma == "plus" else one * other

    for each in s.predications:
        if each.lemma == "card":
            each.constant = each.constant.replace(",", "")
    sums = [each for each in s.having(("plus", "times")) if not each.pos]
    inner = {label for each in sums for label in each.args.values()}
    for each in (each for each in sums if each.label not in inner):
        try:
            each.constant, each.lemma = str(value(each)), "card"
        except (LookupError, ValueError):
            raise NoFormula("no treatment", "of one of its numbers") from None
        each.args = {"ARG1": each.subject} if each.subject else {}


def _quantifiers(s: Structure) -> None:
    """Each argument that is a label becomes a hole, and each noun gets a quantifier."""
    labels = {each.label for each in s.predications}
    for each in list(s.predications):
        each.args = {role: s.hole(v) if v in labels else v for role, v in each.args.items()}
        if each.var[:1] == "x" and not s.quantifier(each.var) and each.label not in s.qeq.values():
            made = s.add("udef", "q", each, RSTR=s.hole(each.label), BODY=s.fresh("h"))
            made.var, made.label = each.var, s.fresh("h")
    for each in s.predications:
        if each.is_quantifier:
            each.kind = entry(words.DETERMINERS, each) or each.lemma
            if not (noun := s.owner(each.var)):
                raise NoFormula("no scoping", "a quantifier has no noun")
            each.start = noun.start
            if noun.lemma == "pron":
                each.kind, each.constant = "pronoun", noun.constant
            elif noun.pos == "n" and each.lemma == "proper":
                each.kind = "bare"
            elif noun.constant and (each.kind in ("the", "bare") or each.lemma == "either"):
                each.kind, each.constant = "name", noun.constant.title()


def _compounds(s: Structure) -> None:
    """A name of several words is one name. The first noun of a compound refers to nothing."""
    for link in sorted(s.having(("compound",)), key=lambda each: each.end - each.start):
        head, first = s.quantifier(link.subject), s.quantifier(link.args.get("ARG2", ""))
        if not head or not first:
            continue
        alone = s.under(s.qeq.get(first.args["RSTR"], ""))
        if head.kind == first.kind == "name" and len(alone) == 1:
            head.constant = f"{first.constant} {head.constant}"
            s.remove(link, first, *alone)
        elif first.kind == "bare":
            first.kind = "kind"
            noun = s.owner(head.var)
            if noun and len(alone) == 1 and _lexicalise(noun, f"{alone[0].lemma}+{noun.lemma}"):
                s.remove(link, first, *alone)
    for particle in s.having(LISTS["particles"]):
        verb = s.owner(particle.subject) if len(particle.args) == 1 else None
        plain = verb and verb.pos == "v" and not s.users(particle.var)
        if verb and plain and _lexicalise(verb, f"{verb.lemma}+{particle.lemma}"):
            s.remove(particle)


def _lexicalise(head: Predication, whole: str) -> bool:
    """A guinea pig is no pig, and to give up is not to give, as WordNet knows."""
    word = f"{whole}_{head.pos}"
    apart = bool(words.senses(word)[0]) and not words.is_kind_of(word, head.word)
    head.lemma = whole if apart else head.lemma
    return apart


def _merge(s: Structure, outer: Predication, inner: Predication, *gone: Predication) -> None:
    """Give the determiner `outer` the noun of `inner`."""
    s.remove(inner, *gone)
    s.rename(s.qeq[inner.args["RSTR"]], s.qeq[outer.args["RSTR"]])
    s.rename(inner.label, outer.label)
    s.rename(outer.var, inner.var)


def _partitives(s: Structure) -> None:
    """ "Most of the dogs" is "most dogs", and "a lot of dogs" is "many dogs"."""
    for link in s.having(("of",)):
        noun, outer = s.owner(link.subject), s.quantifier(link.subject)
        inner = s.quantifier(link.args.get("ARG2", ""))
        if not (noun and outer and inner) or link not in s.predications or outer is inner:
            continue
        amount = entry(words.COUNTS, noun) if noun.pos == "n" else None
        countable = s.get(inner.var, "NUM") == "pl" or outer.kind in ("some", "no", "any")
        if listed(noun, "shares") and s.get(inner.var, "NUM") == "pl":
            said = [each for each in s.modifiers(noun) if len(each.args) == 1]
            outer.kind = amount or "_".join(each.constant or each.lemma for each in [*said, noun])
            _merge(s, outer, inner, noun, link, *said)
        elif amount and outer.kind in ("some", "bare") and inner.kind in ("bare", "the"):
            outer.kind = amount
            _merge(s, outer, inner, noun, link)
        elif noun.lemma in ("part_of", "generic_entity") and inner.kind == "the" and countable:
            _merge(s, outer, inner, noun, link)


def _bounds(s: Structure) -> None:
    """ "No more than" becomes one modifier of its numeral, however its words were linked."""
    for numeral in s.having(("card",)):
        found = re.search(rf"\b({_BOUNDS}) $", s.text[: max(0, numeral.start)], re.IGNORECASE)
        if not found or not (q := s.quantifier(numeral.subject)):
            continue
        inside = [p for p in s.predications if found.start() <= p.start < p.end <= found.end()]
        for noun in (each for each in inside if each.lemma == "generic_entity"):
            if (outer := s.quantifier(noun.var)) and outer is not q:
                _merge(s, outer, q, noun)
                q = outer
        s.remove(*(each for each in inside if not each.is_quantifier))
        q.kind = "bare" if q.kind == "no" else q.kind
        s.add(found[1].lower().replace(" ", "+"), "x", numeral, ARG1=numeral.var)


def _determiners(s: Structure) -> None:
    for each in s.having(("all", "each", "both")):  # Floated: "The dogs all barked."
        verb = s.owner(each.subject) if not each.is_quantifier else None
        subject = verb and s.quantifier(verb.subject or verb.args.get("ARG2", ""))
        if subject and subject.kind in ("the", "bare", "pronoun"):
            subject.kind = "every" if subject.kind != "pronoun" else subject.kind
            s.remove(each)
    for each in [each for each in s.predications if each.is_quantifier]:
        if each in s.predications and each.kind not in ("name", "pronoun"):
            _count(s, each)
            _genericity(s, each)
        verbs = (p for p in s.users(each.var) if p.subject == each.var and s.tense(p.var))
        if each.kind == "many" and all(verb.sense == "there" for verb in verbs):
            each.kind = "numerous"  # Only a subject's "many" is a share of its noun.
    for each in [each for each in s.predications if each.is_quantifier]:
        for word in [other for other in s.under(each.label) if other is not each]:
            if word.lemma in ("not", "neg") and each.kind in ("every", "some", *TABLE.counts):
                each.kind = f"not_{each.kind}"
            elif word.lemma in ("hardly", "scarcely", "barely") and each.kind == "any":
                each.kind = "few"
            elif word.lemma in ("only", "just") and each.kind in ("at_least", "several"):
                each.kind = "exactly" if each.number else f"only_{each.kind}"
            elif word.lemma == "exactly" and each.kind == "some":
                each.kind, each.number = "exactly", 1
            elif word.lemma == "only" and each.kind in (*WEAK, "generic", "name", "pronoun"):
                each.sense = "only"
            elif not (listed(word, "empty") or (word.lemma == "at+least" and each.kind != "no")):
                each.kind = f"{word.lemma}_{each.kind}"
            s.remove(word)


def _count(s: Structure, q: Predication) -> None:
    """Numerals, "many" and "few" are adjectives to the grammar, and determiners here."""
    said = [p for p in s.under(s.qeq[q.args["RSTR"]]) if p.subject == q.var and p.pos in ("", "a")]
    amounts = [p for p in said if p.constant.isdecimal() and p.lemma == "card"]
    amounts += [p for p in said if entry(words.COUNTS, p)]
    if not amounts or not (noun := s.owner(q.var)) or q.kind == "kind":
        return
    word, *others = amounts
    if word.lemma == "little-few" and (q.kind == "some" or s.tense(word.var)):
        word.lemma = "small"
        return
    degrees = s.with_modifiers(word)[1:]
    joins = [each for each in s.users(word.var) if each.pos == "c"]
    kind = entry(words.COUNTS, word) or "at_least"
    if word.constant and others and not others[0].constant:  # "Three or more", "more than three".
        than, more = s.with_modifiers(others[0]), entry(words.COUNTS, others[0]) == "many"
        q.kind, q.number = _bound(q, more, int(word.constant), than[2:])
        q.number += (-1 if more else 1) * bool(joins)
        s.remove(word, *joins, *than)
        return
    if joins:
        return
    if word.constant:
        governors = {each.lemma for each in s.users(q.var) if each.pos == "p"}
        if (listed(noun, "units") and "for" not in governors) or len(word.constant) > 15:
            return
        q.number = int(word.constant)
    elif degrees and degrees[0].lemma == "more_comp" and _compare(s, q, kind, degrees):
        s.remove(word, *degrees)
        return
    for degree in degrees:
        if q.number and degree.lemma in TABLE.bounds and kind == "at_least":
            kind, q.number = TABLE.bounds[degree.lemma][0], q.number + TABLE.bounds[degree.lemma][1]
        elif degree.lemma == "not":
            kind = f"not_{kind}"
        elif set(degree.args) - {"ARG1"}:
            q.kind = f"{degree.lemma}_{kind}"  # It has an argument, which must stay.
            return
        elif degree.lemma not in ("very", "so", "at+least", "really"):
            kind = f"{degree.lemma}{degree.constant}_{kind}"
    if q.kind in WEAK or (q.kind == "any" and q.number):
        q.kind = kind
    elif q.kind == "no":
        q.kind = kind.removeprefix("not_") if kind.startswith("not_") else f"not_{kind}"
    elif q.kind != "every" or not q.number:
        q.number = 0
        return
    if word.constant == "0" and kind == "at_least":
        q.kind = "no"
    elif q.number == 1 and q.kind in ("at_least", "not_at_least"):
        q.kind, q.number = "some" if q.kind == "at_least" else "no", 0
    s.remove(word, *degrees)


def _bound(q: Predication, more: bool, number: int, degrees: list[Predication]) -> tuple[str, int]:
    denied = q.kind == "no" or any(each.lemma in ("no", "not") for each in degrees)
    kind = "at_least" if more != denied else "at_most"
    return kind, number if denied else number + (1 if more else -1)


def _compare(s: Structure, q: Predication, kind: str, degrees: list[Predication]) -> bool:
    """ "More than three dogs", and "more dogs than Kim (did)"."""
    than, *rest = degrees
    noun, other = s.owner(q.var), s.quantifier(than.args.get("ARG2", ""))
    if not noun or not other or any(each.lemma not in ("no", "not") for each in rest):
        return False
    if noun.lemma == "generic_entity":
        _count(s, other)
        if other.kind == "half" and not rest and q.kind != "no":
            q.kind = "most" if kind == "many" else "not_half"
            _merge(s, q, other, noun)
            return True
        if other.kind != "at_least" and not (other.kind == "some" and other.lemma == "udef"):
            return False
        q.kind, q.number = _bound(q, kind == "many", other.number or 1, rest)
        _merge(s, q, other, noun)
        return True
    verb = next((each for each in s.users(q.var) if each.pos == "v"), None)
    named = other.kind in ("name", "pronoun")
    if rest or q.kind == "no" or not named or not verb or verb.subject in ("", q.var):
        return False
    q.kind = "more" if kind == "many" else "fewer"
    q.args |= {"SUBJECT": verb.subject, "THAN": other.var}
    return True


def _genericity(s: Structure, q: Predication) -> None:
    """A bare plural is universal as the subject of a simple present: "Dogs bark"."""
    var = next((each.var for each in s.users(q.var) if each.pos == "c"), q.var)
    if q.kind != "bare" or s.get(q.var, "NUM") != "pl" or s.get(var, "NUM") != "pl":
        return
    own = s.qeq[q.args["RSTR"]]
    verbs = [p for p in s.users(var) if p.subject == var and p.label != own and p.pos in ("v", "a")]
    if not verbs or verbs[0].sense == "there" or s.get(verbs[0].var, "PROG") == "+":
        return
    modal = s.head(s.qeq[s.top])
    timed = verbs[0] if s.tense(verbs[0].var) or not modal or modal.sense != "modal" else modal
    if s.tense(timed.var) == "pres" and q.start < verbs[0].start:
        q.kind = "generic"
