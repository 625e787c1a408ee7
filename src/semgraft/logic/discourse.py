"""What sentences owe to earlier ones: the referents of pronouns and definites, and ellipsis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from semgraft.logic.formulas import Formula, Term, atoms, free
from semgraft.logic.structure import Predication, Structure
from semgraft.logic.words import LISTS, is_kind_of, listed, wordnet

_PRONOUNS = {
    form: forms.split()[0]
    for forms in (
        *("i me my mine myself", "we us our ours ourselves", "you your yours yourself yourselves"),
        *("he him his himself", "she her hers herself", "it its itself"),
        "they them their theirs themselves",
    )
    for form in forms.split()
}
_BY_GENDER = {"m": "he", "f": "she", "n": "it"}

Features = frozenset[object]


class Description(Struct, frozen=True):
    """What a noun phrase says of its referent, without regard to order."""

    own: Features
    implied: Features
    """The same, also with each other thing that it mentions named, and unnamed."""

    @classmethod
    def of(cls, term: Term, formula: Formula) -> Description:
        said, outer = list(atoms(formula)), free(formula)

        def features(named: set[Term] | None) -> Features:
            def shown(other: Term) -> Term:
                known = other[0] == "#" or named is None or other in named
                return "it" if other == term else other if known else "_"

            return frozenset((sign, one.symbol, *map(shown, one.terms)) for one, sign in said)

        own = features(outer)
        return cls(own, own | features(None) | features(set()))


class Referent(Struct, frozen=True):
    term: Term
    var: str
    """Its variable in the structure of its own sentence."""
    sentence: int
    lasting: bool
    """Whether it exists outside of any negation, condition or quantifier."""
    pronouns: tuple[str, ...] | None
    """Those that may stand for it, where its noun does not tell."""
    noun: str = ""
    plural: bool = False
    description: Description | None = None

    def answers_to(self, pronoun: str) -> bool:
        if self.pronouns is not None or self.plural:
            return pronoun in (("they",) if self.pronouns is None else self.pronouns)
        if not is_kind_of(self.noun, "person_n"):
            return pronoun == "it"
        other = {"he": "female_n", "she": "male_n"}.get(pronoun)
        return other is not None and not is_kind_of(self.noun, other)


class Discourse:
    """The referents that are accessible, as in Discourse Representation Theory."""

    def __init__(self, timeless: bool = False, one_scene: bool = False) -> None:
        self.timeless = timeless
        """All the sentences have one tense, so it need not be said."""
        self.one_scene = one_scene
        """A hypothesis's "a man" is the man of the premises, as "the man" would be."""
        self.proving = False
        """The premises are past, and the hypothesis has come."""
        self.referents: list[Referent] = []
        self.people: dict[Term, None] = {}
        self.sentence = 0
        self._earlier: dict[str, Term] = {}
        self._numbers = count()

    def fresh(self, var: str) -> Term:
        return f"{var}.{next(self._numbers)}"

    @contextmanager
    def box(self) -> Iterator[None]:
        """What is introduced inside is not accessible afterwards, unless it lasts."""
        before = len(self.referents)
        yield
        self.referents[before:] = [each for each in self.referents[before:] if each.lasting]

    def is_closed(self, formula: Formula, *own: Term) -> bool:
        return free(formula) <= {each.term for each in self.referents if each.lasting}.union(own)

    def referent(
        self, s: Structure, q: Predication, term: Term, said: Formula, lasting: bool
    ) -> Referent:
        noun, plural = s.owner(q.var), s.get(q.var, "NUM") == "pl"
        pronouns = () if q.kind in ("kind", "name", "pronoun") or s.is_predicate(q.var) else None
        description = Description.of(term, said) if lasting and q.kind != "kind" else None
        word = noun.word if noun else ""
        return Referent(term, q.var, self.sentence, lasting, pronouns, word, plural, description)

    def name(self, s: Structure, q: Predication) -> Term:
        term, noun = f"#{q.constant}", s.owner(q.var)
        first = q.constant.partition(" ")[0].lower()
        known = (each for each in ("he", "she") if first in LISTS[each])
        gender = next(known, _BY_GENDER.get(s.get(q.var, "GEND")))
        is_thing = q.constant.lower().replace(" ", "_") in wordnet().things and not gender
        if not noun or noun.lemma != "named":
            return term
        usual = ("it", "they") if is_thing or noun.constant.isupper() else ("he", "she")
        pronouns = (gender,) if gender else usual
        if "he" in usual:
            self.people[term] = None
        self.referents.append(Referent(term, q.var, self.sentence, True, pronouns))
        return term

    def pronoun(self, s: Structure, q: Predication) -> Term:
        """Its antecedent, where there is just one. Otherwise it is a name: `he` is one person."""
        word = _PRONOUNS.get(q.constant) or _by_features(s, q.var)
        users, fellows = s.users(q.var), _fellows(s, q.var)
        local = [each for each in self.referents if each.sentence == self.sentence]
        if q.constant.endswith(("self", "selves")) or s.get(q.var, "PT") == "refl":
            found = [each for each in local if each.var in fellows][-1:]
        else:
            found = [each for each in local if each.answers_to(word) and each.var not in fellows]
            if len({each.term for each in found}) > 1 and users and users[0].lemma == "poss":
                subjects = {each.subject for each in s.predications if each.pos == "v"}
                found = [each for each in found if each.var in subjects][-1:]
        if not found and word not in self._earlier:
            taken = {each.term for each in local if each.var in fellows}
            found = [r for r in self.referents if r.answers_to(word) and r.term not in taken]
            found = [each for each in found if each.sentence == found[-1].sentence != self.sentence]
        if len({each.term for each in found}) == 1:
            term, lasting = found[0].term, found[0].lasting
        else:
            term, lasting = self._earlier.get(word, f"#{word}"), True
        if lasting:
            self._earlier[word] = term
        if lasting and word in ("i", "you", "he", "she"):
            self.people[term] = None
        self.referents.append(Referent(term, q.var, self.sentence, lasting, (word,)))
        return term

    def antecedent(self, s: Structure, new: Referent, vaguer: bool, finer: bool) -> Term | None:
        """The one earlier referent of a definite's noun that was described in the same words.

        Failing that, one of which the definite is a `vaguer` or a `finer` description.
        """
        assert new.description
        fellows, same, nested = _fellows(s, new.var), set[Term](), set[Term]()
        for old in self.referents:
            if old.description and old.lasting and (old.noun, old.plural) == (new.noun, new.plural):
                less = new.description.own <= old.description.implied
                more = old.description.own <= new.description.implied
                if old.sentence != self.sentence or old.var not in fellows:
                    same |= {old.term} if less and more else set()
                    nested |= {old.term} if (less and vaguer) or (more and finer) else set()
        found = same or nested
        return found.pop() if len(found) == 1 else None


