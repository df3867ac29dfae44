"""Sends one request to a live server, within a time limit."""

import json
import ssl
import time
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from course.models.live.failures import no_answer
from course.models.live.settings import Settings
from course.support.json_data import Json

MAX_BYTES = 20 * 1024 * 1024
CONNECT_SECONDS = 10
RETRIED = (429, 502, 503, 529)
# The seconds to wait before each further try, unless the server names its own, up to the longest.
PAUSES, LONGEST_PAUSE = (1.0, 3.0), 20


def post(settings: Settings, body: Json) -> tuple[int, Any]:
    """The status, and the answer as JSON or else as text. A busy server is tried twice more."""
    for pause in PAUSES:
        response, answer = _post_once(settings, body)
        with suppress(ValueError):
            pause = float(response.headers.get("retry-after", pause))
        if response.status_code not in RETRIED or not 0 <= pause <= LONGEST_PAUSE:
            return response.status_code, answer
        time.sleep(pause)
    response, answer = _post_once(settings, body)
    return response.status_code, answer


def _post_once(settings: Settings, body: Json) -> tuple[httpx2.Response, Any]:
    try:
        response, data = _exchange(settings, body)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as cause:
        error = no_answer(settings, cause)
    else:
        try:
            return response, json.loads(data, strict=False)
        except (ValueError, RecursionError):
            return response, data.decode("utf-8", "replace")
    # Outside the handler, so that the error does not lead back to the request with the key.
    raise error


def _exchange(settings: Settings, body: Json) -> tuple[httpx2.Response, bytes]:
    parts = urlsplit(settings.url)
    url = parts._replace(path=f"{parts.path}/chat/completions").geturl()
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {settings.key}"} if settings.key else {}
    timeout = httpx2.Timeout(settings.seconds, connect=min(CONNECT_SECONDS, settings.seconds))
    deadline, data = time.monotonic() + settings.seconds, bytearray()
    # A proxy from the environment cannot reach a server on this machine.
    with (
        httpx2.Client(timeout=timeout, trust_env=not settings.is_local, verify=_trust()) as client,
        client.stream("POST", url, headers=headers, content=json.dumps(body)) as response,
    ):
        for chunk in response.iter_bytes():
            data += chunk
            # Some servers keep a slow request alive with blank lines, which resets a read's timer.
            if time.monotonic() > deadline or len(data) > MAX_BYTES:
                raise httpx2.ReadTimeout("the reply did not end")
    return response, bytes(data)


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
