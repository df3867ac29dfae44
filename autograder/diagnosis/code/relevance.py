"""Weighs how likely each of the learner's statements is to bear on a failure.

The weights only choose the lines that a report shows. All that it says of them was seen.
"""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable

from autograder.diagnosis.code.likeness import is_usual, strangeness
from autograder.diagnosis.code.oddities import oddities
from autograder.diagnosis.code.slicing import behind
from autograder.diagnosis.code.source import Code, Function, Statement
from autograder.diagnosis.code.steps import Step
from autograder.diagnosis.code.symptom import Symptom, swallowed_slip

# Each sign is worth 0 to about 1. The weights are log odds, from a fit to bugs whose line is known.
WEIGHTS = dict(
    behind_end=0.8,
    behind_event=2.6,
    behind_crash=1,
    behind_slip=2,
    behind_guard=1,
    odd=1.5,
    named=2,
    words=1.4,
    plain=1,
    drops=0.6,
    usual=-2.5,
    never=-4,
    definition=-2,
    static=-1.4,
)


class Relevance:
    """The signs at each statement, and the step of it that shows the most."""

    def __init__(self, symptom: Symptom, code: Code) -> None:
        self._symptom = symptom
        self.runs: dict[Statement, list[Step]] = defaultdict(list)
        for step in symptom.recorder.steps:
            self.runs[step.statement].append(step)
        self.runs = dict(self.runs)
        self.odd = oddities(symptom.recorder)
        listed = [
            one
            for one in [*code.statements, *self.runs]
            if not isinstance(one.node, ast.Try | ast.ClassDef)
        ]
        self.signs: dict[Statement, dict[str, float]] = {one: {} for one in listed}
        self._telling: dict[Statement, tuple[float, Step]] = {}
        self._weigh_text()
        self._weigh_values()
        # The lines that never ran and would have done what was wanted, each with its guard.
        self.missed = self._missed()
        self._weigh_links()

    def ranked(self) -> list[tuple[Statement, float]]:
        """Each statement with its share of the odds, the likeliest first."""
        odds = {
            statement: math.exp(sum(WEIGHTS.get(sign, 0) * value for sign, value in signs.items()))
            for statement, signs in self.signs.items()
        }
        total = sum(odds.values())
        return sorted(((one, odds[one] / total) for one in odds), key=lambda pair: -pair[1])

    def step_of(self, statement: Statement) -> Step | None:
        """None for one that never ran."""
        if statement in self.odd:
            return self.odd[statement][0]
        if statement in self._telling:
            return self._telling[statement][1]
        return self.runs[statement][-1] if statement in self.runs else None

    def _note(
        self, statement: Statement, sign: str, value: float = 1, step: Step | None = None
    ) -> None:
        if (signs := self.signs.get(statement)) is not None:
            signs[sign] = max(signs.get(sign, 0), float(value))
            if (
                step
                and (worth := value * WEIGHTS.get(sign, 0)) >= self._telling.get(statement, (0,))[0]
            ):
                self._telling[statement] = worth, step

    def _weigh_text(self) -> None:
        symptom = self._symptom
        for one in self.signs:
            self._note(one, "usual", is_usual(one, symptom.exercise))
            self._note(one, "strange", strangeness(one, symptom.exercise))
            self._note(one, "size", min(len(one.nodes), 40) / 40)
            self._note(one, "odd", one in self.odd)
            self._note(one, "named", one in symptom.suspects)
            self._note(one, "definition", isinstance(one.node, Function))
            self._note(one, "never" if one.function else "static", one not in self.runs)
            self._note(one, "is_" + type(one.node).__name__)
            self._note(
                one,
                "logic",
                any(
                    isinstance(n, ast.Compare | ast.BoolOp | ast.IfExp | ast.Slice)
                    for n in one.nodes
                ),
            )
        prose = f"{symptom.told} {symptom.scenario} {symptom.happened}"
        coded = re.findall(r"`[^`]*`|\b[A-Za-z]+_\w+|\b\w+Error\b", prose)
        self._weigh_words(
            "words", _names(" ".join(coded)), {one: _names(one.text) for one in self.signs}
        )
        self._weigh_words("plain", _stems(prose), {one: _stems(one.text) for one in self.signs})

    def _weigh_words(self, sign: str, told: set[str], written: dict[Statement, set[str]]) -> None:
        """A word of the report says the more, the fewer statements have it."""
        for word in sorted(told):
            having = [one for one, words in written.items() if word in words]
            for one in having:
                self._note(one, sign, min(1.5, self.signs[one].get(sign, 0) + len(having) ** -0.7))

    def _weigh_values(self) -> None:
        for step in self._symptom.recorder.steps:
            outputs = [*step.wrote.values(), *step.changed.values(), *filter(None, [step.returned])]
            taken, given = (
                " ".join(v.text for v in values) for values in (step.read.values(), outputs)
            )
            for mark in self._symptom.marks:
                if mark in taken:
                    self._note(
                        step.statement,
                        "carries" if mark in given else "drops" if outputs else "tests",
                        1,
                        step,
                    )
                elif mark in given and not step.events:
                    self._note(step.statement, "enters", 1, step)
            if step.raised:
                self._note(step.statement, "error", 1, step)
            if isinstance(step.statement.node, ast.ExceptHandler):
                self._note(step.statement, "catches" if step.caught else "passes", 1, step)

    def _missed(self) -> dict[Statement, Statement]:
        wanted = self._symptom.seen.wanted
        missed = {}
        for one, signs in self.signs.items():
            texts = {node.value for node in one.nodes if isinstance(node, ast.Constant)}
            is_wanted = bool(texts & set(self._symptom.marks)) or signs.get("words", 0) > 0.5
            if isinstance(one.node, ast.Raise) and isinstance(wanted, type):
                is_wanted = signs.get("plain", 0) > 0.8 and wanted.__name__ in one.text
            guard = next((outer for outer in one.around if outer in self.runs), None)
            if (
                signs.get("never")
                and is_wanted
                and guard
                and not isinstance(guard.node, Function | ast.Try)
            ):
                missed[one] = guard
        return missed

    def _weigh_links(self) -> None:
        symptom = self._symptom
        seeds: dict[str, Iterable[Step | None]] = {
            "behind_crash" if symptom.crash else "behind_both" if symptom.event else "behind_end": [
                symptom.end
            ],
            "behind_event": [symptom.event],
            "behind_slip": [swallowed_slip(symptom.recorder)],
            "behind_guard": [self.runs[guard][-1] for guard in self.missed.values()],
            "behind_words": [
                runs[-1]
                for one, runs in self.runs.items()
                if self.signs.get(one, {}).get("words", 0) > 0.5
            ],
        }
        for sign, steps in seeds.items():
            for statement, (closeness, step) in behind(steps).items():
                self._note(statement, sign, closeness, step)
                self._note(statement, "sliced" if sign != "behind_words" else "x", 1)
        if symptom.end:
            self._note(symptom.end.statement, "crash" if symptom.crash else "end")
        if symptom.event:
            self._note(symptom.event.statement, "event")


def _names(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", text))


def _stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", text.lower())
    return {re.sub(r"(ies|ing|ed|es|s|y|e)$", "", word) for word in words}
