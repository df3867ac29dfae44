import datetime
from typing import Annotated

import pytest

from course import Tool, Toolbox, Trace, Workspace, calculate, get_weather, read_file, search


def book(day: datetime.date, schema: Annotated[int, "How many"] = 1) -> str:
    """Book a room."""
    return f"{schema} on {day:%A}"


def test_a_typed_function_becomes_a_validated_tool():
    tools = Toolbox([book])
    [schema] = tools.schemas
    assert schema["function"]["description"] == "Book a room."
    assert schema["function"]["parameters"]["required"] == ["day"]
    assert schema["function"]["parameters"]["properties"]["schema"]["description"] == "How many"
    assert tools["book"]("2030-05-17") == "1 on Friday"
    with pytest.raises(TypeError, match="day: missing; self: no such parameter"):
        tools["book"](self=1)


def test_a_tool_with_its_own_schema_is_validated_by_it():
    parameters = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    double = Tool("double", "", parameters, lambda n: 2 * n)
    assert double("21") == 42
    with pytest.raises(TypeError, match="n: 'x' is not of type 'integer'"):
        double(n="x")


def test_every_use_is_recorded():
    tools = Toolbox([calculate])
    with Trace() as trace:
        tools["calculate"]("6 * 7")
        for arguments, error in [({"expression": "1/0"}, ValueError), ({}, TypeError)]:
            with pytest.raises(error):
                tools["calculate"](**arguments)
    assert [(run.result, bool(run.error), run.ran) for run in trace.events] == [
        ("42", False, True),
        ("", True, True),
        ("", True, False),
    ]


def test_a_toolbox_cannot_be_changed():
    tools = Toolbox([read_file])
    own = Workspace().read_file
    joined = tools | [own, search]
    tools.schemas[0]["function"]["parameters"].clear()
    assert (list(tools), list(joined)) == (["read_file"], ["read_file", "search"])
    assert joined["read_file"].function == own
    assert tools.schemas[0]["function"]["parameters"]


@pytest.mark.parametrize(
    ("tools", "says"),
    [
        ([], "at least one"),
        ([search, search], "Two tools"),
        (search, "a list"),
        ([lambda: 1], "by def"),
    ],
)
def test_a_bad_toolbox_names_its_fault(tools, says):
    with pytest.raises((TypeError, ValueError), match=says):
        Toolbox(tools)


@pytest.mark.parametrize(
    ("text", "value"), [("-2 + 3*4", 10), ("(4 +\n19) // 2", 11), ("0.1 + 0.2", 0.3)]
)
def test_arithmetic(text, value):
    assert calculate(text) == value


@pytest.mark.parametrize(
    "text", ['len("ab")', "True", "9**9**9", "1e308*10", "(-1)**0.5", "", "-" * 600]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        calculate(text)


def test_look_ups_forgive_a_models_spelling():
    assert get_weather('"suzhou, China"') == get_weather("Suzhou")
    assert "961" in search("When was the Yunyan Pagoda finished?")
    assert search("the zebra").startswith("Nothing")


def test_files_are_read_only_inside_the_workspace(tmp_path):
    workspace = Workspace()
    (tmp_path / "outside.txt").write_text("private", encoding="utf-8")
    for path in ("../outside.txt", str(tmp_path / "outside.txt")):
        with pytest.raises(PermissionError):
            workspace.read_file(path)
    (workspace.path / "cities.txt").unlink()
    with pytest.raises(FileNotFoundError, match="holds: nothing"):
        workspace.read_file("cities.txt")
    assert "Harbin" in read_file("cities.txt")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_reads_like_a_clean_one(encoding):
    workspace = Workspace()
    (workspace.path / "a.txt").write_bytes("苏州\r\nOslo\r\n".encode(encoding))
    assert workspace.read_file("a.txt") == "苏州\nOslo"
