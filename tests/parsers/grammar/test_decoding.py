import math
import subprocess
import sys
from functools import cache
from itertools import product

import pytest

import semgraft
from semgraft.datasets.languages import language
from semgraft.parsers.grammar import GrammarParser, Settings, chart, learn_grammar
from semgraft.parsers.grammar.derivations import walk
from semgraft.parsers.grammar.productions import Category, Expansion
from semgraft.parsers.grammar.rules import HEAD, SENTENCE, Slot
from semgraft.parsers.grammar.weights import Weights
from semgraft.parsers.loading import load_parser
from tests.helpers import free_graph

AMBIGUOUS = "The cake was given to the boy that was helped by Emma"


@pytest.fixture(scope="module")
def parser():
    return load_parser("slog")


def all_weights(parser, tokens):
    """The log-weight of every derivation, by trying every production at every place."""
    productions = Expansion(parser.grammar, parser.settings, [], False).productions()
    weights = Weights(parser.grammar, parser.settings, {})

    @cache
    def phrases(category, start, end):
        return list(each_phrase(category, start, end))

    def each_phrase(category, start, end):
        for production in (p for p in productions if p.category == category):
            for parts in sequences(production, 0, start, end):
                word = next((w for symbol, w in parts if symbol == HEAD), weights.sentence)
                if production.number not in word.rules:
                    continue
                slots = [(slot, child) for slot, child in parts if isinstance(slot, Slot)]
                filler = next((child[1] for slot, child in slots if slot.is_filler), word)
                weight, gap = word.rules[production.number], production.gap and production.gap.role
                for slot, (inner, head, inner_gap) in slots:
                    weight += inner + (0 if slot.is_filler else head.fit[slot.role])
                    weight += filler.fit[inner_gap] if slot.binds else 0
                    gap = gap if slot.binds else gap or inner_gap
                yield weight, word, gap

    def sequences(production, at, start, end):
        left = len(production.symbols) - at
        if not left:
            yield from [()] * (start == end)
            return
        symbol = production.symbols[at]
        for stop in range(start + 1, end - left + 2):
            if not (rests := list(sequences(production, at + 1, stop, end))):
                continue
            if isinstance(symbol, Slot):
                firsts = phrases(production.needs(at), start, stop)
            elif stop > start + 1:
                firsts = []
            elif symbol == HEAD:
                readings = weights.readings(tokens[start])
                firsts = [w for w in readings if w.head_class == production.rule.head_class]
            else:
                firsts = [None] * (symbol == tokens[start].casefold())
            yield from (((symbol, first), *rest) for first in firsts for rest in rests)

    return sorted((w for w, _, _ in phrases(Category(SENTENCE), 0, len(tokens))), reverse=True)


def test_the_n_best_and_their_probabilities_equal_enumeration(parser):
    drawn = (free_graph(seed).text[:-2] for seed in range(200))
    sentences = [text for text in drawn if len(text.split()) <= 7][:30]
    sentences += [AMBIGUOUS, "Who did Emma give the cat", "Zork blicked the wug that froze"]
    ambiguous = 0
    for sentence in sentences:
        weights = [math.exp(weight) for weight in all_weights(parser, sentence.split())]
        if not weights:
            continue
        for count in (1, 3, 50):
            found = [graph.get("probability") for graph in parser.best(sentence, count)]
            assert found == pytest.approx([w / sum(weights) for w in weights[:count]], rel=1e-6)
        ambiguous += len(weights) > 1
    assert ambiguous >= 10


def count_derivations(search, tokens):
    """By trying every production, with every cut of the text, and a run at every boundary."""
    by_category = {}
    for production in search.productions:
        by_category.setdefault(production.category, []).append(production)

    @cache
    def ways(category, spans):
        """Each derivation's set of parts, if the category is a run."""
        found = []
        for production in by_category.get(category, ()):
            layouts = map(cuts, production.pieces(), spans)
            for steps in product(*layouts):
                found += readings(production, [step for piece in steps for step in piece])
        return found

    def cuts(piece, span, after_run=False):
        start, end = span
        found = [[]] * (start == end and not piece)
        for stop in range(start + 1, end + 1):
            if not after_run and (piece or stop == end) and stop + len(piece) <= end:
                found += [[(None, (start, stop)), *r] for r in cuts(piece, (stop, end), True)]
            if piece:
                found += [[(piece[0], (start, stop)), *r] for r in cuts(piece[1:], (stop, end))]
        return found

    def readings(production, steps):
        spans, runs, count = {}, [], 1
        for symbol, span in steps:
            if symbol is None:
                before = [each for each, other in steps if each and other < span]
                runs.append((sum(not landed for _, landed in before), span))
            else:
                spans.setdefault(symbol[0], []).append(span)
        for at, symbol in enumerate(production.symbols):
            (start, end), *_ = spans[at]
            if symbol == HEAD:
                words = search.weights.readings(tokens[start]) if end == start + 1 else ()
                count *= sum(production.number in word.rules for word in words)
            elif not isinstance(symbol, Slot):
                count *= tokens[start:end] == [symbol]
        for at in production.places:
            count = count and count * len(ways(production.needs(at), tuple(spans[at])))
        held = [{production.number}] * count
        for boundary, span in runs:
            is_allowed = held and search.weights.takes_parts(production, boundary)
            options = (
                ways(Category(production.rule.type, is_run=True), (span,)) if is_allowed else []
            )
            weigh = search.weights.site_weight
            fit = [o for o in options if None not in [weigh(p, production, boundary) for p in o]]
            held = [own | parts for own in held for parts in fit]
        return held

    return len(ways(Category(SENTENCE), ((0, len(tokens)),)))


