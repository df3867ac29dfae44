"""Figures. Importing them does not load matplotlib."""
