def primer_call_with(function, usual, **changes):
    both = {**usual, **changes}
    return function(**both)


def primer_complaints(validate, items):
    out = []
    for item in items:
        try:
            validate(item)
        except ValueError as error:
            out.append(str(error))
    return out


def primer_fetch_number(fetch):
    text = fetch()
    try:
        return int(text)
    except ValueError:
        raise ValueError("Send digits")


def primer_minutes(text):
    found = re.fullmatch(r"(\d+)h(\d+)m", text)
    if found:
        return int(found[1]) * 60 + int(found[2])
    return None


def primer_renumber(text):
    def plus(found):
        return str(int(found[1]) + 1) + "."

    return re.sub(r"^(\d+)\.", plus, text, flags=re.M)


def primer_make_limit(most):
    def fits(text):
        return len(text) <= most

    return fits


def primer_numbered(function):
    count = 0

    def wrapper(**kwargs):
        nonlocal count
        count += 1
        return f"{count}: {function(**kwargs)}"

    return wrapper


def primer_look_up_all(look_up, cities):
    with ThreadPoolExecutor(max_workers=4) as pool:
        reports = list(pool.map(look_up, cities))
    return dict(zip(cities, reports))


def primer_exchange(process, text):
    process.stdin.write(text + "\n")
    process.stdin.flush()
    line = process.stdout.readline()
    if line == "":
        return None
    return line.strip()
