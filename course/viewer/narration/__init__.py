"""A trace told as cards, panels and lines of text. Nothing here displays anything."""
