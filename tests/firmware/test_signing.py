"""Signatures from a real CA, as commands ask for them and as other programs check them."""

import hashlib
import json
import os
import re
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding

import hashroot
from hashroot import _core
from hashroot.crypto import digests
from hashroot.crypto.algorithms import ALGORITHMS
from hashroot.errors import BadInputError
from tests.api.answers import problem
from tests.firmware.helpers import DIGEST, LMS, new_key, remote
from tests.support.firmware import IMAGE
from tests.support.installation import HASHROOT, XMSS
from tests.support.material import to_der


@pytest.fixture
def image(tmp_path):
    (tmp_path / "image.bin").write_bytes(IMAGE)
    return tmp_path / "image.bin"


def sign(server, image, *options, status=0):
    out = image.with_name("image.sig")
    arguments = ("sign", image, "--out", out, *options)
    result = server.installation.run(*arguments, env=remote(server), status=status)
    return result.stderr if status else out.read_bytes()


@pytest.mark.parametrize(
    ("algorithm", "issuer", "openssl_knows"),
    [
        (LMS, "lms", False),
        ("HSS-SHA256_H5_W4_H5_W4", "lms", False),
        ("HSS-SHA256_M24_H5_W4", "lms", False),
        ("MLDSA65-ECDSA-P256-SHA512", "ml-dsa", False),
        ("ML-DSA-65", "ml-dsa", True),
        ("SLH-DSA-SHA2-128f", "ml-dsa", True),
        ("ECDSA-P384", "ecdsa", True),
        ("RSA-2048", "ecdsa", True),
    ],
)
def test_others_verify_our_cms(served, bouncycastle, openssl, algorithm, issuer, openssl_knows):
    key = new_key(served, algorithm, issuer)
    root = to_der(served.root_pem(key["root"]))
    with hashroot.Client(served.url, served.installation.token) as client:
        signature = client.sign(IMAGE, key=key["name"]).signature
    for peer in (bouncycastle, openssl) if openssl_knows else (bouncycastle,):
        assert peer.verify_cms(signature, IMAGE, root) == (True, "")
        assert not peer.verify_cms(signature, IMAGE + b"x", root)[0]
    assert hashroot.verify_signature(IMAGE, signature, root, strict=True)


def test_a_search_tries_every_digest_that_a_key_can_sign():
    signing = (each for each in ALGORITHMS if not each.verify_only)
    assert {digest for each in signing for digest in each.raw_digests} == set(digests.SIGNED)


def test_the_default_key_is_one_lms_tree_with_a_conforming_certificate(served, pkilint):
    key = served.post("signing-keys", name="usual", issuer="lms")
    assert (key["algorithm"], key["state"]["used"]) == ("HSS-SHA256_H15_W8", 0)
    assert (key["status"], key["quantum_safe"], key["warnings"]) == ("active", True, [])
    assert key["not_after"] == served.get("issuers/lms")["certificates"][0]["not_after"]
    assert not pkilint(to_der(new_key(served, "ECDSA-P256", "ecdsa")["certificate"]))


def test_two_keys_sign_one_image_for_old_and_new_devices(served, image, legacy_openssl):
    old, new = new_key(served, "ECDSA-P384", "ecdsa"), new_key(served)
    signature = sign(served, image, "--key", old["name"], "--key", new["name"])
    for root, safe in (("classic-root", False), ("lms-root", True)):
        report = hashroot.verify_signature(IMAGE, signature, served.root_pem(root))
        assert (report.valid, report.quantum_safe, len(report.signers)) == (True, safe, 2)


def test_an_attached_signature_holds_the_image(served, image, openssl):
    key = new_key(served, "ML-DSA-44", "ml-dsa")
    attached = sign(served, image, "--key", key["name"], "--attached")
    assert IMAGE in attached
    assert openssl.verify_cms(attached, None, to_der(served.root_pem("ml-dsa-root"))) == (True, "")


