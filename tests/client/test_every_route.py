"""`hashroot.Client` can reach every route, and send every parameter and field of each.

There is a test for each tag of the OpenAPI document. It fails unless the server has accepted all
that the document lists under that tag, so a new route or field fails here until the client has it.
"""

import csv
import inspect
import json
import re
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import ocsp

import hashroot
from hashroot.client.public import results, signing
from hashroot.store import archives, signers
from hashroot.store.database import Database
from tests.devices.helpers import Maker
from tests.devices.helpers import pem as pem_of
from tests.support import acme, surface
from tests.support.installation import QUICK, XMSS, Installation, laid_out, wait_for
from tests.support.material import make_csr, parse, to_der
from tests.support.providers import Provider

TAGS_WITH_A_TEST = set()


def covers(*tags):
    """The test's `client` must use everything under these tags."""
    TAGS_WITH_A_TEST.update(tags)
    return pytest.mark.parametrize("tags", [tags], ids=["+".join(tags)])


def operations():
    for path, methods in surface.openapi()["paths"].items():
        # The client reaches these under /issuers/, where they take a signing key's name too.
        if not path.startswith("/api/v1/signing-keys/{name}/key"):
            yield from ((f"{method.upper()} {path}", each) for method, each in methods.items())


def fields_of(schema):
    if reference := schema.get("$ref"):
        return fields_of(surface.openapi()["components"]["schemas"][reference.rpartition("/")[2]])
    alternatives = map(fields_of, schema.get("anyOf", ()))
    return set(schema.get("properties", ())).union(*alternatives)


def offered(tags):
    for route, operation in operations():
        if set(operation["tags"]) & set(tags):
            yield route
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    yield f"{route}: {each['in']} {each['name'].lower()}"
            content = operation.get("requestBody", {}).get("content", {})
            schema = content.get("application/json", {}).get("schema", {})
            yield from (f"{route}: body {name}" for name in fields_of(schema))


def used_by(request):
    """The first route that matches is the one that the server chose."""
    asked = f"{request.method} {request.url.raw_path.decode().partition('?')[0]}"
    route = next(
        route
        for route, _ in operations()
        if re.fullmatch(re.sub(r"\\\{\w+\\\}", "[^/]+", re.escape(route)), asked)
    )
    yield route
    yield from (f"{route}: query {name}" for name in request.url.params)
    yield from (f"{route}: header {name}" for name in request.headers)
    if request.headers.get("content-type") == "application/json":
        yield from (f"{route}: body {name}" for name in json.loads(request.content))


