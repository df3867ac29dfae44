import json
import sys

from httpx2 import Request
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from openai import APIConnectionError
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from package import (
    Action,
    Memory,
    Plan,
    Repository,
    Session,
    Step,
    Verdict,
    answer_with_sources,
    ask,
    ask_typed,
    collect_stream,
    compact,
    delegate,
    edit_file,
    make_retriever,
    mcp_toolbox,
    my_coder,
    parse_step,
    parse_todos,
    pass_hat_k,
    react_graph,
    review_graph,
    run_agent,
    run_durable,
    run_plan_and_execute,
    run_react,
    run_reflection,
    run_replanning,
    run_tests,
    run_text_react,
    run_workflow,
    safe_calculate,
    schedule,
    trim,
    view_file,
    with_retries,
)
from package.my_tools import TOOLS

from course import Task, Trial


def scripted(*replies):
    """A `chat` that gives these replies in order: a text, or a tool's name with its arguments."""
    left = list(replies)

    def chat(**request):
        chat.requests.append(json.dumps(request, default=str))
        message = {"role": "assistant", "content": left.pop(0)}
        if isinstance(message["content"], tuple):
            name, arguments = message["content"]
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": f"call_{len(left)}", "type": "function", "function": function}
            message |= {"content": None, "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        return ChatCompletion(
            id="1", created=0, model="scripted", object="chat.completion", choices=[choice]
        )

    chat.requests = []
    return chat


def test_the_example_tool():
    assert TOOLS["weekday"](date="2031-03-14") == "Friday"


def test_ask():
    assert ask(scripted("Paris."), "What is the capital of France?") == "Paris."


def test_run_agent():
    chat = scripted(("weekday", {"date": "2031-03-14"}), "At the end of the week.")
    result = run_agent(chat, "When is 2031-03-14?", TOOLS)
    assert (result.answer, result.status) == ("At the end of the week.", "answered")
    assert "Friday" in chat.requests[1]


def test_run_react():
    again = ("weekday", {"date": "2031-03-14"})
    assert run_react(scripted(again, again, again), "When?", TOOLS).status == "stuck"


def test_parse_step():
    assert parse_step("Thought: Hm.\nAction: weekday[2031-03-14]") == Action(
        "weekday", "2031-03-14"
    )


def test_run_text_react():
    chat = scripted("Action: weekday[2031-03-14]", "Final Answer: At the end of the week.")
    assert run_text_react(chat, "When?", TOOLS).answer == "At the end of the week."
    assert "Friday" in chat.requests[1]


def test_run_plan_and_execute():
    step = Step(id=1, description="Find the day", tool="weekday", args={"date": "2031-03-14"})
    chat = scripted(Plan(steps=[step]).model_dump_json(), "It is a Friday.")
    assert run_plan_and_execute(chat, "When?", TOOLS).results == {1: "Friday"}


def test_run_reflection():
    def judge(draft):
        return Verdict(True, 10) if len(draft) < 10 else Verdict(False, 3, "Be brief.")

    assert run_reflection(scripted("Far too long.", "Short."), "Write.", judge).answer == "Short."


def test_parse_todos():
    assert [todo.text for todo in parse_todos(["Pack", "Leave"])] == ["Pack", "Leave"]


def test_schedule():
    steps = [Step(id=1, description="Pack"), Step(id=2, description="Leave", depends_on=[1])]
    assert schedule(Plan(steps=steps)) == [[1], [2]]


def test_run_replanning():
    step = Step(id=1, description="Find the day", tool="weekday", args={"date": "soon"})
    abort = json.dumps({"decision": "abort", "reason": "There is no date."})
    result = run_replanning(scripted(Plan(steps=[step]).model_dump_json(), abort), "When?", TOOLS)
    assert (result.answer, result.status) == ("There is no date.", "aborted")


def test_safe_calculate():
    assert safe_calculate("(3 + 4) * 2") == 14


def test_mcp_toolbox():
    class Client:
        def list_tools(self):
            return [{"name": "greet", "description": "Greet.", "inputSchema": {"type": "object"}}]

        def call_tool(self, name, arguments):
            return {"content": [{"type": "text", "text": "Hello."}]}

    assert mcp_toolbox(Client())["greet"]() == "Hello."


def test_run_workflow():
    nodes = {"double": lambda state: {"n": 2 * state["n"]}}
    result = run_workflow(nodes, {"START": "double", "double": "END"}, {"n": 3})
    assert (result.status, result.state) == ("finished", {"n": 6})


