"""Rewrites that give each construction one form, in which its scope is what the logic needs."""

from __future__ import annotations

import re

from msgspec.structs import replace

from semgraft.logic import words
from semgraft.logic.structure import NoFormula, Predication, Structure
from semgraft.logic.words import LISTS, TABLE, entry, listed

_UNKNOWN_POS = {"nn": "n", "vb": "v", "jj": "a", "rb": "a"}
_SELECTED = (LISTS["prepositions"] | LISTS["particles"]) - LISTS["silent"]
_RELATIVE = re.compile(r"\b(wh\w+|that)\b", re.IGNORECASE)
_BARE = ("bare", "generic")
_WEAK = ("some", "bare", "the")


def read_words(s: Structure) -> None:
    """Settle each lemma and role, so that the grammar's finer distinctions part no equals."""
    unread = _unread_words(s)
    known = {value for each in s.predications for value in (each.var, each.label)} | set(s.qeq)
    for each in s.predications[::-1]:  # A preposition is the last word's that can select it.
        if each.lemma == "named" and s.text[each.start : each.end].islower():
            each.lemma, each.pos, each.constant = each.constant.lower(), "n", ""
        if each.sense == "unknown":
            form, _, tag = each.lemma.rpartition("/")
            each.pos = _UNKNOWN_POS.get(tag[:2], "n")
            is_lemma = tag in ("nn", "vb", "jj")
            each.lemma = form if is_lemma else words.wordnet().lemma(form, each.pos)
        if same := TABLE.same.get(each.word):
            each.lemma, each.pos = re.findall(r"(.*?)(?:_(.))?$", same)[0]
        if each.lemma == "pron":
            each.constant = s.text[each.start : each.end].strip(".,;:!?\"'").lower()
        each.args = {role: v for role, v in each.args.items() if v in known or role == "BODY"}
        if each.pos in ("v", "a", "n") or each.lemma == "part_of":
            _selected_words(s, each, unread)
    for place, word in unread.items():
        asking = [p for p in s.predications if p.start < place and p.pos == "v" and s.holes(p)]
        if word in ("whether", "if") and asking:
            asking[-1].lemma += "_whether"
        elif word not in LISTS["silent"]:
            raise NoFormula("partial parse", f"it leaves out '{word}'")


def _unread_words(s: Structure) -> dict[int, str]:
    """The words in which nothing is anchored, by their places."""
    if all(each.start < 0 for each in s.predications):
        return {}
    own = {(p.start, p.end) for p in s.predications if p.end > p.start}
    # What has no word of its own, such as a bare plural's quantifier, may span a whole phrase.
    spans = [(a, b) for a, b in own if sum(a <= c and d <= b for c, d in own) == 1]
    spans += [(p.start, p.end) for p in s.predications if "+" in p.lemma or p.constant]
    found = re.finditer(r"[^\W_]+", s.text)
    alone = (m for m in found if not any(a < m.end() and m.start() < b for a, b in spans))
    return {each.start(): each[0].lower() for each in alone}


def _selected_words(s: Structure, head: Predication, unread: dict[int, str]) -> None:
    """A particle or a preposition that a word selects becomes its modifier."""
    first = "ARG1" if head.pos in ("n", "") else "ARG2"
    roles = sorted(role for role, value in head.args.items() if role >= first and value[0] == "x")
    marked = {}
    chosen = (LISTS["prepositions"] | LISTS["particles"]).intersection(head.sense.split("-"))
    said = [(at, word) for at, word in unread.items() if word in chosen and at > head.start]
    if head.pos == "v" and not said:
        # Its anchor may hold its particle, or a word before the next verb may be one.
        own = s.text[head.start : head.end].split()[1:] if s.text else sorted(chosen)
        later = (p.start for p in s.predications if p.pos == "v" and p.start > head.start)
        near = range(head.start, min(later, default=len(s.text)))
        said = [(0, word) for word in own if word.strip(".,") in chosen & LISTS["particles"]]
        said += [(at, word) for at, word in unread.items() if at in near and word in _SELECTED]
    for at, word in said[: len(chosen) or 1]:
        unread.pop(at, None)
        if roles and word in LISTS["prepositions"]:
            marked[roles.pop()] = word
        elif head.pos == "v" and s.holes(head):
            head.lemma += f"_{word}" * (word != "to")
        elif head.pos == "v":
            s.add(word.strip(".,"), "p", head, ARG1=head.var)
    if head.pos != "v":
        marked |= dict.fromkeys(roles[:1], "of")
    elif "ARG3" in roles:
        marked["ARG3"] = "to"
    elif listed(head, "inchoative") and list(head.args) == ["ARG1"]:
        head.args = {"ARG2": head.subject}
    for role, word in marked.items():
        s.add(word, "p", head, ARG1=head.var, ARG2=head.args.pop(role))


