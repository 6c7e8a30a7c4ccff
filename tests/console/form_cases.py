"""For each form of the console: how to make it appear, what to type, and what must come of it."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from hashroot.store import signers
from hashroot.store.database import Database
from tests.access.test_sign_in import totp
from tests.devices.helpers import Maker, pem
from tests.support import acme
from tests.support.console import PASSWORD, Visitor, signed_in, unique
from tests.support.foreign_cas import CA, SIGNS, Workshop
from tests.support.installation import XMSS, full_chain
from tests.support.material import make_csr

CASES = {}
DIGEST = "ab" * 64


@dataclass
class Case:
    audited: str | None
    """The entry that it adds to the trail, once."""
    says: str
    parts: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    query: str = ""
    visitor: Visitor | None = None


def case(*paths):
    def add(make):
        CASES.update({f"/console{path}": make for path in paths})
        return make

    return add


def plain(path, audited, says, **fields):
    """`@` in a value stands for a new name."""
    case(path)(
        lambda ca, _: Case(
            audited, says, {}, {k: v.replace("@", unique("n")) for k, v in fields.items()}
        )
    )


def issuer(ca, algorithm="ECDSA-P256", **options):
    return ca.create_issuer(unique("i"), algorithm, "classic-root", **options)["name"]


def signing_key(ca, algorithm="Ed25519", **options):
    options = {"issuer": "ecdsa"} | options
    return ca.post("signing-keys", name=unique("k"), algorithm=algorithm, **options)["name"]


def profile(ca):
    body = {"name": unique("p"), "extended_key_usages": ["serverAuth"]}
    return ca.api.put(f"/api/v1/profiles/{body['name']}", json=body).json()["name"]


plain("/users", "user.create", "Send this link", name="@")
plain("/tokens", "token.create", "hr_", name="@")
plain("/acme/bindings", "acme.bind", "HMAC key")
plain("/acme/renewals", "certificate.renew_early", "asked to renew", issuer="ecdsa")
plain("/devices/bindings", "cmp.bind", "Secret", names="a.test")
plain("/auto-renewal", "ca.auto_renewal", "Automatic renewal is")
plain("/new-issuer", "issuer.create", "was made", name="@", algorithm="Ed25519")
plain("/new-signing-key", "signing_key.create", "was made", name="@", algorithm="Ed25519")
plain("/audit/verify", None, "The trail is intact")
plain("/audit/checkpoint", None, "signature")
plain("/issue", "certificate.issue", "The certificate is issued", csr=make_csr("form.test"))


@case("/verify")
def _verify(ca, _):
    return Case(None, "Valid", fields={"chain": full_chain(ca.issue(make_csr("v.test")))})


@case("/verify-signature")
def _verify_signature(ca, _):
    made = ca.post(f"signing-keys/{signing_key(ca)}/signatures", digest=DIGEST)
    files = {"signature": base64.b64decode(made["signature"])}
    return Case(None, "Valid", fields={"digests": DIGEST}, files=files)


@case("/login", "/logout", "/account/password", "/account/totp")
def _account(ca, verb):
    user = signed_in(ca, "auditor")
    if verb == "login":
        fields = {"name": user.name, "password": PASSWORD}
        return Case("session.open", "Entries", {}, fields, query="next=/audit", visitor=Visitor(ca))
    if verb == "logout":
        return Case("session.close", "Sign in", visitor=user)
    if verb == "password":
        fields = {"old": PASSWORD, "password": 2 * PASSWORD, "again": 2 * PASSWORD}
        return Case("user.set_password", "password is changed", {}, fields, visitor=user)
    secret = re.search(r'id="totp-key">(\w+)', user.get("/console/account").text)[1]
    fields = {"secret": secret, "code": totp(base64.b32decode(secret)), "present": PASSWORD}
    return Case("user.set_totp", "app is on", {}, fields, visitor=user)


@case("/welcome")
def _welcome(ca, _):
    query = urlsplit(ca.post("users", name=unique("u"), role="auditor")["link"]).query
    fields = {"password": PASSWORD, "again": PASSWORD}
    return Case("user.set_password", "Overview", {}, fields, query=query, visitor=Visitor(ca))


@case(*(f"/users/{{name}}{verb}" for verb in ("", "/invite", "/link", "/remove")))
def _users(ca, verb):
    name, other = (ca.post("users", name=unique("u"), role="operator")["name"] for _ in range(2))
    audited, says, fields = {
        "{name}": ("user.change", "sign-in link of", {"role": "auditor"}),
        "invite": ("user.invite", "Send this link", {}),
        "link": ("user.link", "one person", {"other": other}),
        "remove": ("user.remove", "is removed", {}),
    }[verb]
    return Case(audited, says, {"name": name}, fields)


@case("/tokens/{name}/revoke", "/tokens/{name}/stolen")
def _tokens(ca, _):
    name = ca.post("tokens", name=unique("t"), role="auditor")["name"]
    return Case("token.revoke", f"{name} is revoked", {"name": name})


@case(*(f"/approvals/{{approval}}/{verb}" for verb in ("approve", "reject", "carry-out")))
def _approvals(ca, verb):
    asker, key = signed_in(ca, "admin"), signing_key(ca, require_approval=True)
    asker.post(f"/console/signing-keys/{key}/sign", digest=DIGEST)
    parts = {"approval": ca.get("approvals")["items"][0]["id"]}
    if verb == "carry-out":
        ca.post(f"approvals/{parts['approval']}/approve", 200)
        return Case("signature.request", "Carried out", parts, visitor=asker)
    return Case(
        *{"approve": ("approval.grant", "Approved."), "reject": ("approval.reject", "Rejected.")}[
            verb
        ],
        parts,
    )


@case("/certificates/{serial}/revoke")
def _revoke(ca, _):
    serial = ca.issue(make_csr("r.test"))["serial"]
    return Case("certificate.revoke", "It is revoked", {"serial": serial}, {"sure": "on"})


@case("/revocations")
def _revocations(ca, _):
    (name,) = ca.issue(make_csr(unique("bulk") + ".test"))["names"]
    return Case("job.submit", "Certificates revoked: 1", query=f"q={name}")


@case(*(f"/issuers/{{name}}/{verb}" for verb in ("certify", "renew", "rotate", "crl", "shards")))
def _issuers(ca, verb):
    name = issuer(ca, validity="30d")
    audited, says, fields = {
        "certify": ("issuer.certify", "is signed, by xmss-root", {"parent": "xmss-root"}),
        "renew": (None, "Nothing was renewed", {}),
        "rotate": ("issuer.rotate", "has taken over", {"successor": unique("i")}),
        "crl": ("crl.request", "is published", {}),
        "shards": ("crl.shards", "name one of 2 shards", {"count": "2"}),
    }[verb]
    return Case(audited, says, {"name": name}, fields)


def _custody(ca, verb, name):
    if verb == "recover":
        ca.post(f"issuers/{name}/key/freeze", 200)
    says = {"lock": "is locked", "freeze": "is frozen", "recover": "is recovered"}
    fields = {"way": "witness"} if verb == "recover" else {}
    action = "key.begin_lock" if verb == "lock" else f"key.{verb}"
    return Case(action, says.get(verb, "is acknowledged"), {"name": name}, fields)


_CUSTODY = ("lock", "freeze", "acknowledge", "recover")
case(*(f"/issuers/{{name}}/{verb}" for verb in _CUSTODY))(
    lambda ca, verb: _custody(ca, verb, issuer(ca, XMSS))
)
case(*(f"/signing-keys/{{name}}/{verb}" for verb in _CUSTODY))(
    lambda ca, verb: _custody(ca, verb, signing_key(ca, XMSS))
)
_OF_KEYS = ("approval", "renew", "csr", "rotate", "revoke", "sign")


@case(*(f"/signing-keys/{{name}}/{verb}" for verb in _OF_KEYS))
def _signing_keys(ca, verb):
    audited, says, fields = {
        "approval": ("signing_key.change", "needs an approval", {}),
        "renew": ("signing_key.renew", "is issued", {}),
        "csr": ("signing_key.request", "CERTIFICATE REQUEST", {}),
        "rotate": ("signing_key.rotate", "has taken over", {"successor": unique("k")}),
        "revoke": ("signing_key.revoke", "It is revoked", {"sure": "on"}),
        "sign": ("signature.request", "is signed", {"digest": DIGEST}),
    }[verb]
    return Case(audited, says, {"name": signing_key(ca)}, fields)


@case("/signing-keys/{name}/import")
def _import(ca, _):
    name = signing_key(ca, issuer=None, outside_ca=True)
    with ca.installation.authority() as authority:
        workshop = Workshop(ca.openssl, ca.installation.directory, authority)
    root = workshop.make(CA, SIGNS)
    usages = workshop.write("usages", "keyUsage=digitalSignature\nextendedKeyUsage=codeSigning")
    csr = ca.api.post(f"/api/v1/signing-keys/{name}/csr").json()["csr"].encode()
    signer = ("-CA", root.certificate, "-CAkey", root.key, "-extfile", usages)
    chain = ca.openssl("x509", "-req", *signer, input=csr).stdout + root.certificate.read_bytes()
    return Case("signing_key.import", "is imported", {"name": name}, files={"chain": chain})


@case("/profiles/{name}", "/profiles/{name}/form", "/profiles/{name}/delete")
def _profiles(ca, verb):
    outcome = ("profile.delete", "is deleted") if verb == "delete" else ("profile.put", "is saved")
    return Case(*outcome, {"name": profile(ca)})


@case("/acme/bindings/{binding}/revoke")
def _unbind(ca, _):
    return Case("acme.unbind", "is revoked", {"binding": ca.post("acme/bindings")["id"]})


@case("/acme/accounts/{account}/revoke")
def _revoke_account(ca, _):
    account = acme.Client(ca).register(ca.post("acme/bindings")).kid.rpartition("/")[2]
    return Case("acme.revoke_account", "is revoked", {"account": account})


@case("/devices/bindings/{binding}/revoke")
def _cmp_unbind(ca, _):
    binding = ca.post("cmp/bindings", names=["a.test"])["id"]
    return Case("cmp.unbind", "is revoked", {"binding": binding})


@case("/devices/manufacturers", "/devices/crls", "/devices/manufacturers/{name}/delete")
def _manufacturers(ca, verb):
    maker = Maker()
    roots, below = pem(maker.root.certificate), pem(maker.issuer.certificate)
    body = {"name": maker.name, "roots": roots, "intermediates": below}
    ca.api.put(f"/api/v1/manufacturers/{maker.name}", json=body).raise_for_status()
    if verb == "crls":
        files = {"crls": maker.crls().encode()}
        return Case("manufacturer.crls", "are stored", {}, {"manufacturer": maker.name}, files)
    if verb == "delete":
        return Case("manufacturer.delete", "is deleted", {"name": maker.name})
    return Case("manufacturer.put", "is saved", {}, {"name": maker.name}, {"roots": roots.encode()})


_STEPS = {"widen": "100%", "pause": "paused", "resume": "running", "rollback": "rolling back"}
_STEPS |= {"finish": "finished"}


@case("/migrations", *(f"/migrations/{{profile}}/{verb}" for verb in _STEPS))
def _migrations(ca, verb):
    course = {"profile": profile(ca), "source": "ecdsa", "target": "ml-dsa"}
    if verb == "migrations":
        return Case("migration.start", "is running", {}, course)
    ca.post("migrations", **course)
    if verb == "resume":
        ca.post(f"migrations/{course['profile']}/pause", 200)
    return Case(f"migration.{verb}", _STEPS[verb], course, {"force": "on"})


@case("/workloads", "/workloads/{name}", "/workloads/{name}/delete")
def _workloads(ca, verb):
    name, rule = unique("w"), {"issuer": ca.provider.url, "audience": "ca"}
    if verb == "workloads":
        fields = rule | {"name": name, "names": "{sub}.test", "claims": "a=b"}
        return Case("workload.set", "is saved", {}, fields)
    body = rule | {"names": ["{sub}.test"], "claims": {"a": "b"}}
    ca.api.put(f"/api/v1/workloads/{name}", json=body).raise_for_status()
    outcome = (
        ("workload.delete", "is deleted") if verb == "delete" else ("workload.set", "is saved")
    )
    return Case(*outcome, {"name": name})


@case("/concerns/{concern}/dismiss", "/concerns/{concern}/reopen")
def _concerns(ca, verb):
    concern = f"chain_expiring:{issuer(ca, validity='3d')}:classic-root"
    if verb == "reopen":
        ca.api.put(f"/api/v1/concerns/{concern}/dismissal", json={}).raise_for_status()
    return Case(f"concern.{verb}", "dismissed", {"concern": concern})


@case("/nodes/{node}/remove")
def _nodes(ca, _):
    database = Database.of(ca.installation.settings)
    with database.write() as change:
        (live,) = (each for each in signers.all_signers(change) if each.serving)
        signers.beat(change, signers.Heartbeat("gone", "gone", "gone", True, True, live.report))
    database.close()
    return Case("node.remove", "is removed", {"node": "gone"})
