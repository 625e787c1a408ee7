"""Each part of the grammar's design, switched off: python -m benchmarks.grammar_ablation"""

import semgraft
from semgraft import datasets
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar

MECHANISMS = {
    "open_slots": "negation",
    "repeat_parts": "modifiers",
    "marked_roles": "suffixes",
    "wordless_nodes": "tense",
    "two_pieces": "serial",
}


def accuracy(train, test, part):
    settings = Settings(**{part: False} if part else {})
    parser = GrammarParser(learn_grammar(train, settings)[0], settings)
    return f"{semgraft.evaluate(parser, test).accuracy:.1f}"


if __name__ == "__main__":
    for part, name in MECHANISMS.items():
        splits = semgraft.language(name)
        print(f"| {part} | {name} |", accuracy(splits["train"], splits["gen"], part), "|")
    slog, gen = datasets.load("slog:train"), datasets.sample(datasets.load("slog:gen"), 1000, 0)
    samples = [datasets.sample(slog, rows, 0) for rows in (3000, 100)]
    print("| switched off | SLOG from 3,000 rows | from 100 rows |")
    others = [x for x in Settings.__struct_fields__ if x not in (*MECHANISMS, "check_rows")]
    for part in (None, *others):
        scores = (accuracy(train, gen, part) for train in samples)
        print(f"| {part or 'nothing'} |", " | ".join(scores), "|", flush=True)
