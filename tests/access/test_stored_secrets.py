"""A copy of the database shows no secret of TOTP or of a binding."""

import base64
import time

import pytest
from sqlalchemy import select, update

from hashroot.identity import sessions
from hashroot.store import tables
from tests.support import acme
from tests.support.console import PASSWORD, Visitor, signed_in
from tests.support.installation import laid_out

LAYOUT = (laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root"))
TOTP = bytes(range(20))
COLUMNS = (tables.users.c.totp_secret, tables.acme_bindings.c.mac_key, tables.cmp_bindings.c.secret)


def code(steps_ahead):
    return sessions.totp(TOTP).generate(time.time() + 30 * steps_ahead).decode()


def stored(ca):
    with ca.authority() as authority, authority.database.read() as connection:
        return [connection.scalars(select(c).where(c.is_not(None))).one() for c in COLUMNS]


@pytest.mark.slow
def test_secrets_are_encrypted_and_work_while_the_signer_is_sealed(
    blank_on_each_database, tmp_path
):
    ca = blank_on_each_database.init(LAYOUT)
    with ca.serve() as server:
        user = signed_in(server, "auditor")
        form = {"secret": base64.b32encode(TOTP).decode(), "present": PASSWORD, "code": code(0)}
        assert user.post("/console/account/totp", **form).is_redirect
        binding, device = (
            server.post("acme/bindings"),
            server.post("cmp/bindings", names=["a.test"]),
        )
    plain = (TOTP, base64.urlsafe_b64decode(binding["hmac_key"]), device["secret"].encode())
    before = stored(ca)
    assert not any(secret in content for secret, content in zip(plain, before, strict=True))

    (tmp_path / "new").write_text("another passphrase")
    ca.run("passphrase", "change", "--new-passphrase-file", tmp_path / "new")
    assert set(stored(ca)).isdisjoint(before)

    # As under Compose, where the web processes cannot see ca_keys/.
    socket, sealed = tmp_path / "run/signer.sock", {"HASHROOT_PASSPHRASE": None}
    apart = sealed | {"HASHROOT_SIGNER_SOCKET": socket}
    if ca.database_url:
        (tmp_path / "web").mkdir()
        apart["HASHROOT_DIR"] = tmp_path / "web"
    with ca.signer(socket, sealed), ca.serve(env=apart) as server:
        sign_in = {"name": user.name, "password": PASSWORD}
        assert Visitor(server).post("/console/login", code="000000", **sign_in).status_code == 401
        assert Visitor(server).post("/console/login", code=code(1), **sign_in).is_redirect
        acme.Client(server).register(binding)

        with ca.authority() as authority, authority.database.write() as connection:
            connection.execute(update(tables.users).values(totp_secret=before[1]))
        assert Visitor(server).post("/console/login", code=code(1), **sign_in).status_code == 503