def _by_features(s: Structure, var: str) -> str:
    person, plural = s.get(var, "PERS"), s.get(var, "NUM") == "pl"
    if person in ("1", "2"):
        return "you" if person == "2" else "we" if plural else "i"
    return "they" if plural else _BY_GENDER.get(s.get(var, "GEND"), "someone")


def _fellows(s: Structure, var: str) -> set[str]:
    """The other arguments of the verb, and of its prepositions, of which `var` is one."""
    found = set[str]()
    for user in s.users(var):
        verb = user if user.pos == "v" else s.owner(user.subject)
        if verb and verb.pos == "v":
            found |= {value for each in s.with_modifiers(verb) for value in each.args.values()}
    return found - {var}


def fill_ellipses(s: Structure, earlier: Sequence[Structure]) -> None:
    """Put a copy of an earlier verb phrase for "did", and an earlier noun for "one"."""
    for gap in s.having(("ellipsis_ref",)):
        than = [p for p in s.having(("more_comp", "comp_equal")) if gap.label in p.args.values()]
        if than and gap.subject and s.under(gap.label) == [gap]:  # "than Kim did" is "than Kim".
            than[0].args["ARG2"] = gap.subject
            s.remove(gap)
            continue
        gap.pos = "v"
        sources = [(s, verb) for verb in _main_verbs(s) if verb.start < gap.start]
        sources += [(each, verb) for each in earlier[-1:] for verb in _main_verbs(each)]
        if sources and gap.subject:
            _copy_verb_phrase(*sources[0], s, gap)
    for gap in s.having(("unknown",)):  # "And on Friday."
        said = [each for each in s.under(gap.label) if each.pos == "p" and not each.subject]
        verbs = [verb for each in earlier[-1:] for verb in _main_verbs(each)]
        if said and verbs and not gap.args:
            said[0].args["ARG1"] = gap.var
            _copy_verb_phrase(earlier[-1], verbs[0], s, gap)
    for one in s.having(("generic_entity",)):
        counted = any(each.constant == "1" for each in s.modifiers(one))
        nouns = [each for source in earlier[-1:] for each in source.predications if each.pos == "n"]
        if counted and len(nouns) == 1 and not any(p.lemma == "of" for p in s.modifiers(one)):
            one.lemma, one.pos = nouns[0].lemma, "n"


def _main_verbs(s: Structure) -> list[Predication]:
    """The tensed verbs that are in no relative clause."""
    phrases = {each.label for each in s.predications if each.var[:1] == "x"}
    verbs = (each for each in s.predications if each.pos == "v" and each.label not in phrases)
    tensed = (each for each in verbs if s.tense(each.var) and each.subject[:1] == "x")
    return [each for each in tensed if each.lemma != "ellipsis_ref"]


def _copy_verb_phrase(source: Structure, verb: Predication, s: Structure, gap: Predication) -> None:
    # Modifiers of its own stand for the antecedent's. What the verb selects has the verb's place.
    own = {each.lemma for each in s.modifiers(gap) if not listed(each, "empty")}
    kept = (p for p in source.modifiers(verb) if p.lemma not in own and not listed(p, "scopal"))
    kept = (each for each in kept if not own or each.start == verb.start)
    core = [verb, *(one for each in kept for one in source.with_modifiers(each))]
    new = {verb.var: gap.var, verb.label: gap.label}
    new |= {verb.subject: gap.subject} if gap.subject else {}
    # In "spoke to everyone that Kim did", the phrase that holds the gap is not copied.
    values = [value for each in core for value in each.args.values() if value not in new]
    new |= {value: value for value in values if gap in source.reached(value)}
    if any(value in source.qeq for value in new):
        return
    known = source.reached(verb.subject) if gap.subject else []
    phrases = source.reached(*(value for value in values if value not in new))

    def copied(value: str) -> str:
        if value not in new:
            new[value] = s.fresh(value[:1])
            s.properties[new[value]] = source.properties.get(value, {})
            if value in source.qeq:
                s.qeq[new[value]] = copied(source.qeq[value])
        return new[value]

    at = s.predications.index(gap)
    s.predications[at : at + 1] = [
        replace(
            each,
            label=copied(each.label),
            var=copied(each.var),
            args={role: copied(value) for role, value in each.args.items()},
            start=gap.start + max(0, each.start - verb.start),
        )
        for each in core + [each for each in phrases if each not in known + core]
    ]
