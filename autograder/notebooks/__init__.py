"""Reads a saved notebook: its cells, its chapter, and its answers as a program."""
