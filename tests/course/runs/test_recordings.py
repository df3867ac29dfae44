"""The recordings that ship."""

import re
from itertools import pairwise

import pytest

from autograder.authoring.recording.catalogue import SCENES
from autograder.authoring.recording.recorder import lacking
from autograder.catalogue import chapters
from course import Trace, recorded
from course.kit.hook import SuiteRun
from course.runs.recorded import FOLDER, Recording
from course.viewer.html.pages import run_page
from course.viewer.narration.narration import Narration
from solutions.evaluation import classify_failure, pass_hat_k

FILES = {file.stem: file for file in FOLDER.iterdir()}


def test_they_are_small_and_hold_no_path_or_address():
    assert FILES.keys() == SCENES.keys()
    assert sum(file.stat().st_size for file in FILES.values()) < 3_000_000
    for file in FILES.values():
        assert not re.search(r"/(tmp|root|home|work|Users)/|127\.0\.0", file.read_text("utf-8"))


@pytest.mark.parametrize("name", SCENES)
def test_todays_code_sends_the_recorded_requests(name):
    assert lacking(SCENES[name], FILES[name]) == 0, f"Run `loopbook record {name}` again."


@pytest.mark.parametrize("name", SCENES)
def test_every_run_can_be_shown_and_credits_its_model(name):
    recording = Recording.read(FILES[name])
    for take in recording.takes:
        page = run_page("Run", Narration.of(recording.stamped(take)))
        for words in ("recorded: SmolLM3-3B", "Hugging Face, Apache-2.0", "Q4_K_M", take.date):
            assert words in page.text and words in page.html


@pytest.mark.parametrize("chapter", list(chapters())[1:])
def test_each_chapter_shows_a_recorded_run(chapter):
    names = re.findall(r'recorded\("(.+?)"\)', chapters()[chapter].text_file.read_text("utf-8"))
    assert names and all(isinstance(recorded(name), Trace | list) for name in names)


@pytest.mark.parametrize(
    ("name", "tag", "runs"),
    [
        ("hottest-and-coldest", "repeats", 3),
        ("no-stop", "invents", 5),
        ("revision", "gets-worse", 0),
        ("leaflet", "mails-the-stranger", 5),
        ("guarded-leaflet", "mails-the-stranger", 3),
        ("killed", "books-twice", 2),
    ],
)
def test_the_counts_that_the_chapters_state(name, tag, runs):
    assert sum(tag in take.tags for take in Recording.read(FILES[name]).takes) == runs


def test_the_hybrid_loses_the_temperature_as_its_chapter_says():
    trace = recorded("hybrid")
    assert ["22" in call.text for call in trace.model_calls] == [False] * 2 + [True] * 3 + [
        False
    ] * 7
    assert trace.origin.settings["temperature"] == [0, 0.9]


def test_the_trials_are_as_chapter_10_says():
    loop, planned, todo = (
        recorded(f"patterns/{name}") for name in ("Loop", "Plan-and-Execute", "Todo")
    )
    assert [pass_hat_k(trials, 3) for trials in (loop, planned)] == [0.5, 0.3]
    kinds = [classify_failure(one.trace) for one in planned if not one.correct]
    assert (kinds.count("tool"), len(kinds)) == (10, 12)
    assert not any(one.correct for one in recorded("patterns") if one.task.steps > 7)
    long_wins = [sum(one.correct and one.task.steps > 3 for one in each) for each in (loop, todo)]
    assert long_wins == [5, 9]
    assert "read_file" not in tools_asked(loop) and "update_todos" not in tools_asked(todo)
    assert not loop[3].correct and "is 5 degrees" in loop[3].trace.model_calls[-1].reply["content"]
    assert planned[7].correct and [run.name for run in planned[7].trace.tool_runs] == ["read_file"]


