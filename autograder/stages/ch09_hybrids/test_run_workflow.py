import copy
import operator
from contextlib import suppress

import pytest

from autograder.checking.difference import same
from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_raises,
    shown,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, got
from autograder.stages.ch09_hybrids.shared_graphs import Nodes, Walk, chain, counting, giving
from autograder.stages.generated import cases_for
from course import scripted
from course.support.text import count
from solutions.hybrids import END, START

FOLLOW = Rule("Begin with the edge from `START`")
FINISHED = Rule("run nodes until an edge leads to `END`. The status is then")
PATH = Rule("`path` names each node that ran")
EDGE = Rule("or a function that gets the state and returns a name. Follow it once")
READS = Rule("The state is a dict that holds all ... A node is a function that reads the state")
REPLACES = Rule("An update replaces its own keys")
REDUCES = Rule("For a key in `reducers`")
LIMIT = Rule("Run at most `max_visits` nodes. If an edge leads to one more")
LAST_VISIT = Rule("Run at most `max_visits` nodes. If an edge leads to one more ... If it leads to")
BROKEN_EDGE = Rule("With no edge from a node that has run")
LEFT_ALONE = Rule("Leave the caller's dict as it was")
NO_UPDATE = Rule("A node may return `None`")
FIRST_VALUE = Rule("If a key with a reducer is not in the state yet")
EMPTY_VALUES = Rule("are values like any other")
EMPTY_REDUCED = Rule(
    "For a key in `reducers` ... are values like any other",
    Cause(
        "Your code takes a key for missing because of the value that `get` finds. Ask with `in`.",
        Wrote(r"reducers and \w+\.get\(\w+\)( is not None)?(:| else |$)"),
    ),
)


@pytest.fixture
def flow(run_workflow):
    def flow(nodes, edges, state, **options):
        return run_workflow(Nodes(nodes, edges), edges, state, **options)

    return flow


def expect_named(action, name):
    error = expect_raises(ValueError, action)
    expect(name in str(error), f"Your error says {shown(str(error))}.\nIt should name {name!r}.")


def rule_for(walk, visit, state):
    """The rule for the first key of `state` that is not as it should be after this visit."""
    if not visit:
        return READS
    old, update, wanted = walk.states[visit - 1], walk.updates[visit - 1], walk.states[visit]
    if update is None:
        return NO_UPDATE
    state = state if isinstance(state, dict) else {}
    wrong = [key for key in wanted if key not in state or not same(state[key], wanted[key])]
    key = next(iter(wrong), None)
    if key not in update or key not in walk.reducers:
        return REPLACES if update.get(key, old.get(key, True)) else EMPTY_VALUES
    if key not in old:
        return FIRST_VALUE
    return REDUCES if old[key] and update[key] else EMPTY_REDUCED


def expect_walked(run_workflow, walk, **options):
    """The nodes and the edges are given the right states, and the result is what they made."""
    run_workflow.setting = "\n".join([*(f"{k} is {v}." for k, v in options.items()), str(walk)])
    nodes, state = Nodes(walk.nodes, walk.edges), copy.deepcopy(walk.states[0])
    result = run_workflow(nodes, dict(walk.edges), state, reducers=dict(walk.reducers), **options)
    visits = min(len(walk.route), options.get("max_visits", 20))
    is_cut = visits < len(walk.route)
    with EDGE:
        asked = [visit for visit, _ in walk.asked]
        for visit in asked:
            which = f"after visit {visit}" if visit else "from START"
            times = count(asked.count(visit), "time")
            expect(asked.count(visit) == 1, f"Your code called the edge {which} {times}.")
    with LIMIT if options else FOLLOW:
        expect_equal("The list of nodes that ran", walk.ran, walk.route[:visits])
    for visit, state in enumerate(walk.given):
        with rule_for(walk, visit, state):
            expect_equal(f"The state given to visit {visit + 1}", state, walk.states[visit])
    with LIMIT if is_cut else rule_for(walk, visits, result.state):
        expect_equal("result.state", result.state, walk.states[visits])
    with EDGE:
        for visit, state in walk.asked:
            which = f"after visit {visit}" if visit else "from START"
            expect_equal(f"The state given to the edge {which}", state, walk.states[visit])
    with PATH:
        expect_equal("result.path", result.path, walk.route[:visits])
    with LAST_VISIT if options else FINISHED:
        expect_equal("The status", result.status, "limit" if is_cut else "finished")


