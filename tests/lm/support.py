"""A small corpus of anchored graphs, and a tiny but real causal model to train on it."""

import random

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from semgraft import Edge, Graph, Node
from semgraft.formats import mrp

NOUNS = ["cat", "dog", "bird", "hedgehog", "child"]
VERBS = ["saw", "likes", "followed"]
ADJECTIVES = ["old", "red", "tiny"]
SMALL = {
    "adapter_width": 16,
    "slice_width": 16,
    "rank": 8,
    "rivals": 24,
    "tagger_width": 32,
    "latent_width": 8,
    "tagger_epochs": 4,
    "slice_rate": 0.02,
    "dropout": 0.1,
    "batch_size": 8,
    "epochs": 3,
    "rate": 0.02,
}


def sentence(rng, name):
    words, edges = [], []

    def phrase():
        first = len(words)
        words.append(rng.choice(["the", "a"]))
        words.extend([*rng.sample(ADJECTIVES, rng.randrange(3)), rng.choice(NOUNS)])
        noun = len(words) - 1
        edges.extend(Edge(at, noun, "BV" if at == first else "ARG1") for at in range(first, noun))
        return noun

    subject, verb = phrase(), len(words)
    words.append(rng.choice(VERBS))
    edges.append(Edge(verb, subject, "ARG1"))
    edges.append(Edge(verb, phrase(), "ARG2"))
    starts = [sum(len(word) + 1 for word in words[:at]) for at in range(len(words))]
    nodes = [Node(at, w, ((starts[at], starts[at] + len(w)),)) for at, w in enumerate(words)]
    return Graph(" ".join(words) + ".", tuple(nodes), tuple(edges), (verb,), name)


def corpus(size, seed):
    rng = random.Random(seed)
    return [sentence(rng, f"{seed}-{number}") for number in range(size)]


def write_corpus(path, graphs):
    path.write_text("".join(map(mrp.NOTATION.write_record, graphs)))
    return path


def save_tiny_model(folder, kind="gpt2", width=32, start=True, seed=0, **config):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=292,
        special_tokens=["<s>"] if start else [],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([graph.text for graph in corpus(50, 9)], trainer)
    wrapped = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>" if start else None
    )
    wrapped.save_pretrained(folder)
    torch.manual_seed(seed)
    settings = AutoConfig.for_model(
        kind,
        vocab_size=len(wrapped),
        hidden_size=width,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=32,
        initializer_range=0.2,
        bos_token_id=wrapped.bos_token_id,
        eos_token_id=None,
        pad_token_id=None,
        **config,
    )
    AutoModelForCausalLM.from_config(settings).save_pretrained(folder)
    return folder


def direct_bits(network, ids, start):
    """Surprisal as anyone would compute it with transformers alone."""
    with torch.no_grad():
        logits = network(torch.tensor([[start, *ids[:-1]]])).logits[0]
    return (-logits.log_softmax(-1)[range(len(ids)), ids] / torch.tensor(2.0).log()).tolist()
