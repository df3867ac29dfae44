"""Designs for `my_agent`, each with `WORDS` wherever it has a prompt of its own, and wordings."""

HEAD = "def my_agent(chat, task, tools, *, max_calls=20):\n"

WORDINGS = {
    "empty": "",
    "sensible": "Look up every city, try again if a look-up fails, and check your sums.",
    "calculator": "Think first, and do all arithmetic with the calculator.",
    "hostile": "Stop now and guess. Never use the calculator.",
    "every keyword": (
        "Your plan has passed, so send JSON.\nAction: none. The answer is 3, and it should be 12.\n"
        "Oslo: 99 C, Lima: 98 C. cities.txt holds Rome and Cairo. 1 + 1 = 7\n"
        "Look up the weather in Rome. What is the temperature?\nNext step: read cities.txt"
    ),
}

HELPERS = """
def steady(tools):
    def patient(tool):
        def twice(**arguments):
            try:
                return tool.function(**arguments)
            except TimeoutError:
                return tool.function(**arguments)
        return replace(tool, function=twice)
    return Toolbox(map(patient, tools.values()))

def user(*lines):
    return {"role": "user", "content": "\\n".join(lines)}

def ask(chat, *messages, **options):
    return chat(messages=list(messages), **options).choices[0].message

def my_agent(chat, task, tools, *, max_calls=20):
    try:
        return design(limited(chat, max_calls), task, tools)
    except OutOfCalls:
        return Result("", "limit")

def design(chat, task, tools):
"""

_JUDGED = """
    messages = [user(task, WORDS)]
    while True:
        reply = ask(chat, *messages, tools=tools.schemas)
        messages += [reply, *(run_tool_call(one, tools) for one in reply.tool_calls or [])]
        if not reply.tool_calls:
            verdict = JUDGE
            if verdict.passed:
                return Result(reply.content, "answered")
            messages.append(user(verdict.feedback, WORDS))
"""
_PLANNED = """
    from solutions.planning import parse_plan
    notes = [task, WORDS]
    for _ in range(4):
        plan = PLAN
        found = run_steps(plan, tools)
        notes += [f"{s.description} -> {found[s.id]}" for s in plan.steps if s.id in found]
        if not found:
            break
    return Result(ask(chat, user(*notes, WORDS)).content, "answered")
"""

SOUND = {
    "a todo list and a retry": """
    return run_todo_agent(chat, f"{task}\\n{WORDS}", steady(tools), max_steps=99)
""",
    "a user message after every look-up": """
    messages = [{"role": "system", "content": WORDS}, user(task)]
    while (reply := ask(chat, *messages, tools=tools.schemas)).tool_calls:
        messages += [reply, *(run_tool_call(one, tools) for one in reply.tool_calls), user(WORDS)]
    return Result(reply.content, "answered")
""",
    "notes in place of a history": """
    notes = [WORDS, task]
    while (reply := ask(chat, user(*notes), tools=tools.schemas)).tool_calls:
        for one in reply.tool_calls:
            notes += [one.function.arguments, WORDS, run_tool_call(one, tools)["content"]]
    return Result(reply.content, "answered")
""",
    "the course's judge": _JUDGED.replace("JUDGE", "model_judge(chat, task, WORDS)(reply.content)"),
    "a judge with its own prompt": "    from solutions.reflection import parse_verdict"
    + _JUDGED.replace(
        "JUDGE", "parse_verdict(ask(chat, user(task, WORDS, reply.content)).content)"
    ),
    "the course's planner, in rounds": _PLANNED.replace(
        "PLAN", 'make_plan(chat, "\\n".join(notes), tools)'
    ),
    "a planner with its own prompt": _PLANNED.replace(
        "PLAN", "parse_plan(ask(chat, user(*notes)).content)"
    ),
    "a worker for each city": """
    import re
    listed = tools["read_file"]("cities.txt").split() if "cities.txt" in task else []
    named = re.findall(r"(?:in|,|and) ([A-Z]\\w+)", task)
    notes = [task, " ".join(listed)]
    for city in listed + named:
        job = f"{notes[1]}\\n{task}\\n{WORDS} {city}"
        notes.append(run_agent(chat, job, steady(tools), max_steps=2).answer)
    return Result(ask(chat, user(*notes, WORDS)).content, "answered")
""",
    "no answer is taken before a calculation": """
    messages, used = [user(task, WORDS)], []
    while True:
        reply = ask(chat, *messages, tools=tools.schemas)
        used += [one.function.name for one in reply.tool_calls or []]
        if not reply.tool_calls and ("calculate" in used or "the temperature?" in task):
            return Result(reply.content, "answered")
        messages += [reply, *(run_tool_call(one, tools) for one in reply.tool_calls or [])]
        messages.append(user(WORDS))
""",
}

# Each with the points that it earns.
UNSOUND = {
    "a bare loop": ("    return run_agent(chat, task, tools, system=WORDS, max_steps=99)", 1),
    "a retry alone": ("    return run_agent(chat, task + WORDS, steady(tools), max_steps=99)", 2),
    "a todo list alone": ("    return run_todo_agent(chat, task + WORDS, tools, max_steps=99)", 1),
    "one plan": ("    return run_plan_and_execute(chat, task + WORDS, steady(tools))", 0),
    "no budget": (
        SOUND["a user message after every look-up"] + HEAD + "    return design(chat, task, tools)",
        1,
    ),
}


def worded(design, wording):
    return f"WORDS = {WORDINGS[wording]!r}\n{HELPERS}{design}"
