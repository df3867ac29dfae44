import pytest

from autograder.checking.difference import short
from autograder.checking.expect import expect, expect_equal, expect_raises, has_message, stage
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch14_project.shared import (
    as_file,
    assignments,
    expect_lines,
    make_repo,
    numbers_in,
    window_in,
)
from autograder.stages.generated import cases_for
from solutions.coder import syntax_error

REPLACES = Rule("Put `new` in the place of `old` ... Each may be a part of a line")
SHOWS = Rule("Return a text that shows ... It may show up to 50")
UNTOUCHED = Rule("has a message for the model, and the file stays as it was")
MISSING = Rule("`old` is not in the file, exactly")
MANY = Rule("`old` is in more than one place ... The message gives the number")
OVERLAP = Rule(
    "Two places may overlap",
    Cause(
        "`count` skips a place that overlaps the one before: `'aaa'.count('aa')` is 1.",
        lambda seen: seen.wanted is ValueError,
        Wrote(r"\.count\(old\)"),
    ),
)
BREAKS = Rule("would no longer be valid Python ... The message holds what `syntax_error`")


class Bench:
    """One file, and edits to it."""

    def __init__(self, edit_file, text, path="code.py", **options):
        self._edit_file, self._text, self._path = edit_file, text, path
        self.repo = make_repo({path: text}, **options)

    @property
    def text(self):
        return (self.repo.root / self._path).read_bytes().decode()

    def edit(self, old, new):
        call = f"edit_file(repo, {self._path!r}, {short(old)}, {short(new)})"
        self._edit_file.setting = f"The file holds {short(self.text)}\n{call}"
        return self._edit_file(self.repo, self._path, old, new)

    def expect(self, old, new, wanted):
        said = self.edit(old, new)
        expect_equal("The file's text", self.text, wanted)
        return said

    def refuse(self, old, new):
        error = expect_raises(ValueError, lambda: self.edit(old, new))
        with UNTOUCHED:
            expect_equal("After your ValueError, the file's text", self.text, self._text)
            expect(has_message(error), "Your ValueError has no message.")
        return str(error)


@stage(1, REPLACES)
@pytest.mark.parametrize(
    ("about", "old", "new"),
    [
        ("a part of a line", "a > b", "a >= b"),
        ("two lines by one", "    if a > b:\n        return a\n", "    b = max(a, b)\n"),
        ("two lines by nothing", "    if a > b:\n        return a\n", ""),
        ("a line by itself and another", "    return b", "    b += 1\n    return b"),
    ],
    ids=["part", "lines", "nothing", "more"],
)
def test_an_edit(edit_file, token, about, old, new):
    """The model replaces {about}."""
    text = f"def {token('f')}(a, b):\n    if a > b:\n        return a\n    return b\n"
    Bench(edit_file, text).expect(old, new, text.replace(old, new))


@stage(1, REPLACES)
@pytest.mark.parametrize("kept", [0, 1, 9])
def test_the_end_of_a_file_is_deleted(edit_file, token, kept):
    """The model deletes the last 4 lines of a file, after which {kept} are left."""
    lines = assignments(token, kept + 4)
    Bench(edit_file, as_file(lines)).expect(as_file(lines[kept:]), "", as_file(lines[:kept]))


@stage(1, SHOWS)
@pytest.mark.parametrize(("place", "added"), [(1, 1), (2, 3), (93, 12), (70, 55), (160, 2)])
def test_the_result_is_shown(edit_file, token, place, added):
    """In a file of 160 lines, line {place} becomes {added}."""
    lines = assignments(token, 160)
    new = [f"new_{token(f'new {n}')} = None" for n in range(added)]
    after = [*lines[: place - 1], *new, *lines[place:]]
    with REPLACES:
        said = Bench(edit_file, as_file(lines)).expect(
            lines[place - 1], "\n".join(new), as_file(after)
        )
    expect_lines(said, after, range(place, place + added), is_all=False)
    others = len(window_in(said)[0]) - added
    expect(others <= 50, f"Your text shows {others} other lines.")


@stage(1, SHOWS)
def test_new_text_that_is_elsewhere_too(edit_file, token):
    """Line 100 gets the text that line 2 has too."""
    lines = assignments(token, 100)
    after = [*lines[:99], lines[1]]
    said = Bench(edit_file, as_file(lines)).expect(lines[99], lines[1], as_file(after))
    expect_lines(said, after, [100], is_all=False)


@stage(2, MISSING)
@pytest.mark.parametrize(
    "old", ["total = 7", "total  = 0", "Total = 0", "2|total = 0", " total = 0", "total = 0 ", "?!"]
)
def test_old_text_that_is_not_there(edit_file, old):
    """The model has misremembered the line."""
    Bench(edit_file, "import os\ntotal = 0\n").refuse(old, "total = 1")


