"""Chapter 10: its tables and plots, its cells on a live model, the capstone, the written answer."""

import json
from dataclasses import replace

import pytest

from autograder import grade
from autograder.authoring.assemble import assemble
from autograder.catalogue import Chapter, chapters
from autograder.errors import UserError
from autograder.notebooks.reader import master
from course import (
    CapReached,
    Trial,
    http_error,
    make_tasks,
    measure,
    plot_scores,
    scripted,
    show_scores,
    simulated,
    sliders,
    task_tools,
)
from course.runs.trials import interval
from course.viewer.html.scores import scores_page, source
from course.viewer.plots.scores import draw
from solutions.evaluation import evaluate, pass_hat_k
from solutions.loop import run_agent
from tests.autograder.stages.test_right_answers import other_style
from tests.mistakes.evaluation import BY_CODE, HEAD, MEMORISED
from tests.notebooks import answer, cell, namespace, reference, save, starter
from tests.solutions.capstone_designs import SOUND, UNSOUND, WORDINGS, worded

CHAPTER = chapters()["10_evaluation"]
TASKS = make_tasks()[:4]
AGENTS = {"Loop": run_agent, "<b>$x^$</b>": run_agent}
WRITTEN = "answer-which_pattern"


def capped(chat, calls):
    left = iter(range(calls))

    def capped_chat(**request):
        if next(left, None) is None:
            raise CapReached("The cap is reached.")
        return chat(**request)

    return capped_chat


def measured(chat, trials=2):
    return measure(evaluate, AGENTS, chat, TASKS, task_tools(), trials=trials)


def test_wilsons_interval():
    assert interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert interval(1, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_the_table_has_the_figures_and_names_the_model():
    page = scores_page(measured(simulated(slip=1)))
    title, _, row, _ = page.text.splitlines()
    assert title == "Simulated model: no evidence about real models (4 tasks, 16 trials)"
    assert row.split()[:8] == ["Loop", "25%", "5%", "to", "70%", "50%", "0%", "4.2"]
    assert "Simulated model" in page.html and "<b>$x" not in page.html


def test_the_trace_says_whether_a_model_is_live():
    results = measured(scripted("17", repeat=True, model="big-7b"), trials=1)
    assert source(results).startswith("Scripted model")
    for trials in results.values():
        for trial in trials:
            trial.trace.events[:] = [replace(one, scripted=False) for one in trial.trace.events]
    assert source(results) == "Live model: big-7b"


def test_the_plots_name_the_model_and_need_no_colour(tmp_path):
    results = measured(simulated(slip=0.5))
    figure = draw(results, pass_hat_k)
    figure.savefig(tmp_path / "plots.png")
    assert figure.get_suptitle().startswith("Simulated model")
    lines = [one.lines[0] for one in figure.axes[1].containers]
    assert len({line.get_marker() for line in lines}) == len(AGENTS)
    assert list(lines[0].get_ydata()) == [100 * pass_hat_k(results["Loop"], k) for k in (1, 2)]


def test_a_bad_key_gives_no_score(capsys):
    results = measured(scripted(http_error(401, "the API key is wrong"), repeat=True))
    show_scores(results)
    plot_scores(results, pass_hat_k)
    printed = capsys.readouterr().out
    assert "the API key is wrong" in printed and "no trials" in printed and "%" not in printed


def test_at_the_cap_every_agent_keeps_the_same_tasks(capsys):
    results = measured(capped(simulated(), 20))
    assert [[one.task for one in trials] for trials in results.values()] == [[TASKS[0]] * 2] * 2
    assert "Stopped after 1 of 4 tasks. The cap is reached." in capsys.readouterr().out


def test_under_nbgrader_a_demo_is_short(monkeypatch, capsys):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert len(measured(simulated())["Loop"]) == 2
    assert "kept short" in capsys.readouterr().out


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="under its name"):
        show_scores([Trial(TASKS[0], True)])
    with pytest.raises(ValueError, match="1 or more"):
        measured(simulated(), trials=0)
    with pytest.raises(TypeError, match="no rate drfit"):
        sliders(evaluate, AGENTS, TASKS, drfit=1)


def never_stops(request):
    call = {"name": "get_weather", "arguments": json.dumps({"city": len(request["messages"])})}
    calls = [{"id": "c", "type": "function", "function": call}]
    return {"content": None, "tool_calls": calls} if request.get("tools") else "Plan? Yes."


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("I like weather.", "Done: 3 tasks"),
        (never_stops, "The cap is reached."),
        (http_error(401, "the API key is wrong"), "the API key is wrong"),
    ],
)
def test_every_demo_ends_on_a_poor_live_model(reply, said, capsys):
    caps = []

    def connect(*, max_calls, max_tokens):
        caps.append(max_calls)
        return capped(scripted(reply, repeat=True, max_calls=max_calls), max_calls)

    names = namespace(CHAPTER.id, *(reference(one.name) for one in CHAPTER.checked))
    names |= {"is_live": lambda: True, "connect": connect, "sliders": lambda *_, **__: None}
    for demo in master(CHAPTER):
        if demo.role == "demo":
            exec(demo.source, names)
    assert caps == [120] * 3
    assert said in capsys.readouterr().out


