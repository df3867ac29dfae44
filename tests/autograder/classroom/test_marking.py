"""Written answers that go out in sheets, and the marks that come back."""

import csv

import pytest

from tests.classes import HALF_AGENT, with_essay, write
from tests.notebooks import cell

pytestmark = pytest.mark.usefixtures("remembering")
ESSAYS = {"007": "=1+1, it loops.", "bo": "It stops.\n\nThen, 李 asks.", "cy": "No idea."}


@pytest.fixture
def marking(course):
    course.ask_for_an_essay()
    course.collect({f"{who}/w.ipynb": with_essay(text) for who, text in ESSAYS.items()})
    course("grade")
    course("sheets", "01_loop", "Kim", "Lee")
    return course


def sheet(course, name):
    file = course.root / "marking" / "01_loop" / f"{name}.csv"
    with file.open(encoding="utf-8-sig", newline="") as text:
        return {row["student"]: row for row in csv.DictReader(text)}


def give_back(course, *rows, code=0, delimiter=",", encoding="utf-8"):
    file = course.root.parent / "back.csv"
    with file.open("w", encoding=encoding, newline="") as text:
        writer = csv.DictWriter(text, list(rows[0])[::-1], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return course("marks", file, code=code)


def test_marks_and_comments_come_back_from_a_spreadsheet(marking):
    kim, lee = sheet(marking, "Kim"), sheet(marking, "Lee")
    assert (list(kim), list(lee)) == (["007", "cy"], ["bo"])
    assert (kim["007"]["answer"], lee["bo"]["answer"]) == (f"'{ESSAYS['007']}", ESSAYS["bo"])
    assert "A model." in (marking.root / "marking/01_loop/guide.md").read_text("utf-8")
    filled = kim["007"] | {"student": "7", "mark": "2,5", "comment": "Good; but:\r\n\r\n- why, é?"}
    said = give_back(marking, kim["cy"], filled, delimiter=";", encoding="utf-16")
    assert "1 row taken, 0 here already, 0 refused, 1 blank" in said
    give_back(marking, lee["bo"] | {"mark": "0"})
    assert marking.exported() == {"007": "8.5", "bo": "6.0", "cy": ""}
    marking("report")
    assert "<li>why, é?</li>" in marking.feedback("007")
    assert "0 rows taken, 1 here already" in give_back(marking, filled)
    give_back(marking, filled | {"mark": "3", "comment": ""})
    marking("report")
    assert marking.exported()["007"] == "9.0" and "why, é?" in marking.feedback("007")


def test_only_the_rows_that_changed_are_refused(marking):
    rows = [row | {"mark": "4"} for row in (sheet(marking, "Kim") | sheet(marking, "Lee")).values()]
    marking.collect({"007/w.ipynb": with_essay("Other words.")})
    marking.collect({"bo/w.ipynb": with_essay(ESSAYS["bo"], HALF_AGENT)})
    marking.mark("cy", "why", 1)
    said = give_back(marking, *rows, code=1)
    assert said.count("not graded as it now stands") == 2 and "somebody else has marked" in said
    marking("grade")
    assert "007's why is not marked: the answer has changed" in give_back(marking, *rows, code=1)
    assert marking.exported() == {"007": "", "bo": "9.0", "cy": "7.0"}
    marking("sheets", "01_loop", "Lee", "Kim")
    assert list(sheet(marking, "Kim")) == ["007", "cy"]
    assert [row["answer"] for row in sheet(marking, "Kim (2)").values()] == ["Other words."]


def test_an_outdated_mark_goes_out_again_and_may_be_given_again(marking):
    give_back(marking, sheet(marking, "Lee")["bo"] | {"mark": "3"})
    marking.collect({"bo/w.ipynb": with_essay("Better.")})
    marking("grade")
    marking("sheets", "01_loop", "Kim", "Lee")
    row = sheet(marking, "Lee (2)")["bo"]
    assert (row["mark"], row["earlier"]) == ("", "Marked 3, before a change.")
    give_back(marking, row | {"mark": "3"})
    assert marking.exported()["bo"] == "9.0"


def test_a_row_that_cannot_be_trusted_is_refused_with_its_line(marking):
    row = sheet(marking, "Lee")["bo"]
    for mark in ("5", "-1", "nan", "4-Mar", "1,000", "3/4"):
        assert "line 2: bo's why" in give_back(marking, row | {"mark": mark}, code=1)
    assert "formula" in give_back(marking, row | {"mark": "1", "comment": "#NAME?"}, code=1)
    assert "not the key" in give_back(marking, row | {"mark": "1", "key": "k1"}, code=1)
    assert "same key" in give_back(marking, row | {"mark": "1"}, row | {"mark": "2"}, code=1)
    other = write(marking.root.parent, {"other.csv": "id,mark\nbo,1"}) / "other.csv"
    assert "needs one column `key`" in marking("marks", other, code=2)
    assert marking.exported()["bo"] == ""


def test_sheets_need_markers_and_something_to_mark(course):
    assert "no cell that a person marks" in course("sheets", "01_loop", "Kim", code=2)
    assert "a name of their own" in course("sheets", "01_loop", "Kim", "kim", code=2)


def test_a_sheet_that_was_sorted_without_its_keys_marks_nobody(marking):
    first, second = sheet(marking, "Kim").values()
    swapped = [
        first | {"key": second["key"], "mark": "1"},
        second | {"key": first["key"], "mark": "2"},
    ]
    for gone in ("student", "answer"):
        rows = [{name: row[name] for name in row if name != gone} for row in swapped]
        rows.append(
            {name: "1" if name == "mark" else sheet(marking, "Lee")["bo"][name] for name in rows[0]}
        )
        assert "no row is taken. Line 2" in give_back(marking, *rows, code=1)
    assert set(marking.exported().values()) == {""}


def test_a_correction_is_named_and_an_older_copy_does_not_undo_it(marking):
    row = sheet(marking, "Lee")["bo"] | {"mark": "2", "comment": "Thin."}
    assert "2 answers still to mark (2 with Kim)" in give_back(marking, row)
    assert "bo's why goes from 2 to 3" in give_back(marking, row | {"mark": "3", "comment": "-"})
    assert "an older copy" in give_back(marking, row, code=1)
    marking("report")
    assert marking.exported()["bo"] == "9.0" and "Comment on" not in marking.feedback("bo")
    give_back(marking, row | {"comment": "Thin, after all."})
    assert marking.exported()["bo"] == "8.0"
    assert "2 went out before" in marking("sheets", "01_loop", "Kim", "Lee")


def test_sheets_that_disagree_or_have_slipped_a_column_are_refused(marking, tmp_path):
    key = sheet(marking, "Lee")["bo"]["key"]
    marks = {"a": "1,", "b": "2,", "c": "2,5,", "d": "1,#ИМЯ?", "e": "1,#¿NOMBRE?"}
    write(tmp_path, {name: f"key,mark,comment\n{key},{mark}" for name, mark in marks.items()})
    assert marking("marks", tmp_path / "a", tmp_path / "b", code=1).count("same key") == 2
    assert "Put 2,5 in quotes" in marking("marks", tmp_path / "c", code=2)
    assert all("formula" in marking("marks", tmp_path / name, code=1) for name in "de")
    assert "no such file" in marking("marks", tmp_path / "a", tmp_path / "f", code=2)
    for policy, says in {
        "[chapters.01_loop]\ndrop = ['why']": "it is dropped",
        "[students.bo]\nexcused = ['01_loop']": "they are excused",
        "[students.bo]\nenrolled = false": "they are not enrolled",
    }.items():
        marking.set_policy(policy)
        assert says in marking("marks", tmp_path / "a", code=1)
    marking.set_policy("")
    assert marking.exported()["bo"] == ""


def test_a_mark_is_not_accepted_for_more_than_its_cell_is_now_worth(marking):
    marking.mark("bo", "why", 4)
    marking.mark("cy", "why", 2)
    marking.change_source(lambda one: cell(one, "why")["metadata"]["nbgrader"].update(points=2))
    assert "bo: 10 of 10 to 10 of 8, by new points (why waits for a mark)" in marking("grade")
    assert "bo: mark why again" in marking("accept", "01_loop", "marks")
    assert marking.exported() == {"007": "", "bo": "", "cy": "8.0"}


def test_a_number_that_a_spreadsheet_has_made_like_another_rows_is_no_sign_of_a_sort(course):
    course.ask_for_an_essay()
    for who, text in {"007": "8.0", "7": "8"}.items():
        course.submit(who, with_essay(text))
    course("grade")
    course("sheets", "01_loop", "Kim")
    long, short = (row | {"answer": "8"} for row in sheet(course, "Kim").values())
    swapped = long | {"key": short["key"], "mark": "1"}, short | {"key": long["key"], "mark": "4"}
    give_back(course, *swapped, code=1)
    give_back(course, long | {"student": "7", "mark": "1"}, short | {"mark": "4"})
    assert course.exported() == {"007": "7.0", "7": "10.0"}