def test_pass_hat_k():
    task = Task("How many?", 3)
    assert pass_hat_k([Trial(task, True), Trial(task, False)], 1) == 0.5


def test_Session():
    chat = scripted("Hello, Ada.", "Ada.")
    session = Session(chat, TOOLS)
    session.send("I am Ada.")
    assert session.send("Who am I?").answer == "Ada." and "Hello, Ada." in chat.requests[1]


def long_talk():
    said = ["Hello.", "Hi.", "Tell me a story.", "Once upon a time. " * 90, "And then?"]
    return [{"role": ("user", "assistant")[n % 2], "content": one} for n, one in enumerate(said)]


def test_trim():
    assert [one["content"] for one in trim(long_talk(), 100)] == ["Hello.", "And then?"]


def test_compact():
    chat = scripted("A story was told.", "The end.")
    compact(chat, 100, keep=1)(messages=long_talk())
    assert "A story was told." in chat.requests[1] and "Once" not in chat.requests[1]


def test_with_retries():
    failures, waits = [APIConnectionError(request=Request("POST", "http://localhost"))], []

    def chat(**request):
        if failures:
            raise failures.pop()
        return "A response."

    assert with_retries(chat, sleep=waits.append)(messages=[]) == "A response." and len(waits) == 1


def test_collect_stream():
    choices = [
        {"delta": {"content": "Fri"}},
        {"delta": {"content": "day"}, "finish_reason": "stop"},
    ]
    stream = [ChatCompletionChunk.construct(choices=[one]) for one in choices]
    assert collect_stream(stream)["content"] == "Friday"


def test_ask_typed():
    chat = scripted('{"id": "one"}', '{"id": 1, "description": "Pack"}')
    assert ask_typed(chat, "What comes first?", Step) == Step(id=1, description="Pack")


def test_run_durable(tmp_path):
    chat, path = scripted(("weekday", {"date": "2031-03-14"}), "Friday."), tmp_path / "run.json"
    assert run_durable(chat, "When?", TOOLS, path, ask_first=["weekday"]).status == "waiting"
    result = run_durable(chat, "When?", TOOLS, path, ask_first=["weekday"], approved=True)
    assert result.answer == "Friday."


def test_make_retriever():
    search = make_retriever({"pets": "Dogs pay.", "food": "Tea is free."})
    assert [passage["text"] for passage in search("dogs")] == ["Dogs pay."]


def test_answer_with_sources():
    chat, found = (
        scripted("Yes. [pets#9]", "Yes. [pets#1]"),
        [{"id": "pets#1", "text": "Dogs pay."}],
    )
    assert answer_with_sources(chat, "Do dogs pay?", lambda query: found).sources == ["pets#1"]


def test_Memory(tmp_path):
    Memory(tmp_path / "notes.json").remember("pet", "Has a dog.")
    assert Memory(tmp_path / "notes.json").recall("dog") == {"pet": "Has a dog."}


def test_delegate():
    run_worker = delegate(scripted(("weekday", {"date": "2031-03-14"}), "Friday."), TOOLS)
    assert run_worker("When is 2031-03-14?", ["weekday"]) == "Friday."


def faulty_repo(folder):
    (folder / "sums.py").write_text("def add(a, b):\n    return a - b\n", encoding="utf-8")
    return Repository(folder, [sys.executable, "-c", "import sums; assert sums.add(1, 2) == 3"])


def test_view_file(tmp_path):
    assert "return a - b" in view_file(faulty_repo(tmp_path), "sums.py", 2)


def test_edit_file(tmp_path):
    edit_file(repo := faulty_repo(tmp_path), "sums.py", "a - b", "a + b")
    assert "+    return a + b" in repo.diff()


def test_run_tests(tmp_path):
    assert run_tests(faulty_repo(tmp_path)).startswith("FAILED")


def test_my_coder(tmp_path):
    chat = scripted("It is mended.", "It is mended.")
    assert my_coder(chat, "add is wrong.", faulty_repo(tmp_path), max_calls=2).status != "fixed"


def test_react_graph():
    graph = react_graph(scripted(("weekday", {"date": "2031-03-14"}), "Friday."), TOOLS)
    assert graph.invoke({"messages": [{"role": "user", "content": "When?"}]})["answer"] == "Friday."


def test_review_graph():
    graph = review_graph(scripted("Short."), lambda draft: Verdict(True), InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert "__interrupt__" in graph.invoke({"task": "Write."}, thread)
    assert graph.invoke(Command(resume="yes"), thread)["answer"] == "Short."
