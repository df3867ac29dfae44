"""Practice for chapter 15."""

from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from course import Toolbox, Trace, call, get_weather, scripted
from solutions.frameworks import Graph, Update


# %% mend_till
def mend_till(pay: Callable[[int], object], checkpointer: BaseCheckpointSaver[Any]) -> Graph:
    """A graph that asks a person, and then pays."""

    class Bill(TypedDict, total=False):
        amount: int
        outcome: str

    def settle(state: Bill) -> Update:
        try:
            if interrupt(f"Pay {state['amount']} crowns?") != "yes":
                return {"outcome": "declined"}
            pay(state["amount"])
        except ConnectionError:
            return {"outcome": "failed"}
        return {"outcome": "paid"}

    graph = StateGraph(Bill).add_node(settle).add_edge(START, "settle")
    return graph.compile(checkpointer=checkpointer)


# %% break_react_graph
def break_react_graph(make: Callable[..., Graph]) -> None:
    """Make graphs with this function, run them, and assert what a right one would do."""
    ### BEGIN SOLUTION
    oslo, lima = call("get_weather", city="Oslo"), call("get_weather", city="Lima")
    chat = scripted([oslo, lima], repeat=True)
    graph = make(chat, Toolbox([get_weather]), max_steps=2)
    for _ in range(2):
        with Trace() as trace:
            state = graph.invoke({"messages": [{"role": "user", "content": "Where is it warm?"}]})
        assert state["status"] == "limit"
        assert [len(one.messages) for one in trace.model_calls] == [1, 4]
    graph = make(scripted(""), Toolbox([get_weather]))
    assert graph.invoke({"messages": [{"role": "user", "content": "Well?"}]})["status"] == "empty"
    ### END SOLUTION
