"""A kernel's top-to-bottom run, the command line and a class agree, or say why they do not."""

import html
import json
import re

import pytest

from autograder.isolation.launcher import Launcher
from autograder.learner.folders import mark_paths
from tests.accidents import ACCIDENTS, HALF, LATE, Accident, using
from tests.classes import loop, write
from tests.kernels import kernel_in
from tests.notebooks import cell

# Starting a kernel for each would take minutes, so each notebook leaves one as it found it.
AFRESH = """\
%reset -f
import os, sys
os.chdir({folder!r})
sys.path_importer_cache.clear()
del os, sys
"""


def files_of(accident, outside):
    text = json.dumps(accident.notebook).replace("{outside}", outside.as_posix())
    return {"01_loop.ipynb": text, **accident.files}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("accidents")


@pytest.fixture(scope="module")
def kernel(root):
    with kernel_in(root) as one:
        yield one


@pytest.fixture(scope="module")
def on_the_command_line(root):
    folders = [
        write(root / f"saved {n}", files_of(accident, root))
        for n, accident in enumerate(ACCIDENTS.values())
    ]
    with Launcher() as launcher:
        return dict(zip(ACCIDENTS, mark_paths(folders, launcher), strict=True))


@pytest.fixture(scope="module")
def in_a_class(new_course, root):
    course = new_course.copy(root / "class")
    for n, accident in enumerate(ACCIDENTS.values()):
        write(course.root / "submitted" / f"s{n}" / "01_loop", files_of(accident, root))
    assert "0 flagged" in course("grade")
    course("report")
    scores = course.scores()
    return {name: (scores[f"s{n}"], course.feedback(f"s{n}")) for n, name in enumerate(ACCIDENTS)}


def words(text):
    return " ".join(text.replace("`", "").split())


@pytest.mark.parametrize("name", ACCIDENTS)
def test_the_three_doors(name, on_the_command_line, in_a_class, kernel, root, tmp_path):
    accident, reports = ACCIDENTS[name], on_the_command_line[name].reports
    scores, feedback = in_a_class[name]
    assert [report.points for report in reports] == [3, accident.points]
    assert scores == {"check_run_tool_call": 3, "check_run_agent": accident.points}
    assert words(accident.says) in words(str(reports[1]))
    assert words(accident.says) in words(html.unescape(re.sub("<[^>]*>", "", feedback)))
    assert accident.says or not reports[1].remarks
    assert not on_the_command_line[name].outside

    files = files_of(accident, root)
    kernel.run(AFRESH.format(folder=str(write(tmp_path, files))))
    notebook = json.loads(files["01_loop.ipynb"])
    # What comes after this demo comes after the checks too, and only takes time.
    del notebook["cells"][notebook["cells"].index(cell(notebook, LATE)) + 1 :]
    shown = kernel.run_all(notebook)
    wanted = accident.points if accident.in_a_kernel is None else accident.in_a_kernel
    assert [float(shown[f"check-{report.name}"][-1]) for report in reports] == [3, wanted]
    if "asyncio" in (accident.agent or ""):
        assert "event loop of its own" in shown[LATE][0]


@pytest.mark.parametrize("text", [["run_agent: 3 of 3 points\n", "More."], "3.0"])
def test_saved_output_with_more_points_is_pointed_out(text, course, loopbook):
    notebook = loop(agent=HALF)
    output = {"output_type": "display_data", "data": {"text/plain": text}, "metadata": {}}
    cell(notebook, "check-run_agent")["outputs"] = [output]
    folder = course.submit("a", notebook)
    cell(notebook, "answer-run_agent")["source"] = cell(loop(), "answer-run_agent")["source"]
    course.submit("b", notebook)
    assert "1 flagged" in course("grade")
    course("report")
    assert "The saved output of run_agent shows 3 of 3 points, and it got 2." in course.page()
    assert "shows 3 of 3 points, and it got 2" in words(loopbook("check", folder).stdout)


@pytest.mark.parametrize(
    ("lines", "file"),
    [
        ("import sys; sys.path.append('..')\nfrom words import WORD", "words.py"),
        ("%run ../words.py", "words.py"),
        ("WORD = open('../word.txt').read()", "word.txt"),
        ("import pathlib\nWORD = pathlib.Path('{outside}', 'word.txt').read_text()", "word.txt"),
        ("WORD = open('{outside}/work/own.txt').read()", "work/own.txt"),
    ],
)
def test_a_file_that_a_class_will_lack_is_named(lines, file, tmp_path, loopbook):
    write(tmp_path, {"words.py": "WORD = 'limit'", "word.txt": "limit", "agent.log": "old"})
    log = "open('../agent.log', 'a').write('new'); open('../agent.log').read()"
    accident = Accident(using("WORD"), above=[lines, log], files={"own.txt": "limit"})
    checked = loopbook("check", write(tmp_path / "work", files_of(accident, tmp_path)))
    assert "6 of 6 points" in checked.stdout
    assert re.findall("uses (.*) by a path", checked.stderr) == [str((tmp_path / file).resolve())]
