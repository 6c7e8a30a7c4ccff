"""CMS with several signers, judged by the library and by the Python verifier."""

import pytest

from hashroot import verify_signature
from hashroot.crypto import der
from hashroot.pkix import cms
from hashroot.pkix.cms import schema
from tests.core.damage import flipped
from tests.device.pki import NOW, ca, leaf, signature
from tests.device.test_differential import refusal
from tests.device.test_signatures import ALONE, CHANGED, without
from tests.support.firmware import IMAGE, LMS, new_key

ROOT = ca("CN=root")
# DER sorts signers by their length, so one of these comes before GOOD and the other after it.
SHORT, GOOD, LONG = (leaf(ROOT, subject=f"CN={size}", serial=2 ** (8 * size)) for size in (1, 2, 3))


def taken_apart(message):
    kind, wrapped = der.split(message)
    return kind, der.split(der.content(wrapped, wrapped[0]))


def put_together(kind, fields):
    return der.sequence(kind, der.explicit(0, der.sequence(*fields)))


def joined(*messages):
    """Unlike cms.merge, whatever they sign."""
    kinds, parts = zip(*map(taken_apart, messages), strict=True)

    def union(at):
        tag = parts[0][at][0]
        members = {each for part in parts for each in der.split(part[at], tag)}
        return der.tagged(tag, b"".join(sorted(members)))

    return put_together(kinds[0], [parts[0][0], union(1), parts[0][2], union(3), union(4)])


def with_signer(message, edit, version=1):
    kind, (_, *fields, signers) = taken_apart(message)
    info = der.sequence(*edit(der.split(der.content(signers, der.SET))))
    return put_together(kind, [der.integer(version), *fields, der.tagged(der.SET, info)])


def python_refuses(message, root=ROOT):
    return bool(refusal(verify_signature, IMAGE, message, [root.der], at=NOW))


@pytest.mark.parametrize("other", [SHORT, LONG], ids=["before", "after"])
@pytest.mark.parametrize(
    ("make", "verdict"),
    [
        (lambda signer: flipped(signature([signer]), -40), "wrong_signature"),
        (lambda signer: signature([signer], CHANGED), "wrong_attributes"),
        (lambda signer: with_signer(signature([signer]), lambda f: f[:3] + f[4:]), "unsupported"),
    ],
    ids=["damaged", "another image", "damaged, with no attributes"],
)
def test_a_good_signer_does_not_outweigh_a_bad_one(device, other, make, verdict):
    message = joined(signature([GOOD]), make(other))
    assert python_refuses(message)
    for options in ({}, {"signer": "2"}):
        outcome = device.cms(message, IMAGE, [ROOT.der], **options)
        assert (outcome.verdict, outcome.culprit_name[:1].isdigit()) == (verdict, True)


def test_nor_a_bad_one_whose_certificate_is_an_anchor(device):
    message = joined(signature([GOOD]), flipped(signature([ROOT]), -40))
    kind, fields = taken_apart(message)
    message = put_together(kind, [*fields[:3], der.explicit(0, GOOD.der), fields[4]])
    assert python_refuses(message)
    assert device.cms(message, IMAGE, [ROOT.der]).verdict == "wrong_signature"


@pytest.mark.parametrize("serial", [1, 2**64], ids=["before", "after"])
def test_a_sound_signer_for_other_devices_leaves_no_trace(device, serial):
    for other in (leaf(ca("CN=else"), serial=serial), leaf(ROOT, serial=serial, end=NOW)):
        message = cms.merge([signature([GOOD]), signature([other])])
        outcome = device.cms(message, IMAGE, [ROOT.der], now=int(NOW.timestamp()) + 1)
        assert (outcome.verdict, outcome.path) == ("valid", [GOOD.der, ROOT.der])
        assert (outcome.culprit, outcome.culprit_name) == (b"", "")


@pytest.mark.parametrize("edit", [list, without(schema.SIGNING_CERTIFICATE_V2)])
@pytest.mark.parametrize(("renewals", "verdict"), [(3, "valid"), (4, "over_limit")])
def test_a_key_identifier_may_fit_four_certificates(device, edit, renewals, verdict):
    key_id = der.tagged(der.CONTEXT, GOOD.key.public_key.key_identifier)
    message = signature([GOOD, *(leaf(ROOT, subject="CN=2") for _ in range(renewals))], edit=edit)
    message = with_signer(message, lambda fields: [der.integer(3), key_id, *fields[2:]], 3)
    assert python_refuses(message) == (verdict != "valid")
    assert device.cms(message, IMAGE, [ROOT.der]).verdict == verdict


def test_a_digest_that_no_signer_uses_hides_no_broken_der(device):
    kind, (version, digests, *rest) = taken_apart(signature([GOOD]))
    broken = der.sequence(der.oid("2.999.1"), der.sequence(b"\x04\x7f"))
    digests = der.tagged(der.SET, broken + der.content(digests, der.SET))
    message = put_together(kind, [version, digests, *rest])
    assert python_refuses(message)
    assert device.cms(message, IMAGE, [ROOT.der]).verdict == "malformed"


def test_the_damage_that_a_device_cannot_see(device):
    """Two of the differences that docs/device.md lists."""
    root = ca("CN=root", key=new_key(LMS))
    good, other = signature([leaf(root, key=new_key(LMS))]), leaf(root, subject="CN=other")
    for bad, options in (
        (flipped(signature([other]), -40), ALONE),
        (signature([other], CHANGED), {"signer": "firmware"}),
    ):
        message = joined(good, bad)
        assert python_refuses(message, root)
        assert device.cms(message, IMAGE, [root.der], **options).verdict == "valid"
        assert not python_refuses(good, root)