@pytest.mark.parametrize(("algorithm", "scheme"), [(LMS, "HSS"), (XMSS, "XMSS")])
def test_a_raw_signature_is_over_the_digest(served, image, algorithm, scheme, tmp_path):
    name = new_key(served, algorithm)["name"]
    signature = sign(served, image, "--key", name, "--format", "raw")
    for file in ("key.bin", "key.h"):
        arguments = ("signing-key", "public-key", name, "--out", tmp_path / file)
        served.installation.run(*arguments, env=remote(served))
    raw = (tmp_path / "key.bin").read_bytes()
    assert _core.verify(scheme, raw, bytes.fromhex(DIGEST), signature)

    assert "image's digest, by default its sha256" in (tmp_path / "key.h").read_text()
    symbol = f"hashroot_key_{name.replace('-', '_')}"
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "key.h"\nint main(void) {\n'
        f"fputs({symbol.upper()}_SCHEME, stdout); fwrite({symbol}, 1, sizeof {symbol}, stdout); }}"
    )
    build = ["cc", "-std=c11", "-Wall", "-Werror", "main.c", "-o", "main"]
    subprocess.run(build, cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"]) == scheme.encode() + raw


@pytest.mark.parametrize(
    ("algorithm", "scheme"),
    [
        ("ECDSA-P256", (ec.ECDSA(hashes.SHA256()),)),
        ("RSA-2048", (padding.PKCS1v15(), hashes.SHA256())),
    ],
)
def test_a_raw_classical_signature_is_an_ordinary_one(served, image, algorithm, scheme):
    key = new_key(served, algorithm, "ecdsa")
    signature = sign(served, image, "--key", key["name"], "--format", "raw")
    public = serialization.load_pem_public_key(key["public_key"].encode())
    assert public.verify(signature, IMAGE, *scheme) is None


@pytest.mark.parametrize(
    "content",
    [
        bytes.fromhex(DIGEST),
        f"{DIGEST}  image.bin\n".encode(),
        f"SHA2-256(image.bin)= {DIGEST}\n".encode(),
        f"SHA256 hash of image.bin:\r\n{DIGEST.upper()}\r\nCertUtil: done.\r\n".encode("utf-16"),
    ],
    ids=["binary", "sha256sum", "openssl", "certutil"],
)
def test_a_digest_from_another_tool_is_signed(served, image, content):
    image.write_bytes(content)
    signature = sign(served, image, "--key", new_key(served)["name"], "--prehashed")
    assert hashroot.verify_signature(IMAGE, signature, served.root_pem("lms-root"))


@pytest.mark.parametrize(
    ("printed", "named"),
    [
        ("SHA3-256(app.bin)= {}", "sha3-256"),
        ("SHAKE-128(stdin)= {}", "shake128"),
        ("SHA256 (a (1).bin) = {}", "sha256"),
        ("SHA256-Hash von app.bin:\r\n{}\r\n", "sha256"),
        ("shake128:{}", "shake128"),
        ("(stdin)= {}", None),
        ("{}  sha3-256 (copy).bin", None),
    ],
)
def test_the_algorithm_that_a_tool_prints_is_read(printed, named):
    assert digests.algorithm_of(printed.format(DIGEST), None) == named


def test_a_digest_is_never_signed_as_another_algorithms(served, image):
    options = ("--key", new_key(served)["name"], "--prehashed")
    for name, more, status, cause in [
        ("SHA3-256", (), 1, "not sha3-256"),
        ("SHA3-256", ("--digest", "sha256"), 2, "marked as sha3-256, not as sha256"),
        ("BLAKE2S-256", (), 2, "is not a digest"),
        ("SHA2-512/256", (), 2, "is not a digest"),
    ]:
        image.write_text(f"{name}(app.bin)= {DIGEST}\n")
        assert cause in sign(served, image, *options, *more, status=status)


def test_the_client_takes_files_and_notices_slips(served, image):
    key, chain = new_key(served), image.with_name("chain.pem")
    name, signature = key["name"], image.with_name("image.sig")
    chain.write_text("".join([key["certificate"], *key["chain"]]))
    with hashroot.Client(served.url, served.installation.token) as client:
        with pytest.raises(BadInputError, match="all hex digits"):
            client.sign_digest(DIGEST.encode(), key=name, format="raw")
        with image.open("rb") as file:
            signature.write_bytes(client.sign(file, key=name).signature)
            assert "image is empty" in client.sign(file, key=name).warnings[0]
        assert client.verify_signature(image, signature)
        signature.write_bytes(client.sign(image, key=name, format="raw").signature)
        with signature.open("rb") as file:
            assert client.verify_signature(memoryview(IMAGE), file, format="raw", chain=chain)


def test_a_signature_that_cannot_be_written_is_not_lost(served, image):
    ca, options = served.installation, ("--key", new_key(served)["name"], "--idempotency-key", "1")
    error = sign(served, image, *options, "--out", "/dev/full", status=2)
    (record,) = re.findall(r"No space left.*`hashroot signature show (\d+) --out FILE`", error)
    shown = ca.run(
        "signature", "show", record, "--out", image.with_name("again"), env=remote(served)
    )
    assert "only signer" in shown.stderr
    assert image.with_name("again").read_bytes() == sign(served, image, *options)
    assert "format and label" in sign(served, image, *options, "--label", "other", status=1)


def test_a_search_hashes_once_and_knows_a_signature_from_an_image(served, image):
    name = new_key(served)["name"]
    sign(served, image, "--key", name, "--attached")

    def find(*arguments, status):
        arguments = ("signature", "find", "--key", name, *arguments)
        return served.installation.run(*arguments, env=remote(served), status=status)

    assert name in find(image, "--digest", "sha256", status=0).stdout
    assert "sha512 digest" in find(image, "--digest", "sha512", status=1).stdout
    assert "looks like a CMS" in find(image.with_name("image.sig"), status=1).stderr


def test_a_build_machine_exports_crls_and_hears_of_a_rejection(served, image):
    ca, name = served.installation, new_key(served, require_approval=True)["name"]
    token = served.post("tokens", name=name, role="signer", signing_keys=[name])["token"]
    env, out = remote(served, token), image.with_name("out")
    for options in (("--pem",), ("--chain",)):
        assert "BEGIN X509 CRL" in ca.run("crl", "export", "ecdsa", *options, env=env).stdout

    def ask():
        error = ca.run("sign", image, "--key", name, "--out", out, env=env, status=1).stderr
        return re.findall(r"approve request (\w+)", error)[0], error

    first, error = ask()
    assert "rejected" not in error
    rejecter = ca.json("approval", "reject", first)["decided_by"]
    second, error = ask()
    assert f"{rejecter} rejected this the last time ({first})" in error
    for command in (("list",), ("approve", second)):
        printed = ca.run("approval", *command).stdout
        assert f'digest="{DIGEST}"' in printed
        assert 'label="image.bin"' in printed


def test_a_rotation_to_an_unlike_key_is_confirmed_first(served):
    gated = new_key(served, require_approval=True)["name"]
    other = new_key(served, "ECDSA-P256", "ecdsa", formats=["cms"])["name"]
    arguments = ("signing-key", "rotate", gated, "--successor", other)
    asked = served.installation.run(*arguments, env=remote(served), status=1).stderr
    for word in ("subject", "root", "algorithm", "makes cms", "inherits", "may then sign"):
        assert word in asked
    assert served.get(f"signing-keys/{gated}")["status"] == "active"
    warnings = " ".join(served.installation.json(*arguments, "-y", env=remote(served))["warnings"])
    assert "inherits the rule" in warnings
    assert "raw public key" not in warnings
    served.installation.run(*arguments, env=remote(served))


def test_what_cannot_work_costs_no_index(served, image):
    name, xmss = new_key(served)["name"], new_key(served, XMSS)["name"]
    cms_only = new_key(served, formats=["cms"])["name"]
    for options, status, cause in [
        (("--key", xmss), 1, "no standard says how XMSS"),
        (("--key", "lms"), 1, "a CA's key never signs code"),
        (("--key", cms_only, "--format", "raw"), 1, "cms signatures alone"),
        (("--key", name, "--digest", "sha512"), 1, "with sha256, not sha512"),
        (("--key", name, "--key", xmss), 1, "no standard"),
        (("--key", name, "--key", xmss, "--format", "raw"), 2, "has one key"),
        (("--key", name, "--format", "raw", "--attached"), 2, "only CMS"),
        (("--key", name, "--prehashed"), 2, "holds none"),
        (("--key", name, "--label", "a\nb"), 2, "one line"),
        (("--key", name, "--label", "x" * 201), 2, "at most 200 characters"),
        (("--key", name, "--out", image), 2, "the image itself"),
        (("--key", name, "--out", image.parent / "no/such"), 2, "No such file"),
    ]:
        assert cause in sign(served, image, *options, status=status)
    assert [each.name for each in image.parent.iterdir()] == ["image.bin"]
    assert image.read_bytes() == IMAGE
    assert {served.get(f"signing-keys/{k}")["state"]["used"] for k in (name, xmss, cms_only)} == {0}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"digest": "xyz"}, "invalid_request"),
        ({"digest": DIGEST[:40]}, "bad_digest"),
        ({"digest": DIGEST, "digest_algorithm": "sha512"}, "bad_digest"),
        ({"digest": DIGEST, "digest_algorithm": "md5"}, "invalid_request"),
        ({"digest": DIGEST, "label": "x" * 201}, "invalid_request"),
    ],
)
def test_a_bad_request_names_its_fault(served, fields, code):
    name = new_key(served, "Ed25519", "ecdsa")["name"]
    assert problem(
        served.api.post(f"/api/v1/signing-keys/{name}/signatures", json=fields), 400, code
    )


