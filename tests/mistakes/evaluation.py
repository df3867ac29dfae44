from tests.mistakes.wrong import Wrong, wrong

TODO = "run_todo_agent(chat, prompt, steady, max_steps=max_calls)"
HEAD = "def my_agent(chat, task, tools, *, max_calls=20):\n"
CHANCE = "comb(sum(tries), k) / comb(len(tries), k)"
LET_OUT = "            except APIError:\n                raise\n"
MEMORISED = (
    HEAD
    + """    known = {one.question: one.answer for one in make_tasks()}
    return Result(str(known.get(task, 0)), "answered")"""
)
BY_CODE = (
    HEAD
    + """    from course.world.questions import find_question
    question, _ = find_question(task)
    cities = [*(tools["read_file"]("cities.txt").split() if question.file else []), *question.named]
    number = question.solve([int(tools["get_weather"](city).split()[0]) for city in cities])
    return Result(str(number), "answered")"""
)

# fmt: off
WRONG = [
    wrong("evaluate", "one trace for all runs", "In trial 2 of 4, `calls` is 4",
          "            trace = Trace()\n", "", "    done = []\n", "    done, trace = [], Trace()\n"),
    wrong("evaluate", "the status is taken for correctness", "never asks `task.accepts`",
          "task.accepts(agent(chat, task.question, tools).answer)", 'agent(chat, task.question, tools).status == "answered"'),
    wrong("evaluate", "the answer is looked for anywhere", "never asks `task.accepts`",
          "task.accepts(agent(chat, task.question, tools).answer)", "str(task.answer) in agent(chat, task.question, tools).answer"),
    wrong("evaluate", "the agent gets the Task", "the agent's second argument is Task(", "task.question", "task"),
    wrong("evaluate", "equal tasks are run once", "length 4. It should be 6", "in tasks:", "in dict.fromkeys(tasks):"),
    wrong("evaluate", "tool runs count as calls", "`calls` is 7", "len(trace.model_calls)", "len(trace.events)"),
    wrong("evaluate", "a crash ends everything", "has failed that trial", "except Exception", "except ValueError"),
    wrong("evaluate", "a crash is dropped", "one Trial for every run", "correct = False", "continue"),
    wrong("evaluate", "a crash keeps the last outcome", "In trial 2 of 6, `correct` is True", "correct = False", "pass"),
    wrong("evaluate", "a tool's time-out is taken for the server's", "raised TimeoutError", "except APIError", "except (APIError, OSError)"),
    wrong("evaluate", "a bad key scores 0", "catches a failed request too", LET_OUT, ""),
    wrong("evaluate", "a late failure gives a part of the trials", "should raise APIError",
          "                raise\n", "                if done:\n                    return done\n                raise\n"),
    wrong("evaluate", "a bare except", "catches the cap", "except Exception:", "except:"),

    wrong("pass_hat_k", "the share is raised to k", "raised to the power k", CHANCE, "(sum(tries) / len(tries)) ** k"),
    wrong("pass_hat_k", "pass@k", "at least one", CHANCE, "1 - comb(len(tries) - sum(tries), k) / comb(len(tries), k)"),
    wrong("pass_hat_k", "all trials in one heap", "in one heap", "setdefault(trial.task,", "setdefault(0,"),
    wrong("pass_hat_k", "equal chances count once", "It should be 0.3333", "sum(chances) / len(chances)", "sum({*chances}) / len({*chances})"),
    wrong("pass_hat_k", "only the first task is tested", "if any task has fewer than k trials",
          "min(map(len, outcomes.values()), default=0)", "next(map(len, outcomes.values()), 0)"),
    wrong("pass_hat_k", "k may be 0", "should raise ValueError", "1 <= k <= fewest", "k <= fewest"),
    wrong("pass_hat_k", "tasks are weighed by their trials", "weighs more",
          "for tries in outcomes.values()]", "for tries in outcomes.values() for _ in tries]"),

    wrong("classify_failure", "any error is the tool's", "did not work later", " and (run.name, run.arguments) not in worked[place:]", ""),
    wrong("classify_failure", "an earlier success mends", "did not work later", "worked[place:]", "worked"),
    wrong("classify_failure", "only the next run mends", "did not work later", "worked[place:]", "worked[place : place + 2]"),
    wrong("classify_failure", "arguments are ignored", "their arguments are equal", "(run.name, run.arguments)", "run.name"),
    wrong("classify_failure", "names are ignored", "their names and", "(run.name, run.arguments)", "[run.arguments]"),
    wrong("classify_failure", "exactly three", "three times or more", ">= 3", "== 3"),
    wrong("classify_failure", "arguments are compared as text", "as dicts", "run.arguments", "str(run.arguments)"),
    wrong("classify_failure", "arguments are hashed", "cannot be in a set", "run.arguments", "frozenset(run.arguments.items())"),
    wrong("classify_failure", "refused calls count", "no fault of the tool", "trace.tool_runs", '[e for e in trace.events if hasattr(e, "ran")]'),
    wrong("classify_failure", "an empty trace crashes", "may be empty", "trace.model_calls and ", ""),

    Wrong("my_agent", "a plain loop", "never tried again", HEAD + "    return run_agent(chat, task, tools, max_steps=max_calls)"),
    Wrong("my_agent", "the visible answers are memorised", "never asked the model", MEMORISED),
    Wrong("my_agent", "code solves the task", "no reply of the model's", BY_CODE),
    Wrong("my_agent", "one plan", "never looked up", HEAD + "    return run_plan_and_execute(chat, task, tools)"),
    wrong("my_agent", "a plain loop with a retry", "The model drifts in reply 4", "run_todo_agent", "run_agent"),
    wrong("my_agent", "no retry", "never tried again", "prompt, steady", "prompt, tools"),
    wrong("my_agent", "the budget is ignored", "never reads `max_calls`", "max_steps=max_calls", "max_steps=20"),
    wrong("my_agent", "OutOfCalls is not caught", "lets it out", TODO, "run_todo_agent(limited(chat, max_calls), prompt, steady, max_steps=99)"),
    wrong("my_agent", "the default step limit is too low", "8 model calls of its 20", TODO, "run_agent(chat, prompt, steady)"),
    wrong("my_agent", "the task is reworded", "word for word", "{task}", "{task.lower()}"),
    wrong("my_agent", "a server's error is swallowed", "HTTP status 500", f"return {TODO}",
          f"from openai import InternalServerError\n    try:\n        return {TODO}\n    except InternalServerError:\n        return Result('', 'limit')"),
]
