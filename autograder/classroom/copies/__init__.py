"""Finds answers that are more alike than chance makes them. It runs none of their code."""
