"""Who may have what signed, and what no key may sign."""

import pytest

from hashroot.authority.access import approvals
from hashroot.authority.acme import revocation as acme_revocation
from hashroot.crypto.jose import WebKey
from hashroot.errors import (
    ConflictError,
    ForbiddenError,
    HashrootError,
    NotFoundError,
    RefusedError,
)
from hashroot.identity.principals import machine
from hashroot.models.access import TokenRequest, UserRequest
from hashroot.models.certificates import CertificateRequest
from hashroot.models.issuers import CaConstraints, IssuerRequest
from hashroot.models.signing import (
    SignatureQuery,
    SignatureRequest,
    SigningKeyChange,
    SigningKeyRequest,
    SigningKeyRotationRequest,
)
from hashroot.operations import Gate, Operations
from hashroot.pkix.certificate import read_certificates
from hashroot.signer.messages import Purpose
from hashroot.store import signatures
from tests.firmware.helpers import (
    DIGEST,
    ISSUERS,
    LMS,
    create,
    remote,
    sign,
    token_holder,
    used,
    verdict,
)


@pytest.fixture
def colleague(sim):
    return Operations(Gate(sim.authority), machine("colleague"))


def pending(sim):
    return [each for each in sim.ca.approvals().items if each.status == "pending"]


def test_a_signer_has_its_own_keys_and_their_successors(sim):
    create(sim)
    create(sim, "other", "Ed25519")
    theirs = sign(sim.ca, "other", digest=DIGEST * 2)
    pipeline = token_holder(sim, "ci", signing_keys=["fw"])
    assert sign(pipeline).requested_by == "token:ci"
    for name in ("other", "absent"):
        with pytest.raises(ForbiddenError, match="only fw"):
            sign(pipeline, name)
        with pytest.raises(ForbiddenError, match="only fw"):
            pipeline.signing_key(name)
    with pytest.raises(NotFoundError):
        pipeline.signature(theirs.id)
    assert [each.key for each in pipeline.signatures(SignatureQuery()).items] == ["fw"]

    sim.ca.rotate_signing_key("fw", SigningKeyRotationRequest(successor="fw-2"))
    assert [each.name for each in pipeline.signing_keys().items] == ["fw", "fw-2"]
    assert sign(pipeline).key == sign(pipeline, "fw-2", format="raw").key == "fw-2"
    with pytest.raises(NotFoundError, match="no signing key"):
        sim.ca.create_token(TokenRequest(name="typo", role="signer", signing_keys=["fv"]))


def test_an_approval_is_for_one_digest_once_and_from_someone_else(sim, colleague):
    assert "two_person_rule is off" in create(sim, require_approval=True).warnings[0]
    pipeline = token_holder(sim, "ci", signing_keys=["fw"])
    for _ in range(2):
        with pytest.raises(ConflictError, match="second person"):
            sign(pipeline, label="1.0")
    (asked,) = pending(sim)
    assert (
        asked.request.items() >= {"digest": DIGEST, "label": "1.0", "sent_by": "token:ci"}.items()
    )
    with pytest.raises(ForbiddenError, match="own request"):
        sim.ca.decide(asked.id, approve=True)  # who made the token
    colleague.decide(asked.id, approve=True)

    for other in ({"digest": "00" * 32, "label": "1.0"}, {"label": "1.1"}):
        with pytest.raises(ConflictError, match="second person"):
            sign(pipeline, **other)
    with pytest.raises(ConflictError, match="second person"):
        sign(pipeline, label="1.0", format="raw")
    pipeline.check_signing("fw", SignatureRequest(digest=DIGEST, label="1.0"))
    made = sign(pipeline, once="a", label="1.0")
    assert (made.approved_by, bool(verdict(sim, made))) == ("local:colleague", True)
    assert sign(pipeline, once="a", label="1.0") == made
    for ca in (pipeline, sim.ca):  # not even the CA's own machine is exempt
        with pytest.raises(ConflictError, match="second person"):
            sign(ca, label="1.0")
    assert used(sim) == 1


def test_one_person_cannot_get_round_an_approval(sim, colleague):
    create(sim, require_approval=True)
    create(sim, "lax")
    with pytest.raises(ConflictError, match="second person"):
        sim.ca.change_signing_key("fw", SigningKeyChange(require_approval=False))
    rotated = sim.ca.rotate_signing_key("fw", SigningKeyRotationRequest(successor="lax"))
    assert rotated.successor.require_approval

    change = SigningKeyChange(require_approval=False)
    with pytest.raises(ConflictError, match="second person"):
        sim.ca.change_signing_key("lax", change)
    colleague.decide(next(a.id for a in pending(sim) if a.target == "lax"), approve=True)
    assert not sim.ca.change_signing_key("lax", change).require_approval
    assert sign(sim.ca).approved_by is None


def test_the_two_person_rule_covers_new_signing_keys_and_signers(sim):
    create(sim)
    admin = token_holder(sim, "alone", "admin")
    sim.authority.settings = sim.settings.model_copy(update={"two_person_rule": True})
    for attempt in (
        lambda: admin.create_signing_key(SigningKeyRequest(name="k", algorithm=LMS, issuer="lms")),
        lambda: admin.rotate_signing_key("fw", SigningKeyRotationRequest(successor="k")),
        lambda: admin.create_user(UserRequest(name="puppet", role="signer", signing_keys=["fw"])),
    ):
        with pytest.raises(ConflictError, match="second person"):
            attempt()


def test_one_sender_cannot_flood_the_approvers(sim, monkeypatch):
    monkeypatch.setattr(approvals, "MOST_PENDING", 2)
    create(sim, require_approval=True)
    for label, cause in (("1", "second person"), ("2", "second person"), ("3", "2 requests")):
        with pytest.raises(ConflictError, match=cause):
            sign(sim.ca, label=label)