def test_the_chart_finds_every_derivation_with_parts_and_two_pieces():
    switches = {"articles": False, "modifiers": "role", "rows": 150, "category_rows": 4}
    splits = language("serial", settings=switches)
    search = GrammarParser(learn_grammar(splits["train"], Settings())[0], Settings()).seen
    sentences = [graph.text.casefold().split()[:-1] for graph in splits["dev"] + splits["train"]]
    used = set()
    for tokens in [tokens for tokens in sentences if len(tokens) <= 5][:20]:
        found = search.whole(tokens, range(len(tokens)), 1000)
        assert len(found) == count_derivations(search, tokens)
        for _, _, phrase in walk(found[0].pieces):
            used |= {"part"} if phrase.runs else {phrase.production.category.far}
    assert used >= {"part", "left"}


def test_a_chart_past_the_limit_is_refused(monkeypatch):
    splits = language("coordination", settings={"rows": 100, "category_rows": 1})
    parser = GrammarParser(learn_grammar(splits["train"], Settings())[0], Settings())
    text = next(graph.text for graph in splits["gen"] if graph.category == "more_verb_phrases")
    monkeypatch.setattr(chart, "MAX_STEPS", 20)
    assert "too many analyses" in parser.parse([text])[0].remarks.refused


def test_real_ambiguity_shows_as_two_likely_parses(parser):
    first, second = parser.best(AMBIGUOUS, 2)
    assert first.edges != second.edges and second.get("probability") > 0.2


@pytest.mark.parametrize(
    ("sentence", "form", "guessed"),
    [
        ("Zork blorfed the wug.", "blorf ( agent = Zork , theme = * wug )", 3),
        (
            "Emma saw a glorp on the TV.",
            "see ( agent = Emma , theme = glorp ( nmod . on = * TV ) )",
            1,
        ),
        ("What did Emma ship to Liam?", "ship ( agent = Emma , theme = ? , recipient = Liam )", 1),
    ],
)
def test_an_unknown_word_takes_its_type_from_its_place(sentence, form, guessed):
    graph = semgraft.parse(sentence, "slog")
    assert (graph.to("varfree"), len(graph.get("guessed"))) == (form, guessed)
    assert not graph.get("partial")


@pytest.mark.parametrize(
    ("sentence", "form", "left_out"),
    [
        ("The cat quickly slept.", "sleep ( agent = * cat )", "quickly"),
        ("Um, Emma ate the the cake.", "eat ( agent = Emma , theme = * cake )", "Um , the"),
        (
            "The big old cat really ate a red cake",
            "eat ( agent = * cat , theme = cake )",
            "big old really red",
        ),
        ("A cat slept and a dog ran.", "sleep ( agent = cat ) ; run ( agent = dog )", "and"),
        ("Emma ate the cake actually.", "eat ( agent = Emma , theme = * cake )", "actually"),
        ("The teacher Zork slept.", "sleep ( agent = * teacher )", "Zork"),
        ("shark", "shark", ""),
    ],
)
def test_a_sentence_outside_the_grammar_gets_a_marked_partial_analysis(sentence, form, left_out):
    graph = semgraft.parse(sentence, "slog")
    assert (graph.to("varfree"), graph.get("partial")) == (form, True)
    assert graph.get("left_out") == tuple(left_out.split())


def test_the_command_shows_partial_analyses_probabilities_derivations_and_rules(cli):
    status, out, err = cli("parse", "The cat quickly slept.", "--model", "slog")
    assert status == 0 and "x _ 3" in out and "partial analysis; left out: quickly" in err
    lines = cli("parse", AMBIGUOUS, "--best", 2).out.split("\n")
    assert sum(float(line.split("\t")[0]) for line in lines[:2]) == pytest.approx(1, abs=1e-3)
    derivation = cli("parse", "--explain", "What did Emma say that the cat found?").out
    assert "a gap passes through" in derivation and "FOUND [theme: GAP]" in derivation
    assert "14578  [agent: entity] HEAD [theme: entity]" in cli("rules").out


@pytest.mark.parametrize(
    "sentence",
    [
        "Emma saw a cake" + " on a table" * 198,
        "Emma said that " * 198 + "a cat slept",
        "Emma saw a cat" + " that a dog" * 149 + " liked" * 149,
    ],
    ids=["modifiers", "complements", "centre"],
)
def test_nesting_at_the_length_limit_parses(sentence):
    graph = semgraft.parse(sentence, "slog")
    assert len(graph.nodes) >= 200 and not graph.get("partial")
    assert graph.to("varfree").count("=") == len(graph.edges)


def test_the_shipped_parser_does_not_import_torch():
    program = (
        "import sys; from semgraft.cli import run; run(['--help']);"
        "run(['parse', 'A cat slept.', '--model', 'slog']);"
        "run(['score', 'demo:gen', 'demo:gen']); sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0 and "sleep . agent ( x _ 2 , x _ 1 )" in done.stdout
