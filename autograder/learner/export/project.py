"""All the files of an exported project: the package, its tests, its README and its settings."""

import inspect
import math
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import get_type_hints

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.catalogue import Exercise, all_exercises, exercises
from autograder.learner.export.answers import Work
from autograder.learner.export.course_code import course_files
from autograder.learner.export.keys import KeyFilter
from autograder.learner.export.links import Links
from autograder.learner.export.modules import Modules, joined, tidied
from autograder.learner.export.passages import of_source, parsed
from autograder.learner.export.selection import select
from autograder.notebooks.program import imported_modules
from course import Result, kit

TEMPLATES = Path(__file__).with_name("templates")
TESTS = "tests/test_answers.py"
FIRST_AGENT, CODER = "run_agent", "my_coder"
_jinja = Environment(
    loader=FileSystemLoader(TEMPLATES),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Project:
    """`files` are by their paths in its folder. `state` says how far the answers have got."""

    files: dict[str, bytes]
    state: list[str]
    # What is known to be broken in it.
    faults: list[str]


def make_project(package: str, works: list[Work]) -> Project:
    """From notebooks of one folder, in the course's order, each with an answer."""
    folder = works[0].notebook.path.resolve().parent
    links = Links(package, works, folder)
    modules = Modules(links, KeyFilter(folder))
    for work in reversed(works):
        modules.add_chapter(work)
    faults = {name: fault for work in works for name, fault in work.faults.items()}
    answers = {name: work.chapter.module for work in works for name in work.written}
    passing = [name for name in answers if name not in faults]
    agents = [name for name in answers if _is_an_agent(exercises()[name])]
    agents.sort(key=faults.__contains__)
    if not agents:
        links.references["loop"].add(FIRST_AGENT)
    tests = _tests(links, passing)
    modules.add_imports()

    inside = modules.files | course_files(package, links.course_names, links.course_modules)
    values = {"package": package, "answers": answers, "agents": agents, "kit": kit.__all__}
    unsafe = [name for name in answers if name in faults and answers[name] == answers.get(CODER)]
    for name in ["__init__", "__main__", "connection", "my_tools", *["mend"] * (CODER in answers)]:
        text = _jinja.get_template(f"{name}.py.jinja").render(values, unsafe=unsafe)
        inside[f"{name}.py"] = tidied(text, package)
    needs, strangers = _requirements(package, inside)
    state = [f"{len(passing)} of your answers pass." if len(passing) != 1 else "1 answer passes."]
    state += [f"{name} {fault}." for name, fault in faults.items()]
    if modules.borrowed:
        names = ", ".join(name for name in all_exercises() if name in modules.borrowed)
        state.append(
            f"It uses the course's reference for {names}, marked in {package}/references/."
        )
    state += modules.notes
    if links.data:
        state.append(
            f"It has a copy of your {', '.join(file.name for file in links.data.values())}."
        )
    state += [
        f"Your code names {path}, which is not copied, so it looks for that in the current folder."
        for path in sorted(links.left_behind)
    ]
    state += [
        f"Your code imports {name}, which is neither installed nor beside your notebooks."
        for name in strangers
    ]

    values |= {
        "needs": needs,
        "state": state + modules.faults,
        "folders": {path.split("/")[0] for path in inside},
    }
    files = {f"{package}/{path}": data for path, data in inside.items()}
    for name in ("pyproject.toml", "README.md", ".gitignore", "LICENSE.loopbook"):
        template = _jinja.get_template(f"{name.lstrip('.')}.jinja")
        files[name] = template.render(values, licence=_licence).encode()
    return Project(files | {TESTS: tests}, state, modules.faults)


def _is_an_agent(exercise: Exercise) -> bool:
    """Whether a model, a task and tools are all that it needs to give a result."""
    reference = exercise.reference
    parameters = inspect.signature(reference).parameters.values()
    if [one.name for one in parameters if one.default is one.empty] != ["chat", "task", "tools"]:
        return False
    return issubclass(get_type_hints(reference)["return"], Result)


def _tests(links: Links, passing: list[str]) -> bytes:
    """The template has a test for some of the exercises, each named after its exercise."""
    source = (TEMPLATES / "answers_tests.py").read_text(encoding="utf-8")
    passages = of_source(source.replace("from package", f"from {links.package}"), is_given=True)
    there = {name for passage in passages for name in passage.binds}
    wanted = there & {f"test_{name}" for name in ("the_example_tool", *passing)}
    chosen = select(passages, dict.fromkeys(wanted, math.inf)).passages
    title = "Tests that need no model and no network. Add your own."
    return tidied(links.linked(joined(title, chosen, {})), links.package)


def _requirements(package: str, files: dict[str, bytes]) -> tuple[list[str], list[str]]:
    """What the code imports, in the versions that the course takes, and what no package has."""
    code = [parsed(data.decode()).body for path, data in files.items() if path.endswith(".py")]
    modules = set[str]().union(*map(imported_modules, code)) - sys.stdlib_module_names - {package}
    ours = {canonicalize_name(Requirement(line).name): line for line in _requires()}
    installed = metadata.packages_distributions()
    found = {
        module: {canonicalize_name(name) for name in installed.get(module, [])} - {"loopbook"}
        for module in modules
    }
    needs = sorted(ours.get(name, name) for name in set().union(*found.values()))
    return needs, sorted(module for module, names in found.items() if not names)


def _requires() -> list[str]:
    return [line for line in metadata.requires("loopbook") or [] if "extra ==" not in line]


def _licence() -> str:
    return metadata.distribution("loopbook").read_text("licenses/LICENSE") or ""
