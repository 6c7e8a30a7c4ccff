import base64
import hmac
import re
import time

import pytest

from tests.api.answers import problem
from tests.support.console import PASSWORD, Visitor, signed_in, unique
from tests.support.installation import laid_out


def totp(key, steps_ahead=0):
    digest = hmac.digest(key, (int(time.time()) // 30 + steps_ahead).to_bytes(8), "sha1")
    return f"{int.from_bytes(digest[digest[-1] & 15 :][:4]) % 2**31 % 10**6:06}"


def test_a_link_works_once_and_sets_a_safe_cookie(server):
    link = server.post("users", name=unique("new"), role="auditor")["link"]
    accepted = Visitor(server).accept(link)
    assert {"HttpOnly", "SameSite=lax"} <= {*accepted.headers["set-cookie"].split("; ")}
    assert "default-src 'none'" in accepted.headers["content-security-policy"]
    assert Visitor(server).accept(link).status_code == 401


def test_a_form_from_elsewhere_changes_nothing(server):
    admin, name = signed_in(server, "admin"), unique("forged")
    fields = {"name": name, "role": "admin"}
    assert admin.post("/console/users", csrf="0" * 64, **fields).status_code == 403
    assert (
        admin.post("/console/users", {"Sec-Fetch-Site": "same-site"}, **fields).status_code == 403
    )
    assert name not in str(server.get("users"))
    assert admin.post("/console/users", **fields).status_code == 303


def test_a_code_is_needed_and_works_once(server):
    user = signed_in(server, "auditor")
    secret = re.search(r'id="totp-key">(\w+)', user.get("/console/account").text)[1]
    key = base64.b32decode(secret)
    enabled = user.post("/console/account/totp", secret=secret, code=totp(key), present=PASSWORD)
    assert enabled.status_code == 303
    code = totp(key, 1)
    attempts = [
        Visitor(server).post("/console/login", name=user.name, password=PASSWORD, code=each)
        for each in ("", code, code)
    ]
    assert [each.status_code for each in attempts] == [401, 303, 401]


@pytest.mark.slow
def test_guessing_is_throttled(server):
    name, stranger = signed_in(server, "auditor").name, Visitor(server)
    # Twice the limit, since the hour may turn in between.
    guesses = (stranger.post("/console/login", name=name, password="wrong") for _ in range(41))
    assert next(each.status_code for each in guesses if each.status_code != 401) == 429


def test_signing_out_and_removal_end_a_session(server):
    leaving, removed = signed_in(server, "operator"), signed_in(server, "operator")
    cookie = leaving.cookie
    leaving.post("/console/logout")
    leaving.cookie = cookie
    assert removed.get("/console").status_code == 200
    server.api.delete(f"/api/v1/users/{removed.name}").raise_for_status()
    assert [each.get("/console").status_code for each in (leaving, removed)] == [303, 303]


@pytest.mark.slow
def test_the_last_admin_stays_and_the_machine_can_make_another(blank):
    with blank.init([laid_out("root", "ECDSA-P256"), laid_out("web", "ECDSA-P256", "root")]).serve(
        tls=True
    ) as server:
        problem(server.api.delete("/api/v1/users/admin"), 409, "last_admin")
        problem(server.api.put("/api/v1/users/admin", json={"role": "auditor"}), 409, "last_admin")
        (token,) = server.get("tokens")["items"]
        problem(server.api.delete(f"/api/v1/tokens/{token['name']}"), 409, "last_admin")

        rescuer = Visitor(server)
        link = blank.json("user", "create", "rescue", "--role", "admin")["link"]
        assert "; Secure" in rescuer.accept(link).headers["set-cookie"]
        assert rescuer.submit("/console/users/admin/remove").status_code == 200
        problem(server.api.get("/api/v1/users"), 401, "invalid_token")
