"""Corpora that owe nothing to the generator. `benchmarks/grammar_patterns.py` runs them all."""

import pytest

import semgraft
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from tests.parsers.grammar.patterns import STYLES, fill, read_corpora

CORPORA = read_corpora()
CASES = """
    verb-phrases:tiny verb-phrases-chain:tiny role-twice:tiny reflexive:tiny negation:tiny
    nouns-nested:cogs both-nodes:tiny nouns-oxford-comma:tiny reflexive-node:tiny modals-beside:cogs
    modals-control:tiny adjectives:tiny adjectives-always:varfree adjectives-numbered:tiny
    adjectives-chained:tiny adjectives-once:glossed adverbs:tiny adverbs-one-place:tiny
    adverbs-particles:tiny particles:tiny particles-dropped:tiny particles-four:mirrored
    particles-all-verbs:tiny ergative:noisy articles:tiny suffixes:tiny suffixes-new-word:cogs
    tense:tiny tense-particles:mirrored tense-auxiliaries:varfree tense-final-particle:tiny
    tense-new-verb:glossed tense-new-verb:mirrored tense-relative:tiny cross-serial:tiny
    cross-serial-theme:mirrored extraposition:tiny extraposition-particles:mirrored topic:tiny
    topic-case:tiny
"""


@pytest.mark.parametrize("case", CASES.split())
def test_every_category_of_a_small_corpus_is_learned(case):
    name, style = case.split(":")
    train, tests = fill(CORPORA[name], STYLES[style], category_rows=10)
    parser = GrammarParser(learn_grammar(train, Settings())[0], Settings())
    scores = {name: semgraft.evaluate(parser, graphs).accuracy for name, graphs in tests.items()}
    assert min(scores.values()) >= 90, scores
