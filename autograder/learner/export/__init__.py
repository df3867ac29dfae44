"""`loopbook export`: a learner's answers as a Python package of their own."""