@contextmanager
def using_everything(server, tags):
    used = set()

    def record(response):
        if response.is_success:
            used.update(used_by(response.request))

    with hashroot.Client(server.url, server.installation.token) as client:
        client._api._http.event_hooks["response"].append(record)
        yield client
    assert sorted(set(offered(tags)) - used) == [], "hashroot.Client never sent these"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Every stateful key has a capacity warning to acknowledge."""
    issuers = [*QUICK, laid_out("stateful", XMSS, "classic-root", paced=False)]
    changes = {"HASHROOT_RATE_LIMITS": "false", "HASHROOT_LOW_CAPACITY_PERCENT": 100}
    with Installation(tmp_path_factory.mktemp("ca")).init(issuers).serve(env=changes) as server:
        yield server


@pytest.fixture
def client(served, tags):
    with using_everything(served, tags) as opened:
        yield opened


@pytest.fixture(autouse=True)
def _short_pages(monkeypatch):
    monkeypatch.setattr(results, "MAX_PAGE", 1)


def publish_crl(client, issuer, **options):
    """Waits its turn, should the timer be making one."""

    def attempt():
        try:
            return client.publish_crl(issuer, **options)
        except hashroot.HashrootError as error:
            if error.code != "crl_in_progress":
                raise

    return wait_for(attempt)


def test_every_tag_has_a_test_and_every_method_is_called():
    assert {tag for _, each in operations() for tag in each["tags"]} == TAGS_WITH_A_TEST
    methods = {name for name, _ in inspect.getmembers(hashroot.Client) if name[0] != "_"}
    called = set(re.findall(r"\b(?:client|second)\.(\w+)\(", Path(__file__).read_text()))
    assert methods - called == {"close"}


@covers("certificates", "inventory")
def test_certificates(client):
    old = client.issue(make_csr("stock.example.org"), root="classic-root", validity="2d")
    now = datetime.now(UTC)
    filters = {"q": "stock", "name": "*.org", "issuer": "ecdsa", "root": "classic-root"}
    filters |= {"profile": "server", "status": "valid", "requested_by": "admin", "expiring": "3d"}
    filters |= {"key_algorithm": "classical", "quantum_safe": False, "renewed": False}
    filters |= {"expires_after": now, "expires_before": now + timedelta(days=9)}
    assert [each.serial for each in client.certificates(**filters)] == [old.serial]
    assert client.inventory(**filters).count == 1
    for form in ("csv", "cdx.json"):
        assert old.serial.encode() in b"".join(client.export_inventory(form=form, **filters))
    plan = client.preview_revocations(reason="superseded", **filters)
    job = client.revoke_matching(reason="superseded", plan=plan, **filters)
    wait_for(lambda: client.job(job.id).status == "done")
    assert client.certificate_history(old.serial).revoked_by == "token:admin"

    csr = make_csr("all.example.test")
    options = {"profile": "client", "issuer": "ml-dsa", "root": "slh-dsa-root", "validity": "2d"}
    preview = client.preview(csr, **options)
    issued = client.issue(csr, **options, idempotency_key="one")
    for each in (preview, issued):
        assert (each.profile, each.issuer, each.root) == ("client", "ml-dsa", "slh-dsa-root")
        assert each.not_after < datetime.now(UTC) + timedelta(days=3)
    request = hashroot.CertificateRequest(csr=csr, **options)
    (other,) = client.issue_batch(iter([request]), idempotency_key="two")
    found = client.certificates(
        name="all.*",
        issuer="ml-dsa",
        profile="client",
        status="valid",
        expires_after=datetime.now(UTC),
        expires_before=datetime.now(UTC) + timedelta(days=3),
    )
    assert sorted(each.serial for each in found) == sorted([issued.serial, other.serial])
    assert client.certificate(issued.serial, root="xmss-root").root == "xmss-root"
    assert client.revoke(issued.serial, reason="superseded").revocation_reason == "superseded"


@covers("verify")
def test_verifying(client):
    issued = client.issue(make_csr("v.example.test"), root="classic-root")
    chain = [to_der(issued.certificate), *issued.chain]
    for name in ("ecdsa", "classic-root"):
        publish_crl(client, name)
    options = {
        "trust": client.issuer_certificate("classic-root", form="der"),
        "crls": [client.crl("ecdsa"), client.crl("classic-root")],
        "at": datetime.now(UTC),
        "hostname": "v.example.test",
        "purpose": "server",
        "max_depth": 1,
        "policies": "1.2.3",
        "require_explicit_policy": False,
        "inhibit_policy_mapping": True,
        "inhibit_any_policy": True,
        "permitted_names": "example.test",
        "excluded_names": ["other.example.test"],
        "strict": True,
    }
    report = client.verify(chain, **options)
    assert report.valid
    assert report.links[0].revocation == "good"
    for change in (
        {"trust": client.issuer_pem("xmss-root")},
        {"require_quantum_safe": True},
        {"require_explicit_policy": True},
        {"max_depth": 0},
        {"permitted_names": "example.org"},
        {"excluded_names": "example.test"},
    ):
        assert not client.verify(chain, **options | change), change
    (report,) = client.verify_batch(
        [hashroot.VerifyRequest(chain=[issued.certificate, *issued.chain])]
    )
    assert report.valid


@covers("issuers", "jobs")
def test_issuers(client):
    limits = {
        "validity": "1y",
        "path_length": 0,
        "permitted_names": "example.test",
        "excluded_names": ["secret.example.test"],
        "policies": "2.999",
    }
    made = client.create_issuer(
        "hybrid",
        algorithm="ECDSA-P256",
        alt_algorithm="ML-DSA-44",
        parent="classic-root",
        subject="CN=Hybrid",
        key_store="files",
        responder_key_store="files",
        **limits,
    )
    assert (made.alt_algorithm, made.subject) == ("ML-DSA-44", "CN=Hybrid")
    crossed = client.cross_certify("hybrid", parent="slh-dsa-root", **limits)
    for pem in (made.certificate, crossed.certificate):
        names = parse(pem).extensions.get_extension_for_class(x509.NameConstraints).value
        assert x509.DNSName("example.test") in names.permitted_subtrees
        assert names.excluded_subtrees[0] == x509.DNSName("secret.example.test")
    assert client.set_crl_shards("hybrid", 2).crl_shards.count == 2
    assert client.set_crl_shards("hybrid", None).crl_shards.published == [2]
    assert sorted(client.issuer("hybrid").roots) == ["classic-root", "slh-dsa-root"]

    job = client.submit_issuer(
        "slow", algorithm=XMSS, parent="classic-root", paced=False, crl_reserve=99
    )
    wait_for(lambda: client.job(job.id).status == "done")
    state = client.issuer("slow").state
    assert (state.paced, state.crl_reserve) == (False, 99)

    assert client.revoke_serial("hybrid", "0abc", reason="superseded").issuer == "hybrid"
    crl = publish_crl(client, "hybrid", validity="30d")
    assert crl.next_update > datetime.now(UTC) + timedelta(days=29)
    (entry,) = x509.load_der_x509_crl(client.crl("hybrid"))
    assert entry.serial_number == 0xABC

    assert job.id in [each.id for each in client.jobs()]

    limits = {"permitted_names": "a.test", "excluded_names": "b.a.test", "policies": "1.2.3"}
    limits |= {"path_length": 0, "validity": "1y", "paced": True, "crl_reserve": 9}
    keys = {"algorithm": "ECDSA-P256", "alt_algorithm": "ML-DSA-44", "key_store": "files"}
    keys |= {"responder_key_store": "files", "subject": "CN=Planned", "parent": "classic-root"}
    planned = client.preview_issuer("planned", **limits, **keys)
    assert (planned.subject, planned.permitted_names) == ("CN=Planned", ["dns:a.test"])

    terms = {"successor": "next", "algorithm": "ECDSA-P384", "subject": "CN=Next"}
    terms |= {"validity": "200d", "key_store": "files", "force": False}
    assert "as CN=Next" in client.preview_rotation("hybrid", **terms).steps[0]
    successor = client.rotate_issuer("hybrid", **terms).successor
    assert (successor.algorithm, successor.subject) == ("ECDSA-P384", "CN=Next")
    assert {"xmss-root", "hybrid", "slow", "next"} <= {each.name for each in client.issuers()}


@covers("stateful keys")
def test_stateful_keys(client):
    leaves = [client.issue(make_csr("k.example.test"), issuer="stateful") for _ in range(2)]
    publish_crl(client, "stateful")
    indexes = [each.index for each in client.key_ledger("stateful")]
    assert len(indexes) > 2
    assert indexes == list(reversed(range(len(indexes))))
    crl = client.crl("stateful")
    audit = client.audit_key(
        "stateful", files=[leaves[0].certificate, crl, client.issuer_pem("ecdsa")]
    )
    assert audit
    assert audit.ignored == 1
    client.create_signing_key("audited", algorithm="HSS-SHA256_H5_W4", issuer="ecdsa")
    cms, raw = (client.sign_digest(bytes(32), key="audited", format=f) for f in ("cms", "raw"))
    shown = [cms.signature, (raw.signature, bytes(32)), (raw.signature, bytes(48))]
    assert client.audit_key("audited", signatures=shown).ignored == 1

    assert client.key_status("stateful").warnings
    assert not client.acknowledge_key("stateful").warnings
    assert "a drill" in client.freeze_key("stateful", reason="a drill").frozen_reason
    assert not client.recover_key("stateful", trust_witness=True, crls=crl, dry_run=True).recovered
    assert client.key_status("stateful").status == "frozen"
    shown = client.recover_key("stateful", index=100, dry_run=True).confirmation
    assert client.recover_key("stateful", index=100, confirmation=shown).next_index == 100
    assert client.lock_key("audited").locked


@covers("signing")
def test_signing(client, openssl, tmp_path, monkeypatch):
    terms = {"issuer": "ecdsa", "root": "classic-root", "profile": "code-signing", "validity": "1y"}
    fields = {"algorithm": "ECDSA-P256", "subject": "CN=Old devices", "formats": "cms", **terms}
    fields["key_store"] = "files"
    assert client.create_signing_key("old", **fields).formats == ["cms"]
    job = client.submit_signing_key("new", algorithm="ML-DSA-44", outside_ca=True)
    assert wait_for(lambda: client.job(job.id).result)["status"] == "pending"
    own = ("-keyout", tmp_path / "ca.key", "-out", tmp_path / "ca.pem", "-subj", "/CN=Outside")
    openssl("req", "-x509", "-newkey", "ed25519", "-noenc", *own)
    outside = (
        "-CA",
        tmp_path / "ca.pem",
        "-CAkey",
        tmp_path / "ca.key",
        "-copy_extensions",
        "copy",
    )
    leaf = openssl("x509", "-req", *outside, input=client.signing_key_csr("new").encode()).stdout
    assert client.import_signing_certificate("new", leaf).status == "active"
    assert client.renew_signing_key("new", **terms).issuer == "ecdsa"
    assert client.signing_public_key("new").decode() == client.signing_key("new").public_key

    (image := tmp_path / "image").write_bytes(b"firmware")
    options = {"key": ["old", "new"], "label": "1.0", "idempotency_key": "build-1"}
    signed = client.sign(image, **options, attached_to=tmp_path / "attached")
    assert client.sign(b"firmware", **options) == signed
    assert client.verify_signature(None, (tmp_path / "attached").read_bytes())
    options = {"chain": client.issuer_pem("ecdsa"), "at": datetime.now(UTC), "strict": True}
    assert client.verify_signature(image, signed.signature, require_all_signers=True, **options)
    assert not client.verify_signature(b"another", signed.signature)
    monkeypatch.setattr(signing, "MAX_PAGE", 1)
    assert [each.key for each in client.signatures(image, label="1.0")] == ["new", "old"]
    (found,) = client.signatures(digest=signed.signers[0].digest, key="old")
    assert client.signature(found.id) == signed.signers[0]

    assert client.change_signing_key("old", require_approval=True).require_approval
    assert client.rotate_signing_key(
        "old", successor="old-2", algorithm="ECDSA-P384", key_store="files"
    ).successor
    assert client.revoke_signing_key("old", reason="superseded").status == "revoked"
    assert {"old", "old-2", "new"} <= {each.name for each in client.signing_keys()}


@covers("nodes")
def test_nodes(client, served):
    (node,) = client.nodes()
    assert list(client.key_stores()) == []
    assert (node.status, "stateful" in node.can_sign) == ("live", True)
    with pytest.raises(hashroot.ConflictError, match="is running"):
        client.remove_node(node.id)
    with closing(Database.of(served.installation.settings)) as database, database.write() as change:
        (live,) = (each for each in signers.all_signers(change) if each.serving)
        signers.beat(change, signers.Heartbeat("gone", "gone", "gone", True, True, live.report))
    client.remove_node("gone")
    assert [each.id for each in client.nodes()] == [node.id]


@covers("profiles")
def test_profiles(client):
    tried = {"name": "tried", "extended_key_usages": ["clientAuth"]}
    assert client.try_profile(tried, make_csr("tried.example.test")).usages == ["clientAuth"]
    fields = {
        "description": "Devices",
        "extended_key_usages": ["clientAuth"],
        "acme": False,
        "policies": ["1.2.3"],
        "validity": "7d",
        "max_validity": "30d",
        "name_types": ["dns"],
        "allow_wildcards": False,
        "allow_underscores": True,
        "keep_subject_order": True,
        "common_name_as_host": True,
        "permitted_names": ["dns:example.test"],
        "excluded_names": ["dns:secret.example.test"],
        "subject": "O=Example",
        "copy_subject_fields": ["OU"],
        "free_common_name": False,
        "key_algorithms": ["classical"],
        "preferred_key_algorithm": "ECDSA-P384",
        "issuers": ["falcon"],
        "defaults": {"classical": {"issuer": "ecdsa", "root": "classic-root"}},
        "key_usages": ["digitalSignature"],
        "never_expires": True,
        "spiffe": False,
        "copy_whole_subject": False,
        "omit_common_name": True,
        "extensions": [{"oid": "2.999.1", "critical": False, "der": None, "text": "a"}],
        "copy_extensions": ["2.999.2"],
        "required_fields": ["OU"],
        "reenroll": True,
        "factory_identities": [
            {"manufacturer": None, "profile": "factory", "names": ["{serialNumber}.example.test"]}
        ],
    }
    stored = client.put_profile("devices", **fields)
    assert stored.model_dump(mode="json") == {"name": "devices", **fields}
    assert client.put_profile(**client.profile("devices").model_dump()) == stored
    assert stored in client.profiles()
    client.delete_profile("devices")
    assert stored not in client.profiles()


@covers("EST and CMP")
def test_manufacturers_and_cmp_bindings(client):
    maker = Maker()
    chain = {
        "roots": pem_of(maker.root.certificate),
        "intermediates": pem_of(maker.issuer.certificate),
    }
    made = client.put_manufacturer(
        "acme", crls=maker.crls(), policies="2.999", description="Acme", **chain
    )
    assert (made.crls, made.policies) == (2, ["2.999"])
    newer = client.add_manufacturer_crls("acme", maker.crls(number=2, days=60))
    assert newer.crls_until > made.crls_until
    assert [*client.manufacturers()] == [client.manufacturer("acme")]
    client.delete_manufacturer("acme")
    assert not [*client.manufacturers()]

    limits = {"profiles": "client", "lifetime": "1d", "max_certificates": 1, "description": "A"}
    ids = {client.create_cmp_binding(names="a.test", **limits).id for _ in range(3)}
    assert {each.id for each in client.cmp_bindings()} == ids
    assert client.revoke_cmp_binding(ids.pop()).revoked_at


def test_the_defaults_in_signatures_are_the_servers():
    """The client always sends its flags, so one that differed would change what is meant."""
    schemas = surface.openapi()["components"]["schemas"].values()
    defaults = {
        (name, field["default"])
        for schema in schemas
        for name, field in schema.get("properties", {}).items()
        if isinstance(field.get("default"), bool)
    }
    flags = {
        (each.name, each.default)
        for _, method in inspect.getmembers(hashroot.Client, inspect.isfunction)
        for each in inspect.signature(method).parameters.values()
        if isinstance(each.default, bool)
    }
    assert ("paced", True) in flags & defaults
    assert {(name, not default) for name, default in flags} & defaults == set()


@covers("ACME")
def test_acme(client, served):
    binding = client.create_acme_binding(
        description="Web",
        names="example.test",
        profiles="server",
        preauthorized=True,
        max_accounts=2,
    )
    assert (binding.names, binding.profiles) == (["dns:example.test"], ["server"])
    unused = client.create_acme_binding()
    assert {each.id for each in client.acme_bindings()} == {binding.id, unused.id}
    for _ in range(2):
        acme.Client(served).register(dict(binding))
    first, _ = client.acme_accounts(q=binding.id)
    assert client.revoke_acme_account(first.id).status == "revoked"
    assert client.revoke_acme_binding(binding.id).revoked_at

    issued = client.issue(make_csr("early.example.test"), root="classic-root")
    start = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    renewal = client.renew_early(
        serials=issued.serial,
        name="early.*",
        issuer="ecdsa",
        profile="server",
        start=start,
        within="2h",
        explanation_url="https://example.test/why",
    )
    assert (renewal.certificates, renewal.left_out, renewal.start) == (0, 1, start)
    assert renewal.end == start + timedelta(hours=2)


@covers("migrations")
def test_migrations(client):
    route = {"classical": {"issuer": "ecdsa", "root": "classic-root"}}
    client.put_profile("fleet", extended_key_usages="serverAuth", acme=True, defaults=route)
    names = ["1.fleet.example.test", "2.fleet.example.test"]
    for name in names:
        client.issue(make_csr(name), profile="fleet")
    options = {
        "source": "ecdsa",
        "target": "ml-dsa",
        "root": "slh-dsa-root",
        "key_algorithm": "ML-DSA-44",
        "share": 50,
        "within": "2d",
    }
    assert client.preview_migration("fleet", **options).phase == "preview"
    started = client.start_migration("fleet", **options)
    assert started.destination == "ml-dsa under slh-dsa-root, with ML-DSA-44 keys"
    assert client.widen_migration("fleet", share=100, within="1d").share == 100
    assert client.migration("fleet", exact=True).counts.stuck == 2
    assert sorted(each.names[0] for each in client.stuck_holders("fleet")) == names
    assert client.pause_migration("fleet").phase == "paused"
    assert client.roll_back_migration("fleet", within="1h").phase == "rolling_back"
    assert client.resume_migration("fleet", within="1h").phase == "running"
    assert client.finish_migration("fleet", force=True).phase == "finished"
    assert [each.profile for each in client.migrations()] == ["fleet"]


@covers("planning")
def test_planning(client, served):
    scenario = {
        "names": ["a.example.test"],
        "profile": "server",
        "mutual": True,
        "key_exchange": "X25519",
        "stapling": True,
        "cached_intermediates": False,
        "window": 4,
        "mss": 1200,
        "rtt_ms": 20,
        "bandwidth_mbps": 1.5,
        "rate": 7,
        "ca_rate": 2,
        "clients": ["pyopenssl"],
    }
    chain = {"algorithms": ["ML-DSA-65", "ML-DSA-44"], "issuers": ["root"]}
    plan, expected = client.plan(**chain, **scenario), served.post("plan", 200, **chain, **scenario)
    assert plan.handshake.model_dump()["flights"] == expected["handshake"]["flights"]
    ranking = client.rank(
        max_bytes=200_000,
        security_level=3,
        hash_based_root=True,
        stateless=True,
        standard_only=True,
        depth=3,
        order="time",
        limit=2,
        **scenario,
    )
    assert [each.algorithms[0][:7] for each in ranking.chains] == ["SLH-DSA"] * 2


@pytest.mark.slow
@covers("access")
def test_access(blank, tags):
    blank.init([laid_out("root", "ECDSA-P256")])
    token = blank.json("token", "create", "second", "--role", "admin")["token"]
    with (
        blank.serve(env={"HASHROOT_TWO_PERSON_RULE": "true"}) as server,
        using_everything(server, tags) as client,
        hashroot.Client(server.url, token) as second,
    ):
        scope = {"role": "requester", "names": ["example.test"], "profiles": ["client"]}
        scope["signing_keys"] = []
        invitation = client.create_user("dana", **scope)
        assert client.invite_user("dana").link != invitation.link
        assert "sign-in link" in client.preview_user_change("dana", role="auditor")[0]
        changed = client.change_user("dana", **scope | {"names": "example.org"})
        assert changed.names == ["dns:example.org"]
        assert "dana" in [each.name for each in client.users()]
        assert client.link_user("dana", "admin").linked == ["admin"]
        client.remove_user("dana")
        assert "dana" not in [each.name for each in client.users()]

        with Provider() as provider:
            client.put_workload(
                "pods",
                issuer=provider.url,
                audience="hashroot",
                claims={"team": "shop"},
                names="{sub}.example.test",
                profiles="client",
                signing_keys=[],
                validity="2h",
                roots=client.issuer_pem("root"),
            )
        assert list(client.workloads()) == [client.workload("pods")]
        client.delete_workload("pods")

        made = client.create_token("build", **scope, lifetime="1d")
        assert made.expires_at - made.created_at == timedelta(days=1)
        with hashroot.Client(server.url, made.token) as requester:
            with pytest.raises(hashroot.ForbiddenError):
                next(requester.export_audit())
            client.revoke_token("build")
            with pytest.raises(hashroot.UnauthenticatedError):
                requester.profile("client")
        assert [each.name for each in client.tokens() if each.revoked_at] == ["build"]

        for name in ("wanted", "unwanted"):
            with pytest.raises(hashroot.ConflictError, match="second person"):
                second.create_user(name, role="admin")
        asked = {each.target: each.id for each in client.approvals()}
        assert client.approve(asked["wanted"]).status == "approved"
        assert client.reject(asked["unwanted"]).status == "rejected"
        assert second.create_user("wanted", role="admin").role == "admin"
        with pytest.raises(hashroot.ConflictError, match="second person"):
            client.invite_user("wanted")
        invite = second.approve(next(client.approvals()).id)
        assert "welcome" in client.carry_out(invite.id).result["link"]
        assert client.report_stolen_token("second").made == client.token_activity("second").made


@covers("audit")
def test_the_audit_trail(client, served):
    now = datetime.now(UTC)
    usual = {"kind": "leaves", "created_at": now, "earliest": now, "latest": now, "sha256": ""}
    with closing(Database.of(served.installation.settings)) as database, database.write() as db:
        for name in "ab":
            archives.add(db, archives.Archive(name=name, records=1, size=1, **usual))
    assert [each.name for each in client.archives(kind="leaves")] == ["b", "a"]

    since = datetime.now(UTC) - timedelta(hours=1)
    client.create_token("audited", role="auditor")
    client.revoke_token("audited")
    revoked, _ = client.audit_entries(action="token.", target="audited", since=since)
    assert revoked.action == "token.revoke"
    assert next(client.audit_entries(actor=revoked.actor)).actor == revoked.actor

    lines = b"".join(client.export_audit()).splitlines()
    assert revoked.id in [json.loads(line)["id"] for line in lines]
    rows = csv.DictReader(b"".join(client.export_audit(form="csv")).decode().splitlines())
    assert str(revoked.id) in [row["id"] for row in rows]

    only = {"actor": revoked.actor, "action": "token.revoke", "target": "audited", "since": since}
    assert json.loads(b"".join(client.export_audit(**only)))["id"] == revoked.id

    checkpoint = client.audit_checkpoint()
    saved = checkpoint.model_dump_json()
    assert client.verify_audit(checkpoints=[checkpoint, saved, saved.encode()])
    assert not client.verify_audit(checkpoints=checkpoint.model_copy(update={"hash": "0" * 64}))
    assert ("xmss-root", "ecdsa") in [
        (each.parent, each.issuer) for each in client.overview().edges
    ]


@covers("trust", "revocation", "health")
def test_what_needs_no_token(client):
    roots = {name: client.issuer_pem(name) for name in ("xmss-root", "classic-root")}
    assert all(pem in client.trust_bundle().decode() for pem in roots.values())
    safe = json.loads(client.trust_bundle(form="json", roots=iter(roots), quantum_safe=True))
    assert [each["name"] for each in safe["roots"]] == ["xmss-root"]

    issued = client.issue(make_csr("status.example.test"), root="classic-root")
    issuer = parse(issued.chain[0])
    der = client.issuer_certificate("ecdsa", form="der", root="classic-root")
    assert der == issuer.public_bytes(Encoding.DER)
    builder = ocsp.OCSPRequestBuilder()
    request = builder.add_certificate(parse(issued.certificate), issuer, hashes.SHA256()).build()
    for method in ("POST", "GET"):
        response = client.ocsp(request.public_bytes(Encoding.DER), method=method)
        assert ocsp.load_der_ocsp_response(response).certificate_status.name == "GOOD"
    publish_crl(client, "ecdsa")
    assert x509.load_der_x509_crl(client.crl("ecdsa")).issuer == issuer.subject
    client.create_issuer("divided", algorithm="ECDSA-P256", parent="classic-root")
    client.set_crl_shards("divided", 2)
    assert client.crl("divided", shard="1-of-2") != client.crl("divided", shard="2-of-2")
    assert client.chain_crls("ecdsa", root="classic-root").count("BEGIN X509 CRL") == 2

    client.check_alive()
    client.check_ready()
    assert "hashroot_certificates_issued" in client.metrics()


@covers("concerns")
def test_concerns(client):
    first, *_ = (each for each in client.concerns() if each.code == "key_low")
    assert client.dismiss_concern(first.id, reason="known").dismissal.reason == "known"
    assert [each.id for each in client.overview().dismissed] == [first.id]
    client.reopen_concern(first.id)
    assert first in client.overview().concerns


@covers("renewal")
def test_renewal(client):
    done = client.renew_issuer("ecdsa", parent="classic-root", validity="6y")
    assert [each.parent for each in done.renewed] == ["classic-root"]
    client.set_auto_renewal(enabled=False)
    assert client.auto_renewal() is False
