"""Rewrites that give each construction one form, in which its scope is what the logic needs."""

from __future__ import annotations

import re

from msgspec.structs import replace

from semgraft.logic import nouns, words
from semgraft.logic.structure import NoFormula, Predication, Structure
from semgraft.logic.words import LISTS, TABLE, entry, listed

_UNKNOWN_POS = {"nn": "n", "vb": "v", "jj": "a", "rb": "a"}
_SELECTED = (LISTS["prepositions"] | LISTS["particles"]) - LISTS["silent"]
_RELATIVE = re.compile(r"\b(wh\w+|that)\b", re.IGNORECASE)
_AUXILIARIES = {"was": "past", "were": "past", "is": "pres", "are": "pres", "am": "pres"}
_SCOPAL = ("neg", "never", "nominalization")
_NEGATIVE = re.compile(r"\b(no(t|ne|body|thing|where)?|never|without)\b(?![-.])|n['’]t\b", re.I)
_BARE = ("bare", "generic")


def read_words(s: Structure) -> None:
    """Settle each lemma and role, so that the grammar's finer distinctions part no equals."""
    unread = _unread_words(s)
    known = {value for each in s.predications for value in (each.var, each.label)} | set(s.qeq)
    for each in s.predications[::-1]:  # A preposition is the last word's that can select it.
        if each.lemma == "named":
            _unname(s, each)
        elif s.get(each.var, "TENSE") in ("past", "pres"):
            _follow_auxiliary(s, each, unread)
        if each.sense == "unknown":
            form, _, tag = each.lemma.rpartition("/")
            each.pos = _UNKNOWN_POS.get(tag[:2], "n")
            is_lemma = tag in ("nn", "vb", "jj")
            each.lemma = form if is_lemma else words.wordnet().lemma(form, each.pos)
        if same := TABLE.same.get(each.word):
            each.lemma, each.pos = re.findall(r"(.*?)(?:_(.))?$", same)[0]
        form = s.text[each.start : each.end].strip(".,;:!?\"'").lower()
        if each.lemma == "pron":
            each.constant = form
        elif each.pos == "a" and form in LISTS["scopal"]:  # To the grammar, "nearly" is "near".
            each.lemma = form
        each.args = {role: v for role, v in each.args.items() if v in known or role == "BODY"}
        if each.pos in ("v", "a", "n") or each.lemma == "part_of":
            _selected_words(s, each, unread)
    for no in _NEGATIVE.finditer(s.text if s.predications[0].start >= 0 else ""):
        there = (p for p in s.predications if p.start < no.end() and no.start() < p.end)
        if not any(p.lemma == "neg" or _NEGATIVE.search(p.lemma) for p in there):
            raise NoFormula("partial parse", f"it does not negate with '{no[0]}'")
    for place, word in unread.items():
        asking = [p for p in s.predications if p.start < place and p.pos == "v" and s.holes(p)]
        if word in ("whether", "if") and asking:
            asking[-1].lemma += "_whether"
        elif word not in LISTS["silent"]:
            raise NoFormula("partial parse", f"it leaves out '{word}'")


def _unname(s: Structure, name: Predication) -> None:
    """ "Nobody" is no name, and nor is a word in lower case."""
    word, q = name.constant.lower(), s.quantifier(name.var)
    if q and (parts := re.fullmatch("(no|every|some|any)(body|one|thing)", word)):
        q.lemma, name.constant = parts[1], ""
        name.lemma = "thing" if parts[2] == "thing" else "person"
    elif s.text[name.start : name.end].islower():
        name.lemma, name.pos, name.constant = word, "n", ""


def _follow_auxiliary(s: Structure, head: Predication, unread: dict[int, str]) -> None:
    """ "Was" shows the tense of the next word better than a parser can guess it."""
    for at, word in unread.items():
        if word in _AUXILIARIES and at + len(word) + 1 == head.start:
            s.properties[head.var] = s.properties[head.var] | {"TENSE": _AUXILIARIES[word]}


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
    for at, word in said[: len(chosen) or 1] if roles or head.pos == "v" else ():
        unread.pop(at, None)
        if head.pos == "v" and s.holes(head) and word != "to":
            head.lemma += f"_{word}"
        elif roles and word in LISTS["prepositions"]:
            marked[roles.pop()] = word
        elif head.pos == "v" and not s.holes(head):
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
    clauses = _clause_coordination, _adjunct_clauses, _attachments, _operators
    for step in (_mend, nouns.rewrite, *clauses, _noun_coordination, _check_scopes):
        step(s)