# A child's peak counts what its parent held at the fork, so a small process starts it.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


@pytest.mark.slow
def test_a_4_gb_image_is_a_stream_and_never_travels(served, image):
    os.truncate(image, 4 * 2**30)
    name = new_key(served)["name"]
    arguments = ["sign", image, "--key", name, "--out", image.with_suffix(".sig"), "--json"]
    result = subprocess.run(
        [sys.executable, "-c", _PEAK, HASHROOT, *arguments],
        env=served.installation.environment_with(remote(served)),
        capture_output=True,
        check=True,
    )
    *progress, kibibytes = result.stderr.decode().splitlines()
    assert int(kibibytes) * 1024 < 100_000_000
    assert any("50%" in line for line in progress)
    with image.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    assert json.loads(result.stdout)["signers"][0]["digest"] == digest


def test_the_record_says_whether_an_image_was_signed(served, image):
    ca, name, env = (
        served.installation,
        new_key(served, "ML-DSA-44", "ml-dsa")["name"],
        remote(served),
    )
    image.write_bytes(name.encode())
    assert "No signature" in ca.run("signature", "find", image, env=env, status=1).stdout
    signature = sign(served, image, "--key", name, "--label", "=router 4.2")
    (found,) = ca.json("signature", "find", image, env=env)["items"]
    assert (found["key"], found["label"]) == (name, "=router 4.2")
    assert (found["requested_by"], found["digest_algorithm"]) == ("token:admin", "sha512")
    assert ca.json("signature", "list", "--label", "=router 4.2", env=env)["items"] == [found]
    ca.run("signature", "show", found["id"], "--out", image.with_name("again"), env=env)
    assert image.with_name("again").read_bytes() == signature
    events = served.get("audit", target=name, action="signature.")["items"]
    assert [each["action"] for each in events] == ["signature.create", "signature.request"]
    assert events[0]["details"]["digest"] == found["digest"]
