from dataclasses import dataclass

from langgraph.types import Command
from openai.types.chat import ChatCompletionMessage

from course import as_dict


@dataclass
class ToolLoop:
    """The nodes of the tool loop. The history holds only dicts."""

    chat: Chat
    toolbox: Toolbox
    max_steps: int

    def begin(self, state: LoopState) -> Update:
        return {"steps": 0}

    def model(self, state: LoopState) -> Update:
        response = self.chat(messages=state["messages"], tools=self.toolbox.schemas)
        return {"messages": [as_dict(response.choices[0].message)], "steps": state["steps"] + 1}

    def tools(self, state: LoopState) -> Update:
        reply = ChatCompletionMessage.construct(**state["messages"][-1])
        return {"messages": [run_tool_call(one, self.toolbox) for one in reply.tool_calls]}

    def finish(self, state: LoopState) -> Update:
        last = state["messages"][-1]
        if last["role"] == "tool":
            return {"answer": "", "status": "limit"}
        text = last.get("content") or ""
        return {"answer": text, "status": "answered" if text else "empty"}

    def after_model(self, state: LoopState) -> str:
        return "tools" if state["messages"][-1].get("tool_calls") else "finish"

    def after_tools(self, state: LoopState) -> str:
        return "model" if state["steps"] < self.max_steps else "finish"


def react_graph(chat: Chat, tools: Toolbox, *, max_steps: int = 8) -> Graph:
    """Chapter 01's loop as a compiled graph, with the nodes "model" and "tools"."""
    loop = ToolLoop(chat, tools, max_steps)
    graph = StateGraph(LoopState)
    for node in (loop.begin, loop.model, loop.tools, loop.finish):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "begin").add_edge("begin", "model").add_edge("finish", END)
    graph.add_conditional_edges("model", loop.after_model, ["tools", "finish"])
    graph.add_conditional_edges("tools", loop.after_tools, ["model", "finish"])
    return graph.compile()


class Desk(TypedDict, total=False):
    task: str
    attempts: list[dict[str, Any]]  # Each has a draft, and later `passed` and `feedback`.
    drafts_left: int
    answer: str
    status: str


def amended(state: Desk, **fields: Any) -> list[dict[str, Any]]:
    *earlier, last = state["attempts"]
    return [*earlier, last | fields]


@dataclass
class Review:
    """The nodes of the review. Each says where to go next."""

    chat: Chat
    judge: Judge
    max_rounds: int

    def begin(self, state: Desk) -> Command:
        return Command(goto="write", update={"attempts": [], "drafts_left": self.max_rounds})

    def write(self, state: Desk) -> Command:
        messages = [{"role": "user", "content": state["task"]}]
        for attempt in state["attempts"]:
            messages.append({"role": "assistant", "content": attempt["draft"]})
            messages.append({"role": "user", "content": attempt["feedback"]})
        draft = self.chat(messages=messages).choices[0].message.content or ""
        attempts, left = [*state["attempts"], {"draft": draft}], state["drafts_left"] - 1
        return Command(goto="grade", update={"attempts": attempts, "drafts_left": left})

    def grade(self, state: Desk) -> Command:
        verdict = self.judge(state["attempts"][-1]["draft"])
        feedback = "" if verdict.passed else revise_prompt(verdict)
        return Command(
            goto="ask" if verdict.passed or not state["drafts_left"] else "write",
            update={"attempts": amended(state, passed=verdict.passed, feedback=feedback)},
        )

    def ask(self, state: Desk) -> Command:
        last = state["attempts"][-1]
        reply = interrupt({"draft": last["draft"], "passed": last["passed"]})
        if reply == "yes":
            return Command(goto=END, update={"answer": last["draft"], "status": "answered"})
        if reply == "no":
            return Command(goto=END, update={"answer": "", "status": "rejected"})
        feedback = f"{last['feedback']}\nA reader asks for a new draft: {reply}".lstrip()
        update = {"attempts": amended(state, feedback=feedback), "drafts_left": self.max_rounds}
        return Command(goto="write", update=update)


def review_graph(
    chat: Chat, judge: Judge, checkpointer: BaseCheckpointSaver[Any], *, max_rounds: int = 3
) -> Graph:
    """Reflection as a compiled graph, which stops for a person before it answers."""
    review = Review(chat, judge, max_rounds)
    graph = StateGraph(Desk)
    for node in (review.begin, review.write, review.grade, review.ask):
        graph.add_node(node.__name__, node)
    return graph.add_edge(START, "begin").compile(checkpointer=checkpointer)
