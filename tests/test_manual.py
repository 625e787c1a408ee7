"""The examples in the README and the manual do what they show.

A page's blocks run in order in one empty folder, with nothing to download from. A block that needs
more says so in its first line, and then:

- if it shows output, it runs on the real thing;
- if all that it needs has a tiny stand-in, it runs on those;
- otherwise its commands and calls must parse.
"""

import ast
import doctest
import inspect
import io
import re
import shlex
import shutil
import subprocess
import tomllib
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path

import pytest
from cyclopts import CycloptsError

import semgraft
from semgraft.cli import build_app
from semgraft.experiments.sweep import grid

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)

BLOCK = re.compile(r"^ *```(\w*)\n(?:# Needs a download: (.*)\.\n)?((?s:.*?))^ *```$", re.MULTILINE)
COMMAND = re.compile(r"^.*<<'END'\n(?s:.*?)^END$|^.+", re.MULTILINE)
PIPELINE = re.compile(r"""(?:(.*)\| )?semgraft ((?:'[^']*'|"[^"]*"|[^|>#'"])*)(.*)""")
DECIMAL = re.compile(r"(-?\d+\.\d+)")
STAND_INS = {
    "EWT": ("ewt", "en-ud", "conllu"),
    "WeScience": ("wescience", "en-eds", "mrp"),
    "SLOG": ("slog", "slog", "cogs"),
}


@cache
def stand_in(model, notation):
    texts = [graph.text for graph in islice(semgraft.datasets.stream("demo:dev"), 30)]
    return "".join(semgraft.convert(semgraft.parse_all(texts, model), notation))


@contextmanager
def offline(stand_ins):
    """A folder comes before the hub's model of its name, and a file before a named split."""
    splits = {
        Path(f"{corpus}:{split}"): stand_in(*made_by)
        for corpus, *made_by in (STAND_INS[name] for name in stand_ins - {"GPT-2"})
        for split in ("train", "dev", "test", "gen")
    }
    for path, text in splits.items():
        path.write_text(text)
    Path("gpt2").mkdir()
    if "GPT-2" in stand_ins:
        shutil.copytree(ROOT / "tests/lm/stored/base", "gpt2", dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SEMGRAFT_DATA", raising=False)
        patch.setenv("SEMGRAFT_CACHE", str(Path("cache").resolve()))
        patch.setenv("SEMGRAFT_MIRROR", "no-mirror")
        yield
    shutil.rmtree("gpt2")
    for path in splits:
        path.unlink()


def bash(script, given=""):
    return subprocess.check_output(["bash", "-ec", script], input=given, text=True)


def assert_shows(found, shown):
    """Another processor may change a figure's last digits. A line may be cut short by `…`."""
    for line, promised in zip(found.strip().splitlines(), shown.strip().splitlines(), strict=True):
        if promised.endswith("…"):
            line = line[: len(promised) - 1] + "…"
        ours, theirs = DECIMAL.split(line), DECIMAL.split(promised)
        assert ours[::2] == theirs[::2]
        for a, b in zip(ours[1::2], theirs[1::2], strict=True):
            assert abs(float(a) - float(b)) <= max(0.002, 1.5 / 10 ** len(b.partition(".")[2]))


class Reader:
    """Follows a page. semgraft runs in this process, so that torch is loaded once."""

    def __init__(self, cli, request):
        self.cli, self.request, self.names = cli, request, {}

    def follow(self, page):
        for language, downloads, code in BLOCK.findall(page):
            needs = {*re.split(", | and ", downloads)} - {""}
            if language == "text":
                assert not re.search(r"^(\$|>>>|semgraft|python) ", code, re.MULTILINE)
            elif needs and language in ("console", "pycon"):
                if needs != {"GPT-2"}:
                    self.request.getfixturevalue("real_data")
                self.run(language, code)
            elif not needs or (needs <= {"GPT-2", *STAND_INS} and " reproduce " not in code):
                with offline(needs):
                    self.run(language, code)
            else:
                self.parse(language, code)

    def run(self, language, code):
        if language == "sh":
            for command in COMMAND.findall(code):
                self.shell(command)
        elif language == "console":
            before, *examples = re.split(r"^\$ ", code, flags=re.MULTILINE)
            assert examples and not before
            for command, _, shown in (example.partition("\n") for example in examples):
                assert_shows(self.shell(command), shown)
        elif language == "toml":
            if "run" in tomllib.loads(code):  # A sweep's grid is checked, and not trained.
                Path("grid.toml").write_text(code)
                assert grid.read_grid(Path("grid.toml"))
        elif code.startswith(">>> "):
            examples = doctest.DocTestParser().get_doctest(code, self.names, "page", None, 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            self.names = examples.globs
        else:
            assert language == "python"
            exec(code, self.names)

    def shell(self, command):
        if not (found := PIPELINE.fullmatch(command)):
            return bash(command)
        before, arguments, after = found.groups()
        given = io.BytesIO(bash(before).encode() if before else b"")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(given)))
            status, out, err = self.cli(*shlex.split(arguments))
        assert status == 0, f"{command}\n{err}"
        return bash(f"cat {after}", out) if after else out

    def parse(self, language, code):
        if language == "python":
            for call in (each for each in ast.walk(ast.parse(code)) if isinstance(each, ast.Call)):
                signature = inspect.signature(eval(ast.unparse(call.func), self.names))
                signature.bind(*call.args, **{each.arg: each for each in call.keywords})
            return
        assert language == "sh"
        for command in COMMAND.findall(code):
            if found := PIPELINE.fullmatch(command):
                build_app().parse_args(shlex.split(found[2]), exit_on_error=False)
            elif command.startswith("make "):
                bash(f"cd {shlex.quote(str(ROOT))}; MAKEFLAGS=n {command}")
            else:
                bash(f"set -n\n{command}")


