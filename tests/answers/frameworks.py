import operator
from typing import Annotated, Any, Literal, TypedDict

from langgraph.types import Command


class AgentState(TypedDict, total=False):
    messages: Annotated[list[Any], operator.add]
    calls_made: int
    answer: str
    status: str


def react_graph(chat: Chat, tools: Toolbox, *, max_steps: int = 8) -> Graph:
    """Chapter 01's loop as a compiled graph, with the nodes "model" and "tools"."""

    def begin(state: AgentState) -> Command[Literal["model"]]:
        return Command(update={"calls_made": 0}, goto="model")

    def model(state: AgentState) -> Command[Literal["tools", "__end__"]]:
        reply = chat(messages=state["messages"], tools=tools.schemas).choices[0].message
        update = {"messages": [reply], "calls_made": state["calls_made"] + 1}
        if reply.tool_calls:
            return Command(update=update, goto="tools")
        ending = {"answer": reply.content or "", "status": "answered" if reply.content else "empty"}
        return Command(update=update | ending, goto=END)

    def run_calls(state: AgentState) -> Command[Literal["model", "__end__"]]:
        results = [run_tool_call(one, tools) for one in state["messages"][-1].tool_calls]
        if state["calls_made"] < max_steps:
            return Command(update={"messages": results}, goto="model")
        return Command(update={"messages": results, "answer": "", "status": "limit"}, goto=END)

    graph = StateGraph(AgentState)
    graph.add_node("begin", begin).add_node("model", model).add_node("tools", run_calls)
    return graph.add_edge(START, "begin").compile()


class DraftState(TypedDict, total=False):
    task: str
    past: Annotated[list[dict[str, str]], operator.add]  # Each has a draft and its feedback.
    draft: str
    passed: bool
    tries: int
    answer: str
    status: str


def review_graph(
    chat: Chat, judge: Judge, checkpointer: BaseCheckpointSaver[Any], *, max_rounds: int = 3
) -> Graph:
    """Reflection as a compiled graph, which stops for a person before it answers."""

    def write(state: DraftState) -> Command[Literal["assess"]]:
        messages = [{"role": "user", "content": state["task"]}]
        for one in state.get("past", []):
            messages.append({"role": "assistant", "content": one["draft"]})
            messages.append({"role": "user", "content": one["feedback"]})
        draft = chat(messages=messages).choices[0].message.content or ""
        return Command(update={"draft": draft, "tries": state.get("tries", 0) + 1}, goto="assess")

    def assess(state: DraftState) -> Command[Literal["write", "person"]]:
        verdict = judge(state["draft"])
        if verdict.passed or state["tries"] >= max_rounds:
            return Command(update={"passed": verdict.passed}, goto="person")
        entry = {"draft": state["draft"], "feedback": revise_prompt(verdict)}
        return Command(update={"past": [entry]}, goto="write")

    def person(state: DraftState) -> Command[Literal["write", "__end__"]]:
        reply = interrupt({"draft": state["draft"], "passed": state["passed"]})
        if reply == "yes":
            return Command(update={"answer": state["draft"], "status": "answered"}, goto=END)
        if reply == "no":
            return Command(update={"answer": "", "status": "rejected"}, goto=END)
        entry = {"draft": state["draft"], "feedback": reply}
        return Command(update={"past": [entry], "tries": 0}, goto="write")

    graph = StateGraph(DraftState).add_node(write).add_node(assess).add_node(person)
    return graph.add_edge(START, "write").compile(checkpointer=checkpointer)
