"""Writes the modules of the package: the learner's chapters, and all that those import."""

import math
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ruff import find_ruff_bin

from autograder.catalogue import all_exercises
from autograder.errors import UserError
from autograder.learner.export.answers import Work
from autograder.learner.export.keys import MASK, KeyFilter
from autograder.learner.export.links import (
    DATA,
    DATA_FOLDER,
    LOCAL,
    REFERENCES,
    Links,
    solution_file,
)
from autograder.learner.export.passages import Passage, of_source
from autograder.learner.export.selection import select
from autograder.notebooks.stubs import solved
from course.support.text import decoded, encodable

REFERENCE_MARK = "# The course's reference, and not your code."


@dataclass
class Modules:
    """`files` are by their paths in the package, and `notes` and `faults` are for the learner."""

    links: Links
    keys: KeyFilter
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    # The exercises whose references are among them.
    borrowed: set[str] = field(default_factory=set)

    def add_chapter(self, work: Work) -> None:
        """Later chapters come first, since they say what else this one must have."""
        module, notebook = work.chapter.module, work.notebook.path.name
        chosen = select(work.passages, self.links.own[module])
        if chosen.undefined:
            names = ", ".join(sorted(chosen.undefined))
            self.faults.append(f"{module}.py uses {names}, which no Python cell there defines.")
        marks = {name: f"# TODO: {name} {fault}." for name, fault in work.faults.items()}
        text = joined(f"Your answers from chapter {work.chapter.id}.", chosen.passages, marks)
        text = self.links.linked(text, work.chapter.id, is_own=True)
        self._add_own(f"{module}.py", text, notebook)

    def add_imports(self) -> None:
        """The learner's own files and the references, as far as anything so far needs them."""
        while waiting := sorted(self.links.local.keys() - self.files.keys()):
            file = self.links.local[waiting[0]]
            try:
                text = decoded(file.read_bytes()).replace("\r\n", "\n")
                text = self.links.linked(text, is_own=True)
            except (SyntaxError, ValueError) as error:
                raise UserError(
                    f"Your answers import {file}, which cannot be read: {error}"
                ) from None
            self._add_own(waiting[0], text, file.name)
        done: dict[str, set[str]] = {}
        while waiting := [m for m, names in self.links.references.items() if names != done.get(m)]:
            done[waiting[0]] = set(self.links.references[waiting[0]])
            self._add_references(waiting[0], done[waiting[0]])
        for path, file in self.links.data.items():
            try:
                text = decoded(file.read_bytes())
            except UnicodeDecodeError:
                text = ""
            masked = self._masked(text, file.name)
            self.files[path] = file.read_bytes() if masked == text else masked.encode()
        self._add_inits()

    def _add_references(self, module: str, names: set[str]) -> None:
        source = solved(Path(solution_file(module) or "").read_text(encoding="utf-8"))
        lines = [line for line in source.split("\n") if not line.startswith("# %% ")]
        passages = of_source("\n".join(lines), is_given=True)
        every = {name for one in passages if not one.is_import for name in one.binds}
        chosen = select(passages, dict.fromkeys(every if "*" in names else names, math.inf))
        defined = [name for one in chosen.passages if not one.is_import for name in one.binds]
        answers = [name for name in defined if name in all_exercises()]
        self.borrowed.update(answers)
        title = "Code of the course's that your answers need. You did not write it."
        text = joined(title, chosen.passages, dict.fromkeys(answers, REFERENCE_MARK))
        path = f"{REFERENCES}/{module.replace('.', '/')}.py"
        self.files[path] = tidied(self.links.linked(text), self.links.package)

    def _add_own(self, path: str, text: str, origin: str) -> None:
        self.files[path] = tidied(self._masked(encodable(text), origin), self.links.package)

    def _masked(self, text: str, origin: str) -> str:
        if (masked := self.keys.masked(text)) != text:
            self.notes.append(f"{origin} seems to hold a key. The copy has {MASK}.")
        return masked

    def _add_inits(self) -> None:
        data = f"\n\nfrom pathlib import Path\n\n{DATA_FOLDER} = Path(__file__).parent"
        texts = {
            REFERENCES: '"""Code of the course, where yours is missing or does not pass yet."""',
            LOCAL: '"""The modules from your notebooks\' folder that your answers import."""',
            DATA: f'"""The files from your notebooks\' folder that your answers read."""{data}',
        }
        for folder, text in texts.items():
            if any(path.startswith(f"{folder}/") for path in self.files):
                self.files[f"{folder}/__init__.py"] = f"{text}\n".encode()


def joined(title: str, passages: list[Passage], marks: Mapping[str, str]) -> str:
    """A module, with its imports first, and each of the `marks` above that name's definition."""
    imports, rest, bound = list[str](), list[str](), set[str]()
    for one in passages:
        if one.is_import and not one.binds & bound:
            imports.append(one.text)
        else:
            bound |= one.binds
            rest.append("\n".join([*(marks[name] for name in one.binds & marks.keys()), one.text]))
    imports.sort(key=lambda line: not line.startswith("from __future__"))
    head = "\n".join([f'"""{title}"""\n', *imports])
    return "\n\n\n".join([head, *rest]) + "\n"


def tidied(text: str, package: str) -> bytes:
    """With its imports sorted and merged by ruff, and all else as it is."""
    options = ["--isolated", "--no-cache", "--fix-only", "--quiet", "--select", "I001"]
    options += ["--line-length=100", "--config", f"lint.isort.known-first-party=['{package}']"]
    command = [find_ruff_bin(), "check", *options, "-"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
