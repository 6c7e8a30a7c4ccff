"""Each form of the bundle, read by the kind of program that it is for."""

import subprocess

import pytest
from cryptography.hazmat.primitives.hashes import SHA256

from tests.support import CHECKOUT, tool
from tests.support.material import parse

ROOTS = ("xmss-root", "slh-dsa-root", "classic-root")
FIRMWARE = r"""
#include <stdio.h>
#include "bundle.h"
#include "hashroot.h"

int main(int count, char **paths) {
    static uint8_t signed_part[8192], signature[65536];
    if (count != 3) return 2;
    size_t size = fread(signed_part, 1, sizeof signed_part, fopen(paths[1], "rb"));
    size_t signature_size = fread(signature, 1, sizeof signature, fopen(paths[2], "rb"));
    for (size_t i = 0; i < HASHROOT_ANCHOR_COUNT; i++) {
        const hashroot_anchor *root = &hashroot_anchors[i];
        if (hashroot_verify(root->scheme, root->public_key, root->public_key_size, signed_part,
                            size, signature, signature_size) == HASHROOT_OK)
            puts(root->name);
    }
    return 0;
}
"""


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def bundle(server, tmp_path):
    def download(suffix):
        url = f"/trust/bundle.{suffix}?" + "&".join(f"root={name}" for name in ROOTS)
        response = server.plain.get(url).raise_for_status()
        cached = server.plain.get(url, headers={"If-None-Match": response.headers["etag"]})
        assert cached.status_code == 304
        (tmp_path / f"bundle.{suffix}").write_bytes(response.content)
        return tmp_path / f"bundle.{suffix}"

    return download


def fingerprint(server, root):
    return parse(server.root_pem(root)).fingerprint(SHA256()).hex(":").upper()


def test_openssl_reads_pem_and_pkcs7(server, bundle):
    openssl = tool("openssl/bin/openssl")
    for listing in (
        run(openssl, "storeutl", "-certs", bundle("pem")),
        run(openssl, "pkcs7", "-inform", "DER", "-print_certs", "-in", bundle("p7b")),
    ):
        assert [root for root in ROOTS if server.root_pem(root) not in listing] == []


# Field report: pyca/cryptography#7065
def test_keytool_lists_every_root(server, bundle):
    listing = run("keytool", "-list", "-keystore", bundle("p12"), "-storepass", "changeit")
    assert listing.count("trustedCertEntry") == len(ROOTS)
    assert [root for root in ROOTS if fingerprint(server, root) not in listing] == []


def test_firmware_verifies_an_intermediate(server, bundle, tmp_path):
    bundle("h")
    source, program, build = tmp_path / "firmware.c", tmp_path / "firmware", tmp_path / "device"
    source.write_text(FIRMWARE)
    run("make", "-C", CHECKOUT / "core/device", "library", f"BUILD={build}")
    flags = ("-Wall", "-Wextra", "-Werror", f"-I{CHECKOUT / 'core/include'}")
    run("cc", *flags, source, build / "libhashroot_verify.a", "-o", program)
    for root in ROOTS[:2]:
        intermediate = parse(server.plain.get(f"/trust/ml-dsa.pem?root={root}").text)
        (tmp_path / "signature").write_bytes(intermediate.signature)
        for extra, expected in ((b"", [root]), (b"x", [])):
            (tmp_path / "signed").write_bytes(intermediate.tbs_certificate_bytes + extra)
            assert run(program, tmp_path / "signed", tmp_path / "signature").split() == expected


def test_fetch_takes_only_the_pinned_root(server, blank, tmp_path):
    command = ("trust", "fetch", server.plain.base_url, "--out", tmp_path / "root.pem")
    refused = blank.run(*command, "--fingerprint", fingerprint(server, "ecdsa"), status=1)
    assert "fingerprint" in refused.stderr
    assert not (tmp_path / "root.pem").exists()
    blank.run(*command, "--fingerprint", fingerprint(server, "xmss-root"))
    assert (tmp_path / "root.pem").read_text() == server.root_pem("xmss-root")
