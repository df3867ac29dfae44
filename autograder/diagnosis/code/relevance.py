"""Weighs how closely each of the learner's statements bears on a failure."""

import ast
import heapq
import re
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from autograder.checking.difference import as_data
from autograder.checking.rules import NOTHING, Seen
from autograder.diagnosis.code.oddities import oddities
from autograder.diagnosis.code.source import Code, Function, Statement, inside
from autograder.diagnosis.code.tracing import Recorder, Step
from course.kit.hook import ToolRun
from course.runs.trace import ModelCall

_SLIPS = (TypeError, AttributeError, NameError, LookupError, RecursionError)
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
WEIGHTS = dict(
    crash=3,
    slip=3,
    end_too=0.4,
    missed=1,
    logic=0.3,
    constant=1,
    is_Try=-5,
    is_FunctionDef=-1,
    end=1,
    event=1,
    guard=1,
    words=1,
    near_words=0.5,
    literal=1,
    enters=1,
    drops=1,
    odd=3,
    named=5,
    error=1.5,
    never=0,
    plain=0.5,
)


@dataclass(frozen=True)
class Symptom:
    """A failure as its report tells it."""

    seen: Seen
    happened: str
    # The rule and the cause.
    told: str
    scenario: str
    # The model call at which it shows, and patterns for the lines that confirmed the cause.
    mark: int | None
    patterns: list[str]


def swallowed_slips(recorder: Recorder | None) -> Iterator[Step]:
    """The steps at which Python itself found a fault, which the learner's code then caught."""
    for step in recorder.steps if recorder else []:
        if step.caught_by and isinstance(step.raised, _SLIPS):
            *_, (frame, line) = traceback.walk_tb(step.raised.__traceback__)
            import linecache

            if not linecache.getline(frame.f_code.co_filename, line).strip().startswith("raise"):
                yield step


