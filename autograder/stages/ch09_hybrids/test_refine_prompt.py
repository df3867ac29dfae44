import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
    said,
    stage,
)
from autograder.stages.ch09_hybrids.shared import Marker
from course import say, scripted

GOOD = (True, 9)


class Studio:
    """Seeded prompts and drafts, and two judges. Each round is a pair of their marks."""

    def __init__(self, token, *rounds):
        self.text = f"A poem about {{name}} and {token('text')}"
        self.prompts = [f"Prompt {n}: {token(f'prompt {n}')}" for n in range(1, len(rounds) + 2)]
        self.drafts = [f"Draft {n}: {token(f'draft {n}')}" for n in range(1, len(rounds) + 1)]
        names = f"sense_{token('sense')}", f"form_{token('form')}"
        self.judges = {
            name: Marker(token, name, *marks)
            for name, marks in zip(names, zip(*rounds, strict=True), strict=True)
        }

    def run(self, refine_prompt, chat=None, **options):
        turns = (text for pair in zip(self.drafts, self.prompts[1:], strict=True) for text in pair)
        chat = chat or scripted(*turns)
        return refine_prompt(chat, self.prompts[0], self.text, self.judges, **options)

    def expect_won(self, result, index, status, cause=""):
        expect_result(result, self.drafts[index], status, cause)
        own = "Return the prompt that wrote the answer, and not an earlier or a later one."
        expect_equal("result.prompt", result.prompt, self.prompts[index], own)

    def expect_record(self, result, rounds):
        every = "Every judge marks every draft once, even after another judge has failed it."
        for name, judge in self.judges.items():
            expect_equal(f"What the judge {name} saw", judge.seen, self.drafts[:rounds], every)
        wanted = [{k: j.verdicts[n].score for k, j in self.judges.items()} for n in range(rounds)]
        each = "`scores` has a dict for each round, the last too, from a dimension to its score."
        expect_equal("result.scores", result.scores, wanted, each)


def expect_briefed(trace, number, prompt, text):
    cause = "A draft's request has the current prompt as `system`, and the text as `user`."
    for role, wanted in [("system", prompt), ("user", text)]:
        there = any(wanted in one for one in said(trace, number, role))
        expect(there, f"No {role} message in request {number} holds {wanted!r}.", cause, number)


@stage(1, cause="Return as soon as every judge passes a draft. A good prompt needs no editor.")
def test_a_good_prompt_is_kept(refine_prompt, trace, token):
    """Both judges pass the first draft."""
    studio = Studio(token, (GOOD, (True, 7)))
    result = studio.run(refine_prompt)
    expect_calls(trace, 1)
    expect_briefed(trace, 1, studio.prompts[0], studio.text)
    studio.expect_won(result, 0, "answered")
    studio.expect_record(result, 1)


@stage(1, cause="Go on until all the judges pass one draft. Between two drafts comes one edit.")
def test_feedback_rewrites_the_prompt(refine_prompt, trace, token):
    """Draft 1 fails both judges, draft 2 fails one, and draft 3 passes."""
    studio = Studio(token, (3, 4), (GOOD, 5), (GOOD, GOOD))
    result = studio.run(refine_prompt)
    expect_calls(trace, 5)
    sees = "The editor needs the current prompt and every failure. Use `editor_prompt`."
    fresh = "Only the new prompt carries over. Begin the writer's messages anew in each round."
    for n in (0, 1):
        failed = {k: j.feedback[n] for k, j in studio.judges.items() if not j.verdicts[n].passed}
        told = studio.prompts[n], *failed, *failed.values()
        expect_sent(trace, 2 * n + 2, "the prompt and what failed", *told, cause=sees)
        expect_briefed(trace, 2 * n + 3, studio.prompts[n + 1], studio.text)
        old = studio.prompts[n], studio.drafts[n], *failed.values()
        expect_not_sent(trace, 2 * n + 3, "part of the last round", *old, cause=fresh)
    studio.expect_won(result, 2, "answered")
    studio.expect_record(result, 3)


@stage(1, cause="Drafts come from `chat`, and new prompts from `editor`.")
def test_the_editor_can_be_another_model(refine_prompt, trace, token):
    """The caller passes an editor. The second draft passes."""
    studio = Studio(token, (3, 4), (GOOD, GOOD))
    chat = scripted(*studio.drafts, model="chat", repeat=True)
    editor = scripted(studio.prompts[1], model="editor", repeat=True)
    studio.run(refine_prompt, chat, editor=editor)
    models = [made.request["model"] for made in trace.model_calls]
    expect_equal("The order of the models called", models, ["chat", "editor", "chat"])


