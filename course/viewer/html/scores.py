"""The table of an evaluation."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

from course.runs.trace import Trace
from course.runs.trials import Results, Trial, interval
from course.support.front_end import Display, show
from course.support.text import count
from course.viewer.html.pages import run_page
from course.viewer.html.render import render
from course.viewer.narration.narration import Narration

NOTHING = "There are no trials to show. Run the cell that measures them first."
SHORT = 3
# A page holds every run that it can open, and is saved with the notebook.
OPENED, OPENED_EVENTS = 2, 200


def show_scores(results: Results, classify: Callable[[Trace], str] | None = None) -> None:
    """Show a row for each agent. With `classify`, the row counts its failures of each kind.

    Under the table, the first failed trials of each agent, or of each kind, open with a click.
    """
    show(scores_page(results, classify))


def note(text: str) -> Display:
    """A remark in place of a table."""
    return Display(text, render("no_controls", text=text))


def with_trials(results: Results) -> Results:
    """The agents that have any trials."""
    if not isinstance(results, Mapping) or not all(
        isinstance(trials, list | tuple) and all(isinstance(one, Trial) for one in trials)
        for trials in results.values()
    ):
        raise TypeError('Give each agent\'s trials under its name: {"Loop": evaluate(...)}.')
    return {str(name): trials for name, trials in results.items() if trials}


def size(results: Results) -> str:
    """`30 tasks, 600 trials`."""
    every = [one for trials in results.values() for one in trials]
    return f"{count(len({one.task for one in every}), 'task')}, {count(len(every), 'trial')}"


def scores_page(results: Results, classify: Callable[[Trace], str] | None = None) -> Display:
    """The table, under the name of the model that it was measured on."""
    results = with_trials(results)
    if not results:
        return note(NOTHING)
    rows = _failures(results, classify) if classify else _scores(results)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    title, totals = source(results), size(results)
    heaps = list(_heaps(results, classify))
    method = _method(results)
    text = "\n".join(filter(None, [f"{title} ({totals})", method, *lines]))
    html = render("scores", title=title, totals=totals, method=method, rows=rows, heaps=heaps)
    return Display(text, html)


def _scores(results: Results) -> list[list[str]]:
    def percent(outcomes: list[bool]) -> str:
        return f"{fmean(outcomes):.0%}" if outcomes else "-"

    rows = [["Agent", "Correct", "95% interval", "Short", "Long", "Calls", "Tokens", "Crashes"]]
    for name, trials in results.items():
        share = fmean(one.correct for one in trials)
        low, high = interval(share, len({one.task for one in trials}))
        row = [
            name,
            f"{share:.0%}",
            f"{low:.0%} to {high:.0%}",
            percent([one.correct for one in trials if one.task.steps <= SHORT]),
            percent([one.correct for one in trials if one.task.steps > SHORT]),
            f"{fmean(one.calls for one in trials):.1f}",
            f"{fmean(one.tokens for one in trials):,.0f}",
            str(sum(one.trace.error is not None for one in trials)),
        ]
        rows.append(row)
    return rows


def _failures(results: Results, classify: Callable[[Trace], str]) -> list[list[str]]:
    counts = {
        name: Counter(str(classify(one.trace)) for one in trials if not one.correct)
        for name, trials in results.items()
    }
    kinds = sorted({kind for found in counts.values() for kind in found})
    return [["Agent", "Failed", *kinds]] + [
        [name, f"{found.total()} of {len(results[name])}", *(str(found[kind]) for kind in kinds)]
        for name, found in counts.items()
    ]


def _heaps(
    results: Results, classify: Callable[[Trace], str] | None
) -> Iterator[dict[str, object]]:
    """Failed trials to read: for each agent and kind, those of the first tasks."""
    for name, trials in results.items():
        heaps: dict[str, list[Trial]] = {}
        for one in (one for one in trials if not one.correct):
            heaps.setdefault(f", {classify(one.trace)}" if classify else "", []).append(one)
        for kind, failed in sorted(heaps.items()):
            seen = [one for one in failed if 0 < len(one.trace.events) <= OPENED_EVENTS]
            first = list({one.task: one for one in seen}.values())[:OPENED]
            title = f"{name}{kind}: read {len(first)} of {count(len(failed), 'failure')}"
            if first:
                yield {"title": title, "runs": [_failed_run(one) for one in first]}


def _failed_run(trial: Trial) -> str:
    title = f"The answer should be {trial.task.answer}"
    return run_page(title, Narration.of(trial.trace), timed=False).html


def source(results: Results) -> str:
    """Which model the figures come from. The traces say so, and the caller is not asked."""
    labels = [
        f"{call.source.capitalize()} model: "
        + ("no evidence about real models" if call.scripted else call.model)
        for trials in results.values()
        for one in trials
        for call in one.trace.model_calls
    ]
    return "; ".join(dict.fromkeys(labels)) or "No model call was recorded"


def _method(results: Results) -> str:
    """How the trials that are recorded ones were made. Each had a seed of its own."""
    found = [
        origin for trials in results.values() for one in trials if (origin := one.trace.origin)
    ]
    if not found:
        return ""
    methods = [
        replace(one, settings={k: v for k, v in one.settings.items() if k != "seed"}).method
        for one in found
    ]
    first, last = min(one.date for one in found), max(one.date for one in found)
    when = f"on {first}" if first == last else f"from {first} to {last}"
    return " ".join([*dict.fromkeys(methods), f"Recorded {when}."])
