from autograder.stages.practice import read_check

KEY = {1: ("format",)}

test_the_reading = read_check("read_noon", KEY, "repairs/noon", trial=0)
