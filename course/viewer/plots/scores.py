"""The plots of an evaluation."""

import base64
import io
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle
from statistics import fmean
from typing import TYPE_CHECKING, TypeAlias

from course.runs.trials import Results, Trial, interval
from course.support.front_end import kernel, show
from course.viewer.html.scores import NOTHING, note, size, source, with_trials

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PassHatK: TypeAlias = Callable[[list[Trial], int], float]
# Okabe and Ito's colours. Each agent has a marker too, and its name beside every bar.
_COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000"]
_MARKERS = "os^DvPX*"
_MOST_TRIES = 8
_INCHES, _DPI, _SHOWN_DPI = (9, 6.6), 130, 88


def plot_scores(results: Results, pass_hat_k: PassHatK) -> None:
    """Plot each agent's correctness and pass^k with their intervals, and its calls and tokens."""
    results = with_trials(results)
    if not results:
        show(note(NOTHING))
        return
    text = f"Plots of correctness, pass^k, calls and tokens. {source(results)} ({size(results)})"
    if kernel() is None:
        print(f"{text}\nRun this in a notebook to see them.")
        return
    from IPython.display import display

    image = io.BytesIO()
    draw(results, pass_hat_k).savefig(image, format="png", dpi=_DPI, facecolor="white")
    bundle = {"image/png": base64.b64encode(image.getvalue()).decode(), "text/plain": text}
    display(bundle, raw=True, metadata={"image/png": {"width": _INCHES[0] * _SHOWN_DPI}})


def draw(results: Results, pass_hat_k: PassHatK) -> "Figure":
    """Four panels on a white ground of their own, which any theme leaves legible."""
    # Its first use on a machine announces a font cache, on stderr.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    from matplotlib import style
    from matplotlib.figure import Figure

    # Between two dollar signs, a name would be read as a formula.
    results = {name.replace("$", r"\$"): trials for name, trials in results.items()}
    with style.context("default"):
        figure = Figure(figsize=_INCHES, layout="constrained")
        figure.suptitle(f"{source(results)} ({size(results)})", fontweight="bold")
        (correct, reliable), (calls, tokens) = figure.subplots(2, 2)
        _correctness(correct, results)
        _reliability(reliable, results, pass_hat_k)
        _bars(calls, "Model calls per trial", results, lambda one: one.calls, "{:.1f}")
        _bars(tokens, "Tokens per trial", results, lambda one: one.tokens, "{:,.0f}")
        figure.legend(loc="outside lower center", ncols=min(len(results), 5), frameon=False)
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
    return figure


def _looks(results: Results) -> list[tuple[str, Sequence[Trial], str, str]]:
    return list(zip(results, results.values(), cycle(_COLOURS), cycle(_MARKERS)))


def _reach(shares: list[float], trials: Sequence[Trial]) -> list[list[float]]:
    """How far each interval reaches below and above its share, in per cent."""
    tasks = len({one.task for one in trials})
    return [[100 * abs(interval(s, tasks)[end] - s) for s in shares] for end in (0, 1)]


def _correctness(axes: "Axes", results: Results) -> None:
    for row, (_, trials, colour, marker) in enumerate(_looks(results)):
        share = fmean(one.correct for one in trials)
        reach = _reach([share], trials)
        axes.errorbar(100 * share, row, xerr=reach, color=colour, marker=marker, capsize=4)
    axes.set_yticks(range(len(results)), list(results))
    axes.set(title="Correct, with 95% intervals", xlabel="% of trials", xlim=(-3, 103))
    axes.set_ylim(len(results) - 0.5, -0.5)


def _reliability(axes: "Axes", results: Results, pass_hat_k: PassHatK) -> None:
    fewest = min(min(Counter(one.task for one in trials).values()) for trials in results.values())
    tries = range(1, min(fewest, _MOST_TRIES) + 1)
    for number, (name, trials, colour, marker) in enumerate(_looks(results)):
        shares = [pass_hat_k(list(trials), k) for k in tries]
        if not all(0 <= share <= 1 for share in shares):
            raise ValueError(f"pass^k is a chance from 0 to 1, but for {name} it is {shares}.")
        # Side by side, so that the intervals do not hide each other.
        places = [k + 0.35 * (number - (len(results) - 1) / 2) / len(results) for k in tries]
        axes.errorbar(
            places,
            [100 * share for share in shares],
            yerr=_reach(shares, trials),
            color=colour,
            marker=marker,
            elinewidth=0.7,
            label=name,
        )
    axes.set(title="pass^k, with 95% intervals", xlabel="k", ylabel="% right k times in k")
    axes.set(xticks=tries, ylim=(-3, 103))


def _bars(
    axes: "Axes", title: str, results: Results, cost: Callable[[Trial], int], form: str
) -> None:
    means = [fmean(map(cost, trials)) for trials in results.values()]
    bars = axes.barh(list(results), means, color=[look[2] for look in _looks(results)])
    axes.bar_label(bars, [form.format(mean) for mean in means], padding=3)
    axes.set(title=title, xlim=(0, 1.22 * max(means) or 1))
    axes.invert_yaxis()
