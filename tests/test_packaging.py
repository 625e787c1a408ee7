"""What users install, run outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STORY = "Dr. Lind opened the door. The old dog,\nwhich had slept all day, did not move.\n"
BYTECODE_AND_PIP = 74e6
"""What a user's environment has beside the files that are installed here."""


def files(package):
    found = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The packages of a new environment that has the core alone, installed from a wheel."""
    folder = tmp_path_factory.mktemp("core")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", folder / "bin/python", "install"]
    pinned = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*pip, *pinned, ROOT], check=True, env=os.environ | {"PYTHONPATH": ""})
    return next(folder.glob("lib/*/site-packages"))


@pytest.fixture
def core(site, tmp_path):
    (tmp_path / "story.txt").write_text(STORY)

    def run(line, status=0):
        program, *arguments = shlex.split(line)
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}, "text": True}
        command = [site.parents[2] / "bin" / program, *arguments]
        done = subprocess.run(command, capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_the_core_holds_the_whole_package_and_little_else(site):
    assert files(site / "semgraft") == files(ROOT / "src" / "semgraft") >= {Path("py.typed")}
    assert list(site.glob("semgraft-*.dist-info/licenses/LICENSE"))
    assert not [name for name in ("torch", "scipy", "numba", "pandas") if (site / name).exists()]
    assert sum(path.stat().st_size for path in site.glob("semgraft/models/en-*/*")) < 60e6
    home = site.parents[2]
    sizes = ((home / path).lstat().st_size for path in files(home))
    assert sum(sizes) + BYTECODE_AND_PIP < 500e6


def test_the_core_parses_converts_and_scores_english(core, tmp_path):
    graphs = core("semgraft parse --document --file story.txt --to mrp")
    assert [json.loads(line)["input"][:7] for line in graphs.splitlines()] == ["Dr. Lin", "The old"]
    (tmp_path / "story.mrp").write_text(graphs)
    (tmp_path / "story.amr").write_text(core("semgraft convert story.mrp --to penman"))
    (tmp_path / "trees").write_text(core("semgraft parse --document --file story.txt --to conllu"))
    assert "_dog_n_1" in (tmp_path / "story.amr").read_text()
    for name in ("story.mrp", "story.amr", "trees"):
        assert "2 of 2 sentences" in core(f"semgraft score {name} {name}")


def test_the_core_runs_the_readmes_examples(site, tmp_path):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if "semgraft lm " not in block)
    path = f"{site.parents[2] / 'bin'}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "PYTHONPATH": ""}, "text": True}
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        assert subprocess.check_output(["bash", "-c", command], **options) == shown
    assert (tmp_path / "dog.svg").read_text() == (ROOT / "docs/images/dog.svg").read_text()


def test_the_core_learns_a_grammar_and_compares_it(core):
    core("semgraft split demo:dev --by length --out split")
    core("semgraft train grammar --train demo:dev --out grammar")
    assert "| overall" in core("semgraft compare demo:gen mine=grammar shipped=slog")


@pytest.mark.parametrize(
    "line",
    [
        "semgraft train dear --train demo:dev --out dear",
        "semgraft lm surprisal --model gpt2 Rain",
        "semgraft slices demo:dev",
        "semgraft report slog --out report.html",
    ],
)
def test_a_command_that_needs_more_names_its_extra(core, line):
    assert 'pip install -c constraints.txt ".[train]"' in core(line, status=2)


def test_a_call_that_needs_more_names_its_extra_and_help_needs_none(core):
    last = core("python -c 'import semgraft; semgraft.lm.train'", status=1).splitlines()[-2]
    assert "InputError" in last and "semgraft[train]" in last
    assert "surprisal" in core("semgraft completion bash")


def test_bash_completes_flags(cli, tmp_path):
    (tmp_path / "script").write_text(cli("completion", "bash").out)
    typed = "COMP_WORDS=(semgraft parse --dec); COMP_CWORD=2; COMP_LINE='semgraft parse --dec'"
    command = f"source ./script; {typed}; _semgraft; echo $COMPREPLY"
    assert subprocess.check_output(["bash", "-c", command], cwd=tmp_path).strip() == b"--decoder"
