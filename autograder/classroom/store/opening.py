"""Opens a class for one command."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.catalogue import Chapter, chapters
from autograder.classroom.store.database import database_url, open_gradebook, trial_gradebook
from autograder.classroom.store.folder import CONFIG, EXPORTS, QUIET, ClassFolder
from autograder.classroom.store.locks import sole_writer, sweep
from autograder.classroom.store.own_notebooks import chapters_of
from autograder.classroom.store.policy import POLICY
from autograder.classroom.store.policy_names import check_chapters, check_students
from autograder.classroom.store.upgrade import upgrade
from autograder.classroom.store.version import version_notice
from autograder.errors import UserError
from autograder.process import path_with_scripts, swapped


@contextmanager
def open_class(
    folder: Path,
    say: Callable[[str], None],
    waits: bool = True,
    rebuild: bool = False,
    enrols: bool = False,
    is_trial: bool = False,
) -> Iterator[ClassFolder]:
    """The class in a folder, with its settings in force, its gradebook open, and to itself.

    Unless it `waits`, it is refused while another command runs. `rebuild` is `open_gradebook`'s.
    A command that `enrols` students has the names in `class.toml` checked when it has done so.
    In a trial, the gradebook is a copy, which is thrown away.
    """
    root = folder.resolve()
    if not (root / CONFIG).is_file():
        raise UserError(f"{folder} is not a class. Make one with `loopbook class init`.")
    version_notice(root)
    with sole_writer(root, waits, say), _settings_in_force(root) as config:
        course = CourseDirectory(config=config, log=QUIET)
        given = config.CourseDirectory.get("db_url", "")
        # The class's own settings give this one, for nbgrader, where the path needs escaping.
        given = "" if given == database_url(root) else given
        where = Path(course.root), given, course.course_id
        with trial_gradebook(*where) if is_trial else open_gradebook(*where, rebuild, say) as book:
            opened = ClassFolder(root, config, course, book)
            own = [root / name for name in ("private", EXPORTS)]
            check_chapters(opened)
            if not enrols:
                check_students(opened)
            if opened.policy.late.percent_per_day is not None and _has_late_plugin(config):
                say(f"The percent_per_day of {POLICY} counts, and not the late policy of {CONFIG}.")
            if not is_trial:
                sweep(root, [*own, *opened.step_folders])
                upgrade(opened)
            yield opened


def chapters_in(folder: Path) -> dict[str, Chapter]:
    """Those of a class that is not open, and may not have been made yet."""
    if not folder.is_dir():
        return chapters()
    with _settings_in_force(folder.resolve()) as config:
        return chapters_of(CourseDirectory(config=config, log=QUIET))


def _has_late_plugin(config: Config) -> bool:
    method = config.LateSubmissionPlugin.get("penalty_method", "none")
    return method != "none" or "plugin_class" in config.AssignLatePenalties


@contextmanager
def _settings_in_force(root: Path) -> Iterator[Config]:
    """Reads the settings as nbgrader does. They may change the environment and import plugins."""
    environment, path = dict(os.environ), list(sys.path)
    try:
        # nbgrader runs `alembic` to make a gradebook, and finds it only on PATH.
        with swapped(os.environ, {"PATH": path_with_scripts(), "LOOPBOOK_SEED": ""}):
            sys.path.append(str(root))
            config = Config({"CourseDirectory": {"root": str(root)}})
            with chdir(root):
                for place in [*map(Path, jupyter_config_path()[::-1]), root]:
                    config.merge(_read_config(place / CONFIG))
            yield config
    finally:
        sys.path[:] = path
        os.environ.clear()
        os.environ.update(environment)


def _read_config(file: Path) -> Config:
    try:
        return (
            PyFileConfigLoader(str(file), log=QUIET).load_config() if file.is_file() else Config()
        )
    except Exception as error:
        raise UserError(f"{file} cannot be run: {type(error).__name__}: {error}") from None
