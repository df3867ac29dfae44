"""`loopbook start`: puts the starters in a learner's folder, and opens JupyterLab on it."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from autograder.catalogue import Chapter, chapters
from autograder.errors import UserError
from autograder.process import path_with_scripts
from course.support.atomic import write_atomically


def open_lab(folder: Path) -> int:
    """Run JupyterLab in the folder, on the first chapter, until it is shut down."""
    first = next(iter(chapters().values())).starter_file.name
    # Without -P, a file of the learner's could stand in for a module that JupyterLab imports.
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{first}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        # As in a container, where JupyterLab would refuse to start. It still listens on loopback.
        command.append("--allow-root")
    # So that `loopbook` works in JupyterLab's terminal, with no environment activated.
    environment = {**os.environ, "PATH": path_with_scripts()}
    with subprocess.Popen(command, cwd=folder, env=environment) as lab:
        # Ctrl-C reaches JupyterLab too, which asks before it stops.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: lab.terminate())
        return lab.wait()


def place_starters(folder: Path, wanted: Iterable[Chapter]) -> list[Path]:
    """Copy in each starter whose file name is free, and return the new files."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for your notebooks.")
    placed = []
    for chapter in wanted:
        target = folder / chapter.starter_file.name
        if not os.path.lexists(target):
            write_atomically(target, chapter.starter_file.read_text(encoding="utf-8"))
            placed.append(target)
    return placed
