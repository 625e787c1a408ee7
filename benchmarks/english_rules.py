"""What the rules of English do for `en-ud`: validity, scores and time, with them and without.

python -m benchmarks.english_rules ewt:dev [DATA...]

Of the treebank and of each other DATA, it also counts the sentences that are not taken for English.
"""

import io
import sys
import time
from collections import Counter

from msgspec.structs import replace
from udtools import udeval
from udtools.validator import Validator

import semgraft
from semgraft import datasets
from semgraft.parsers.english.sentences import paragraphs
from semgraft.text.english import other_language
from semgraft.text.folding import fold

MEASURES = ("Tokens", "Sentences", "Words", "UPOS", "Lemmas", "LAS")


def conllu(trees):
    numbered = (replace(tree, id=str(number)) for number, tree in enumerate(trees, 1))
    return "".join(semgraft.convert(numbered, "conllu"))


def errors(tree, validator):
    """The names of the errors that UD's validator finds at level 3."""
    validator.incfg["output"] = report = io.StringIO()
    validator.validate_file_handle(io.StringIO(conllu([tree])))
    lines = [line for line in report.getvalue().splitlines() if line.startswith("[")]
    return {line.split("]")[1].split()[-1] for line in lines if "WARNING" not in line}


def main(data, *others):
    for name in (data, *others):
        texts = [fold(graph.text, english=True).text for graph in datasets.stream(name)]
        print(f"{name}: {sum(map(bool, map(other_language, texts)))} of {len(texts):,} refused")
    gold, parser = datasets.load(data), semgraft.load("en-ud")
    text = "\n\n".join(" ".join(paragraph) for paragraph in paragraphs(gold))
    validator = Validator(lang="en", level=3)
    seconds, trees = Counter(), {False: [], True: []}
    sentences = {}
    for english in trees:
        parser.english = english
        sentences[english] = [sentence for _, sentence in parser.find_sentences(text)]
    parser.any_language = True  # UD's scorer needs every sentence.
    for part in range(0, max(map(len, sentences.values())), 250):
        for english, own in trees.items():
            parser.english, start = english, time.process_time()
            own += parser.parse(sentences[english][part : part + 250])
            seconds[english] += time.process_time() - start
    for english, own in trees.items():
        found = [errors(tree, validator) for tree in own]
        files = (udeval.load_conllu(io.StringIO(conllu(each)), "", {}) for each in (gold, own))
        scores = udeval.evaluate(*files)
        print("with the rules" if english else "without", f"{seconds[english]:.2f} s")
        print(
            f"  valid: {found.count(set()):,} of {len(own):,}", Counter(e for f in found for e in f)
        )
        print("  " + ", ".join(f"{name} {100 * scores[name].f1:.2f}" for name in MEASURES))


if __name__ == "__main__":
    main(*sys.argv[1:])
