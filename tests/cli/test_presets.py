"""Each preset as an operator meets it: printed, edited to have small trees, built and served."""

import time
import tomllib

import pytest

import hashroot
from hashroot.authority.keys import registry
from hashroot.authority.layout import presets
from hashroot.crypto.algorithms import by_name
from hashroot.pkix.csr import make_csr
from hashroot.pkix.names import guess_name
from hashroot.pkix.reader import Kind, to_pem
from tests.support.installation import XMSS, full_chain
from tests.support.material import to_der

P256, P384, ML_44, ML_65 = "ECDSA-P256", "ECDSA-P384", "ML-DSA-44", "ML-DSA-65"
FALCON, FALCON_1024, COMPOSITE = "Falcon-512", "Falcon-1024", "MLDSA44-ECDSA-P256-SHA256"
XMSSMT = "XMSSMT-SHA2_20/2_256"
SMALL_TREES = {"XMSS-SHA2_16_256": XMSS, "HSS-SHA256_H15_W8": "HSS-SHA256_H10_W8"}
LEAF_KEYS = (P256, ML_44, FALCON, COMPOSITE)


def under(root):
    return [(P256, root), (ML_44, root), (FALCON, root), (ML_44, root)]


def beside_classical(*above):
    return [(P256, P384), above, above, above]


# For each of LEAF_KEYS, the keys above it, nearest first.
CHAINS = {
    "xmss": under(XMSS),
    "slh-dsa": under("SLH-DSA-SHA2-128s"),
    "slh-dsa-fast": under("SLH-DSA-SHA2-128f"),
    "falcon-ml-dsa": beside_classical(FALCON_1024, FALCON_1024),
    "ml-dsa-xmssmt": beside_classical(XMSSMT, ML_65),
    "hybrid-hss": [(P256, P384)] * 4,
    "composite": beside_classical(COMPOSITE, COMPOSITE),
}


def csr(algorithm, alt_algorithm=None):
    second = by_name(alt_algorithm).generate() if alt_algorithm else None
    request = make_csr(by_name(algorithm).generate(), [guess_name("www.example.test")], second)
    return to_pem(request, Kind.CSR)


def build(blank, name, tmp_path):
    text = shrunk = presets.file_of(name).read_text()
    for large, small in SMALL_TREES.items():
        shrunk = shrunk.replace(large, small)
    file = tmp_path / "edited.toml"
    file.write_text(shrunk)
    return blank.init(None, *(("--preset", name) if shrunk == text else ("--hierarchy", file)))


# test_init.py builds and serves the default, at full size.
@pytest.mark.parametrize("name", CHAINS)
def test_a_preset_serves_issues_and_verifies(name, blank, bouncycastle, device, tmp_path):
    with build(blank, name, tmp_path).serve(tls=True) as server:
        for key, above in zip(LEAF_KEYS, CHAINS[name], strict=True):
            issued = server.issue(csr(key))
            root = server.root_pem(issued["root"])
            report = server.verify(full_chain(issued), trust=root, hostname="www.example.test")
            assert report["valid"], report["errors"]
            assert [link["key_algorithm"] for link in report["links"]] == [key, *above]
            assert report["quantum_safe"] is (key != P256)
            path = [to_der(pem) for pem in (issued["certificate"], *issued["chain"])]
            assert bouncycastle.verify(path, to_der(root)) == (True, "")
            crls = [server.plain.get(f"/crl/{issued[at]}.crl").content for at in ("issuer", "root")]
            options = {"now": int(time.time()), "crls": crls, "scratch": 8192}
            assert (
                device.chain(path, [to_der(root)], any_purpose=True, **options).verdict == "valid"
            )

        issuers = {each["name"]: each for each in server.get("issuers")["items"]}
        assert all(each["status"] == "active" and each["crl"] for each in issuers.values())
        for profile in server.get("profiles")["items"]:
            assert {route["issuer"] for route in profile["defaults"].values()} <= set(issuers)
        if name == "hybrid-hss":
            check_hybrid(server, bouncycastle)
        if name == "ml-dsa-xmssmt":
            deep = server.verify(full_chain(server.issue(csr(ML_65), issuer="ml-dsa")))
            assert deep["valid"]
            assert [link["key_algorithm"] for link in deep["links"]] == [
                ML_65,
                ML_65,
                XMSSMT,
                ML_65,
            ]


def test_every_preset_is_tested():
    assert {*CHAINS, presets.DEFAULT, "firmware", "cnsa2"} == set(presets.NAMES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "lms"), [("firmware", "HSS-SHA256_H15_W8"), ("cnsa2", "HSS-SHA256_M24_H15_W4")]
)
def test_a_firmware_preset_is_lms_from_root_to_key(name, lms, blank, bouncycastle, tmp_path):
    ca = blank.init(None, "--preset", name)
    image, signature = presets.file_of(name), tmp_path / "image.sig"
    ca.run("sign", image, "--key", "firmware", "--out", signature)
    root = ca.run("trust", "export", "--root", "firmware-root").stdout
    (signer,) = hashroot.verify_signature(image, signature, root, strict=True).signers
    assert (signer.valid, [link.key_algorithm for link in signer.chain.links]) == (True, [lms] * 3)
    checked = bouncycastle.verify_cms(signature.read_bytes(), image.read_bytes(), to_der(root))
    assert checked == (True, "")
    assert ca.json("status")["concerns"] == []
    if name == "cnsa2":
        with ca.authority() as authority:
            keys = registry.of(authority.hierarchy()).keys
        assert {key.public_key.algorithm.name for key in keys} == {lms, "ML-DSA-87"}
        assert {key.role for key in keys} >= {"audit", "responder"}
        ca.run("issue", "a.example.test", "--key-algorithm", "ML-DSA-87", "--out", tmp_path)
        assert "takes no" in ca.run("issue", "a.example.test", "--out", tmp_path, status=1).stderr
        assert "cannot comply" in presets.load(name).description


def check_hybrid(server, bouncycastle):
    issued = server.issue(csr(P256, ML_44))
    assert server.verify(full_chain(issued), require_quantum_safe=True)["valid"]
    leaf, intermediate = to_der(issued["certificate"]), to_der(issued["chain"][0])
    root = to_der(server.root_pem("hybrid-root"))
    assert bouncycastle.signatures("certificate", leaf, intermediate) == [True, True]
    assert bouncycastle.signatures("certificate", intermediate, root) == [True, True]
    https_root = server.installation.directory / "data/tls/root.pem"
    assert https_root.read_text() == server.root_pem("classic-root")


def test_every_preset_is_listed_and_printed_as_a_file(blank):
    listed = blank.json("preset", "list")["items"]
    shipped = presets.file_of("default").parent.glob("*.toml")
    assert {each["name"] for each in listed} == {file.stem for file in shipped}
    assert all(each["description"] for each in listed)
    printed = blank.run("preset", "show", "Hybrid-HSS").stdout
    assert printed == presets.file_of("hybrid-hss").read_text()
    assert blank.json("preset", "show", "hybrid-hss") == tomllib.loads(printed)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("init", "--preset", "xmms"), "no preset 'xmms'; choose default, xmss"),
        (("init", "--preset", "xmss", "--hierarchy", "a.toml"), "either --preset or --hierarchy"),
        (("preset", "show", "../layout"), "no preset"),
    ],
)
def test_a_wrong_choice_makes_nothing(blank, arguments, cause):
    assert cause in blank.run(*arguments, status=2).stderr
    assert not blank.directory.exists()
