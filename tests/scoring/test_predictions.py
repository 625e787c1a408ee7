"""Files and values of predictions: the right column, the right rows, and no silent guess."""

import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import semgraft
from semgraft import InputError
from tests.helpers import free_graph

CASES = Path(__file__).parent / "cases"
ZOE, SMILED, CRIED = "Zoe smiled .", "smile . agent ( x _ 1 , Zoe )", "cry . agent ( x _ 1 , Zoe )"


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("one-row.gold.tsv", "gold-and-prediction.tsv", {"accuracy": 0}),
        ("one-row.gold.tsv", "key-pred.jsonl", {"accuracy": 100}),
        ("graph-in-deps-only.gold.conllu", "graph-in-deps-only.system.conllu", {"las": 0}),
        ("graph-in-deps-only.gold.conllu", "graph-in-deps-only.gold.conllu", {"las": 100}),
        ("mixed-frameworks.gold.mrp", "mixed-frameworks.reordered.mrp", {"f1": 100}),
        ("twins.gold.tsv", "twins.reordered.tsv", {"accuracy": 100}),
        ("cogs-without-x.gold.tsv", "cogs-without-x.tsv", {"accuracy": 100}),
        ("one-empty-graph.mrp", "one-empty-graph.mrp", {"accuracy": 100, "f1": 100}),
        ("other-sentence-split.gold.conllu", "other-sentence-split.system.conllu", {"las": 80}),
        ("prediction-without-input.gold.mrp", "prediction-without-input.system.mrp", {"f1": 100}),
        ("symmetric.gold.tsv", "symmetric.system.tsv", {"accuracy": 0}),
        ("symmetric.gold.tsv", "symmetric.gold.tsv", {"accuracy": 100}),
    ],
)
def test_files_from_bug_reports(cli, gold, predicted, expected):
    status, out, err = cli("score", CASES / gold, CASES / predicted, "--json")
    assert status == 0 and "matched" in err
    assert {key: json.loads(out)[key] for key in expected} == pytest.approx(expected)


def scored(cli, tmp_path, content, *flags, gold=CASES / "one-row.gold.tsv"):
    (tmp_path / "out").write_text(content.format(s=ZOE, right=SMILED, wrong=CRIED))
    status, out, err = cli("score", gold, tmp_path / "out", "--json", *flags)
    return (json.loads(out)["accuracy"] if status == 0 else None), err


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("sentence\ttarget\toutput\n{s}\t{right}\t{wrong}", "'output'"),
        ("input\toutput\tprediction\n{s}\t{right}\t{wrong}", "'prediction'"),
        ("Text\tgold_lf\tt5 (large)\n{s}\t{right}\t{wrong}", "'t5 (large)'"),
        ("text\tform\tpredictedForm\tpred_score\n{s}\t{right}\t{wrong}\t0.9", "'predictedForm'"),
        ("sentence\tgold\tprediction\n{s}\t{right}\t", "'prediction'"),
        ("sentence\tform\tprediction\n{s}\t{right}\tI cannot say", "'prediction'"),
        ("sentence\tgold\tt5\n{s}\t{right}\t", None),
        ("sentence\tform\tt5_pred\n{s}\t{right}\toops", None),
        ('gold,pred\n"{right}","{wrong}"', "'pred'"),
        ('Results\n\nid;reference;hyp;source\n7;"{right}";"{wrong}";{s}', "'hyp'"),
        ('{{"src": "{s}", "label": "{right}", "response": "{wrong}"}}', "'response'"),
        ('{{"sentence": "{s}", "gold": "{right}", "prediction": null}}', "'prediction'"),
        ('[\n {{"text": "{s}",\n "gold": "{right}", "pred": "{wrong}"}}\n]', "'pred'"),
        ('{{"input": "{s}", "pred": "{wrong}", "nodes": 2}}', "'pred'"),
        ("0.9\t{wrong}\t{s}", "column 2"),
        ("prediction\n{wrong}", "one form on each line"),
        ("{s}\t{right}\t{wrong}", None),
        ("{s};{right};{wrong}", None),
        ("{s},{wrong},easy", "column 2"),
        ("sentence\tform\tt5\n{s}\t{right}\t{wrong}", None),
        ("sentence\tpred_a\tpred_b\n{s}\t{right}\t{wrong}", None),
        ("sentence\tprediction\tprediction\n{s}\t{right}\t{wrong}", None),
    ],
)
def test_a_gold_column_is_never_scored_for_the_prediction(cli, tmp_path, content, column):
    accuracy, err = scored(cli, tmp_path, content)
    assert accuracy == (0 if column else None)
    assert (column or "--column") in err