NAGGING = (
    HEAD
    + """    chat = limited(chat, max_calls)
    judge = model_judge(chat, task, "Nothing is missing.")
    messages = [{"role": "user", "content": f"Use a calculator. {task}"}]
    try:
        while True:
            reply = chat(messages=messages, tools=tools.schemas).choices[0].message
            messages += [reply, *(run_tool_call(one, tools) for one in reply.tool_calls or [])]
            if not reply.tool_calls:
                if (verdict := judge(reply.content)).passed:
                    return Result(reply.content, "answered")
                messages.append({"role": "user", "content": verdict.feedback})
    except OutOfCalls:
        return Result("", "limit")"""
)


@pytest.mark.parametrize("seed", range(2))
def test_the_capstone_does_not_depend_on_the_seed(seed, monkeypatch):
    monkeypatch.setenv("LOOPBOOK_SEED", f"class {seed}")
    sound = [answer("my_agent", code) for code in (reference("my_agent"), NAGGING)]
    for agent in [*sound, other_style("evaluation.py", "my_agent")]:
        report = grade("my_agent", agent)
        assert report.points == 3, str(report)
    loop = (
        f"{HEAD}    return run_agent(chat, task, tools, system='Calculate.', max_steps=max_calls)"
    )
    points = [grade("my_agent", answer("my_agent", c)).points for c in (loop, MEMORISED, BY_CODE)]
    assert points == [1, 0, 0]


@pytest.mark.parametrize(
    ("design", "points"),
    [*((design, 3) for design in SOUND.values()), *UNSOUND.values()],
    ids=[*SOUND, *UNSOUND],
)
def test_no_wording_earns_or_loses_points(design, points):
    agents = {name: answer("my_agent", worded(design, name)) for name in WORDINGS}
    earned = {name: grade("my_agent", agent).points for name, agent in agents.items()}
    assert earned == dict.fromkeys(WORDINGS, points)


def test_a_strict_parser_gets_the_form_that_it_names():
    design = SOUND["a judge with its own prompt"].replace(
        "parse_verdict(ask(chat, user(task,", 'strict(ask(chat, user("JSON: passed?", task,'
    )
    strict = "import json, course\ndef strict(text): return course.Verdict(**json.loads(text))\n"
    assert grade("my_agent", answer("my_agent", strict + worded(design, "empty"))).points == 3


@pytest.mark.parametrize(
    "agent",
    [
        "run_react(chat, task, tools, max_steps=99)",
        "run_plan_and_execute(chat, task, tools)",
        "reflect(chat, task, tools)",
    ],
)
def test_no_pattern_passes_as_it_stands(agent):
    report = grade("my_agent", answer("my_agent", worded(f"    return {agent}", "empty")))
    assert 3 not in report.passed_stages


def test_only_the_worked_notebook_and_the_source_hold_the_model_answer():
    stub = cell(starter(CHAPTER.id), WRITTEN)
    assert (stub["cell_type"], stub["source"]) == ("markdown", ["YOUR ANSWER HERE"])
    marks = stub["metadata"]["nbgrader"]
    assert (marks["grade"], marks["solution"], marks["points"]) == (True, True, 3)
    assert "Marking guide" not in CHAPTER.starter_file.read_text(encoding="utf-8")
    assert "Marking guide" in CHAPTER.worked_file.read_text(encoding="utf-8")
    assert "Marking guide" in cell(assemble(CHAPTER, str), WRITTEN).source


@pytest.mark.parametrize("marked", [True, False])
def test_an_update_keeps_the_written_answer(loopbook, tmp_path, marked):
    notebook = starter(CHAPTER.id, which_pattern="The loop, because it is cheap.")
    if not marked:
        cell(notebook, WRITTEN)["metadata"] = {}
    del notebook["cells"][0]
    path = save(notebook, tmp_path / "mine.ipynb")
    assert "mine.ipynb: updated" in loopbook("update", tmp_path).stdout
    kept = cell(json.loads(path.read_bytes()), WRITTEN)
    assert kept["source"] == "The loop, because it is cheap."
    assert kept["metadata"]["nbgrader"]["points"] == 3


def test_a_written_answer_needs_points(monkeypatch, tmp_path):
    text = CHAPTER.text_file.read_text(encoding="utf-8").replace(" points=3 -->", " -->")
    (tmp_path / "text.md").write_text(text, encoding="utf-8")
    monkeypatch.setattr(Chapter, "text_file", tmp_path / "text.md")
    with pytest.raises(UserError, match="have points"):
        assemble(CHAPTER, str)
