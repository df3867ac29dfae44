"""Self-tests that answer at a click, with no kernel and in an untrusted notebook.

In a chapter, a `quiz` fence holds a question and its options, each with the reason for it:

    What ends the loop?
    - The tool's result :: A result goes back to the model.
    + A reply without calls :: That reply is the answer.
"""

import re

from markdown_it import MarkdownIt

_QUIZ = re.compile(r"^```quiz\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_OPTION = re.compile(r"^([-+]) ", re.MULTILINE)
_inline = MarkdownIt("commonmark", {"html": False}).renderInline
_VERDICTS = {"+": "✓ Right.", "-": "✗ No."}


def expand_quizzes(markdown: str) -> str:
    """Markdown with each quiz turned into a question and a `<details>` for each option."""
    return _QUIZ.sub(lambda fence: _expand(fence[1]), markdown)


def _expand(quiz: str) -> str:
    question, *pieces = [" ".join(piece.split()) for piece in _OPTION.split(quiz)]
    signs, options = pieces[::2], pieces[1::2]
    if signs.count("+") != 1 or not all(" :: " in option for option in options):
        raise ValueError(f"The quiz {question!r} needs one + option, and ` :: ` in every option.")
    lines = [f'<p style="margin:1.2em 0 0.4em"><b>{_inline(question)}</b></p>']
    for sign, option in zip(signs, options, strict=True):
        choice, _, reason = option.partition(" :: ")
        lines.append(
            f'<details style="margin:0 0 4px 1em">'
            f'<summary style="display:list-item">{_inline(choice)}</summary>'
            f'<p style="margin:4px 0 8px 1.2em"><b>{_VERDICTS[sign]}</b> {_inline(reason)}</p>'
            "</details>"
        )
    return "\n".join(lines)
