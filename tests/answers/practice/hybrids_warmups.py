"""The warm-up in another style, and a `run_hybrid` that leaves its budget to it."""


def warmup_one_budget(models, max_calls):
    tickets = list(range(max_calls))

    def spend(model, **request):
        if not tickets:
            raise OutOfCalls("No calls are left.")
        tickets.pop()
        return model(**request)

    return [partial(spend, model) for model in models]


def run_hybrid(chat, task, tools, make_judge, *, writer=None, max_calls=20, max_steps=6):
    chat, writer = warmup_one_budget([chat, writer or chat], max_calls)
    done, setbacks, judged = {}, [], []

    def give_up(status):
        best = max(judged, key=lambda pair: pair[0], default=(0, ""))
        return HybridResult(best[1], status, done)

    try:
        while True:
            try:
                plan = make_plan(chat, situation(task, done, setbacks), tools)
            except ValueError:
                return give_up("failed")
            for step in plan.steps:
                job = job_of(step, plan)
                if job not in done:
                    order = f"{situation(task, done, [])}\nYour step: {step.description}\n{job}"
                    result = run_react(chat, order, tools, max_steps=max_steps)
                    if result.status != "answered":
                        setbacks.append(f"This job failed: {job}")
                        break
                    done[job] = result.answer
            else:
                order = f"{situation(task, done, setbacks)}\n{ANSWER_NOW}"
                draft = reply_to(writer, [{"role": "user", "content": order}])
                verdict = make_judge(chat, situation(task, done, []))(draft)
                if verdict.passed:
                    return HybridResult(draft, "answered", done)
                judged.append((verdict.score, draft))
                setbacks.append(verdict.feedback)
    except OutOfCalls:
        return give_up("limit")
