import pytest

from autograder.checking.difference import short
from autograder.checking.expect import expect, expect_raises, stage
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch14_project.shared import (
    as_file,
    assignments,
    expect_lines,
    expect_number,
    make_repo,
    numbers_in,
)
from autograder.stages.generated import cases_for

WINDOW = Rule("Show `size` lines ... Lines count from 1")
FORM = Rule("Each is its number, a bar")
TOTAL = Rule("say how many lines")
NEXT = Rule("If more lines follow ... If none follow")
BAD_START = Rule("A `start` below 1 ... An empty file")
ODD_LINES = Rule(
    "Number the lines as `lines_of` does",
    Cause(
        "`splitlines` also splits at a form feed and at U+2028, and Python does not.",
        lambda seen: isinstance(seen.got, list) and len(seen.got) > len(seen.wanted),
        Wrote(r"\.splitlines\("),
    ),
)


def view(view_file, repo, total, *arguments, **options):
    given = ["repo", "'code.py'", *map(str, arguments), *(f"{k}={v}" for k, v in options.items())]
    view_file.setting = f"code.py has {total} lines.\nview_file({', '.join(given)})"
    return view_file(repo, "code.py", *arguments, **options)


@stage(1, WINDOW)
@pytest.mark.parametrize(
    ("total", "arguments", "options", "wanted"),
    [
        (3, [], {}, range(1, 4)),
        (57, [], {}, range(1, 41)),
        (57, [8], {"size": 5}, range(8, 13)),
        (57, [41], {}, range(41, 58)),
    ],
    ids=["short", "the first window", "the middle", "the last window"],
)
def test_a_window(view_file, token, total, arguments, options, wanted):
    """A file of {total} lines is viewed."""
    lines = assignments(token, total)
    text = view(view_file, make_repo({"code.py": as_file(lines)}), total, *arguments, **options)
    expect_lines(text, lines, wanted)


@stage(1, FORM)
def test_indentation_and_blank_lines(view_file, token):
    """The file has indented lines, blank ones, and two that are alike."""
    lines = [f"def {token('f')}():", "    a = b | c", "", "\tpass  ", "    a = b | c"]
    expect_lines(view(view_file, make_repo({"code.py": as_file(lines)}), 5), lines, range(1, 6))


@stage(2, TOTAL)
def test_it_says_where_the_window_is(view_file, trace, token):
    """Generated: windows that end before the file's last line, on it, and after it."""
    for case, (rng, size) in enumerate(cases_for(view_file, trace, 12)):
        start, left = rng.randint(1, 20), [5, 1, 0, -1][case % 4]
        total = max(start + size - 1 + left, start)
        lines = assignments(token, total)
        text = view(view_file, make_repo({"code.py": as_file(lines)}), total, start, size=size)
        with WINDOW:
            expect_lines(text, lines, range(start, min(start + size, total + 1)))
        expect_number(text, total, "the number of the file's lines")
        with NEXT:
            if left > 0:
                expect_number(text, start + size, "the number of the next line")
                happened = f"Line {total} follows the window, and your text does not say so."
                once = f"It has {total} only once, as the number of lines: {short(text)}"
                expect(left > 1 or numbers_in(text).count(total) > 1, f"{happened}\n{once}")
            elif beyond := {total + 1, start + size} & {*numbers_in(text)} - {size, start}:
                expect(False, f"No line follows, and your text names {min(beyond)}: {short(text)}")


@stage(2, BAD_START)
@pytest.mark.parametrize("start", [0, -3, 18, 500])
def test_a_start_outside_the_file(view_file, token, start):
    """The file has 17 lines, and start is {start}."""
    repo = make_repo({"code.py": as_file(assignments(token, 17))})
    error = expect_raises(ValueError, lambda: view(view_file, repo, 17, start))
    expect_number(str(error), 17, "the number of the file's lines")


@stage(2, BAD_START)
def test_the_last_line_and_an_empty_file(view_file, token):
    """A file is viewed from its last line. Then an empty one is viewed from line 1, and from 2."""
    lines = assignments(token, 7)
    expect_lines(view(view_file, make_repo({"code.py": as_file(lines)}), 7, 7), lines, [7])
    view_file.begin_case()
    empty = make_repo({"code.py": ""})
    expect_lines(view(view_file, empty, 0), [], [])
    expect_raises(ValueError, lambda: view(view_file, empty, 0, 2))


@stage(3, Rule("A long line is shown as `shorten` leaves it"))
def test_long_lines(view_file, token):
    """The file's lines have 200, 201 and 50,000 characters."""
    lines = [(token("long") + " ") * 8000, "short"]
    lines = [lines[0][:200], lines[0][:201], lines[0][:50_000], lines[1]]
    text = view(view_file, make_repo({"code.py": as_file(lines)}), 4)
    cut = [lines[0], f"{lines[0]}...", f"{lines[0]}...", lines[3]]
    expect_lines(text, cut, range(1, 5))


@stage(3, ODD_LINES)
@pytest.mark.parametrize(
    ("about", "text", "lines"),
    [
        ("has Windows' line ends, and none after its last line", "a\r\nb", ["a", "b"]),
        ("begins and ends with blank lines", "\n\nb\n\n", ["", "", "b", ""]),
        ("has a form feed, and a U+2028 in a text", "a\fb\n'\u2028'\n", ["a\fb", "'\u2028'"]),
    ],
    ids=["Windows", "blank", "form feed"],
)
def test_odd_line_ends(view_file, about, text, lines):
    """The file {about}."""
    shown = view(view_file, make_repo({"code.py": text}), len(lines))
    expect_lines(shown, lines, range(1, len(lines) + 1))


@stage(3, Rule("Read through `repo.read`, and let its errors pass"))
@pytest.mark.parametrize(
    ("path", "error"),
    [("../secret.py", PermissionError), (".env", PermissionError), ("no.py", FileNotFoundError)],
    ids=["outside", "hidden", "missing"],
)
def test_a_file_that_cannot_be_read(view_file, token, path, error):
    """The model asks for {path}."""
    repo = make_repo({".env": "KEY=1\n", f"{token('file')}.py": ""})
    said = str(expect_raises(error, lambda: view_file(repo, path)))
    if error is FileNotFoundError:
        expect(token("file") in said, f"Your error has lost the list of the files: {short(said)}")


@stage(3, Rule("It shows the file as it is now"))
def test_a_file_that_has_changed(view_file, token):
    """A file is viewed, changed, and viewed again."""
    repo = make_repo({"code.py": f"{token('old')}\n"})
    view(view_file, repo, 1)
    repo.write("code.py", f"{token('new')}\n")
    expect_lines(view(view_file, repo, 1), [token("new")], [1])
