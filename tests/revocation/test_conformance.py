"""What we sign about revocation, as zlint and pkilint judge it, and whatever the database holds."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.x509.ocsp import load_der_ocsp_response

from hashroot import clock
from hashroot.authority.revocation import crl_making, crls
from hashroot.authority.revocation.ocsp import Responder
from hashroot.batching import run_inline
from hashroot.crypto.classical import P256
from hashroot.errors import RefusedError
from hashroot.identity.principals import TIMER
from hashroot.pkix.crl import Reason, Revoked, crl_body
from hashroot.pkix.crl_lint import LintedCrl
from hashroot.pkix.template import Signatory
from hashroot.store import revocations
from hashroot.store.revocations import CrlMetadata, Revocation
from tests.revocation.test_ocsp import request_for
from tests.support.installation import XMSS, Installation, laid_out
from tests.support.material import make_csr
from tests.support.revocation_linters import pkilint_crl, pkilint_ocsp, zlint

NOW = clock.now().replace(microsecond=0)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


@pytest.mark.parametrize("algorithm", ["ECDSA-P256", "RSA-2048", "ML-DSA-65", XMSS])
def test_linters_find_nothing_before_or_after_a_revocation(server, algorithm):
    name = f"lint-{algorithm[:3].lower()}".rstrip("-")
    server.create_issuer(name, algorithm, "classic-root")
    issued = server.issue(make_csr("a.example.com"), issuer=name)

    def linted():
        server.publish_crl(name)
        crl = server.plain.get(f"/crl/{name}.crl").content
        answer = server.plain.post("/ocsp", content=request_for(issued)).content
        assert zlint(crl) + pkilint_crl(crl) + pkilint_ocsp(answer) == []
        assert algorithm == XMSS or zlint(answer) == []
        return x509.load_der_x509_crl(crl), load_der_ocsp_response(answer)

    crl, answer = linted()
    assert max(crl.last_update_utc, answer.this_update_utc) < clock.now() - 4 * MINUTE
    revoked = server.post(f"certificates/{issued['serial']}/revoke", 200, reason="superseded")
    crl, answer = linted()
    at = datetime.fromisoformat(revoked["revoked_at"])
    assert crl[0].revocation_date_utc == crl.last_update_utc == at
    assert answer.revocation_time_utc == answer.this_update_utc == answer.produced_at_utc == at


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dates")
    issuers = [laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")]
    ca = Installation(folder / "ca").init(issuers)
    issued = ca.json("issue", "a.example.com", "--out", folder)
    with ca.authority() as authority:
        yield authority, issued


@pytest.fixture
def stating(small, monkeypatch):
    """Stores a revocation, and gives the CRL and the OCSP response of a node with this clock."""
    authority, issued = small
    issuer_id = authority.hierarchy().issuer("ecdsa").id

    def store(revoked_at, serial=issued["serial"], number=None):
        with authority.database.write() as connection:
            connection.exec_driver_sql("DELETE FROM revocations")
            if revoked_at:
                row = Revocation(issuer_id, serial, revoked_at, "superseded", None)
                revocations.put(connection, row)
            if number:
                revocations.store_crl(connection, issuer_id, CrlMetadata(number, NOW, NOW), b"")

    def state(now, revoked_at, **more):
        monkeypatch.setattr(clock, "now", lambda: now)
        store(revoked_at, **more)
        crls.publish(authority, TIMER, "ecdsa")
        asking = Responder(authority).respond(request_for(issued, nonce=b"fresh"))
        answer = load_der_ocsp_response(run_inline(asking).der)
        return x509.load_der_x509_crl(crls.stored(authority, "ecdsa")), answer

    return state


@pytest.mark.parametrize(
    ("day", "revoked", "stated", "this_update"),
    [(1, -60, -60, -5), (2, -2, -2, -2), (3, 0, 0, 0), (4, 1, -5, -5), (5, 10**7, -5, -5)],
)
def test_dates_are_as_early_as_they_can_be(stating, day, revoked, stated, this_update):
    now = NOW + day * DAY
    crl, answer = stating(now, now + revoked * MINUTE)
    assert crl[0].revocation_date_utc == answer.revocation_time_utc == now + stated * MINUTE
    assert crl.last_update_utc == answer.produced_at_utc == now + this_update * MINUTE


def test_a_later_crl_is_not_dated_earlier_and_a_slower_node_leaves_it(small, stating, monkeypatch):
    now = NOW + 6 * DAY
    stating(now, now)
    assert stating(now + MINUTE, None)[0].last_update_utc == now
    for behind, replaced in ((MINUTE / 2, False), (3 * MINUTE, True)):
        monkeypatch.setattr(clock, "now", lambda behind=behind: now - behind)
        assert ("ecdsa" in [each.name for each in crls.due(small[0])]) is replaced


@pytest.mark.parametrize("serial", ["00", "-05", "ff" * 32])
def test_nothing_that_another_ca_left_stops_a_crl(stating, serial):
    crl, _ = stating(NOW + 7 * DAY, datetime(1, 1, 1, tzinfo=UTC), serial=serial, number=2**160)
    assert [each.serial_number for each in crl] == [int(serial, 16)]


def test_a_crl_that_fails_lint_is_not_signed(small, monkeypatch):
    authority, _ = small
    monkeypatch.setattr(crl_making, "_lifetime", lambda *_: -DAY)
    monkeypatch.setattr(authority.signer, "sign", lambda *_: pytest.fail("it was signed"))
    with pytest.raises(RefusedError, match="nextUpdate"):
        crls.publish(authority, TIMER, "ecdsa")


def signatory(name="CN=a", identifier=b"a"):
    subject = x509.Name.from_rfc4514_string(name).public_bytes()
    return Signatory(subject, P256.generate().public_key, identifier)


def lint(signer=None, this_update=NOW, dates=(NOW,)):
    entries = [Revoked(1, at, Reason.SUPERSEDED) for at in dates]
    body = crl_body(signer or signatory(), 1, this_update, NOW + DAY, entries)
    return LintedCrl(body, signatory(), NOW)


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ({"this_update": NOW - MINUTE}, "dated after its thisUpdate"),
        ({"this_update": NOW + MINUTE}, "in the future"),
        ({"dates": (NOW, NOW)}, "listed twice"),
        ({"signer": signatory(name="CN=b")}, "its issuer"),
        ({"signer": signatory(identifier=b"b")}, "key identifier"),
    ],
)
def test_lint_findings(fault, finding):
    with pytest.raises(RefusedError, match=finding):
        lint(**fault)


def test_a_linted_crl_is_signed_once():
    linted = lint()
    linted.take()
    with pytest.raises(RuntimeError):
        linted.take()
