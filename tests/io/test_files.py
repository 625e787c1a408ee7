import os
import stat
import subprocess
import sys

import pytest

from semgraft import InputError, SemgraftError, language, split
from semgraft.io.files import check_output, replacing, write_file


@pytest.fixture
def mine(tmp_path):
    (path := tmp_path / "mine").write_text("old")
    return path


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through(tmp_path, mine, link):
    link(mine, tmp_path / "link")
    write_file(tmp_path / "link", "new")
    assert mine.read_text() == "new" and mine.samefile(tmp_path / "link")
    assert len([*tmp_path.iterdir()]) == 2


def test_a_link_to_nothing_gets_its_file_and_a_loop_is_refused(tmp_path):
    (tmp_path / "link").symlink_to("later")
    write_file(tmp_path / "link", "new")
    assert (tmp_path / "later").read_text() == "new"
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(SemgraftError, match="loop: cannot be written"):
        write_file(tmp_path / "loop", "new")


@pytest.mark.parametrize("name", ["pipe", "link"])
def test_a_pipe_is_written_into(tmp_path, name):
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / "link").symlink_to(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(tmp_path / name, "new")
        assert reader.read() == b"new" and pipe.is_fifo()


def test_the_file_that_takes_standard_output_loses_none_of_it(mine):
    program = "import sys, pathlib, semgraft.io.files as f\n"
    program += "print(1); f.write_file(pathlib.Path(sys.argv[1]), '2'); print(3)"
    with mine.open("a") as out:
        subprocess.run([sys.executable, "-c", program, mine], stdout=out, check=True)
    assert mine.read_text() == "old1\n23\n"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_file_keeps_its_mode(mine, mode):
    mine.chmod(mode)
    write_file(mine, "new")
    assert (mine.read_text(), stat.S_IMODE(mine.stat().st_mode)) == ("new", mode)


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, mine):
    with pytest.raises(KeyError), replacing(mine) as draft:
        draft.write_text("half")
        raise KeyError
    assert (mine.read_text(), [*tmp_path.iterdir()]) == ("old", [mine])


def test_an_input_is_no_place_for_output_under_any_name(tmp_path, mine):
    (tmp_path / "link").symlink_to(mine)
    check_output(mine, "demo:dev", [], tmp_path / "absent")
    with pytest.raises(InputError, match="would be lost"):
        check_output(tmp_path / "link", "demo:dev", str(mine))


@pytest.mark.parametrize("name", ["split.json", "test.tsv", "gen.tsv"])
def test_a_users_file_in_the_output_folder_is_left_and_nothing_is_written(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: exists already"):
        if name == "gen.tsv":
            language(out=tmp_path, settings={"rows": 5, "category_rows": 1})
        split("demo:dev", "random", tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]
