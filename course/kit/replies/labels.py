"""Takes the Markdown and the full-width punctuation off a text ReAct reply."""

import re

from .text import strip_bullet

_LABEL = re.compile(
    r"""^[ \t]*+ (?:\#{1,6}[ \t]++)? (?P<before>[*_`]{0,3}+)
    (?P<name> Q(?i:uestion) | T(?i:hought) | O(?i:bservation) | F(?i:inal[ ]answer) | A(?i:ction) )
    [ \t]*+ \d{0,4}+ [ \t]*+ (?P<input>(?i:input))? [ \t]*+ \d{0,4}+
    (?P<inside>[*_`]{0,3}+) [ \t]*+ [:：]""",
    re.VERBOSE | re.MULTILINE,
)
_FENCE = re.compile(r"^[ \t]*+```++[\w+-]*+[ \t]*+$", re.MULTILINE)
_TOOL = re.compile(r"[*`]*+(?P<name>[\w.-]++)[*`]*+[ \t]*+(?P<bracket>[\[［【]|$)")
_BRACKET = re.compile(r"[\[［【\]］】]")


def plain_labels(text: str) -> str:
    """Rewrite a reply so that each label is plain, such as `Action: `, and starts its line.

    Bold, headings, numbers and full-width colons come off the labels; fences and backticks come off
    the steps; an action's full-width brackets become `[` and `]`. What the labels hold is kept.
    """
    preamble, sections = split_labels(text)
    return "\n".join([preamble, *(f"{label}: {body}" for label, body in sections)]).strip()


def split_labels(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The text before the first label, and each plain label with what it holds."""
    text = text.replace("\r\n", "\n")
    if not _LABEL.search(text):
        # The steps may be written as a list. Beside other labels, a list is part of what they hold.
        text = "\n".join(map(_unlist, text.split("\n")))
    labels = list(_LABEL.finditer(text))
    if not labels:
        return text.strip(), []
    preamble = text[: labels[0].start()]
    fenced = len(_FENCE.findall(preamble)) % 2 == 1
    sections = []
    ends = [label.start() for label in labels[1:]] + [len(text)]
    for label, end in zip(labels, ends, strict=True):
        name = label["name"].title()
        if name == "Action" and label["input"]:
            name = "Action Input"
        body = text[label.end() : end]
        body, fenced = _leave_fence(body, fenced)
        if not label["inside"]:
            body = _close_emphasis(body, label["before"][::-1])
        body = body.strip()
        if name.startswith("Action"):
            body = _unwrap(body)
        sections.append((name, _plain_action(body) if name == "Action" else body))
    return _FENCE.sub("", preamble).strip(), sections


def _unlist(line: str) -> str:
    return rest if line and _LABEL.match(rest := strip_bullet(line)) else line


def _leave_fence(body: str, fenced: bool) -> tuple[str, bool]:
    """Cut off a fence that belongs around the steps, and say whether one is open afterwards."""
    head, newline, rest = body.partition("\n")
    fences = list(_FENCE.finditer(rest))
    count = len(fences) + (head.count("```") % 2 == 1 and head.lstrip().startswith("```"))
    if fenced and not count and body.rstrip().endswith("```") and body.count("```") == 1:
        return body.rstrip().removesuffix("```"), False
    if not fences:
        return body, fenced
    if count % 2 == 0:
        # Either the body's own code block, or one step's fence closing and the next one's opening.
        between_steps = fenced and not rest[fences[-1].end() :].strip() and head.strip()
        if between_steps and fences[0][0].strip() == "```":
            return head + newline + rest[: fences[0].start()], True
        return body, fenced
    last = fences[-1]
    if fenced or not rest[last.end() :].strip():
        return head + newline + rest[: last.start()], not fenced
    return body, False


def _close_emphasis(body: str, marks: str) -> str:
    """Drop the marks that close `**Action:** x` or `**Action: x**`."""
    if body.startswith(marks):
        return body.removeprefix(marks)
    head, newline, rest = body.partition("\n")
    if head.rstrip().endswith(marks):
        return head.rstrip().removesuffix(marks) + newline + rest
    return body.rstrip().removesuffix(marks)


def _unwrap(body: str) -> str:
    """The text inside a fence or a pair of backticks that holds the whole body."""
    if opening := _FENCE.match(body):
        closing = _FENCE.search(body, opening.end())
        return body[opening.end() : closing.start()].strip() if closing else body
    inner = body.strip("`")
    return inner.strip() if body[:1] == body[-1:] == "`" and "`" not in inner else body


def _plain_action(body: str) -> str:
    tool = _TOOL.match(body)
    if not tool:
        return body
    if not tool["bracket"]:
        return tool["name"]
    rest = body[tool.end() :]
    if tool["bracket"] != "[" or "]" not in rest:
        depth = 1
        for bracket in _BRACKET.finditer(rest):
            depth += 1 if bracket[0] in "[［【" else -1
            if depth == 0:
                rest = f"{rest[: bracket.start()]}]{rest[bracket.end() :]}"
                break
    return f"{tool['name']}[{rest}"
