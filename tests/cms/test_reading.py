"""The forms in which a signature and its content arrive, and where the content goes."""

import base64
import io
import textwrap

import pytest

from hashroot import verify_signature
from hashroot.crypto import der, digests
from hashroot.pkix.cms.content import Content
from hashroot.pkix.cms.reading import read_message
from hashroot.pkix.cms.signers import Demands
from hashroot.pkix.cms.verdict import judge_cms
from tests.cms.forging import by, errors, parties, usual
from tests.input.forms import FORMS
from tests.support.firmware import IMAGE, attached, signing_key, streamed
from tests.support.signing import refusal

KEY = signing_key("ECDSA-P256")
DETACHED = KEY.sign()
ATTACHED = attached(DETACHED)


def pem(signature, label="CMS"):
    body = textwrap.fill(base64.b64encode(signature).decode(), 64)
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


def check(content, signature, **options):
    return verify_signature(content, signature, KEY.root.der, **options)


class Trickle(io.BytesIO):
    def read(self, size):
        return super().read(min(size, 3))


@pytest.mark.parametrize("form", FORMS)
def test_as_it_was_saved(form):
    assert check(IMAGE, FORMS[form](pem(DETACHED)))


@pytest.mark.parametrize("size", range(3, 6))
def test_ber_in_bare_base64(size):
    """Depending on its offset, what is inside may look like a base64 object of its own."""
    content = bytes(size)
    assert check(None, base64.encodebytes(streamed(attached(KEY.sign(content), content))))


def test_other_wrappings():
    assert check(IMAGE, KEY.root.pem + pem(DETACHED, "PKCS7"))
    assert check(IMAGE, DETACHED + bytes(500))
    assert check(None, pem(streamed(ATTACHED)))
    assert check(Trickle(IMAGE), Trickle(streamed(ATTACHED)))
    assert check(b"", KEY.sign(b""))
    assert check(None, attached(KEY.sign(b""), b"")).attached


