"""Graphs for the checks of `run_workflow`."""

import copy
from itertools import pairwise

from solutions.hybrids import END, START

NAMES = ("write", "end", "E", "write again", "START2")
FULL_VALUES = (1, 7, "go", ["a"], ["a", "b"], {"x": 1}, {"y": 2})
EMPTY_VALUES = (0, "", None, [], {}, False)


def giving(**updates):
    """Nodes that each return a fixed update."""
    return {name: lambda state, one=one: copy.deepcopy(one) for name, one in updates.items()}


def chain(*names):
    """Edges from START, through the names, to END."""
    return dict(zip([START, *names], [*names, END], strict=True))


def counting(up_to):
    """One node that adds 1 to n, and an edge that leads back to it until n is `up_to`."""
    nodes = {"count": lambda state: {"n": state["n"] + 1}}
    return nodes, {START: "count", "count": lambda state: END if state["n"] >= up_to else "count"}


class Nodes(dict):
    """A report shows an answer's first argument. This one shows the graph, and not its lambdas."""

    def __init__(self, nodes, edges):
        super().__init__(nodes)
        self._edges = edges

    def __repr__(self):
        ends = {name: "(a function)" if callable(to) else to for name, to in self._edges.items()}
        return "\n".join(f"{name} -> {to}" for name, to in ends.items())


class Walk:
    """A generated graph whose edges lead along `route`, whatever the state, and its right states.

    `untidy` adds empty values, updates that are None, and reducers whose keys are not there yet.
    """

    def __init__(self, rng, size, *, untidy=False):
        def some(*keys):
            values = FULL_VALUES[:3] + EMPTY_VALUES if untidy else FULL_VALUES
            return {key: rng.choice(values) for key in keys}

        def update():
            if untidy and rng.random() < 0.2:
                return None
            return some(*rng.sample(["pair", "oldest", "pairs", "p"], rng.randint(0, 3)))

        self.route = rng.choices(NAMES, k=size)
        self.updates = [update() for _ in self.route]
        self.reducers = {"pair": lambda old, new: [old, new], "oldest": lambda old, new: old}
        keys = rng.sample(["pair", "oldest"], rng.randint(0, 2) if untidy else 2)
        self.states = [some(*keys, "p")]
        for one in self.updates:
            old, new = self.states[-1], one or {}
            both = self.reducers.keys() & old.keys() & new.keys()
            self.states.append(old | new | {k: self.reducers[k](old[k], new[k]) for k in both})

        # What really happens: the nodes that run, and the states that they and the edges are given.
        self.ran, self.given, self.asked = [], [], []
        hops = list(pairwise([START, *self.route, END]))
        self.nodes = {name: self._node(name) for name in sorted(set(self.route))}
        self.edges = {}
        for name in [START, *self.nodes]:
            first, *others = dict.fromkeys(to for start, to in hops if start == name)
            is_function = others or rng.random() < 0.5
            self.edges[name] = (lambda state: self._follow(state)) if is_function else first

    def _node(self, name):
        def node(state):
            self.ran.append(name)
            self.given.append(copy.deepcopy(dict(state)))
            return copy.deepcopy(self.updates[min(len(self.ran), len(self.updates)) - 1])

        return node

    def _follow(self, state):
        visits = len(self.ran)
        self.asked.append((visits, copy.deepcopy(dict(state))))
        return self.route[visits] if visits < len(self.route) else END

    def __str__(self):
        visits = enumerate(zip(self.route, self.updates, strict=True), 1)
        return "\n".join(
            [
                "The reducer for 'pair' gives [old, new], and the one for 'oldest' gives old.",
                f"The first state: {self.states[0]}",
                *(f"Visit {n}: {name!r} returns {update}" for n, (name, update) in visits),
            ]
        )
