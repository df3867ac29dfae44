import operator

import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_raises,
    shown,
    stage,
)
from course import scripted
from solutions.hybrids import END, START


def giving(**updates):
    """Nodes that each return a fixed update."""
    return {name: lambda state, update=update: update for name, update in updates.items()}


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


@pytest.fixture
def flow(run_workflow):
    def flow(nodes, edges, state, **options):
        return run_workflow(Nodes(nodes, edges), edges, state, **options)

    return flow


def expect_named(action, name):
    error = expect_raises(ValueError, action)
    expect(name in str(error), f"Your error says {shown(str(error))}.\nIt should name {name!r}.")


@stage(1, cause="Begin at `edges[START]`, and go where the edges lead, not down the dict of nodes.")
def test_the_edges_set_the_order(flow, token):
    """The edges lead through two of three nodes, in another order than the dict's."""
    first, second = token("first"), token("second")
    nodes = giving(**{second: {"b": 2}, "unused": {"c": 3}, first: {"a": 1}})
    result = flow(nodes, chain(first, second) | {"unused": END}, {})
    only_nodes = "`path` names each node that ran, in order. START and END are not nodes."
    expect_equal("result.path", result.path, [first, second], only_nodes)
    expect_equal("The status", result.status, "finished", "A run that reaches END has finished.")


@stage(1, cause="A node returns only the keys to change. Merge them into the state, key by key.")
def test_an_update_changes_only_its_keys(flow, token):
    """The first node replaces one of two keys. The second reads it, and adds a third."""
    nodes = giving(fetch={"facts": [token("new")]})
    nodes["write"] = lambda state: {"answer": state.get("facts")}
    result = flow(nodes, chain("fetch", "write"), {"city": token("city"), "facts": ["old"]})
    wanted = {"city": token("city"), "facts": [token("new")], "answer": [token("new")]}
    expect_equal("result.state", result.state, wanted)


@stage(1, cause="Call an edge that is a function, with the state as it is after the node's update.")
def test_a_conditional_edge_sees_the_update(flow):
    """A node adds 1 to n, which starts at 0. Its edge leads back to it until n is 3."""
    result = flow(*counting(3), {"n": 0})
    expect_equal("result.state", result.state, {"n": 3})
    expect_equal("result.path", result.path, ["count"] * 3, "`path` has a name for every visit.")


@stage(1, cause="The edge from START is an edge like any other, so it can be a function.")
def test_the_first_edge_can_be_conditional(flow):
    """The edge from START is a function that leads straight to END."""
    result = flow(giving(work={}), {START: lambda state: END, "work": END}, {})
    expect_equal("(status, path)", (result.status, result.path), ("finished", []))


@stage(1, cause="An edge may ask a model, so call it once, and keep the name that it returns.")
def test_an_edge_is_followed_once(flow, trace):
    """An edge asks a model which of two nodes comes next."""
    chat = scripted("refund", "other", "other", "other")

    def route(state):
        return chat(messages=[{"role": "user", "content": "Which?"}]).choices[0].message.content

    edges = {START: "read", "read": route, "refund": END, "other": END}
    result = flow(giving(read={}, refund={}, other={}), edges, {})
    expect_calls(trace, 1)
    expect_equal("result.path", result.path, ["read", "refund"])


@stage(1, cause="For a key in `reducers`, store `reducers[key](old, new)`, with the old one first.")
def test_a_reducer_combines_old_and_new(flow, token):
    """Two nodes update three keys. The reducers are operator.add for facts and max for top."""
    a, b = token("a"), token("b")
    nodes = giving(a={"facts": [a], "top": 7, "last": a}, b={"facts": [b], "top": 5, "last": b})
    state, reducers = {"facts": ["old"], "top": 1, "last": ""}, {"facts": operator.add, "top": max}
    result = flow(nodes, chain("a", "b"), state, reducers=reducers)
    expect_equal("result.state", result.state, {"facts": ["old", a, b], "top": 7, "last": b})


