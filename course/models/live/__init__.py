"""A real model behind the same `chat`: its settings, its quirks, its cost and its failures."""