def rewrite(s: Structure) -> None:
    nouns = _mend, _numerals, _quantifiers, _compounds, _partitives, _determiners
    clauses = _clause_coordination, _adjunct_clauses, _attachments, _operators
    for step in (*nouns, *clauses, _noun_coordination, _check_scopes):
        step(s)


def _check_scopes(s: Structure) -> None:
    """A word such as "not", "if" or "believe" that has lost its clause would leave it asserted."""
    for each in s.predications:
        joins = entry(words.CONNECTIVES, each) in ("if", "unless") or each.kind in ("or", "nor")
        needed = 2 if joins and each.var[:1] != "x" else each.lemma in ("neg", "never")
        if each.pos == "v" and entry(words.CLAUSES, each) and not s.holes(each):
            here = s.under(each.label)
            needed = sum(p.pos == "v" for p in here) > 1 and all(p.var[:1] != "x" for p in here)
        if len(s.holes(each)) < needed:
            raise NoFormula("partial parse", f"'{each.lemma}' has lost its clause")


def _mend(s: Structure) -> None:
    """Undo what English cannot mean, but a parser may give."""
    for each in list(s.predications):
        verb, other = s.owner(each.subject), each.args.get("ARG2", "")
        if each.word == "by_p" and verb and verb.pos == "v" and verb.subject in ("", other):
            if other and "ARG2" in verb.args and each.sense != "temp" and not s.users(each.var):
                verb.args = {"ARG1": other} | verb.args  # The agent of a passive.
                s.remove(each)
        elif each.lemma == "compound" and other[:1] != "x":
            s.remove(each)
        elif each.lemma == "unknown":
            # A fragment says that its noun exists. Elsewhere it marks a link that was not found.
            q = s.quantifier(each.args.get("ARG", ""))
            exists = q and entry(words.DETERMINERS, q) in _WEAK and s.under(each.label) == [each]
            if exists or not (q or s.under(each.label) == [each]):
                each.lemma = "thing"
        elif each.pos == "v" and s.get(each.var, "TENSE") in ("past", "pres", "fut"):
            _mend_finite(s, each)


def _mend_finite(s: Structure, verb: Predication) -> None:
    for noun in filter(None, (s.owner(var) for var in verb.args.values() if var[0] == "x")):
        verbs = (p for p in s.users(noun.var) if p.pos == "v" and p.label != noun.label)
        main = [p.start for p in verbs if s.tense(p.var) and p.subject == noun.var]
        if noun.label == verb.label and s.text and s.get(verb.var, "PROG") != "+":
            # A relative clause needs its pronoun for a subject, or if a verb stands in between.
            needs = verb.subject == noun.var or any(noun.start < at < verb.start for at in main)
            if needs and not _RELATIVE.search(s.text, 0, verb.start):
                raise NoFormula("partial parse", "it has a relative clause that English has not")
        elif noun.label != verb.label and any(verb.start < noun.start < at for at in main):
            # "While Kim read the baby slept": a subject is no object of the clause before.
            verb.args = {r: v for r, v in verb.args.items() if v != noun.var or r == "ARG1"}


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
    for each in sums:
        if not any(each.label in other.args.values() for other in sums):
            try:
                each.lemma, each.constant = "card", str(value(each))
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
        if amount and outer.kind in ("some", "bare") and inner.kind in ("bare", "the"):
            outer.kind = amount
            _merge(s, outer, inner, noun, link)
        elif noun.lemma in ("part_of", "generic_entity") and inner.kind == "the" and countable:
            _merge(s, outer, inner, noun, link)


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
    for each in [each for each in s.predications if each.is_quantifier]:
        for word in [other for other in s.under(each.label) if other is not each]:
            if word.lemma == "not" and each.kind in ("every", "some"):
                each.kind = "not_every" if each.kind == "every" else "no"
            elif word.lemma in ("only", "just") and each.kind in ("at_least", "several"):
                each.kind = "exactly" if each.number else f"only_{each.kind}"
            elif word.lemma == "exactly" and each.kind == "some":
                each.kind, each.number = "exactly", 1
            elif word.lemma == "only" and each.kind in (*_WEAK, "generic", "name", "pronoun"):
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
    if q.kind in _WEAK or (q.kind == "any" and q.number):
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


