"""Makes a small CA with some of everything in it, and keeps each form in which it is stored.

Its keys and secrets are public. Whatever must outlast the tests is valid for a hundred years.
"""

import getpass
import gzip
import json
import re
import shutil
import socket
from datetime import timedelta
from pathlib import Path

from hashroot import clock
from tests.compatibility import dumps
from tests.support import CHECKOUT
from tests.support.console import PASSWORD, Visitor
from tests.support.installation import Installation, wait_for
from tests.support.material import make_csr

_HIERARCHY = """\
version = 1

[[issuers]]
name = "xmss-root"
algorithm = "XMSS-SHA2_10_256"
validity = "100y"

[[issuers]]
name = "slh-dsa-root"
algorithm = "SLH-DSA-SHA2-128s"
validity = "100y"

[[issuers]]
name = "ecdsa"
algorithm = "ECDSA-P256"
parents = ["xmss-root"]
validity = "100y"

[[issuers]]
name = "ml-dsa"
algorithm = "ML-DSA-44"
parents = ["xmss-root"]
validity = "100y"

[[issuers]]
name = "falcon"
algorithm = "Falcon-512"
parents = ["xmss-root"]
validity = "100y"

[[issuers]]
name = "xmssmt"
algorithm = "XMSSMT-SHA2_20/4_256"
parents = ["slh-dsa-root"]
validity = "100y"

[[issuers]]
name = "hybrid"
algorithm = "Ed25519"
alt_algorithm = "HSS-SHA256_H5_W8_H5_W8"
parents = ["xmss-root"]
validity = "100y"
paced = false

[[profiles]]
name = "device"
extended_key_usages = ["clientAuth"]
validity = "50y"
permitted_names = ["example.test"]
"""
_SIGNING = ("ecdsa", "ml-dsa-2", "falcon", "xmssmt", "hybrid")
_OPERATOR = "sample-operator"
_AGE = timedelta(days=32)  # so that retention finds something to move
IMAGE = b"a sample image"
BULK = ("--profile", "device", "--issuer", "ecdsa", "--key-algorithm", "ECDSA-P256")


