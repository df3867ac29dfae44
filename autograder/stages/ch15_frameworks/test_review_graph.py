import openai
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_raises,
    expect_result,
    request,
    shown,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch15_frameworks.shared import result_of
from course import Verdict, http_error, say, scripted
from course.runs.trace import message_text

STOPS = Rule("Once a draft passes, stop for a person")
HISTORY = Rule("Every request holds the task, and then every draft ... The task and the feedback")
JUDGED = Rule("Each draft is judged exactly once")
YES = Rule('If the person replies `"yes"` ... To resume repeats')
NO = Rule('If they reply `"no"` ... To resume repeats')
FEEDBACK = Rule("Any other text is their feedback ... The rounds then begin anew")
ROUNDS = Rule("After `max_rounds` failed drafts")
NO_REPEATS = Rule("To resume repeats no model call and no judgement")
IN_THE_STATE = Rule(
    "Keep all that a run needs in its state",
    Cause(
        "A variable of the enclosing function is in no checkpoint, and all threads share it.",
        lambda seen: seen.trace.model_calls,
        Wrote(r"^nonlocal "),
    ),
)


class Review:
    """A judge that passes the drafts with "good" in them, and each step in the check's setting."""

    def __init__(self, review_graph, token, *script, **options):
        self._make, self._token, self._options = review_graph, token, options
        self.chat, self.saver, self.judged, self._steps = scripted(*script), InMemorySaver(), [], []
        self.is_judge_down = False
        self.rebuild()

    def rebuild(self):
        self._steps += ["graph = review_graph(chat, judge, checkpointer)"] * bool(self._steps)
        self._graph = self._make.unchecked(self.chat, self.judge, self.saver, **self._options)
        is_a_graph = hasattr(self._graph, "invoke")
        with Rule("Return the graph, compiled with `checkpointer`"):
            expect(is_a_graph, f"You returned a {type(self._graph).__name__}, with no `invoke`.")

    def judge(self, draft):
        if self.is_judge_down:
            self.is_judge_down = False
            raise TimeoutError("the judge did not answer")
        self.judged.append(draft)
        # Only `passed` counts, so the score and the feedback say the opposite.
        passed = "good" in str(draft)
        return Verdict(passed, 2 if passed else 10, f"Mend {self._token(f'on {draft}')}.")

    def invoke(self, given, thread="a"):
        self._steps.append(f"graph.invoke({given!r}) on the thread {thread!r}")
        self._make.setting = "\n".join(self._steps)
        return self._graph.invoke(given, {"configurable": {"thread_id": thread}})

    def stops(self, given, draft, passed, thread="a"):
        """This step ends at the person, who is shown this draft."""
        state = self.invoke(Command(resume=given) if isinstance(given, str) else given, thread)
        stops = state.get("__interrupt__") if isinstance(state, dict) else None
        rest = {k: v for k, v in state.items() if k != "messages"} if state else state
        expect(stops, f"In that last step, the graph ended with {shown(rest)}. Nobody was asked.")
        expect_equal("What the person is shown", stops[0].value, {"draft": draft, "passed": passed})

    def ends(self, reply, answer, status, thread="a"):
        rule = YES if reply == "yes" else NO
        with rule:
            state = self.invoke(Command(resume=reply), thread)
            expect(not state.get("__interrupt__"), "The graph stopped for the person again.")
            expect_result(result_of(state, rule), answer, status)

    def expect_judged(self, *drafts):
        expect_equal("The list of drafts that the judge got", self.judged, list(drafts))


def expect_history(trace, number, *turns):
    """The user's turns and the model's alternate. The user's may take several messages."""
    sent = [m for m in request(trace, number).messages if m["role"] in ("user", "assistant")]
    told = [""]
    for message in sent:
        if message["role"] == "assistant":
            told += [message_text(message), ""]
        else:
            told[-1] += f"{message_text(message)}\n"
    with HISTORY:
        expect_equal(f"In request {number}, the list of drafts", told[1::2], list(turns[1::2]))
        for place, (text, wanted) in enumerate(zip(told[::2], turns[::2], strict=True)):
            where = f"after draft {place}" if place else "before any draft"
            times = text.count(wanted)
            happened = f"In request {number}, the user's text {where} has {wanted!r} {times} times."
            expect(times == 1, f"{happened}\nIt should have that once.", at=number)


@stage(1, STOPS)
def test_a_good_draft_waits_for_a_yes(review_graph, trace, token):
    """The first draft passes, and the person says yes."""
    good = f"good {token('draft')}"
    review = Review(review_graph, token, good)
    review.stops({"task": token("task")}, good, True)
    expect_history(trace, 1, token("task"))
    review.ends("yes", good, "answered")
    with NO_REPEATS:
        expect_calls(trace, 1)
        review.expect_judged(good)


@stage(1, STOPS)
def test_drafts_are_revised(review_graph, trace, token):
    """Two drafts fail, and the third passes."""
    first, second, good = token("first"), token("second"), f"good {token('third')}"
    review = Review(review_graph, token, first, second, good)
    review.stops({"task": token("task")}, good, True)
    notes = token(f"on {first}"), token(f"on {second}")
    expect_history(trace, 2, token("task"), first, notes[0])
    expect_history(trace, 3, token("task"), first, notes[0], second, notes[1])
    with JUDGED:
        review.expect_judged(first, second, good)


