"""Times, durations and settings, as people write them."""

import os
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from ipaddress import ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hashroot.clock import format_duration, parse_duration, parse_time
from hashroot.errors import BadInputError
from hashroot.pkix.names import parse_subject
from hashroot.settings import load_settings
from tests.support.properties import seeded

TIMES = {
    datetime(2030, 1, 31, 13, 5, tzinfo=UTC): [
        *("2030-01-31t13:05:00z", " 2030-01-31 13:05 UTC\r\n", "2030-01-31 14:05:00 +0100 CET"),
        *("Thu, 31 Jan 2030 08:05:00 EST", "31 Jan 2030 15:05 +0200 (EET)", "@1896095100"),
        *("notAfter=Jan 31 13:05:00 2030 GMT", "Thu Jan 31 14:05:00 CET 2030", "1896095100000"),
        *("20300131130500Z", "300131130500Z", "20300131T1305", "1/31/2030 1:05:00 PM"),
        *("31.01.2030 13:05", "January 31st, 2030 at 1:05pm", "2030/1/31 13:05 GMT+0"),
    ],
    datetime(2030, 2, 1, tzinfo=UTC): [
        *("2030-02-01", "20300201", "2030/02/01", "1.2.2030", "1-Feb-2030", "2030-2-1"),
        *("Feb  1 00:00:00 2030 GMT", "Friday, 1 February 2030 12:00 AM", "2030-02-01Z"),
    ],
}
DURATIONS = {
    timedelta(minutes=90): [
        "1.5h",
        "1H30M",
        "90 Minutes",
        "PT1H30M",
        "PT1,5H",
        "1 hour and 30 min",
    ],
    timedelta(days=14): ["2w", "14D", "P14D", "p2w", "336h0m0s", " 1 week, 7 days\r\n", "PT20160M"],
    timedelta(days=365.25): ["1y", "12 months", "12mo", "P12M", "P1Y"],
}


def test_usual_spellings():
    for parse, table in ((parse_time, TIMES), (parse_duration, DURATIONS)):
        for meaning, spellings in table.items():
            assert {text: parse(text) for text in spellings} == dict.fromkeys(spellings, meaning)


@pytest.mark.parametrize(
    ("parse", "cause", "texts"),
    [
        (parse_time, "ambiguous", ["01/02/2030", "1-2-2030 10:00"]),
        (parse_time, "zone IST", ["31 Jan 2030 10:00 IST"]),
        (parse_time, "not a time", ["", "2030", "Jan 2030", "31/01/30", "2030-02-30", "Ma 1 2030"]),
        (parse_time, "not a time", ["2030-01-31+01:00", "2030-01-31 13:00 PM", "203001311305"]),
        (parse_duration, "minutes or months", ["6M", "1Y6M"]),
        (parse_duration, "not a duration", ["90", "-1d", "1,5h", "1,000d", "P", "1d x", "1e3s"]),
        (parse_duration, "between 1s", ["0d", "0.1s", "101y"]),
    ],
)
def test_nothing_is_guessed(parse, cause, texts):
    for text in texts:
        with pytest.raises(BadInputError, match=cause):
            parse(text)


@seeded
@given(st.integers(10**9, 2_500_000_000), st.integers(-48, 56))
def test_a_moment_survives_each_programs_spelling(seconds, quarters):
    moment = datetime.fromtimestamp(seconds, UTC)
    local = moment.astimezone(timezone(quarters * timedelta(minutes=15)))
    patterns = (
        "%b %e %T %Y GMT",
        "%y%m%d%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%d.%m.%Y %T",
        "%B %d, %Y %I:%M:%S %p",
    )
    spellings = [str(seconds), str(local), format_datetime(local), moment.ctime()]
    for text in (*spellings, *map(moment.strftime, patterns)):
        assert parse_time(text) == moment, text


@seeded
@given(st.integers(1, 3_000_000_000))
def test_a_duration_reads_back(seconds):
    duration = timedelta(seconds=seconds)
    assert parse_duration(format_duration(duration)) == duration
    assert parse_duration(f"P{duration.days}DT{duration.seconds}S") == duration


def test_a_subject_in_any_spelling():
    texts = ("CN=A b,O=C", "cn = A b, o = C", "/O=C/CN=A b")
    assert {parse_subject(text).rfc4514_string() for text in texts} == {texts[0]}


@pytest.fixture
def load(tmp_path, monkeypatch):
    def loaded(content=b"", **variables):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("HASHROOT_")}
        named = {f"HASHROOT_{name}": value for name, value in variables.items()}
        monkeypatch.setattr(os, "environ", clean | named | {"HASHROOT_DIR": str(tmp_path)})
        (tmp_path / "hashroot.toml").write_bytes(content)
        return load_settings()

    return loaded


SETTINGS = """public_url = "https://ca.example.com"
trusted_proxies = ["10.0.0.0/8", "::1"]
[acme]
require_eab = false
"""


def test_settings_however_they_were_saved(load):
    expected = load(SETTINGS.encode())
    assert (expected.acme.require_eab, expected.trusted_proxies[1]) == (False, ip_network("::1"))
    for content in (
        SETTINGS.replace("\n", "\r\n").encode("utf-16"),
        SETTINGS.replace("\n", "\r").encode("utf-8-sig"),
        SETTINGS.upper().encode(),
        f"```toml\n{SETTINGS}```".encode(),
        SETTINGS.replace("_", "-").encode(),
        SETTINGS.replace('"', "\u201d").replace(" ", "\xa0").encode(),
        f"# Für Zoë\n{SETTINGS}".encode("cp1252"),
    ):
        assert load(content) == expected, content
    for proxies in ("10.0.0.0/8, ::1", '["10.0.0.0/8", "::1"]'):
        variables = {"PUBLIC_URL": '"https://CA.example.com/"', "acme__require_eab": " Off\r"}
        assert load(TRUSTED_PROXIES=proxies, **variables) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[acme]\nhttp_port = 1\nHTTP-Port = 2", "given twice"),
        ('tls_certificate_file = "Zoë"'.encode("cp1252"), "save the file as UTF-8"),
        (b"a = " + b"[" * 5000, "nested"),
        (b"\npublic_url: a", "line 2"),
    ],
    ids=range(4),
)
def test_settings_that_cannot_be_read(content, cause, load):
    with pytest.raises(BadInputError, match=cause):
        load(content)
