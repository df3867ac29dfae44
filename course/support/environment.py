"""The environment variables that more than one part of Loopbook has to know."""

# What Python needs in order to start, and nothing that could be a secret.
STARTUP_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH")

# Puts the demos on the live model.
SWITCH = "LOOPBOOK_LIVE"
