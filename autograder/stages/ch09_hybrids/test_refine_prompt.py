import pytest

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_sent,
    said,
    stage,
)
from autograder.checking.rules import Rule
from autograder.stages.ch09_hybrids.shared import (
    GOOD,
    STARTS_AT_ZERO,
    Marker,
    expect_told,
    titled,
)
from course import Verdict, say, scripted
from solutions.reflection import model_judge

BRIEFED = Rule("Each round gets a draft from `chat`")
NEXT_PROMPT = Rule("with the prompt as the `system` message ... Its reply is the next prompt")
ALL_PASS = Rule("When all judges pass a draft")
GO_ON = Rule("When all judges pass a draft ... Otherwise one call sees")
EDITED = Rule("Otherwise one call sees the current prompt")
AT_THE_CAP = Rule("At the round limit, the status is")
BEST_ROUND = Rule("At the round limit, the status is ... whose lowest score is highest")
NOTHING_KEPT = Rule("HTTP errors pass through")
NO_TEXT = Rule("A draft whose content is `None`")


class Studio:
    """Seeded prompts and drafts, and a judge for each of the marks that a round has."""

    def __init__(self, token, *rounds):
        self.text = f"A poem about {{name}} and {token('text')}"
        self.prompts = [
            f"{prompt}.\n\nKeep each {{name}}."
            for prompt in titled(token, "prompt", len(rounds) + 1)
        ]
        self.drafts = titled(token, "draft", len(rounds))
        names = [f"{name}_{token(name)}" for name in ("sense", "form", "tone")]
        self.judges = {
            name: Marker(token, name, *marks)
            for name, marks in zip(names, zip(*rounds, strict=True), strict=False)
        }

    def run(self, refine_prompt, chat=None, **options):
        turns = (text for pair in zip(self.drafts, self.prompts[1:], strict=True) for text in pair)
        chat = chat or scripted(*turns)
        return refine_prompt(chat, self.prompts[0], self.text, dict(self.judges), **options)

    def expect_won(self, result, index):
        for field, texts, noun in [
            ("answer", self.drafts, "draft"),
            ("prompt", self.prompts, "prompt"),
        ]:
            value, wanted = getattr(result, field), texts[index]
            if type(value) is str and value and value in texts and value != wanted:
                happened = f"result.{field} is {noun} {texts.index(value) + 1}."
                happened += f" It should be {noun} {index + 1}."
                raise Mismatch(happened, got=value, wanted=wanted)
            expect_equal(f"result.{field}", value, wanted)

    def expect_answered(self, result, index):
        self.expect_won(result, index)
        expect_equal("The status", result.status, "answered")

    def expect_record(self, result, rounds):
        self.expect_marked(rounds)
        wanted = [{k: j.verdicts[n].score for k, j in self.judges.items()} for n in range(rounds)]
        with Rule("`scores` has one dict for each round"):
            expect_equal("result.scores", result.scores, wanted)

    def expect_marked(self, rounds):
        with Rule("Every judge marks every draft once"):
            for name, judge in self.judges.items():
                what = f"The list of drafts that the judge {name} saw"
                expect_equal(what, judge.seen, self.drafts[:rounds])

    def expect_briefed(self, trace, number, index):
        for role, wanted in [("system", self.prompts[index]), ("user", self.text)]:
            if not any(wanted in one for one in said(trace, number, role)):
                happened = f"No {role} message in request {number} holds {wanted!r}."
                raise Mismatch(happened, at=number, wanted=wanted)

    def expect_edit(self, trace, number, index, *, prompt):
        """Request `number` asks for an edit of this prompt, after round `index`."""
        with EDITED:
            expect_sent(trace, number, "the current prompt", self.prompts[prompt])
            for name, judge in self.judges.items():
                if not judge.verdicts[index].passed:
                    told = {"each failed dimension": name, "its feedback": judge.feedback[index]}
                    expect_told(trace, number, told)


@stage(1, Rule("Every judge marks every draft once ... When all judges pass a draft"))
def test_a_good_prompt_is_kept(refine_prompt, trace, token):
    """Both judges pass the first draft."""
    studio = Studio(token, (GOOD, (True, 7.5)))
    result = studio.run(refine_prompt)
    with BRIEFED:
        studio.expect_briefed(trace, 1, 0)
    with ALL_PASS:
        expect_calls(trace, 1)
        studio.expect_answered(result, 0)
    studio.expect_record(result, 1)


