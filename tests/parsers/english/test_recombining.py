"""Recombined sentences have the analyses that their texts should have."""

import random

from delphin import mrs as delphin_mrs

from semgraft import Edge, Graph, Node, datasets
from semgraft.datasets import redwoods
from semgraft.formats import mrs
from semgraft.parsers.english import phrases
from semgraft.parsers.english.recombining import DEEPEST, Recombiner

NOUNS = ["cat", "dog", "owl", "fox", "hen", "elk"]
SAYING, TRANSITIVE = ["said", "swore"], ["saw", "fed", "bit", "met"]
TAGS = {
    **dict.fromkeys(NOUNS, ("NOUN", "NN", "Number=Sing")),
    **dict.fromkeys([*SAYING, *TRANSITIVE], ("VERB", "VBD", "Tense=Past|VerbForm=Fin")),
    "the": ("DET", "DT", "PronType=Art"),
    "that": ("PRON", "WDT", "PronType=Rel"),
    ".": ("PUNCT", ".", "_"),
}


def analysed(text):
    """The one tree of a sentence of a toy language with relative and complement clauses."""
    words, edges, place = text.lower().replace(".", " .").split(), [], 0

    def take():
        nonlocal place
        return (place := place + 1)

    def attach(head, dependent, relation):
        edges.append(Edge(head, dependent, relation))
        return head

    def noun():
        article = take()
        head = attach(take(), article, "det")
        if words[place] == "that":
            pronoun = take()
            relative = clause(pronoun) if words[place] == "the" else predicate(pronoun)
            attach(head, relative, "acl:relcl")
        return head

    def clause(gap=None):
        return predicate(noun(), gap)

    def predicate(subject, gap=None):
        verb = attach(take(), subject, "nsubj")
        if words[verb - 1] in SAYING:
            return attach(verb, clause(gap), "ccomp")
        return attach(verb, gap or noun(), "obj")

    top = attach(clause(), len(words), "punct")
    nodes, start = [], 0
    for id, word in enumerate(words, 1):
        start = text.lower().index(word, start)
        span, tags = (
            (start, start := start + len(word)),
            zip(("upos", "xpos", "feats"), TAGS[word], strict=True),
        )
        nodes.append(Node(id, text[slice(*span)], (span,), tuple(tags)))
    return Graph(text, tuple(nodes), tuple(edges), (top,), kind="tree")


def shallow(rng):
    shape = rng.choice(["N V N", "N that N V V N", "N V N that V N", "N V N that N V", "N S N V N"])
    choices = {"N": [f"the {noun}" for noun in NOUNS], "V": TRANSITIVE, "S": SAYING}
    return (
        " ".join(rng.choice(choices.get(each, [each])) for each in shape.split()).capitalize() + "."
    )


def test_shallow_trees_give_deep_ones_that_are_right():
    rng = random.Random(0)
    gold = [analysed(shallow(rng)) for _ in range(200)]
    made, again = (Recombiner(map(phrases.tree_phrases, gold)).sentences(200) for _ in range(2))
    assert made == again and len({tree.text for tree in made}) == 200
    for tree in made:
        wanted = analysed(tree.text)
        assert ({*tree.edges}, tree.tops) == ({*wanted.edges}, wanted.tops), tree.text
        assert [(n.label, n.anchors) for n in tree.nodes] == [
            (n.label, n.anchors) for n in wanted.nodes
        ]
    assert max(tree.text.count("that") for tree in made) >= DEEPEST
    # No gold sentence has a gap under a complement clause.
    below = (e for t in made for e in t.edges if e.label == "obj" and e.target < e.source - 5)
    assert any(below)


def test_gold_graphs_give_well_formed_ones(real_data):
    (folder,) = (each for each in redwoods.profile_folders("train") if each.name == "csli")
    derivations = phrases.read_derivations(folder)
    gold = datasets.load(folder, "dmrs")[::2]
    found = (phrases.graph_phrases(g, phrases.constituents_of(derivations[g.text])) for g in gold)
    made = Recombiner(found).sentences(100)
    assert len(made) == 100 and not {g.text for g in made} <= {g.text for g in gold}
    assert sum(delphin_mrs.is_well_formed(mrs.to_mrs(graph)) for graph in made) >= 97
    named = [(g, node) for g in made for node in g.nodes if node.label == "named"]
    assert named and all(node.get("carg").lower() in g.words(node.id).lower() for g, node in named)