@stage(2, cause="`max_rounds` counts drafts. No edit follows the last: nobody would try it.")
@pytest.mark.parametrize(
    ("rounds", "options"), [(3, {}), (1, {"max_rounds": 1})], ids=["default", "1"]
)
def test_no_edit_follows_the_last_draft(refine_prompt, trace, token, rounds, options):
    """max_rounds is {rounds}, and no draft passes."""
    studio = Studio(token, (5, 5), (4, 4), (3, 3), (2, 2))
    result = studio.run(refine_prompt, **options)
    expect_calls(trace, 2 * rounds - 1)
    studio.expect_record(result, rounds)
    expect_equal("The status", result.status, "limit", "No draft passed, so the status says so.")


@stage(2)
@pytest.mark.parametrize(
    ("scores", "best", "cause"),
    [
        (
            ((10, 2), (5, 6), (4, 9)),
            1,
            "Rank rounds by their lowest score, not by a sum or by age.",
        ),
        (((1, 1), (5, 6), (9, 5)), 1, "On a tie for the lowest score, the earliest round wins."),
        (((0, 0), (0, 3), (0, 0)), 0, "0 is a score too. There is always a best round."),
        (((1, 2), (3, 2), (4, 4)), 2, "The last round counts too, and may be the best."),
    ],
    ids=["weakest", "tie", "zeros", "last"],
)
def test_the_weakest_score_ranks_the_rounds(refine_prompt, token, scores, best, cause):
    """No draft passes. The rounds score {scores}."""
    studio = Studio(token, *scores)
    studio.expect_won(studio.run(refine_prompt), best, "limit")


@stage(2, cause="Make the scores and the best round anew for each run.")
def test_refining_starts_from_nothing(refine_prompt, token):
    """Two runs of one round each fail. The first scores higher."""
    Studio(token, (8, 8)).run(refine_prompt, max_rounds=1)
    studio = Studio(lambda name: token(f"second {name}"), (2, 2))
    result = studio.run(refine_prompt, max_rounds=1)
    studio.expect_won(result, 0, "limit")
    expect_equal("The number of rounds in result.scores", len(result.scores), 1)


@stage(2)
@pytest.mark.parametrize(
    ("who", "replies"), [("writer", []), ("editor", ["A draft."])], ids=["writer", "editor"]
)
def test_refining_lets_an_http_error_through(refine_prompt, token, who, replies):
    """The server refuses the API key when the {who} calls it."""
    studio = Studio(token, (3, 3), (3, 3), (3, 3))

    def run(chat):
        writer = chat if who == "writer" else scripted(*replies, repeat=True)
        return studio.run(refine_prompt, writer, editor=chat)

    expect_http_error_passes(run)


@stage(3, cause="The editor's notes are no part of the prompt. Use `strip_think`, then `strip`.")
def test_the_editors_thinking_is_dropped(refine_prompt, trace, token):
    """The editor thinks aloud before it sends the new prompt."""
    studio = Studio(token, (3, 3), (GOOD, GOOD))
    edit = f"<think>Try {token('notes')}.</think>\n\n{studio.prompts[1]}\n"
    result = studio.run(refine_prompt, scripted(studio.drafts[0], edit, studio.drafts[1]))
    expect_not_sent(trace, 3, "the editor's notes", token("notes"))
    expect_equal("result.prompt", result.prompt, studio.prompts[1])


@stage(3)
@pytest.mark.parametrize(
    ("fault", "reply", "cause"),
    [
        ("has content None", say(None), "If the editor sends no text, keep the prompt you have."),
        ("is only a think block", "<think>Hm.</think>\n", "If no text is left, keep the prompt."),
        (
            "ends inside a think block",
            "<think>Perhaps",
            "`strip_think` raises ValueError for an unclosed block. Catch it, and keep the prompt.",
        ),
    ],
    ids=["none", "blank", "unclosed"],
)
def test_a_useless_edit_leaves_the_prompt(refine_prompt, token, fault, reply, cause):
    """The editor's first reply is good, and its second {fault}. The third draft passes."""
    studio = Studio(token, (3, 3), (4, 4), (GOOD, GOOD))
    first, second, third = studio.drafts
    result = studio.run(refine_prompt, scripted(first, studio.prompts[1], second, reply, third))
    expect_equal("result.prompt", result.prompt, studio.prompts[1])
    expect_result(result, third, "answered")


@stage(3, cause='A reply\'s content can be None. Treat it as the draft `""`, and judge it.')
def test_a_translation_without_text_is_empty(refine_prompt, token):
    """The first draft has no text. The second passes."""
    studio = Studio(token, (0, 0), (GOOD, GOOD))
    studio.drafts[0] = ""
    result = studio.run(refine_prompt, scripted(say(None), studio.prompts[1], studio.drafts[1]))
    studio.expect_record(result, 2)


@stage(3, cause="`passed` alone ends the loop, and the draft that passed is the answer.")
def test_only_passed_ends_the_refining(refine_prompt, token):
    """Draft 1 scores 10 twice, but one judge fails it. Draft 2 passes both, with 6."""
    studio = Studio(token, ((True, 10), 10), ((True, 6), (True, 6)))
    studio.expect_won(studio.run(refine_prompt), 1, "answered")
