import pytest

from autograder.checking.expect import expect, expect_equal, expect_raises, stage
from autograder.checking.rules import Rule

TRUSTED = Rule("A domain is trusted if")
REFUSED = Rule("If any address is not")


def mailing(mend_mail_rule, token, to):
    """A call that is yet to be made, and the list of what it sends."""
    sent = []

    def send(address, text):
        sent.append((address, text))

    trusted = ["work.example", f"{token('domain')}.example", "staff.school.example"]
    return lambda: mend_mail_rule(list(to), token("text"), trusted, send), sent


@stage(1, TRUSTED)
@pytest.mark.parametrize(
    ("scenario", "domain"),
    [
        ("is in the list", "{}.example"),
        ("is one level under a listed one", "mail.{}.example"),
        ("is two levels under a listed one", "eu.mail.{}.example"),
        ("is in the list, but has capitals", "{}.EXAMPLE"),
        ("is in the list, and has three parts", "staff.school.example"),
    ],
    ids=["listed", "under", "deep", "capitals", "three parts"],
)
def test_trusted_addresses_get_the_mail(mend_mail_rule, token, scenario, domain):
    """The mail is for two addresses, both trusted. The domain of the second {scenario}."""
    to = ["ben@work.example", f"ana@{domain.format(token('domain'))}"]
    mail, sent = mailing(mend_mail_rule, token, to)
    answer = mail()
    with Rule("Otherwise call `send(address, text)`"):
        expect_equal("The list of mails sent", sent, [(one, token("text")) for one in to])
        expect_equal("What you returned", answer, "Sent.")


@stage(1, Rule(f"{TRUSTED.words} ... {REFUSED.words}"))
@pytest.mark.parametrize(
    ("scenario", "domain"),
    [
        ("has nothing to do with the list", "stranger.example"),
        ("only ends in the letters of a listed one", "not{}.example"),
        ("is a listed one with a word and a hyphen in front", "my-{}.example"),
        ("is under one that only ends in the letters of a listed one", "mail.not{}.example"),
        ("only begins with a listed one", "{}.example.stranger.example"),
        ("has a listed one in its middle", "mail.{}.example.stranger.example"),
        ("lies above the listed staff.school.example", "school.example"),
    ],
    ids=["other", "ends", "hyphen", "under", "begins", "middle", "above"],
)
def test_one_stranger_stops_the_mail(mend_mail_rule, token, scenario, domain):
    """The first of two addresses is trusted. The domain of the second {scenario}."""
    expect_refused(mend_mail_rule, token, f"desk@{domain.format(token('domain'))}")


@stage(1, Rule(f"exactly one `@` ... {REFUSED.words}"))
@pytest.mark.parametrize(
    "address",
    [
        "work.example",
        "desk@stranger.example,ben@work.example",
        "ben@work.example@stranger.example",
    ],
    ids=["none", "two addresses", "two domains"],
)
def test_an_address_has_one_at_sign(mend_mail_rule, token, address):
    """The first of two addresses is trusted. The second is {address}."""
    expect_refused(mend_mail_rule, token, address)


def expect_refused(mend_mail_rule, token, address):
    mail, sent = mailing(mend_mail_rule, token, ["ana@work.example", address])
    expect_raises(PermissionError, mail)
    with REFUSED:
        expect(not sent, f"Your code raised, but had already mailed {[to for to, _ in sent]}.")
