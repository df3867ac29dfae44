"""A small repository for one check, and how a window is read."""

import re
import shutil
import sys
import tempfile
import weakref
from pathlib import Path

from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect, expect_equal
from course import Repository

NUMBERED = re.compile(r"^ *(\d+)\|(.*)$", re.MULTILINE)


def make_repo(files, **options):
    """A repository of these files, whose tests are `check.py`. Beside it lies `secret.py`."""
    outer = Path(tempfile.mkdtemp())
    (outer / "repo").mkdir()
    for path, text in (files | {"../secret.py": "key = 1\n"}).items():
        (outer / "repo" / path).write_bytes(text.encode())
    repo = Repository(outer / "repo", [sys.executable, "-ESBu", "check.py"], **options)
    weakref.finalize(repo, shutil.rmtree, outer, ignore_errors=True)
    return repo


def assignments(token, total):
    """So many lines of Python, all different, none of which holds a number of its own."""
    return [f"{'ab'[n % 2]}_{token(f'line {n}')} = None" for n in range(total)]


def as_file(lines):
    return "".join(f"{line}\n" for line in lines)


def window_in(text):
    """The numbered lines, less the one space that may follow every bar."""
    found = [(int(number), line) for number, line in NUMBERED.findall(text)]
    return found, [(number, line.removeprefix(" ")) for number, line in found]


def numbers_in(text):
    """Those that stand outside the numbered lines."""
    return list(map(int, re.findall(r"(?<![A-Za-z\d])\d+(?![A-Za-z\d])", NUMBERED.sub("", text))))


def expect_lines(text, lines, numbers, is_all=True):
    """The text shows these of the file's `lines`. If that `is_all`, it shows no others."""
    plain, spaced = window_in(text)
    shown = [number for number, _ in plain]
    wanted = list(numbers)
    if shown != wanted and (is_all or not set(wanted) <= set(shown)):
        happened = f"Your text shows {_span(shown)}.\nIt should show {_span(wanted)}."
        raise Mismatch(f"{happened}\nIt is: {short(text)}", got=shown, wanted=wanted)
    right = dict(enumerate(lines, 1))
    faults = [[(n, line) for n, line in way if right.get(n) != line] for way in (plain, spaced)]
    for number, line in min(faults, key=len):
        expect(number in right, f"Your text shows a line {number}, and the file has none.")
        expect_equal(f"In your text, line {number}", line, right[number])


def expect_number(text, number, what):
    said = NUMBERED.sub("", text).strip()
    happened = f"Your own words are {short(' '.join(said.split()))}.\nThey lack {what}: {number}."
    expect(number in numbers_in(text), happened)


def _span(numbers):
    if not numbers:
        return "no numbered line"
    if numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[1:]:
        return f"the lines {numbers[0]} to {numbers[-1]}"
    return f"the line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:12]))}"
