"""A released notebook with a learner's work in it meets a chapter that has been rewritten."""

import json
import re
from itertools import pairwise

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.authoring.assemble import assemble, new_cell
from autograder.catalogue import CHECKOUT, Chapter, chapters
from autograder.notebooks.merge import merged
from autograder.notebooks.program import learners_code
from autograder.notebooks.reader import master, parse_notebook
from autograder.notebooks.stubs import stubbed
from tests.notebooks import cell, code, reference, save

RELEASED = CHECKOUT / "tests" / "released" / "0.1" / "starter" / "01_loop.ipynb"
EXERCISES = ("run_tool_call", "run_agent")
EDITED = "demo-watch-it-run-1"


def text(one):
    return "".join(one["source"])


def printed(words):
    return [{"output_type": "stream", "name": "stdout", "text": words}]


def worked_on():
    """Both answers, an edited demo, an output under all code, and an own cell after every cell."""
    notebook = json.loads(RELEASED.read_bytes())
    for name in EXERCISES:
        cell(notebook, f"answer-{name}")["source"] = reference(name)
    cell(notebook, EDITED)["source"] = "my_experiment()"
    pairs = [(one, code(f"# mine, after {one['id']}")) for one in notebook["cells"]]
    notebook["cells"] = [one for pair in pairs for one in pair]
    for one in notebook["cells"]:
        if one["cell_type"] == "code":
            one["outputs"] = printed(text(one))
    return notebook


def opened(notebook):
    return parse_notebook(json.dumps(notebook).encode(), RELEASED)


def as_master(cells):
    return opened({"cells": cells}).cells


def assert_nothing_lost(old, new, built):
    """`built` is the cells of the rewritten chapter."""
    ids = [one["id"] for one in built]
    assert len({one["id"] for one in new["cells"]}) == len(new["cells"])
    assert [one["id"] for one in new["cells"] if one["id"] in ids] == ids
    own = [one for one in old["cells"] if text(one).startswith("# mine")]
    theirs = {"my_experiment()", *map(reference, EXERCISES), *map(text, own)}
    # Each text once, with its output, and no outdated cell of the course's.
    kept = [one for one in new["cells"] if text(one) in theirs]
    assert sorted(map(text, kept)) == sorted(theirs)
    assert all(one["outputs"] == printed(text(one)) for one in kept)
    assert all(one["id"] in ids for one in new["cells"] if text(one) not in theirs)
    wanted = {one["id"]: text(one) for one in built}
    assert all(text(one) in (wanted.get(one["id"]), *theirs) for one in new["cells"])

    before = {text(two): one for one, two in pairwise(new["cells"])}
    for followed, mine in zip(old["cells"][::2], own, strict=True):
        if text(followed) in theirs:
            assert text(before[text(mine)]) == text(followed)
        elif followed["id"] in ids:
            assert before[text(mine)]["id"] == followed["id"]
            if wanted[followed["id"]] == text(followed):
                assert before[text(mine)].get("outputs") == followed.get("outputs")


def test_an_update_that_inserts_removes_moves_and_rewords(loopbook, monkeypatch, tmp_path):
    chapter, old = chapters()["01_loop"], worked_on()
    pieces = re.split(r'(?m)^(?=<!-- text=")', chapter.text_file.read_text(encoding="utf-8"))[1:]
    demos = [one for one in pieces if 'demo="' in one and not re.search("given=|exercise=", one)]
    removed, moved, reworded = demos[:3]
    inserted = '<!-- text="new" -->\n## New\n\n```python demo="new"\nprint("new")\n```\n\n'
    pieces = [inserted, *(one for one in pieces if one not in (removed, moved)), "\n", moved]
    source = "".join(pieces).replace(reworded, reworded.replace("\n```\n", "\n# Newer.\n```\n"))
    (tmp_path / "new.md").write_text(source.replace("\n## ", "\n## On: "), encoding="utf-8")
    monkeypatch.setattr(Chapter, "text_file", tmp_path / "new.md")
    built = assemble(chapter, stubbed).cells
    for module in ("notebooks.merge", "learner.folders"):
        monkeypatch.setattr(f"autograder.{module}.master", lambda _: as_master(built))

    path = save(old, tmp_path / "work" / "01_loop.ipynb")
    assert "01_loop.ipynb: updated" in loopbook("update", path.parent).stdout
    new = json.loads(path.read_bytes())
    nbformat.validate(new)
    assert_nothing_lost(old, new, built)
    # The new headings have renamed nothing.
    [gone] = re.findall(r'text="(.*)"', removed)
    texts = {one.id for one in master(chapter) if one.role == "text"}
    assert {one.id for one in built if one.id.startswith("text-")} ^ texts == {
        "text-new",
        f"text-{gone}",
    }


@st.composite
def rewritten(draw):
    cells = json.loads(RELEASED.read_bytes())["cells"]
    for number in range(draw(st.integers(1, 12))):
        change = draw(st.sampled_from(["insert", "remove", "move", "reword"]))
        at = draw(st.integers(0, len(cells) - 1))
        role = cells[at]["metadata"]["loopbook"]["role"]
        if change == "insert":
            cells.insert(at, new_cell("demo", f"demo-new-{number}", f"new({number})"))
        elif change == "move":
            cells.insert(draw(st.integers(0, len(cells) - 1)), cells.pop(at))
        elif change == "remove" and role in ("text", "demo"):
            del cells[at]
        elif change == "reword":
            marks = cells[at]["metadata"].get("nbgrader", {})
            cells[at] = new_cell(role, cells[at]["id"], f"# Newer.\n{text(cells[at])}", **marks)
    return cells


@settings(max_examples=40)
@given(rewritten())
def test_any_rewriting_keeps_the_learners_work_in_its_place(built):
    old = worked_on()
    new = merged(opened(old), as_master(built))
    assert_nothing_lost(old, new, built)
    assert merged(opened(new), as_master(built)) == new


def test_cells_that_a_tool_has_numbered_anew_are_still_known():
    """nbstripout does that, unless it is told to keep ids."""
    old, built = worked_on(), json.loads(RELEASED.read_bytes())["cells"]
    for number, one in enumerate(built):
        if one["cell_type"] == "markdown" and len(text(one)) > 200:
            built[number] = new_cell("text", one["id"], f"{text(one)} One more sentence.")
    stripped = old | {"cells": [one | {"id": str(n)} for n, one in enumerate(old["cells"])]}
    assert_nothing_lost(old, merged(opened(stripped), as_master(built)), built)


@pytest.mark.parametrize("cell_id", ["demo-since-removed", EDITED])
def test_grading_runs_no_demo_that_an_earlier_release_built(cell_id):
    notebook = json.loads(RELEASED.read_bytes())
    notebook["cells"].remove(cell(notebook, EDITED))
    notebook["cells"].append(new_cell("demo", cell_id, "run_agent = outdated()"))
    assert not [piece for piece in learners_code(opened(notebook)) if "outdated" in piece.source]
