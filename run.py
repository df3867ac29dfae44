"""Loopbook's front door. It needs only Python: the first use installs the rest into `.venv`.

python run.py start     open the workbook in JupyterLab
python run.py test      run the project's tests; more arguments go to pytest
python run.py ...       anything else goes to the `loopbook` command
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Bring `.venv` up to date, unless that was done for these very requirements."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    mark = hashlib.sha256(wanted + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "loopbook-installed"
    done = stamp.read_text(encoding="utf-8") if stamp.exists() and PYTHON.exists() else ""
    if done in (mark + extras, mark + "[test]"):
        return
    print("Installing Loopbook into .venv. This takes a few minutes, once.", file=sys.stderr)
    uv = shutil.which("uv")
    steps = []
    if not done:
        steps.append([sys.executable, "-m", "venv", str(VENV)])
    pip = [uv, "pip", "install", "--python", str(PYTHON), "--compile-bytecode"] if uv else []
    pip = pip or [str(PYTHON), "-m", "pip", "install"]
    steps.append([*pip, "--quiet", "--constraint", "constraints.txt", "--editable", f".{extras}"])
    # pip compiles every package but an editable one.
    steps.append([str(PYTHON), "-m", "compileall", "-q", "autograder", "course", "solutions"])
    for step in steps:
        # Standard output stays clean for `check --json`.
        if subprocess.call(step, cwd=ROOT, stdout=sys.stderr) != 0:
            sys.exit("The install failed, for the reason above. Run the same command to try again.")
    stamp.write_text(mark + extras, encoding="utf-8")


def main(arguments: list[str]) -> int:
    """Run pytest or `loopbook` in the project's own environment."""
    testing = arguments[:1] == ["test"]
    install("[test]" if testing else "")
    module, rest = ("pytest", arguments[1:]) if testing else ("autograder", arguments)
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")])
    folder = None
    if testing and not rest:
        # Many tests wait for a kernel or a browser, so one worker more than there are cores.
        folder, rest = ROOT, [f"--numprocesses={min((os.cpu_count() or 1) + 1, 4)}"]
        # The quick tests stay at the end.
        rest += ["--no-loadscope-reorder"]
    command = [str(PYTHON), "-P", "-m", module, *rest]
    with subprocess.Popen(command, cwd=folder, env={**os.environ, "PATH": path}) as child:
        # Ctrl-C reaches the child too, and is the child's to answer.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        return child.wait()


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Loopbook needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    sys.exit(main(sys.argv[1:]))