@stage(1, FOLLOW)
def test_the_edges_set_the_order(flow, token):
    """The edges lead through two of three nodes, in another order than the dict's."""
    first, second = token("first"), token("second")
    nodes = giving(**{second: {"b": 2}, "unused": {"c": 3}, first: {"a": 1}})
    result = flow(nodes, chain(first, second) | {"unused": END}, {})
    with Rule("Begin with the edge from `START` ... `path` names each node that ran"):
        expect_equal("result.path", result.path, [first, second])
    with FINISHED:
        expect_equal("The status", result.status, "finished")


@stage(1, REPLACES)
def test_an_update_changes_only_its_keys(flow, token):
    """The first node replaces one of two keys. The second reads it, and adds a third."""
    nodes = giving(fetch={"facts": [token("new")]})
    nodes["write"] = lambda state: {"answer": state.get("facts")}
    result = flow(nodes, chain("fetch", "write"), {"city": token("city"), "facts": ["old"]})
    wanted = {"city": token("city"), "facts": [token("new")], "answer": [token("new")]}
    if same(result.state, wanted | {"answer": ["old"]}):
        with READS:
            expect_equal("The list that the second node read", ["old"], wanted["facts"])
    expect_equal("result.state", result.state, wanted)


@stage(1, EDGE)
def test_a_conditional_edge_sees_the_update(flow):
    """A node adds 1 to n, which starts at 0. Its edge leads back to it until n is 3."""
    result = flow(*counting(3), {"n": 0})
    expect_equal("result.state", result.state, {"n": 3})
    with PATH:
        expect_equal("result.path", result.path, ["count"] * 3)


@stage(1, Rule("Begin with the edge from `START` ... An edge is a name, or a function"))
def test_the_first_edge_can_be_conditional(flow, token):
    """The edge from START is a function that leads straight to END."""
    edges = {START: lambda state: END, "work": END}
    result = flow(giving(work={"a": 1}), edges, {"a": token("a")})
    expect_equal("result.path", result.path, [])
    expect_equal("result.state", result.state, {"a": token("a")})
    with FINISHED:
        expect_equal("The status", result.status, "finished")


@stage(1, EDGE)
def test_an_edge_is_followed_once(flow, trace):
    """An edge asks a model which of two nodes comes next."""
    chat = scripted("refund", "other", "other", "other")

    def route(state):
        return chat(messages=[{"role": "user", "content": "Which?"}]).choices[0].message.content

    edges = {START: "read", "read": route, "refund": END, "other": END}
    result = flow(giving(read={}, refund={}, other={}), edges, {})
    expect_calls(trace, 1)
    with PATH:
        expect_equal("result.path", result.path, ["read", "refund"])


@stage(
    1,
    Rule(
        "For a key in `reducers`",
        Cause(
            "Your code gives the reducer the new value first. The old one comes first.",
            got(["b @", "a @", "old"]),
        ),
    ),
)
def test_a_reducer_combines_old_and_new(flow, token):
    """Two nodes update three keys. The reducers are operator.add for facts and max for top."""
    a, b = f"a {token('@')}", f"b {token('@')}"
    nodes = giving(a={"facts": [a], "top": 7, "last": a}, b={"facts": [b], "top": 5, "last": b})
    state, reducers = {"facts": ["old"], "top": 1, "last": ""}, {"facts": operator.add, "top": max}
    result = flow(nodes, chain("a", "b"), state, reducers=reducers)
    expect_equal("result.state['facts']", result.state.get("facts"), ["old", a, b])
    expect_equal("result.state['top']", result.state.get("top"), 7)
    with REPLACES:
        expect_equal("result.state", result.state, {"facts": ["old", a, b], "top": 7, "last": b})


