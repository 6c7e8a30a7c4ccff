"""`hashroot issue` for many devices, as a factory runs it."""

import csv
import fcntl
import shutil
import signal
import subprocess

import pytest

from hashroot.pkix.certificate import read_certificates
from hashroot.pkix.private_keys import read_private_key
from tests.support.installation import HASHROOT, laid_out, wait_for
from tests.support.material import make_csr


@pytest.fixture
def sheet(tmp_path):
    """Writes the CSV, and gives the command for it."""

    def write(*rows):
        (tmp_path / "devices.csv").write_text("\n".join(rows))
        return "issue", "--csv", tmp_path / "devices.csv", "--out", tmp_path / "out"

    return write


def states(result):
    return [(each["error"] or {}).get("code", each["status"]) for each in result["devices"]]


def leaf(folder, password=None):
    """The certificate, which must be that of the key beside it."""
    (found,) = read_certificates((folder / "cert.pem").read_bytes())
    key = read_private_key((folder / "key.pem").read_bytes(), password)
    assert key.public_key.spki == found.public_key.spki
    return found


def test_factory_identities_with_a_row_to_mend(ca, sheet, tmp_path, lot, issued_for):
    options, out = ("--profile", "factory", "--subject", "O=Example"), tmp_path / "out"
    top = "\ufeffLot 7;", ";", "SERIAL NUMBER;Hardware Type", f"{lot}-1;1.2.3"
    first = ca.run(*sheet(*top, "1,23E+11;1.2.3"), *options, status=1)
    assert "row 5 (1,23E+11): column serialNumber" in first.stderr
    assert "Devices: 2 of 2" in first.stderr
    with (out / "hashroot-report.csv").open(encoding="utf-8-sig") as file:
        rows = [(each["status"], each["code"]) for each in csv.DictReader(file)]
    assert rows == [("issued", ""), ("failed", "spreadsheet_damage")]

    again = ca.json(*sheet(*top, f"{lot}-2;1.2.3"), *options)
    assert (states(again), again["issued"]) == (["already_issued", "issued"], 1)
    assert len(issued_for(lot)) == 2
    shown = ca.json("certificate", "show", leaf(out / f"{lot}-1").serial)
    assert shown["names"] == [f"hardware:1.2.3:{lot}-1"]
    assert shown["subject"].endswith(f"={lot}-1,O=Example")
    assert (out / f"{lot}-1/key.pem").stat().st_mode & 0o777 == 0o600


def test_smart_cards_and_a_refusal_by_the_ca(remote, sheet, tmp_path, lot):
    command = *sheet("id,CN,UPN", f"a,Ann,{lot}@example.com", "b,Bob,"), "--profile", "smart-card"
    assert states(remote.json(*command, status=1)) == ["issued", "missing_field"]
    assert not (tmp_path / "out/b/key.pem").exists()
    waiting = (tmp_path / "out/b/pending-key.pem").read_bytes()
    sheet("id,CN,UPN", f"b,Bob,{lot}b@example.com")
    assert states(remote.json(*command)) == ["issued"]
    assert (tmp_path / "out/b/key.pem").read_bytes() == waiting


def test_a_folder_of_csrs(ca, tmp_path, lot, issued_for):
    folder = tmp_path / "requests"
    folder.mkdir()
    good = make_csr(f"{lot}.example")
    files = {"a.csr": good, "copy.PEM": good, "cut.csr": good[:200], "notes.txt": ""}
    files |= {"x.csr": make_csr(f"{lot}x.example"), "X.req": make_csr(f"{lot}y.example")}
    for name, content in files.items():
        (folder / name).write_text(content)
    command = "issue", "--csr", folder, "--out", tmp_path / "out"
    clash = "conflicting_devices"
    expected = [clash, "issued", "duplicate_device", "malformed_csr", clash]
    assert states(ca.json(*command, status=1)) == expected
    again = ca.run(*command, status=1)
    assert "notes.txt" in again.stderr
    assert "cut.csr: " in again.stderr
    assert len(issued_for(lot)) == 1
    (folder / "a.csr").write_text(make_csr(f"{lot}.example"))
    (folder / "copy.PEM").unlink()
    assert "its key changed" in ca.run(*command, status=1).stderr


@pytest.mark.slow
def test_a_change_is_reported_and_reissued_only_on_request(remote, sheet, tmp_path, lot):
    folder = tmp_path / "out/a"
    command = sheet("id,dns", f"a,{lot}.example", f"b,{lot}b.example")
    remote.run(*command, "--validity", "2d")
    key = (folder / "key.pem").read_bytes()
    assert states(remote.json(*command, "--validity", "48h")) == ["already_issued"] * 2
    assert "its validity changed" in remote.run(*command, status=1).stderr

    command = *sheet("id,dns", f"a,{lot}new.example", f"c,{lot}b.example"), "--validity", "2d"
    assert states(remote.json(*command, status=1)) == ["changed", "renamed"]
    remote.run(*command, "--reissue", "--profile", "factory", status=1)
    assert leaf(folder).alt_names[0].value == f"{lot}.example"
    assert states(remote.json(*command, "--reissue")) == ["issued"] * 2
    assert states(remote.json(*command, "--reissue")) == ["already_issued"] * 2
    assert leaf(folder).alt_names[0].value == f"{lot}new.example"
    assert (folder / "key.pem.1").read_bytes() == key != (folder / "key.pem").read_bytes()