@pytest.mark.slow
def test_two_keys_ask_for_all_their_approvals_before_either_signs(blank, tmp_path):
    ca = blank.init(ISSUERS[2:4])
    keys = []
    for name, approval in (
        ("free", ()),
        ("a", ["--require-approval"]),
        ("b", ["--require-approval"]),
    ):
        ca.run("signing-key", "create", name, "--algorithm", LMS, "--issuer", "ecdsa", *approval)
        keys += ["--key", name]
    command = ("sign", ca.hierarchy_file([]), *keys, "--out", tmp_path / "out.sig")
    with ca.serve() as server:
        ca.run(*command, status=1)
        for asked in server.get("approvals")["items"]:
            assert server.get("signing-keys/free")["state"]["used"] == 0
            ca.run(*command, status=1)
            ca.run("approval", "approve", asked["id"], env=remote(server))
        assert [each["index"] for each in ca.json(*command)["signers"]] == [0, 0, 0]


def test_the_signer_keeps_ca_keys_and_signing_keys_apart(sim):
    key, signer = create(sim), sim.authority.signer
    hierarchy = sim.authority.hierarchy()
    own, issuers = hierarchy.signing_key("fw").key_id, hierarchy.issuer("lms").key_id
    (certificate,) = read_certificates(key.certificate)
    for purpose in (Purpose.CERTIFICATE, Purpose.CRL, Purpose.OCSP, Purpose.CHECKPOINT):
        with pytest.raises(RefusedError, match=f"anything of the kind {purpose}"):
            signer.sign(own, purpose, [certificate.signed.tbs])
    for key_id in (own, issuers):
        with pytest.raises(RefusedError, match="not on record"):
            signer.sign(key_id, Purpose.RAW, [b"sha256:" + bytes(32)])
    assert used(sim) == 0


@pytest.mark.parametrize("form", ["cms", "raw"])
@pytest.mark.parametrize("forged", ["key", "message", "digest"])
def test_the_signer_takes_no_record_on_trust(sim, monkeypatch, form, forged):
    """As if a web process had been taken over."""
    key = create(sim)
    row = stored(sim, sign(sim.ca, format=form).id)
    changes = {
        "key": {"key_id": sim.authority.hierarchy().issuer("lms").key_id},
        "message": {"message": read_certificates(key.certificate)[0].signed.tbs},
        "digest": {"digest": bytes(32)},
    }[forged]
    changed = signatures.SignatureRow(**vars(row) | changes | {"signature": None})
    monkeypatch.setattr(signatures, "find", lambda *_: changed)
    with pytest.raises(RefusedError, match="does not sign"):
        sim.authority.signer.sign_code(row.id)
    assert used(sim) == 1


def stored(sim, signature_id):
    with sim.authority.database.read() as connection:
        return signatures.find(connection, signature_id)


def test_nobody_else_gets_a_signing_keys_key_subject_or_name(sim, openssl):
    create(sim, subject="CN=Router firmware,O=Acme")
    csr = sim.ca.signing_key_csr("fw").csr
    with pytest.raises(RefusedError, match="the key of the signing key fw"):
        sim.ca.issue(CertificateRequest(csr=csr, profile="code-signing", issuer="ecdsa"))
    with pytest.raises(RefusedError, match="never a CA"):
        sim.ca.sign_ca_request("classic-root", csr.encode(), CaConstraints())
    namesake = openssl.csr("ECDSA-P256", [], "/O=ACME/CN=router  firmware")
    with pytest.raises(RefusedError, match="common name of the signing key fw"):
        sim.ca.issue(CertificateRequest(csr=namesake, profile="code-signing"))
    with pytest.raises(ConflictError, match="taken"):
        sim.ca.create_issuer(IssuerRequest(name="fw", algorithm="Ed25519"))
    with pytest.raises(ConflictError, match="taken by the issuer lms"):
        create(sim, "lms")


@pytest.mark.parametrize("subject", ["/CN=Router", "/O=Other/CN=Router", "/O=Acme/OU=x/CN=Router"])
def test_nobody_else_gets_the_common_name_that_devices_check(sim, openssl, subject):
    create(sim, subject="CN=Router,O=Acme")
    namesake = openssl.csr("ECDSA-P256", [], subject)
    with pytest.raises(RefusedError, match="common name of the signing key fw"):
        sim.ca.issue(CertificateRequest(csr=namesake, profile="code-signing"))


def test_a_new_key_is_warned_of_whoever_has_its_common_name_already(sim, openssl):
    namesake = openssl.csr("ECDSA-P256", [], "/CN=Router")
    early = sim.ca.issue(CertificateRequest(csr=namesake, profile="code-signing"))
    (warning,) = create(sim, subject="CN=Router,O=Acme").warnings
    assert early.serial in warning
    sim.revoke(early.serial)
    assert create(sim, "next", subject="CN=Router,O=Acme").warnings == []


def test_a_raw_signature_does_not_revoke_its_key_over_acme(sim):
    """A signer can have the digest of a JWS signed, and ECDSA's signature is then valid for it."""
    (shown,) = read_certificates(create(sim, algorithm="ECDSA-P256").certificate)
    with pytest.raises(HashrootError, match="proves no possession"):
        acme_revocation.revoke(sim.authority, WebKey({}, shown.public_key), shown, 1, None)
    assert sim.ca.signing_key("fw").status == "active"

    (shown,) = read_certificates(create(sim, "strict", "ECDSA-P256", formats=["cms"]).certificate)
    acme_revocation.revoke(sim.authority, WebKey({}, shown.public_key), shown, 1, None)
    assert sim.ca.signing_key("strict").status == "revoked"
