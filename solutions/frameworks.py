"""Chapter 15: two of the course's agents again, as LangGraph graphs."""

__all__ = ["react_graph", "review_graph"]

# %% imports
import operator
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import interrupt

from course import Chat, Judge, Toolbox
from solutions.loop import run_tool_call
from solutions.reflection import revise_prompt

# %% graph_types
Graph = CompiledStateGraph[Any, Any, Any, Any]
Update = dict[str, Any]  # What a node returns: the keys of the state that it changes.


# %% loop_state
class LoopState(TypedDict, total=False):
    messages: Annotated[list[Any], operator.add]  # What a node returns is appended.
    steps: int  # Like the others, it is absent until a node has set it.
    answer: str
    status: str


# %% react_graph
def react_graph(chat: Chat, tools: Toolbox, *, max_steps: int = 8) -> Graph:
    """Chapter 01's loop as a compiled graph, with the nodes "model" and "tools"."""

    ### BEGIN SOLUTION
    def call_model(state: LoopState) -> Update:
        reply = chat(messages=state["messages"], tools=tools.schemas).choices[0].message
        if reply.tool_calls:
            return {"messages": [reply], "steps": state.get("steps", 0) + 1}
        return {"answer": reply.content or "", "status": "answered" if reply.content else "empty"}

    def run_tools(state: LoopState) -> Update:
        results = [run_tool_call(call, tools) for call in state["messages"][-1].tool_calls]
        ending = {"answer": "", "status": "limit"} if state["steps"] >= max_steps else {}
        return {"messages": results, **ending}

    graph = StateGraph(LoopState)
    graph.add_node("model", call_model)
    graph.add_node("tools", run_tools)
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", lambda state: END if "status" in state else "tools")
    graph.add_conditional_edges("tools", lambda state: END if "status" in state else "model")
    return graph.compile()
    ### END SOLUTION


# %% review_state
class ReviewState(TypedDict, total=False):
    task: str
    messages: Annotated[list[dict[str, str]], operator.add]
    draft: str
    passed: bool
    rounds: int
    answer: str
    status: str


# %% review_graph
def review_graph(
    chat: Chat, judge: Judge, checkpointer: BaseCheckpointSaver[Any], *, max_rounds: int = 3
) -> Graph:
    """Reflection as a compiled graph, which stops for a person before it answers."""

    ### BEGIN SOLUTION
    def write(state: ReviewState) -> Update:
        messages = [{"role": "user", "content": state["task"]}, *state["messages"]]
        draft = chat(messages=messages).choices[0].message.content or ""
        said = {"role": "assistant", "content": draft}
        return {"messages": [said], "draft": draft, "rounds": state.get("rounds", 0) + 1}

    def is_ready(passed: bool, rounds: int) -> bool:
        return passed or rounds >= max_rounds

    def review(state: ReviewState) -> Update:
        verdict = judge(state["draft"])
        feedback = [{"role": "user", "content": revise_prompt(verdict)}]
        is_last = is_ready(verdict.passed, state["rounds"])
        return {"passed": verdict.passed, "messages": [] if is_last else feedback}

    def ask(state: ReviewState) -> Update:
        reply = interrupt({"draft": state["draft"], "passed": state["passed"]})
        if reply == "yes":
            return {"answer": state["draft"], "status": "answered"}
        if reply == "no":
            return {"answer": "", "status": "rejected"}
        return {"messages": [{"role": "user", "content": reply}], "rounds": 0}

    graph = StateGraph(ReviewState).add_node(write).add_node(review).add_node(ask)
    graph.add_edge(START, "write").add_edge("write", "review")
    graph.add_conditional_edges(
        "review", lambda state: "ask" if is_ready(state["passed"], state["rounds"]) else "write"
    )
    graph.add_conditional_edges("ask", lambda state: END if "status" in state else "write")
    return graph.compile(checkpointer=checkpointer)
    ### END SOLUTION
