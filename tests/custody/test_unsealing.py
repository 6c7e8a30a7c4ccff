import pytest

from tests.support.installation import Installation
from tests.support.material import make_csr

CSR = make_csr("www.example.com")


def state_files(ca):
    """All but those that are under the master key."""
    rest = (p for p in ca.keys_dir.iterdir() if p.suffix not in (".json", ".key"))
    return {p.name: p.read_bytes() for p in rest}


def from_file(path):
    return {"HASHROOT_PASSPHRASE": None, "HASHROOT_PASSPHRASE_FILE": path}


@pytest.mark.slow
def test_changing_the_passphrase_touches_no_keys_state(ca, tmp_path):
    before, file = state_files(ca), tmp_path / "new"
    file.write_text("Grüße\r\n", encoding="utf-16")
    change = ("passphrase", "change", "--new-passphrase-file", file)
    ca.run(*change, status=1, env={"HASHROOT_PASSPHRASE": "wrong"})
    ca.run(*change)
    assert state_files(ca) == before

    issue = ("issue", "a.example.com", "--issuer", "tree", "--out", tmp_path / "out")
    assert "passphrase is wrong" in ca.run(*issue, status=1).stderr
    ca.run(*issue, env={"HASHROOT_PASSPHRASE": "Gru\u0308ße"})

    key = tmp_path / "random.key"
    key.write_bytes(bytes(range(100, 164)))
    ca.run("passphrase", "change", "--new-passphrase-file", key, env=from_file(file))
    ca.run(*issue, env=from_file(key))


@pytest.mark.slow
def test_two_of_three_shares(ca, tmp_path):
    split = ("passphrase", "split", "--shares", 3, "--threshold", 2)
    earlier = ca.json(*split)["shares"]
    ca.run(*split, "--out", tmp_path, env={"HASHROOT_PASSPHRASE": "\n".join(earlier[1:])})
    first, second, third = (tmp_path / f"share-{n}.txt" for n in (1, 2, 3))
    alone = ca.run("backup", tmp_path / "backup", status=1, env=from_file(first))
    assert "1 more of the shares" in alone.stderr

    with ca.serve(env={"HASHROOT_PASSPHRASE": None}) as server:
        assert "not a share" in ca.run("unseal", status=1).stderr
        stale = ca.run("unseal", status=1, env={"HASHROOT_PASSPHRASE": earlier[0]})
        assert "earlier split" in stale.stderr
        for _ in range(2):
            assert ca.json("unseal", env=from_file(first))["shares_missing"] == 1
        server.issue(CSR, 503)
        assert not ca.json("unseal", env=from_file(third))["sealed"]
        server.issue(CSR)
        ca.run("backup", tmp_path / "backup", env={"HASHROOT_PASSPHRASE": None})

    both = {"HASHROOT_PASSPHRASE": second.read_text() + third.read_text().upper()}
    Installation(tmp_path / "elsewhere").run("restore", tmp_path / "backup", "--check", env=both)
