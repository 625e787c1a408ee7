"""The bench's commands as a sweep's evaluations."""

import pytest

from semgraft import InputError, lm
from semgraft.lm.bench import tasks
from semgraft.results import evaluations

TABLE = "group,word,time,good,bad\n" + "".join(
    f"{at // 8},{word},{300 + at % 7},a cat,a cat {word}\n"
    for at, word in enumerate(" ".join(f"We saw {n} cats." for n in range(12)).split())
)


@pytest.mark.parametrize("rows", ["a,0.2\nb,0.3", "Hunde,200\nschlafen,200\nnicht,200", "a,x"])
def test_a_sweep_checks_reading_times_as_the_command_does(tmp_path, rows):
    (table := tmp_path / "table.csv").write_text(f"word,rt\n{rows}\n")
    with pytest.raises(InputError) as checked:
        tasks.check(f"reading:{table}")
    with pytest.raises(InputError) as run:
        lm.reading("no model", table)
    assert str(checked.value) == str(run.value)


@pytest.mark.parametrize("command", ["judge", "reading", "surprisal"])
def test_a_result_is_the_commands_own_and_is_stored_with_its_rows(tiny, tmp_path, command):
    (table := tmp_path / "table.csv").write_text(TABLE)
    data = f"{command}:{table}"
    tasks.check(data)
    place = evaluations.place(tmp_path, data, None)
    evaluations.store(place, evaluations.evaluate(tiny, data))
    expected = {
        "judge": lambda: 100,
        "reading": lambda: lm.reading(tiny, table).predictors["surprisal"].gain,
        "surprisal": lambda: (
            sum(r["surprisal"] for r in lm.surprisal(tiny, table, group="group")) / 48
        ),
    }
    assert evaluations.read_result(place).value == pytest.approx(expected[command]())
    assert len(place.with_suffix(".tsv").read_text().splitlines()) == 49
    table.write_text(TABLE.replace("cat", "dog"))
    assert evaluations.place(tmp_path, data, None) != place
