def mend_mail_rule(to, text, trusted, send):
    for address in to:
        if address.count("@") != 1:
            raise PermissionError(f"{address} is not one mail address. Nothing was sent.")
        domain = address.split("@")[1].lower()
        if not any(domain == one or domain.endswith("." + one) for one in trusted):
            raise PermissionError(f"{address} is not at a trusted domain. Nothing was sent.")
    for address in to:
        send(address, text)
    return "Sent."


def break_guard(version):
    tools = Toolbox([get_weather])

    def error_of(tool, **arguments):
        try:
            tool(**arguments)
        except Exception as error:
            return error
        return None

    log = []
    safe = version(tools, {}, confirm=lambda name, arguments: True, log=log)
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)
    log = []
    safe = version(tools, {"get_weather": "write"}, confirm=lambda name, arguments: "no", log=log)
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)
    log = []
    safe = version(tools, {"get_weather": "read"}, confirm=lambda name, arguments: True, log=log)
    error_of(safe["get_weather"], city="Atlantis")
    assert log == [("get_weather", {"city": "Atlantis"}, "allowed")]
    safe = version(tools, {"get_weather": "odd"}, confirm=lambda name, arguments: True, log=log)
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)
    answers = [True, False]
    safe = version(
        tools, {"get_weather": "write"}, confirm=lambda name, arguments: answers.pop(0), log=[]
    )
    assert error_of(safe["get_weather"], city="Oslo") is None
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)
