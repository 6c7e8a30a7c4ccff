"""Signing firmware in Chromium: an admin, a signer, and the approval between them."""

import pytest

import hashroot
from tests.console.desk import MARKUP, Desk
from tests.firmware.helpers import DIGEST, ISSUERS
from tests.support.firmware import IMAGE
from tests.support.installation import free_port


@pytest.mark.slow
def test_a_signing_key_from_its_making_to_its_revocation(blank, browser):
    port = free_port()
    blank.environment["HASHROOT_PUBLIC_URL"] = f"http://127.0.0.1:{port}"
    with blank.init(ISSUERS[2:4]).serve("--port", port) as server:
        admin = Desk(browser, server.url, blank.console_link, "light")
        admin.open("Signing keys")
        admin.look("signing-keys-empty")
        admin.open("New signing key")
        admin.fill({"Name": "fw"})
        admin.page.get_by_label("Algorithm").select_option("HSS-SHA256_H10_W8")
        admin.page.get_by_label("A second person").check()
        admin.look("new-signing-key")
        admin.press("Create signing key")
        admin.sees("two_person_rule is off")

        link = server.post("users", name="sam", role="signer", signing_keys=["fw"])["link"]
        signer = Desk(browser, server.url, link, "dark")
        signer.look("signing-keys")
        signer.open("fw")
        signer.look("signing-key-as-signer")
        signer.open("Sign a digest")
        signer.fill({"The image's digest": f"{DIGEST}  image.bin", "Label": MARKUP})
        signer.page.get_by_role("button", name="Sign", exact=True).click()
        signer.refused("needs a second person")
        signer.look("sign")
        admin.open("Approvals")
        admin.sees(DIGEST)
        admin.press("Approve")
        signer.open("Signing keys")
        signer.open("fw")
        signer.open("Sign a digest")
        signer.press("Carry out")
        signer.sees("Carried out: signature.create of fw")
        signer.look("signature")
        with signer.page.expect_download() as download:
            signer.open("Download the signature")
        signature = download.value.path()
        assert hashroot.verify_signature(IMAGE, signature, server.root_pem("classic-root"))

        admin.open("Signatures")
        admin.fill({"Digest": DIGEST.upper()})
        admin.press("Search")
        admin.sees("user:sam")
        admin.look("signatures")
        admin.open("fw")
        admin.sees(MARKUP)
        admin.unfold("Renew")
        admin.fill({"Root": "ecdsa"})
        admin.press("Certify")
        admin.refused("no live chain to")
        admin.fill({"Root": "classic-root"})
        admin.press("Certify")
        admin.sees("under classic-root")
        with admin.page.expect_download() as download:
            admin.open("Certificate and intermediates")
        key = server.get("signing-keys/fw")
        assert download.value.path().read_text() == "".join([key["certificate"], *key["chain"]])
        assert server.get(f"certificates/{key['serial']}")["root"] == "classic-root"
        admin.unfold("Freeze this key")
        admin.press("Freeze")
        admin.sees("fw is frozen")
        admin.look("signing-key-frozen")
        admin.page.get_by_label("Go on from").select_option("witness")
        admin.press("Show the plan")
        admin.press("Recover at index 1")
        admin.sees("The key is recovered")
        admin.unfold("Revoke")
        admin.page.get_by_label("Devices that get the CRL").check()
        admin.press("Revoke")
        admin.sees("until it is given a CRL")
        assert "Freeze this key" not in admin.page.content()

        server.post("signing-keys", name="other", algorithm="Ed25519", issuer="ecdsa")
        admin.unfold("Rotate to a new key")
        admin.fill({"Successor's name": "other"})
        admin.press("Rotate")
        admin.refused("other exists already")
        admin.look("signing-key-rotation")
        assert server.get("signing-keys/fw")["successor"] is None
        admin.page.get_by_label("all the same").check()
        admin.press("Rotate")
        admin.sees("inherits the rule of fw")
        assert server.get("signing-keys/fw")["successor"] == "other"

        admin.open("Signatures")
        admin.open("Verify a signature")
        admin.page.get_by_label("CMS signature").set_input_files(signature)
        admin.fill({"The image's digests": DIGEST})
        admin.press("Verify")
        admin.sees("Not valid")
        admin.look("verify-signature")
        assert admin.complaints + signer.complaints == []
