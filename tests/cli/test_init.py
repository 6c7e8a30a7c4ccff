import signal
import subprocess
from datetime import timedelta

import pytest

from tests.support import CHECKOUT
from tests.support.installation import HASHROOT, Installation, free_port, laid_out, wait_for
from tests.support.material import parse

SMALL = (laid_out("root", "Ed25519"), laid_out("ecdsa", "ECDSA-P256", "root"))


def contents(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.slow
def test_make_run_builds_and_serves_the_default_hierarchy(blank, openssl, pkilint, tmp_path):
    environment = blank.environment_with({"HASHROOT_PASSPHRASE": None})
    environment["PATH"] = f"{HASHROOT.parent}:{environment['PATH']}"
    command = [CHECKOUT / "scripts/run.sh", "--port", "0", "--http-port", "0"]
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            said = ""
            while "Hashroot is serving" not in said:
                said += process.stdout.readline() or pytest.fail(said)
            for name in ("passphrase", "admin-token"):
                secret = blank.directory / "secrets" / name
                assert str(secret) in said
                assert secret.read_text().strip() not in said
                assert secret.stat().st_mode & 0o777 == 0o600
            blank.environment = environment | {
                "HASHROOT_URL": said.split()[-1],
                "HASHROOT_TOKEN": secret.read_text(),
                "HASHROOT_CA_FILE": str(blank.directory / "data/tls/root.pem"),
            }
            issuers = {each["name"]: each for each in blank.json("issuer", "list")["items"]}
            out = tmp_path / "out"
            options = ("--key-algorithm", "Dilithium3", "--root", "slh-dsa-root", "--out", out)
            blank.run("issue", "www.example.com", *options)
        finally:
            process.terminate()

    both = ["xmss-root", "slh-dsa-root"]
    assert {name: (each["algorithm"], each["roots"]) for name, each in issuers.items()} == {
        "xmss-root": ("XMSS-SHA2_16_256", ["xmss-root"]),
        "slh-dsa-root": ("SLH-DSA-SHA2-128s", ["slh-dsa-root"]),
        "classic-root": ("ECDSA-P384", ["classic-root"]),
        "ecdsa": ("ECDSA-P256", [*both, "classic-root"]),
        "ml-dsa": ("ML-DSA-65", both),
        "falcon": ("Falcon-512", both),
    }

    def terms(name):
        parsed = [
            (parse(c["certificate"]), c["path_length"]) for c in issuers[name]["certificates"]
        ]
        year = timedelta(days=365)
        return [((c.not_valid_after_utc - c.not_valid_before_utc) // year, n) for c, n in parsed]

    assert terms("xmss-root") == [(20, None)]
    assert terms("ml-dsa") == [(5, None), (5, None)]
    assert terms("ecdsa") == [(2, 0), (2, 0), (5, None)]
    chain = ("-untrusted", out / "fullchain.pem", out / "cert.pem")
    openssl("verify", "-x509_strict", "-purpose", "sslserver", "-CAfile", out / "root.pem", *chain)
    public = openssl("pkey", "-in", out / "key.pem", "-pubout").stdout
    assert public == openssl("x509", "-in", out / "cert.pem", "-noout", "-pubkey").stdout


def test_a_second_init_changes_nothing(blank_on_each_database, tmp_path):
    ca = blank_on_each_database.init(SMALL)
    before = contents(ca.keys_dir)
    assert "already exists" in ca.run("init", status=1).stderr

    elsewhere = f"sqlite:///{tmp_path}/other.db"
    refused = ca.run("init", status=1, env={"HASHROOT_DATABASE_URL": elsewhere})
    assert "holds its keys" in refused.stderr
    if ca.database_url:
        assert (
            "already exists" in Installation(tmp_path, ca.database_url).run("init", status=1).stderr
        )
    assert contents(ca.keys_dir) == before


def test_an_interrupted_init_is_finished_by_the_next(blank):
    slow = (*SMALL, laid_out("slow", "XMSS-SHAKE256_10_256", "root"))
    command = [HASHROOT, "init", "--hierarchy", blank.hierarchy_file(slow)]
    with subprocess.Popen(command, env=blank.environment, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(blank.keys_dir.glob("ecdsa.*.key")))
        process.send_signal(signal.SIGINT)
    assert "did not finish" in blank.run("issuer", "list", status=1).stderr
    (root_key,) = blank.keys_dir.glob("root.*.key")

    blank.init(slow)
    assert [each["status"] for each in blank.json("issuer", "list")["items"]] == ["active"] * 3
    assert list(blank.keys_dir.glob("root.*.key")) == [root_key]


@pytest.mark.parametrize(
    ("environment", "status", "cause"),
    [
        ({"HASHROOT_PASSPHRASE": None}, 2, "passphrase is needed"),
        ({"HASHROOT_PASSPHRASE": None, "HASHROOT_PASSPHRASE_FILE": "/absent"}, 2, "/absent"),
        ({"HASHROOT_DATABASE_URL": "mysql://127.0.0.1/x"}, 2, "postgresql://"),
        ({"HASHROOT_PUBLIC_HTTP_URL": "https://ca.example.com"}, 2, "plain http"),
    ],
)
def test_a_refused_init_leaves_nothing(blank, environment, status, cause):
    assert cause in blank.run("init", status=status, env=environment).stderr
    assert not blank.directory.exists()


@pytest.mark.parametrize("command", [("init",), ("serve",), ("issuer", "list")], ids=" ".join)
def test_an_unreachable_database_is_named_without_its_password(blank, command):
    url = f"postgresql://user:hunter2@127.0.0.1:{free_port()}/ca"
    said = blank.run(*command, status=1, env={"HASHROOT_DATABASE_URL": url}).stderr
    assert "cannot use the database" in said
    assert "refused" in said
    assert "hunter2" not in said


def test_bad_settings_and_hierarchies_are_named(blank):
    orphan = blank.hierarchy_file([laid_out("child", "Ed25519", "absent")])
    assert "its parent absent" in blank.run("init", "--hierarchy", orphan, status=2).stderr
    misspelt = blank.hierarchy_file([laid_out("root", "ML-DSA-66")])
    assert "ML-DSA-65" in blank.run("init", "--hierarchy", misspelt, status=2).stderr
    (blank.directory / "hashroot.toml").write_text('pubic_url = "https://ca.example.com"')
    assert "pubic_url: is not a known field" in blank.run("init", status=2).stderr
