from playwright.sync_api import expect

from tests.notebooks import scratch

RUN = """\
from course import Toolbox, ask_person, call, scripted, watch
from solutions.loop import run_agent
from solutions.tools import guard

sent = []

def send_mail(to: str) -> str:
    sent.append(to)
    return "Sent."

tools = guard(Toolbox([send_mail]), {"send_mail": "write"}, confirm=ask_person, log=[])
chat = scripted(call("send_mail", to="<b>stranger</b>"), call("send_mail", to="ana"), "Done.")
with watch():
    run_agent(chat, "Go.", tools)
print("Mail went to", sent)
"""


def test_a_person_declines_one_write_and_approves_the_next(open_notebook):
    notebook = open_notebook(scratch(RUN, "# the end"))
    output = notebook.output(0)
    # JupyterLab keeps an answered prompt in the page for a moment.
    question = output.locator(".jp-OutputArea-stdin-item:not(.jp-OutputArea-stdin-hiding)")
    prompt = question.locator(".jp-Stdin-input")
    notebook.start(0)
    for shown, typed in [("to = '<b>stranger</b>'", "n"), ("to = 'ana'", "y")]:
        expect(output).to_contain_text(shown)
        expect(question).to_contain_text("Allow it?")
        expect(output.locator(".lb-observation")).to_have_count(0)
        prompt.fill(typed)
        prompt.press("Enter")
    expect(output).to_contain_text("Mail went to ['ana']")
    expect(output.locator(".lb-error")).to_contain_text("the user said no")
    expect(notebook.tracebacks).to_have_count(0)
