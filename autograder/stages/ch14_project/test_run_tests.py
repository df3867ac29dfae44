import re

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect, expect_equal, expect_raises, stage
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch14_project.shared import as_file, make_repo
from autograder.stages.generated import cases_for
from course.kit.hook import SuiteRun
from solutions.coder import shorten

ONCE = Rule("Run the tests once, with `repo.test(seconds)`")
VERDICT = Rule(
    "Begin with `PASSED` if ... Only the code decides",
    Cause(
        "A time-out has the code `None`, which is false, just as 0 is.",
        lambda seen: seen.wanted == "TIMED OUT" and seen.got.startswith("PASSED"),
        Wrote(r"\b(if|not) \w*\.?code\b(?! ?[=!<>]| is| in)"),
    ),
)
OUTPUT = Rule("After the other two comes the output ... You may leave out lines")
LIMIT = Rule("The text never has more than `limit`")
END = Rule("If the output does not fit ... Use at least half")
SAYS_SO = Rule("Say that you have dropped lines ... If all of it fits")


def given(run_tests, code, output, **options):
    """Its text for a repository whose tests give this, and take no time."""
    repo, limits = make_repo({}), []
    repo.test = lambda seconds: limits.append(seconds) or SuiteRun(code, output)
    call = "".join(f", {name}={value}" for name, value in options.items())
    run_tests.setting = (
        f"run_tests(repo{call})\nThe code is {code}, and the output has "
        f"{len(output):,} characters: {short(output)}"
    )
    text = run_tests(repo, **options)
    with ONCE:
        wanted = [options.get("seconds", 60)]
        expect_equal("The list of time limits that repo.test got", limits, wanted)
    expect_verdict(text, {0: "PASSED", None: "TIMED OUT"}.get(code, "FAILED"))
    with LIMIT:
        limit = options.get("limit", 2000)
        expect(len(text) <= limit, f"Your text has {len(text):,} characters, of {limit:,}.")
    return text


def expect_verdict(text, word):
    if not text.startswith(word):
        with VERDICT:
            happened = f"Your text is {short(text)}.\nIt should begin with {word}."
            raise Mismatch(happened, got=text, wanted=word)


def expect_in_order(text, lines):
    place = 0
    for line in lines:
        how = "is out of its order" if line in text else "is missing"
        place = text.find(line, place)
        expect(place >= 0, f"The line {short(line)} {how}.\nYour text is {short(text)}.")
        place += len(line)


def says_cut(text):
    return re.search(r"\bcut\b", text, re.IGNORECASE)


def report(token):
    return [
        f"FAIL: test_{token('test')}",
        '  File "tests/test_it.py", line 7',
        f"    self.assertEqual({token('f')}(), 2)",
        f"AssertionError: {token('got')} != 2",
        "FAILED (failures=1)",
    ]


@stage(1, VERDICT)
@pytest.mark.parametrize(
    ("code", "output"),
    [(0, "FAILED: no\nOK\n"), (1, "PASSED\nOK\n"), (5, "OK\n"), (-9, ""), (None, "OK\n"), (0, "")],
    ids=["0", "1", "5", "killed", "out of time", "silent"],
)
def test_the_code_decides(run_tests, code, output):
    """The tests end with the code {code}, whatever they print."""
    given(run_tests, code, output, seconds=7)


@stage(1, OUTPUT)
@pytest.mark.parametrize("code", [1, None])
def test_a_short_failure_is_shown_whole(run_tests, token, code):
    """The code is {code}, and the output is a few lines, of which two are alike."""
    lines = [token("first"), "40960", *report(token), "40960"]
    expect_in_order(given(run_tests, code, as_file([lines[0], "", "=" * 70, *lines[1:]])), lines)


@stage(1, Rule("A pass takes at most 100 characters"))
def test_a_pass_is_short(run_tests):
    """The tests pass, and print 60 lines."""
    text = given(run_tests, 0, "test_it ... ok\n" * 60)
    expect(len(text) <= 100, f"Your text has {len(text)} characters: {short(text)}")


