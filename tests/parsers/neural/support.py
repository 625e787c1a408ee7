"""A toy language with crossing arcs, as trees and as EDS, and a tiny but real encoder."""

import random

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from semgraft import Edge, Graph, Node, formats
from semgraft.graph import Origin

NOUNS = ["cat", "dog", "bird", "child", "goat"]
VERBS = ["like", "follow", "help"]
NAMES = ["Emma", "Liam", "Zoe"]
TINY = {
    "epochs": 8,
    "size": 32,
    "composer_size": 8,
    "node_layers": 1,
    "batch_words": 100,
    "encoder_rate": 3e-3,
    "rate": 5e-3,
    "dropout": 0.0,
    "encoder_dropout": 0.0,
    "bfloat16": False,
}


def save_encoder(folder, width=32, window=32, layers=1, more_pieces=()):
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *NOUNS, *VERBS, *map(str.lower, NAMES)]
    pieces += ["the", "alone", ".", *letters, *(f"##{letter}" for letter in letters), *more_pieces]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=width,
        max_position_embeddings=window,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


def _clause(rng):
    """Subject, verb, object, and at times `alone`, which belongs to the subject."""
    phrases = [rng.choice([[rng.choice(NAMES)], ["the", rng.choice(NOUNS)]]) for _ in range(2)]
    words = [*phrases[0], rng.choice(VERBS) + "s", *phrases[1], *["alone"] * (rng.random() < 0.4)]
    starts = [sum(len(word) + 1 for word in words[:at]) for at in range(len(words))]
    spans = [(start, start + len(word)) for start, word in zip(starts, words, strict=True)]
    verb = len(phrases[0])
    return " ".join(words) + ".", words, spans, (verb - 1, verb, verb + len(phrases[1]))


def tree(rng):
    text, words, spans, (subject, verb, taken) = _clause(rng)
    words, spans = [*words, "."], [*spans, (len(text) - 1, len(text))]
    inflected = (("lemma", words[verb][:-1]), ("upos", "VERB"), ("feats", "Number=Sing"))
    nodes = tuple(
        Node(at + 1, word, (spans[at],), inflected if at == verb else (("upos", "X"),))
        for at, word in enumerate(words)
    )
    arcs = [(verb, subject, "nsubj"), (verb, taken, "obj"), (verb, len(words) - 1, "punct")]
    arcs += [(at + 1, at, "det") for at, word in enumerate(words) if word == "the"]
    arcs += [(subject, at, "advmod:emph") for at, word in enumerate(words) if word == "alone"]
    edges = tuple(Edge(head + 1, word + 1, label) for head, word, label in arcs)
    return Graph(text, nodes, edges, (verb + 1,), origin=Origin("conllu"))


def eds(rng):
    """Names have two nodes, `clause` spans the sentence, and `alone` re-enters the subject."""
    text, words, spans, (subject, verb, taken) = _clause(rng)
    whole, nodes = len(words), []
    edges = [Edge(verb, subject, "ARG1"), Edge(verb, taken, "ARG2"), Edge(whole, verb, "ARG")]
    for at, word in enumerate(words):
        if word in NAMES:
            nodes.append(Node(at, "named", (spans[at],), (("carg", word),)))
            nodes.append(Node(100 + at, "proper_q", (spans[at],)))
            edges.append(Edge(100 + at, at, "BV"))
            continue
        label = f"_{word[:-1]}_v_1" if at == verb else f"_{word}_n_1"
        if word in ("the", "alone"):
            label = {"the": "_the_q", "alone": "_alone_a_1"}[word]
            edges.append(Edge(at, at + 1, "BV") if word == "the" else Edge(at, subject, "ARG1"))
        nodes.append(Node(at, label, (spans[at],)))
    nodes.append(Node(whole, "clause", ((0, len(text)),)))
    return Graph(text, tuple(nodes), tuple(edges), (verb,), origin=Origin(framework="eds"))


def corpus(make, size, seed):
    rng = random.Random(seed)
    return [make(rng) for _ in range(size)]


def saved(path, graphs):
    path.write_text("".join(map(formats.notation(path.suffix[1:]).write_record, graphs)))
    return path
