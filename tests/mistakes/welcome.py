from tests.mistakes.wrong import wrong

# fmt: off
WRONG = [
    wrong("ask", "None is returned", "can be `None`", ' or ""', ""),
    wrong("ask", "the message is returned", "It should return: str", '.content or ""', ""),
    wrong("ask", "positional messages", "keyword arguments only", "messages=", ""),
    wrong("ask", "the response is read as a dict", "objects, not dicts", ".choices", '["choices"]'),
]