def record(folder, scratch, database_url):
    """The CA on PostgreSQL is unsealed by shares, and the other by a passphrase."""
    folder.mkdir(parents=True)
    (folder / "hierarchy.toml").write_text(_HIERARCHY)
    ca = Installation(scratch, database_url)
    ca.environment |= {
        "LOGNAME": _OPERATOR,
        "PYTHONPATH": str(Path(__file__).with_name("anonymous")),
        "SECONDS_AHEAD": str(-_AGE.total_seconds()),
    }
    ca.init(None, "--hierarchy", folder / "hierarchy.toml", "--organization", "Hashroot test keys")
    archived = _archive(ca, folder / "archives")
    with ca.serve() as server:
        facts = _use(server, folder) | _use_for_devices(server, folder) | {"archived": archived}
    if database_url:
        shares = ca.json("passphrase", "split", "--shares", 3, "--threshold", 2)["shares"]
        ca.environment["HASHROOT_PASSPHRASE"] = "\n".join(shares[1:])
    facts["passphrase"] = ca.environment["HASHROOT_PASSPHRASE"]
    ca.run("backup", folder / "ca.backup")
    (folder / "database.sql").write_text(dumps.dump(ca))
    shutil.copytree(ca.keys_dir, folder / "ca_keys")
    shutil.copy(ca.directory / "hashroot.toml", folder)
    facts["made_at"] = clock.format_time(clock.now())
    (folder / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
    _require_anonymous(folder, scratch.parent)


def _post(server, path, **body):
    answer = server.api.post(f"/api/v1/{path}", json=body)
    assert answer.is_success, answer.text
    return answer


def _archive(ca, folder):
    """Moves the clock to the present, and returns the serial of a leaf that is then archived."""
    options = ("--profile", "device", "--issuer", "xmssmt", "--out", ca.directory / "brief")
    brief = ca.json("issue", "brief.example.test", "--validity", "1d", *options)
    ca.run("issue", "lasting.example.test", *options)
    ca.run("audit", "checkpoint")
    ca.environment["SECONDS_AHEAD"] = "0"
    for issuer in ("xmss-root", "xmssmt", "hybrid"):
        ca.run("crl", "publish", issuer)
    folder.mkdir()
    retention = {"DIRECTORY": folder, "LEAVES_AFTER": "30d", "AUDIT_AFTER": "30d"}
    moved = ca.json(
        "archive", "run", env={f"HASHROOT_RETENTION__{k}": v for k, v in retention.items()}
    )
    assert len(moved["files"]) == 2
    return brief["serial"]


def _use_for_devices(server, folder):
    ca, image = server.installation, server.installation.directory / "image"
    image.write_bytes(IMAGE)
    key = ("firmware", "--issuer", "ecdsa", "--algorithm", "HSS-SHA256_H10_W4", "--validity", "50y")
    ca.run("signing-key", "create", *key)
    ca.run("sign", image, "--key", "firmware", "--out", folder / "image.sig")

    wait_for(
        lambda: server.api.put("/api/v1/issuers/falcon/crl/shards", json={"count": 2}).is_success
    )
    sharded = server.issue(make_csr("sharded.example.test"), issuer="falcon", profile="device")
    _post(server, f"certificates/{sharded['serial']}/revoke")
    server.publish_crl("falcon")

    (folder / "devices.csv").write_text("DNS\nbulk.example.test\n")
    ca.run("issue", "--csv", folder / "devices.csv", *BULK, "--out", folder / "bulk")
    return {"sharded": sharded["serial"]}


def _use(server, folder):
    ca = server.installation
    link = server.post("users", name="auditor", role="auditor")["link"]
    assert Visitor(server).accept(link).status_code == 303
    token = server.post("tokens", name="lasting", role="admin", lifetime="100y")["token"]

    binding = server.post("acme/bindings", names=["example.test"], preauthorized=True)
    ca.run(
        *("enroll", "www.example.test", "--key-algorithm", "ECDSA-P256"),
        *("--server", server.url, "--out", folder / "enrolled"),
        env={"HASHROOT_EAB_ID": binding["id"], "HASHROOT_EAB_KEY": binding["hmac_key"]},
    )
    moving = {"source": "ecdsa", "target": "ml-dsa", "key_algorithm": "ML-DSA-44", "share": 100}
    _post(server, "migrations", profile="server", **moving)

    def leaf(issuer):
        issued = server.issue(make_csr(f"{issuer}.example.test"), issuer=issuer, profile="device")
        return issued["serial"]

    before_rotation, revoked = leaf("ml-dsa"), leaf("xmssmt")
    _post(server, "issuers/ml-dsa/rotate", successor="ml-dsa-2", validity="100y")
    valid = [before_rotation, *map(leaf, _SIGNING)]
    _post(server, f"certificates/{revoked}/revoke", reason="keyCompromise")
    _post(server, "issuers/xmssmt/crl")
    (folder / "checkpoint.json").write_text(_post(server, "audit/checkpoint").text)
    issuers = server.get("issuers")["items"]
    return {
        "token": token,
        "user": {"name": "auditor", "password": PASSWORD},
        "binding": {name: binding[name] for name in ("id", "hmac_key")},
        "signing": _SIGNING,
        "stateful": [each["name"] for each in issuers if each["state"]],
        "roots": server.anonymous.get("/trust/bundle.pem").text,
        "valid": valid,
        "revoked": {"serial": revoked, "issuer": "xmssmt"},
        "renews_as": {"issuer": "ml-dsa-2", "key_algorithm": "ML-DSA-44"},
    }


def _require_anonymous(folder, scratch):
    """The backup is encrypted, but holds only what the dump and the key files do."""
    ours = [re.escape(str(path)) for path in (scratch, CHECKOUT)]
    ours.append(re.escape(f"local:{getpass.getuser()}"))
    if (host := socket.gethostname()) != "localhost":
        ours.append(rf"(?<![\w+/-]){re.escape(host)}(?![\w+/-])")
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix not in (".backup", ".tree", ".crl", ".sig"):
            content = path.read_bytes()
            text = gzip.decompress(content) if path.suffix == ".gz" else content
            found = re.search("|".join(ours), text.decode())
            assert not found, f"{path.name} names this machine: {found[0]}"