class Relevance:
    def __init__(self, symptom: Symptom, code: Code, recorder: Recorder) -> None:
        self.symptom, self.code, self.recorder = symptom, code, recorder
        self.steps = recorder.steps
        self.runs: dict[Statement, list[Step]] = defaultdict(list)
        for step in self.steps:
            self.runs[step.statement].append(step)
        self.statements = list(dict.fromkeys([*code.statements, *self.runs]))
        self.odd = oddities(recorder)
        self.features: dict[Statement, dict[str, float]] = {s: {} for s in self.statements}
        self.best: dict[Statement, tuple[float, Step]] = {}
        self._weigh()

    @cached_property
    def crash(self) -> list[Step]:
        error = self.symptom.seen.error
        chain = [error, error.__cause__, error.__context__]
        return [s for s in self.steps if s.raised is not None and any(s.raised is e for e in chain)]

    @cached_property
    def end(self) -> Step | None:
        if self.crash:
            return self.crash[-1]
        outer = [c for c in self.recorder.calls if c.caller is None and c.steps]
        own = [c for c in outer if c.result and c.result.object is self.symptom.seen.returned]
        return (own or outer)[-1].steps[-1] if outer else None

    @cached_property
    def event(self) -> Step | None:
        seen, mark = self.symptom.seen, self.symptom.mark
        wanted = None
        if mark and mark <= len(seen.trace.model_calls):
            wanted = seen.trace.model_calls[mark - 1]
        elif found := re.search(
            r"(?:[Tt]ool run|[Ii]ts run) (\d+)|Your code ran \w+\(", self.symptom.happened
        ):
            runs = seen.trace.tool_runs
            wanted = runs[min(int(found[1] or 1), len(runs)) - 1] if runs else None
        return next((s for s in self.steps if any(e is wanted for e in s.events)), None)

    def _add(self, statement: Statement, name: str, value: float, step: Step | None = None) -> None:
        held = self.features[statement]
        held[name] = max(held.get(name, 0), value)
        score = value * WEIGHTS.get(name, 0)
        if step and score > self.best.get(statement, (0, None))[0]:
            self.best[statement] = score, step

    def _slice(self, name: str, seeds: list[Step]) -> None:
        order = {step: n for n, step in enumerate(self.steps)}
        heap = [(-1.0, -order[s]) for s in seeds]
        heapq.heapify(heap)
        done = set()
        while heap:
            weight, n = heapq.heappop(heap)
            step = self.steps[-n]
            if step in done or -weight < 0.1:
                continue
            done.add(step)
            self._add(step.statement, name, -weight, step)
            links = [(0.8, s) for s in step.sources] + [(0.8, step.decider)]
            at = step.call.steps.index(step)
            links += [
                (0.65, s)
                for s in step.call.steps[max(0, at - 8) : at]
                if isinstance(s.statement.node, ast.If | ast.match_case)
            ]
            for factor, other in links:
                if other and other not in done:
                    heapq.heappush(heap, (weight * factor, -order[other]))

    def _weigh(self) -> None:
        symptom, seen = self.symptom, self.symptom.seen
        if self.end:
            self._slice("crash" if self.crash else "end_too" if self.event else "end", [self.end])
        if self.event:
            self._slice("event", [self.event])
        self._slice("slip", list(swallowed_slips(self.recorder))[:1])
        for statement, (step, _) in self.odd.items():
            self._add(statement, "odd", 1, step)
        for step in self.steps:
            if step.raised:
                self._add(step.statement, "error", 1, step)
            if step.caught_by:
                self._add(step.caught_by.statement, "handler", 1, step.caught_by)
        for s in self.statements:
            if any(re.search(p, line) for p in symptom.patterns for line in s.text.splitlines()):
                self._add(s, "named", 1)
            if s not in self.runs:
                self._add(s, "never" if s.function else "static", 1)
            self._add(s, "is_" + type(s.node).__name__, 1)
            self._add(s, "size", min(len(s.nodes), 40) / 40)
            self._add(
                s,
                "logic",
                float(
                    any(
                        isinstance(n, ast.Compare | ast.BoolOp | ast.IfExp | ast.Slice | ast.BinOp)
                        for n in s.nodes
                    )
                ),
            )
        terms = {s: _terms(s) for s in self.statements}
        coded = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", symptom.told))))
        prose = f"{symptom.told} {symptom.scenario} {symptom.happened}"
        coded |= set(re.findall(r"\b[a-z]+_\w+|\b[A-Z]+_\w+|\b\w+Error\b", prose))
        plain = {_stem(w) for w in re.findall(r"[a-z]{3,}", prose.lower())}
        for name, words, parts in (
            ("words", coded, terms),
            (
                "plain",
                plain,
                {
                    s: {_stem(p) for t in ts for p in t.lower().split("_")}
                    for s, ts in terms.items()
                },
            ),
        ):
            for word in words:
                hit = [s for s in self.statements if word in parts[s]]
                for s in hit:
                    self.features[s][name] = min(
                        1.5, self.features[s].get(name, 0) + len(hit) ** -0.7
                    )
        self._slice(
            "near_words",
            [runs[-1] for s, runs in self.runs.items() if self.features[s].get("words", 0) >= 0.45],
        )
        extra, missing = (
            _leaves(seen.got) - _leaves(seen.wanted),
            _leaves(seen.wanted) - _leaves(seen.got),
        )
        quoted = {
            a or b for a, b in re.findall(r"'([^'\n]{2,})'|\b((?:[a-z]\d){3})\b", symptom.happened)
        }
        quoted |= set(re.findall(r"(?:[a-z]\d){3}", symptom.happened))
        for s in self.statements:
            constants = {
                n.value
                for n in s.nodes
                if isinstance(n, ast.Constant) and isinstance(n.value, str) and n.value
            }
            if constants & (extra | missing | quoted):
                self._add(s, "literal", 1)
        for mark in [m for m in extra | missing | quoted if len(m) > 1][:0] + sorted(
            m for m in extra | missing | quoted if len(m) > 1
        )[:12]:
            text = repr(mark)[1:-1] if mark not in quoted else mark
            for step in self.steps:
                outputs = [
                    *step.wrote.values(),
                    *step.changed.values(),
                    *filter(None, [step.returned]),
                ]
                has, gives = (
                    any(text in v.text for v in vs) for vs in (step.read.values(), outputs)
                )
                if gives and not has and not any(isinstance(e, ModelCall) for e in step.events):
                    self._add(step.statement, "enters", 1, step)
                if has and outputs and not gives:
                    self._add(step.statement, "drops", 1, step)
                if has and gives:
                    self._add(step.statement, "carries", 1, step)
                if has and not outputs:
                    self._add(step.statement, "tests", 1, step)
        guards = []
        for s in self.statements:
            f = self.features[s]
            if f.get("never") and (
                f.get("literal")
                or f.get("words", 0) >= 0.45
                or (
                    isinstance(s.node, ast.Raise)
                    and "should raise" in symptom.happened
                    and f.get("plain", 0) > 0.5
                )
            ):
                self._add(s, "missed", 1)
                guards += [
                    self.runs[one][-1]
                    for one in s.around
                    if one in self.runs and not isinstance(one.node, Function)
                ][:1]
        self._slice("guard", guards)
        # Constants and defaults, which never run.
        for s in self.statements:
            if s not in self.runs and not s.function:
                users = [
                    o
                    for o, runs in self.runs.items()
                    if not isinstance(s.node, Function | ast.ClassDef)
                    and terms[o]
                    & {
                        n.id
                        for n in s.nodes
                        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
                    }
                ]
                self._add(
                    s,
                    "constant",
                    max(
                        [
                            max(
                                self.features[o].get(k, 0)
                                for k in ("end", "event", "crash", "guard")
                            )
                            for o in users
                        ],
                        default=0,
                    ),
                )

    def score(self, statement: Statement) -> float:
        return sum(WEIGHTS.get(k, 0) * v for k, v in self.features[statement].items())


def _terms(statement: Statement) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", statement.text))


def _stem(word: str) -> str:
    return re.sub(r"(ies|ing|ed|es|s|y|e)$", "", word)


def _leaves(value: object) -> set[str]:
    found: set[str] = set()
    waiting = []
    with suppress(Exception):
        waiting = [] if value is NOTHING else [as_data(value)]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += [*item, *item.values()] if isinstance(item, dict) else item
        elif isinstance(item, str) and len(item) < 200:
            found.add(item)
    return found
