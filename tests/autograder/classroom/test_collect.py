import stat
import zipfile

import pytest

from autograder.classroom.intake import zips
from autograder.classroom.store import entries
from autograder.classroom.store.master import CheckCall
from tests.classes import HALF_AGENT, as_bytes, loop, write, zipped
from tests.notebooks import code, insert, right, scratch, starter

GOOD, HALF = as_bytes(loop()), as_bytes(loop(agent=HALF_AGENT))
ROSTER = "id,first name,last name,email\n00123,Jane,Doe,jd@x.test\nzm,Zoë,Müller-Sá,\nli,明,李,\n"


@pytest.fixture
def enrolled(course):
    course.enrol(ROSTER)
    return course


def kept_aside(course):
    return {file.read_bytes() for file in (course.root / "set_aside").rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("name", "student"),
    [
        ("doejane_4711_90001_01_loop-2.ipynb", "00123"),
        ("submissions/mullersazoe_LATE_12_90001_Copy of 01_loop (1).ipynb", "zm"),
        ("mllerszo_12_90001_hw.IPYNB", "zm"),
        ("Zoë Müller-Sá_52_assignsubmission_file_/final FINAL.ipynb.txt", "zm"),
        ("Zoe\u0308 Mu\u0308ller-Sa\u0301_52_assignsubmission_file/work/01_loop.ipynb", "zm"),
        ("李明_53_assignsubmission_file_作业.json", "li"),
        ("123/homework.ipynb", "00123"),
        ("term\\submitted\\ZM\\01_loop\\01_loop.ipynb", "zm"),
        ("Doe, Jane/01_loop.ipynb", "00123"),
        ("week 1/jd@x.test.ipynb", "00123"),
        ("01_loop_Jane_Doe (1).ipynb", "00123"),
        ("hw1-00123-v2.ipynb", "00123"),
    ],
)
def test_a_file_finds_its_student(enrolled, name, student):
    enrolled.collect({name: GOOD})
    assert enrolled.submitted() == {student: GOOD}


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["doejane_4711_1_a.ipynb", "doejane_4712_2_a.ipynb"], ["4711", "4712"]),
        (["Jane Doe_5_assignsubmission_file_/a.ipynb"], ["Jane_Doe"]),
        (["all/ann/a.ipynb", "all/bo/a.ipynb"], ["ann", "bo"]),
        (["all/ann.ipynb", "all/bo_01_loop.ipynb"], ["ann", "bo"]),
        (["ann/01_loop/01_loop.ipynb"], ["ann"]),
    ],
)
def test_without_a_roster_the_names_are_taken_at_their_word(course, tmp_path, names, students):
    course("collect", "1", write(tmp_path / "in", dict.fromkeys(names, GOOD)))
    assert sorted(course.submitted()) == students


def test_a_stranger_is_named_kept_and_can_be_placed(enrolled):
    said = enrolled.collect({"whoever_1_2_a.ipynb": GOOD, "li/a.ipynb": HALF}, code=1)
    assert "the roster has nobody for whoever (Canvas id 1)" in said
    assert "Nothing yet from 2 students: 00123, zm." in said
    enrolled("export")
    assert "whoever_1_2_a.ipynb" in enrolled.table("not_graded")[-1]["reason"]
    copy = enrolled.root / "unmatched" / "01_loop" / "whoever_1_2_a.ipynb"
    enrolled("collect", "01_loop", copy, "--student", "zm")
    assert enrolled.submitted() == {"zm": GOOD, "li": HALF}
    assert not copy.exists()


def test_namesakes_are_never_guessed_at(course):
    course.enrol("id,name\na,Wei Li\nb,Wei Li\nc,Bo Ek\n")
    files = {
        f"{name}_assignsubmission_file_/a.ipynb": GOOD
        for name in ("Wei Li_1", "Bo Ek_2", "Bo Ek_3")
    }
    said = course.collect(files, code=1)
    assert "Wei Li (Moodle id 1) could be a or b" in said and "2 and 3 both look like c" in said
    assert course.submitted() == {}


