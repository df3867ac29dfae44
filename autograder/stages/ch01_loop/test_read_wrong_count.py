from autograder.stages.practice import read_check

KEY = {1: ("invented", "bad call")}

test_the_reading = read_check("read_wrong_count", KEY, "patterns/Loop", trial=7)
