import json
from collections import Counter
from fractions import Fraction
from itertools import product
from statistics import mean


def _one_trial(agent, chat, task, tools):
    answer = None
    try:
        with Trace(task.question) as trace:
            answer = agent(chat, task.question, tools).answer
    except Exception as error:
        if isinstance(error, APIError):
            raise
    return Trial(
        task=task,
        correct=answer is not None and task.accepts(answer),
        calls=len(trace.model_calls),
        tokens=trace.tokens,
        trace=trace,
    )


def evaluate(agent, chat, tasks, tools, *, trials=3):
    return [_one_trial(agent, chat, task, tools) for task, _ in product(tasks, range(trials))]


def pass_hat_k(trials, k):
    tried = Counter(t.task for t in trials)
    right = Counter(t.task for t in trials if t.correct)
    if not 1 <= k <= min(tried.values(), default=0):
        raise ValueError("k must be from 1 to the smallest number of trials of a task")
    return float(mean(Fraction(comb(right[t], k), comb(n, k)) for t, n in tried.items()))


class _Ledger:
    def __init__(self, runs):
        self.broken, self.worked = set(), Counter()
        for run in runs:
            key = run.name, json.dumps(run.arguments, sort_keys=True, default=str)
            if run.error is None:
                self.broken.discard(key)
                self.worked[key] += 1
            else:
                self.broken.add(key)


def classify_failure(trace):
    ledger = _Ledger(trace.tool_runs)
    cut_short = any(call.tool_calls for call in trace.model_calls[-1:])
    rules = {
        "tool": ledger.broken,
        "efficiency": cut_short or max(ledger.worked.values(), default=0) >= 3,
        "planning": True,
    }
    return next(kind for kind, fits in rules.items() if fits)


def my_agent(chat, task, tools, *, max_calls=20):
    """Plan, run, and replan until a plan holds no new look-up. Then answer with the calculator."""
    chat = limited(chat, max_calls)
    known = {}

    def brief():
        return "\n".join([task, "Known so far:", *known.values()])

    try:
        for _ in range(4):
            try:
                plan = make_plan(chat, brief(), tools)
            except ValueError:
                break
            results = run_steps(plan, tools)
            look_ups = [s for s in plan.steps if s.tool and s.tool != "calculate"]
            if not look_ups:
                break
            for step in look_ups:
                text = results[step.id]
                if text.startswith("Error"):
                    continue
                subject = " ".join(map(str, step.args.values()))
                if step.tool == "read_file":
                    known[subject] = f"{subject} holds {', '.join(text.splitlines())}"
                else:
                    known[subject] = f"{subject}: {text}"
        return run_agent(
            chat,
            brief(),
            tools,
            system="Do all arithmetic with the calculator.",
            max_steps=max_calls,
        )
    except OutOfCalls:
        return Result("", "limit")
