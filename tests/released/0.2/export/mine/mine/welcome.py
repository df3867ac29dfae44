"""Your answers from chapter 00_welcome."""

from mine.kit import Chat


def ask(chat: Chat, question: str) -> str:
    """Send one question to the model and return the text of its reply."""
    # Call the model with one user message, then take the text out of the response.
    response = chat(messages=[{"role": "user", "content": question}])
    return response.choices[0].message.content or ""
