"""A tree parser beside spaCy's on EWT's test set, with gold words and one thread.

    pip install spacy
    python -m benchmarks.spacy_peer MODEL FOLDER

spaCy's default pipeline for CPUs is trained into FOLDER first, unless it is there.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import spacy
import torch
from spacy.tokens import Doc, DocBin

import semgraft
from benchmarks.harness import command
from benchmarks.tree_decoders import Stopwatch
from semgraft import Edge, Graph, datasets
from semgraft.scoring.attachment import heads_of
from semgraft.text.words import Words

STEPS = 2401
"""Scaled down: by default spaCy goes on until dev stops improving, for up to 20,000."""


def train_spacy(folder):
    folder.mkdir(exist_ok=True)
    vocabulary = spacy.blank("en").vocab
    for split in ("train", "dev"):
        docs = DocBin()
        for tree in datasets.load(f"ewt:{split}"):
            relation = {edge.target: edge.label for edge in tree.edges}
            relations = [relation.get(node.id, "ROOT") for node in tree.nodes]
            forms = Words.of_tree(tree).forms
            docs.add(Doc(vocabulary, forms, heads=heads_of(tree), deps=relations))
        docs.to_disk(folder / f"{split}.spacy")
    steps = (
        "init config config.cfg --lang en --pipeline parser --force",
        "train config.cfg --output . --paths.train train.spacy --paths.dev dev.spacy "
        f"--training.max_steps {STEPS} "
        "--corpora.train.gold_preproc true --corpora.dev.gold_preproc true",
    )
    for step in steps:
        subprocess.run([sys.executable, "-m", "spacy", *step.split()], cwd=folder, check=True)


def spacy_trees(pipeline, gold):
    """It is told, as ours is, that each text is one sentence."""
    docs = [
        Doc(pipeline.vocab, forms, sent_starts=[at == 0 for at in range(len(forms))])
        for forms in (Words.of_tree(tree).forms for tree in gold)
    ]
    trees = []
    for tree, doc in zip(gold, pipeline.pipe(docs), strict=True):
        edges = tuple(Edge(t.head.i + 1, t.i + 1, t.dep_) for t in doc if t.head != t)
        trees.append(
            Graph(tree.text, tree.nodes, edges, tuple(t.i + 1 for t in doc if t.head == t))
        )
    return trees


def main(model, folder):
    gold = datasets.load("ewt:test")
    # First, because a child's peak memory starts from its parent's.
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.write("\n".join(tree.text for tree in gold))
        file.flush()
        print(
            f"peak of `parse`: {command('parse', '--file', file.name, '--model', model)[1]:.0f} MB"
        )
    if not (folder / "model-best").exists():
        train_spacy(folder)
    torch.set_num_threads(1)
    words, pipeline = sum(len(tree.nodes) for tree in gold), spacy.load(folder / "model-best")
    peer = Stopwatch(spacy_trees)
    las = semgraft.score(gold, peer(pipeline, gold)).las
    print(f"spaCy {spacy.__version__}: LAS {las:.2f}, {words / peer.seconds:.0f} words/s")
    for int8 in (False, True):
        parser = semgraft.load(model, int8=int8)
        parser.parse(["The decoder is compiled on first use."])
        whole = parser.parse_words = Stopwatch(parser.parse_words)
        encoder = parser.encoder.model.forward = Stopwatch(parser.encoder.model.forward)
        decoder = parser.scorer.decode = Stopwatch(parser.scorer.decode)
        las = semgraft.evaluate(parser, gold).las
        print(
            f"ours{' in 8 bits' * int8}: LAS {las:.2f}, {words / whole.seconds:.0f} words/s "
            f"({peer.seconds / whole.seconds:.2f} of spaCy's); encoder "
            f"{encoder.seconds / whole.seconds:.1%}, decoding {decoder.seconds / whole.seconds:.1%}"
        )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
