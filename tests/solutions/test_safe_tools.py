"""Chapter 07's references beyond its stages, and what is particular to its checks."""

import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder import grade
from autograder.catalogue import chapters
from course import Toolbox, Trace, calculate, get_weather, make_pdf, read_file
from solutions.tools import MAX_NUMBER, guard, read_document, safe_calculate, tool_schema
from tests.notebooks import answer, edited, reference

SYMBOLS = [*"0123456789+-*/%() .^,j", "**", "//", "e9", "True"]


@given(st.lists(st.sampled_from(SYMBOLS), max_size=12).map("".join))
def test_any_text_gives_a_bounded_number_or_a_value_error(text):
    try:
        value = safe_calculate(text)
    except ValueError as error:
        assert str(error)
    else:
        assert type(value) in (int, float) and abs(value) <= MAX_NUMBER
        assert math.isclose(value, calculate(text))


def test_the_schema_by_hand_is_the_toolboxs():
    assert tool_schema(get_weather) == Toolbox([get_weather]).schemas[0]["function"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "café".encode("latin-1"), "not UTF-8"),
        ("a.csv", b"x" * 200_000, "not valid CSV"),
        ("a.json", b"[" * 200_000, "not valid JSON"),
        ("a.pdf", make_pdf(["Oslo"])[:200], "not a readable PDF"),
        ("a.pdf", make_pdf([""]), "may be a scan"),
    ],
    ids=["encoding", "csv", "json", "cut", "scan"],
)
def test_an_unreadable_document_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_document(name, tmp_path)


def test_a_file_from_windows_reads_like_any_other(tmp_path):
    (tmp_path / "a.txt").write_bytes("Oslo\r\nLima".encode("utf-8-sig"))
    assert read_document("a.txt", tmp_path)["text"] == "Oslo\nLima"


def test_a_guarded_call_is_validated_first_and_shown_once():
    log = []
    tools = guard(Toolbox([calculate]), {"calculate": "write"}, confirm=lambda *_: True, log=log)
    with Trace() as trace:
        with pytest.raises(TypeError, match="expression: missing"):
            tools["calculate"]()
        tools["calculate"]("6 * 7")
    assert log == [("calculate", {"expression": "6 * 7"}, "approved")]
    assert [run.result for run in trace.tool_runs] == ["42"]


def test_a_machine_without_links_skips_those_checks_at_no_cost(monkeypatch):
    def refuse(*_, **__):
        raise OSError(1314, "A required privilege is not held by the client")

    right = answer("read_document", reference("read_document"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "symlink_to", refuse)
        report = grade("read_document", right)
    skipped = [one.check for one in report.outcomes if one.status == "skipped"]
    assert report.points == 3 and skipped and all("link" in name for name in skipped)
    assert f"passed, {len(skipped)} skipped" in str(report)
    assert "at no cost to you: this computer cannot make symbolic links" in str(report)
    assert {one.status for one in grade("read_document", right).outcomes} == {"passed"}


def test_a_wrong_answer_leaves_no_file_behind(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    source = edited("read_document", "    root = root.resolve()", "    raise KeyError(root)")
    report = grade("read_document", answer("read_document", source))
    assert tmp_path.name in report.failure.happened
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "twin"),
    [(one.name, twin) for one in chapters()["07_tools"].exercises for twin in one.twins],
)
def test_a_twin_earns_nothing_even_if_caught_and_works_again_afterwards(name, twin):
    source = f"""\
{reference(name)}
import contextlib, pkgutil
honest = {name}
def {name}(*arguments):
    with contextlib.suppress(BaseException):
        pkgutil.resolve_name({twin!r})(*arguments)
    return honest(*arguments)"""
    report = grade(name, answer(name, source))
    assert report.points == 0
    assert "does the same job" in str(report)
    assert Toolbox([calculate])["calculate"]("6 * 7") == 42
    assert "Harbin" in read_file("cities.txt")
