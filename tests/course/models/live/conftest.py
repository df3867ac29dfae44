import os
import threading
import time
from types import SimpleNamespace

import pytest

from course.runs import keys
from course.support import approval
from tests.provider import KEY, serving


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    """A process that knows of no model, in a folder whose `.env` hides any above it."""
    for name in list(os.environ):
        if name.startswith(("LLM_", "OPENAI_", "LOOPBOOK_LIVE")):
            monkeypatch.delenv(name)
    (tmp_path / ".env").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(keys, "_keys", set())
    monkeypatch.setattr(approval, "live_reply", threading.Event())


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """How long the SDK would have slept before each further try."""
    slept = []
    clock = SimpleNamespace(**{**vars(time), "sleep": slept.append})
    monkeypatch.setattr("openai._base_client.time", clock)
    return slept


@pytest.fixture
def provider(monkeypatch):
    with serving() as server:
        for name, value in {"BASE_URL": server.url, "API_KEY": KEY, "MODEL": "tiny"}.items():
            monkeypatch.setenv(f"LLM_{name}", value)
        yield server
