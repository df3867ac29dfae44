"""`loopbook record`, against a server on a loopback port."""

from dataclasses import replace

import pytest

from autograder.authoring.recording.catalogue import SCENES
from autograder.authoring.recording.scenes import Benchmark, Sign
from course import make_tasks, open_run, recorded, save_run, show_run, show_scores
from tests.provider import KEY, failure, wants

LOOKS = {"tool_calls": [wants("get_weather", '{"city": "Suzhou"}')]}


@pytest.fixture(autouse=True)
def small_scenes(monkeypatch):
    signs = {
        "looks": Sign("it looks something up", lambda trace: trace.tool_runs),
        "flies": Sign("it flies", lambda trace: False),
    }
    monkeypatch.setitem(SCENES, "weekend", replace(SCENES["weekend"], runs=3, signs=signs))
    monkeypatch.setitem(
        SCENES,
        "patterns",
        Benchmark(
            ("it-worked-when-i-tried-it-1", "five-patterns-one-table-1"), "agents", "tasks[:1]", 2
        ),
    )


def looks_after_seed_1(request):
    return LOOKS if request["seed"] > 1 and len(request["messages"]) == 1 else f"Go, {KEY}."


def test_a_run_says_where_it_comes_from_and_how_it_was_chosen(provider, loopbook, capsys, tmp_path):
    provider.says(looks_after_seed_1)
    result = loopbook(
        "record", "weekend", "--model", "Tiny-1B", "--quantisation", "Q8", "--server", "Mock 1"
    )
    assert result.exit_code == 0 and "there is no run in which it flies" in result.output
    trace = recorded("weekend/looks", folder="recordings")
    assert trace.origin.settings == {"temperature": 0.3, "max_tokens": 700, "seed": 2}
    assert [call.request["messages"] for call in trace.model_calls] == [
        one["messages"] for one in provider.requests[1:3]
    ]
    assert trace.model_calls[1].request["tools"] == provider.requests[2]["tools"]
    show_run(trace)
    shown = capsys.readouterr().out
    assert "(recorded: Tiny-1B)" in shown and "quantisation Q8, on Mock 1" in shown
    assert "In 2 of 3 runs, it looks something up. This is the first of those." in shown
    assert open_run(save_run(trace, tmp_path / "a.json")).origin == trace.origin
    assert KEY not in (tmp_path / "recordings" / "weekend.jsonl").read_text(encoding="utf-8")
    assert recorded("weekend/3", folder="recordings").origin.chosen == "Run 3 of 3."
    for name, says in [
        ("weekend/flies", "no run of weekend, among 3, in which it flies"),
        ("weekend/4", "looks, flies, 1 to 3"),
        ("../a", "There are: weekend"),
    ]:
        with pytest.raises(ValueError, match=says):
            recorded(name, folder="recordings")


def test_it_goes_on_where_it_stopped(provider, loopbook):
    provider.says("One.", failure(401, "Bad key."))
    stopped = loopbook("record", "weekend")
    assert stopped.exit_code == 2 and "The finished runs are kept" in stopped.output
    provider.says("Later.")
    assert loopbook("record", "weekend").exit_code == loopbook("record", "weekend").exit_code == 0
    assert [request["seed"] for request in provider.requests] == [2, 3]
    assert recorded("weekend", folder="recordings").model_calls[0].reply["content"] == "One."


def test_a_run_is_made_again_once_the_code_asks_something_else(provider, loopbook, monkeypatch):
    loopbook("record", "weekend")
    monkeypatch.setattr("course.OUTING", "Another task.")
    loopbook("record", "weekend")
    assert len(provider.seen) == 6
    assert recorded("weekend", folder="recordings").model_calls[0].text == "Another task."


def test_two_models_runs_are_never_mixed(provider, loopbook, monkeypatch):
    loopbook("record", "weekend")
    monkeypatch.setenv("LLM_MODEL", "other")
    refused = loopbook("record", "weekend", "--model", "tiny")
    assert (
        refused.exit_code == 2 and "LLM_MODEL 'tiny'" in refused.output and len(provider.seen) == 3
    )


def test_the_settings_are_those_that_the_server_took(provider, loopbook, monkeypatch):
    monkeypatch.setenv("LLM_EXTRA", '{"temperature": 1}')
    provider.says(
        lambda request: failure(400, "Unknown field: seed") if "seed" in request else "Hi."
    )
    loopbook("record", "weekend")
    assert recorded("weekend", folder="recordings").origin.settings == {
        "temperature": 1,
        "max_tokens": 700,
    }


def test_a_benchmark_comes_back_as_trials(provider, loopbook, capsys):
    provider.says(lambda request: f"It is {make_tasks()[0].answer + request['seed'] - 1}.")
    assert loopbook("record", "patterns").exit_code == 0
    trials = recorded("patterns/Loop", folder="recordings")
    assert [(one.task, one.correct, one.calls) for one in trials] == [
        (make_tasks()[0], ok, 1) for ok in (True, False)
    ]
    assert len(recorded("patterns", folder="recordings")) == 10
    show_scores({"Loop": trials})
    assert capsys.readouterr().out.startswith(
        "Recorded model: tiny (1 task, 2 trials)\ntiny, quantisation unknown"
    )


def test_a_damaged_file_is_named_and_left_alone(provider, loopbook, tmp_path):
    loopbook("record", "weekend")
    file = tmp_path / "recordings" / "weekend.jsonl"
    file.write_bytes(cut := file.read_bytes()[:-50])
    result = loopbook("record", "weekend")
    assert result.exit_code == 2 and "weekend.jsonl is damaged" in result.output
    assert file.read_bytes() == cut
