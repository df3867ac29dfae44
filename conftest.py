"""The environment of every test, and of every notebook under nbval."""

import os

# None of them may reach a model that a developer's `.env` names.
os.environ["LOOPBOOK_LIVE"] = "0"