def test_a_quoted_answer_may_hold_line_breaks(cli, tmp_path):
    assert scored(cli, tmp_path, 'prediction,sentence\n"\n{right}\n",{s}\n')[0] == 100


def test_a_column_is_chosen_by_name_or_number(cli, tmp_path):
    table = "Satz\tt5\tBART\n{s}\t{right}\t{wrong}"
    for column, accuracy in {"t5": 100, "BART": 0, "2": 100, "3": 0, "4": None}.items():
        assert scored(cli, tmp_path, table, "--column", column)[0] == accuracy
    assert "Did you mean 'BART'" in scored(cli, tmp_path, "text" + table[4:], "--column", "BARD")[1]
    graphs = CASES / "one-empty-graph.mrp"
    assert "--column is for tables" in cli("score", graphs, graphs, "--column", "x").err


def test_rows_with_ids_alone_are_matched_by_them_or_refused(cli, tmp_path):
    (gold := tmp_path / "gold.tsv").write_text(f"{ZOE}\t{SMILED}\nZoe cried .\t{CRIED}\n")
    accuracy, err = scored(cli, tmp_path, "id\tpred\n2\t{wrong}\n1\t{right}", gold=gold)
    assert accuracy == 100 and "by their id" in err
    assert scored(cli, tmp_path, "id\tpred\n8\t{wrong}\n7\t{right}", gold=gold)[0] is None
    assert scored(cli, tmp_path, "Bo ran .\t{right}\nBo sat .\t{wrong}", gold=gold)[0] is None


@pytest.mark.parametrize("lines", ["( oops\n{right}\nZed", "f ( 1 )\t-2\n{right}\t-3\nZed\t-1"])
def test_odd_bare_forms_stay_in_order(cli, tmp_path, lines):
    (gold := tmp_path / "gold.tsv").write_text(f"Zoe cried .\t{CRIED}\n{ZOE}\t{SMILED}\nZed\tZed\n")
    assert scored(cli, tmp_path, lines, gold=gold)[0] == pytest.approx(200 / 3)


def test_one_sentence_with_two_gold_forms_takes_its_rows_in_any_order():
    gold = [(ZOE, SMILED), (ZOE, CRIED)]
    assert semgraft.score(gold, gold[::-1]).correct == 2
    assert semgraft.score(gold, [gold[1]] * 2).correct == 1
    # A list of the n best is not searched for the right one.
    assert semgraft.score(gold[:1], gold[::-1]).correct == 0


def saved(path, records, layout):
    with path.open("w", newline="") as file:
        if layout == "jsonl":
            file.writelines(json.dumps(record) + "\n" for record in records)
        else:
            writer = csv.DictWriter(file, list(records[0]), delimiter=layout)
            writer.writeheader()
            writer.writerows(records)
    return path


@pytest.mark.parametrize("layout", ["\t", ",", ";", "jsonl"])
@pytest.mark.parametrize("seed", range(0, 120, 10))
def test_only_the_predictions_change_a_score(tmp_path, seed, layout):
    rng, path = random.Random(f"{seed}{layout}"), tmp_path / "predictions"
    graphs = {graph.text: graph for graph in map(free_graph, range(seed, seed + 6))}
    gold = [replace(graph, category=rng.choice("ab")) for graph in graphs.values()]
    notation = rng.choice(["cogs", "recogs", "varfree"])
    records = [{"sentence": g.text, "prediction": g.to(notation)} for g in gold]
    records[0]["prediction"] = rng.choice(["", "oops (", records[1]["prediction"]])
    expected = semgraft.score(gold, saved(path, records, layout))
    assert expected.correct == len(gold) - 1

    added = {
        "gold": lambda graph: graph.to("cogs"),
        "output": lambda graph: graph.to(notation),
        "category": lambda graph: graph.category,
        "id": lambda graph: rng.randrange(9),
        "pred_confidence": lambda graph: rng.random(),
        "notes": lambda graph: "checked (twice), fine",
    }
    names = [*records[0], *rng.sample(sorted(added), rng.randrange(len(added) + 1))]
    rng.shuffle(names)
    wider = [
        {name: record[name] if name in record else added[name](graph) for name in names}
        for record, graph in zip(records, gold, strict=True)
    ]
    spoiled = rng.choice(wider[1:])
    rng.shuffle(wider)
    assert semgraft.score(gold, saved(path, wider, layout)) == expected

    spoiled["prediction"] = rng.choice(["", "?", "zz" + spoiled["prediction"]])
    assert semgraft.score(gold, saved(path, wider, layout)).correct == expected.correct - 1


