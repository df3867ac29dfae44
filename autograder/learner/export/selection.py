"""Chooses the statements that some names need, so that each means what it did at its check."""

import ast
import builtins
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from autograder.learner.export.effects import ENVIRONMENT, only_shows, second_names
from autograder.learner.export.passages import Passage

_ALWAYS_THERE = {*vars(builtins), "__file__", "__annotations__", ENVIRONMENT}
# Whatever is made from one of these is taken for a model.
_MODELS = {"chat", "connect", "demo_model", "scripted", "openai", "OpenAI", "AsyncOpenAI"}


@dataclass
class Selection:
    """What a module holds, in order, and the names that nothing in it defines."""

    passages: list[Passage] = field(default_factory=list)
    undefined: set[str] = field(default_factory=set)


def select(passages: list[Passage], wanted: Mapping[str, float]) -> Selection:
    """`wanted` has each name with the cell at which it is to be taken."""
    chooser = _Chooser(passages, set(wanted))
    views = {
        name: (cell, chooser.needed_by(name, cell))
        for name, cell in sorted(wanted.items(), key=lambda item: item[1])
    }
    kept = set[int]().union(*(places for _, places in views.values()))
    stars = {at for at, one in enumerate(passages) if one.is_import and "*" in one.binds}
    if chooser.undefined and stars:
        kept, chooser.undefined = kept | stars, set()
    kept |= {at for at, one in enumerate(passages) if one.text.startswith("from __future__")}
    in_use = [(cell, [passages[at] for at in places]) for cell, places in views.values()]
    return Selection(_kept_apart([passages[at] for at in sorted(kept)], in_use), chooser.undefined)


class _Chooser:
    def __init__(self, passages: list[Passage], answers: set[str]) -> None:
        self._passages = passages
        self.undefined: set[str] = set()
        # For each name, the places of the statements that bind or change it.
        self._makers: dict[str, list[int]] = {ENVIRONMENT: []}
        effects: dict[str, set[str]] = {}
        parts: dict[str, set[str]] = {}
        imported, models = set[str](), set(_MODELS)
        for at, one in enumerate(passages):
            for name, wholes in second_names(one.node):
                parts[name] = wholes.union(*(parts.get(whole, ()) for whole in wholes))
            changed = one.changes.union(*(effects.get(name, ()) for name in one.reads_at_once))
            changed = changed.union(*(parts.get(name, ()) for name in changed))
            # An experiment must not run at every import, whatever it leaves behind.
            if only_shows(one.node) or one.reads_at_once & (models | answers & _called(one)):
                changed = set()
            # To call a module's function is not to change the module.
            for name in one.binds | (changed & self._makers.keys()) - imported:
                self._makers.setdefault(name, []).append(at)
            if one.reads_at_once & models:
                models |= one.binds
            effects |= dict.fromkeys(one.binds - answers, one.changes_when_called)
            imported = imported | one.binds if one.is_import else imported - one.binds

    def needed_by(self, name: str, cell: float) -> set[int]:
        """The places of all that makes this name what it is at that cell."""
        end = sum(one.cell <= cell for one in self._passages)
        found, waiting = set[int](), [(name, end)]
        while waiting:
            for at in self._making(*waiting.pop()):
                if at not in found:
                    found.add(at)
                    one = self._passages[at]
                    waiting += [(read, at) for read in one.reads_at_once]
                    waiting += [(read, max(end, at + 1)) for read in _read_later(one)]
        return found

    def _making(self, name: str, end: int) -> list[int]:
        """Back to the last plain definition above `end`. Grading waits for one that comes late."""
        every = self._makers.get(name, [])
        if not every and name not in _ALWAYS_THERE:
            self.undefined.add(name)
        above = [at for at in every if at < end] or every * (name not in _ALWAYS_THERE)
        plain = [at for at in above if name in self._passages[at].binds]
        start = max((at for at in plain if self._passages[at].always_binds), default=-math.inf)
        return [at for at in above if at >= start]


def _called(passage: Passage) -> set[str]:
    calls = (one.func for one in ast.walk(passage.node) if isinstance(one, ast.Call))
    return {one.id for one in calls if isinstance(one, ast.Name)}


def _read_later(passage: Passage) -> frozenset[str]:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    has_body = any(isinstance(one, kinds) for one in ast.walk(passage.node))
    return passage.reads if has_body else frozenset()


def _kept_apart(kept: list[Passage], in_use: list[tuple[float, list[Passage]]]) -> list[Passage]:
    """A name that an answer needs, and that is defined anew below its check, gets another there.

    A notebook can have two helpers called `clean`, one after the other. A module cannot.
    """
    taken = {name for one in kept for name in one.binds | one.reads}
    names: dict[str, str] = {}
    last: dict[str, Passage] = {}
    done = []
    for one in kept:
        for name in sorted(one.binds & last.keys()):
            is_in_use = any(cell < one.cell and last[name] in used for cell, used in in_use)
            if (
                is_in_use
                and one.always_binds
                and not (one.is_import and one.text == last[name].text)
            ):
                new = next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
                if name in one.reads_at_once:
                    done.append(Passage(f"{new} = {names.get(name, name)}"))
                names[name] = new
                taken.add(new)
        last |= dict.fromkeys(one.binds, one)
        due = {name: names[name] for name in names.keys() & (one.binds | one.reads)}
        done.append(replace(one, text=_renamed(one, due)) if due else one)
    return done


def _renamed(passage: Passage, names: dict[str, str]) -> str:
    top = replace(passage).node
    for node in ast.walk(top):
        match node:
            case ast.Name(id=name) | ast.arg(arg=name):
                setattr(node, "id" if isinstance(node, ast.Name) else "arg", names.get(name, name))
            case ast.Global():
                node.names = [names.get(name, name) for name in node.names]
            case ast.alias():
                node.asname = names.get(node.asname or node.name, node.asname)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node is top:
                node.name = names.get(node.name, node.name)
    return ast.unparse(top)
