from concurrent.futures import as_completed
from itertools import count


def primer_call_with(function, usual, **changes):
    for name, value in usual.items():
        changes.setdefault(name, value)
    return function(**changes)


def primer_complaints(validate, items):
    def complaint(item):
        try:
            validate(item)
        except Exception as error:
            if not isinstance(error, ValueError):
                raise
            return [f"{error}"]
        return []

    return [message for item in items for message in complaint(item)]


def primer_fetch_number(fetch):
    text = fetch()
    with suppress(ValueError):
        return int(text)
    raise ValueError("Please send digits.")


def primer_minutes(text):
    if found := re.search(r"^(?P<hours>[0-9]+)h(?P<minutes>[0-9]+)m$", text):
        hours, minutes = map(int, found.groups())
        return minutes + 60 * hours


def primer_renumber(text):
    lines = []
    for line in text.split("\n"):
        number, stop, rest = line.partition(".")
        lines.append(f"{int(number) + 1}.{rest}" if stop and number.isdigit() else line)
    return "\n".join(lines)


def primer_make_limit(most):
    return lambda text: not text[most:]


def primer_numbered(function):
    numbers = count(1)
    return lambda *args, **named: str(next(numbers)) + ": " + function(*args, **named)


def primer_look_up_all(look_up, cities):
    pool = ThreadPoolExecutor()
    jobs = {pool.submit(look_up, city): city for city in reversed(cities)}
    return {jobs[job]: job.result() for job in as_completed(jobs)}


def primer_exchange(process, text):
    print(text, file=process.stdin, flush=True)
    for line in process.stdout:
        return line.strip()
