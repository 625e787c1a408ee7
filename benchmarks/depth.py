"""How the English models hold at depth, on generated sentences that are for evaluation alone.

python -m benchmarks.depth en-mrs en-ud [--words dev] [--sentences 20] [--framed]

A sentence is right if its top and all arcs between its nouns and verbs are. The `dev` words served
while the models were designed, and the `test` words did not.
"""

import argparse
import random
from collections import defaultdict
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import semgraft
from semgraft.parsers.english.scopes import is_conjunction, is_quantifier, part_of_speech


class Vocabulary(NamedTuple):
    nouns: str
    transitive: str
    intransitive: str
    saying: str
    """Each as its base and its past."""


WORDS = {
    "dev": Vocabulary(
        "farmer teacher lawyer pilot nurse student artist soldier writer driver judge child girl "
        "baker captain tourist",
        "helped visited pushed thanked blamed hired warned admired chased invited noticed hugged "
        "avoided met",
        "slept laughed arrived smiled died",
        "say/said think/thought believe/believed hope/hoped know/knew",
    ),
    "test": Vocabulary(
        "dentist singer doctor waiter banker manager sailor poet priest dancer queen butcher boy "
        "senator nephew plumber",
        "followed criticized kissed attacked praised trusted greeted insulted rescued ignored "
        "punished loved defended bit",
        "disappeared sneezed resigned vanished fainted",
        "claim/claimed suspect/suspected insist/insisted hear/heard assume/assumed fear/feared",
    ),
}


FRAMES = {
    "dev": "On Monday, {}|Yesterday, {}|In June {}|When it rained, {}|{} because it rained|"
    "{} (in June)|It rained; {}|If {}, it rained",
    "test": "After lunch, {}|Last week, {}|In Paris {}|Although it snowed, {}|{} while it snowed|"
    "{} (at noon)|It snowed: {}|Because {}, it snowed",
}


class Sentence:
    """Words, and the arcs between their places that a graph and a tree should have."""

    def __init__(self, words, rng):
        self.words, self.graph, self.tree, self.top, self.rng = [], set(), set(), None, rng
        self.content = set()
        self.stock = {name: own.split() for name, own in words._asdict().items()}
        for own in self.stock.values():
            rng.shuffle(own)

    def say(self, text):
        self.words += text.split()

    def word(self, text):
        self.say(text)
        self.content.add(len(self.words) - 1)
        return len(self.words) - 1

    def next(self, kind):
        self.stock[kind].append(word := self.stock[kind].pop(0))
        return word

    def noun(self):
        self.say("the")
        return self.word(self.next("nouns"))

    def verb(self, kind, base=False):
        return self.word(self.next(kind).split("/")[0 if base else -1])

    def arc(self, head, role, relation, dependent):
        self.graph |= {(head, role, dependent)} if role else set()
        self.tree |= {(head, relation, dependent)} if relation else set()

    def clause(self, kind, base=False):
        subject, verb = self.noun(), self.verb(kind, base)
        self.arc(verb, "ARG1", "nsubj", subject)
        return verb

    def complements(self, depth, base=False):
        """The innermost verb still lacks its object."""
        verb = self.top = self.clause("saying", base)
        for level in range(1, depth + 1):
            self.say("that")
            inner = self.clause("transitive" if level == depth else "saying")
            self.arc(verb, "ARG2", "ccomp", inner)
            verb = inner
        return verb


def complement_clauses(s, depth):
    s.arc(s.complements(depth), "ARG2", "obj", s.noun())


def right_relatives(s, depth):
    s.top = s.clause("transitive")
    s.arc(s.top, "ARG2", "obj", noun := s.noun())
    for _ in range(depth):
        s.say("that")
        s.arc(verb := s.verb("transitive"), "ARG1", None, noun)
        s.arc(noun, None, "acl", verb)
        s.arc(verb, "ARG2", "obj", noun := s.noun())


def centre_embedding(s, depth):
    nouns = [s.noun()]
    for _ in range(depth):
        s.say("that")
        nouns.append(s.noun())
    for level in range(depth, 0, -1):
        s.arc(verb := s.verb("transitive"), "ARG1", "nsubj", nouns[level])
        s.arc(verb, "ARG2", None, nouns[level - 1])
        s.arc(nouns[level - 1], None, "acl", verb)
    s.top = s.verb("intransitive")
    s.arc(s.top, "ARG1", "nsubj", nouns[0])


