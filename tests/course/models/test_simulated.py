"""The task set and the simulated model."""

import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course import Task, Trace, make_tasks, simulated, task_tools
from course.models.reading import read
from course.models.simulated import NO_TASK
from course.world.questions import find_question
from solutions.evaluation import evaluate, reflect
from solutions.loop import run_agent
from solutions.planning import run_plan_and_execute, run_plan_and_solve
from solutions.react import run_react, run_text_react
from solutions.reflection import model_judge
from solutions.todo import run_todo_agent

TASKS = make_tasks()
LOOP = partial(run_agent, max_steps=20)
# Qingdao is at 15 C and Harbin at -6 C.
PAIR = TASKS[3]
FACTS = "Qingdao: 15 C, Harbin: -6 C"


def reply(chat, text, **options):
    return chat(messages=[{"role": "user", "content": text}], **options).choices[0].message


def outcomes(agent, chat, tasks=TASKS[:10], trials=1, **tools):
    return [t.correct for t in evaluate(agent, chat, tasks, task_tools(**tools), trials=trials)]


@given(st.integers())
def test_a_seed_gives_thirty_tasks_that_read_back(seed):
    tasks = make_tasks(seed)
    assert len(set(tasks)) == 30
    assert {task.steps for task in tasks} == set(range(1, 10))
    assert all(str(find_question(task.question)[0]) == task.question for task in tasks)


def test_another_seed_gives_mostly_other_tasks():
    assert make_tasks() == TASKS
    assert len(set(make_tasks(1)) - set(TASKS)) >= 20


@pytest.mark.parametrize(
    ("number", "text", "accepted"),
    [
        (37, "From -6 to 31: **37** degrees.", True),
        (37, "37.0", True),
        (37, "37.5", False),
        (37, "137", False),
        (37, "37, or 36", False),
        (-6, "It is \N{MINUS SIGN}6 °C", True),
        (6, "It is -6 C", False),
        (0, "", False),
        (1, "9" * 5000, False),
    ],
)
def test_the_last_number_decides(number, text, accepted):
    assert Task("?", number).accepts(text) is accepted


@pytest.mark.parametrize(
    "agent",
    [
        LOOP,
        partial(run_react, max_steps=20),
        partial(run_text_react, max_steps=20),
        run_plan_and_solve,
        reflect,
        run_todo_agent,
    ],
)
def test_without_faults_an_agent_is_always_right(agent):
    assert all(outcomes(agent, simulated()))


def test_a_plan_cannot_name_cities_that_it_has_not_seen():
    wanted = ["cities.txt" not in task.question for task in TASKS[:10]]
    assert outcomes(run_plan_and_execute, simulated()) == wanted


def test_an_agent_that_drops_context_does_worse():
    def forgetful(chat, task, tools):
        def last_exchange(messages, **options):
            return chat(messages=messages[:1] + messages[1:][-2:], **options)

        return LOOP(last_exchange, task, tools)

    assert outcomes(forgetful, simulated()) == [task.steps == 1 for task in TASKS[:10]]


def test_a_rate_is_the_share_of_mistakes():
    chat = simulated(slip=0.3)
    right = sum(PAIR.accepts(reply(chat, f"{PAIR.question} {FACTS}").content) for _ in range(300))
    assert 185 < right < 235


def test_the_seed_decides_the_dice():
    first, again, other = (outcomes(LOOP, simulated(slip=0.5, seed=n), trials=2) for n in (1, 1, 2))
    assert first == again != other


def test_each_fault_shows_in_the_trace():
    def run(outage=0, **rates):
        with Trace() as trace:
            result = LOOP(simulated(**rates), TASKS[4].question, task_tools(outage=outage))
        return result.status, [(one.arguments, bool(one.error)) for one in trace.tool_runs]

    assert len(run(drift=1)[1]) == 3
    assert run(garble=1) == ("limit", [])
    assert run(repeat=1) == ("limit", [({"city": "Qingdao"}, False)] * 20)
    assert [failed for _, failed in run(outage=1)[1]] == [True] * 7