@pytest.mark.parametrize(
    "predicted",
    [
        [SMILED, None],
        (form for form in (SMILED, "oops (")),
        np.array([SMILED, ""]),
        [SMILED, float("nan")],
        {ZOE: "smile ( agent = Zoe )"},
        [("Zoe cried.", SMILED), ("zoe smiled", SMILED)],
        np.array([[ZOE, SMILED]]),
        [{"input": ZOE, "gold": CRIED, "pred": SMILED}],
        [semgraft.formats.logical_form_reader("cogs")(SMILED, ZOE), SMILED],
    ],
)
def test_python_values_are_predictions(predicted):
    scores = semgraft.score([(ZOE, SMILED), ("Zoe cried .", CRIED)], predicted)
    assert (scores.total, scores.correct) == (2, 1)


def test_python_values_are_gold_data():
    assert semgraft.score([SMILED, CRIED], [SMILED, SMILED]).accuracy == 50
    assert semgraft.score(["f(a, b)", "g(b)"], ["f( a,b )", "g(b"]).accuracy == 50
    assert semgraft.score(["(a / owl)"], ["(b / owl :polarity -)"]).f1 == pytest.approx(80)
    for gold, predicted in (([], []), ([SMILED], [SMILED] * 2), ([SMILED], 7), ([SMILED], [7])):
        with pytest.raises(InputError):
            semgraft.score(gold, predicted)


def test_a_profiles_folder_is_a_set_of_predictions(real_data, tmp_path):
    folder = real_data / "eds/profiles/mrs"
    gold = semgraft.datasets.load(folder)[::-1]
    assert semgraft.score(gold, folder).f1 == 100


@pytest.mark.parametrize(
    ("gold", "predictions", "errors"),
    [
        (
            "NL,MR\nall towns,answer(town(all))\nall lakes,answer(lake(all))\n"
            'new ely,"answer(id(new ely, _))"\nbig towns,answer(big(town(all)))\n',
            "answer ( town ( all ) )\nanswer(lake(all)\n"
            "answer(id(_, new ely))\nanswer(low(town(all)))",
            {"missing": 1, "label": 1, "lexicon": 1},
        ),
        (
            "IN: hop OUT: HOP\nIN: hop twice OUT: HOP HOP\nIN: sit and hop OUT: SIT HOP\n",
            "IN: sit and hop OUT: HOP SIT\nIN: hop OUT: HOP\nIN: hop twice OUT: HOP\n",
            {"structure": 2},
        ),
    ],
)
def test_terms_and_strings_are_compared_exactly(tmp_path, gold, predictions, errors):
    (tmp_path / "gold").write_text(gold)
    (tmp_path / "out").write_text(predictions)
    scores = semgraft.score(tmp_path / "gold", tmp_path / "out")
    assert scores.correct == 1 and {k: n for k, n in scores.errors.items() if n} == errors


def test_two_columns_of_strings_need_a_name(cli, tmp_path):
    (gold := tmp_path / "gold").write_text("IN: hop high OUT: HOP UP\n")
    assert "--column" in scored(cli, tmp_path, "hop high\tHOP UP\tSIT", gold=gold)[1]
    assert scored(cli, tmp_path, "input,target,pred\nhop high,HOP UP,SIT", gold=gold)[0] == 0


@pytest.mark.parametrize(
    ("form", "right"),
    [
        ("* imp ( x _ 2 ) ; see . theme ( x _ 3 , x _ 5 ) AND gem ( x _ 5 ) AND {}", True),
        ("*imp(x_2); gem(x_40) AND see.theme(x_3,x_40) AND {}", True),
        ("* imp ( x _ 2 ) ; gem ( x _ 5 ) AND see . theme ( x _ 3 , x _ 2 ) AND {}", False),
        ("imp ( x _ 2 ) AND gem ( x _ 5 ) AND see . theme ( x _ 3 , x _ 5 ) AND {}", False),
    ],
)
def test_renumbering_forgives_positions_and_nothing_else(form, right):
    wanted = "*imp(x_1); see.agent(x_2,x_1) AND see.theme(x_2,x_4) AND gem(x_4)"
    gold, found = [("The imp saw a gem .", wanted)], [form.format("see . agent ( x _ 3 , x _ 2 )")]
    assert semgraft.score(gold, found).correct == 0
    assert semgraft.score(gold, found, renumber=True).correct == right


