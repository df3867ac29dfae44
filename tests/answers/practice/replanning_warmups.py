"""Chapter 06's warm-ups, and graded answers that are built on them as the statements suggest."""


def warmup_next_wave(plan, placed):
    waiting = [step for step in plan.steps if step.id not in placed]
    return [step.id for step in waiting if all(n in placed for n in needs(step, plan))]


def schedule(plan):
    waves, placed = [], set()
    while len(placed) < len(plan.steps):
        wave = warmup_next_wave(plan, placed)
        if not wave:
            raise ValueError("The plan has a cycle, a missing step, or an id that is used twice.")
        waves.append(wave)
        placed.update(wave)
    return waves


def warmup_run_step(step, tools, progress, retries):
    while progress.states[step.id] != "done" and retries >= 0:
        retries -= 1
        progress.mark(step, "running")
        progress.mark(step, *try_step(step, tools))
    return progress.states[step.id]


def warmup_must_skip(step, progress):
    for number in needs(progress.steps[step.id], progress.plan):
        if progress.states[number] in ("failed", "skipped"):
            return True
    return False


def run_graph(plan, tools, *, retries=1, max_workers=8, on_state=None):
    progress = Progress(plan, on_state)

    def work(step):
        warmup_run_step(step, tools, progress, retries)

    first = {}
    for wave in schedule(plan):
        jobs, repeats = [], []
        for number in wave:
            step = fill(progress.steps[number], progress.results)
            if warmup_must_skip(step, progress):
                progress.mark(step, "skipped")
            elif call_key(step) in first:
                repeats.append(step)
            else:
                first[call_key(step)] = number
                jobs.append(step)
        with ThreadPoolExecutor(max_workers) as pool:
            list(pool.map(work, jobs))
        for step in repeats:
            twin = first[call_key(step)]
            progress.mark(step, progress.states[twin], progress.results[twin])
    return progress


def warmup_ask_planner(chat, task, tools, progress, calls_left):
    history = replan_messages(task, tools, progress)
    for used in range(1, calls_left + 1):
        reply = chat(messages=history).choices[0].message
        try:
            decision = parse_decision(reply.content or "", tools, progress)
        except ValueError as error:
            if reply.content:
                history += [{"role": "assistant", "content": reply.content}]
            history += [{"role": "user", "content": f"That did not work: {error}"}]
        else:
            return decision, calls_left - used
    return None, 0


def warmup_act_on(decision, progress):
    if not decision:
        return PlanResult("", "limit", progress.plan, progress.results)
    elif decision.action in ("revise", "finish"):
        progress.revise(decision.steps)
    elif decision.action == "abort":
        progress.revise([])
        return PlanResult(decision.reason, "aborted", progress.plan, dict(progress.results))


def run_replanning(
    chat,
    task,
    tools,
    *,
    flag=lambda step, result: False,
    irreversible=(),
    person=nobody,
    max_replans=5,
    on_state=None,
):
    try:
        plan = make_plan(chat, task, tools)
    except ValueError:
        return PlanResult("", "failed")
    progress = Progress(plan, on_state)
    finished, calls_left = {}, max_replans
    while progress.pending:
        step = fill(progress.pending[0], progress.results)
        if warmup_must_skip(step, progress):
            progress.mark(step, "skipped")
            continue
        if call_key(step) in finished:
            progress.mark(step, "done", finished[call_key(step)])
            continue
        decision = person(step) if step.tool in irreversible else Decision("continue")
        if decision.action == "continue":
            if warmup_run_step(step, tools, progress, 0) == "done":
                finished[call_key(step)] = progress.results[step.id]
                if not flag(step, progress.results[step.id]):
                    continue
            decision, calls_left = warmup_ask_planner(chat, task, tools, progress, calls_left)
        ending = warmup_act_on(decision, progress)
        if ending is not None:
            return ending
    return write_answer(chat, task, progress)