def moved_question_word(s, depth):
    who = s.word("who")
    s.say("did")
    s.arc(s.complements(depth, base=True), "ARG2", "obj", who)


def verb_phrases(s, depth):
    s.top = s.clause("transitive")
    subject = s.top - 1
    s.arc(s.top, "ARG2", "obj", s.noun())
    for number in range(2, depth + 1):
        s.say("and" if number == depth else ",")
        s.arc(verb := s.verb("transitive"), "ARG1", None, subject)
        s.arc(s.top, None, "conj", verb)
        s.arc(verb, "ARG2", "obj", s.noun())


def noun_lists(s, depth):
    s.top = s.clause("transitive")
    s.arc(s.top, "ARG2", "obj", first := s.noun())
    for number in range(2, depth + 1):
        s.say("and" if number == depth else ",")
        s.arc(s.top, "ARG2", None, noun := s.noun())
        s.arc(first, None, "conj", noun)


CONSTRUCTIONS = {
    complement_clauses: range(5, 13),
    right_relatives: range(5, 13),
    centre_embedding: range(1, 5),
    moved_question_word: range(1, 5),
    verb_phrases: range(5, 13),
    noun_lists: range(5, 13),
}


def generate(construction, depth, words, count, framed=False):
    """Each sentence with its text, and the word that starts at each character."""
    rng = random.Random(f"{construction.__name__} {depth}")
    for frame in islice(cycle(FRAMES[words].split("|")), count):
        construction(sentence := Sentence(WORDS[words], rng), depth)
        asks, starts = sentence.words[0] == "who", {}
        text, after = frame.split("{}") if framed and not asks else ("", "")
        for place, word in enumerate(sentence.words):
            text += " " * (bool(place) and word != ",")
            starts[len(text)] = place
            text += word
        yield sentence, text[0].upper() + text[1:] + after + ".?"[asks], starts


def is_right(sentence, starts, parse, framed=False):
    """An arc to a conjunction counts as one to each member. EWT gives `thank` an `iobj`."""
    word = {
        node.id: place
        for node in parse.nodes
        for start, end in node.anchors[:1]
        if (place := starts.get(start)) in sentence.content and " " not in parse.text[start:end]
        if parse.kind == "tree" or not (is_quantifier(node.label) or is_conjunction(node.label))
    }

    def members(node, seen=()):
        if framed and part_of_speech(parse.node(node).label) == "x":  # `because` may attach low.
            return [word.get(edge.target) for edge in parse.outgoing(node) if edge.label == "ARG1"]
        if parse.kind == "tree" or not is_conjunction(parse.node(node).label) or node in seen:
            return [word[node]] if node in word else []
        return [m for edge in parse.outgoing(node) for m in members(edge.target, (*seen, node))]

    arcs = {
        (word[edge.source], edge.label.partition(":")[0].replace("iobj", "obj"), member)
        for edge in parse.edges
        if edge.source in word and edge.label != "MOD"
        for member in members(edge.target)
    }
    wanted = sentence.tree if parse.kind == "tree" else sentence.graph
    has_top = framed or (bool(parse.tops) and sentence.top in members(parse.tops[0]))
    return arcs == wanted and has_top


def measure(model, words, count, framed=False):
    """For each construction and depth, the percentage of sentences that are right."""
    table = defaultdict(dict)
    for construction, depths in CONSTRUCTIONS.items():
        for depth in depths:
            made = generate(construction, depth, words, count, framed)
            sentences, texts, starts = zip(*made, strict=True)
            parses = semgraft.parse_all(texts, model)
            right = map(partial(is_right, framed=framed), sentences, starts, parses)
            table[construction.__name__.replace("_", " ")][depth] = 100 * sum(right) / count
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--words", choices=WORDS, default="test")
    parser.add_argument("--sentences", type=int, default=20, help="for each depth")
    parser.add_argument("--framed", action="store_true", help="add an adjunct; any top will do")
    given = parser.parse_args()
    for model in given.models:
        print(model)
        table = measure(semgraft.load(model), given.words, given.sentences, given.framed)
        for name, row in table.items():
            cells = "  ".join(f"{depth}: {share:3.0f}" for depth, share in row.items())
            print(f"  {name:20} {sum(row.values()) / len(row):5.1f}   {cells}")


if __name__ == "__main__":
    main()
