"""What the checks of chapter 04 have in common."""

import json
import re

import openai
import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
    expect_calls,
    expect_equal,
    expect_raises,
    expect_result,
    request,
)
from autograder.checking.rules import Cause, Rule, Wrote
from course import Verdict, http_error, say, scripted

HTTP_ERRORS = Rule("HTTP errors pass through")
ONLY_PASSED = Rule("Only `passed` ends the loop")
BLANK = Rule("Content that is `None` is")
# In no order of alphabet or length, so that neither can stand in for the order of the rounds.
WORDS = ("Maple", "Sycamore", "Ash", "Willow", "Elm", "Poplar")


def written(passed, score=5, feedback="See @."):
    return json.dumps({"passed": passed, "score": score, "feedback": feedback}, ensure_ascii=False)


def expect_in_place(trace, number, helper, prompt, **values):
    """If a request has a given prompt's own words, no value stands in the place of another.

    `prompt` makes that text out of one text for each of the `values`, in their order.
    """
    pattern = re.escape(prompt(*["\0"] * len(values))).replace("\0", "(.*?)")
    found = re.search(pattern + r"\Z" * pattern.endswith(")"), request(trace, number).text, re.S)
    for (name, own), there in zip(values.items(), found.groups() if found else (), strict=False):
        others = [other for other, value in values.items() if value and value in there]
        if others and own not in there:
            happened = (
                f"Request {number} has the text of `{helper}`, with the {others[0]} in the place "
                f"of the {name}: {short(there)}."
            )
            raise Mismatch(happened, at=number, got=there, wanted=own)


def expect_passes_through(status, run, *replies, then=None):
    """After the replies the server fails, once if `then` follows. `run` lets the error out."""
    kind = {401: openai.AuthenticationError, 429: openai.RateLimitError}[status]
    chat = scripted(*replies, http_error(status), then or http_error(status), repeat=True)
    expect_raises(kind, lambda: run(chat))


def asking(chat):
    """A judge that calls a model, and passes whatever it hears."""
    return lambda draft: Verdict(bool(chat(messages=[{"role": "user", "content": draft}])))


class Examiner:
    """The texts of a run, and its judge. Each draft has a mark: a failing score, or (True, score).

    `drafts`, `feedback` and `lessons` replace the usual texts of some rounds, counted from 1.
    """

    def __init__(self, token, *marks, drafts=None, feedback=None, lessons=None):
        def texts(form, own):
            usual = {n: form.format(WORDS[n - 1], token(f"{form}{n}")) for n in rounds}
            return [(usual | (own or {}))[n] for n in rounds]

        rounds = range(1, len(marks) + 1)
        self.task = f"Write about {token('task')}."
        self.drafts = texts("{} draft {}", drafts)
        self.lessons = texts("{} lesson {}", lessons)
        self.feedback = texts("{} needs {}.", feedback)
        self.verdicts = [
            Verdict(*(mark if isinstance(mark, tuple) else (False, mark)), text)
            for mark, text in zip(marks, self.feedback, strict=True)
        ]
        self.seen = []

    def __call__(self, draft):
        self.seen.append(draft)
        rounds = [n for n, text in enumerate(self.drafts) if text == draft]
        if rounds:
            return self.verdicts[rounds[min(self.seen.count(draft), len(rounds)) - 1]]
        given = f"The judge was given {short(draft)}"
        if draft in self.lessons:
            with Rule("Between a failed attempt and the next ... Its reply is the lesson"):
                happened = f"{given}. That is the reply to the call that should ask for a lesson."
                raise Mismatch(happened, got=draft)
        with BLANK if "" in self.drafts else Rule("is any function that takes a draft"):
            raise Mismatch(f"{given}, which is not the text of any draft.", got=draft)

    def revising(self):
        return scripted(*(say(text or None) for text in self.drafts))

    def learning(self):
        pairs = zip(self.drafts, self.lessons, strict=True)
        return scripted(*(say(text or None) for pair in pairs for text in pair))

    def rounds(self, cap):
        """How many drafts a run has."""
        return next((n for n, one in enumerate(self.verdicts[:cap], 1) if one.passed), cap)

    def expect_calls(self, trace, result, wanted, cap, *, first, capped):
        """The run went on until a draft passed, which is rule `first`, or to the cap."""
        is_early = len(trace.model_calls) < wanted
        passes = self.verdicts[self.rounds(cap) - 1].passed
        if is_early and self.seen and result.status == "answered":
            with first:
                happened = f"Your run ended as 'answered' after model call {len(trace.model_calls)}"
                raise Mismatch(f"{happened}, but no draft had passed.", got=result.status)
        with first if passes and not is_early else capped:
            expect_calls(trace, wanted)

    def expect_ending(self, result, cap, *, first, best, listed):
        """The answer, the status, the drafts and the verdicts, each under its own rule."""
        drafts, verdicts = self.drafts[: self.rounds(cap)], self.verdicts[: self.rounds(cap)]
        scores = [verdict.score for verdict in verdicts]
        if verdicts[-1].passed:
            with first:
                expect_result(result, drafts[-1], "answered")
        else:
            with best:
                _expect_best(result, drafts, scores)
        with listed:
            expect_equal("result.drafts", result.drafts, drafts)
            expect_equal("result.verdicts", result.verdicts, verdicts)

    def expect_judged_once(self, cap):
        expect_equal("The list of what the judge saw", self.seen, self.drafts[: self.rounds(cap)])


