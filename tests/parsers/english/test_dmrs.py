"""Decoding DMRS: well formed, scopable and within the grammar's interface, whatever the scores."""

import random
from copy import copy
from itertools import permutations

import numpy as np
import pytest
from delphin import mrs as delphin_mrs

import semgraft
from semgraft.formats import mrs
from semgraft.parsers.english import scopes
from semgraft.parsers.english.parser import RealTextParser

SENTENCES = [
    "Every dog that barked chased a cat, ate the bone and fled.",
    "The man whose dog bit Kim did not say that almost all owls sleep.",
    "If it rains, who do you think will give the book up?",
    "A very big box of old toys",
    "The cat that the dog that Kim fed bit gave the owl on the roof a bone.",
    "Kim sang, did not dance, saw a cat, a dog, an owl and a bee, slept and left.",
    "Today, if the cat that the dog that Kim fed bit saw ran, Lee sang, ate, drank and left.",
    "Oh!",
    "the the of",
]


def has_a_scoping(structure):
    """By search: a label for each hole, so that qeqs hold and each variable is bound."""
    by_label, qeq = {}, {each.hi: each.lo for each in structure.hcons}
    for rel in structure.rels:
        by_label.setdefault(rel.label, []).append(rel)

    def fragment(label):
        """A label's predications, and all that its scopal arguments force under it."""
        for rel in by_label[label]:
            yield rel
            for role, value in rel.args.items():
                if role not in ("RSTR", "BODY", "CARG") and qeq.get(value, value) in by_label:
                    yield from fragment(qeq.get(value, value))

    def used(label):
        values = (v for r in fragment(label) if not r.is_quantifier() for v in r.args.values())
        return {value for value in values if value[0] == "x" and value[1:].isdigit()}

    quantifiers = {rel.iv: qeq[rel.args["RSTR"]] for rel in structure.rels if rel.is_quantifier()}

    def fits(label, left, bound):
        if not left:
            return used(label) <= bound
        for first in left:
            rest = sorted(left - {first})
            for choice in range(2 ** len(rest)):
                inner = {each for at, each in enumerate(rest) if choice >> at & 1}
                if fits(quantifiers[first], inner, bound | {first}) and fits(
                    label, {*rest} - inner, bound | {first}
                ):
                    return True
        return False

    roots = [qeq[structure.top], *quantifiers.values()]
    roots += [rel.label for rel in structure.rels if rel.is_quantifier()]
    reached = [id(rel) for root in roots for rel in fragment(root)]
    whole = sorted(reached) == sorted(map(id, structure.rels))
    return whole and fits(qeq[structure.top], {*quantifiers}, set())


def noisy(parser, spread, seed):
    """The shipped network, with scores for links, posts and variables that cannot be trusted."""
    rng = np.random.default_rng(seed)

    def stages(name, *inputs):
        found = parser.stages(name, *inputs)
        if name != "edge_scores":
            return found
        return [each + rng.normal(0, spread, each.shape).astype(each.dtype) for each in found]

    shaken = copy(parser)
    RealTextParser.__init__(shaken, parser.reader, stages, parser.tables)
    return shaken


@pytest.mark.parametrize("spread", [0, 3, 6, 30])
def test_any_scores_give_a_well_formed_structure_with_a_scoping(spread):
    parser = semgraft.load("en-mrs")
    for graph in noisy(parser, spread, 0).parse(SENTENCES * (5 if spread else 1)):
        structure = mrs.to_mrs(graph)
        assert delphin_mrs.is_well_formed(structure), graph.to("dmrs")
        bound = sorted(rel.iv for rel in structure.rels if rel.is_quantifier())
        assert bound == sorted(name for name in structure.variables if name[0] == "x")
        assert len(bound) > 5 or has_a_scoping(structure), graph.to("dmrs")
        assert len(mrs.as_eds(graph).nodes) == len(graph.nodes)
        for rel in structure.rels:
            if not rel.predicate.endswith("_u_unknown") and not rel.is_quantifier():
                allowed = parser.tables.interface[rel.predicate]
                roles = {*rel.args} - {"CARG"}
                if scopes.part_of_speech(rel.predicate) == "v":  # Syntax may give it an object.
                    roles -= {"ARG1", "ARG2", "ARG3"}
                assert all(f"{role} " in allowed for role in roles)


def arguments(sentence):
    """`verb role noun`, for each verb's link to a noun."""
    graph = semgraft.parse(sentence, "en-mrs")
    return sorted(
        f"{graph.words(edge.source)} {edge.label} {graph.words(edge.target)}".replace(",", "")
        for edge in graph.edges
        if scopes.part_of_speech(graph.node(edge.source).label) == "v"
        and graph.node(edge.target).get("cvarsort") == "x"
    )


NOUNS = ["clerk", "monk", "widow", "miner", "coach", "thief", "cousin", "poet", "scout", "guard"]
VERBS = ["helped", "watched", "pushed", "phoned", "hated", "fed", "paid", "kicked", "chased"]


framed = pytest.mark.parametrize(
    "frame", ["{}", "Today, {}", "In May {}", "When it rained, {}", "It rained; {} (in May)"]
)


