import graphlib
import logging
import queue
import threading
from collections import Counter, deque

log = logging.getLogger("replanning")


class BadGraph(ValueError):
    pass


def schedule(plan):
    counts = Counter(step.id for step in plan.steps)
    graph = {step.id: needs(step, plan) for step in plan.steps}
    if any(n > 1 for n in counts.values()) or set().union(*graph.values()) - set(graph):
        raise BadGraph("ids are repeated or unknown")
    sorter = graphlib.TopologicalSorter(graph)
    sorter.prepare()  # CycleError is a ValueError.

    def layers():
        while sorter.is_active():
            free = sorter.get_ready()
            yield sorted(free, key=list(graph).index)
            sorter.done(*free)

    return [*layers()]


def run_graph(plan, tools, *, retries=1, max_workers=8, on_state=None):
    """Starts each step as soon as its own needs have ended."""
    if retries < 0 or max_workers < 1:
        raise ValueError("retries must be 0 or more, and max_workers 1 or more.")
    progress = Progress(plan, on_state)
    waiting = [progress.steps[n] for wave in schedule(plan) for n in wave]
    inbox, backlog = queue.Queue(), deque()
    sharers, outcomes, active = {}, {}, 0

    def attempt(written, filled, left):
        progress.mark(written, "running")
        outcome = try_step(filled, tools)
        return attempt(written, filled, left - 1) if outcome[0] == "failed" and left else outcome

    def work(key, written, filled):
        try:
            inbox.put((key, attempt(written, filled, retries)))
        except BaseException as error:
            inbox.put((key, error))

    while True:
        for step in list(waiting):
            before = {progress.states[n] for n in needs(step, plan)}
            if before & {"pending", "running"}:
                continue
            waiting.remove(step)
            if before - {"done"}:
                progress.mark(step, "skipped", "Not run: something that it needs went wrong.")
                continue
            filled = fill(step, progress.results)
            key = call_key(filled) if step.tool else step.id
            if key in outcomes:
                progress.mark(step, *outcomes[key])
                continue
            if key not in sharers:
                backlog.append((key, step, filled))
            sharers.setdefault(key, []).append(step)
        while backlog and active < max_workers:
            threading.Thread(target=work, args=backlog.popleft()).start()
            active += 1
        if not active:
            return progress
        key, outcome = inbox.get()
        active -= 1
        if isinstance(outcome, BaseException):
            raise outcome
        log.info("%s ended as %s", key, outcome[0])
        outcomes[key] = outcome
        for step in sharers[key]:
            progress.mark(step, *outcome)


class Halt(Exception):
    pass


class Replanner:
    def __init__(self, chat, task, tools, progress, budget):
        self.chat, self.task, self.tools, self.progress = chat, task, tools, progress
        self.tickets = iter(range(budget))

    def consult(self, history):
        if next(self.tickets, None) is None:
            raise Halt("", "limit")
        text = self.chat(messages=history).choices[0].message.content
        try:
            return parse_decision(text or "", self.tools, self.progress)
        except ValueError as error:
            said = [{"role": "assistant", "content": text}] if text else []
            complaint = {"role": "user", "content": f"I could not use that. {error} Try again."}
            return self.consult([*history, *said, complaint])

    def obey(self, decision):
        print("decision:", decision.action)
        match decision.action:
            case "continue":
                return True
            case "revise":
                self.progress.revise(decision.steps)
            case other:
                for step in self.progress.pending:
                    self.progress.mark(step, "skipped")
                if other == "abort":
                    raise Halt(decision.reason, "aborted")
        return False

    def advance(self, step, flag, irreversible, person):
        progress = self.progress
        if {progress.states[n] for n in needs(step, progress.plan)} & {"failed", "skipped"}:
            return progress.mark(step, "skipped", "Not run.")
        filled = fill(step, progress.results)
        for number, old in progress.steps.items():
            if progress.states[number] == "done":
                if call_key(fill(old, progress.results)) == call_key(filled):
                    return progress.mark(step, "done", progress.results[number])
        if step.tool in irreversible and not self.obey(person(filled)):
            return None
        progress.mark(step, "running")
        state, result = try_step(filled, self.tools)
        progress.mark(step, state, result)
        if any([flag(step, result), state == "failed"]):
            self.obey(self.consult(replan_messages(self.task, self.tools, progress)))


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
    if unknown := set(irreversible) - set(tools):
        raise ValueError(f"irreversible is a list of tools' names, and {min(unknown)!r} is none.")
    try:
        plan = make_plan(chat, task, tools)
    except ValueError:
        log.warning("no plan")
        return PlanResult("", "failed")
    progress = Progress(plan, on_state)
    runner = Replanner(chat, task, tools, progress, max_replans)
    try:
        for step in iter(lambda: next(iter(progress.pending), None), None):
            runner.advance(step, flag, irreversible, person)
    except Halt as halt:
        return PlanResult(*halt.args, progress.plan, dict(progress.results))
    return write_answer(chat, task, progress)
