"""Runs an evaluation of several agents under a progress bar, or under sliders."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from openai import APIError

from course.kit.toolbox import Toolbox
from course.kit.types import Chat
from course.models.server import CapReached
from course.models.simulated import simulated
from course.runs.trials import Agent, Trial
from course.support.front_end import Display, is_watched, nbgrader_mode, show
from course.support.text import clip, count
from course.viewer.html.render import render
from course.viewer.html.scores import scores_page
from course.viewer.widgets.controls import button, display_steered, row, without_controls
from course.world.tasks import Task, task_tools

Evaluate: TypeAlias = Callable[..., list[Trial]]
FAULTS = ("drift", "slip", "garble", "repeat", "lenient", "outage")
# Demos earn no points, and nbgrader runs them for every student.
TASKS_UNDER_NBGRADER = 1


def measure(
    evaluate: Evaluate,
    agents: Mapping[str, Agent],
    chat: Chat,
    tasks: Sequence[Task],
    tools: Toolbox,
    *,
    trials: int = 3,
) -> dict[str, list[Trial]]:
    """Call `evaluate` for each task and agent, under a progress bar, and return each one's trials.

    If a request fails or a live model's cap is reached, it says so, and returns the trials of the
    tasks that every agent has finished.
    """
    paint: Callable[[Display], object] = _ignore
    if watched := is_watched():
        from IPython.display import display

        paint = display(_bar(0, len(tasks), "Starting."), display_id=True).update
    results, ending = _run(evaluate, agents, chat, tasks, tools, trials, paint)
    (paint if watched else show)(ending)
    return results


def sliders(
    evaluate: Evaluate,
    agents: Mapping[str, Agent],
    tasks: Sequence[Task],
    *,
    trials: int = 2,
    **rates: float,
) -> None:
    """A slider for each rate of `simulated` and for `outage`, over the table that they lead to."""
    if unknown := rates.keys() - FAULTS:
        raise TypeError(f"There is no rate {min(unknown)}. There are: {', '.join(FAULTS)}.")

    def table(rates: Mapping[str, float], paint: Callable[[Display], object]) -> Display:
        faults: dict[str, Any] = dict(rates)
        tools = task_tools(outage=faults.pop("outage"))
        results, ending = _run(evaluate, agents, simulated(**faults), tasks, tools, trials, paint)
        said = ", ".join(f"{name} {rate:g}" for name, rate in rates.items())
        caption = f"Rates: {said}. {ending.text}"
        page = scores_page(results)
        return Display(f"{page.text}\n{caption}", page.html + render("no_controls", text=caption))

    start = dict.fromkeys(FAULTS, 0.0) | rates
    first = table(start, _ignore)
    if not is_watched():
        show(without_controls(first))
        return
    import ipywidgets

    knobs = {
        name: ipywidgets.FloatSlider(rate, min=0, max=1, step=0.05, description=name)
        for name, rate in start.items()
    }

    def again() -> None:
        go.disabled = True
        try:
            paint(table({name: knob.value for name, knob in knobs.items()}, paint))
        except (Exception, KeyboardInterrupt) as error:
            # JupyterLab would put an error from a button in its log, where nobody looks.
            paint(_bar(0, 1, f"Stopped by {clip(repr(error), 300)}"))
        finally:
            go.disabled = False

    go = button("Measure", again, button_style="primary")
    paint = display_steered(ipywidgets.VBox([row(*knobs.values()), row(go)]), first, True)


def _run(
    evaluate: Evaluate,
    agents: Mapping[str, Agent],
    chat: Chat,
    tasks: Sequence[Task],
    tools: Toolbox,
    trials: int,
    paint: Callable[[Display], object],
) -> tuple[dict[str, list[Trial]], Display]:
    if not isinstance(agents, Mapping) or not all(map(callable, agents.values())):
        raise TypeError('Give each agent under its name: {"Loop": run_agent}.')
    if not isinstance(trials, int) or trials < 1:
        raise ValueError(f"trials is a whole number, 1 or more, not {trials!r}.")
    results: dict[str, list[Trial]] = {name: [] for name in agents}
    total = count(len(tasks), "task")
    for done, task in enumerate(tasks):
        stopped = f"Stopped after {done} of {total}."
        if done == TASKS_UNDER_NBGRADER and nbgrader_mode():
            return results, _bar(done, len(tasks), f"{stopped} Demos are kept short for grading.")
        found = {}
        try:
            for name, agent in agents.items():
                paint(_bar(done, len(tasks), f"Task {done + 1} of {len(tasks)}: {name}"))
                found[name] = evaluate(agent, chat, [task], tools, trials=trials)
        except APIError as error:
            why = f"A request failed, which says nothing about the agents: {clip(str(error), 400)}"
            return results, _bar(done, len(tasks), f"{stopped} {why}")
        except CapReached as cap:
            return results, _bar(done, len(tasks), f"{stopped} {cap}")
        for name, made in found.items():
            results[name] += made
    return results, _bar(len(tasks), len(tasks), f"Done: {total}, {count(trials, 'trial')} each.")


def _bar(done: int, total: int, text: str) -> Display:
    return Display(text, render("measuring", done=done, total=max(total, 1), text=text))


def _ignore(page: Display) -> None:
    return None
