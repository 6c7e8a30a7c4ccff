import pytest
from cryptography import x509

from tests.support.installation import Installation
from tests.support.material import make_csr, parse


@pytest.fixture(scope="module")
def unserved(tmp_path_factory):
    # Deeper than a socket's address may be.
    return Installation(tmp_path_factory.mktemp("ca") / ("deep" * 30)).init()


@pytest.fixture(params=["local", "remote"])
def ca(request, server, tmp_path):
    if request.param == "local":
        return server.installation
    remote = Installation(tmp_path / "nothing-here")
    remote.environment |= {"HASHROOT_URL": server.url, "HASHROOT_TOKEN": server.installation.token}
    return remote


@pytest.mark.slow
def test_issue_verify_list_and_show(ca, tmp_path):
    name = f"{tmp_path.name.replace('_', '-')}.example.com"
    issued = ca.json("issue", name, "10.1.2.3", "--key-algorithm", "falcon-512", "--out", tmp_path)
    assert (issued["issuer"], issued["root"]) == ("falcon", "xmss-root")
    assert (tmp_path / "key.pem").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "cert.pem").read_text() == issued["certificate"]

    verify = ("verify", tmp_path / "fullchain.pem", "--trust", tmp_path / "root.pem")
    assert ca.json(*verify, "--hostname", "10.1.2.3")["quantum_safe"]
    assert not ca.json(*verify, "--hostname", "other.example.com", status=1)["valid"]
    assert "expired" in ca.run(*verify, "--at", "2099-01-01", status=1).stdout

    assert issued["serial"] in ca.run("certificate", "list", "--name", name.upper()).stdout
    shown = ca.json("certificate", "show", issued["serial"], "--root", "slh-dsa-root")
    assert (shown["status"], shown["other_roots"]) == ("valid", ["xmss-root"])
    assert "experimental" in ca.run("issuer", "show", "falcon").stdout
    assert "no issuer named" in ca.run("issuer", "show", "absent", status=1).stderr


@pytest.mark.slow
def test_issuers_and_profiles(ca, tmp_path):
    name = tmp_path.name
    options = ("--algorithm", "Ed25519", "--parent", "classic-root", "--permit", "corp.example")
    ca.run("issuer", "create", name, *options)
    assert ca.json("issuer", "cross-certify", name, "--parent", "slh-dsa-root")["path_length"] == 0
    definition = tmp_path / "profile.toml"
    definition.write_text(
        f'name = "{name}"\nextended_key_usages = ["clientAuth"]\nissuers = ["{name}"]'
    )
    ca.run("profile", "set", definition)

    issue = ("issue", "--profile", name, "--root", "slh-dsa-root", "--out", tmp_path)
    assert ca.json(*issue, "a.corp.example")["issuer"] == name
    assert "name constraints" in ca.run(*issue, "a.other.example", status=1).stderr


@pytest.mark.slow
def test_issuing_again_keeps_the_previous_key(unserved, tmp_path):
    unserved.run("issue", "bücher.example", "--out", tmp_path)
    first = (tmp_path / "key.pem").read_text()
    with unserved.serve():
        issued = unserved.json(
            "issue", "bücher.example", "--out", tmp_path, env={"HASHROOT_PASSPHRASE": None}
        )
    assert issued["names"] == ["xn--bcher-kva.example"]
    assert (tmp_path / "key.pem.1").read_text() == first != (tmp_path / "key.pem").read_text()


def test_a_csr_from_standard_input(unserved, tmp_path):
    unserved.run("issue", "--csr", "-", "--out", tmp_path, stdin=make_csr("csr.example.com"))
    assert {path.name for path in tmp_path.iterdir()} == {"cert.pem", "fullchain.pem", "root.pem"}
    assert (
        parse((tmp_path / "cert.pem").read_text()).subject.rfc4514_string() == "CN=csr.example.com"
    )


@pytest.mark.parametrize(
    ("arguments", "environment", "status", "cause"),
    [
        (["a.example"], {"HASHROOT_PASSPHRASE": "wrong"}, 1, "passphrase is wrong"),
        (["a.example"], {"HASHROOT_PASSPHRASE": None}, 1, "sealed"),
        (["a.example"], {"HASHROOT_DIR": "/absent"}, 1, "hashroot init"),
        (["a.example", "--key-algorithm", "XMSS-SHA2_10_256"], {}, 1, "stateful"),
        (["a.example", "--key-algorithm", "RSA-1024"], {}, 1, "too weak"),
        (["a.example", "--key-algorithm", "MLDSA66"], {}, 2, "did you mean"),
        (["a.example", "--validity", "soon"], {}, 2, "not a duration"),
        (["--csr", "/absent"], {}, 2, "cannot read"),
        ([], {}, 2, "give either"),
    ],
)
def test_a_refused_issue_writes_nothing(unserved, tmp_path, arguments, environment, status, cause):
    result = unserved.run("issue", *arguments, "--out", tmp_path, status=status, env=environment)
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_tokens(server):
    ca = server.installation
    with server.client(ca.json("token", "create", "deploy", "--role", "admin")["token"]) as client:
        assert client.get("/api/v1/issuers").status_code == 200
        ca.run("token", "revoke", "deploy")
        assert client.get("/api/v1/issuers").status_code == 401
    assert "deploy" in ca.run("token", "list").stdout


def test_roots_and_crls_are_exported_as_they_are_served(ca, server, tmp_path):
    def served(path):
        return server.plain.get(path).content

    ca.run("trust", "export", "--root", "xmss-root", "--out", tmp_path / "roots.H")
    assert (tmp_path / "roots.H").read_bytes() == served("/trust/bundle.h?root=xmss-root")
    safe = ca.run("trust", "export", "--quantum-safe").stdout
    assert server.root_pem("xmss-root") in safe
    assert server.root_pem("classic-root") not in safe
    assert ca.run("issuer", "show", "xmss-root", "--pem").stdout == server.root_pem("xmss-root")
    crl = x509.load_pem_x509_crl(ca.run("crl", "export", "classic-root", "--pem").stdout.encode())
    assert crl.is_signature_valid(parse(server.root_pem("classic-root")).public_key())


def test_a_remote_command_without_a_token_names_the_variable(blank, server):
    refused = blank.run("status", env={"HASHROOT_URL": server.url}, status=1)
    assert "set HASHROOT_TOKEN" in refused.stderr


def test_a_file_that_cannot_be_written_is_named_and_is_no_backup(unserved, tmp_path):
    path = tmp_path / "absent/ca.backup"
    assert f"{path}: No such file" in unserved.run("backup", path, status=2).stderr
    assert "no backup was ever made" in unserved.run("doctor", "--offline", status=None).stdout
    refused = unserved.run("crl", "export", "ecdsa", "--out", tmp_path, status=2)
    assert f"{tmp_path}: Is a directory" in refused.stderr