@stage(2, END)
def test_a_flood_is_cut_to_its_end(run_tests, trace, token):
    """Generated: the tests log many lines, and then report a failure."""
    for case, (rng, size) in enumerate(cases_for(run_tests, trace, 16)):
        options = {"limit": rng.choice([1000, 1234, 5000])} if case else {}
        limit, width = options.get("limit", 2000), [150, 150, 30, 0][case % 4]
        total = (2 + size) * limit // (6 + width)
        lines = [f"L{n}{'x' * rng.randint(0, width)}." for n in range(total)]
        lines += report(token)
        text = given(run_tests, [1, None][case % 2], as_file(lines), **options)
        kept = next(n for n in range(len(lines)) if len(as_file(lines[-n - 1 :])) > limit // 3)
        expect_in_order(text, lines[-kept:])
        expect(len(text) >= limit // 2, f"Your text has {len(text)} characters, of {limit:,}.")
        held = [number for number, line in enumerate(lines) if line in text]
        if gaps := sorted({*range(held[0], len(lines))} - {*held}):
            expect(False, f"Your text skips {short(lines[gaps[-1]])}, and has earlier lines.")
        with SAYS_SO:
            expect(says_cut(text), f"Your text does not say that: {short(text)}")


@stage(2, LIMIT)
def test_an_output_of_about_the_limit(run_tests, trace, token):
    """Generated: the output has a little less or a little more than `limit` characters."""
    for case, _ in enumerate(cases_for(run_tests, trace, 24)):
        lines = [f"line {n:03}" for n in range(100 + case // 2)] + [token("last")[: 1 + case % 6]]
        text = given(run_tests, [1, None][case % 2], as_file(lines), limit=1000)
        with END:
            expect_in_order(text, lines[-30:])
        with SAYS_SO:
            if lost := [line for line in lines if line not in text]:
                expect(says_cut(text), f"Your text lacks {lost[0]!r}, and does not say `cut`.")


@stage(2, LIMIT)
def test_every_character_counts(run_tests, trace):
    """Generated: the output is too long, and `limit` grows by one character at a time."""
    for case, _ in enumerate(cases_for(run_tests, trace, 26)):
        lines = [f"This is the line {n:03} of it" for n in range(70)]
        given(run_tests, 1, as_file(lines), limit=1000 + case)


@stage(2, SAYS_SO)
def test_nothing_is_cut_that_fits(run_tests, token):
    """The output has 2,600 characters, and the limit is 6,000."""
    lines = [f"{token(f'line {n}')} is a line of the log" for n in range(93)]
    text = given(run_tests, 1, as_file(lines), limit=6000)
    with OUTPUT:
        expect_in_order(text, lines)
    expect(not says_cut(text), f"Nothing was cut, and your text says `cut`: {short(text)}")


@stage(3, Rule("Each line is as `shorten` leaves it"))
@pytest.mark.parametrize("place", [3, 5])
def test_one_huge_line(run_tests, token, place):
    """One line of a short report has 30,000 characters."""
    lines = report(token)
    lines.insert(place, f"{token('huge')} = [{'17, ' * 7500}]")
    expect_in_order(given(run_tests, 1, as_file(lines)), list(map(shorten, lines)))


@stage(3, Rule("last line may have no line end"))
def test_an_output_that_stops_in_mid_line(run_tests, token):
    """The time runs out in the middle of a line."""
    expect_in_order(given(run_tests, None, f"first\n{token('last')}"), ["first", token("last")])


@stage(3, VERDICT)
def test_real_tests(run_tests, token):
    """A real program fails. It is mended, and run again."""
    repo = make_repo({"check.py": f"assert False, '{token('why')}'\n"})
    expect_verdict(text := run_tests(repo), "FAILED")
    with OUTPUT:
        expect_in_order(text, [f"AssertionError: {token('why')}"])
    repo.write("check.py", "assert True\n")
    expect_verdict(run_tests(repo), "PASSED")


@stage(3, ONCE)
def test_real_tests_that_never_end(run_tests):
    """A real program waits for 3 seconds, and `seconds` is 0.1."""
    repo = make_repo({"check.py": "import time\ntime.sleep(3)\n"})
    expect_verdict(run_tests(repo, seconds=0.1), "TIMED OUT")


@stage(3, Rule("If a person says no, let that"))
def test_a_person_says_no(run_tests):
    """The repository asks before each run, and the person says no."""
    repo = make_repo({"check.py": ""}, confirm=lambda shown: False)
    expect_raises(PermissionError, lambda: run_tests(repo))
