from tests.mistakes.wrong import wrong

KEEP = "        messages.append(reply)\n"
RESULTS = "        messages += [run_tool_call(call, tools) for call in reply.tool_calls]\n"
ASK = "        reply = chat(messages=messages, tools=tools.schemas).choices[0].message\n"
LOOP = "    for _ in range(max_steps):\n"
BAD_JSON = 'return answer(f"Error: the arguments are not valid JSON: {error}")'
DUMP = "json.dumps(result, default=str, ensure_ascii=False)"

# fmt: off
WRONG = [
    wrong("run_tool_call", "an unknown tool raises", "name all the real ones",
          "    if name not in tools:", "    tools[name]\n    if False:"),
    wrong("run_tool_call", "the real tools are not named", "It should mention get_weather",
          " The tools are: {', '.join(tools)}.", ""),
    wrong("run_tool_call", "a tool's exception ends the run", "did not catch the ZeroDivisionError",
          "except Exception as", "except TypeError as"),
    wrong("run_tool_call", "the error's message is dropped", "include the exception's message",
          'f"Error: {error}"', '"Error"'),
    wrong("run_tool_call", "bare json.loads", "raised JSONDecodeError", BAD_JSON, "raise"),
    wrong("run_tool_call", "a silent fallback to {}", "It should run no tool", BAD_JSON, "arguments = {}"),
    wrong("run_tool_call", "empty arguments are refused", "An empty text for the arguments means no arguments", ' or "{}"', ""),
    wrong("run_tool_call", "the result is not made text", "not text", DUMP, "result"),
    wrong("run_tool_call", "str() for JSON", "Python's notation", DUMP, "str(result)"),
    wrong("run_tool_call", "no default for dates", "date is not JSON serializable", "default=str, ", ""),
    wrong("run_tool_call", "text is quoted", "which adds quotes", "isinstance(result, str)", "False"),
    wrong("run_tool_call", "arguments by position", "by name", "**arguments", "*arguments.values()"),
    wrong("run_tool_call", "the wrong id", "tool_call_id is 'get_weather'", "call.id", "name"),

    wrong("run_agent", "the reply is not appended", "reply is not in the history", KEEP, ""),
    wrong("run_agent", "the reply loses its calls", "has lost its `tool_calls`",
          "append(reply)", 'append({"role": "assistant", "content": reply.content})'),
    wrong("run_agent", "only the first call", "reads only the first",
          "in reply.tool_calls]", "in reply.tool_calls[:1]]"),
    wrong("run_agent", "the append is inside the loop over calls", "the same reply more than once",
          KEEP + RESULTS,
          "        for call in reply.tool_calls:\n"
          "            messages += [reply, run_tool_call(call, tools)]\n"),
    wrong("run_agent", "the model call is inside the loop over calls", "ran 1 of the 2 calls",
          LOOP + ASK, ASK[4:] + LOOP, RESULTS,
          "        for call in reply.tool_calls:\n"
          f"            messages.append(run_tool_call(call, tools))\n    {ASK}"),
    wrong("run_agent", "one round", "go round until it stops asking", RESULTS,
          f'{RESULTS}{ASK}        return Result(reply.content or "", "answered")\n'),
    wrong("run_agent", "no tools on the follow-up", "Request 2 does not offer",
          "tools=tools.schemas", "tools=None if _ else tools.schemas"),
    wrong("run_agent", "the toolbox for its schemas", "takes tools.schemas", ".schemas", ""),
    wrong("run_agent", "append for extend", "where you meant `extend`",
          RESULTS, "        messages.append([run_tool_call(c, tools) for c in reply.tool_calls])\n"),
    wrong("run_agent", "branching on finish_reason", "goes by `finish_reason`",
          "reply = chat(", "reply = (choice := chat(", ".choices[0].message", ".choices[0]).message",
          "not reply.tool_calls", 'choice.finish_reason == "stop"'),
    wrong("run_agent", "any content is the answer", "Text beside calls is not the answer",
          "not reply.tool_calls", "reply.content or not reply.tool_calls"),
    wrong("run_agent", "content is assumed to be text", "answer is None",
          'reply.content or ""', "reply.content"),
    wrong("run_agent", "a blank success", "It should be 'empty'", '"empty"', '"answered"'),
    wrong("run_agent", "[] is taken for calls", "tool_calls: []",
          "not reply.tool_calls", "reply.tool_calls is None"),
    wrong("run_agent", "reasoning is dropped", "the reasoning_content of the model's message is None",
          "append(reply)", 'append(reply.model_dump(exclude={"reasoning_content"}))'),
    wrong("run_agent", "results are cached by id", "may use the same call ids again",
          LOOP, "    seen = {}\n" + LOOP,
          "run_tool_call(call, tools)",
          "seen.get(call.id) or seen.setdefault(call.id, run_tool_call(call, tools))"),
    wrong("run_agent", "no step limit", "never reads `max_steps`", LOOP, "    while True:\n"),
    wrong("run_agent", "one step too many", "off by one", "range(max_steps)", "range(max_steps + 1)"),
    wrong("run_agent", "one step too few", "off by one", "range(max_steps)", "range(1, max_steps)"),
    wrong("run_agent", "the step limit looks like an answer", "It should be 'limit'",
          'Result("", "limit")', 'Result(reply.content or "", "answered")'),
    wrong("run_agent", "a default history", "keeps state between runs",
          "max_steps: int = 8", "max_steps: int = 8, history=[]",
          "    messages.append({", "    messages += history\n    history += [{'role': 'user', "
          "'content': task}]\n    messages.append({"),
    wrong("run_agent", "a bare except", "bare `except:`",
          ASK, f"        try:\n    {ASK}        except:\n            continue\n"),
    wrong("run_agent", "HTTP errors are swallowed", "caught the AuthenticationError",
          ASK, f"        try:\n    {ASK}        except Exception:\n            continue\n"),
    wrong("run_agent", "no return at the step limit", "the function ended here, and gave None", '    return Result("", "limit")', ""),
    wrong("run_agent", "text is returned", "It should return: Result",
          'Result(reply.content or "", "answered" if reply.content else "empty")', "reply.content"),
]
