from autograder.stages.practice import read_check

KEY = {2: ("invented",)}

test_the_reading = read_check("read_warm_cities", KEY, "patterns/ReAct", trial=6)
