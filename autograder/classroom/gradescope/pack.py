"""`loopbook class gradescope`: a zip with this Loopbook, and this class's form of one chapter."""

import json
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from autograder.catalogue import CHECKOUT, PACKAGES, Chapter, all_chapters, chapters
from autograder.checking.watchdog import TIME_LIMIT, time_limit
from autograder.classroom.gradescope.libraries import environment, imported_by, installed
from autograder.classroom.grading.hidden import HiddenChecks
from autograder.classroom.grading.own_tests import OwnTests
from autograder.classroom.grading.runner import Runner
from autograder.classroom.store.assignment import (
    Assignment,
    assignment_in,
    cell_seconds,
    given_files,
    hidden_files,
    source_notebooks,
)
from autograder.classroom.store.folder import CONFIG, EXPORTS, HIDDEN, SEED, ClassFolder
from autograder.classroom.store.policy import POLICY
from autograder.classroom.store.submission import Files
from autograder.classroom.store.version import RECORD, new_record
from autograder.diagnosis.hidden import hidden_file
from autograder.isolation.launcher import Launcher
from course.support.atomic import replacing

_SCRIPTS = ("setup.sh", "run_autograder")
_CONFIG = f"""import os

from traitlets.config import Config

os.environ[{TIME_LIMIT!r}] = "{{seconds:g}}"
get_config().merge(Config({{settings!r}}))
"""
# Those parts of nbgrader whose settings bear on the points.
_SECTIONS = ("ClearSolutions", "ClearHiddenTests", "IgnorePattern")


def write_zip(
    folder: ClassFolder, chapter: Chapter, launcher: Launcher, packages: list[str]
) -> Iterator[str]:
    """It has nothing on any student. `packages` are for their code. Yields what to say."""
    assignment = assignment_in(folder, chapter)
    own, hidden = OwnTests(folder, assignment), HiddenChecks(folder, assignment)
    own.expect_runnable()
    runner = Runner(launcher, folder.needed_seed, folder.policy.waived(chapter.id))
    hidden.rehearse(runner, chapter)
    yield from own.rehearse(runner)
    files = {name: Path(__file__).with_name(name).read_text("utf-8").encode() for name in _SCRIPTS}
    theirs = _class(folder, assignment)
    code = {name: data for name, data in theirs.items() if name != CONFIG}
    more = sorted({*imported_by(code), *map(installed, packages)})
    files |= environment(more) | {f"loopbook/{name}": data for name, data in _loopbook().items()}
    files |= {f"class/{name}": data for name, data in theirs.items()}
    file = folder.root / EXPORTS / f"gradescope_{chapter.id}.zip"
    with replacing(file) as out, zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            entry.external_attr = (0o100755 if name in _SCRIPTS else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    by_hand = sum(one.points for one in assignment.counted if one.kind == "manual")
    secrets = "seed and hidden checks" if assignment.hidden else "seed"
    yield f"Wrote {file}. It holds the class's {secrets}, so keep it from students."
    if more:
        yield f"Besides what Loopbook needs, it installs {', '.join(more)}."
    for name in (one.name for one in chapter.exercises if one.name not in assignment.hidden):
        if hidden_file(folder.root / HIDDEN, name).exists():
            yield f"It lacks your hidden checks of {name}, until `loopbook class hidden` adds them."
    yield f"In Gradescope, set the autograder's points to {assignment.max_points - by_hand:g}."
    if by_hand:
        yield f"The {by_hand:g} points of written answers need Gradescope's manual grading."


def _class(folder: ClassFolder, assignment: Assignment) -> Files:
    chapter = assignment.chapter.id
    rules = folder.policy.chapter(chapter)
    lists = {"drop": rules.drop, "waive": rules.waive}
    policy = [
        f"[chapters.{json.dumps(chapter, ensure_ascii=False)}]",
        *(f"{k} = {json.dumps(v)}" for k, v in lists.items()),
    ]
    policy += [f"[chapters.{other}]\nassigned = false" for other in chapters() if other != chapter]
    hidden = hidden_files(folder, assignment).items()
    source = given_files(folder, assignment) | source_notebooks(assignment)
    settings = {name: dict(folder.config.get(name, {})) for name in _SECTIONS}
    settings["Execute"] = {"timeout": cell_seconds(folder)}
    return {
        CONFIG: _CONFIG.format(seconds=time_limit(), settings=settings).encode(),
        POLICY: "\n".join(policy).encode(),
        RECORD.as_posix(): new_record().encode(),
        SEED.as_posix(): folder.needed_seed.encode(),
        **{f"source/{chapter}/{name}": data for name, data in source.items()},
    } | {(HIDDEN / name).as_posix(): data for name, data in hidden}


def _loopbook() -> Files:
    """Laid out as an install is, whether this one is a clone or a wheel."""
    found = [one for name in PACKAGES for one in sorted((CHECKOUT / name).rglob("*"))]
    files = {
        file.relative_to(CHECKOUT).as_posix(): file.read_bytes()
        for file in found
        if file.is_file() and not any(map(_is_left_out, file.relative_to(CHECKOUT).parts))
    }
    for chapter in all_chapters().values():
        files[f"course/starter/{chapter.id}.ipynb"] = chapter.starter_file.read_bytes()
    version = metadata.version("loopbook")
    about = f"Metadata-Version: 2.1\nName: loopbook\nVersion: {version}\n"
    return files | {f"loopbook-{version}.dist-info/METADATA": about.encode()}


def _is_left_out(name: str) -> bool:
    return name.startswith(".") or name in ("__pycache__", "worked")