def test_the_judge_reads_the_draft():
    judge = model_judge(simulated(), PAIR.question, "It is right.")
    assert judge(f"{FACTS}. The answer is 9.").passed
    assert "should be 9" in judge(f"{FACTS}. The answer is 8.").feedback
    assert "Harbin" in judge("Qingdao: 15 C. The answer is 15.").feedback
    assert model_judge(simulated(lenient=1), PAIR.question, "It is right.")("No.").passed


def test_prompts_in_other_words_work():
    chat, tools = simulated(), task_tools().schemas
    plan = reply(chat, f"I want a PLAN, as json, for this: {PAIR.question}").content
    assert [step["args"]["city"] for step in json.loads(plan)["steps"]] == ["Qingdao", "Harbin"]
    [asked] = reply(chat, f"Goal: {PAIR.question}\nYour step: Harbin", tools=tools).tool_calls
    assert json.loads(asked.function.arguments) == {"city": "Harbin"}
    notes = json.dumps({"Qingdao": "15 C, windy", "Harbin": "-6 °C"})
    assert PAIR.accepts(reply(chat, f"{notes}\n{PAIR.question}").content)
    verdict = reply(chat, f"{PAIR.question} Mine: {FACTS}, so 9 in all. JSON: has it passed?")
    assert json.loads(verdict.content)["passed"]
    assert reply(chat, "What is the capital of France?").content == NO_TASK


@pytest.mark.parametrize(
    "facts",
    ["It is 15 C in Qingdao and -6 °C in Harbin.", "Qingdao is 15°C, and in Harbin it is -6 C"],
)
def test_a_temperature_may_stand_on_either_side_of_its_city(facts):
    assert PAIR.accepts(reply(simulated(), f"{PAIR.question} {facts}").content)


@pytest.mark.parametrize(
    ("note", "used"),
    [
        ("15 + -6 = 9", True),
        ('calculate({"expression": "15 + -6"}) -> 9', True),
        (json.dumps({"arguments": {"expression": "15 + -6"}, "result": "9"}), True),
        ("Action: calculate[15 + -6]\nObservation: 9", True),
        ("115 + -6 = 9", False),
        ("15 + -6 + 0 = 9", False),
        ("0 + 15 + -6 = 9", False),
        ("Work out 15 + -6\nLima: 9 C", False),
    ],
)
def test_a_calculation_can_come_as_a_note(note, used):
    text = f"{PAIR.question} Use the calculator. {FACTS}\n{note}"
    assert PAIR.accepts(reply(simulated(slip=1), text).content) is used
    assert bool(reply(simulated(), text, tools=task_tools().schemas).tool_calls) is not used


@pytest.mark.parametrize(
    "note",
    [
        "cities.txt holds Suzhou, Oslo.\nRome: 20 C",
        "cities.txt holds Suzhou and Oslo. Rome was asked for too.",
        "read_file(cities.txt) -> Suzhou\nOslo\nRome: -2 C",
        "cities.txt: Suzhou, Oslo\nRome is 20 C",
        json.dumps({"cities.txt": "Suzhou\nOslo", "Rome": "20 C"}),
    ],
)
def test_the_list_in_a_note_ends_where_the_file_does(note):
    assert read({"messages": [{"role": "user", "content": note}]}).listed == ["Suzhou", "Oslo"]


WORDS = "Oslo|Lima|4 C|cities.txt|holds|step:|JSON|plan|passed|Action:|weather|calculate|\n|[|9"


@given(st.lists(st.sampled_from(WORDS.split("|"))), st.sampled_from(TASKS), st.booleans())
def test_any_prompt_gets_a_reply(words, task, offer):
    options = {"tools": task_tools().schemas} if offer else {}
    got = reply(simulated(slip=0.5, garble=0.5), " ".join([task.question, *words]), **options)
    assert got.content or got.tool_calls


@pytest.mark.parametrize("rate", [-0.1, 25, "0.2", None, float("nan")])
def test_a_rate_must_be_a_chance(rate):
    with pytest.raises(ValueError, match="drift is a chance from 0 to 1"):
        simulated(drift=rate)
    with pytest.raises(ValueError, match="outage is a chance from 0 to 1"):
        task_tools(outage=rate)
