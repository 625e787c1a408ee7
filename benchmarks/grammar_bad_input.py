"""Wrong forms in training, and a chart past its limit: python -m benchmarks.grammar_bad_input"""

import json
import logging
import random
import re
import tempfile
import time
from pathlib import Path

import semgraft
from semgraft.datasets.languages.plans import PRESETS

NOISE = 0.05


def spoiled_rows(graphs):
    """Half of the wrong forms have two roles swapped, and half are the row's before."""
    rows = [[graph.text, graph.to(graph.origin.notation)] for graph in graphs]
    transitive = [at for at, (_, form) in enumerate(rows) if "theme" in form and at]
    spoiled = set(random.Random(0).sample(transitive, round(NOISE * len(rows))))
    for at in sorted(spoiled):
        form = rows[at][1]
        swapped = re.sub("agent|theme", lambda m: "theme" if m[0] == "agent" else "agent", form)
        rows[at][1] = swapped if at % 2 else rows[at - 1][1]
    return "".join("\t".join(row) + "\n" for row in rows), spoiled


def with_noise(name, folder):
    splits = semgraft.language(name, settings={"notation": "varfree", "category_rows": 20})
    text, spoiled = spoiled_rows(splits["train"])
    (folder / "train.tsv").write_text(text)
    parser = semgraft.train("grammar", folder / "train.tsv", out=folder / name)
    lines = (folder / name / "unexplained.jsonl").read_text().splitlines()
    listed = {int(json.loads(line)["row"]) - 1 for line in lines}
    scores = semgraft.evaluate(parser, splits["gen"])
    print(
        f"{name}: gen {scores.accuracy:.1f}, {len(listed & spoiled)} of {len(spoiled)} wrong rows "
        f"and {len(listed - spoiled)} right ones are listed",
        flush=True,
    )


def past_the_limit(folder):
    """In this grammar, any two neighbouring phrases make a phrase."""
    rows = ["x x .\tx ( r = x )", "x y .\tx ( r = y )", "y x .\ty ( r = x )"]
    rows += ["x y z .\ty ( l = x , r = z )", "z x y z .\tx ( l = z , r = y ( r = z ) )"]
    rows += ["x y z x .\tz ( l = x ( r = y ) , r = x )"]
    (folder / "any.tsv").write_text("\n".join(rows))
    parser = semgraft.train("grammar", folder / "any.tsv", out=folder / "any", drop_outliers=False)
    for length in (100, 300, 598):
        started = time.process_time()
        (graph,) = parser.parse([" ".join("xyz"[at % 3] for at in range(length)) + " ."])
        seconds = time.process_time() - started
        print(f"{length} words: {graph.remarks.refused or 'parsed'}, in {seconds:.1f} s")


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as temporary:
        past_the_limit(Path(temporary))
        for preset in PRESETS:
            with_noise(preset, Path(temporary))