def test_files_that_are_gone_or_foreign(remote, sheet, tmp_path, lot, issued_for):
    out, command = tmp_path / "out", sheet("id,dns", f"a,{lot}a.example", f"b,{lot}b.example")
    remote.run(*command)
    shutil.rmtree(out / "a")
    (out / "b/cert.pem").unlink()
    assert "row 2 (a): its folder is no longer there" in remote.run(*command).stderr
    assert leaf(out / "b").serial in issued_for(lot)
    assert len(issued_for(lot)) == 2
    (out / "hashroot-journal.jsonl").unlink()
    assert states(remote.json(*command, status=1)) == ["issued", "folder_in_use"]


@pytest.mark.slow
def test_a_folder_serves_one_run_and_one_ca(remote, blank, sheet, tmp_path, lot):
    command = sheet("dns", f"{lot}.example")
    remote.run(*command)
    with (tmp_path / "out/hashroot-journal.jsonl").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert remote.json(*command, status=1)["code"] == "run_in_progress"
    blank.init([laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")])
    assert blank.json(*command, status=1)["code"] == "other_ca"
    wrong = blank.json(*command[:-1], tmp_path / "new", status=1, env={"HASHROOT_PASSPHRASE": "x"})
    assert wrong["code"] == "wrong_passphrase"


@pytest.mark.slow
def test_interrupted_runs_give_each_device_one_certificate(ca, sheet, tmp_path, lot, issued_for):
    hosts, out = [f"{lot}-{n}.example" for n in range(200)], tmp_path / "out"
    command = sheet("dns", *hosts)
    for reached, how in ((5, signal.SIGKILL), (70, signal.SIGINT)):
        with subprocess.Popen([HASHROOT, *command], env=ca.environment) as process:
            wait_for((out / hosts[reached] / "cert.pem").exists)
            process.send_signal(how)
        assert process.returncode
    assert "not_reached" in (out / "hashroot-report.csv").read_text()
    ca.run(*sheet("dns", *reversed(hosts)))
    assert sorted(leaf(out / each).serial for each in hosts) == sorted(issued_for(lot))


def test_pkcs12_for_each_device(remote, sheet, openssl, tmp_path, lot, issued_for):
    out, secret = tmp_path / "out", {"HASHROOT_P12_PASSWORD": "secret"}
    remote.run(*sheet("id,dns", f"a,{lot}a.example"))
    command = sheet("id,dns", f"a,{lot}a.example", f"b,{lot}b.example")
    assert states(remote.json(*command, "--p12", env=secret)) == ["already_issued", "issued"]
    for name in "ab":
        text = openssl(
            "pkcs12", "-in", out / f"{name}/{name}.p12", "-passin", "pass:secret", "-noenc"
        )
        assert leaf(out / name, b"secret").pem.encode() in text.stdout
    assert "ENCRYPTED" in (out / "b/key.pem").read_text()
    other = remote.json(*command, "--p12", env={"HASHROOT_P12_PASSWORD": "other"}, status=2)
    assert other["code"] == remote.json(*command, status=2)["code"] == "wrong_password"
    assert len(issued_for(lot)) == 2


def test_hybrid_certificates(server, sheet, tmp_path, lot):
    server.installation.run(
        *sheet("id,dns", f"a,{lot}.example"), "--alt-key-algorithm", "ML-DSA-44"
    )
    second = read_private_key((tmp_path / "out/a/alt-key.pem").read_bytes(), None)
    assert leaf(tmp_path / "out/a").alt_public_key.spki == second.public_key.spki


@pytest.mark.slow
def test_several_connections_over_https(blank, sheet, tmp_path):
    blank.init([laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")])
    command = sheet("id,dns", *(f"{n},d{n}.example" for n in range(100)))
    with blank.serve(tls=True) as served:
        env = {"HASHROOT_URL": served.url, "HASHROOT_CA_FILE": blank.settings.tls_root_file}
        env["HASHROOT_TOKEN"] = blank.json(
            "token",
            "create",
            "line",
            "--role",
            "requester",
            "--name",
            "example",
            "--profile",
            "server",
        )["token"]
        with subprocess.Popen([HASHROOT, *command], env=blank.environment_with(env)) as process:
            wait_for((tmp_path / "out/2/cert.pem").exists)
            process.send_signal(signal.SIGINT)
        assert process.returncode == 130
        blank.run(*command, env=env)
        assert len(served.get("certificates", name="d*.example", limit=500)["items"]) == 100