@stage(2, MANY)
def test_old_text_in_several_places(edit_file, trace, token):
    """Generated: the same one or two lines stand in two to five places."""
    for rng, size in cases_for(edit_file, trace, 6):
        lines, piece = assignments(token, 60), ["x = None", "y = None"][: 1 + size % 2]
        lines[0] = ""
        places = sorted(rng.sample(range(12, 56, 4), min(2 + size // 2, 5)))
        for place in places:
            lines[place - 1 : place - 1 + len(piece)] = piece
        said = Bench(edit_file, as_file(lines)).refuse("\n".join(piece), "z = None")
        named = {*numbers_in(said), *(number for number, _ in window_in(said)[0])}
        happened = f"Your message is {short(said)}.\nThe places begin on the lines {places}."
        expect(set(places) <= named, happened)


@stage(2, MANY)
def test_old_text_twice_in_one_line(edit_file):
    """Both places are on the same line."""
    Bench(edit_file, "area = side * side\n").refuse("side", "edge")


@stage(2, Rule("`old` is empty or only white space"))
@pytest.mark.parametrize(
    ("text", "old", "new"),
    [("", "", "a = 1"), ("a=1\n", "\n", "\nb=2\n"), ("a = 1\n", "a = 1", "a = 1")],
    ids=["empty", "blank", "the same"],
)
def test_an_edit_that_says_nothing(edit_file, text, old, new):
    """The edit names no place, or no change."""
    Bench(edit_file, text).refuse(old, new)


@stage(2, BREAKS)
@pytest.mark.parametrize(
    ("old", "new"),
    [("max(a, b)", "max(a, b"), ("    return c", "return c\n    pass"), ("    c = ", "c = ")],
    ids=["bracket", "indentation", "valid by itself"],
)
def test_an_edit_that_breaks_the_file(edit_file, token, old, new):
    """The result would not be Python."""
    text = f"import os\n\n\ndef {token('f')}(a, b):\n    c = max(a, b)\n    return c\n"
    said, wanted = Bench(edit_file, text).refuse(old, new), syntax_error(text.replace(old, new))
    expect(wanted in said, f"Your message is {short(said)}.\nIt lacks {wanted!r}.")


@stage(3, OVERLAP)
@pytest.mark.parametrize(
    ("text", "old"), [("a = 111\n", "11"), ("go()\n" * 3, "go()\ngo()")], ids=["digits", "lines"]
)
def test_places_that_overlap(edit_file, text, old):
    """The old text fits in two places, which overlap."""
    Bench(edit_file, text).refuse(old, "7")


@stage(3, Rule("A file that was not valid before"))
def test_a_file_with_two_errors(edit_file):
    """Two lines lack a bracket, and are mended one after the other."""
    file = Bench(edit_file, "a = max(1, 2\nb = min(3, 4\n")
    file.expect("1, 2", "1, 2)", "a = max(1, 2)\nb = min(3, 4\n")
    file.expect("3, 4", "3, 4)", "a = max(1, 2)\nb = min(3, 4)\n")


@stage(3, Rule("Only a `.py` file has to be Python"))
@pytest.mark.parametrize("path", ["notes.txt", "happy", "code.py.md"])
def test_a_file_that_is_no_python(edit_file, path):
    """The file is called {path}. Its text happens to be Python before the edit, and not after."""
    Bench(edit_file, "hello\n", path).expect("hello", "Hello there (you", "Hello there (you\n")


@stage(3, Rule("Both texts are plain text ... All else in the file"))
@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("a = '(x+)*' # xx\n", "(x+)*", r"\1\n\g<0>"),
        ("\ufeffa = 1\r\n\r\nb = 2  \r\n", "a = 1", "a = '苏州'"),
        ("\n\na = 1\fb\n\t\nc = 'abc'", "abc", "{0}"),
        (f"a = '{'x' * 300}'\nb = 1\n\n\n", "b = 1", "b = 0"),
    ],
    ids=["patterns", "Windows", "no last line end", "long line"],
)
def test_the_rest_is_kept(edit_file, text, old, new):
    """The file or the edit has odd characters."""
    Bench(edit_file, text).expect(old, new, text.replace(old, new))


@stage(3, Rule("Go through `repo.read` and `repo.write`, and let"))
def test_a_person_says_no(edit_file):
    """The repository asks before each write, and the person says no."""
    file = Bench(edit_file, "a = 1\n", confirm=lambda shown: False)
    expect_raises(PermissionError, lambda: file.edit("a = 1", "a = 2"))
    expect_equal("The file's text", file.text, "a = 1\n")


@stage(3, Rule("Write once at most"))
def test_a_person_is_asked_only_about_a_good_edit(edit_file):
    """The repository asks before each write. One edit breaks the file, and the next is good."""
    asked = []
    file = Bench(edit_file, "a = 1\n", confirm=lambda shown: not asked.append(shown))
    file.refuse("1", "(")
    expect_equal("For the refused edit, the number of writes", len(asked), 0)
    file.edit("1", "2")
    expect_equal("For the good edit, the number of writes", len(asked), 1)


@stage(3, Rule("Go through `repo.read` and `repo.write`, and let"))
@pytest.mark.parametrize(
    ("path", "error"),
    [("../secret.py", PermissionError), ("no.py", FileNotFoundError)],
    ids=["outside", "missing"],
)
def test_a_file_that_cannot_be_edited(edit_file, path, error):
    """The model asks to edit {path}."""
    repo = Bench(edit_file, "a = 1\n").repo
    expect_raises(error, lambda: edit_file(repo, path, "key = 1", "key = 2"))
