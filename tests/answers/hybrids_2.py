import itertools
import logging

log = logging.getLogger("hybrids")


def run_workflow(nodes, edges, state, *, reducers=None, max_visits=20):
    def merged(old, update):
        combine = reducers or {}
        return old | {
            key: combine[key](old[key], new) if key in combine and key in old else new
            for key, new in update.items()
        }

    def leave(here, now, path):
        try:
            edge = edges[here]
        except KeyError:
            raise ValueError(f"dead end at {here!r}") from None
        there = edge if isinstance(edge, str) else edge(dict(now))
        if there == END:
            return WorkflowResult("finished", now, list(path))
        if there not in nodes:
            raise ValueError(f"{here!r} leads to unknown {there!r}")
        if len(path) == max_visits:
            return WorkflowResult("limit", now, list(path))
        match nodes[there](dict(now)):
            case None:
                pass
            case dict() as update:
                now = merged(now, update)
            case other:
                raise ValueError(f"{there!r} gave a {type(other).__name__}")
        return leave(there, now, (*path, there))

    return leave(START, {**state}, ())


def review_plan(chat, task, tools, judge, *, max_rounds=3):
    rules = {"role": "system", "content": PLANNER + describe_tools(tools)}
    prompt, feedback = task, "no rounds"
    for _ in range(max_rounds):
        draft = reply_to(chat, [rules, {"role": "user", "content": prompt}])
        try:
            plan = parse_plan(draft)
            if strange := {step.tool for step in plan.steps if step.tool} - set(tools):
                raise ValueError("Unavailable: " + ", ".join(sorted(strange)))
        except ValueError as error:
            feedback = str(error)
        else:
            verdict = judge(plan.model_dump_json())
            if verdict.passed:
                return plan
            feedback = verdict.feedback
        print("rejected:", feedback)
        prompt = f"{task}\n\nYou wrote:\n{draft}\n\nThe reviewer says:\n{feedback}\n\nPlan again."
    raise ValueError(f"gave up ({feedback})")


def refine_prompt(chat, prompt, text, judges, *, editor=None, max_rounds=3):
    if not judges:
        raise ValueError("refine_prompt needs at least one judge.")

    def rounds(current):
        while True:
            draft = reply_to(
                chat, [dict(role="system", content=current), dict(role="user", content=text)]
            )
            marks = {name: judges[name](draft) for name in sorted(judges, reverse=True)}
            yield draft, current, marks
            faults = "\n".join(f"{n} => {v.feedback}" for n, v in marks.items() if not v.passed)
            reply = reply_to(
                chat if editor is None else editor,
                [
                    dict(role="system", content="Improve the prompt. Send nothing else."),
                    dict(role="user", content=f"PROMPT\n{current}\nFAULTS\n{faults}"),
                ],
            )
            tail = reply.rpartition("</think>")[2].strip()
            current = current if tail.startswith("<think>") else tail or current

    seen, status = [], "limit"
    for one in itertools.islice(rounds(prompt), max_rounds):
        seen.append(one)
        if all(v.passed for v in one[2].values()):
            status = "answered"
            break
    scores = [{name: v.score for name, v in marks.items()} for *_, marks in seen]
    ranked = sorted(range(len(seen)), key=lambda i: -min(scores[i].values()))
    draft, used, _ = seen[-1 if status == "answered" else ranked[0]]
    return PromptResult(answer=draft, status=status, prompt=used, scores=scores)


class Metered:
    def __init__(self, model, tickets):
        self.model, self.tickets = model, tickets

    def __call__(self, *args, **kwargs):
        if next(self.tickets, None) is None:
            raise OutOfCalls
        return self.model(*args, **kwargs)


def run_hybrid(chat, task, tools, make_judge, *, writer=None, max_calls=20, max_steps=6):
    tickets = iter(range(max_calls))
    brain, pen = Metered(chat, tickets), Metered(chat if writer is None else writer, tickets)
    done, judged, notes = {}, [], {}

    def brief(*kinds):
        facts = "".join(f"\n* {job} -> {result}" for job, result in done.items())
        extra = "".join(f"\n{kind}: {notes[kind]}" for kind in kinds if kind in notes)
        return f"GOAL {task}\nKNOWN{facts}{extra}"

    def carry_out(step, job):
        if job not in done:
            order = f"Your step: {step.description} [{job}]\n\nBackground:\n{brief()}"
            answer = run_react(brain, order, tools, max_steps=max_steps).answer
            if not answer:
                notes["Could not do"] = job
                return False
            done[job] = answer
        return True

    def go():
        try:
            plan = make_plan(brain, brief("Feedback", "Could not do"), tools)
        except ValueError:
            return "failed"
        notes.pop("Could not do", None)
        if not all(carry_out(step, job_of(step, plan)) for step in plan.steps):
            return go()
        messages = [
            dict(role="system", content="Write the final answer from what is known."),
            dict(role="user", content=brief("Feedback")),
        ]
        draft = reply_to(pen, messages)
        verdict = make_judge(brain, brief())(draft)
        log.info("verdict %s", verdict)
        judged.append((verdict.score, draft))
        notes["Feedback"] = verdict.feedback
        return "answered" if verdict.passed else go()

    try:
        status = go()
    except OutOfCalls:
        status = "limit"
    if status == "answered":
        return HybridResult(judged[-1][1], status, done)
    return HybridResult(max(judged, key=lambda one: one[0], default=(0, ""))[1], status, done)
