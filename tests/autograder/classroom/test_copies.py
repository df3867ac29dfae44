"""The flag for answers that are alike."""

import random

import pytest

from autograder.catalogue import chapters
from benchmarks.copies import disguised, flagged, in_bugs, in_tests
from tests.classes import AGENT, TOOL_CALL, loop, write
from tests.notebooks import reference, starter

LOOP = chapters()["01_loop"]
ONE, TWO = in_tests(LOOP).values()


def copy_of(source, edits=0, seed=0):
    return disguised(source, random.Random(seed), edits)


def flags(course):
    course("report")
    return {row["id"]: row["flag"] for row in course.table("flags")}


@pytest.mark.parametrize("chapter", chapters().values(), ids=list(chapters()))
def test_independent_answers_are_not_flagged_and_a_disguised_reference_is(chapter):
    copy = copy_of("\n".join(reference(one.name) for one in chapter.exercises))
    # Chapter 00's few lines look alike whoever writes them.
    wanted = set() if chapter.id == "00_welcome" else {("copy", "")}
    assert flagged(chapter, in_tests(chapter) | {"copy": copy}) == wanted


def test_what_many_wrote_each_in_their_own_way_weighs_less():
    pair = {"a": ONE, "b": copy_of(ONE)}
    assert flagged(LOOP, pair) == {("a", "b")}
    crowd = {f"s{n}": copy_of(ONE, 12, n) for n in range(60)}
    assert ("a", "b") not in flagged(LOOP, pair | crowd)
    assert ("c", "d") in flagged(LOOP, crowd | {"c": TWO, "d": copy_of(TWO, 1)})


def test_a_copy_is_found_though_each_of_its_lines_is_common_in_a_large_class():
    others = [*in_bugs(LOOP).values(), ONE, TWO]
    crowd = {f"s{n}": copy_of(others[n % len(others)], 10, n) for n in range(200)}
    copies = {"a": ONE, "b": copy_of(ONE), "c": copy_of(f"{TOOL_CALL}\n{AGENT}")}
    assert {("a", "b"), ("c", "")} <= flagged(LOOP, crowd | copies)


def test_an_answer_that_went_round_the_class_does_not_become_usual():
    ring = {f"s{n}": copy_of(ONE, 0, n) for n in range(50)}
    assert {one for pair in flagged(LOOP, ring | {"own": TWO}) for one in pair} == ring.keys()


def test_a_class_gets_flags_and_pairs_and_keeps_its_grades(course, remembering):
    marked_up = ONE.replace("Error in", "<script>alert(1)</script>Error in").replace(
        'f"<script>', 'f"Error <script>'
    )
    work = {"ann": ONE, "bo": marked_up, "cy": TWO, "di": f"{TOOL_CALL}\n{copy_of(AGENT)}"}
    course.collect({f"{who}/w.ipynb": loop(code, "") for who, code in work.items()})
    course("grade")
    found = flags(course)
    assert found.keys() == {"ann", "bo", "di"}
    assert "that of bo" in found["ann"] and "that of ann" in found["bo"]
    assert "the reference solution" in found["di"] and "`run_agent` 100%" in found["di"]
    assert set(course.exported().values()) == {"6.0"}
    page = course.page()
    assert page.count("def decode_arguments(raw):") == 2 and "<script" not in page
    assert "is like" not in course.feedback("ann")


def test_starters_groups_and_wild_code_are_not_flagged(course):
    wild = ["def run_agent():\n    return " + "1+" * 40_000 + "1", "def run_agent(:", "\0"]
    work = dict.fromkeys("ab", starter("01_loop")) | dict.fromkeys("cd", loop(ONE, ""))
    work |= {f"w{n}": loop("", code) for n, code in enumerate(wild)}
    course.collect({f"{who}/w.ipynb": notebook for who, notebook in work.items()})
    assert flags(course).keys() == {"c", "d"}
    course.set_policy("[groups]\nteam = ['c', 'd']")
    assert flags(course) == {}


def test_code_in_a_file_beside_the_notebook_is_compared_too(course):
    course.submit("a", loop(ONE, ""))
    place = course.submit("b", loop("from mine import run_tool_call", "from mine import run_agent"))
    write(place, {"mine.py": copy_of(ONE)})
    assert flags(course).keys() == {"a", "b"}


def test_less_code_is_enough_where_it_is_the_same_word_for_word():
    assert flagged(LOOP, {"a": f"# Mine.\n{TOOL_CALL}"}) == {("a", "")}
    assert flagged(LOOP, {"a": copy_of(TOOL_CALL)}) == flagged(LOOP, {"a": AGENT}) == set()


def test_a_cell_that_writes_a_file_is_read_and_an_import_of_the_references_is_flagged(course):
    written = f"%%writefile mine.py\n{copy_of(TOOL_CALL)}\n{copy_of(AGENT)}"
    course.submit("a", loop(written, "from mine import run_tool_call, run_agent"))
    course.submit("b", loop("import inspect, solutions.loop as L", "exec(inspect.getsource(L))"))
    course.submit("c", loop("solutions = []", "from mine import solutions"))
    found = flags(course)
    assert found.keys() == {"a", "b"}
    assert "is like the reference" in found["a"] and "imports the reference" in found["b"]