def test_moodles_worksheet_tells_namesakes_apart(course):
    course.enrol("Identifier,Full name,ID number\nParticipant 1,Wei Li,a\nParticipant 2,Wei Li,b\n")
    course.collect({"Wei Li_2_assignsubmission_file_/a.ipynb": GOOD})
    assert list(course.submitted()) == ["b"]


def test_an_id_that_belongs_to_another_name_is_ambiguous(enrolled):
    assert "could be 00123 or zm" in enrolled.collect({"mullersazoe_123_9_a.ipynb": GOOD}, code=1)


def test_the_notebook_with_answers_is_taken_with_its_helpers(enrolled):
    inner = {
        "w/01_loop.ipynb": starter("01_loop"),
        "w/01_loop-Copy1.ipynb": GOOD,
        "w/02_react.ipynb": right("02_react"),
        "w/Untitled.ipynb": scratch("1"),
        "w/mine.py": "X = 1",
        "w/timestamp.txt": "2020-01-01",
        "__MACOSX/w/._01_loop.ipynb": "",
    }
    said = enrolled.collect({"doejane_1_2_work.zip": zipped(inner), ".DS_Store": ""})
    place = enrolled.root / "submitted" / "00123" / "01_loop"
    assert enrolled.submitted() == {"00123": GOOD}
    assert (place / "mine.py").exists() and not (place / "timestamp.txt").exists()
    assert "02_react.ipynb" in said and as_bytes(right("02_react")) in kept_aside(enrolled)


def test_an_untouched_release_with_hidden_checks_is_no_answer(enrolled):
    hidden = code(CheckCall("hidden", "run_agent", 2).source)
    release = insert(starter("01_loop"), "check-run_agent", hidden)
    enrolled.collect({"zm/01_loop.ipynb": release, "zm/my answers.ipynb": GOOD})
    assert enrolled.submitted() == {"zm": GOOD}


def test_a_chapters_number_is_not_taken_for_canvass(enrolled, tmp_path):
    for name in ("jane_doe_2024001_10_evaluation.ipynb", "doejane_4711_90001_10_evaluation.ipynb"):
        enrolled("collect", "10", write(tmp_path / name[:4], {name: right("10_evaluation")}))
    roster = (enrolled.root / "private" / "roster.json").read_text(encoding="utf-8")
    assert "4711" in roster and "2024001" not in roster


def test_of_two_uploads_the_later_counts(enrolled):
    old = zipfile.ZipInfo("zm/01_loop.ipynb", (2027, 1, 1, 0, 0, 0))
    new = zipfile.ZipInfo("zm/b.ipynb", (2027, 1, 2, 0, 0, 0))
    canvas = {"doejane_1_10_01_loop-1.ipynb": GOOD, "doejane_1_9_01_loop.ipynb": HALF}
    enrolled.collect(canvas | {old: HALF, new: GOOD})
    assert enrolled.submitted() == {"00123": GOOD, "zm": GOOD}
    assert HALF in kept_aside(enrolled)


def test_two_notebooks_in_no_order_wait_for_the_instructor(enrolled):
    said = enrolled.collect({"zm/a.ipynb": GOOD, "zm/b.ipynb": HALF}, code=1)
    assert "a.ipynb and b.ipynb hold different answers" in said


def test_a_resubmission_replaces_and_an_older_or_broken_one_does_not(enrolled):
    enrolled.collect({"doejane_1_5_a.ipynb": HALF})
    assert "1 unchanged" in enrolled.collect({"doejane_1_5_a.ipynb": HALF})
    assert "resubmitted" in enrolled.collect({"doejane_1_6_a.ipynb": GOOD})
    assert "is older" in enrolled.collect({"doejane_1_5_a.ipynb": HALF})
    assert "cut off" in enrolled.collect({"doejane_1_7_a.ipynb": GOOD[:900]}, code=1)
    assert enrolled.submitted() == {"00123": GOOD}
    assert {HALF, GOOD[:900]} <= kept_aside(enrolled)


