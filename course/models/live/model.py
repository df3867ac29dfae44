"""`connect`: a live model behind the course's own server, which checks and records each call."""

import threading
from typing import Any

from course.kit.tokens import count_tokens, estimate_tokens
from course.kit.types import Chat
from course.models.live.failures import no_reply
from course.models.live.quirks import Quirks
from course.models.live.settings import SettingError, Settings, read_settings
from course.models.live.upstream import Chunks, Upstream
from course.models.server import CapReached, Server
from course.models.streams import Arriving
from course.runs.keys import without_keys
from course.runs.replies import usage_in
from course.support import approval
from course.support.front_end import nbgrader_mode
from course.support.json_data import Json
from course.support.text import count


def connect(*, max_calls: int | None = None, max_tokens: int | None = None) -> Chat:
    """A `chat` for the model that `LLM_BASE_URL`, `LLM_API_KEY` and `LLM_MODEL` name.

    They are read from the environment, or from a `.env` file here or in a folder above. Once this
    chat has made `max_calls` calls, or used `max_tokens` tokens in and out, it raises `CapReached`.
    """
    _refuse_under_nbgrader()
    settings = read_settings()
    for cap in (max_calls, max_tokens):
        if cap is not None and (isinstance(cap, bool) or not isinstance(cap, int) or cap < 1):
            raise ValueError(f"A cap is a whole number above 0, not {cap!r}.")
    model = LiveModel(settings, max_calls or settings.max_calls, max_tokens or settings.max_tokens)
    return model.chat()


class LiveModel:
    """Answers a request with the live server's assistant message, and keeps to its caps."""

    def __init__(self, settings: Settings, max_calls: int, max_tokens: int) -> None:
        self._settings, self._max_calls, self._max_tokens = settings, max_calls, max_tokens
        self._calls = self._tokens = 0
        self._lock = threading.Lock()
        self.quirks = Quirks(settings.extra)
        self._upstream = Upstream(settings, self.quirks)

    def chat(self) -> Chat:
        """This model, behind the course's own server."""
        return Server(self, "honour", scripted=False).chat(self._settings.model)

    def __call__(self, request: Json) -> Json | Arriving:
        _refuse_under_nbgrader()
        expected = count_tokens(request["messages"], request.get("tools"))
        self._charge(expected)
        answer = self._upstream.ask(request)
        approval.live_reply.set()
        if isinstance(answer, Chunks):
            return Arriving(iter(answer), lambda: self._reply(request, answer.end(), expected))
        return self._reply(request, answer, expected)

    def _reply(self, request: Json, answer: Any, expected: int) -> Json:
        try:
            choice = answer["choices"][0]
            reply = without_keys(self.quirks.incoming(choice["message"], request))
        except (LookupError, TypeError, AttributeError):
            raise no_reply(self._settings, answer) from None
        read, wrote = usage_in(answer) or (expected, 0)
        wrote = max(wrote, 0) or estimate_tokens(reply)
        with self._lock:
            self._tokens += read - expected + wrote
        ending = str(choice.get("finish_reason") or "")
        return reply | {"finish_reason": ending, "usage": (read, wrote)}

    def _charge(self, tokens: int) -> None:
        """Count a call before it is sent. One that fails counts too, or retries would be free."""
        with self._lock:
            if self._calls >= self._max_calls:
                cap, name = count(self._max_calls, "call"), "LLM_CALL_CAP"
            elif self._tokens + tokens > self._max_tokens:
                cap, name = count(self._max_tokens, "token"), "LLM_TOKEN_CAP"
            else:
                self._calls, self._tokens = self._calls + 1, self._tokens + tokens
                return
        raise CapReached(
            f"This chat stopped at its cap of {cap}: look for a runaway loop, and then make a new "
            f"chat, with a higher {name} if you need it."
        )


def _refuse_under_nbgrader() -> None:
    if nbgrader_mode():
        raise SettingError("No live model is called while a notebook is graded.")
