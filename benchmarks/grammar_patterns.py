"""The grammar on corpora from sentence patterns.

python -m benchmarks.grammar_patterns [SEED [STYLE...]]
"""

import sys

import semgraft
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from tests.parsers.grammar.patterns import STYLES, fill, read_corpora

if __name__ == "__main__":
    seed, corpora = int(sys.argv[1]) if sys.argv[1:] else 0, read_corpora()
    print(len(corpora), "corpora")
    for style_name in sys.argv[2:] or STYLES:
        style, scores = STYLES[style_name], {}
        for name, corpus in corpora.items():
            if style.notation in corpus.notations:
                train, tests = fill(corpus, style, seed)
                parser = GrammarParser(learn_grammar(train, Settings())[0], Settings())
                for category, graphs in tests.items():
                    scores[f"{name}, {category}"] = semgraft.evaluate(parser, graphs).accuracy
        low = {name: round(score) for name, score in scores.items() if score < 90}
        print(
            f"{style_name}: {len(scores) - len(low)} of {len(scores)} reach 90; {low}", flush=True
        )