def _conjunction(s: Structure, each: Predication) -> str:
    """In "a, b or c" the comma means what the last word does."""
    last = s.owner(each.args.get("ARG2", ""))
    if each.lemma == "implicit_conj" and last and last.pos == "c" and last is not each:
        return _conjunction(s, last)
    return entry(words.CONJUNCTIONS, each) or ""


def _above(s: Structure, var: str, label: str) -> Predication | None:
    """The predication under `label` that has the event `var`, or that has it in its scope."""
    found = s.owner(var)
    for _ in s.predications:
        if not found or found.label == label:
            return found
        below = found.label
        found = next((p for p in s.predications if below in map(s.qeq.get, p.args.values())), None)
    return None


def _clause_coordination(s: Structure) -> None:
    """The grammar puts conjuncts under one label. Here each gets a hole of the conjunction's."""
    joins = [each for each in s.predications if each.pos == "c" and each.var[:1] != "x"]
    for each in joins:
        each.kind = _conjunction(s, each)
    inner = {var for each in joins for var in each.args.values()}
    for each in sorted(joins, key=lambda each: (each.var in inner, each.start)):
        if len(each.args) < 2 and each.kind == "and":
            for other in s.modifiers(each):
                other.args["ARG1"] = next(iter(each.args.values()), each.var)
            s.remove(each)
            continue
        _join_conjuncts(s, each)
        shared = [m for m in s.modifiers(each) if not listed(m, "scopal")]
        shared = [one for m in shared for one in s.with_modifiers(m)]
        for role, var in each.args.items():
            if var not in s.qeq:
                head = _above(s, var, each.label)
                if not head or head is each:
                    raise NoFormula("no scoping", "a conjunct is not with its conjunction")
                each.args[role] = _move_down(s, _conjunct(s, head))
                _copy_modifiers(s, shared, each.var, head)
        s.remove(*shared)
        _confine(s, each)


def _join_conjuncts(s: Structure, join: Predication) -> None:
    """A conjunction belongs where its conjuncts part, which may be above a negation."""
    for label in (join.label, *(each.label for each in s.having(("neg", "never")))):
        heads = {_above(s, var, label) for var in join.args.values()} - {None}
        if len(heads) == 2 and (label == join.label or len(s.under(join.label)) > 1):
            join.label = label
            return


def _conjunct(s: Structure, head: Predication) -> list[Predication]:
    found = s.with_modifiers(head)
    if head.pos == "c":
        parts = (_above(s, var, head.label) for var in head.args.values())
        found += [one for part in parts if part and part is not head for one in _conjunct(s, part)]
    return found


def _move_down(s: Structure, moved: list[Predication]) -> str:
    """Put predications under a new label, and return a hole for it."""
    label = s.fresh("h")
    for each in moved:
        each.label = label
    return s.hole(label)


def _copy_modifiers(s: Structure, shared: list[Predication], old: str, head: Predication) -> None:
    new = {old: head.var} | {each.var: s.fresh("e") for each in shared}
    for each in shared:
        args = {role: new.get(var, var) for role, var in each.args.items()}
        s.predications.append(replace(each, label=head.label, var=new[each.var], args=args))


def _confine(s: Structure, join: Predication) -> None:
    """A quantifier whose variable is in one conjunct alone stays in that conjunct."""
    reached = [{each.var for each in s.reached(hole)} for hole in s.holes(join).values()]
    for side, other in (reached, reached[::-1]) if len(reached) == 2 else ():
        for var in side - other:
            if var[0] == "x" and all(each.var in side for each in s.users(var)):
                s.islands[var] = join


def _adjunct_clauses(s: Structure) -> None:
    """A clause of time or manner is a modifier of the main verb, as "at noon" would be."""
    for each in list(s.predications):
        main, other = s.verb_under(each.subject), s.verb_under(each.args.get("ARG2", ""))
        kind = entry(words.CONNECTIVES, each)
        if not main or not other or each.pos == "c":
            continue
        if each.lemma == "subord" and not other.args and main.subject:
            other.args["ARG1"] = main.subject
        timing = kind in ("before", "after") or (kind == "when" and s.tense(other.var) == "past")
        adjunct = timing or each.word in ("subord", "with_x", "in+order+to_x", "until_p", "until_x")
        if adjunct and main.pos != "c" and (main.pos == "v" or not s.holes(main)):
            moved = s.with_modifiers(each)
            hole, each.args["ARG1"], label = each.subject, main.var, each.label
            for one in moved:
                one.label = main.label
            s.rename(s.qeq.pop(hole), label)
            each.kind = "adjunct"


