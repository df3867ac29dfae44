"""The files that must stay in step with each other, and what each import costs."""

import re
import subprocess
import sys
import tomllib
from collections import Counter

from autograder.catalogue import CHECKOUT

PACKAGES = ("autograder", "course", "solutions")
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_environment_yml_lists_the_projects_dependencies():
    text = (CHECKOUT / "environment.yml").read_text(encoding="utf-8")
    listed = set(re.findall(r"- ([\w-]+[<>]\S+)", text.replace("_", "-").replace("-base", "")))
    assert listed == {*PROJECT["dependencies"], f"python{PROJECT['requires-python']}"}


def test_every_dependency_is_pinned_without_an_address():
    text = (CHECKOUT / "constraints.txt").read_text(encoding="utf-8")
    extras = [name for group in PROJECT["optional-dependencies"].values() for name in group]
    wanted = {re.match(r"[\w-]+", name)[0] for name in [*PROJECT["dependencies"], *extras]}
    assert wanted <= set(re.findall(r"(?m)^([\w-]+)==", text))
    assert "://" not in text


def loaded_by(statement):
    program = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_importing_every_public_name_loads_nothing_heavy():
    loaded = loaded_by("from course import *; from autograder import *")
    assert "openai" in loaded
    assert not {"nbgrader", "mcp", "langgraph", "matplotlib", "nbformat", "jsonschema"} & loaded


def test_jupyter_and_the_tools_build_no_grammar_for_iris():
    assert "jsonschema" in (loaded := loaded_by("import nbformat")) and "lark" not in loaded


def test_the_command_line_leaves_the_heavy_imports_to_its_child():
    assert not {"openai", "pytest", "pydantic"} & loaded_by("import autograder.cli")
    modules = "autograder.cli.points, autograder.classroom.grading.batch"
    assert not {"openai", "pytest"} & loaded_by(f"import {modules}")


def test_the_version_is_the_projects(loopbook):
    assert loopbook("--version").stdout == f"loopbook {PROJECT['version']}\n"


def test_the_licence_is_the_projects():
    first, holder = (CHECKOUT / "LICENSE").read_text(encoding="utf-8").split("\n\n")[:2]
    assert first == f"{PROJECT['license']} License" and holder.endswith("the Loopbook authors")


def test_no_two_classes_share_a_name():
    sources = [file for package in PACKAGES for file in (CHECKOUT / package).rglob("*.py")]
    texts = [file.read_text(encoding="utf-8") for file in sources if "test_" not in file.name]
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, times in names.items() if times > 1] == []
