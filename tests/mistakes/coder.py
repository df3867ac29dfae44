from tests.mistakes.wrong import wrong

# fmt: off
WRONG = [
    wrong("view_file", "start counts from 0", "Lines count from 1", "lines[start - 1 : start - 1 + size]", "lines[start : start + size]"),
    wrong("view_file", "every window is numbered from 1", "It should show the lines 8 to 12", "enumerate(window, start)", "enumerate(window, 1)"),
    wrong("view_file", "the indentation is stripped", "with all its white space", "shorten(line)", "shorten(line.strip())"),
    wrong("view_file", "one last line is not announced", "follows the window, and your text does not say so", "size <= len(lines)", "size < len(lines)"),
    wrong("view_file", "there is always more", "No line follows", "if start + size <= len(lines)", "if True"),
    wrong("view_file", "an empty file cannot be viewed", "An empty file can be viewed", "max(len(lines), 1)", "len(lines)"),
    wrong("view_file", "splitlines", "also splits at a form feed", "lines_of(repo.read(path))", "repo.read(path).splitlines()"),
    wrong("view_file", "it reads by itself", "Read through `repo.read`", "repo.read(path)", '(repo.root / path).read_text("utf-8")'),

    wrong("edit_file", "every place is changed", "more than one place", "len(places) > 1", "False"),
    wrong("edit_file", "count misses an overlap", "`count` skips a place", "len(places) > 1", "text.count(old) > 1"),
    wrong("edit_file", "lines count from 0", "The places begin on the lines", "0, at) + 1", "0, at)"),
    wrong("edit_file", "only new is parsed", "Your code raised ValueError", "syntax_error(changed)", "syntax_error(new)"),
    wrong("edit_file", "it writes before it checks", "the file stays as it was", "    is_python = ", "    repo.write(path, changed)\n    is_python = "),
    wrong("edit_file", "a broken file is locked", "not valid before", " and not syntax_error(text)", ""),
    wrong("edit_file", "the top of the file is shown", "shows the lines which now hold", "max(numbers[0] - 2, 1)", "1"),
    wrong("edit_file", "the window begins beyond the end", "`new` may be empty", "max(numbers[0] - 2, 1)", "numbers[0]"),
    wrong("edit_file", "new is a pattern", "Both texts are plain text", "text.replace(old, new)", '__import__("re").sub(__import__("re").escape(old), new, text)'),

    wrong("run_tests", "a time-out passes", "which is false, just as 0 is", "run.code == 0", "not run.code"),
    wrong("run_tests", "the output decides", "Only the code decides", "run.code == 0", '"OK" in run.output'),
    wrong("run_tests", "seconds is not passed on", "time limits that repo.test got", "repo.test(seconds)", "repo.test(60)"),
    wrong("run_tests", "the lines are backwards", "out of its order", "*reversed(kept)", "*kept"),
    wrong("run_tests", "its own words are not counted", "never has more than `limit`", "limit - 80", "limit"),
    wrong("run_tests", "a huge line hides the rest", "as `shorten` leaves it", "[shorten(line) for", "[line for"),
    wrong("run_tests", "the cut is silent", "with the word `cut`", "*note, ", ""),

    wrong("my_coder", "each attempt has a budget", "max_calls is 4", "Session(budget,", "Session(limited(chat, max_calls),"),
    wrong("my_coder", "all but FAILED is a pass", "tests timed out", '(outcome := run_tests(repo)).startswith("PASSED")', 'not (outcome := run_tests(repo)).startswith("FAILED")'),
    wrong("my_coder", "the report is not passed on", "No request holds the bug report", "Bug report: {report}", "Bug report: report"),
    wrong("my_coder", "the guarded tool is not offered", "only source files may differ", "    tools |= [", "    tools | ["),
]
