"""What the feedback pages and the class's page say of the students' mistakes."""

import html
import re

import pytest

from tests.classes import loop
from tests.notebooks import edited

KEEP = "        messages.append(reply)\n"
AGENTS = {
    # One cause, in two styles.
    "ana": edited("run_agent", KEEP, ""),
    "ben": edited("run_agent", KEEP, "", "messages", "history", "history=", "messages="),
    # One check, failed in two ways for which no cause is known.
    "cy": edited("run_agent", '"empty"', '"answered"'),
    "di": edited("run_agent", '"empty"', '"<i>none</i>"'),
    "eve": edited("run_agent", "range(max_steps)", "range(8)"),
}


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def reported(new_course, tmp_path_factory):
    course = new_course.copy(tmp_path_factory.mktemp("term") / "class")
    course.enrol("id\n" + "\n".join(AGENTS))
    for student, agent in AGENTS.items():
        course.submit(student, loop(agent=agent))
    course("grade")
    course("report")
    return course


def test_mistakes_are_grouped_by_confirmed_cause_or_else_by_check(reported):
    table = reported.page().partition("The commonest mistakes")[2]
    assert sorted(map(text_of, re.findall(r"<tr><td.*?</tr>", table))) == [
        "1 run_agent Your loop never reads max_steps . (a confirmed cause) eve",
        "2 run_agent The model's reply is not in the history. It goes in before its results. "
        "(a confirmed cause) ana , ben",
        "2 run_agent The reply has content None and no calls. "
        "(the first check that failed) cy , di",
    ]


def test_a_feedback_page_has_the_students_lines_and_ruffs_notes(reported):
    text = text_of(reported.feedback("eve"))
    assert "In your code, in run_agent:" in text and "line 8 for _ in range(8): its body" in text
    assert "Likely cause: Your loop never reads max_steps" in text
    assert "Also noticed: Line 2 of run_agent: The parameter max_steps is never used" in text


def test_with_no_cause_it_has_the_rule_and_the_students_text_stays_text(reported):
    page = reported.feedback("di")
    assert "The rule:" in page and "Likely cause" not in page
    assert "<i>none" not in page and "<i>none</i>" in text_of(page)
