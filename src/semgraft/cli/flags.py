"""A command's flags, taken from the library call that it makes.

The call's source is read and not imported, so that help and completion need no torch.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, wraps
from importlib.util import resolve_name
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from cyclopts import Parameter

from semgraft.errors import InputError
from semgraft.store.settings import parse_assignments

Command = TypeVar("Command", bound=Callable[..., None])

HYPHEN = Parameter(allow_leading_hyphen=True)
"""For a file, which may be `-`: standard input."""
MANY = Parameter(negative="", show_default=False, consume_multiple=True)

Data = Annotated[str, HYPHEN, Parameter(help="A file, `-` for standard input, or a named split.")]
File = Annotated[str | None, HYPHEN]
Flag = Annotated[bool, Parameter(negative="")]
Json = Annotated[Flag, Parameter(help="Print JSON.")]
Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_TYPES = {
    "bool": bool,
    "int": int,
    "float": float,
    "Context": Literal["story", "sentence"],
    "Precision": Literal["float32", "bfloat16"],
}
"""Whatever else Python users may pass is a string here."""
_NAMES = {"format": "--from", "settings": "--set"}
_SHARED_HELP = {
    "device": "A torch device, such as cpu or cuda.",
    "epochs": "Passes over the training data.",
    "format": "The data's format, if not as recognised.",
    "limit": "Train on a seeded sample of this many examples.",
    "lm": "A causal model on the Hugging Face hub, or its folder.",
    "out": "The folder to write. The same command resumes in it.",
    "seed": "For everything random.",
    "threads": "CPU threads.",
    **dict.fromkeys(("train", "dev", "test"), "A file or a named split."),
}
"""For arguments that a docstring describes together with others."""


def _named_files(predictions: tuple[str, ...]) -> dict[str, str]:
    files = {name: file for name, _, file in (each.partition("=") for each in predictions)}
    if not all([*files, *files.values()]):
        raise InputError("--predictions needs a name and a file", "Write it as NAME=FILE.")
    if len(files) < len(predictions):
        raise InputError("two --predictions have one name", "Give each system its own.")
    return files


_MAPPINGS: dict[str, tuple[Callable[[Any], Mapping[str, str]], str]] = {
    "settings": (parse_assignments, "KEY=VALUE for any setting."),
    "predictions": (_named_files, "NAME=FILE, an outside system's output for all of the data."),
}
"""Arguments that are mappings in Python, and repeated flags here."""


def print_json(value: Any) -> None:
    """What `--json` prints: one value on one line."""
    print(msgspec.json.encode(value).decode())


def require_one(sentences: tuple[str, ...], file: str | None, example: str) -> None:
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", f"Try: semgraft {example}")


def flags_of(*calls: str, **names: str | None) -> Callable[[Command], Command]:
    """Give a command a flag for each argument of calls like `lm.train` that it does not declare.

    Those that the user gives arrive in its `**options`. `names` gives an argument's flag another
    name, or with None leaves it out. Help comes from the `Args` of its own docstring, or else of
    the first call that describes the argument.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True)
        flags, described = {}, dict[str, str]()
        for call in reversed(calls):
            arguments, docstring = _declaration(*f"semgraft.{call}".rsplit(".", 1))
            described |= _described(docstring)
            for name, annotation, default in _arguments(arguments):
                if name not in ("self", *own.parameters) and names.get(name, name):
                    flag = names.get(name) or _NAMES.get(name)
                    flags[name] = _flag(name, annotation, default, flag)
        summary, _, own_args = (inspect.getdoc(command) or "").partition("\nArgs:")
        described |= _described(own_args)
        declared = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD]
        taken = [*flags.values()]

        @wraps(command)
        def run(*arguments: Any, **options: Any) -> None:
            for name in _MAPPINGS.keys() & options.keys():
                options[name] = _MAPPINGS[name][0](options[name])
            command(*arguments, **options)

        helps = _SHARED_HELP | described | {name: text for name, (_, text) in _MAPPINGS.items()}
        repeats = {each.name: " May be repeated." for each in taken if each.default == ()}
        lines = [f"    {name}: {text}{repeats.get(name, '')}" for name, text in helps.items()]
        run.__doc__ = "\n".join([summary, "", "Args:", *lines])
        run.__annotations__ = {each.name: each.annotation for each in (*declared, *taken)}
        vars(run)["__signature__"] = own.replace(parameters=[*declared, *taken])
        return run  # type: ignore[return-value]

    return decorate


@cache
def declarations(module: str) -> dict[str, ast.FunctionDef | ast.ClassDef | str]:
    """A module's functions and classes, and the module of each name that it imports."""
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    choices = path / "__init__.pyi", path / "__init__.py", path.with_suffix(".py")
    found: dict[str, ast.FunctionDef | ast.ClassDef | str] = {}
    for each in ast.parse(next(filter(Path.exists, choices)).read_bytes()).body:
        if isinstance(each, ast.ImportFrom):
            source = resolve_name("." * each.level + (each.module or ""), module)
            found |= {alias.name: source for alias in each.names}
        elif isinstance(each, ast.FunctionDef | ast.ClassDef):
            found[each.name] = each
    return found


def _declaration(module: str, name: str) -> tuple[ast.arguments, str]:
    """A call's arguments and docstring. A class's arguments are those of its first method."""
    if isinstance(found := declarations(module)[name], str):
        return _declaration(found, name)
    function = next(each for each in ast.walk(found) if isinstance(each, ast.FunctionDef))
    return function.args, ast.get_docstring(found) or ""


def _arguments(arguments: ast.arguments) -> Iterator[tuple[str, str, Any]]:
    """Each one's name, annotation and default. A default that is no literal shows as None."""
    required = [None] * (len(arguments.args) - len(arguments.defaults))
    defaults = *required, *arguments.defaults, *arguments.kw_defaults
    for argument, default in zip((*arguments.args, *arguments.kwonlyargs), defaults, strict=True):
        if isinstance(default, ast.Constant | ast.Tuple):
            value = ast.literal_eval(default)
        else:
            value = inspect.Parameter.empty if default is None else None
        yield argument.arg, ast.unparse(argument.annotation or ast.Constant("")), value


def _described(docstring: str) -> dict[str, str]:
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", docstring, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}


def _flag(name: str, annotation: str, default: Any, flag: str | None) -> inspect.Parameter:
    first = re.split(r"\W", annotation)[0]
    kind: Any = _TYPES.get(first, str)
    marks = [Parameter(name=flag)] + [HYPHEN] * (first in ("Data", "Texts", "Table"))
    if default == () or name in _MAPPINGS:
        kind, default = Repeated if kind is str else Annotated[tuple[kind, ...], MANY], ()
    elif default is False:
        kind = Flag
    elif default is None:
        kind |= None
    return inspect.Parameter(name, _KEYWORD, default=default, annotation=Annotated[kind, *marks])
