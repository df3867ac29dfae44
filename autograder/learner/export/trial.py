"""Tries a package as it stands in the learner's folder, on a copy."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from course.support.text import clip

SECONDS = 120
TESTS = "test_answers.py"


def faults_of(package: Path, tests: bytes) -> list[str]:
    """What stops its import, or else which of the export's own tests fail on it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        shutil.copytree(package, Path(scratch, package.name), symlinks=True)
        Path(scratch, TESTS).write_bytes(tests)
        try:
            program = f"import sys; sys.path.insert(0, ''); import {package.name}.__main__"
            if (tried := _python(scratch, "-c", program)).returncode:
                return [f"The package cannot be imported: {_place(package.name, tried.stderr)}"]
            tried = _python(scratch, "-m", "pytest", "-q", "--tb=no", "-rfE", "--rootdir=.", TESTS)
        except subprocess.TimeoutExpired:
            return [f"The package was still running after {SECONDS} seconds."]
    failed = re.findall(rf"^(?:FAILED|ERROR) {TESTS}(?:::)?(.*)", tried.stdout, re.M)
    return [f"The package fails its tests: {clip(one.strip(' -'), 200) or TESTS}" for one in failed]


def _python(folder: str, *words: str) -> subprocess.CompletedProcess[str]:
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "COLUMNS": "250"}
    return subprocess.run(
        [sys.executable, "-B", *words],
        cwd=folder,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=SECONDS,
    )


def _place(package: str, said: str) -> str:
    places = re.findall(rf'File ".*?({package}[/\\][\w/\\]+\.py)", (line \d+)', said)
    last = re.sub(rf"[^\s'\"(]*[/\\]({package}[/\\])", r"\1", said.strip().rpartition("\n")[2])
    last = clip(last, 200) or "Python ended."
    return f"{', '.join(places[-1])}: {last}" if places else last
