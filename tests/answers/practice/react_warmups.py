"""Chapter 02's warm-ups in other styles, and the short `parse_step` that they allow."""


def warmup_sections(text):
    _, *pieces = LABEL.split(text)
    return list(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))


def warmup_brackets(text):
    start = text.index("[")
    for end in range(start + 1, len(text) + 1):
        if text.count("[", start, end) == text.count("]", start, end):
            return text[start + 1 : end - 1].strip()
    raise ValueError("Close the bracket.")


def warmup_input(sections, index):
    match sections[index + 1 :]:
        case [("Action Input", body), *_]:
            return body
    raise ValueError("Write Action: tool[input], with square brackets.")


def parse_step(text):
    sections = warmup_sections(plain_labels(strip_think(text)))
    for index, (label, body) in enumerate(sections):
        if label == "Final Answer":
            return Final(body)
        if label == "Action" and body != "None":
            tool = body.partition("[")[0].strip()
            if len(tool.split()) != 1:
                raise ValueError("Name one tool, as in Action: search[Oslo].")
            value = warmup_brackets(body) if "[" in body else warmup_input(sections, index)
            return Final(value) if tool == "Finish" else Action(tool, value)
    raise ValueError("I found no action. Write Action: tool[input], or Action: Finish[answer].")
