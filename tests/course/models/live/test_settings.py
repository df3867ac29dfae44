import codecs

import pytest

from course import connect, demo_model, is_live
from course.models.live.settings import OPENAI, read_settings
from tests.provider import KEY

CLEAN = f"LLM_BASE_URL=http://localhost:1/v1\nLLM_API_KEY={KEY}\nLLM_MODEL=org/tiny:1b\n"
QUOTED = CLEAN.replace("=", '="').replace("\n", '"\n')
FORMS = {
    "clean": CLEAN,
    "double quotes": QUOTED,
    "single quotes": QUOTED.replace('"', "'"),
    "curly quotes": CLEAN.replace("=", "=\u201c").replace("\n", "\u201d\n"),
    "export": CLEAN.replace("LLM_", "export LLM_"),
    "cmd": CLEAN.replace("LLM_", "set LLM_"),
    "PowerShell": QUOTED.replace("LLM_", "$env:LLM_").replace("=", " = ").encode("utf-16"),
    "Notepad": codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
    "comments": "# Mine\n\n" + CLEAN.replace("\n", "  # note\n"),
    "other programs' lines": 'TITLE="never closed\nnonsense here\ncaf\xe9=1\n'.encode("latin-1")
    + CLEAN.encode(),
    "a trailing slash": CLEAN.replace("/v1", "/v1/"),
    "the whole endpoint": CLEAN.replace("/v1", "/v1/chat/completions"),
    "no scheme": CLEAN.replace("http://", ""),
    "the SDK's names": CLEAN.replace("LLM_", "OPENAI_"),
    "lower case": CLEAN.replace("LLM_MODEL", "llm_model"),
}


@pytest.fixture
def env(tmp_path):
    def write(content):
        (tmp_path / ".env").write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_type_it_reads_like_a_clean_one(env, form):
    env(FORMS[form])
    found = read_settings()
    assert (found.url, found.key, found.model) == ("http://localhost:1/v1", KEY, "org/tiny:1b")
    assert KEY not in repr(found)


def test_the_file_is_found_from_below_and_the_environment_wins(env, tmp_path, monkeypatch):
    env(CLEAN.replace(KEY, "a$b#c${d}"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("LLM_MODEL", "other")
    assert (read_settings().model, read_settings().key) == ("other", "a$b#c${d}")


def test_openais_key_goes_to_no_other_provider(env):
    env(f"OPENAI_API_KEY={KEY}\nLLM_MODEL=m")
    assert (read_settings().url, read_settings().key) == (OPENAI, KEY)
    env(f"OPENAI_API_KEY={KEY}\nLLM_MODEL=m\nLLM_BASE_URL=localhost:1")
    assert read_settings().key == ""


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "set LLM_MODEL"),
        ("LLM_MODEL=m", "Set LLM_API_KEY to use OpenAI, or LLM_BASE_URL"),
        (f'LLM_MODEL=m\nLLM_API_KEY="{KEY}', "Line 2 .* LLM_API_KEY=value"),
        (f"LLM_API_KEY: {KEY}", "Line 1"),
        (CLEAN.replace(KEY, f"{KEY}\u2026"), "odd character"),
        (CLEAN.replace("http:", "ftp:"), "no address"),
        (CLEAN.replace(":1/", ":port/"), "no address"),
        (CLEAN + "LLM_EXTRA=temperature=0", "a JSON object"),
        (CLEAN + """LLM_EXTRA='{"model": "x"}'""", "Take model out"),
        (CLEAN + "LLM_CALL_CAP=0", "LLM_CALL_CAP to a plain number"),
        (CLEAN + "LLM_TIMEOUT=1 min", "LLM_TIMEOUT to a plain number"),
    ],
)
def test_a_wrong_setting_is_named_and_the_key_is_not(env, content, says):
    env(content)
    with pytest.raises(ValueError, match=says) as raised:
        connect()
    assert KEY not in str(raised.value)


def reply(chat):
    return chat(messages=[{"role": "user", "content": "Hi"}]).choices[0].message.content


def test_only_the_switch_puts_a_demo_on_the_live_model(provider, env, monkeypatch):
    assert (reply(demo_model("Scripted.")), provider.seen) == ("Scripted.", [])
    env("LOOPBOOK_LIVE=1")
    assert reply(demo_model("Scripted.")) == "Hello."
    monkeypatch.setenv("LOOPBOOK_LIVE", "0")
    assert not is_live()
    monkeypatch.setenv("LOOPBOOK_LIVE", "maybe")
    with pytest.raises(ValueError, match="to 1 or to 0"):
        demo_model()


def test_a_broken_file_does_not_touch_the_scripted_demos(env):
    env('LLM_API_KEY="never closed\nLLM_EXTRA=no')
    assert reply(demo_model("Scripted.")) == "Scripted."