def _attachments(s: Structure) -> None:
    """Put each modifier with the word that it is true of."""
    for each in list(s.predications):
        head = s.owner(each.subject) if each.subject[:1] != "x" and each.pos != "c" else None
        if listed(each, "empty") and not s.holes(each) and (head or each.lemma == "own"):
            s.remove(*s.with_modifiers(each))
        elif head and head.sense == "there" and "ARG2" in each.args and head.subject[:1] == "x":
            each.args["ARG1"] = head.subject
        elif head and each.pos != "v":
            head = (head.lemma == "neg" and s.verb_under(head.subject)) or head
            moved, each.args["ARG1"] = s.with_modifiers(each), head.var
            if len(s.under(each.label)) > len(moved):
                for one in moved:
                    one.label = head.label


def _operators(s: Structure) -> None:
    """Give a hole to each word that takes scope, and has none in the grammar."""
    for each in list(s.predications):
        head = s.owner(each.subject) if each.subject[:1] != "x" else None
        seeks = head and f"{head.lemma}_{each.lemma}" in LISTS["intensional"]
        if head and head.label == each.label and listed(each, "scopal"):
            stay = s.with_modifiers(each)
            each.args["ARG1"] = _move_down(s, [p for p in s.with_modifiers(head) if p not in stay])
        elif (listed(each, "intensional") or seeks) and each.args.get("ARG2", "")[:1] == "x":
            each.args["ARG2"] = _move_down(s, [s.add("theme", "", each, ARG1=each.args["ARG2"])])
    for each in s.having(("without",)):
        if each.args.get("ARG2", "")[:1] == "x":
            denial = s.add("neg", "", each)
            each.lemma, denial.args["ARG1"] = "with", _move_down(s, s.with_modifiers(each))


def _noun_coordination(s: Structure) -> None:
    """The conjuncts' determiners become parts of the whole phrase's, which distributes."""
    joins = [each for each in s.predications if each.pos == "c" and each.var[:1] == "x"]
    kinds, wholes = [_conjunction(s, join) for join in joins], []
    for join, kind in zip(joins, kinds, strict=True):
        whole, *parts = map(s.quantifier, (join.var, *join.args.values()))
        distributes = kind and not (kind == "and" and _is_collective(s, join.var))
        if whole and distributes and len({whole, *parts} - {None}) == 3 == len(parts) + 1:
            whole.parts, whole.constant = [*filter(None, parts)], kind
            wholes.append((whole, join))
    for whole, join in wholes:
        s.remove(*(each for each in s.under(join.label) if each.lemma == "id"))
        join.lemma, join.pos, join.args = "thing", "", {}
        for part in whole.parts:
            part.args.pop("BODY", None)
            s.rename(part.label, whole.label)
    for whole, _ in wholes:
        if "BODY" in whole.args:
            _share(whole)


def _share(whole: Predication) -> None:
    """ "Every cat and dog" is "every cat and every dog". "Every cat or dog" has one wider noun."""
    shared = whole.kind not in _BARE and all(part.kind in _BARE for part in whole.parts)
    if shared and whole.constant == "or":
        whole.constant = "union"
    for part in whole.parts:
        if whole.constant != "union":
            part.wholes = [whole, *whole.wholes]
            if shared:
                part.kind = "some" if whole.kind == "no" else whole.kind.removeprefix("not_")
                part.number = whole.number
        _share(part)


def _is_collective(s: Structure, var: str) -> bool:
    for user in s.users(var):
        if user.pos == "c":
            return _is_collective(s, user.var)
        near = [*s.with_modifiers(user), *filter(None, map(s.owner, user.args.values()))]
        alone = user.pos != "v" or list(user.args.values()) == [var] or user.lemma == "be"
        if any(each.lemma in ("recip_pro", "together") for each in near) or (
            alone and any(listed(each, "collective") for each in near if each.var != var)
        ):
            return True
    return False
