"""A setting is used, or the user hears of it; and no setting ends in a traceback."""

from typing import Annotated

import msgspec
import numpy as np
import pytest
import torch

import semgraft
from semgraft import InputError
from semgraft.nn.tensors import on
from semgraft.parsers import parser_kind
from semgraft.store.settings import Count, only_when, resolve, unless, with_epochs
from tests.helpers import read_rows

TRAIN = "--train", "demo:dev", "--limit", 40
SMALL = {"dear": {"size": 8}, "lear": {"size": 8}, "transformer": {"size": 8}, "grammar": {}}


class Declared(msgspec.Struct):
    mode: str = "a"
    new: Annotated[Count, only_when(mode=("b", "c")), unless(data="trees")] = 1


@pytest.mark.parametrize(
    ("given", "data", "reason"),
    [
        ({"new": "2"}, "graphs", "mode is a"),
        ({"new": 2, "mode": "c"}, "trees", "data is trees"),
        ({"new": np.int64(2), "mode": "b"}, "graphs", None),
    ],
)
def test_a_declaration_gives_the_warnings(given, data, reason, caplog):
    settings = resolve(Declared, given, facts={"data": data})
    assert settings.new == 2
    assert caplog.messages == [f"the setting 'new' is not used, as {reason}"] * bool(reason)


def test_two_values_for_one_setting_do_not_pass_in_silence(caplog):
    assert with_epochs({"epochs": "1"}, 1) == {"epochs": 1} and not caplog.text
    assert with_epochs({"epochs": "5"}, 1) == {"epochs": 1} and "epochs=5" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "status", "messages"),
    [
        ("grammar --epochs -3 --device banana --threads 4", 0, ["--epochs", "banana", "--threads"]),
        ("lear --epochs 1 --set epochs=5 --set size=4", 0, ["epochs=5 is not used"]),
        ("dear --epochs 1 --set distance_bias=0 --set distance_between=words", 0, ["bias is 0"]),
        ("dear --set size=10000000", 2, ["'size'", "8192"]),
        ("transformer --set layers=99", 2, ["layers"]),
        ("transformer --set learning_rate=1e6 --set size=16 --set batch_size=4", 1, ["diverged"]),
        ("llm --set alpha=0.4", 2, ["rounds to 0"]),
    ],
)
def test_what_cannot_be_used_is_named(arguments, status, messages, tmp_path, cli):
    result = cli("train", *arguments.split(), *TRAIN, "--out", tmp_path)
    assert result.status == status and all(message in result.err for message in messages)
    assert (tmp_path / "model.json").exists() == (status == 0)


@pytest.mark.parametrize(
    ("kind", "preset"), [(kind, preset) for kind in SMALL for preset in parser_kind(kind).PRESETS]
)
def test_every_preset_trains_and_parses_without_function_words_too(kind, preset, tmp_path):
    bare = read_rows("Emma saw Liam . | see.agent(x_1,Emma) AND see.theme(x_1,Liam)")
    rows = semgraft.datasets.load("demo:dev")[:12] + bare * 20
    numbers = {"seed": np.int64(1), "epochs": np.int64(1), "limit": np.int32(32)}
    parser = semgraft.train(kind, rows, out=tmp_path, preset=preset, **numbers, **SMALL[kind])
    (graph,) = parser.parse(["Emma saw Liam."])
    assert kind == "transformer" or "see" in [node.label for node in graph.nodes]


@pytest.mark.parametrize("kind", ["dear", "lear"])
def test_absurd_rates_end_in_a_message_or_in_finite_weights(kind, tmp_path):
    rates = {"composer_rate": 1e6, "solver_rate": 1e6, "weight_decay": 1e6, "entropy": 1e6}
    try:
        parser = semgraft.train(kind, "demo:dev", out=tmp_path, limit=64, size=8, **rates)
    except semgraft.SemgraftError as error:
        assert "diverged" in str(error) and not (tmp_path / "model.json").exists()
    else:
        assert all(weight.isfinite().all() for weight in parser.network.parameters())


def test_absurd_threads_are_refused(tmp_path):
    with pytest.raises(InputError, match="from 1 to"):
        semgraft.train("lear", "demo:dev", out=tmp_path, threads=10**10)


def test_no_float64_goes_to_the_device():
    for like in (torch.zeros(1), torch.zeros(1, dtype=torch.int64)):
        assert on(np.ones(2), like).dtype == torch.float32
    assert on(np.arange(2), torch.zeros(1)).dtype == torch.int64