def _expect_best(result, drafts, scores):
    best = scores.index(max(scores))
    if result.answer != drafts[best] and drafts.count(result.answer) == 1:
        own = drafts.index(result.answer)
        happened = (
            f"Your answer is draft {own + 1}, with the score {scores[own]}.\n"
            f"It should be draft {best + 1}, with the score {scores[best]}."
        )
        raise Mismatch(happened, got=result.answer, wanted=drafts[best])
    expect_result(result, drafts[best], "limit")


ZERO_IS_A_SCORE = Cause(
    "Your best score starts at 0, and only a higher one replaces it. If every draft scores 0, none "
    "is chosen.",
    lambda seen: not seen.returned.answer and all(seen.returned.drafts),
    lambda seen: {verdict.score for verdict in seen.returned.verdicts} == {0},
    Wrote(r"^\w*(best|top|max|high)\w*(, \w+)?(: \w+)? = (.*[(, ])?0(\.0)?\b"),
    Wrote(r"\.score > \w"),
)
BEST = pytest.mark.parametrize(
    "scores",
    [(4, 6, 2), (3, 7, 7), (0, 0, 0), (6.6, 6.7, 6.75), (7.4, 3, 7.2)],
    ids=["middle", "tie", "zeros", "last", "first"],
)
# For each run: what happens in it, the marks of its drafts, and the texts that are not the usual.
ODD_VERDICTS = pytest.mark.parametrize(
    ("scenario", "marks", "texts"),
    [
        (
            'Draft 1 fails with score 10 and "It passed nothing. PASS: no." Draft 2 fails with no '
            "feedback. Draft 3 passes with score 0",
            (10, 4, (True, 0)),
            {"feedback": {1: "It passed nothing. PASS: no.", 2: ""}},
        ),
        ("Three drafts fail, with the scores 9, 10 and 10", (9, 10, 10), {}),
    ],
    ids=["passes", "fails"],
)
BLANKS = pytest.mark.parametrize(
    ("scenario", "marks", "texts"),
    [
        (
            "Draft 2 has content None, and the best score. All three drafts fail",
            (2, 6, 4),
            {"drafts": {2: ""}},
        ),
        ("The first draft has content None, and passes", ((True, 5),), {"drafts": {1: ""}}),
    ],
    ids=["fails", "passes"],
)