def _check_scopes(s: Structure) -> None:
    """A word such as "not", "if" or "believe" that has lost its clause would leave it asserted."""
    for each in s.predications:
        joins = entry(words.CONNECTIVES, each) in ("if", "unless") or each.kind in ("or", "nor")
        needed = 2 if joins and each.var[:1] != "x" else each.lemma in _SCOPAL
        unjoined = s.tense(each.var) and not re.search(r"\band\b|[,;:]", s.text)
        takes_clause = entry(words.CLAUSES, each)
        if each.pos == "v" and (unjoined or takes_clause) and not s.holes(each):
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
        elif each.lemma == "compound" and verb and s.tense(verb.var) and not verb.subject:
            verb.args = {"ARG1": other} | verb.args  # "Kim sang" is no compound.
            s.remove(each)
        elif each.lemma == "nominalization" and (q := s.quantifier(each.var)):
            _mend_participle(s, each, q)
        elif (
            each.pos == "v"
            and len(result := s.under(s.qeq.get(each.args.get("ARG3", ""), ""))) == 1
        ):
            if result[0].pos == "p" and result[0].subject == other:  # "Put it in a box."
                del s.qeq[each.args.pop("ARG3")]
                result[0].label, result[0].args["ARG1"] = each.label, each.var
        elif each.lemma == "unknown":
            # A fragment says that its noun exists. Elsewhere it marks a link that was not found.
            q = s.quantifier(each.args.get("ARG", ""))
            exists = (
                q and entry(words.DETERMINERS, q) in nouns.WEAK and s.under(each.label) == [each]
            )
            idle = not q or any(p is not each and p.label == each.label for p in s.users(q.var))
            if exists or (idle and s.under(each.label) != [each]):
                each.lemma = "thing"
        elif each.pos == "v" and s.get(each.var, "TENSE") in ("past", "pres", "fut"):
            _mend_finite(s, each)


def _mend_participle(s: Structure, gerund: Predication, q: Predication) -> None:
    """In "There is no dog running", the phrase is about a dog, and not about some running."""
    verb = next((each for each in s.under(gerund.subject) if each.pos == "v"), None)
    users = s.users(gerund.var)
    links = [each for each in users if each.lemma == "compound" and each.subject == gerund.var]
    noun = s.owner(links[0].args.get("ARG2", "") if links else verb.subject if verb else "")
    spare = [p for p in (q, noun and s.quantifier(noun.var)) if p and p.lemma == "udef"]
    if verb and noun and spare and all(p.sense == "there" for p in users if p not in links):
        verb.args["ARG1"] = noun.var
        s.remove(gerund, *links, spare[0])
        s.rename(verb.label, noun.label)
        s.rename(gerund.label, noun.label)
        s.rename(gerund.var, noun.var)


def _mend_finite(s: Structure, verb: Predication) -> None:
    for noun in filter(None, (s.owner(var) for var in verb.args.values() if var[0] == "x")):
        verbs = (p for p in s.users(noun.var) if p.pos == "v" and p.label != noun.label)
        main = [p.start for p in verbs if s.tense(p.var) and p.subject == noun.var]
        if noun.label == verb.label and s.text and s.get(verb.var, "PROG") != "+":
            # A relative clause needs its pronoun for a subject, or if a verb stands in between.
            needs = verb.subject == noun.var or any(noun.start < at < verb.start for at in main)
            needs |= any(p.var == verb.subject and p.start < noun.start for p in s.predications)
            if needs and not _RELATIVE.search(s.text, 0, verb.start):
                raise NoFormula("partial parse", "it has a relative clause that English has not")
        elif noun.label != verb.label and any(verb.start < noun.start < at for at in main):
            # "While Kim read the baby slept": a subject is no object of the clause before.
            verb.args = {r: v for r, v in verb.args.items() if v != noun.var or r == "ARG1"}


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
        if each.lemma == "subord" and listed(other, "supposing") and "ARG2" in s.holes(other):
            each.lemma, each.args["ARG2"] = "if", other.args["ARG2"]
            s.remove(other)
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
