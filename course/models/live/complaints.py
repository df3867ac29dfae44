"""What a server says when it fails. Each provider has a shape of its own for that."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from course.kit.replies.text import as_text
from course.runs.keys import without_keys
from course.support.json_data import dig

MAX_WORDS = 2000
# The status of an error that came in a response with 200, and names none.
NO_STATUS = 200
# The reasons for a reply's end that mean that the server broke off.
_BROKE_OFF = re.compile(r"error|abort|insufficient|malformed", re.I)


@dataclass(frozen=True)
class Complaint:
    """A status and the server's words. `provider` is the one behind a gateway that said them."""

    status: int
    words: str
    provider: str = ""
    # All that it sent, with the codes and details that are not worth quoting.
    whole: str = ""

    def says(self, pattern: str) -> bool:
        """Whether the words hold this, in any case."""
        return re.search(pattern, self.words, re.I) is not None


def complaint_in(body: object, status: int) -> Complaint:
    """The complaint in the body of an error."""
    error = _error(body)
    raw, words = dig(error, "metadata", "raw"), _words(error)
    # OpenRouter's own message is "Provider returned error", and the cause is in the metadata.
    if raw:
        with suppress(ValueError, TypeError, RecursionError):
            raw = json.loads(raw)
        words = f"{words}: {_words(_error(raw))}"
    if reasons := dig(error, "metadata", "reasons"):
        words = f"{words}: {as_text(reasons)}"
    provider = as_text(dig(error, "metadata", "provider_name") or "its provider") if raw else ""
    return Complaint(
        status, without_keys(words)[:MAX_WORDS], provider, as_text(body)[: 10 * MAX_WORDS]
    )


def complaint_in_reply(body: object) -> Complaint | None:
    """Some servers send an error with the status 200: in place of a reply, or after part of one."""
    choices = dig(body, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    ending = as_text(dig(choice, "finish_reason"))
    error = dig(choice, "error") or dig(body, "error")
    if not error and not choices and isinstance(dig(body, "message"), str):
        error = body
    if not error and _BROKE_OFF.search(ending):
        native = dig(choice, "native_finish_reason")
        error = (
            f"the reply broke off, with finish_reason {ending}{f' ({native})' if native else ''}"
        )
    if not error:
        return None
    code = as_text(dig(error, "code"))
    return complaint_in(error, int(code) if re.fullmatch(r"[45]\d\d", code) else NO_STATUS)


def _error(body: object) -> object:
    body = body[0] if isinstance(body, list) and body else body
    inner = dig(body, "error")
    return inner if isinstance(inner, dict) or (inner and not dig(body, "message")) else body


def _words(error: object) -> str:
    said = dig(error, "message") or dig(error, "detail") or error or ""
    labels = [label for name in ("param", "code") if isinstance(label := dig(error, name), str)]
    return " ".join([as_text(said)[:MAX_WORDS], *(f"({label})" for label in labels if label)])
