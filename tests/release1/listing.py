"""What a release offers to outside programs.

`surface.json` is this script's output with release 1 on the path. It is never made again.
"""

import contextlib
import inspect
import io
import json
import pkgutil
import shlex
import tempfile
from pathlib import Path

import msgspec

import semgraft
from semgraft.cli import build_app, run

TESTS = Path(__file__).parents[1]

IN_THE_MANUAL = [
    "semgraft.datasets:load",
    "semgraft.datasets:stream",
    "semgraft.experiments.dear:reproduce",
    "semgraft.experiments.sweep:sweep",
    "semgraft.report:write_report",
    "semgraft.parsers.neural.parser:NeuralParser.parse",
    "semgraft.parsers.neural.parser:NeuralParser.parse_tokens",
    "semgraft.scoring.accuracy:Scores",
    "semgraft.scoring.overlap:GraphScores",
    "semgraft.scoring.overlap:TreeScores",
]

_LM = "--model {tests}/lm/stored/"
_GRAPHS = "{tests}/lm/stored/graphs.mrp"
_STUDY = f"--lm {{tests}}/lm/stored/base --train {_GRAPHS} --dev {_GRAPHS} --epochs 1"
_TREES = "{tests}/parsers/neural/stored/v1/trees.conllu"
JSON_COMMANDS = {
    "check": "check demo:dev --train demo:dev",
    "parse": "parse 'Emma slept.' --to mrp",
    "evaluate": "evaluate demo:gen --limit 20",
    "score forms": "score demo:dev demo:dev",
    "score trees": f"score {_TREES} {_TREES}",
    "score graphs": f"score {_GRAPHS} {_GRAPHS}",
    "slices": f"slices {_GRAPHS} --tokenizer {{tests}}/lm/stored/base --full",
    "lm evaluate": f"lm evaluate {_GRAPHS} {_LM}predicted",
    "lm surprisal": f"lm surprisal 'It rained.' {_LM}marginal",
    "lm generate": f"lm generate It --tokens 3 {_LM}marginal",
    "lm compare": f"lm compare {_GRAPHS} {_LM}binary --baseline {{tests}}/lm/stored/none",
    "lm probe": f"lm probe {_STUDY} --layers 1 --set tagger_epochs=1 --out {{out}}",
    "lm noise": f"lm noise {_STUDY} --p-gold 0.5 --set tagger_epochs=1 --out {{out}}",
}


def commands(app=None, words=()):
    """Each command's positional arguments, flags and their choices, and what it requires."""
    app, found = app or build_app(), {}
    for name in (name for name in app if not name.startswith("-")):
        found |= commands(app[name], (*words, name))
    if app.default_command and words:
        arguments = [a for a in app.assemble_argument_collection() if a.parse and not a.children]
        flags = {
            name: list(argument.get_choices() or ())
            for argument in arguments
            for name in argument.names
            if name.startswith("-")
        }
        found[" ".join(words)] = {
            "flags": flags,
            "positions": sum(argument.index is not None for argument in arguments),
            "required": sum(bool(argument.required) for argument in arguments),
        }
    return found


def settings():
    """Each kind of model's settings, with their default values and other choices."""
    from semgraft.lm.settings import Settings
    from semgraft.parsers import KINDS, parser_kind

    schemas = {kind: parser_kind(kind).SETTINGS for kind in KINDS} | {"lm": Settings}
    return {
        kind: {
            field.name: list(getattr(field.type, "values", [field.default]))
            for field in msgspec.inspect.type_info(schema).fields
        }
        for kind, schema in schemas.items()
    }


def arguments(call):
    """A call's arguments in order: name, kind, and whether it has a default."""
    try:
        parameters = inspect.signature(call).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, p.kind.name, p.default is not p.empty] for p in parameters]


def names(modules):
    """Every offered name, with the methods and attributes of each class."""
    paths = list(IN_THE_MANUAL)
    for module in modules:
        paths += [
            f"{module}:{name}" for name in getattr(pkgutil.resolve_name(module), "__all__", ())
        ]
    found = {}
    for path in paths:
        value = pkgutil.resolve_name(path)
        found[path] = arguments(value)
        for base in value.__mro__ if inspect.isclass(value) else ():
            if base.__module__.startswith("semgraft"):
                for name in (name for name in vars(base) if not name.startswith("_")):
                    found[f"{path}.{name}"] = arguments(getattr(value, name))
    return found


def json_keys(command):
    """Run a command, and list the path to every key that it prints."""
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()) as printed:
        words = [word.format(tests=TESTS, out=f"{out}/run") for word in shlex.split(command)]
        assert run(words if "--to" in words else [*words, "--json"]) == 0
    records = map(json.loads, printed.getvalue().splitlines())
    return sorted({key for record in records for key in _paths(record)})


def _paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            # The names of categories and depths are data.
            key = "*" if path.endswith((".categories", ".depths")) else key
            yield f"{path}.{key}"
            yield from _paths(item, f"{path}.{key}")


def listing():
    from semgraft.experiments.sweep.jobs import Job
    from semgraft.formats import FORMATS
    from semgraft.parsers import KINDS, parser_kind

    walked = pkgutil.walk_packages(semgraft.__path__, "semgraft.")
    modules = ["semgraft", *(m.name for m in walked if not m.name.endswith("__main__"))]
    return {
        "commands": commands(),
        "settings": settings(),
        "presets": {kind: list(parser_kind(kind).PRESETS) for kind in KINDS},
        "choices": {"formats": list(FORMATS), "grid": list(Job.__struct_encode_fields__)},
        "modules": dict.fromkeys(modules),
        "names": names(modules),
        "json": {name: json_keys(command) for name, command in JSON_COMMANDS.items()},
    }


if __name__ == "__main__":
    sections = [
        f'"{name}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        + "\n}"
        for name, part in listing().items()
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
