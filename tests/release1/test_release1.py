"""A program written against release 1 keeps working. Additions pass; removals and renames fail."""

import inspect
import json
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from tests.release1.listing import JSON_COMMANDS, commands, json_keys

RELEASE = json.loads(Path(__file__).with_name("surface.json").read_text("utf-8"))


def test_every_command_keeps_its_flags_and_their_choices():
    now = commands()
    for command, then in RELEASE["commands"].items():
        assert now[command]["positions"] >= then["positions"], command
        assert now[command]["required"] <= then["required"], command
        for flag, choices in then["flags"].items():
            assert flag in now[command]["flags"], (command, flag)
            allowed = now[command]["flags"][flag]
            assert not allowed or set(choices) <= set(allowed), (command, flag)


@pytest.mark.parametrize("kind", RELEASE["settings"])
def test_every_setting_and_preset_is_still_taken(kind):
    from semgraft.lm.settings import choose_settings
    from semgraft.parsers.training import parser_settings

    for name, values in RELEASE["settings"][kind].items():
        chosen = [
            choose_settings({name: value}, None)
            if kind == "lm"
            else parser_settings(kind, None, {name: value})
            for value in values
        ]
        assert all(chosen.count(settings) == 1 for settings in chosen), name
    for preset in RELEASE["presets"].get(kind, ()):
        parser_settings(kind, preset, {})


def test_every_format_and_key_of_a_grid_remains():
    from semgraft.experiments.sweep.jobs import Job
    from semgraft.formats import FORMATS

    assert set(RELEASE["choices"]["formats"]) <= set(FORMATS)
    assert set(RELEASE["choices"]["grid"]) <= set(Job.__struct_encode_fields__)


def test_every_module_imports():
    for module in RELEASE["modules"]:
        import_module(module)


def broken_promise(then, call):
    """How a call that the arguments `then` allowed would fail now, if it would."""
    now = inspect.signature(call)
    by_place = [name for name, kind, _ in then if kind.startswith("POSITIONAL")]
    by_name = [name for name, kind, _ in then if kind.endswith(("_KEYWORD", "KEYWORD_ONLY"))]
    required = [name for name, kind, optional in then if not optional and "VAR" not in kind]
    if list(now.parameters)[: len(by_place)] != by_place:
        return f"the order of {by_place}"
    try:
        now.bind_partial(*by_place)
        now.bind_partial(**dict.fromkeys(by_name))
        leading = [name for name in required if name in by_place]
        now.bind(*leading, **dict.fromkeys(set(required) - set(leading)))
    except TypeError as error:
        return str(error)
    return None


def test_every_offered_name_takes_the_arguments_that_it_took():
    broken = {}
    for path, then in RELEASE["names"].items():
        try:
            value = pkgutil.resolve_name(path)
        except AttributeError:
            broken[path] = "gone"
            continue
        if then is not None and (fault := broken_promise(then, value)):
            broken[path] = fault
    assert not broken


@pytest.mark.parametrize(
    ("call", "kept"),
    [
        (lambda data, to="a", more=0, *, seed=0, also=1: None, True),
        (lambda data, form="a", *, seed=0: None, False),
        (lambda data, more=0, to="a", *, seed=0: None, False),
        (lambda data, *, to="a", seed=0: None, False),
        (lambda data, to="a": None, False),
        (lambda data, to, *, seed=0: None, False),
        (lambda data, to="a", *, seed=0, needed: None, False),
    ],
)
def test_the_check_of_arguments_tells_additions_from_breaks(call, kept):
    then = [
        ["data", "POSITIONAL_OR_KEYWORD", False],
        ["to", "POSITIONAL_OR_KEYWORD", True],
        ["seed", "KEYWORD_ONLY", True],
    ]
    assert (broken_promise(then, call) is None) == kept


@pytest.mark.parametrize("command", RELEASE["json"])
def test_every_json_key_is_still_printed(command):
    assert not set(RELEASE["json"][command]) - set(json_keys(JSON_COMMANDS[command]))
