"""What the hybrids promise beyond their stages."""

import pytest

from autograder import grade
from course import (
    HybridResult,
    Plan,
    PromptResult,
    Step,
    Toolbox,
    Trace,
    WorkflowResult,
    call,
    get_weather,
    scripted,
)
from solutions.hybrids import job_of, refine_prompt, run_hybrid
from solutions.reflection import model_judge


def last_job(*arguments):
    steps = [Step(id=n, description="Go", tool="t", args=args) for n, args in arguments]
    return job_of(steps[-1], Plan(steps=steps))


def test_a_job_is_the_same_under_other_ids_and_another_order_of_keys():
    first = last_job((1, {"a": "Oslo"}), (2, {"a": "#1", "b": 2}))
    assert first == last_job((7, {"a": "Oslo"}), (9, {"b": 2, "a": "#7"}))


def test_one_placeholder_for_two_results_makes_two_jobs():
    oslo, lima = (last_job((1, {"a": city}), (2, {"a": "#1"})) for city in ("Oslo", "Lima"))
    assert oslo != lima


@pytest.mark.parametrize("budget", range(13))
def test_the_budget_holds_wherever_it_runs_out(budget):
    first = "No.", '["Look"]', call("get_weather", city="Oslo"), "Cold.", "Draft 1", "Hm."
    second = '{"passed": false}', "No.", '["Look"]', "Draft 2", '{"passed": true}'
    with Trace() as trace:
        result = run_hybrid(
            scripted(*first, *second),
            "Oslo?",
            Toolbox([get_weather]),
            lambda chat, context: model_judge(chat, context, "It is true."),
            max_calls=budget,
        )
    assert len(trace.model_calls) == min(budget, 11)
    assert len(trace.tool_runs) == (budget >= 3)
    assert result.status == ("answered" if budget >= 11 else "limit")


def test_no_judges_is_an_error_and_not_a_pass():
    with pytest.raises(ValueError, match="at least one judge"):
        refine_prompt(scripted(), "Translate.", "A poem.", {})


class Anything:
    def __eq__(self, other):
        return True


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("run_workflow", WorkflowResult(Anything(), Anything(), Anything())),
        ("review_plan", Plan.model_construct(steps=Anything())),
        ("refine_prompt", PromptResult("", Anything(), Anything(), Anything())),
        ("run_hybrid", HybridResult("", Anything(), Anything())),
    ],
)
def test_a_result_that_equals_everything_earns_nothing(name, result):
    assert grade(name, lambda *arguments, **options: result).points == 0
