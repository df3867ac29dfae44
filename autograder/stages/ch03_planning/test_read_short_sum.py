from autograder.stages.practice import read_check

KEY = {1: ("bad call", "incomplete")}

test_the_reading = read_check("read_short_sum", KEY, "patterns/Plan-and-Execute", trial=19)
