"""`connect`: a live model behind the course's own server, which checks and records each call."""

import threading
from typing import Any

from course.kit.types import Chat
from course.models.live import wire
from course.models.live.failures import no_answer, refusal
from course.models.live.quirks import Quirks
from course.models.live.settings import SettingError, Settings, read_settings
from course.models.server import CapReached, Server
from course.runs.keys import without_keys
from course.runs.tokens import estimate_tokens
from course.support.front_end import nbgrader_mode
from course.support.json_data import Json
from course.support.text import count

_replied = threading.Event()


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
    return Server(model, "honour", scripted=False).chat(settings.model)


def has_replied() -> bool:
    """Whether any text in this process may have come from a live model."""
    return _replied.is_set()


class LiveModel:
    """Answers a request with the live server's assistant message."""

    def __init__(self, settings: Settings, max_calls: int, max_tokens: int) -> None:
        self._settings, self._max_calls, self._max_tokens = settings, max_calls, max_tokens
        self._calls = self._tokens = 0
        self._lock = threading.Lock()
        self.quirks = Quirks(settings.extra)

    def __call__(self, request: Json) -> Json:
        _refuse_under_nbgrader()
        expected = estimate_tokens([request["messages"], request.get("tools")])
        self._charge(expected)
        answer = self._ask(request)
        try:
            choice = answer["choices"][0]
            reply = without_keys(self.quirks.incoming(choice["message"]))
        except (LookupError, TypeError, AttributeError):
            raise no_answer(self._settings, None) from None
        _replied.set()
        usage = answer.get("usage") if isinstance(answer.get("usage"), dict) else {}
        read = _whole(usage.get("prompt_tokens")) or expected
        wrote = _whole(usage.get("completion_tokens")) or estimate_tokens(reply)
        with self._lock:
            self._tokens += read - expected + wrote
        return reply | {
            "finish_reason": str(choice.get("finish_reason") or ""),
            "usage": (read, wrote),
        }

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

    def _ask(self, request: Json) -> Any:
        while True:
            status, answer = wire.post(self._settings, sent := self.quirks.outgoing(request))
            # Some gateways send an error with the status 200.
            failed = isinstance(answer, dict) and answer.get("error") and not answer.get("choices")
            if status == 200 and not failed:
                return answer
            said = _words(answer)
            if status not in (400, 422) or not self.quirks.learn(sent, said):
                raise refusal(self._settings, 502 if status == 200 else status, said)


def _words(answer: Any) -> str:
    """What a server says of an error. Each has a shape of its own for that."""
    if isinstance(answer, list) and answer:
        answer = answer[0]
    error = answer.get("error", answer) if isinstance(answer, dict) else answer
    if isinstance(error, dict) and isinstance(error.get("message"), str):
        labels = [error[name] for name in ("param", "code") if isinstance(error.get(name), str)]
        return " ".join([error["message"][:2000], *(f"({label})" for label in labels)])
    return str(error)[:2000]


def _whole(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def _refuse_under_nbgrader() -> None:
    if nbgrader_mode():
        raise SettingError("No live model is called while a notebook is graded.")
