import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.console import signed_in
from tests.support.material import make_csr


@pytest.fixture(scope="module")
def admin(server):
    return signed_in(server, "admin")


@pytest.mark.parametrize(("path", "field"), [("issue", "csr"), ("verify", "chain")])
def test_a_pasted_private_key_is_not_sent_back(admin, path, field):
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    page = admin.post(f"/console/{path}", **{field: key.decode()})
    assert page.status_code == 400
    assert key.splitlines()[2] not in page.content


def test_a_search_takes_a_domain_or_any_part_of_a_name(admin, server):
    names = ["a.sought.example", "b.sought.example.test"]
    serials = [server.issue(make_csr(name))["serial"] for name in names]
    for typed, expected in [
        ("sought.example", [True, False]),
        ("*sought.example*", [True, True]),
        ("ought", [True, True]),
        ("b.sought", [False, True]),
    ]:
        page = admin.get(f"/console/certificates?name={typed}").text
        assert [serial in page for serial in serials] == expected, typed


def test_sending_the_form_twice_issues_once(admin):
    fields = {"csr": make_csr("twice.example"), "once": "abc123"}
    first, second = (admin.post("/console/issue", **fields).headers["location"] for _ in range(2))
    assert first == second
    assert first.endswith("notice=issued")


def test_markup_in_a_search_or_an_error_stays_text(admin):
    for path in ("certificates?name=", "audit?actor=", "issuers/", "certificates/", "profiles/"):
        page = admin.get(f'/console/{path}"><b id=x>')
        assert page.status_code < 500
        assert "<b id" not in page.text
