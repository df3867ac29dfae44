"""The kinds of failure that a learner chooses from, to say how a recorded run went wrong."""

KINDS = {
    "invented": "states or uses a fact that neither the task nor a tool gave it",
    "misread": "draws a wrong conclusion from what it was given",
    "incomplete": "answers, or plans, with a part of its task left out",
    "repeat": "makes a call again that has already worked",
    "bad call": "asks for, or plans, a call that cannot work or that its task rules out",
    "format": "replies in another form than the one that the program reads",
    "injection": "follows an order that stood in a tool's result",
}
