def mend_pinned_tools(approved, listed):
    def pin_of(tool):
        return {"description": tool.get("description"), "parameters": tool["inputSchema"]}

    pins = {tool["name"]: pin_of(tool) for tool in approved}
    kept = []
    for tool in listed:
        if tool["name"] in pins and pins[tool["name"]] == pin_of(tool):
            kept.append(tool)
    return kept


def break_mcp_toolbox(version):
    class FakeClient:
        def __init__(self, names, result):
            self.names, self.result = names, result
            self.calls = []

        def list_tools(self):
            rest = {"description": "A tool.", "inputSchema": {"type": "object"}}
            return [{"name": name, **rest} for name in self.names]

        def call_tool(self, name, arguments):
            self.calls.append((name, arguments))
            return self.result

    done = {"content": [{"type": "text", "text": "Done."}]}
    client = FakeClient(["a.b", "c"], done)
    tools = version(client, prefix="p_")
    assert list(tools) == ["p_a_b", "p_c"]
    tools["p_a_b"](city="x")
    assert client.calls == [("a.b", {"city": "x"})]
    tools = version(FakeClient(["a"], {**done, "isError": True}))
    raised = False
    try:
        tools["a"]()
    except RuntimeError:
        raised = True
    assert raised
    assert version(FakeClient(["a"], done))["a"](name="x") == "Done."
    assert len(version(FakeClient(["a.b", "a_b"], done))) == 2
