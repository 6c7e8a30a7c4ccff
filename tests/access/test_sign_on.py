"""Single sign-on to the console."""

import re
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from sqlalchemy import select

from hashroot import clock
from hashroot.store.tables import sessions
from tests.support import sign_on
from tests.support.console import PASSWORD, Visitor, unique
from tests.support.installation import Installation, laid_out
from tests.support.providers import Provider

LAYOUT = (laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root"))
ADMINS = ["everyone", "pki-admins"]


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def served(request, tmp_path_factory, provider):
    url = None
    if request.param == "postgresql":
        request.getfixturevalue("postgres").start()
        url = request.getfixturevalue("postgres").create_database()
    ca = sign_on.configure(
        Installation(tmp_path_factory.mktemp("ca"), url).init(LAYOUT), provider.url
    )
    with ca.serve(env={"HASHROOT_TWO_PERSON_RULE": "true"}) as server:
        assert Visitor(server).accept(ca.console_link).status_code == 303
        yield server


class Browser(Visitor):
    def __init__(self, server, provider):
        super().__init__(server)
        self.provider = provider

    def leave(self, **claims):
        return self.provider.authorize(self.get("/console/sso").headers["location"], **claims)

    def come_back(self, query):
        answer = self.get(f"/console/sso/callback?{urlencode(query)}")
        if answer.is_redirect:
            self.cookie = answer.headers.get_list("set-cookie")[0].partition(";")[0]
        return answer

    def sign_on(self, **claims):
        return self.come_back(self.leave(**claims))

    @property
    def who(self):
        found = re.search(r'/account">(\S+) <small>(\w+)', self.get("/console/account").text)
        return found and found.groups()


def signed_on(server, provider, **claims):
    browser = Browser(server, provider)
    assert browser.sign_on(**claims).status_code == 303
    return browser


def test_groups_give_roles_and_nobody_gets_one_by_default(served, provider):
    subject = unique("subject")
    person = {"sub": subject, "preferred_username": "Alice@example.test"}
    for groups in (None, [], ["PKI-admins", "pki-admins2"], "pki-admins shop", {"pki-admins": 1}):
        browser = Browser(served, provider)
        refused = browser.sign_on(groups=groups, **person)
        assert (refused.status_code, browser.who) == (403, None)
    assert subject not in str(served.get("users"))

    first = signed_on(served, provider, groups=["shop", "pki-admins"], **person)
    assert first.who == ("alice@sso", "admin")
    token = re.search(
        r"hr_\S{43}", first.submit("/console/tokens", name=unique("t"), role="auditor").text
    )[0]
    with served.installation.authority() as authority, authority.database.read() as connection:
        ends = connection.scalar(
            select(sessions.c.expires_at).where(sessions.c.user_name == "alice@sso")
        )
    assert ends <= clock.now() + timedelta(hours=1)

    signed_on(served, provider, groups="shop", **person)
    assert first.who == ("alice@sso", "requester")
    assert served.client(token).get("/api/v1/users").status_code == 401
    assert Browser(served, provider).sign_on(groups=[], **person).status_code == 403
    assert first.who is None
    assert signed_on(served, provider, groups=ADMINS, **person).who == ("alice@sso", "admin")
    assert first.who is None


def test_a_person_is_known_by_subject_and_never_by_name_or_address(served, provider):
    alike = {"preferred_username": "admin", "email": "admin@example.test", "groups": ["shop"]}
    one, two = (signed_on(served, provider, sub=each, **alike).who[0] for each in ("s1", "S1"))
    assert (one, two) == ("admin@sso", "admin-2@sso")
    renamed = alike | {"preferred_username": "<b>else"}
    assert signed_on(served, provider, sub="s1", **renamed).who[0] == one
    assert served.post(f"users/{one}/invitation", 409)["code"] == "sso_account"
    assert served.api.put(f"/api/v1/users/{one}", json={"role": "auditor"}).status_code == 409
    assert Visitor(served).post("/console/login", name=one, password="").status_code == 401


def test_state_nonce_and_pkce_bind_an_answer_to_its_browser(served, provider):
    victim, attacker = Browser(served, provider), Browser(served, provider)
    theirs, own = attacker.leave(groups=ADMINS), victim.leave(groups=ADMINS)
    assert "not begun in this browser" in victim.come_back(theirs).text
    assert "not begun in this browser" in Browser(served, provider).come_back(theirs).text
    assert "invalid_grant" in attacker.come_back(theirs | {"code": own["code"]}).text
    for changes in (
        {"nonce": "another"},
        {"nonce": None},
        {"aud": "another"},
        {"aud": ["hashroot", "another"], "azp": "another"},
        {"iss": "https://id.example.test"},
        {"exp": 1},
        {"sub": "a\0b"},
    ):
        assert victim.sign_on(groups=ADMINS, **changes).status_code == 401, changes
    mixed_up = victim.leave(groups=ADMINS) | {"iss": "https://id.example.test"}
    assert "another provider" in victim.come_back(mixed_up).text
    denied = {
        "state": victim.leave()["state"],
        "error": "access_denied",
        "error_description": "<b>",
    }
    assert "access_denied: &lt;b&gt;" in victim.come_back(denied).text
    assert (victim.who, attacker.who) == (None, None)


def test_the_admin_token_of_someone_who_signs_on_soon_runs_out(served, provider):
    admin = signed_on(served, provider, sub="brief", groups=ADMINS)
    form = {"name": unique("token"), "role": "admin"}
    assert "at most 1d" in admin.submit("/console/tokens", lifetime="2d", **form).text
    page = admin.submit("/console/tokens", lifetime="1d", **form).text
    with served.client(re.search(r"hr_[\w-]{20,}", page)[0]) as client:
        again = {"name": unique("token"), "role": "admin", "lifetime": "1h"}
        assert client.post("/api/v1/tokens", json=again).json()["code"] == "lifetime_not_granted"


def test_linked_accounts_are_one_person(served, provider):
    twin = signed_on(served, provider, sub="twin", preferred_username="twin", groups=ADMINS)
    other = signed_on(served, provider, sub="other", preferred_username="other", groups=ADMINS)
    create = {"name": unique("root"), "algorithm": "Ed25519"}
    served.post("issuers", 409, **create)
    approve = f"/console/approvals/{served.get('approvals')['items'][0]['id']}/approve"
    assert twin.post(approve).status_code == 303
    assert served.post("users/admin/links", 200, other="twin@sso")["linked"] == ["twin@sso"]
    served.post("issuers", 409, **create)
    assert twin.post(approve).status_code == 403

    served.api.delete("/api/v1/users/twin@sso").raise_for_status()
    assert twin.who is None
    assert signed_on(served, provider, sub="twin", groups=ADMINS).post(approve).status_code == 403
    assert other.post(approve).status_code == 303
    served.post("issuers", **create)
    assert served.installation.json("user", "unlink", "twin@sso")["linked"] == []


def test_a_local_admin_stays_and_gets_in_while_the_provider_is_down(served, provider):
    browser = signed_on(served, provider, sub="boss", groups=ADMINS)
    assert "without an admin" in browser.submit("/console/users/admin/remove").text
    query = browser.leave(groups=ADMINS)
    provider.down = True
    try:
        failed = browser.come_back(query)
        assert (failed.status_code, 'name="password"' in failed.text) == (503, True)
        assert Visitor(served).post("/console/login", name="admin", password=PASSWORD).is_redirect
        own = {"HASHROOT_PUBLIC_URL": served.url, "HASHROOT_PUBLIC_HTTP_URL": served.url}
        assert "single sign-on cannot work" in str(
            served.installation.json("doctor", env=own, status=1)
        )
    finally:
        provider.down = False


def test_it_is_off_until_it_is_configured(server, blank):
    assert Visitor(server).get("/console/sso").status_code == 404
    assert "/console/sso" not in Visitor(server).get("/console/login").text
    sign_on.configure(blank.init(LAYOUT), "https://id.example.test")
    with (blank.directory / "hashroot.toml").open("a") as file:
        file.write('[[sso.groups]]\ngroup = "all"\nrole = "requester"\n')
    assert "needs the names" in blank.run("serve", "--port", 0, "--http-port", 0, status=2).stderr


@pytest.mark.slow
def test_a_provider_that_promises_to_name_itself_must(blank):
    with Provider() as provider:
        provider.metadata["authorization_response_iss_parameter_supported"] = True
        with sign_on.configure(blank.init(LAYOUT), provider.url).serve() as server:
            browser = Browser(server, provider)
            assert "another provider" in browser.sign_on(groups=ADMINS).text
            assert browser.come_back(
                browser.leave(groups=ADMINS) | {"iss": provider.url}
            ).is_redirect


@pytest.mark.slow
def test_mistakes_in_its_settings_are_named(blank):
    sign_on.configure(blank.init(LAYOUT), "https://id.example.test")
    assert "valid JSON" in blank.run("status", env={"HASHROOT_SSO": '{"a'}, status=2).stderr
    with (blank.directory / "hashroot.toml").open("a") as file:
        file.write('[[sso.groups]]\ngroup = "ci"\nrole = "signer"\nsigning_keys = ["typo"]\n')
    assert "for the group ci" in str(blank.json("doctor", "--offline", status=1))
