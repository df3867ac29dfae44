from tests.mistakes.wrong import wrong

# fmt: off
WRONG = [
    wrong("react_graph", "the whole history goes to the reducer", "request 2", '{"messages": results,', '{"messages": state["messages"] + results,'),
    wrong("react_graph", "the graph is not compiled", "It should return: CompiledStateGraph", "graph.compile()", "graph"),
    wrong("react_graph", "one step too many", "1 too many", ">= max_steps", "> max_steps"),
    wrong("react_graph", "the limit sets no answer", "has no 'answer'", '{"answer": "", "status": "limit"}', '{"status": "limit"}'),
    wrong("react_graph", "steps are counted in the history", "earlier turns", 'state["steps"] >=', 'sum(not isinstance(m, dict) or m["role"] == "assistant" for m in state["messages"]) >='),
    wrong("react_graph", "the count is outside the state", "A count outside the state", "    def call_model(state: LoopState) -> Update:\n", "    steps = 0\n\n    def call_model(state):\n        nonlocal steps\n        steps += 1\n", 'state["steps"] >=', "steps >="),
    wrong("react_graph", "one node runs the old loop", "One visit to `model`", "        reply = chat(", '        from solutions.loop import run_agent\n        return vars(run_agent(chat, state["messages"][-1]["content"], tools, system=state["messages"][0]["content"], max_steps=max_steps))\n        reply = chat('),

    wrong("review_graph", "the judge is in the node that asks", "To resume repeats no", "        reply = interrupt(", '        judge(state["draft"])\n        reply = interrupt('),
    wrong("review_graph", "there is no checkpointer", "checkpointer", "compile(checkpointer=checkpointer)", "compile()"),
    wrong("review_graph", "the rounds do not begin anew", "The rounds then begin anew", ', "rounds": 0}', "}"),
    wrong("review_graph", "a yes with a wish is a yes", "Any other text is their feedback", 'reply == "yes"', 'reply.startswith("yes")'),
    wrong("review_graph", "the drafts are not kept", "every draft so far", '"messages": [said], ', ""),
    wrong("review_graph", "an empty answer is taken for none", 'If the person replies `"yes"`', 'END if "status" in state else "write"', 'END if state.get("answer") or state.get("status") == "rejected" else "write"'),
    wrong("review_graph", "None is a draft", "Content that is `None`", '.content or ""', ".content"),
]
