import pytest

from semgraft.cli import commands

ROW = "Кот спал .\tспать . agent ( x _ 1 , Кот )\tкошки\n"


@pytest.fixture
def rows(tmp_path):
    # Mac Cyrillic, which is not recognised from one line.
    (tmp_path / "rows.tsv").write_bytes(ROW.encode("mac-cyrillic"))
    return tmp_path / "rows.tsv"


def test_the_encoding_is_the_users_for_one_command(cli, rows):
    command = "convert", rows, "--to", "cogs"
    assert cli(*command, "--encoding", "mac-cyrillic") == (0, ROW, "")
    assert "--encoding" in cli(*command).err
    status, _, err = cli(*command, "--encoding", "banana")
    assert status == 2 and "banana" in err


def test_a_sweeps_workers_read_in_the_encoding(cli, rows):
    grid, out = rows.with_name("grid.toml"), rows.with_name("out")
    grid.write_text('kind = "grammar"\ntrain = "rows.tsv"\ndev = "rows.tsv"')
    assert cli("sweep", grid, "--out", out, "--encoding", "mac-cyrillic").status == 0
    assert "кошки" in (out / "categories.csv").read_text("utf-8")


@pytest.mark.parametrize("command", commands())
def test_every_command_offers_the_flag(cli, command):
    assert "--encoding" in cli(*command.split(), "--help").out


@pytest.mark.parametrize("number", [-1, 10**30])
@pytest.mark.parametrize(
    "command",
    [
        "draw --data demo:dev --row",
        "train dear --train demo:dev --out run --threads",
        "train grammar --train demo:dev --out run --seed",
        "lm surprisal --model gpt2 Rain --threads",
    ],
)
def test_an_absurd_number_is_refused(cli, tmp_path, monkeypatch, command, number):
    monkeypatch.chdir(tmp_path)
    status, _, err = cli(*command.split(), number)
    assert status == 2 and str(number) in err