@framed
def test_centre_embedding_holds_past_the_depth_of_training(frame):
    sentence = frame.format(f"the {' who the '.join(NOUNS)} {' '.join(VERBS[::-1])} slept")
    wanted = [f"{verb} ARG2 {noun}" for verb, noun in zip(VERBS, NOUNS, strict=False)]
    wanted += [f"{verb} ARG1 {noun}" for verb, noun in zip(["slept", *VERBS], NOUNS, strict=True)]
    assert arguments(sentence) == sorted(wanted)
    verbs = [node for node in semgraft.parse(sentence).nodes if "_v_" in node.label]
    assert {node.get("TENSE") for node in verbs} == {"past"}


@framed
def test_a_long_list_of_verb_phrases_shares_its_subject(frame):
    pairs = [*zip(VERBS, NOUNS, strict=False)]
    *others, last = (f"{verb} the old {noun}" for verb, noun in pairs)
    sentence = frame.format(f"Kim {', '.join(others)} and {last}")
    wanted = [each for verb, noun in pairs for each in (f"{verb} ARG1 Kim", f"{verb} ARG2 {noun}")]
    assert arguments(sentence) == sorted(wanted)
    joins = [node for node in semgraft.parse(sentence).nodes if scopes.is_conjunction(node.label)]
    assert len(joins) == len(others) + (";" in frame)


@pytest.mark.parametrize(
    ("sentence", "link"),
    [
        ("We met the clerk that Kim wired the money to", "wired ARG3 clerk"),
        ("Kim served a teacher a donut", "served ARG2 donut"),
        ("Who did the landlord disintegrate", "disintegrate ARG2 Who"),
    ],
)
def test_each_noun_phrase_and_gap_fills_a_slot(sentence, link):
    assert link in arguments(sentence)


def test_a_run_of_nouns_too_deep_for_the_rules_is_parsed_without_them():
    graph = semgraft.parse("the dog " * 115 + "slept", "en-mrs")
    assert delphin_mrs.is_well_formed(mrs.to_mrs(graph))


def test_links_are_those_that_pydelphin_writes_for_the_same_mrs():
    for graph in semgraft.parse_all(SENTENCES, "en-mrs"):
        again = mrs.from_delphin(mrs.to_mrs(graph))
        assert {*scopes.links_of(again)} == {*scopes.links_of(graph)} and again.tops == graph.tops


def test_unbound_quantifiers_are_found_as_a_search_of_all_scopings_finds_them():
    def fits(label, left, bound):
        if not left:
            return {used for user, used in uses if user == label} <= bound
        return any(
            fits(first, {*rest[:cut]}, bound | {first})
            and fits(label, {*rest[cut:]}, bound | {first})
            for first, *rest in permutations(left)
            for cut in range(len(rest) + 1)
        )

    rng, answers = random.Random(0), set()
    for _ in range(150):
        uses = {(rng.randrange(5), rng.randrange(1, 5)) for _ in range(rng.randrange(3, 9))}
        answers.add(answer := fits(0, {1, 2, 3, 4}, set()))
        assert answer == (not scopes.unbound(uses, 0)), uses
    assert answers == {True, False}


@pytest.mark.parametrize(
    ("sentence", "predicate"),
    [
        ("Nobody laughed.", "_no_q"),
        ("Nobody can live without water.", "_no_q"),
        ("The fish fled.", "_flee_v_"),
        ("They leapt yesterday.", "_leap_v_1"),
        ("They froze yesterday.", "_freeze_v_"),
        ("She planted a tree.", "_plant_v_1"),
        ("You're a genius.", "_be_v_id"),
        ("They’re teachers.", "_be_v_id"),
        ("I've a dog.", "_have_v_1"),
        ("He was a sailor.", "_be_v_id"),
        ("We can’t go.", "_can_v_modal"),
        ("The blorkets slept.", "_blorkets/nns_u_unknown"),
        ("Kim gave the book up.", "_give_v_up"),
        ("The neighbours slept.", "_neighbor_n_1"),
    ],
)
def test_predicates_are_the_grammars_own(sentence, predicate):
    labels = [node.label for node in semgraft.parse(sentence, "en-mrs").nodes]
    assert any(label.startswith(predicate) for label in labels), labels


def test_a_particle_needs_its_word():
    parser = semgraft.load("en-mrs")
    frames, senses = parser.tables.frames, parser.decoder.lexicon.senses
    bundle = [[frames[n].around for n in own] for own in parser.tables.bundles].index(
        [("_", "_v_up")]
    )
    assert senses(bundle, "gave", {"gave", "up"})[0][0].predicate == "_give_v_up"
    assert "_give_v_up" not in [sense.predicate for sense in senses(bundle, "gave", {"gave"})[0]]


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        ("Kim will leave.", {"TENSE": "fut", "SF": "prop"}),
        ("Kim left.", {"TENSE": "past", "PROG": "-"}),
        ("Has Kim left?", {"TENSE": "pres", "PERF": "+", "SF": "ques"}),
        ("Kim was leaving", {"TENSE": "past", "PROG": "+"}),
    ],
)
def test_the_index_has_tense_aspect_and_force(sentence, wanted):
    structure = mrs.to_mrs(semgraft.parse(sentence, "en-mrs"))
    assert wanted.items() <= structure.variables[structure.index].items()


def test_en_eds_is_en_mrs_with_eds_for_its_output():
    for dmrs, eds in zip(
        *(semgraft.parse_all(SENTENCES, m) for m in ("en-mrs", "en-eds")), strict=True
    ):
        assert eds == mrs.as_eds(dmrs)
