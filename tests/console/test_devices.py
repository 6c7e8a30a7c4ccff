"""Manufacturers and CMP bindings in Chromium."""

import pytest

from tests.console.desk import MARKUP, Desk
from tests.devices.helpers import Maker, pem
from tests.support.installation import free_port


@pytest.mark.slow
def test_a_manufacturer_and_a_binding(blank, browser):
    port, maker = free_port(), Maker()
    blank.environment["HASHROOT_PUBLIC_URL"] = f"http://127.0.0.1:{port}"
    with blank.init().serve("--port", port) as server:
        admin = Desk(browser, server.url, blank.console_link, "light")

        def upload(label, text):
            file = {"name": "a.pem", "mimeType": "text/plain", "buffer": text.encode()}
            admin.page.get_by_label(label, exact=True).set_input_files(file)

        admin.open("EST and CMP")
        admin.look("devices-empty")
        admin.unfold("Add or replace a manufacturer")
        admin.fill({"Name": "acme"})
        upload("Roots", maker.crls())
        admin.press("Save manufacturer")
        admin.refused("expected a certificate")
        upload("Roots", pem(maker.root.certificate))
        upload("Intermediates", pem(maker.issuer.certificate))
        admin.press("Save manufacturer")
        admin.sees("has no CRL here")
        admin.unfold("Add CRLs")
        upload("CRLs", maker.crls())
        admin.press("Store CRLs")
        admin.sees("No profile names it")
        assert server.get("manufacturers/acme")["crls"] == 2

        admin.unfold("New binding")
        admin.page.get_by_label("Description").last.fill(MARKUP)
        admin.fill({"Names": "a.test, dn:OU=Pumps, O=Acme Ltd; 10.0.0.0/8"})
        admin.press("Create binding")
        admin.sees("Only this browser can show it")
        admin.look("devices")
        (binding,) = server.get("cmp/bindings")["items"]
        assert binding["names"] == ["dns:a.test", "dn:OU=Pumps,O=Acme Ltd", "ip:10.0.0.0/8"]
        admin.press("Revoke")
        admin.press("Revoke the binding")
        admin.sees("revoked")
        admin.press("Delete")
        admin.press("Delete it")
        admin.sees("No manufacturers yet")
        assert admin.complaints == []
