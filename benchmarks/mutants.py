"""How many of mutmut's changes to the references the stages catch.

A survivor is excused only if it changes nothing but a sentence's wording, or if `free/MODULE.toml`
lists it under a reason for which the statement leaves that behaviour free.
"""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import libcst
import typer
from mutmut.mutation.file_mutation import create_mutations

from autograder.catalogue import Chapter, Exercise, chapters, exercises
from autograder.notebooks.stubs import solved
from benchmarks.batch import Candidate, grade_all

TARGET = 0.95
FREE = Path(__file__).with_name("free")
# mutmut passes over a decorated function, so the decorator hides in a comment for a while.
_DECORATOR, _HIDDEN = re.compile(r"(?m)^( *)@"), "# decorator: "


@dataclass(frozen=True)
class Mutant:
    """`change` is the lines that differ from the reference, and names the mutant."""

    exercise: Exercise
    source: str
    was: str
    change: str
    is_wording: bool


def mutants_of(exercise: Exercise, reference: str) -> Iterator[Mutant]:
    """Each mutant of a reference, once."""
    plain = _DECORATOR.sub(rf"\1{_HIDDEN}", reference)
    module, mutations, *_ = create_mutations(exercise.name, plain)
    seen = {plain}
    for mutation in mutations:
        node = mutation.original_node
        changed: Any = module.deep_replace(node, mutation.mutated_node)
        if (source := changed.code) in seen:
            continue
        seen.add(source)
        lines = list(difflib.ndiff(plain.splitlines(), source.splitlines()))
        was, change = (" ".join(one[2:].strip() for one in lines if one[0] == s) for s in "-+")
        is_sentence = isinstance(node, libcst.SimpleString) and re.search(r"\w \w", node.value)
        yield Mutant(
            exercise, source.replace(_HIDDEN, "@"), was, change or f"no {was}", bool(is_sentence)
        )


def judge(chapter: Chapter, names: list[str]) -> Counter[str]:
    """Count what became of a chapter's mutants, and print each survivor that has no excuse."""
    cells = chapter.cells
    references = {one.name: solved(cells[one.name]) for one in chapter.exercises}
    wanted = [one for one in chapter.exercises if not names or {one.name, chapter.id} & {*names}]
    mutants = [mutant for one in wanted for mutant in mutants_of(one, references[one.name])]
    candidates = [
        Candidate([*(references | {one.exercise.name: one.source}).values()], (one.exercise,))
        for one in mutants
    ]
    file = FREE / f"{chapter.module}.toml"
    free = tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    counts = Counter[str]()
    if not mutants:
        return counts
    # Were the references to fail here, every mutant would seem to be killed.
    reports = grade_all(
        chapter, [Candidate([*references.values()], chapter.exercises), *candidates]
    )
    if failed := [str(one) for one in next(reports) if one.status != "passed"]:
        raise RuntimeError(failed[0])
    for mutant, [report] in zip(mutants, reports, strict=True):
        listed = [line for lines in free.get(mutant.exercise.name, {}).values() for line in lines]
        if report.status != "passed":
            counts["killed"] += 1
        elif mutant.change in listed or mutant.is_wording:
            counts["free" if mutant.change in listed else "wording"] += 1
        else:
            counts["survived"] += 1
            print(f"{mutant.exercise.name}\n  - {mutant.was}\n  + {mutant.change}", flush=True)
    return counts


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Chapters or exercises.")] = None,
) -> None:
    """Exits with 1 if too few of the mutants that change stated behaviour are killed."""
    if unknown := set(names or []) - {*chapters(), *exercises()}:
        raise typer.BadParameter(f"There is no chapter or exercise {min(unknown)!r}.")
    total = Counter[str]()
    for chapter in chapters().values():
        if counts := judge(chapter, names or []):
            _show(chapter.id, counts)
            total += counts
    _show("In all", total)
    raise typer.Exit(int(total["killed"] < TARGET * (total["killed"] + total["survived"])))


def _show(title: str, counts: Counter[str]) -> None:
    killed = counts["killed"]
    raw, stated = killed / counts.total(), killed / (killed + counts["survived"])
    kinds = ", ".join(f"{counts[k]} {k}" for k in ("killed", "wording", "free", "survived"))
    print(
        f"== {title}: {counts.total()} mutants: {kinds}. Raw {raw:.1%}, stated {stated:.1%}",
        flush=True,
    )


if __name__ == "__main__":
    typer.run(main)