@stage(1, GO_ON)
def test_feedback_rewrites_the_prompt(refine_prompt, trace, token):
    """Judges 1 and 3 fail the first draft, judge 2 fails the second, and all pass the third."""
    studio = Studio(token, (3, GOOD, 4), (GOOD, 0, (True, 8)), (GOOD, GOOD, GOOD))
    result = studio.run(refine_prompt)
    expect_calls(trace, 5)
    for n in (0, 1):
        studio.expect_edit(trace, 2 * n + 2, n, prompt=n)
        with NEXT_PROMPT:
            studio.expect_briefed(trace, 2 * n + 3, n + 1)
        with Rule("Each round gets a draft from `chat` ... It sees no earlier prompt"):
            feedback = [judge.feedback[n] for judge in studio.judges.values()]
            expect_not_sent(trace, 2 * n + 3, "an earlier prompt", *studio.prompts[: n + 1])
            expect_not_sent(trace, 2 * n + 3, "an earlier draft", *studio.drafts[: n + 1])
            expect_not_sent(trace, 2 * n + 3, "feedback", *feedback)
    with ALL_PASS:
        studio.expect_answered(result, 2)
    studio.expect_record(result, 3)


@stage(1, Rule("Each round gets a draft from `chat` ... That call goes to `editor`"))
def test_the_editor_can_be_another_model(refine_prompt, trace, token):
    """The caller passes an editor. The third draft passes."""
    studio = Studio(token, (3, 4), (5, 5), (GOOD, GOOD))
    chat = scripted(*studio.drafts, model="chat", repeat=True)
    editor = scripted(*studio.prompts[1:], model="editor", repeat=True)
    studio.run(refine_prompt, chat, editor=editor)
    wanted = ["chat", "editor", "chat", "editor", "chat"]
    for n, (made, model) in enumerate(zip(trace.model_calls, wanted, strict=False), 1):
        used = made.request["model"]
        expect(used == model, f"Request {n} went to `{used}`. It should go to `{model}`.", at=n)
    with GO_ON:
        expect_calls(trace, 5)


@stage(1, Rule("Every judge marks every draft once ... When all judges pass a draft"))
def test_a_draft_may_come_again(refine_prompt, token):
    """There is one judge. Draft 2 is the same text as draft 1, and this time it passes."""
    studio = Studio(token, (4,), (GOOD,))
    studio.drafts[1] = studio.drafts[0]
    result = studio.run(refine_prompt)
    studio.expect_record(result, 2)
    with ALL_PASS:
        studio.expect_answered(result, 1)


@stage(2, Rule("`max_rounds` counts drafts"))
@pytest.mark.parametrize(
    ("rounds", "options"),
    [(3, {}), (1, {"max_rounds": 1}), (4, {"max_rounds": 4})],
    ids=["default", "1", "4"],
)
def test_no_edit_follows_the_last_draft(refine_prompt, trace, token, rounds, options):
    """max_rounds is {rounds}, and no draft passes."""
    studio = Studio(token, (5, 5), (4, 4), (4, 4), (2, 2), (1, 1))
    result = studio.run(refine_prompt, **options)
    expect_calls(trace, 2 * rounds - 1)
    studio.expect_record(result, rounds)
    with AT_THE_CAP:
        expect_equal("The status", result.status, "limit")
    with BEST_ROUND:
        studio.expect_won(result, 0)


@stage(2)
@pytest.mark.parametrize(
    ("scores", "best", "rule"),
    [
        (((10, 2, 10), (5, 6, 7), (9, 9, 4)), 1, BEST_ROUND),
        (((5, 7), (6, 5), (9, 5)), 0, BEST_ROUND),
        (((4, 3), (5, 6), (5, 5)), 1, BEST_ROUND),
        (((6, 6), (2, 2), (4, 4)), 0, BEST_ROUND),
        (((1, 2), (4.25, 6), (5, 4.5)), 2, BEST_ROUND),
        (((0, 0), (0, 3), (0, 0)), 0, Rule(BEST_ROUND.words, STARTS_AT_ZERO)),
    ],
    ids=["weakest", "tie", "later tie", "dip", "last", "zeros"],
)
def test_the_weakest_score_ranks_the_rounds(refine_prompt, token, scores, best, rule):
    """No judge passes any draft. The rounds score {scores}."""
    studio = Studio(token, *scores)
    result = studio.run(refine_prompt)
    studio.expect_won(result, best)
    expect_equal("The status", result.status, "limit")


@stage(2, BEST_ROUND)
def test_a_score_that_passed_may_be_the_lowest(refine_prompt, token):
    """max_rounds is 2. Round 1 fails with 4 and 4. In round 2, a 3 passes and an 8 fails."""
    studio = Studio(token, (4, 4), ((True, 3), 8))
    studio.expect_won(studio.run(refine_prompt, max_rounds=2), 0)


@stage(2, NOTHING_KEPT)
def test_refining_starts_from_nothing(refine_prompt, token):
    """Two runs of one round each fail. The first scores higher."""
    Studio(token, (8, 8)).run(refine_prompt, max_rounds=1)
    studio = Studio(lambda name: token(f"second {name}"), (2, 2))
    result = studio.run(refine_prompt, max_rounds=1)
    studio.expect_won(result, 0)
    expect_equal("The number of rounds in result.scores", len(result.scores), 1)


