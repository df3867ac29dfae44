"""Practice on the board, on the command line and through an update."""

import json

from autograder import progress
from tests.classes import loop
from tests.notebooks import cell, reference, save


def practised(folder):
    notebook = loop()
    cell(notebook, "answer-mend_one_round")["source"] = reference("mend_one_round")
    cell(notebook, "answer-read_wrong_count")["source"] = (
        "def read_wrong_count(): return 9, 'repeat'"
    )
    return save(notebook, folder / "01_loop.ipynb")


def test_it_is_shown_apart_and_changes_neither_points_nor_exit_code(loopbook, tmp_path, capsys):
    practised(tmp_path)
    result = loopbook("check", tmp_path)
    assert (
        result.exit_code == 0 and "Total: 6 of 6 points. Next: chapter 02_react." in result.stdout
    )
    assert "mend_one_round: practice, no points     passed" in result.stdout
    assert "had gone wrong before call 9" in result.stdout and "break_" not in result.stdout

    found = json.loads(loopbook("check", tmp_path, "--json").stdout)
    assert [one["name"] for one in found["notebooks"][0]["exercises"]] == [
        "run_tool_call",
        "run_agent",
    ]
    assert [one["status"] for one in found["practice"]] == ["passed", "failed"]

    progress(tmp_path)
    assert "6 of 6    practice 1 of 3" in capsys.readouterr().out


def test_an_update_keeps_begun_practice_even_in_a_cell_that_lost_its_marks(loopbook, tmp_path):
    file = practised(tmp_path)
    notebook = json.loads(file.read_bytes())
    cell(notebook, "answer-read_wrong_count").update(id="pasted", metadata={})
    cell(notebook, "answer-mend_one_round")["metadata"]["loopbook"]["digest"] = "an older stub"
    save(notebook, file)
    assert loopbook("update", tmp_path).exit_code == 0
    code = ["".join(one["source"]) for one in json.loads(file.read_bytes())["cells"]]
    assert [one for one in code if "def mend_one_round" in one] == [reference("mend_one_round")]
    assert len([one for one in code if "def read_wrong_count" in one]) == 1
