"""The panel with a coding agent's edits and test runs."""

import json

from course import Trace, call, copy_repo, open_run, save_run, scripted
from course.kit.hook import Edit, SuiteRun
from course.viewer.html.pages import run_page
from course.viewer.narration.narration import Narration
from solutions.coder import coding_tools
from solutions.loop import run_agent


def page(*events):
    return run_page("Run", Narration.of(Trace("Run", list(events))))


def test_each_edit_and_run_is_shown_after_its_call_and_survives_saving(tmp_path):
    repo, test = copy_repo("postage"), call("run_tests")
    edit = call("edit_file", path="checkout.py", old="> FREE", new=">= FREE")
    with Trace() as trace:
        repo.test(10)
        run_agent(scripted(test, edit, test, "Done."), repo.report, coding_tools(repo))
    text = page(*trace.events).text
    assert text.partition("Edits and tests: ")[2].split("\n") == [
        "1 edit, 3 test runs",
        "  At the start: ✗ the tests fail",
        "  After call 1: ✗ the tests fail",
        "  After call 2: edit of checkout.py",
        "    - if not items or subtotal > FREE_FROM:",
        "    + if not items or subtotal >= FREE_FROM:",
        "  After call 3: ✓ the tests pass",
    ]
    assert "Repeated call" not in text
    file = save_run(trace, tmp_path / "run.json")
    assert json.loads(file.read_bytes())["version"] == 3 and open_run(file).events == trace.events


def test_an_untested_edit_is_pointed_out_and_code_stays_text():
    diff = "--- a/<i>.py\n+++ b/<i>.py\n@@ -1 +1 @@\n-<b>\n+<script>x</script>\n"
    shown = page(SuiteRun(None, "<img src=x>"), Edit("<i>.py", diff))
    assert "No test has run since the last edit" in shown.text and "out of time" in shown.text
    assert not any(tag in shown.html for tag in ("<script", "<img", "<i>.py"))
    assert "+&lt;script&gt;" in shown.html


def test_a_huge_edit_or_output_is_cut_and_says_so():
    shown = page(
        Edit("a.py", "--- a\n+++ b\n" + "+x\n" * 5000), SuiteRun(1, "y" * 9000 + "\nz" * 999)
    )
    assert "4,800 more lines" in shown.html and "940 earlier lines" in shown.html
    assert len(shown.html) < 30_000
