"""Switch off, in trained `authors` models, each setting that acts while parsing.

python -m benchmarks.dear_differences ROWS MODEL...
"""

import sys
from statistics import fmean

from msgspec.structs import replace

import semgraft
from semgraft import datasets
from semgraft.nn.devices import use_device

SWITCHES = {
    "as trained": {},
    "role_order=position": {"role_order": "position"},
    "gap_reads=verb-noun": {"gap_reads": "verb-noun"},
    "force_controller=false": {"force_controller": False},
    "question_mark=false": {"question_mark": False},
}


def switched(parser, changes):
    parser.network.settings = settings = replace(parser.network.settings, **changes)
    parser.tables = replace(parser.tables, question_mark=settings.question_mark)
    return parser


def main(rows, *folders):
    use_device("cpu", 1)
    gold = datasets.sample(datasets.load("slog:gen"), int(rows), seed=0)
    trained = {}
    for name, changes in SWITCHES.items():
        scores = [semgraft.evaluate(switched(semgraft.load(f), changes), gold) for f in folders]
        print(name, *(f"{each.accuracy:.1f}" for each in scores))
        for category in scores[0].categories:
            mean = fmean(each.categories[category].accuracy for each in scores)
            if mean != trained.setdefault(category, mean):
                print(f"  {category}: {trained[category]:.1f} to {mean:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
