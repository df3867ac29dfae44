"""The rules of `run_hybrid`, and scripts that know which part should ask for each reply."""

import json
import re
from typing import NamedTuple

from autograder.checking.expect import Mismatch, expect, expect_equal, expect_sent, offered, shown
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch09_hybrids.shared import planned
from course import scripted
from course.support.text import count
from solutions.hybrids import job_of
from solutions.planning import ANSWER_NOW, PLANNER, parse_plan
from solutions.react import THINK_ALOUD
from solutions.reflection import model_judge

PLANS, ACTS, WRITES, JUDGES = "the planner", "a step's agent", "the writer", "the judge"
CRITERIA = "It leaves out nothing that the traveller asked for."
PASSES = '{"passed": true, "score": 9}'

EACH_STEP = Rule("For each step whose job is not in `done`")
WITH_TOOLS = Rule(
    EACH_STEP.words,
    Cause(
        "`run_react` always sends `tools=`, so the `chat` that you gave it dropped them. A wrapper "
        "has to pass on all of `**request`.",
        Wrote(r"run_react\("),
        lambda seen: seen.trace.model_calls[seen.error.at - 1].text.startswith(THINK_ALOUD),
    ),
)
ONE_DRAFT = Rule("One call, without `tools=`, writes a draft")
A_JUDGE = Rule("`make_judge(chat, context)` makes a judge ... Call that judge with the draft")
PASSED = Rule("A draft that passes is the answer")
NEW_ROUND = Rule("A draft that passes is the answer ... If it fails, begin a new round")
ALL_TOLD = Rule("Each round has four parts. Every one of them is told")
FEEDBACK = Rule("A draft that passes is the answer ... the planner and the writer see the feedback")
CONCLUSIONS = Rule("where `done` maps each finished job")
BUDGET = Rule(
    "Make at most `max_calls` model calls in all ... When one more is needed",
    Cause(
        "You gave `make_judge` the caller's own `chat`, so your count cannot see the judge's "
        "calls. Give it the one that you wrapped.",
        lambda seen: seen.got > seen.wanted and asker(seen.trace, seen.wanted + 1) == JUDGES,
        lambda seen: seen.arguments[3].chats[-1] is seen.arguments[0],
    ),
    Cause(
        "Your writer wraps a `chat` that is wrapped already, so a draft counts twice. Wrap each "
        "model once.",
        lambda seen: seen.got < seen.wanted,
        lambda seen: re.search(r"(?m)^chat = (\w+)\(chat\)\n\w+ = \1\(writer or chat\)", seen.code),
        Wrote(r"\(writer or chat\)"),
    ),
)
STEP_FAILS = Rule(
    "Each step's agent gets `max_steps`. If its status ... Drop the rest of that plan"
)
WHICH_FAILED = Rule("If its status is not `answered` ... the planner is told which job failed")
NO_PLAN_FAILS = Rule("If `make_plan` raises `ValueError`")
AS_IT_STANDS = Rule("return `done` as it stands")
BEST_DRAFT = Rule("return `done` as it stands. The answer is the judged draft")
NOTHING_KEPT = Rule("HTTP errors pass through")
BY_JOB = Rule("For each step whose job is not in `done` ... Go by `job_of` alone. Plans reuse ids")
NO_TEXT = Rule("A draft whose content is `None`")


class Turn(NamedTuple):
    """A reply, the part that should ask for it, and the rule that is broken if another does."""

    part: str
    reply: object
    rule: Rule


def plan(*jobs, ids=None, rule=NEW_ROUND):
    return [Turn(PLANS, planned(*jobs, ids=ids), rule)]


def no_plan(reply, tries=1, rule=NEW_ROUND):
    return [Turn(PLANS, reply, rule)] * tries


def agent(*replies, rule=EACH_STEP):
    return [Turn(ACTS, reply, rule) for reply in replies]


def draft(text, rule=ONE_DRAFT):
    return [Turn(WRITES, text, rule)]


def verdict(*replies):
    return [Turn(JUDGES, reply, A_JUDGE) for reply in replies]


def marked(passed, score, feedback="Something is missing."):
    """A model's verdict."""
    return json.dumps({"passed": passed, "score": score, "feedback": feedback})


