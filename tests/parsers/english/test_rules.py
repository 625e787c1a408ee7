"""The rules of English around the shipped models: folding, words, lemmas, sentences, validity."""

import copy
import io
import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from udtools.validator import Validator

import semgraft
from semgraft.graph import Remarks
from semgraft.parsers.english.trees import TreeExample
from semgraft.parsers.english.validity import Tree
from semgraft.text.english import lemmas, other_language
from semgraft.text.folding import fold
from semgraft.text.tokens import Words

MODELS = ["en-ud", "en-mrs"]
load = cache(semgraft.load)


def faults(text):
    """The errors that UD's validator finds at level 3."""
    said = io.StringIO()
    Validator(lang="en", level=3, output=said).validate_file_handle(io.StringIO(text))
    return "".join(line for line in said.getvalue().splitlines() if "WARNING" not in line)


def tree_of(text):
    return load("en-ud").parse([text])[0]


def meaning(graph):
    labels = [] if graph.kind == "tree" else [node.label for node in graph.nodes]
    return labels, [node.properties for node in graph.nodes], graph.edges, graph.tops


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("The dog barked\u200b.", "The dog barked."),
        ("\ufeffThe dog\u200e \u2060 bar\u200dked.", "The dog  barked."),
        ("The govern\xadment approved the plan.", "The government approved the plan."),
        ("We can’t go, and they’re late.", "We can't go, and they're late."),
        ("He’d say “weʼll go”.", "He'd say \"we'll go\"."),
        ("Jose\u0301 met Zoe\u0308.", "José met Zoë."),
        ("The ﬁrm’s oﬃce is 𝐛𝐢𝐠！", "The firm's office is big!"),
    ],
)
def test_how_a_sentence_is_typed_does_not_change_its_graph(model, typed, clean):
    ours, theirs = load(model).parse([typed, clean])
    assert meaning(ours) == meaning(theirs) and ours.text == typed
    for node, other in zip(ours.nodes, theirs.nodes, strict=True):
        assert fold(ours.words(node.id), english=True).text.strip() == theirs.words(other.id)


def test_given_words_are_folded_too_and_stay_as_given():
    [tree] = load("en-ud").parse_tokens([["They", "’re", "ﬁne"]])
    assert [(n.label, n.get("lemma")) for n in tree.nodes[1:]] == [("’re", "be"), ("ﬁne", "fine")]


@given(st.text("ab e\u0301\u200b\u200d\xadﬃ’.!👩\u0f73", max_size=25))
def test_a_tree_spells_all_of_any_text(text):
    tree = load("en-ud", any_language=True).parse([text])[0]
    assert tree.text == text and all(node.label == tree.words(node.id) for node in tree.nodes)
    spelled = "".join(node.label for node in tree.nodes)
    assert "".join(spelled.split()) == "".join(text.split()) or not fold(text, True).text.strip()


def test_other_languages_keep_their_marks_and_joiners():
    assert fold("l’e\u0301te\u0301\xad می\u200cروم").text == "l’été می\u200cروم"


@pytest.mark.parametrize(
    ("pos", "pairs"),
    [
        ("v", "fled:flee slid:slide leapt:leap froze:freeze planted:plant set:set lay:lie"),
        ("v", "hoped:hope hopped:hop singing:sing dying:die tried:try refroze:refreeze re:be"),
        ("v", "blorfed:blorf vlogged:vlog zibbling:zibble wugs:wug"),
        ("n", "geese:goose cacti:cactus boxes:box horses:horse species:species blickets:blicket"),
        ("a", "worse:bad bigger:big nicest:nice happier:happy"),
    ],
)
def test_a_lemma_is_a_word(pos, pairs):
    wanted = dict(pair.split(":") for pair in pairs.split())
    assert {form: lemmas(form, pos)[0] for form in wanted} == wanted


def test_a_tree_has_the_lemmas_of_irregular_forms():
    texts = ["The fish fled.", *(f"They {verb} yesterday." for verb in ("slid", "leapt", "froze"))]
    found = [tree.node(tree.tops[0]).get("lemma") for tree in load("en-ud").parse(texts)]
    assert found == ["flee", "slide", "leap", "freeze"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It was open March 2019–June 2020.", "It was open March 2019 – June 2020 ."),
        ("Great job!👍🏿🇫🇷🇩🇪", "Great job ! 👍🏿 🇫🇷 🇩🇪"),
        ("See the note.[3][4]", "See the note . [ 3 ] [ 4 ]"),
        ("It rained,so we left(sadly).", "It rained , so we left ( sadly ) ."),
        ("Write to ann.Lee@example.org now", "Write to ann.Lee@example.org now"),
    ],
)
def test_each_mark_stands_apart(text, words):
    assert [node.label for node in tree_of(text).nodes] == words.split()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "marked",
    [
        "The bridge opened in 1932.[4]| It was widened later.[5][6]| Nobody objected.",
        "It fell in 1990.[citation needed]| Others left. [3]| They said so.¹²| The end came.",
        "The shop closed early.|The owner went home.",
        "Did it work?|Yes it did!|We left London.|They call System.Console at Amazon.com.",
        "We met Prof. Lind at noon.| Acme Inc. Europe is hiring.",
        "Gen. Lee saw Mt. Etna with J. R. Smith Jr.| He was glad.| See Fig. 3, e.g. Rome vs. Oslo.",
        "She went.\u200b| He stayed.",
    ],
)
def test_sentences_end_where_a_reader_ends_them(model, marked):
    text = marked.replace("|", "")
    found = [*load(model).find_sentences(text)]
    assert [sentence for _, sentence in found] == [part.strip() for part in marked.split("|")]
    assert all(text.startswith(sentence, start) for start, sentence in found)
    assert [*load(model).find_sentences(iter(text))] == found


