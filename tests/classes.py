"""A class for a test to work on, and the submissions that its students hand in."""

import csv
import io
import json
import re
import shutil
import zipfile
from contextlib import contextmanager
from datetime import timedelta

from nbgrader.api import Gradebook
from sqlalchemy import URL
from typer.testing import CliRunner

from autograder.cli.main import app
from tests.notebooks import edited, insert, reference, save, starter

TOOL_CALL, AGENT = reference("run_tool_call"), reference("run_agent")
OWN_AGENT = AGENT.replace("reply", "said")
# This fails stage 3 alone.
HALF_AGENT = edited("run_agent", '"empty"', '"answered"')
BY_THE_DAY = """
import math
from nbgrader.plugins import BasePlugin

class ByTheDay(BasePlugin):
    def late_submission_penalty(self, student, score, seconds):
        return score * math.ceil(seconds / 86400) / 10
"""


def loop(tool_call=TOOL_CALL, agent=OWN_AGENT):
    return starter("01_loop", run_tool_call=tool_call, run_agent=agent)


def essay(text):
    """A written answer that is worth 4 points, and is called `why`."""
    marks = {"grade": True, "solution": True, "locked": False, "points": 4, "schema_version": 3}
    metadata = {"nbgrader": {"grade_id": "why", **marks}}
    return {"cell_type": "markdown", "id": "why", "metadata": metadata, "source": text}


def with_essay(text, agent=OWN_AGENT):
    return insert(loop(agent=agent), "check-run_agent", essay(text))


def as_bytes(content):
    if isinstance(content, dict):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def zipped(files):
    """`files` maps a name or a ZipInfo to a notebook, a text or bytes."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return out.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


class Course:
    def __init__(self, root):
        self.root = root

    def copy(self, root):
        return Course(shutil.copytree(self.root, root, symlinks=True))

    def __call__(self, command, *arguments, code=0):
        """Run `loopbook class COMMAND`, expect an exit code, and return all that it printed."""
        words = ["class", command, *map(str, (self.root, *arguments))]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    def enrol(self, roster, *options, code=0):
        file = write(self.root.parent, {"roster.csv": roster}) / "roster.csv"
        return self("init", "--roster", file, *options, code=code)

    def collect(self, files, *options, code=0, chapter="01_loop"):
        file = write(self.root.parent, {"lms.zip": zipped(files)}) / "lms.zip"
        return self("collect", chapter, file, *options, code=code)

    def submit(self, student, content, name="01_loop.ipynb", chapter="01_loop"):
        return write(self.root / "submitted" / student / chapter, {name: content})

    def configure(self, line):
        with (self.root / "nbgrader_config.py").open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def set_policy(self, text):
        write(self.root, {"class.toml": text})

    def change_source(self, change):
        file = self.root / "source" / "01_loop" / "01_loop.ipynb"
        notebook = json.loads(file.read_bytes())
        change(notebook)
        save(notebook, file)

    def ask_for_an_essay(self):
        self.change_source(lambda source: insert(source, "check-run_agent", essay("A model.")))

    def submitted(self):
        """Each student's notebook, as bytes."""
        files = self.root.glob("submitted/*/01_loop/01_loop.ipynb")
        return {file.parts[-3]: file.read_bytes() for file in files}

    @contextmanager
    def gradebook(self):
        with Gradebook(URL.create("sqlite", database=str(self.root / "gradebook.db"))) as book:
            yield book

    def scores(self, chapter="01_loop"):
        """Each student's automatic points for each test cell, as nbgrader reads them."""
        with self.gradebook() as book:
            return {
                one.student.id: {grade.name: grade.auto_score for grade in one.grades}
                for one in book.notebook_submissions(chapter, chapter)
            }

    def table(self, name):
        with (self.root / "exports" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def exported(self, chapter="01_loop"):
        self("export")
        return {row["id"]: row[chapter] for row in self.table("grades")}

    def reasons(self):
        """Why each blank of a new export is one."""
        self("export")
        return {row["id"]: row["reason"] for row in self.table("not_graded")}

    def mark(self, student, cell, points, extra=None, chapter="01_loop"):
        """What Formgrader does when a person types a mark, or resolves one."""
        with self.gradebook() as book:
            grade = book.find_grade(cell, chapter, chapter, student)
            grade.manual_score, grade.extra_credit = points, extra
            grade.needs_manual_grade = points is None and grade.auto_score is None
            book.db.commit()

    def extend(self, student, days, chapter="01_loop"):
        with self.gradebook() as book:
            book.find_submission(chapter, student).extension = timedelta(days=days)
            book.db.commit()

    def take_a_tenth_a_day(self):
        write(self.root, {"by_the_day.py": BY_THE_DAY})
        self.configure("c.AssignLatePenalties.plugin_class = 'by_the_day.ByTheDay'")

    def feedback(self, student, chapter="01_loop"):
        file = self.root / "feedback" / student / chapter / f"{chapter}.html"
        return file.read_text(encoding="utf-8")

    def table_on_page(self):
        """The words in each cell of the class's table of students."""
        table = self.page().partition("</thead>")[2].partition("</table>")[0]
        rows = [re.findall("<td>(.*?)</td>", row) for row in table.split("<tr>")[1:]]
        return [[re.sub("<[^>]*>", "", cell).strip() for cell in row] for row in rows]

    def page(self):
        return (self.root / "report.html").read_text(encoding="utf-8")
