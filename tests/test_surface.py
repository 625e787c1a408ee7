"""What `import semgraft` offers is declared, typed and documented, and its examples run."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import grimp
import pytest

import semgraft

SOURCE = Path(semgraft.__file__).parent
SAMPLES = Path(__file__).parent / "lm" / "stored"


def modules_with(text):
    paths = (path for path in sorted(SOURCE.rglob("*.py")) if text in path.read_text())
    names = (".".join(path.relative_to(SOURCE.parent).with_suffix("").parts) for path in paths)
    return [name.removesuffix(".__init__") for name in names]


def gaps(thing):
    """What a stranger would miss in a public function or class."""
    text = inspect.getdoc(thing) or ""
    if inspect.isclass(thing):
        return [] if thing.__doc__ else ["a docstring"]
    if not inspect.isfunction(inspect.unwrap(thing)):
        return []
    signature = inspect.signature(thing)
    described = text.partition("Args:")[2].partition("Example:")[0]
    named = re.findall(r"\w+", " ".join(re.findall(r"^ {4}(\S[^:\n]*):", described, re.M)))
    found = [f"Args: {name}" for name in signature.parameters if name not in named]
    if not re.search(r"^ *>>> (?!.*\+SKIP)", text.partition("Example:")[2], re.M):
        found.append("an Example that runs")
    if signature.return_annotation in ("Any", signature.empty):
        found.append("a return type")
    return found


@pytest.mark.parametrize("name", modules_with("__all__ = "))
def test_every_public_call_has_its_arguments_and_an_example(name):
    module = import_module(name)
    assert not {each: found for each in module.__all__ if (found := gaps(getattr(module, each)))}


@pytest.mark.parametrize("name", modules_with(">>> "))
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch):
    # A folder comes before the hub's model of the same name, so the examples need no network.
    shutil.copytree(SAMPLES / "base", tmp_path / "gpt2")
    shutil.copy(SAMPLES / "graphs.mrp", tmp_path)
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.testmod(
        import_module(name), extraglobs={"semgraft": semgraft}, optionflags=flags
    )
    assert tried and not failed


def test_importing_the_package_reaches_the_documented_paths_and_no_torch():
    paths = "algebra datasets.load slices.density lm.surprisal scoring.smatch.TIME_LIMIT"
    paths += " experiments.dear.reproduce report.write_report parsers.KINDS"
    reached = ", ".join(f"semgraft.{path}" for path in paths.split())
    script = f"import sys, semgraft; semgraft.lm; assert 'torch' not in sys.modules; {reached}"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("semgraft", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    contracts = tomllib.loads((SOURCE.parents[1] / "pyproject.toml").read_text())
    for declared in contracts["tool"]["importlinter"]["contracts"][0]["ignored_imports"]:
        importer, imported = declared.split(" -> ")
        imports[importer].remove(imported)
    assert len(list(TopologicalSorter(imports).static_order())) > 100
