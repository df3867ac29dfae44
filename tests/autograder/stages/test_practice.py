"""What holds for every practice exercise, and for each of the forms."""

import ast
from importlib import import_module

import pytest

from autograder import grade
from autograder.catalogue import CHECKOUT, all_chapters, all_exercises, chapters
from autograder.checking.kinds import KINDS
from autograder.notebooks.stubs import unsolved_practice
from autograder.stages.practice import version_of
from tests.notebooks import answer, edited, namespace, reference

PRACTICE = [one for one in all_exercises().values() if one.form]
OTHER_STYLES = [
    (file, node.name)
    for file in sorted((CHECKOUT / "tests" / "answers" / "practice").glob("*.py"))
    for node in ast.parse(file.read_text(encoding="utf-8")).body
    if getattr(node, "name", "") in all_exercises()
]


def each(*forms):
    chosen = [one for one in PRACTICE if not forms or one.form in forms]
    return pytest.mark.parametrize("exercise", chosen, ids=lambda one: one.name)


def graded(name, source):
    return grade(name, answer(name, source))


def checks_of(exercise):
    return import_module(
        f"autograder.stages.{exercise.stage_file.parent.name}.test_{exercise.name}"
    )


def said(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("chapter", list(chapters().values())[1:], ids=lambda one: one.id)
def test_each_chapter_has_two_of_the_three_forms(chapter):
    assert len({one.form for one in chapter.practice} & {"mend", "break", "read"}) >= 2


@each()
def test_the_reference_passes_and_earns_no_points(exercise):
    report = graded(exercise.name, reference(exercise.name))
    assert (report.status, report.points, list(report.stages)) == ("passed", 0, [1]), str(report)
    assert len(exercise.hints) == 3
    assert " ".join(exercise.debrief.split()) in said(report)


@each()
def test_the_starter_is_not_begun_and_gives_nothing_away(exercise):
    report = graded(exercise.name, unsolved_practice(exercise))
    assert report.status == "unwritten" and not (report.debrief or report.failure.lines)


@each("warmup", "primer", "mend")
def test_a_function_that_does_nothing_fails(exercise):
    source = f"def {exercise.name}(*arguments, **keywords):\n    return None"
    assert graded(exercise.name, source).status == "failed"


def test_a_graded_answer_that_calls_the_courses_warm_up_earns_nothing():
    source = "from solutions.practice.react import warmup_sections as theirs\n"
    report = graded(
        "parse_step", source + edited("parse_step", "    form = ", "    theirs(text)\n    form = ")
    )
    assert report.points == 0 and "calls the course's own warmup_sections" in said(report)


@each("mend")
def test_the_bug_is_caught_once_the_code_has_been_touched(exercise):
    report = graded(exercise.name, exercise.with_bug + "\n    pass")
    assert report.status == "failed" and exercise.debrief
    assert report.failure.rule or report.failure.cause


def test_a_mend_that_fits_only_the_demo_fails():
    source = edited("mend_one_round", "results[request.id]", "results[request.function.arguments]")
    assert graded("mend_one_round", source).status == "failed"


@each("break")
def test_each_wrong_version_fails_first_in_the_stage_that_the_report_names(exercise):
    target, mutants = exercise.name.removeprefix("break_"), checks_of(exercise).MUTANTS
    assert len(mutants) >= 3 and exercise.debrief
    for mutant in mutants:
        failed = [one for one in grade(target, version_of(target, mutant)).outcomes if one.failure]
        assert failed and failed[0].stage == mutant.stage, mutant


RUN = 'result = agent(scripted("Hi."), "Hi?", Toolbox([get_weather]))'


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("pass", "never used what it was given"),
        (RUN.replace("agent(", "run_agent("), "and not your own run_agent"),
        (RUN, "wrong version 1 of 4. Your test passes on this one too. What it gets wrong is a"),
        (f"{RUN}; return False", "It returned False, but must raise."),
        (f"{RUN}; assert result.status == 'limit'", "given a right version"),
        (RUN.replace('"Hi."', 'call("get_weather", city="Oslo")'), "script in your test ran out"),
        ('agent(ONCE, "Hi?", Toolbox([get_weather]))', "and then another right one"),
    ],
)
def test_a_test_that_tells_nothing_apart_fails(body, says):
    source = f'ONCE = scripted("Hi.")\ndef break_run_agent(agent):\n    {body}'
    report = graded("break_run_agent", source)
    assert report.status == "failed" and says in said(report)
    assert "reversed" not in str(report)


@each("read")
def test_every_reading_in_the_key_passes(exercise):
    assert exercise.debrief
    for number, kinds in checks_of(exercise).KEY.items():
        for kind in kinds:
            assert kind in KINDS
            assert grade(exercise.name, lambda pair=(number, kind): pair).status == "passed"


@pytest.mark.parametrize(
    "reading", [[1, "Invented"], ("1", "bad_call"), ("invented", 1), ("call 1", " bad call ")]
)
def test_a_right_reading_passes_however_it_is_spelled(reading):
    assert grade("read_wrong_count", lambda: reading).status == "passed"


@pytest.mark.parametrize(
    ("reading", "says"),
    [
        ((10, "misread"), "had gone wrong before call 10"),
        ((1, "repeat"), "Call 1 is right. But 'repeat' means that the model makes a call again"),
        ((0, "invented"), "has the calls 1 to 10, and no 0"),
        ((1, "hallucination"), "none of the kinds: invented, misread"),
        (1, "should be a number and a kind"),
        ((True, "invented"), "should be a number and a kind"),
    ],
)
def test_a_wrong_reading_is_told_which_half_is_wrong(reading, says):
    report = grade("read_wrong_count", lambda: reading)
    assert report.status == "failed" and says in said(report)


@pytest.mark.parametrize(
    ("file", "name"), OTHER_STYLES, ids=[f"{file.stem}-{name}" for file, name in OTHER_STYLES]
)
def test_an_answer_in_another_style_passes(file, name):
    chapter = all_chapters()[all_exercises()[name].chapter]
    cells = [reference(one.name) for one in chapter.exercises]
    report = grade(name, namespace(chapter.id, *cells, file.read_text(encoding="utf-8"))[name])
    assert report.status == "passed", str(report)