@pytest.mark.parametrize("text", ["My brother he likes fish.", "Me and him the dog chased."])
def test_a_verb_has_one_subject(text):
    heads = [edge.source for edge in tree_of(text).edges if edge.label == "nsubj"]
    assert len(heads) == len(set(heads)) > 0


def test_clitics_make_multiword_tokens_as_in_ewt():
    written = "".join(semgraft.convert([tree_of("Kim’s dog cannot go, and I won't.")], "conllu"))
    rows = [line.split("\t") for line in written.splitlines() if line[:1].isdigit()]
    assert [(row[0], row[1], row[9]) for row in rows if "-" in row[0]] == [
        *(("1-2", "Kim’s", "_"), ("4-5", "cannot", "_"), ("10-11", "won't", "SpaceAfter=No"))
    ]
    assert faults(written) == ""


@pytest.mark.parametrize("search", ["unrestricted", "projective"])
def test_trees_of_shuffled_words_pass_the_validator(search):
    sentence = "the dog , he did not see ( two ) cats and it is of big . who there to"
    words, rng = sentence.split(), random.Random(0)
    texts = [" ".join(rng.sample(words, rng.randint(2, 16))) for _ in range(60)]
    written = "".join(semgraft.convert(load("en-ud", decoder=search).parse(texts), "conllu"))
    assert faults(written) == ""


def test_a_random_tree_with_no_fault_passes_the_validator():
    decoder, rng, trees = load("en-ud").decoder, np.random.default_rng(0), []
    sizes = (len(decoder.tables.relations), len(decoder.tables.taggings))
    while len(trees) < 300:
        order = rng.permutation(5).tolist()
        above = {word: order[rng.integers(max(1, at))] for at, word in enumerate(order)}
        relations, taggings = (rng.integers(size, size=5).tolist() for size in sizes)
        relations[order[0]] = -1
        tree = Tree([above[word] for word in range(5)], relations, taggings)
        if not decoder._constraints.faults(tree, [False] * 5):
            example = TreeExample(Words.at_spaces("a b c d e"), *tree)
            trees.append(decoder.graph(example, iter([()] * 4), Remarks()))
    assert faults("".join(semgraft.convert(trees, "conllu"))) == ""


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Der Hund bellt.", "de"),
        ("Er hat die Tür geöffnet.", "de"),
        ("El perro duerme en la casa.", "es"),
        ("JE NE SAIS PAS POURQUOI.", "fr"),
        ("Кошка спит.", "ru"),
        ("猫が寝た。", "ja"),
        *((text, "") for text in ("Hi.", "Kim left.", "Leonardo da Vinci", "Dvořák met Janáček.")),
        *((text, "") for text in ("Владимир Путин spoke.", "北京 is big.", "Try crème brûlée.")),
        ('She said "je ne sais pas pourquoi tu es parti".', ""),
        ("A blicket daxed the wug.", ""),
    ],
)
def test_other_languages_are_told_from_english(text, language):
    assert other_language(text) == language


@pytest.mark.parametrize("model", MODELS)
def test_a_bad_sentence_is_refused_alone_and_a_foreign_one_unless_the_user_insists(model):
    texts = ["A cat slept.", "The dog\0 ran.", "Die Katze schläft auf dem Sofa.", "Emma smiled."]
    first, nul, foreign, last = load(model).parse(texts)
    assert first.nodes and last.nodes and not nul.nodes and not foreign.nodes
    assert "U+0000" in nul.remarks.refused and "--any-language" in foreign.remarks.refused
    assert load(model, any_language=True).parse(texts[2:3])[0].nodes


def test_a_model_that_is_not_declared_english_gets_none_of_the_rules():
    parser = copy.copy(load("en-ud"))
    parser.decoder = copy.copy(parser.decoder)
    parser.english = False
    foreign, contracted = parser.parse(["Die Katze schläft auf dem Sofa.", "I don't."])
    assert foreign.nodes and contracted.origin.extra_rows is None