@stage(2, cause="A cycle needs a fuse. `max_visits` counts every node that runs, repeats too.")
@pytest.mark.parametrize(
    ("limit", "options"), [(3, {"max_visits": 3}), (20, {})], ids=["3", "default"]
)
def test_a_cycle_blows_the_fuse(flow, limit, options):
    """max_visits is {limit}. A node adds 1 to n, and its edge leads back to it until n is 50."""
    result = flow(*counting(50), {"n": 0}, **options)
    expect_equal("(status, state)", (result.status, result.state), ("limit", {"n": limit}))
    expect_equal("result.path", result.path, ["count"] * limit)


@stage(2, cause="END is not a node, and costs no visit. Test for it before you test the fuse.")
def test_the_last_allowed_node_may_finish(flow):
    """max_visits is 3, and the third node's edge leads to END."""
    result = flow(*counting(3), {"n": 0}, max_visits=3)
    expect_equal("The status", result.status, "finished")


@stage(2, cause="A forgotten edge is a bug in the graph, and not a way to end. Raise ValueError.")
def test_a_node_without_an_edge_is_an_error(flow, token):
    """A node runs, and no edge leaves it."""
    name = token("node")
    expect_named(lambda: flow(giving(**{name: {}}), {START: name}, {}), name)


@stage(2, cause="Test the name that an edge gives. If it is neither END nor a node, say so.")
@pytest.mark.parametrize("kind", ["a name", "a function"])
def test_an_edge_to_nowhere_is_an_error(flow, token, kind):
    """An edge is {kind}, and leads to a node that does not exist."""
    name = token("nowhere")
    edges = {START: "work", "work": name if kind == "a name" else lambda state: name}
    expect_named(lambda: flow(giving(work={}), edges, {}), name)


@stage(2, cause="Keep the node's call out of any `try`. To test a name, use `in`.")
def test_a_nodes_own_error_passes_through(flow):
    """A node reads a key that the state lacks, and so raises KeyError."""
    nodes = {"work": lambda state: {"b": state["a"]}}
    expect_raises(KeyError, lambda: flow(nodes, chain("work"), {}))


@stage(2, cause="The first state belongs to the caller. Work on a copy, made anew for each run.")
def test_the_callers_state_is_left_alone(flow):
    """One graph is run twice, from the same dict."""
    state = {"n": 0}
    flow(*counting(2), state)
    expect_equal("The caller's dict", state, {"n": 0})
    expect_equal("The second path", flow(*counting(2), state).path, ["count"] * 2)


@stage(3, cause="A node that only logs or saves returns None. Treat that as an empty update.")
def test_a_node_may_return_nothing(flow, token):
    """The first of two nodes returns None."""
    result = flow(giving(log=None, work={"b": token("b")}), chain("log", "work"), {"a": 1})
    expect_equal("result.state", result.state, {"a": 1, "b": token("b")})


@stage(3, cause="An update is a dict or None. For anything else, raise and name the node.")
@pytest.mark.parametrize("text", ["Go early.", ""], ids=["text", "empty"])
def test_bare_text_is_no_update(flow, token, text):
    """A node returns the model's reply, {text!r}, and not a dict."""
    name = token("node")
    expect_named(lambda: flow(giving(**{name: text}), chain(name), {}), name)


@stage(3, cause="A reducer needs an old value. If the key is not in the state, store the new one.")
def test_a_first_value_needs_no_reducer(flow, token):
    """Two keys have the reducer operator.add, and the first state holds neither."""
    nodes = giving(a={"facts": [token("a")], "cost": 2}, b={"facts": [token("b")], "cost": 3})
    reducers = {"facts": operator.add, "cost": operator.add}
    result = flow(nodes, chain("a", "b"), {}, reducers=reducers)
    expect_equal("result.state", result.state, {"facts": [token("a"), token("b")], "cost": 5})


@stage(3, cause="Ask whether a key is there with `in`, and not by the truth of its value.")
def test_empty_values_are_values(flow):
    """A node sends None, "" and 4. The 4 is for a key that holds 0 and has the reducer min."""
    nodes = giving(work={"error": None, "draft": "", "low": 4})
    state = {"error": "Too long.", "draft": "Go.", "low": 0}
    result = flow(nodes, chain("work"), state, reducers={"low": min})
    expect_equal("result.state", result.state, {"error": None, "draft": "", "low": 0})
