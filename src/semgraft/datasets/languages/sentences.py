"""A plan spelled out in invented words, with its logical form. No learner shares this code."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, product

from semgraft.datasets.languages.plans import ROLES, Clause, Noun, Switches
from semgraft.formats import logical
from semgraft.graph import Edge, Graph, Node, Pairs

SIZES = {
    "noun": 24,
    "name": 8,
    "intransitive": 6,
    "transitive": 6,
    "ditransitive": 3,
    "complement": 3,
    "control": 2,
    "serial": 3,
    "adjective": 8,
    "adverb": 5,
    "modal": 3,
}
_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_IRREGULAR_SHARE = 0.2

_NAME_SHARE = 0.25
_CASES = {"agent": "nominative", "theme": "accusative", "recipient": "dative"}
_UNSEEN_ORDERS = (("theme", "recipient", "agent"), ("recipient", "theme", "agent"))


class Vocabulary:
    def __init__(self, rng: random.Random, glossed: bool) -> None:
        self._rng = rng
        self._syllables = ["".join(pair) for pair in product(_CONSONANTS, _VOWELS)]
        self._taken: set[str] = set()
        self._markers: dict[str, str] = {}
        self.stems = {kind: [self._stem() for _ in range(size)] for kind, size in SIZES.items()}
        self.stems["name"] = [stem.capitalize() for stem in self.stems["name"]]
        self.labels = {
            stem: self._stem() if glossed and kind != "name" else stem
            for kind, stems in self.stems.items()
            for stem in stems
        }
        self.irregular = {
            stem: stem[0] + self._stem() for stem in self.labels if rng.random() < _IRREGULAR_SHARE
        }
        self._free = rng.sample(self._syllables, len(self._syllables))

    def _stem(self) -> str:
        while True:
            stem = "".join(self._rng.choices(self._syllables, k=2)) + self._rng.choice(_CONSONANTS)
            if stem not in self._taken:
                self._taken.add(stem)
                return stem

    def marker(self, meaning: str) -> str:
        """The function word or affix with this meaning."""
        if meaning not in self._markers:
            self._markers[meaning] = self._free.pop()
        return self._markers[meaning]


@dataclass(eq=False)
class Word:
    """A token, a node, or both."""

    token: str
    label: str | None = None
    properties: Pairs = logical.EVENT
    edges: list[tuple[str, Word]] = field(default_factory=list)

    def takes(self, role: str, fillers: list[Word]) -> Word:
        self.edges += [(role, filler) for filler in fillers]
        return self


@dataclass
class Phrase:
    words: list[Word]
    roots: list[Word]
    later: list[Word] = field(default_factory=list)
    """Words that come at the end of the clause: an extraposed clause, or serial verbs."""


class Speaker:
    def __init__(self, switches: Switches, vocabulary: Vocabulary, rng: random.Random) -> None:
        self.on, self.vocabulary, self.rng = switches, vocabulary, rng
        self._mirrored = switches.order in ("ovs", "vos", "osv")
        self._base_order = switches.order[::-1] if self._mirrored else switches.order
        self._names: list[str] = []

    def say(self, plan: Clause) -> Graph:
        names = self.vocabulary.stems["name"]
        # COGS cannot tell two mentions of a name apart, so no sentence repeats one.
        self._names = self.rng.sample(names, len(names))
        if plan.topic:
            marked = self.on.topics == "particle"
            topic = self._noun(Noun(), "" if marked else "accusative")
            clause = self._clause(plan, topic.roots)
            pause = [self._marker("topic")] if marked else [Word(",")] * (self.on.topics != "bare")
            clause.words[:0] = topic.words + pause
            if self.on.topics == "edge":
                clause.roots[0].takes("topic", topic.roots)
        else:
            clause = self._clause(plan, [])
        words = clause.words[::-1] if self._mirrored else clause.words
        return _graph([*words, Word(".")], clause.roots)

    def _marker(self, meaning: str) -> Word:
        return Word(self.vocabulary.marker(meaning))

    def _word(self, kind: str, properties: Pairs) -> Word:
        stem = self.rng.choice(self.vocabulary.stems[kind])
        return Word(stem, self.vocabulary.labels[stem], properties)

    def _noun(self, plan: Noun, case: str) -> Phrase:
        phrase = self._coordinate([self._one_noun(plan, case) for _ in range(plan.conjuncts)])
        return self._with_case_particle(phrase, case)

    def _with_case_particle(self, phrase: Phrase, case: str) -> Phrase:
        needs_preposition = self.on.case == "none" and case in ("dative", "oblique")
        if case and self.on.case == "particle":
            phrase.words.append(self._marker(case))
        elif case and (self.on.case == "preposition" or needs_preposition):
            phrase.words.insert(0, self._marker(case))
        return phrase

    def _inflect(self, word: Word, case: str) -> list[Word]:
        if case and self.on.case == "suffix":
            word.token += self.vocabulary.marker(case)
        elif case and self.on.case == "prefix":
            word.token = self.vocabulary.marker(case) + word.token
        return [word]

    def _one_noun(self, plan: Noun, case: str) -> Phrase:
        on, rng = self.on, self.rng
        may_be_name = not (plan.adjectives or plan.relative) and rng.random() < _NAME_SHARE
        if self._names and (plan.is_name or may_be_name) and on.case != "article":
            name = self._names.pop()
            noun = Word(name, name, logical.CONSTANT)
            return Phrase(self._inflect(noun, case), [noun])
        articles = on.articles or on.case == "article"
        definite = articles and rng.random() < 0.5
        noun = self._word("noun", logical.ENTITY + logical.DEFINITE * definite)
        words, later = self._inflect(noun, case), list[Word]()
        for adjective in self._modifiers("adjective", plan.adjectives, noun, "mod"):
            words.insert(0 if on.adjectives == "before" else len(words), adjective)
        if articles:
            words.insert(0, self._marker(f"article {definite} {case * (on.case == 'article')}"))
        if plan.relative:
            clause = self._clause(plan.relative, [noun])
            noun.takes("nmod", clause.roots)
            marker = self._marker("relative")
            if on.relatives == "before":
                words[:0] = [*clause.words, marker]
            else:
                (later if plan.extraposed else words).extend([marker, *clause.words])
        return Phrase(words, [noun], later)

    def _modifiers(self, kind: str, count: int, head: Word, role: str) -> list[Word]:
        is_predicate = self.on.modifiers == "predicate"
        properties = logical.QUALITY if is_predicate else logical.ENTITY
        stems = self.rng.sample(self.vocabulary.stems[kind], count)
        words = [Word(stem, self.vocabulary.labels[stem], properties) for stem in stems]
        head.takes(logical.QUALITY_LABEL if is_predicate else role, words)
        return words

    def _coordinate(self, conjuncts: list[Phrase]) -> Phrase:
        if len(conjuncts) == 1:
            return conjuncts[0]
        style, spelling = self.on.coordination, self.vocabulary.marker("and")
        joints = [Word("," if self.on.commas else spelling) for _ in conjuncts[1:]]
        joints[-1].token = spelling
        words = conjuncts[0].words.copy()
        for joint, conjunct in zip(joints, conjuncts[1:], strict=True):
            words += [joint, *conjunct.words]
        roots = [root for conjunct in conjuncts for root in conjunct.roots]
        if style == "chain":
            for first, second in pairwise(roots):
                first.takes("conj", [second])
            roots = roots[:1]
        elif style in ("node", "numbered"):
            joints[-1].label = spelling
            for number, root in enumerate(roots, 1):
                joints[-1].takes("conj" if style == "node" else f"op{number}", [root])
            roots = joints[-1:]
        elif style != "roles":
            while joints:
                at = 0 if style == "left" else len(joints) - 1
                joint = joints.pop(at)
                joint.token = joint.label = spelling
                roots[at] = joint.takes("left", [roots[at]]).takes("right", [roots.pop(at + 1)])
        return Phrase(words, roots)

    def _clause(
        self,
        plan: Clause,
        moved: list[Word],
        subject: list[Word] | None = None,
        finite: bool = True,
    ) -> Phrase:
        """`moved` fills the clause's gap. With a `subject`, the clause does not say its own."""
        if plan.frame == "serial":
            phrase = self._serial(plan, subject, finite)
            return Phrase(phrase.words + phrase.later, phrase.roots)
        verb = self._word(plan.frame, logical.EVENT)
        nouns = self._arguments(plan, verb, moved, subject)
        agent = [filler for role, filler in verb.edges if role == "agent"]
        first = nouns.pop("theme" if plan.passive else "agent", Phrase([], []))
        objects = {role: phrase.words for role, phrase in nouns.items()}
        if plan.inner is not None:
            role = "xcomp" if plan.frame == "control" else "ccomp"
            controller = agent if plan.frame == "control" else None
            inner = self._clause(plan.inner, moved, controller, finite=controller is None)
            verb.takes(role, inner.roots)
            inner.words.insert(len(inner.words) * (self._base_order == "sov"), self._marker(role))
            objects[role] = inner.words
        group = self._verb_group(plan, verb, finite)
        words = group.later + self._order(plan, first.words, objects, group.words)
        words += [word for phrase in (first, *nouns.values()) for word in phrase.later]
        others = [self._clause(other, moved, agent, finite) for other in plan.others]
        return self._coordinate([Phrase(words, group.roots), *others])

    def _arguments(
        self, plan: Clause, verb: Word, moved: list[Word], subject: list[Word] | None
    ) -> dict[str, Phrase]:
        cases = {"theme": "nominative", "agent": "oblique"} if plan.passive else _CASES
        said: dict[str, Phrase] = {}
        for role in ROLES[plan.frame]:
            noun = plan.nouns.get(role, Noun())
            if role == "agent" and subject is not None:
                verb.takes(role, subject)
            elif noun.moved:
                verb.takes(role, moved)
            elif noun.reflexive:
                verb.takes(role, [filler for name, filler in verb.edges if name == "agent"])
                if self.on.reflexives == "word":
                    case = cases[role]
                    words = [self._marker(f"self {case * (self.on.case == 'article')}")]
                    pronoun = Phrase(self._inflect(words[0], case), [])
                    said[role] = self._with_case_particle(pronoun, case)
            else:
                said[role] = self._noun(noun, cases[role])
                verb.takes(role, said[role].roots)
        return said

    def _order(
        self, plan: Clause, subject: list[Word], objects: dict[str, list[Word]], verb: list[Word]
    ) -> list[Word]:
        slots = {"theme" if plan.passive else "agent": subject, **objects}
        roles = tuple(slots)
        if plan.new_order:
            roles = self.rng.choice(_UNSEEN_ORDERS)
        elif self.on.scrambling and plan.inner is None and all(slots.values()):
            # A noun with a relative clause stays put: that clause might take the next noun.
            while not any(noun.relative for noun in plan.nouns.values()):
                if (roles := tuple(self.rng.sample(roles, len(roles)))) not in _UNSEEN_ORDERS:
                    break
        parts = [slots[role] for role in roles]
        parts.insert({"vso": 0, "svo": 1, "sov": len(parts)}[self._base_order], verb)
        return [word for part in parts for word in part]

    def _verb_group(self, plan: Clause, verb: Word, finite: bool) -> Phrase:
        """The verb with what stands beside it. `later` holds adverbs that open the clause."""
        on, marker = self.on, self.vocabulary.marker
        root, helpers, stem = verb, list[Word](), verb.token
        if on.reflexives == "affix" and any(noun.reflexive for noun in plan.nouns.values()):
            verb.token += marker("self")
        if plan.passive and on.passive == "affix":
            verb.token += marker("passive")
        elif plan.passive:
            helpers.append(self._marker("passive"))
        if on.modifiers == "operator":
            adverbs = [self._word("adverb", logical.EVENT) for _ in range(plan.adverbs)]
            for adverb in adverbs:
                root = adverb.takes("arg", [root])
        else:
            adverbs = self._modifiers("adverb", plan.adverbs, verb, "manner")
        helpers += adverbs * (not plan.adverb_first)
        if plan.negated and on.negation == "operator":
            helpers.append(root := Word(marker("not"), marker("not")).takes("arg", [root]))
        elif plan.negated:
            verb.takes("polarity", [Word("", "Negative", logical.CONSTANT)])
            verb.token += marker("not") * (on.negation == "affix")
            helpers += [self._marker("not")] * (on.negation == "feature")
        if plan.modal and on.negation == "feature":
            helpers.append(modal := self._word("modal", logical.ENTITY))
            verb.takes("modality", [modal])
        elif plan.modal:
            helpers.append(root := self._word("modal", logical.EVENT).takes("arg", [root]))
        if finite and on.tense != "none":
            root = self._tense(verb, stem, root, helpers)
        words = [*helpers[::-1], verb] if on.auxiliaries == "before" else [verb, *helpers]
        return Phrase(words, [root], adverbs * plan.adverb_first)

    def _tense(self, verb: Word, stem: str, root: Word, helpers: list[Word]) -> Word:
        tense, marking = self.rng.choice(("past", "present", "future")), self.on.tense_marking
        if marking == "particle" or (marking, tense) == ("mixed", "future"):
            helpers.append(self._marker(tense))
        elif (marking, tense) == ("mixed", "past") and verb.token in self.vocabulary.irregular:
            verb.token = self.vocabulary.irregular[stem]
        else:
            verb.token += self.vocabulary.marker(tense)
        if self.on.tense == "operator" and self.on.notation != "cogs":
            return Word("", tense).takes("arg", [root])
        if self.on.tense == "constant":
            verb.takes("tense", [Word("", tense.capitalize(), logical.CONSTANT)])
        else:
            verb.takes(logical.QUALITY_LABEL, [Word("", tense, logical.QUALITY)])
        return root

    def _serial(self, plan: Clause, subject: list[Word] | None, finite: bool) -> Phrase:
        """All the nouns in `words`, and all the verbs in `later`, both from the top down."""
        verb = self._word(plan.frame, logical.EVENT)
        nouns = self._arguments(plan, verb, [], subject)
        words = [word for noun in nouns.values() for word in noun.words]
        group = self._verb_group(plan, verb, finite)
        if plan.inner is None:
            return Phrase(words, group.roots, group.words)
        shared = None
        if self.on.cross_serial == "control":
            theme = self._noun(Noun(), "accusative")
            words, shared = words + theme.words, theme.roots
            verb.takes("theme", shared)
        inner = self._serial(plan.inner, shared, finite=False)
        verb.takes("vcomp", inner.roots)
        return Phrase(words + inner.words, group.roots, group.words + inner.later)


def _graph(words: list[Word], roots: list[Word]) -> Graph:
    starts = accumulate((len(word.token) + 1 for word in words), initial=0)
    anchors = {word: ((at, at + len(word.token)),) for word, at in zip(words, starts, strict=False)}
    for word in (found := roots.copy()):
        found += dict.fromkeys(target for _, target in word.edges if target not in found)
    nodes = (Node(n, w.label, anchors.get(w, ()), w.properties) for n, w in enumerate(found))
    edges = (Edge(n, found.index(to), role) for n, w in enumerate(found) for role, to in w.edges)
    text, tops = " ".join(word.token for word in words), tuple(range(len(roots)))
    return Graph(text, tuple(nodes), tuple(edges), tops, kind="logical")
