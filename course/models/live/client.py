"""The SDK's client for a live server, with its limits. The SDK sends, tries again and raises."""

import ssl
import time
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from course.models.live.settings import OPENAI, Settings
from course.runs.sdk import OwnClient

MAX_BYTES = 20 * 1024 * 1024
CONNECT_SECONDS = 10
# The SDK adds headers from `OPENAI_...` variables, which are not meant for any other provider.
_HEADERS = ("host", "accept", "authorization", "content-length", "content-type", "user-agent")


def open_client(settings: Settings) -> openai.OpenAI:
    """A client, or what httpx raises if it cannot use the environment's proxy settings."""
    parts = urlsplit(settings.url)
    return OwnClient(
        base_url=parts._replace(query="", fragment="").geturl(),
        default_query=dict(httpx2.QueryParams(parts.query)),
        api_key=settings.key or "none",
        default_headers={"Authorization": f"Bearer {settings.key or 'none'}"},
        timeout=httpx2.Timeout(settings.seconds, connect=min(CONNECT_SECONDS, settings.seconds)),
        http_client=_Http(settings),
    )


class _Body(httpx2.SyncByteStream):
    """A response's bytes, up to a size and a time."""

    def __init__(self, response: httpx2.Response, seconds: float) -> None:
        self._bytes: Any = response.stream
        self._request, self._seconds = response.request, seconds

    def __iter__(self) -> Iterator[bytes]:
        size, left, asked = 0, self._seconds, time.monotonic()
        for chunk in self._bytes:
            # Some servers keep a slow request alive with blank lines, which resets a read's timer.
            size, left = size + len(chunk), left - (time.monotonic() - asked)
            if left < 0:
                raise httpx2.ReadTimeout("the reply did not end")
            if size > MAX_BYTES:
                said = f"its reply has more than {MAX_BYTES >> 20} MB"
                raise openai.APIConnectionError(message=said, request=self._request)
            yield chunk
            asked = time.monotonic()

    def close(self) -> None:
        self._bytes.close()


class _Http(httpx2.Client):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            # A proxy from the environment cannot reach a server on this machine.
            trust_env=not settings.is_local,
            verify=_trust(),
            # Nobody closes a chat, so it keeps no connection open.
            limits=httpx2.Limits(max_keepalive_connections=0),
            event_hooks={"request": [self._trim], "response": [self._limit]},
        )
        self._settings = settings

    def _trim(self, request: httpx2.Request) -> None:
        if self._settings.url != OPENAI:
            for name in request.headers.keys() - _HEADERS:
                del request.headers[name]
        if request.headers.get("authorization") == "Bearer none" and not self._settings.key:
            del request.headers["authorization"]

    def _limit(self, response: httpx2.Response) -> None:
        response.stream = _Body(response, self._settings.seconds)

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """A slow model would be slow again, and the SDK does not retry its own errors."""
        try:
            return super().send(request, **options)
        except httpx2.ReadTimeout as error:
            raise openai.APITimeoutError(request) from error


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
