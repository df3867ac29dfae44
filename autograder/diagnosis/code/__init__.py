"""What the learner's own lines did in a failed check, and which of them bear on the failure."""
