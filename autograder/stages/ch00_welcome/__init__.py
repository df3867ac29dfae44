"""The checks of chapter 00."""