@stage(2, NOTHING_KEPT)
@pytest.mark.parametrize(
    ("who", "before"),
    [("writer", 0), ("judge", 1), ("editor", 2)],
    ids=["writer", "judge", "editor"],
)
def test_refining_lets_an_http_error_through(refine_prompt, who, before):
    """The {who} calls the server, which refuses the API key."""
    replies = ["A draft.", '{"passed": false, "score": 3, "feedback": "Too long."}'][:before]

    def run(chat):
        judges = {"sense": model_judge(chat, "Translate.", "It is true.")}
        return refine_prompt(chat, "Translate.", "A poem.", judges)

    expect_http_error_passes(run, *replies)


@stage(3, Rule("Pass the editor's reply through `strip_think`"))
@pytest.mark.parametrize(
    ("how", "opening"),
    [("in a think block", "<think>"), ("up to a </think> with no opening tag", "")],
    ids=["block", "no opening"],
)
def test_the_editors_thinking_is_dropped(refine_prompt, trace, token, how, opening):
    """The editor thinks aloud {how}, and then sends the new prompt."""
    studio = Studio(token, (3, 3), (GOOD, GOOD))
    edit = f"{opening}Try {token('notes')}.\nYes.</think>\n\n{studio.prompts[1]}\n"
    result = studio.run(refine_prompt, scripted(studio.drafts[0], edit, studio.drafts[1]))
    expect_not_sent(trace, 3, "the editor's notes", token("notes"))
    expect_equal("result.prompt", result.prompt, studio.prompts[1])


@stage(3, Rule("Pass the editor's reply through `strip_think`. If no text is left"))
@pytest.mark.parametrize(
    ("fault", "reply"),
    [
        ("have content None", say(None)),
        ("are only a think block", "<think>Hm.</think>\n"),
        ("end inside a think block", "<think>Perhaps"),
    ],
    ids=["none", "blank", "unclosed"],
)
def test_a_useless_edit_leaves_the_prompt(refine_prompt, trace, token, fault, reply):
    """The editor's replies 1 and 3 {fault}. Its reply 2 is good. The fourth draft passes."""
    studio = Studio(token, (5, 5), (4, 4), (3, 3), (GOOD, GOOD))
    first, second, third, fourth = studio.drafts
    chat = scripted(first, reply, second, studio.prompts[1], third, reply, fourth)
    result = studio.run(refine_prompt, chat, max_rounds=4)
    studio.expect_briefed(trace, 3, 0)
    studio.expect_edit(trace, 4, 1, prompt=0)
    with NEXT_PROMPT:
        studio.expect_briefed(trace, 5, 1)
    studio.expect_briefed(trace, 7, 1)
    expect_equal("result.prompt", result.prompt, studio.prompts[1])
    with ALL_PASS:
        expect_equal("result.answer", result.answer, fourth)
        expect_equal("The status", result.status, "answered")
    studio.expect_record(result, 4)


@stage(3, NO_TEXT)
@pytest.mark.parametrize(
    ("fate", "marks", "status"),
    [("passes", (GOOD, GOOD), "answered"), ("fails, but beats the second", (5, 5), "limit")],
    ids=["passes", "best"],
)
def test_a_translation_without_text_is_empty(refine_prompt, token, fate, marks, status):
    """max_rounds is 2. The first draft has no text, and {fate}."""
    studio = Studio(token, marks, (3, 3))
    studio.drafts[0] = ""
    chat = scripted(say(None), studio.prompts[1], studio.drafts[1])
    result = studio.run(refine_prompt, chat, max_rounds=2)
    ending = ALL_PASS if status == "answered" else BEST_ROUND
    with Rule(f"Every judge marks every draft once ... {NO_TEXT.words}"):
        for name, judge in studio.judges.items():
            expect(judge.seen, f"The judge {name} was never called.")
            expect_equal(f"The first draft that the judge {name} saw", judge.seen[0], "")
    with Rule(f"{ending.words} ... {NO_TEXT.words}"):
        studio.expect_won(result, 0)
        expect_equal("The status", result.status, status)
    studio.expect_record(result, 1 if status == "answered" else 2)


@stage(3, Rule("When all judges pass a draft ... Only `passed` ends the loop"))
def test_only_passed_ends_the_refining(refine_prompt, trace, token):
    """Draft 1 scores 10 twice, but one judge fails it, with no feedback. Draft 2 passes, with 0."""
    studio = Studio(token, ((True, 10), Verdict(False, 10)), ((True, 0), (True, 0)))
    studio.expect_answered(studio.run(refine_prompt), 1)
    studio.expect_edit(trace, 2, 0, prompt=0)