@pytest.mark.parametrize(
    ("signature", "words"),
    [
        (b"", "empty"),
        (IMAGE, "raw"),
        (KEY.root.pem, "a certificate"),
        (KEY.root.der, "a certificate"),
        (b"-----BEGIN PGP SIGNATURE-----\n", "OpenPGP"),
        (DETACHED[:-1], "cut off"),
        (pem(DETACHED)[:500], "cut off"),
        (DETACHED + DETACHED, "after its end"),
        (pem(DETACHED) + pem(ATTACHED), "several"),
        (DETACHED.replace(b"\x01\x07\x02", b"\x01\x07\x03", 1), "encrypted"),
        (streamed(ATTACHED).replace(b"\x24\x80", b"\x24\x80" * 30, 1), "too deeply"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_what_is_no_signature(signature, words):
    assert words in refusal(check, IMAGE, signature, code="malformed_signature")


def test_every_cut_is_noticed():
    signature = streamed(attached(KEY.sign(b"image"), b"image"))
    for size in range(20, len(signature)):
        assert "cut off" in refusal(check, None, signature[:size], code="malformed_signature")


def test_a_file_beside_attached_content():
    assert check(IMAGE, ATTACHED)
    assert errors(check(IMAGE + b"!", ATTACHED)) == ["content_mismatch"]
    assert "digest_mismatch" in errors(check(IMAGE, attached(DETACHED, b"other")))
    refusal(check, None, DETACHED, code="content_needed")


def test_text_is_never_a_file_name(tmp_path):
    (tmp_path / "image").write_bytes(IMAGE)
    (tmp_path / "signature").write_bytes(DETACHED)
    assert check(tmp_path / "image", tmp_path / "signature")
    refusal(check, IMAGE, str(tmp_path / "signature"), code="malformed_signature")
    refusal(check, tmp_path / "missing", DETACHED, code="unreadable_file")
    with pytest.raises(TypeError, match="not str"):
        check(str(tmp_path / "image"), DETACHED)


def test_content_is_written_only_if_it_is_valid(tmp_path):
    path, stream = tmp_path / "image", io.BytesIO()
    for out in (path, stream):
        assert not check(None, attached(DETACHED, b"other"), out=out)
        refusal(check, None, ATTACHED[:-1], out=out, code="malformed_signature")
    assert (list(tmp_path.iterdir()), stream.getvalue()) == ([], b"")
    assert check(IMAGE, ATTACHED, out=path)
    assert check(IMAGE, DETACHED, out=stream)
    assert not check(None, attached(DETACHED, b"other"), out=path)
    assert path.read_bytes() == stream.getvalue() == IMAGE


def test_digests_in_place_of_content():
    def judge(signature, values, trust=KEY.root, **demands):
        content = Content.known_by(values)
        return judge_cms(read_message(signature), content, Demands(trust=[trust], **demands))

    right = {"sha256": digests.SHA256.of(IMAGE)}
    assert read_message(DETACHED).digests == [digests.SHA256]
    assert judge(DETACHED, right)
    assert judge(ATTACHED, {"sha512": digests.SHA512.of(IMAGE)})
    assert errors(judge(DETACHED, {"sha256": bytes(32)})) == ["digest_mismatch"]
    assert errors(judge(DETACHED, {"sha512": bytes(64)})) == ["content_needed"]
    assert errors(judge(ATTACHED, {})) == ["content_mismatch"]
    refusal(judge, DETACHED, {"sha256": bytes(31)}, code="bad_digest")
    revoked = {KEY.chain[0]: "keyCompromise"}.get
    assert errors(judge(DETACHED, right, revoked=revoked)) == ["revoked"]
    assert judge(DETACHED, right, on_record=lambda *_: True).revocation_checked
    leaf, root = parties()
    assert judge(by(leaf, usual()), right, root.certificate)
    assert errors(judge(by(leaf, None), right, root.certificate)) == ["content_needed"]


@pytest.mark.parametrize(
    "name", ["XMSS-SHA2_10_256", "HSS-SHA256_H5_W4", "ML-DSA-44", "ECDSA-P384", "RSA-2048"]
)
def test_raw(name):
    key = signing_key(name, under="ML-DSA-44")
    chain = [each.der for each in key.chain]

    def raw(content, signature, **options):
        options = {"chain": chain, "format": "raw"} | options
        return verify_signature(content, signature, key.root.der, **options)

    default = key.algorithm.raw_digests[0]
    signature = key.key.sign_digest(default, default.of(IMAGE))
    report = raw(IMAGE, signature, strict=True)
    assert (errors(report), report.quantum_safe) == ([], key.algorithm.quantum_safe)
    assert report.signers[0].signature_index == (0 if key.algorithm.stateful else None)
    assert errors(raw(IMAGE + b"!", signature)) == ["bad_signature"]
    assert errors(raw(IMAGE, signature + b"\n")) == ["bad_signature"]
    assert "bad_signature" in errors(raw(IMAGE, signature, chain=chain[1:]))
    assert errors(raw(IMAGE, signature, digest="sha224")) == ["digest_not_allowed"]
    other = key.key.sign_digest(digests.SHA512, digests.SHA512.of(IMAGE))
    assert raw(IMAGE, other, digest="SHA-512")
    assert "text" in refusal(raw, IMAGE, signature.hex() + "\n", code="malformed_signature")
    assert "CMS" in refusal(raw, IMAGE, DETACHED, code="malformed_signature")
    refusal(raw, IMAGE, signature, chain=None, code="usage")


def test_a_cms_signature_is_not_passed_off_as_a_raw_one():
    (info,) = read_message(DETACHED).signers
    attributes = der.tagged(
        der.SET, b"".join(der.sequence(bytes(each.data)) for each in info.signed_attributes)
    )
    KEY.key.public_key.verify_digest(digests.SHA256, digests.SHA256.of(attributes), info.signature)
    report = check(attributes, info.signature, format="raw", chain=[c.der for c in KEY.chain])
    assert errors(report) == ["attributes_as_content"]
