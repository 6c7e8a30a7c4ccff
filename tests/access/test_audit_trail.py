import csv
import hashlib
import io
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.installation import Installation, laid_out
from tests.support.material import make_csr

SWAP = """
    UPDATE audit_events SET position = -position WHERE position IN (2, 3);
    UPDATE audit_events SET position = 5 + position WHERE position < 0;
"""
CUT = """
    DELETE FROM audit_events WHERE position > 2;
    DELETE FROM audit_checkpoints;
    UPDATE audit_head SET position = 2, hash = (SELECT hash FROM audit_events WHERE position = 2);
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    ca = Installation(tmp_path_factory.mktemp("audited"))
    ca.init([laid_out("root", "ECDSA-P256"), laid_out("issuing", "ECDSA-P256", "root")])
    (ca.directory / "checkpoint.json").write_text(ca.run("audit", "checkpoint").stdout)
    assert ca.json("audit", "verify", "--checkpoint", ca.directory / "checkpoint.json")["intact"]
    return ca


def tampered(original, tmp_path, script):
    ca = Installation(shutil.copytree(original.directory, tmp_path / "ca"))
    (path,) = (ca.directory / "data").glob("*.db")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return ca


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        ("UPDATE audit_events SET actor = 'other' WHERE position = 2", "entry 2 was edited"),
        ("DELETE FROM audit_events WHERE position = 2", "2 to 2 were removed"),
        ("UPDATE audit_events SET id = -1 WHERE position = 2", "entry 2 was edited or moved"),
        (SWAP, "entry 2 was edited or moved"),
        ("UPDATE audit_checkpoints SET content = json_set(content, '$.position', 1)", "not signed"),
    ],
    ids=["edited", "removed", "buried", "reordered", "forged checkpoint"],
)
def test_tampering_is_found(original, tmp_path, script, finding):
    verdict = tampered(original, tmp_path, script).json("audit", "verify", status=1)
    assert finding in verdict["problems"][0]


def test_a_cut_tail_is_found_by_an_earlier_checkpoint(original, tmp_path):
    ca = tampered(original, tmp_path, CUT)
    assert ca.json("audit", "verify")["intact"]
    found = ca.json("audit", "verify", "--checkpoint", ca.directory / "checkpoint.json", status=1)
    assert "ends at entry 2" in found["problems"][0]


def test_the_export_can_be_checked_without_hashroot(server_on_each_database):
    server = server_on_each_database
    serial = server.issue(make_csr("audited.example"))["serial"]
    checkpoint = server.post("audit/checkpoint", 200)
    entries = list(map(json.loads, server.api.get("/api/v1/audit/export.jsonl").iter_lines()))
    digest, names = b"", ("position", "id", "at", "actor", "address", "action", "target", "details")
    for entry in entries[: checkpoint["position"]]:
        text = json.dumps([entry[name] for name in names], sort_keys=True, separators=(",", ":"))
        digest = hashlib.sha256(digest + text.encode()).digest()
    assert digest.hex() == checkpoint["hash"]
    assert [e["address"] for e in entries if e["target"] == serial] == ["127.0.0.1"]
    assert server.post("audit/verify", 200, checkpoints=[checkpoint])["intact"]


def test_a_formula_stays_text_in_the_csv(original, tmp_path):
    ca = tampered(original, tmp_path, "UPDATE audit_events SET target = '=1+1', actor = ' @x'")
    ca.run("audit", "export", "--out", tmp_path / "audit.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "audit.csv").read_text()))
    assert {(row["target"], row["actor"]) for row in rows} == {("'=1+1", "' @x")}
