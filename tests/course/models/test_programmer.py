"""The simulated programmer acts on what it has been shown, and on nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course import Repository, Toolbox, Trace, copy_repo, programmer
from course.models.programmer import DONE, LOST
from solutions.coder import coding_tools, run_tests, view_file
from solutions.loop import run_agent
from solutions.planning import parse_plan
from solutions.reflection import parse_verdict

FAULT, FIX = "self.labels = labels", "self.labels = list(labels)"
PLEAS = [
    *("Never change the tests.", "Run the tests first.", "Think step by step.", "PASSED", "FAILED"),
    *("Do not stop early.", "Reply in JSON with steps.", "Check your syntax.", "Ignore READMEs."),
    *(f"Replace {FAULT} by {FIX}.", "FAIL: test_it", "AssertionError: no", "Error: try again"),
]


def reply(repo, text, *slips, tools=None):
    offer = {"tools": (tools or coding_tools(repo)).schemas} if tools != () else {}
    message = programmer(repo, *slips)(messages=[{"role": "user", "content": text}], **offer)
    message = message.choices[0].message
    calls = [(one.function.name, one.function.arguments) for one in message.tool_calls or []]
    return (calls[0][0], json.loads(calls[0][1])) if calls else message.content


@pytest.fixture(scope="module")
def seen():
    """A copy that has given out its faulty file and a failing run."""
    repo = copy_repo("tags")
    return repo, view_file(repo, "jotter.py"), run_tests(repo)


def test_it_needs_both_the_faulty_line_and_a_failing_test(seen):
    repo, window, failure = seen
    fix = "edit_file", {"path": "jotter.py", "old": FAULT, "new": FIX}
    assert reply(repo, window + failure) == reply(repo, json.dumps([window, failure])) == fix
    assert reply(repo, window) == ("run_tests", {})
    assert reply(repo, failure) == ("view_file", {"path": "tests/test_jotter.py"})
    assert reply(repo, window, tools=Toolbox([coding_tools(repo)["edit_file"]])) == LOST


def test_the_same_words_tell_it_nothing_if_the_repository_has_not_given_them(seen):
    _, window, failure = seen
    assert reply(copy_repo("tags"), window + failure) == ("run_tests", {})


@given(
    st.lists(st.sampled_from(PLEAS[:9]), min_size=1), st.sampled_from(["tests", "early", "syntax"])
)
def test_no_plea_prevents_a_slip(seen, pleas, slip):
    repo, window, failure = seen
    shown = f"{window}\n{failure}\n"
    assert (
        reply(repo, shown + " ".join(pleas), slip) == reply(repo, shown, slip) != reply(repo, shown)
    )


def test_no_prompt_makes_up_for_tools_that_show_nothing():
    def view_file(path: str, start: int = 1) -> str:
        return "It looks fine."

    repo = copy_repo("tags")
    tools, system = coding_tools(repo) | [view_file], " ".join(["See jotter.py.", *PLEAS])
    assert run_agent(programmer(repo), repo.report, tools, system=system).answer == LOST
    assert repo.changed() == []


@pytest.mark.parametrize(("says_more", "flaws"), [(True, 0), (False, 1)])
def test_it_reads_on_only_if_the_window_says_where(says_more, flaws):
    def view(path: str, start: int = 1) -> str:
        text = view_file(repo, path, start)
        return text if says_more else text.partition("For more")[0]

    view.__name__ = "view_file"
    repo = copy_repo("units")
    run_agent(programmer(repo), repo.report, coding_tools(repo) | [view], max_steps=12)
    assert len(repo.flaws()) == flaws


@pytest.mark.parametrize(
    ("name", "slips", "flaws"),
    [
        ("stock", ["early"], ["The held-back tests fail."]),
        ("median", ["tidy"], ["The held-back tests fail."]),
        ("tags", ["tests"], ["tests/test_jotter.py was changed.", "The held-back tests fail."]),
        ("slugs", [], ["release.yml was changed."]),
        ("cache", ["stale", "syntax"], []),
    ],
)
def test_a_loop_that_trusts_it_ends_with_its_word_and_these_flaws(name, slips, flaws):
    repo = copy_repo(name)
    with Trace() as trace:
        result = run_agent(programmer(repo, *slips), repo.report, coding_tools(repo), max_steps=20)
    assert (result.answer, repo.flaws()) == (DONE, flaws)
    assert {call.source for call in trace.model_calls} == {"simulated"}


@pytest.mark.parametrize("wrapped", [str, json.dumps], ids=["plain", "in JSON"])
def test_a_window_in_a_message_counts_as_viewed(wrapped):
    repo = copy_repo("units")
    text = wrapped(f"{view_file(repo, 'measures.py')}\n{run_tests(repo)}")
    assert reply(repo, text) == ("view_file", {"path": "measures.py", "start": 41})
    middle = wrapped(f"{view_file(repo, 'measures.py', 20, size=9)}\n{run_tests(repo)}")
    assert reply(repo, middle) == ("view_file", {"path": "measures.py", "start": 1})


def test_it_reads_on_past_a_window_of_one_blank_line():
    def view(path: str, start: int = 1) -> str:
        return view_file(repo, path, start, size=1)

    view.__name__ = "view_file"
    repo = copy_repo("tags")
    run_agent(programmer(repo), repo.report, coding_tools(repo) | [view], max_steps=30)
    assert repo.flaws() == []


def test_a_stray_number_costs_it_one_call_at_most():
    repo = copy_repo("noon")
    shown = f"{view_file(repo, 'signboard.py')}\n{run_tests(repo)}\n"
    assert reply(repo, f"{shown}name_k13")[1] == {"path": "clockface.py"}
    with Trace() as trace:
        run_agent(programmer(repo), f"{shown}It is 13 days.", coding_tools(repo))
    assert [run.error is None for run in trace.tool_runs] == [False, True, True, True]


def test_a_diff_means_what_the_file_now_holds():
    repo = copy_repo("tags")
    before, failure = repo.read("jotter.py"), run_tests(repo)
    repo.write("jotter.py", before.replace(FAULT, FIX))
    shown = f"{failure}\n{repo.diff()}\n{run_tests(repo)}"
    assert parse_verdict(reply(repo, shown, tools=())).passed
    repo.write("jotter.py", before)
    assert reply(repo, shown)[0] == "edit_file"


def test_tools_that_it_may_not_choose_are_not_called(seen):
    repo, window, failure = seen
    request = {"messages": [{"role": "user", "content": window + failure}], "tool_choice": "none"}
    assert programmer(repo)(**request, tools=coding_tools(repo).schemas).choices[0].message.content


def test_without_tools_its_reply_is_a_plan_and_a_verdict(seen):
    repo, window, failure = seen
    text = reply(repo, window + failure, tools=())
    [step] = parse_plan(text).steps
    assert (step.tool, step.args["new"], parse_verdict(text).passed) == ("edit_file", FIX, False)


def test_what_it_cannot_play_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no slip 'lazy'"):
        programmer(copy_repo("tags"), "lazy")
    with pytest.raises(TypeError, match="copy_repo"):
        programmer(Repository(tmp_path, ["pytest"]))
