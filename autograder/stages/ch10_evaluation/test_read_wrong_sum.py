from autograder.stages.practice import read_check

KEY = {3: ("incomplete", "misread")}

test_the_reading = read_check("read_wrong_sum", KEY, "patterns/Loop", trial=20)