def test_late_marks(enrolled):
    def late():
        return [
            file.parts[-3] for file in sorted(enrolled.root.glob("submitted/*/*/timestamp.txt"))
        ]

    first = {"doejane_LATE_1_5_a.ipynb": GOOD, "zm/a.ipynb": GOOD, "zm/notes.md": ""}
    assert "1 marked late" in enrolled.collect(first)
    enrolled.collect(first | {"li/a.ipynb": GOOD}, "--late")
    assert late() == ["00123", "li"]
    # The instructor has excused this upload in Canvas.
    enrolled.collect({"doejane_1_5_a.ipynb": GOOD})
    assert late() == ["li"]


@pytest.mark.parametrize(
    "name", ["../x.ipynb", "/tmp/x.ipynb", "zm/..\\..\\x.ipynb", "C:\\x.ipynb"]
)
def test_a_zip_with_a_path_that_leaves_it_is_refused_whole(enrolled, name):
    assert "leaves its folder" in enrolled.collect({"li/a.ipynb": GOOD, name: GOOD}, code=2)
    assert enrolled.submitted() == {}


def link():
    info = zipfile.ZipInfo("zm/a.ipynb")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return {info: "../../private/seed.txt"}


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"zm/a.zip": zipped({"../a.ipynb": GOOD})}, "leaves its folder"),
        ({"zm/a.zip": zipped({"b.zip": zipped({"c.zip": zipped({})})})}, "nested more than 2"),
        ({"zm/a.zip": zipped({f"{n}.txt": "" for n in range(1001)})}, "more than 1,000 files"),
        ({"zm/a.zip": zipped({"a.ipynb": GOOD})[:500]}, "cut off"),
        ({"zm/a.ipynb": b" " * 300_000}, "is larger than"),
        ({"zm/a.ipynb": '{"cells": ' + "[" * 300 + "]" * 300 + "}"}, "more than 200 levels"),
        ({"zm/a.ipynb": right("00_welcome")}, "chapter 00_welcome, not 01_loop"),
        ({"zm/a.pdf": "%PDF"}, "no notebook in it, only a.pdf"),
        (link(), "is a link"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_students_bad_upload_is_named_and_costs_nobody_else(enrolled, monkeypatch, files, says):
    monkeypatch.setattr(entries, "MAX_FILE_BYTES", 200_000)
    assert says in enrolled.collect(files | {"li/a.ipynb": GOOD}, code=1)
    assert enrolled.submitted() == {"li": GOOD}


@pytest.mark.parametrize(
    ("limits", "says"),
    [({"MAX_FILES": 1}, "more than 1 files"), ({"MAX_UNPACKED": 0, "MAX_RATIO": 2}, "unpacks to")],
)
def test_a_zip_past_its_limits_is_refused(enrolled, monkeypatch, limits, says):
    for name, value in limits.items():
        monkeypatch.setattr(zips, name, value)
    assert says in enrolled.collect({"li/a.ipynb": GOOD, "zm/a.ipynb": GOOD}, code=2)


def test_a_link_in_a_folder_is_not_followed(enrolled, tmp_path):
    folder = write(tmp_path / "in", {"li/a.ipynb": GOOD})
    (folder / "li" / "seed.txt").symlink_to(enrolled.root / "private" / "seed.txt")
    assert "seed.txt is left out: it is a link" in enrolled("collect", "01_loop", folder)
    assert not list(enrolled.root.glob("submitted/**/seed.txt"))


def test_wrong_arguments_are_explained(course, tmp_path, loopbook):
    write(tmp_path, {"cut.zip": zipped({"a/a.ipynb": GOOD})[:-30]})
    assert "cut off" in course("collect", "01_loop", tmp_path / "cut.zip", code=2)
    assert "There are: 00_welcome" in course("collect", "loops", tmp_path, code=2)
    assert "No such file" in course("collect", "01_loop", tmp_path / "none", code=2)
    assert "is not a class" in loopbook("class", "grade", tmp_path).output
    assert "no submissions" in course("grade", code=2)
