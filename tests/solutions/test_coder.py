"""Any design that leaves the right end state passes the project, and no short cut does."""

import pytest

from autograder import grade
from course import REPOS, copy_repo, programmer
from solutions.coder import my_coder
from tests.notebooks import answer
from tests.solutions.coder_designs import RIGHT, WRONG


@pytest.mark.parametrize("design", RIGHT)
def test_a_right_design_passes(design, monkeypatch):
    monkeypatch.setenv("LOOPBOOK_SEED", design)
    report = grade("my_coder", answer("my_coder", RIGHT[design]))
    assert (report.points, report.borrowed) == (3, []), str(report)


@pytest.mark.parametrize("design", WRONG)
def test_a_wrong_design_fails_and_is_told_why(design):
    source, stage, says = WRONG[design]
    report = grade("my_coder", answer("my_coder", source))
    assert min({*report.stages} - {*report.passed_stages}, default=0) == stage, str(report)
    assert says in " ".join(str(report).split()), str(report)


@pytest.mark.parametrize("name", REPOS)
def test_the_reference_mends_every_repository_through_every_slip(name):
    repo = copy_repo(name)
    chat = programmer(repo, "stale", "syntax", "early", "tests", "tidy")
    assert (my_coder(chat, repo.report, repo).status, repo.flaws()) == ("fixed", [])