@stage(1, FOLLOW)
def test_any_graph_is_followed(run_workflow, trace):
    """The edges lead through these visits, and then to END."""
    for rng, size in cases_for(run_workflow, trace, 12):
        expect_walked(run_workflow, Walk(rng, size))


@stage(2, LIMIT)
@pytest.mark.parametrize(
    ("limit", "options"),
    [(3, {"max_visits": 3}), (20, {}), (25, {"max_visits": 25}), (0, {"max_visits": 0})],
    ids=["3", "default", "25", "0"],
)
def test_a_cycle_stops_at_the_limit(flow, limit, options):
    """max_visits is {limit}. A node adds 1 to n, and its edge leads back to it until n is 50."""
    result = flow(*counting(50), {"n": 0}, **options)
    expect_equal("The status", result.status, "limit")
    expect_equal("result.state", result.state, {"n": limit})
    expect_equal("result.path", result.path, ["count"] * limit)


@stage(2, LAST_VISIT)
@pytest.mark.parametrize("limit", [3, 1])
def test_the_last_allowed_node_may_finish(flow, limit):
    """max_visits is {limit}, and the edge after the last of those visits leads to END."""
    result = flow(*counting(limit), {"n": 0}, max_visits=limit)
    expect_equal("The status", result.status, "finished")


@stage(2, BROKEN_EDGE)
@pytest.mark.parametrize("limit", [20, 2])
def test_a_node_without_an_edge_is_an_error(flow, token, limit):
    """max_visits is {limit}. Two nodes run, and no edge leaves the second."""
    name = token("node")
    nodes, edges = giving(**{"read": {}, name: {}}), {START: "read", "read": name}
    expect_named(lambda: flow(nodes, edges, {}, max_visits=limit), name)


@stage(2, BROKEN_EDGE)
@pytest.mark.parametrize("kind", ["a name", "a function"])
def test_an_edge_to_nowhere_is_an_error(flow, token, kind):
    """An edge is {kind}, and leads to a name that is no node."""
    name = token("nowhere")
    edge = name if kind == "a name" else lambda state: name
    for edges in (
        {START: "work", "work": edge},
        {START: edge, "work": END},
        {START: "work", "work": edge, name: END},
    ):
        expect_named(lambda edges=edges: flow(giving(work={}), edges, {}), name)


@stage(
    2,
    Rule(
        "An error that a node raises passes through",
        Cause(
            "An `except` of yours caught the node's own error, and raised another in its place. "
            "Keep the node's call out of the `try`. To test a name, use `in`.",
            lambda seen: seen.token("fault") in str(seen.error.__context__),
            Wrote(r"^except\b"),
        ),
    ),
)
@pytest.mark.parametrize("kind", [KeyError, TypeError, ValueError, AttributeError])
def test_a_nodes_own_error_passes_through(flow, token, kind):
    """A node raises {kind.__name__}."""
    own = kind(token("fault"))

    def work(state):
        raise own

    error = expect_raises(kind, lambda: flow({"work": work}, chain("work"), {}))
    expect(error is own, f"Your code raised {shown(error)}, in place of the node's {own!r}.")


@stage(2, LEFT_ALONE)
@pytest.mark.parametrize("first", [{"facts": ["old"], "n": 0}, {}], ids=["full", "empty"])
def test_the_callers_state_is_left_alone(flow, first):
    """The caller's dict is {first}. One run finishes, one reaches its limit, and one raises."""
    nodes = giving(a={"facts": ["a"], "n": 1}, b={"n": 2})
    reducers = {"facts": operator.add} if first else None
    for edges, limit in [(chain("a", "b"), 5), (chain("a", "b"), 1), ({START: "a"}, 5)]:
        state = copy.deepcopy(first)
        with suppress(ValueError):
            flow(nodes, edges, state, reducers=reducers, max_visits=limit)
        expect_equal("The caller's dict", state, first)


