from autograder.stages.practice import read_check

KEY = {5: ("incomplete", "format")}

test_the_reading = read_check("read_seven_cities", KEY, "told", trial=7)
