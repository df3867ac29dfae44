"""Chapter 06's practice, in other styles than the references'."""


def mend_book_and_tell(chat, city, tools, retries=2):
    receipt = None
    for _ in range(1 + retries):
        try:
            if receipt is None:
                receipt = tools["book_picnic"](city=city)
            reply = chat(messages=[{"role": "user", "content": f"Write a note: {receipt}"}])
            tools["send_note"](text=reply.choices[0].message.content)
            return True
        except ConnectionError:
            pass
    return False


def break_schedule(scheduler):
    def waves(*rows):
        steps = [Step(id=n, description="", depends_on=after, args=args) for n, after, args in rows]
        try:
            return scheduler(Plan(steps=steps))
        except ValueError:
            return "refused"

    untidy = (9, [], {}), (4, [], {}), (5, [], {"text": "#9"}), (1, [4, 5], {})
    assert waves(*untidy) == [[9, 4], [5], [1]]
    assert waves((1, [7], {})) == "refused"