@stage(2, NO)
def test_the_person_says_no(review_graph, token):
    """The first draft passes, and the person says no."""
    review = Review(review_graph, token, "good")
    review.stops({"task": "Write."}, "good", True)
    review.ends("no", "", "rejected")


@stage(2, ROUNDS)
@pytest.mark.parametrize("rounds", [1, 2, "left at 3"])
def test_the_rounds_run_out(review_graph, trace, token, rounds):
    """max_rounds is {rounds}, and no draft passes. The person says yes all the same."""
    options = {"max_rounds": rounds} if isinstance(rounds, int) else {}
    drafts = [token(f"draft {n}") for n in range(options.get("max_rounds", 3))]
    review = Review(review_graph, token, *drafts, **options)
    review.stops({"task": "Write."}, drafts[-1], False)
    with JUDGED:
        review.expect_judged(*drafts)
    review.ends("yes", drafts[-1], "answered")


@stage(2, FEEDBACK)
@pytest.mark.parametrize("wish", ["Shorter", "yes, but add", "no sights"])
def test_the_person_asks_for_a_change(review_graph, trace, token, wish):
    """max_rounds is 2. The second draft passes, and the person's reply begins "{wish}"."""
    drafts = token("first"), f"good {token('second')}", token("third"), f"good {token('fourth')}"
    review, wish = Review(review_graph, token, *drafts, max_rounds=2), f"{wish} {token('wish')}."
    with STOPS:
        review.stops({"task": token("task")}, drafts[1], True)
    review.stops(wish, drafts[3], True)
    turns = [token("task"), drafts[0], token(f"on {drafts[0]}"), drafts[1], wish]
    expect_history(trace, 3, *turns)
    expect_history(trace, 4, *turns, drafts[2], token(f"on {drafts[2]}"))
    review.ends("yes", drafts[3], "answered")


@stage(2, Rule('If the person replies `"yes"`, exactly so ... Any other text is their feedback'))
@pytest.mark.parametrize("wish", ["Yes", "yes "])
def test_only_yes_is_a_yes(review_graph, token, wish):
    """The first draft passes, and the person replies {wish!r}."""
    drafts = f"good {token('first')}", f"good {token('second')}"
    review = Review(review_graph, token, *drafts)
    with STOPS:
        review.stops({"task": "Write."}, drafts[0], True)
    review.stops(wish, drafts[1], True)


@stage(2, FEEDBACK)
def test_the_rounds_run_out_twice(review_graph, trace, token):
    """max_rounds is 2. No draft passes, before the person's feedback or after it."""
    drafts = [token(f"draft {n}") for n in range(4)]
    review = Review(review_graph, token, *drafts, max_rounds=2)
    with ROUNDS:
        review.stops({"task": "Write."}, drafts[1], False)
    review.stops(token("wish"), drafts[3], False)
    turns = ["Write.", drafts[0], token(f"on {drafts[0]}"), drafts[1], token("wish")]
    expect_history(trace, 3, *turns)


@stage(3, IN_THE_STATE)
def test_a_new_graph_goes_on(review_graph, trace, token):
    """At each stop the graph is made anew on the same checkpointer, as after a restart."""
    drafts = f"good {token('first')}", f"good {token('second')}"
    review = Review(review_graph, token, *drafts)
    review.stops({"task": token("task")}, drafts[0], True)
    review.rebuild()
    review.stops(token("wish"), drafts[1], True)
    expect_history(trace, 2, token("task"), drafts[0], token("wish"))
    review.rebuild()
    review.ends("yes", drafts[1], "answered")


@stage(3, IN_THE_STATE)
def test_two_threads_take_turns(review_graph, trace, token):
    """max_rounds is 2. One graph has two tasks on two threads, and the first is answered last."""
    drafts = token("a1"), f"good {token('a2')}", token("b1"), f"good {token('b2')}"
    review = Review(review_graph, token, *drafts, max_rounds=2)
    review.stops({"task": token("task a")}, drafts[1], True)
    review.stops({"task": token("task b")}, drafts[3], True, thread="b")
    expect_not_sent(trace, 3, "the other thread's words", token("task a"), drafts[0])
    review.ends("yes", drafts[3], "answered", thread="b")
    review.ends("yes", drafts[1], "answered")


@stage(3, Rule("If the model or the judge raises ... A draft that is paid for"))
def test_a_failure_is_resumed(review_graph, trace, token):
    """The judge times out on the first draft, and the server fails on the second."""
    first, good = token("first"), f"good {token('second')}"
    review = Review(review_graph, token, first, http_error(503), good)
    review.is_judge_down = True
    expect_raises(TimeoutError, lambda: review.invoke({"task": token("task")}))
    expect_raises(openai.InternalServerError, lambda: review.invoke(None))
    review.expect_judged(first)
    review.stops(None, good, True)
    expect_history(trace, 3, token("task"), first, token(f"on {first}"))
    review.expect_judged(first, good)


@stage(3, Rule("Content that is `None` is the draft"))
def test_an_empty_reply(review_graph, token):
    """max_rounds is 1, and the reply has no text. The person says yes."""
    review = Review(review_graph, token, say(None), max_rounds=1)
    review.stops({"task": "Write."}, "", False)
    review.expect_judged("")
    review.ends("yes", "", "answered")
