"""Each part of the grammar's design, switched off: python -m benchmarks.grammar_ablation"""

from semgraft import datasets
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph

if __name__ == "__main__":
    slog, gen = datasets.load("slog:train"), datasets.load("slog:gen")
    tasks = {
        "SLOG": (slog, datasets.sample(gen, 3000, 0)),
        "COGS": (datasets.load("cogs:train"), datasets.sample(datasets.load("cogs:gen"), 3000, 0)),
        "SLOG, 100 rows": (datasets.sample(slog, 100, 0), datasets.sample(gen, 1000, 0)),
        "free": (datasets.load("demo:train"), [free_graph(seed) for seed in range(2000)]),
    }
    print("| switched off |", " | ".join(tasks), "|")
    for part in (None, *(name for name in Settings.__struct_fields__ if name != "check_rows")):
        settings, scores = Settings(**{part: False} if part else {}), []
        for train, test in tasks.values():
            parser = GrammarParser(learn_grammar(train, settings)[0], settings)
            right = sum(map(same_form, test, parser.parse([graph.text for graph in test])))
            scores.append(f"{100 * right / len(test):.2f}")
        print(f"| {part or 'nothing'} |", " | ".join(scores), "|", flush=True)
