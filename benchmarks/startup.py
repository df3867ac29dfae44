"""How long the command line takes, against loading the one library that a check cannot lack."""

import compileall
import statistics
import subprocess
import sys
import time

from autograder.catalogue import CHECKOUT, PACKAGES, chapters

RUNS = 15
BASE = 'python -c "import openai"'
# Each command's arguments to Python, and how many times as long as the first it may take.
COMMANDS = {
    BASE: (["-c", "import openai"], 1.0),
    "loopbook --help": (["-m", "autograder", "--help"], 1.0),
    "loopbook check": (["-m", "autograder", "check", str(chapters()["01_loop"].worked_file)], 1.8),
}


def main() -> int:
    """Run them in turn, so that all meet the same load. Fails if a median misses its target."""
    # As openai is, and as an install leaves them.
    for package in PACKAGES:
        compileall.compile_dir(CHECKOUT / package, quiet=1)
    times: dict[str, list[float]] = {name: [] for name in COMMANDS}
    for _ in range(RUNS):
        for name, (arguments, _) in COMMANDS.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
            times[name].append(time.perf_counter() - start)
    missed = False
    for name, (_, target) in COMMANDS.items():
        ratio = statistics.median(t / b for t, b in zip(times[name], times[BASE], strict=True))
        print(f"{name:<28}{statistics.median(times[name]):.2f} s   {ratio:.2f} times")
        missed |= ratio > target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