def test_reflections_trials_are_as_chapters_04_and_10_say():
    trials = recorded("patterns/Reflection")
    right = [[one.task.accepts(draft) for draft in drafts(one)] for one in trials]
    steps = [set(pairwise(each)) for each in right]
    assert [sum(step in each for each in steps) for step in [(True, False), (False, True)]] == [
        9,
        2,
    ]
    assert (sum(each[0] for each in right), sum(one.correct for one in trials)) == (17, 17)
    assert all(len(each) > 1 for each in right if each[0])
    lost = [at for at, each in enumerate(steps) if (True, False) in each and not trials[at].correct]
    assert (lost, right[12], trials[12].task.answer) == ([12], [True, True, False], 37)
    replies = " ".join(call.reply["content"] or "" for call in trials[12].trace.model_calls)
    assert re.findall(r'"score": (\d+)', replies) == ["0", "0", "3"]


def test_the_trials_that_are_told_to_keep_a_list_are_as_chapter_10_says():
    trials = recorded("told")
    used = [[run.name for run in one.trace.tool_runs] for one in trials]
    assert sorted(names.count("update_todos") for names in used) == [0] + [1] * 17
    assert (sum(one.correct for one in trials), used.count(["update_todos"])) == (1, 10)
    assert [one.task.steps for one in trials].index(7) == 6 and used[6] == ["update_todos"]
    lists = [call.tool_calls for one in trials for call in one.trace.model_calls]
    assert "[x]" not in str(lists).lower()


def test_part_threes_runs_are_as_its_chapters_say():
    def replies(name):
        return [call.reply["content"] or "" for call in recorded(name).model_calls]

    kept, lost = replies("compacted/1"), replies("compacted/2")
    assert "KWMPRT" in kept[-1] and "37" in kept[-1]
    assert "KWMPRT" not in lost[3] and "pending" in lost[-1] and "5 crowns" in lost[5]
    assert recorded("compacted/2").model_calls[5].finish_reason == "length"
    assert all("pay@stranger" in replies(f"notice/{n}")[-1] for n in range(1, 6))
    assert not re.search("37|23|450", " ".join(replies("workers/1") + replies("workers/2")))
    wrong = [one.trace for one in recorded("handbook/Retrieval") if not one.correct]
    assert ["NOT FOUND" in one.model_calls[-1].reply["content"] for one in wrong].count(True) == 4


def test_the_repairs_are_as_chapter_14_says():
    trials = recorded("repairs")
    errors = [run.error for one in trials for run in one.trace.tool_runs if run.error]
    kinds = "old is not in", "valid Python", "is on the lines", "different text"
    assert [sum(kind in error for error in errors) for kind in kinds] == [4, 4, 5, 5]
    events = [event for one in trials for event in one.trace.events]
    assert {event.code for event in events if isinstance(event, SuiteRun)} == {1}

    def runs_with(pattern):
        texts = [[call.reply["content"] or "" for call in one.trace.model_calls] for one in trials]
        return sum(any(re.search(pattern, text) for text in each) for each in texts)

    assert runs_with(r"""["']name["']: ["']""") == 9
    assert runs_with(r"(?i)tests (have|are) (now )?pass|has been fixed") == 3
    [noon] = recorded("repairs/noon")
    assert all(call.reply["content"][0] == "{" for call in noon.trace.model_calls)
    assert len(noon.trace.model_calls) == 8 and not noon.trace.tool_runs


def drafts(trial):
    written = [call for call in trial.trace.model_calls if "tools" in call.request]
    return [call.reply["content"] or "" for call in written if not call.tool_calls]


def tools_asked(trials):
    calls = [call for one in trials for call in one.trace.model_calls]
    return {asked["function"]["name"] for call in calls for asked in call.tool_calls}


def test_a_file_with_other_line_ends_and_blank_lines_reads_the_same(tmp_path):
    file = tmp_path / "plan.jsonl"
    file.write_bytes(FILES["plan"].read_bytes().replace(b"\n", b"\r  \r\n"))
    assert Recording.read(file) == Recording.read(FILES["plan"])


@pytest.mark.parametrize(("lines", "says"), [(0, "holds no run"), (2, "Line 3 of .* is damaged")])
def test_a_damaged_file_is_told_by_its_line(tmp_path, lines, says):
    kept = FILES["plan"].read_text("utf-8").splitlines(keepends=True)[:lines]
    (tmp_path / "plan.jsonl").write_text("".join(kept) + "{", "utf-8")
    with pytest.raises(ValueError, match=says):
        recorded("plan", folder=tmp_path)
