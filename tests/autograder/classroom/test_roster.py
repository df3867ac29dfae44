import codecs
import csv

import pytest

from autograder.classroom.intake.roster import read_roster
from autograder.classroom.setup.init import parse_due
from autograder.classroom.store.person import Person, WorksheetRow
from autograder.errors import UserError
from tests.classes import zipped

CLEAN = "id,first_name,last_name,email\n007,Zoë,O'Neil,z@x.test\ns2,明,李,\n"
PEOPLE = [Person("007", "Zoë", "O'Neil", "z@x.test"), Person("s2", "明", "李")]
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Essay (88),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Doe, Jane",4711,00123,jdoe,Lab A,9,90
"Student, Test",9999,,0a1b,Lab A,,
"""


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None):
        (tmp_path / "r.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_roster(tmp_path / "r.csv", encoding, read.warnings.append)

    read.warnings = []
    return read


FORMS = {
    "a byte order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "semicolons": CLEAN.replace(",", ";"),
    "a sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a title": "Agents 101, spring,,\n,,,\nName,of the course\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "other headings": CLEAN.replace(
        "id,first_name,last_name,email", "Student ID,FIRST NAME,Surname,E-Mail"
    ),
    "padding": CLEAN.replace(",", "\u00a0, ").replace("\n", " ,\n"),
    "zeros kept by a formula": CLEAN.replace("007", '="007"'),
    "zeros kept by an apostrophe": CLEAN.replace("007", "'007"),
    "the list twice": CLEAN * 2,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_roster_as_it_is_saved_reads_like_a_clean_one(read, form):
    assert read(FORMS[form]) == PEOPLE


def test_canvas(read):
    lms = {"canvas_id": "4711", "sis_user_id": "00123", "sis_login_id": "jdoe", "section": "Lab A"}
    assert read(CANVAS) == [Person("4711", "Jane", "Doe", **lms)]
    assert read.warnings == ["Line 5 (Student, Test) is Canvas's own, and is left out."]
    german = CANVAS.replace("Points Possible", "Mögliche Punkte").replace("4711", "4711.0")
    assert read(german) == read(CANVAS)


def test_canvas_with_names_in_two_columns(read):
    text = "LastName,FirstName,ID,SIS Login ID,Section\nPoints Possible,,,,\nA,Student,101,sa,S1\n"
    lms = {"canvas_id": "101", "sis_login_id": "sa", "section": "S1"}
    assert read(text + "Student,Test,9,0a,S1") == [Person("101", "Student", "A", **lms)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('id,name\n1,"李, 明"', "李明"),
        ("id,name\n1,山田 太郎", "山田 太郎"),
        ("id,name\n1,김민수", "김민수"),
        ("id,姓,名\n1,山田,はなこ", "山田はなこ"),
        ("id,성,이름\n1,김,민수", "김민수"),
        ("id,first,last\n1,ジョン,スミス", "ジョン スミス"),
        ("id,first,last\n1,Ming,Li", "Ming Li"),
        ("id,Nome,Cognome\n1,Ada,Rossi", "Ada Rossi"),
    ],
)
def test_a_name_keeps_the_order_of_its_script(read, text, name):
    assert read(text)[0].name == name


def test_a_long_cell_is_read_and_the_limit_of_other_readers_stays(read):
    before = csv.field_size_limit()
    assert read(f"id,Online text\n1,{'x' * 200_000}") == [Person("1")]
    assert csv.field_size_limit() == before


def test_moodles_participants(read):
    text = (
        '"First name","Last name","ID number","Email address"\nA,B,01,a@x.test\nC,D,,c+1@x.test\n'
    )
    assert [person.id for person in read(text)] == ["01", "c_1@x.test"]


def test_moodles_worksheet(read):
    text = (
        "Identifier,Full name,Email address,Status\nParticipant 52,Ana de Sá,a@x.test,Submitted\n"
    )
    form = (("Identifier", "Participant 52"), ("Grade", ""), ("Last modified (grade)", ""))
    row = WorksheetRow("52", "Participant", status="Submitted", form=form)
    assert read(text) == [
        Person("a@x.test", "Ana de", "Sá", "a@x.test", participant="52", worksheets=(row,))
    ]


def test_windows_western_text_is_read_with_a_warning(read):
    assert read("id;name\n1;Müller, Zoë\n".encode("cp1252")) == [Person("1", "Zoë", "Müller")]
    assert "Windows-1252, which gives: Müller, Zoë." in read.warnings[0]


@pytest.mark.parametrize(
    ("name", "encoding"), [("李明", "gbk"), ("Иван", "cp1251"), ("林", "shift_jis")]
)
def test_another_encoding_has_to_be_named(read, name, encoding):
    data = f"id,name\n1,{name}\n".encode(encoding)
    with pytest.raises(UserError, match=r"line 2.*--encoding"):
        read(data)
    assert read(data, encoding)[0].name == name


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "empty"),
        ("id,name\n", "no students"),
        pytest.param(zipped({"xl/workbook.xml": ""}), "is a workbook", id="xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "or the workbook, as"),
        ("name,group\nJane,1\n", "no column says who.*name, group"),
        ("id,name\n1,Jane\n,Bo\n", "line 3 has no id"),
        ("id,name\nab,Jane\nAB,Bo\n", "lines 2 and 3 differ"),
        ("id,name\n1,Doe, Jane\n", "line 2 has more cells"),
        ('id,name\n1,"Jane\n2,Bo\n', "line 2.*never closed"),
        ('id,name\n1,"Jane\n2,Bo"\n', "line 2.*never closed"),
        ('id,note\n1,"Good\n2,"Fine"\n', "line 2.*never closed"),
        ("id,name\n2.02E+11,Jane\n", "made into a number"),
        ("id,name\n../x,Jane\n", "names a folder"),
        ("id,student id\n1,2\n", "'id' and 'student id' mean the same"),
    ],
)
def test_what_is_ambiguous_is_named(read, content, says):
    with pytest.raises(UserError, match=says):
        read(content)


def test_a_second_roster_adds_and_updates_and_removes_nobody(course):
    course.enrol(CLEAN)
    said = course.enrol("id,email\ns2,li@x.test\ns3,\n")
    assert "2 students, 1 new" in said and "kept in the class: 007" in said
    with course.gradebook() as book:
        found = [(one.id, one.last_name, one.email) for one in book.students]
    assert sorted(found) == [
        ("007", "O'Neil", "z@x.test"),
        ("s2", "李", "li@x.test"),
        ("s3", None, None),
    ]


def test_a_bad_roster_or_date_leaves_no_half_made_class(loopbook, tmp_path):
    (tmp_path / "r.csv").write_text("name\nJane", encoding="utf-8")
    for option in (["--roster", tmp_path / "r.csv"], ["--due", "01_loop=01/02/2027"]):
        assert loopbook("class", "init", tmp_path / "new", *option).exit_code == 2
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("text", ["1=2027-01-10T13:00+01:00", "01_loop = 2027-01-10 12:00 UTC"])
def test_a_due_date_is_kept_in_utc(text):
    chapter, moment = parse_due(text)
    assert (chapter, str(moment)) == ("01_loop", "2027-01-10 12:00:00")


def test_init_harms_no_existing_course(course):
    (course.root / "source" / "01_loop" / "01_loop.ipynb").write_text("edited", encoding="utf-8")
    (course.root / "nbgrader_config.py").write_text("c = get_config()", encoding="utf-8")
    before = {file: file.read_bytes() for file in course.root.rglob("*") if file.is_file()}
    said = course("init")
    assert "0 files added" in said and "import configure" in said
    assert {file: file.read_bytes() for file in before} == before


def test_each_class_has_its_own_seed(course, loopbook, tmp_path):
    loopbook("class", "init", tmp_path / "other")
    seeds = [
        (root / "private" / "seed.txt").read_bytes() for root in (course.root, tmp_path / "other")
    ]
    assert seeds[0] != seeds[1]