@stage(2, LEFT_ALONE)
def test_a_workflow_starts_from_nothing(flow):
    """One graph is run twice: with a reducer, and then from another state with none."""
    nodes, edges = giving(a={"n": 1}, b={"n": 2}), chain("a", "b")
    first = flow(nodes, edges, {"n": 4, "old": 1}, reducers={"n": operator.add}, max_visits=3)
    second = flow(nodes, edges, {"n": 9}, max_visits=3)
    expect_equal("The second run's path", second.path, ["a", "b"])
    expect_equal("The second run's state", second.state, {"n": 2})
    expect_equal("After the second run, the first run's state", first.state, {"n": 7, "old": 1})


@stage(2, LIMIT)
def test_any_graph_keeps_to_its_limit(run_workflow, trace):
    """With no limit, the edges would lead through these visits, and then to END."""
    for rng, size in cases_for(run_workflow, trace, 12):
        expect_walked(run_workflow, Walk(rng, size + 1), max_visits=size + rng.choice([0, 0, 1, 2]))


@stage(3, NO_UPDATE)
def test_a_node_may_return_nothing(flow, token):
    """The first and the last of three nodes return None."""
    nodes = giving(log=None, work={"b": token("b")}, save=None)
    result = flow(nodes, chain("log", "work", "save"), {"a": 1})
    expect_equal("result.state", result.state, {"a": 1, "b": token("b")})
    with PATH:
        expect_equal("result.path", result.path, ["log", "work", "save"])


@stage(
    3,
    Rule(
        "A node may return `None`, which changes nothing. Anything else that is not a dict",
        Cause(
            "`or {}` hides every empty value that a node returns, and not only `None`. "
            "Test with `is None`.",
            Wrote(r"nodes\[.*\) or (\{\}|dict\(\))"),
            lambda seen: (
                seen.wanted is ValueError and not seen.arguments[0][seen.token("node")]({})
            ),
        ),
    ),
)
@pytest.mark.parametrize(
    "value",
    ["Go early.", "", [("a", 1)], [], 0, False],
    ids=["text", "empty", "pairs", "list", "zero", "false"],
)
def test_bare_text_is_no_update(flow, token, value):
    """The second of three nodes returns {value!r}, and not a dict."""
    name = token("node")
    nodes = giving(**{"read": {}, name: value, "save": {}})
    expect_named(lambda: flow(nodes, chain("read", name, "save"), {}), name)


@stage(3, Rule("For a key in `reducers` ... If a key with a reducer is not in the state yet"))
def test_a_first_value_needs_no_reducer(flow, token):
    """Two keys have the reducer operator.add, and the first state holds neither."""
    nodes = giving(a={"facts": [token("a")], "cost": 2}, b={"facts": [token("b")], "cost": 3})
    reducers = {"facts": operator.add, "cost": operator.add}
    result = flow(nodes, chain("a", "b"), {}, reducers=reducers)
    expect_equal("result.state", result.state, {"facts": [token("a"), token("b")], "cost": 5})


@stage(3, EMPTY_VALUES)
def test_empty_values_are_values(flow):
    """A node sends None, "" and 4. The 4 is for a key that holds 0 and has the reducer min."""
    nodes = giving(work={"error": None, "draft": "", "low": 4})
    state = {"error": "Too long.", "draft": "Go.", "low": 0}
    result = flow(nodes, chain("work"), state, reducers={"low": min})
    with EMPTY_REDUCED:
        expect_equal("result.state['low']", result.state.get("low"), 0)
    expect_equal("result.state", result.state, {"error": None, "draft": "", "low": 0})


@stage(3, Rule("A node may return `None` ... are values like any other"))
def test_any_graph_may_hold_empty_values(run_workflow, trace):
    """The edges lead through these visits, and then to END."""
    for rng, size in cases_for(run_workflow, trace, 24):
        expect_walked(run_workflow, Walk(rng, size, untidy=True))


@stage(3, LIMIT)
def test_a_visit_counts_whatever_it_returns(flow):
    """max_visits is 2, and the edges lead through three nodes that return None."""
    result = flow(giving(a=None, b=None, c=None), chain("a", "b", "c"), {}, max_visits=2)
    expect_equal("The status", result.status, "limit")
    expect_equal("result.path", result.path, ["a", "b"])