def test_renumbering_is_refused_where_there_are_no_variables():
    with pytest.raises(InputError, match="--renumber"):
        semgraft.score(["f(a)"], ["f(a)"], renumber=True)


def test_examples_say_what_is_missing_and_extra(tmp_path):
    gold = [(ZOE, SMILED), ("=Zoe cried .", "cry . agent ( x _ 1 , Zoe )"), ("Zoe wept .", CRIED)]
    found = [SMILED, "cry . theme ( x _ 1 , Zoe )", "oops ("]
    semgraft.score(gold, found, examples=tmp_path / "rows.csv")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert [[row[key] for key in ("right", "error", "missing", "extra")] for row in rows] == [
        ["TRUE", "", "", ""],
        ["FALSE", "label", gold[1][1], found[1]],
        ["FALSE", "missing", CRIED, ""],
    ]
    assert (rows[1]["sentence"], rows[2]["prediction"]) == ("'=Zoe cried .", "oops (")


def test_examples_of_trees_name_the_arcs_and_never_replace_an_input(cli, tmp_path):
    files = [CASES / f"other-sentence-split.{side}.conllu" for side in ("gold", "system")]
    assert cli("score", *files, "--examples", tmp_path / "rows.jsonl").status == 0
    rows = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert [row["right"] for row in rows] == [True, False, True]
    assert (rows[1]["missing"], rows[1]["extra"]) == (
        "root ( ROOT , Go )",
        "parataxis ( Stop , Go )",
    )
    (copy := tmp_path / "copy").write_bytes(files[1].read_bytes())
    assert cli("score", files[0], copy, "--examples", copy).status == 2
    assert copy.read_bytes() == files[1].read_bytes()


def test_a_copy_of_gold_beside_a_system_that_wrote_no_form_is_not_scored(tmp_path):
    gold = semgraft.datasets.load("demo:dev")[:3]
    rows = (f"{graph.text}\t{graph.to('cogs')}\tI cannot say\n" for graph in gold)
    (tmp_path / "rows").write_text("".join(rows))
    with pytest.raises(semgraft.InputError, match="unclear which column"):
        semgraft.score(gold, tmp_path / "rows")
    assert semgraft.score(gold, tmp_path / "rows", column=3).accuracy == 0


@pytest.mark.parametrize("notation", ["bare", "cogs", "mrp", "penman"])
def test_a_line_with_a_nul_costs_that_line_alone(tmp_path, notation):
    gold = semgraft.datasets.load("demo:dev")[:8]
    bare = [graph.to("cogs") + "\n" for graph in gold]
    records = bare if notation == "bare" else list(semgraft.convert(gold, notation))
    records[3] = records[3].replace("agent", "ag\0ent").replace("theme", "th\0eme")
    (tmp_path / "found").write_text("".join(records))
    assert semgraft.score(gold, tmp_path / "found").correct == 7


def test_open_files_and_their_lines_are_read_as_the_files_are(tmp_path):
    gold = semgraft.datasets.load("demo:dev")[:8]
    rows = list(semgraft.convert(gold, "cogs"))
    for wanted in (lambda: rows, lambda: io.StringIO("".join(rows))):
        for found in (rows[:0:-1], io.StringIO("".join(rows[:0:-1]))):
            assert semgraft.score(wanted(), found).correct == 7
    with pytest.raises(semgraft.InputError, match="this is text"):
        semgraft.score(gold, "".join(rows))


@pytest.mark.parametrize("stray", [b"\0", b"\x81"])
@pytest.mark.parametrize(
    "layout", ["{1}", "{0}\t{1}", '{{"text": "{0}", "pred": "{1}"}}', "(a / {2})\n"]
)
def test_a_stray_byte_costs_its_prediction_alone(tmp_path, layout, stray):
    gold = semgraft.datasets.load("demo:dev")[:6]
    rows = [layout.format(g.text, g.to("cogs"), f"w{at}") for at, g in enumerate(gold)]
    if layout.startswith("("):
        gold = semgraft.datasets.loads("\n".join(rows))
    for at, row in enumerate(rows):
        for place in (0, len(row) // 2, len(row.strip())):
            lines = [each.encode() for each in rows]
            lines[at] = lines[at][:place] + stray + lines[at][place:]
            (path := tmp_path / "predictions").write_bytes(b"\n".join(lines))
            assert (scores := semgraft.score(gold, path)).correct == 5
            figure = semgraft.compare(gold, {"a": path}).lines[-1].systems["a"]
            assert figure.mean == pytest.approx(getattr(scores, "f1", scores.accuracy))
