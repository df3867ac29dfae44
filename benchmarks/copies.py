"""The flag for copies: how often it is wrong, what it finds, and how long a large class takes."""

import ast
import json
import random
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import typer

from autograder.catalogue import CHECKOUT, Chapter, chapters
from autograder.classroom.copies.fingerprints import answers_in, fingerprints, references_in
from autograder.classroom.copies.matching import resemblances
from autograder.classroom.copies.search import Copies
from autograder.classroom.setup.init import init_class
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.opening import open_class
from autograder.notebooks.stubs import solved
from benchmarks.bugs import bugs_in, sets

app = typer.Typer(add_completion=False)


def in_tests(chapter: Chapter) -> dict[str, str]:
    """The right answers to a chapter in `tests/answers/`, by their files' names."""
    files = sorted((CHECKOUT / "tests" / "answers").glob(f"{chapter.module}*.py"))
    return {file.name: file.read_text(encoding="utf-8") for file in files}


def in_bugs(chapter: Chapter) -> dict[str, str]:
    """The same for `benchmarks/bugs/`, by their sets' names."""
    answers = {name: dict.fromkeys(bug.answer for bug in bugs_in(name, chapter)) for name in sets()}
    return {name: "\n".join(own) for name, own in answers.items() if own}


def flagged(chapter: Chapter, sources: dict[str, str]) -> set[tuple[str, str]]:
    """The pairs that are flagged in a class of these. The reference's name is empty."""
    works = {k: fingerprints(chapter, answers_in(chapter, [text])) for k, text in sources.items()}
    found = resemblances(fingerprints(chapter, references_in(chapter)), works, lambda *_: True)
    return {(one.student, one.other) for one in found}


def disguised(source: str, rng: random.Random, edits: int = 0) -> str:
    """With other local names and wording, no comments, and so many statements put in at random."""
    tree, tag = ast.parse(source), rng.randrange(10**6)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inner = [node for function in functions for node in ast.walk(function)]
    own = {one.id for one in inner if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store)}
    own -= {one.arg for one in inner if isinstance(one, ast.arg)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in own:
            node.id = f"{node.id[::-1].strip('0123456789')}_{tag}"
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value += " Please." * (len(node.value) > 20)
    for _ in range(edits):
        body, number = rng.choice(functions).body, rng.randrange(1000)
        body.insert(rng.randrange(len(body)), ast.parse(f"note = log.m{number}(len(x))").body[0])
    return ast.unparse(tree)


@app.command()
def rates() -> None:
    """Each pair is tried as a class of two, where the flag knows least of what is usual."""
    tried, flags, rng = Counter[str](), Counter[str](), random.Random(0)

    def count(row: str, is_flagged: bool) -> None:
        tried[row] += 1
        flags[row] += is_flagged

    for chapter in chapters().values():
        for place, sources in (("tests/", in_tests(chapter)), ("bugs/", in_bugs(chapter))):
            for name, text in sources.items():
                count(
                    f"An answer in {place} and the reference", bool(flagged(chapter, {name: text}))
                )
            for one, two in combinations(sources, 2):
                pair = flagged(chapter, {one: sources[one], two: sources[two]})
                count(f"Two answers in {place}", (one, two) in pair)
        cells = chapter.cells
        ours = "\n".join(solved(cells[one.name]) for one in chapter.exercises)
        for exercise in chapter.exercises:
            copy = solved(cells[exercise.name])
            count("One exercise of the reference, as it is", bool(flagged(chapter, {"a": copy})))
        for edits in (0, 2):
            copy = disguised(ours, rng, edits)
            count(f"A copy of the reference, {edits} edits", bool(flagged(chapter, {"a": copy})))
            for text in in_tests(chapter).values():
                pair = flagged(chapter, {"a": text, "b": disguised(text, rng, edits)})
                count(f"A copy of an answer in tests/, {edits} edits", ("a", "b") in pair)
    for row in tried:
        print(f"{row}: {flags[row]} of {tried[row]} flagged")


@app.command()
def scale(students: int = 3000) -> None:
    """Time the search in chapter 01. Every tenth student copies the one before."""
    chapter, rng = chapters()["01_loop"], random.Random(0)
    bases = [*in_tests(chapter).values(), *in_bugs(chapter).values()]
    notebook = json.loads(chapter.worked_file.read_bytes())
    first, *others = [cell for cell in notebook["cells"] if cell["id"].startswith("answer-")]
    for cell in others:
        cell["source"] = ""
    with tempfile.TemporaryDirectory() as root:
        list(init_class(Path(root), [], {}, False, print))
        for number in range(students):
            is_copy = number % 10 == 9
            source = first["source"] if is_copy else rng.choice(bases)
            first["source"] = disguised(source, rng, 0 if is_copy else 10)
            place = Path(root, "submitted", f"s{number}", chapter.id)
            place.mkdir(parents=True)
            (place / f"{chapter.id}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
        with open_class(Path(root), print) as folder:
            start = time.perf_counter()
            copies = Copies(folder, assignment_in(folder, chapter), [])
            copies.side_by_side()
            seconds = time.perf_counter() - start
    planted = range(9, students, 10)
    found = sum(f"that of s{n - 1}," in "".join(copies.flags(f"s{n}")) for n in planted)
    honest = [n for n in range(students) if n % 10 < 8]
    wrong = sum(bool(copies.flags(f"s{n}")) for n in honest)
    print(f"{students} students: {seconds:.1f} s; {found} of {len(planted)} copies found")
    print(f"{wrong} of the {len(honest)} others are flagged")


if __name__ == "__main__":
    app()
