"""What a learner calls: in a cell, and on their folder of notebooks."""
