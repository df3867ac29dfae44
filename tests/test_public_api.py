"""The public names, signatures and commands. A line of the pin may be added, and never changed.

`python -m tests.test_public_api` writes the pin anew.
"""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel
from typer.main import get_command

from autograder.catalogue import chapters
from autograder.cli.main import app

PIN = Path(__file__).parent / "released" / "api.txt"


def parameters(function):
    def bare(parameter):
        default = parameter.default
        if default is not parameter.empty and not isinstance(default, int | float | str | None):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    found = inspect.signature(function).parameters.values()
    return str(inspect.Signature([bare(one) for one in found if not one.name.startswith("_")]))


def public(module):
    """A class's settings and its hidden checks import from the first two."""
    if module == "autograder.classroom.stock":
        return ["configure"]
    if module == "autograder.checking.expect":
        held = vars(import_module(module)).items()
        return [
            n
            for n, one in held
            if n[0] != "_" and inspect.isfunction(one) and one.__module__ == module
        ]
    return import_module(module).__all__


def names(module):
    for name in public(module):
        value, label = getattr(import_module(module), name), f"{module}.{name}"
        is_class = inspect.isclass(value) and not issubclass(value, BaseException)
        is_ours = getattr(value, "__module__", "").startswith(("autograder", "course", "solutions"))
        yield label + (
            parameters(value) if is_ours and (is_class or inspect.isfunction(value)) else ""
        )
        if is_ours and is_class and not issubclass(value, BaseModel):
            fields = (
                {one.name for one in dataclasses.fields(value)}
                if dataclasses.is_dataclass(value)
                else set()
            )
            for member, held in vars(value).items():
                if not member.startswith("_") and member not in fields:
                    yield f"{label}.{member}" + (
                        parameters(held) if inspect.isfunction(held) else ""
                    )


def commands(command, label):
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{label} {name}")
    options = [one for one in command.params if one.param_type_name == "option"]
    arguments = [one for one in command.params if one not in options]
    yield " ".join([label, *(one.name if one.required else f"[{one.name}]" for one in arguments)])
    yield from (f"{label} {one.opts[0]}" for one in options)


def public_api():
    modules = ["course", "autograder", *(f"solutions.{one.module}" for one in chapters().values())]
    modules += ["autograder.classroom.stock", "autograder.checking.expect"]
    modules += ["autograder.checking.repairs"]
    lines = [line for module in modules for line in names(module)]
    return sorted([*lines, *commands(get_command(app), "loopbook")])


def test_the_public_api_is_the_pinned_one():
    assert public_api() == PIN.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PIN.write_text("\n".join(public_api()) + "\n", encoding="utf-8")
