from autograder.stages.practice import read_check

KEY = {6: ("misread",)}

test_the_reading = read_check("read_judged_count", KEY, "patterns/Reflection", trial=26)