class JudgeMaker:
    """A `make_judge` that keeps what it is given. It gives `judge`, or else a model's judge."""

    def __init__(self, judge=None):
        self.judge, self.chats, self.contexts = judge, [], []

    def __call__(self, chat, context):
        with A_JUDGE:
            expect(
                isinstance(context, str), f"make_judge was given {shown(context)} as its context."
            )
        self.chats.append(chat)
        self.contexts.append(context)
        return self.judge or model_judge(chat, context, CRITERIA)


def asker(trace, number):
    """The part that sent request `number`, if one of the course's own prompts shows that."""
    text = trace.model_calls[number - 1].text
    signs = {ACTS: THINK_ALOUD, JUDGES: CRITERIA, PLANS: PLANNER, WRITES: ANSWER_NOW}
    return next((part for part, sign in signs.items() if sign in text), None)


def expect_turns(trace, turns, steps):
    """Each request so far is the right part's. `steps` is the rule for which steps are run."""
    for number, turn in enumerate(turns[: len(trace.model_calls)], 1):
        found, has_tools = asker(trace, number), bool(offered(trace, number))
        if found and found != turn.part and not (turn.part == ACTS and has_tools):
            is_about_steps = turn.rule in (EACH_STEP, ONE_DRAFT) and ACTS in (found, turn.part)
            happened = f"Request {number} comes from {found}. It should come from {turn.part}."
            rule = steps if is_about_steps else turn.rule
            rule = Rule("Get a plan with `make_plan`") if number == 1 else rule
        elif turn.part == ACTS and not has_tools:
            happened = f"Request {number} should come from {ACTS}, but offers no tools."
            rule = WITH_TOOLS if found else steps if turn.rule is EACH_STEP else turn.rule
        elif turn.part != ACTS and has_tools:
            happened = f"Request {number} should come from {turn.part}, but offers tools."
            rule = turn.rule
        else:
            continue
        with rule:
            raise Mismatch(happened, at=number)


def run_script(run_hybrid, tools, trace, *parts, task, judge, steps, stops_at=None, **options):
    """Runs the parts' turns, and sees that each is asked for, up to `stops_at` and no further."""
    turns = [turn for part in parts for turn in part]
    wanted = len(turns) if stops_at is None else stops_at
    # With replies to spare, a run that strays is not cut short before it can be explained.
    chat = scripted(*(turn.reply for turn in turns), PASSES, repeat=True)
    try:
        result = run_hybrid(chat, task, tools, JudgeMaker(judge), **options)
    except Exception:
        # Once a run has strayed, its parts are handed replies that were meant for others.
        expect_turns(trace, turns[:wanted], steps)
        raise
    expect_turns(trace, turns[:wanted], steps)
    made = len(trace.model_calls)
    if made > wanted:
        who = f", from {found}," if (found := asker(trace, wanted + 1)) else ""
        happened = f"Request {wanted + 1}{who} is one too many. The run should have been over."
        raise Mismatch(happened, at=wanted + 1, got=made, wanted=wanted)
    if made < wanted:
        did = f"stopped after {count(made, 'model call')}" if made else "never called the model"
        happened = f"Your code {did}, and returned the status {shown(result.status)}."
        happened += f"\nThere should be a request {made + 1}, from {turns[made].part}."
        error = Mismatch(happened, at=made, got=made, wanted=wanted)
        if result.status == "limit" or not made:
            raise error
        with turns[made].rule:
            raise error
    return result


def expect_done(result, *conclusions, rule=CONCLUSIONS):
    with rule:
        happened = f"result.done is {shown(result.done)}. It should be a dict."
        expect(isinstance(result.done, dict), happened)
        what = "The list of conclusions in result.done"
        expect_equal(what, [*result.done.values()], [*conclusions])


def expect_knows(trace, number, task, *conclusions):
    with ALL_TOLD:
        expect_sent(trace, number, "the task", task)
        expect_sent(trace, number, "every conclusion so far", *conclusions)


def expect_best(result, drafts, best):
    answer = result.answer
    if answer and answer in drafts and answer != drafts[best]:
        happened = f"The answer is draft {drafts.index(answer) + 1}. It should be draft {best + 1}."
        raise Mismatch(happened, got=answer, wanted=drafts[best])
    expect_equal("The answer", answer, drafts[best])


def jobs_of(*parts):
    """The jobs of these plans, each once."""
    plans = [parse_plan(turn.reply) for part in parts for turn in part]
    return list(dict.fromkeys(job_of(step, one) for one in plans for step in one.steps))
