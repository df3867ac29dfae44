"""The rules of `parse_step`, and the mistakes that its answers can be shown to have made."""

from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from course import Action, Final

COUNT_BRACKETS = "Count the brackets, and stop at the one that closes the first."


def _ends_at(find):
    """What came back runs from the reply's first `[` to the `]` that `find` finds."""

    def test(seen):
        text, step = seen.arguments[0], seen.got
        value = step.answer if isinstance(step, Final) else step.input
        is_same_kind = type(step) is type(seen.wanted)
        inside = text[text.index("[") + 1 : find(text, "]")]
        return is_same_kind and text.count("]") > 1 and value.strip() == inside.strip()

    return test


def _answered_for_an_action(seen):
    return isinstance(seen.got, Final) and isinstance(seen.wanted, Action)


GREEDY = Cause(
    f"Your text runs on to the last `]`, as it does with a greedy `.*`. {COUNT_BRACKETS}",
    _ends_at(str.rindex),
    lambda seen: len(repr(seen.got)) > len(repr(seen.wanted)) + 4,
)
LAZY = Cause(
    f"Your text stops at the first `]`, as it does with a lazy `.*?`. {COUNT_BRACKETS}",
    _ends_at(str.index),
    lambda seen: repr(seen.got).count("[") > repr(seen.got).count("]"),
)
ONE_LINE = Cause(
    "In a regex, `.` stops at the end of a line unless you pass `re.DOTALL`.",
    Wrote(r"\\\[\(?\.[*+]"),
    lacks(r"\bS\b|DOTALL|\(\?[a-z]*s"),
    lambda seen: "\n" not in getattr(seen.returned, "answer", ""),
)
NO_MATCH = Cause(
    "A search that finds nothing gives None, and your code uses it as a match. Test it first.",
    raised(AttributeError, "'NoneType' object has no attribute '(group|start|end|span)s?'"),
)
ANSWER_FIRST = Cause(
    "Your code takes an answer although an action comes before it. Read the labels in order, and "
    "stop at the first step.",
    _answered_for_an_action,
    lambda seen: seen.arguments[0].endswith(f"Final Answer: {seen.got.answer}"),
)
FINISH_ANYWHERE = Cause(
    "Finding the word `Finish` somewhere does not mean done. It has to be the tool's whole name.",
    Wrote(r"(?i)'finish' in |startswith\('finish'"),
    _answered_for_an_action,
    lambda seen: "Finish" in seen.arguments[0],
)

_FORMS = "Read the four forms ... "
BRACKET_FORM = Rule(_FORMS + "`Action: search[Tiger Hill]`", FINISH_ANYWHERE)
INPUT_FORM = Rule(_FORMS + "and next `Action Input: Tiger Hill`")
FINISH_FORM = Rule(_FORMS + "`Action: Finish[In 961.]`")
ANSWER_FORM = Rule(_FORMS + "`Final Answer: In 961.`")
AS_WRITTEN = Rule("Read the four forms ... Keep the case")
NO_STEP = Rule("When the reply holds neither", NO_MATCH)

LINE_START = Rule("A label counts only at the start of a line")
FIRST_WINS = Rule("The first action or answer wins. Ignore", GREEDY, ANSWER_FIRST)
_BRACKETS = "ends at the bracket that closes the first. Brackets nest"
BRACKETS = Rule(_BRACKETS, GREEDY, LAZY)
BRACKETS_SPAN_LINES = Rule(_BRACKETS, LAZY, ONE_LINE)
NEXT_LABEL = Rule("the text runs up to the next label")
NONE = Rule("`Action: None` is no action")
ONLY_NONE = Rule("The first action or answer wins ... `Action: None` is no action")
ONLY_NONE_LEFT = Rule("`Action: None` is no action ... With no action and no answer", NO_MATCH)
NEVER_GUESS = Rule("Never guess. Raise if", NO_MATCH)
VERY_NEXT = Rule("Raise if a bracket is not closed ... counts only as the very next label")

_REAL = "Think blocks, bold or numbered labels ... The two helpers deal with"
DECORATED = Rule(
    _REAL,
    Cause(
        "Your code never calls `plain_labels`, which takes the Markdown off the labels and leaves "
        "what they hold.",
        lacks("plain_labels"),
    ),
)
NO_STRIP_THINK = Cause(
    "Your code never calls `strip_think`, which drops a reasoning model's notes.",
    lacks("strip_think"),
)
THINKING = Rule(
    _REAL,
    NO_STRIP_THINK,
    Cause(
        "`plain_labels` runs before `strip_think`, so it misses a label that comes straight after "
        "`</think>`. Drop the think block first.",
        Wrote(r"strip_think\(plain_labels\("),
        lambda seen: "</think>**" in seen.arguments[0],
    ),
)
UNCLOSED = Rule("An unclosed `<think>` is an error", NO_STRIP_THINK)