@pytest.fixture
def reader(cli, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Reader(cli, request)


@each_page
def test_the_examples_do_what_they_show(reader, page):
    text = page.read_text()
    assert text.count("```") == 2 * len(BLOCK.findall(text))
    reader.follow(text)
    for picture in re.findall(r"\]\(([^)]*\.svg)\)", text):
        assert Path(Path(picture).name).read_text() == (page.parent / picture).read_text()


@pytest.mark.parametrize(
    "block",
    [
        "sh\nsemgraft check ewt:dev",
        "sh\nsemgraft slices demo:dev --tokenizer gpt2",
        "sh\nsemgraft check absent.tsv",
        "bash\nsemgraft --version",
        "text\nsemgraft --version",
        "console\n$ echo 1.25\n1.35",
        "console\n$ echo one",
        "pycon\n>>> 1 + 1\n3",
        "sh\n# Needs a download: COGS.\nsemgraft check cogs:dev --colour",
    ],
)
def test_a_false_or_unmarked_example_is_noticed(reader, block):
    with pytest.raises((AssertionError, ValueError, CycloptsError)):
        reader.follow(f"```{block}\n```\n")


@each_page
def test_the_commands_and_benchmarks_in_a_pages_prose_exist(page):
    prose, app = BLOCK.sub("", page.read_text()), build_app()
    for span in re.findall(r"`([^`]+)`", prose):
        words = span.removeprefix("semgraft ").split()
        names, apps, _ = app.parse_commands(words)
        assert names or not span.startswith("semgraft "), span
        if names and (flags := [word for word in words if word.startswith("--")]):
            known = {
                name for each in apps[-1].assemble_argument_collection() for name in each.names
            }
            assert {*flags} <= known, span
    for name in re.findall(r"\bbenchmarks[./](\w+)", prose):
        assert [*ROOT.glob(f"benchmarks/{name}.*")], name


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    homes = ROOT, ROOT / "src/semgraft"
    for path in re.findall(r"`([\w/]+\.py|(?:src|tests|tools|lm)/[\w/.]*)`", page.read_text()):
        assert any((home / path).exists() for home in homes), path


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_demo_compares_two_parsers_and_parses_a_sentence(cli):
    status, out, _ = cli("demo")
    scores = {row[0]: row[1:] for row in map(str.split, out.splitlines()) if row}
    assert status == 0 and float(scores["dev"][0]) > 90 and scores["long_question"][1] == "100.0"
    assert "\tjump\tVERB\t" in out and "_fox_n_1" in out
    assert scores["grammar"][-3:] == [",", "?", ")"]
