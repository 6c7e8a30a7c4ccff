import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from tests.support.installation import full_chain
from tests.support.material import make_csr


@pytest.fixture
def leaf(tmp_path):
    """Issues a certificate, and writes it, its issuer and its root where OpenSSL can read them."""

    def issue(server, csr=None, **options):
        issued = server.issue(csr or make_csr("www.example.com"), **options)
        folder = issued["folder"] = tmp_path / issued["serial"]
        folder.mkdir()
        (folder / "leaf").write_text(issued["certificate"])
        (folder / "issuer").write_text(issued["chain"][0])
        (folder / "root").write_text(server.root_pem(issued["root"]))
        issued["full"] = full_chain(issued)
        return issued

    return issue


@pytest.fixture
def judge(openssl):
    """What OpenSSL, and then Hashroot, say of such a leaf under some CRLs. They must agree."""

    def both(server, issued, crls):
        folder = issued["folder"]
        root, lists = folder / "root", folder / "crls"
        lists.write_bytes(b"".join(crl.public_bytes(Encoding.PEM) for crl in crls))
        files = "-CAfile", root, "-untrusted", folder / "issuer", "-CRLfile", lists, folder / "leaf"
        theirs = openssl("verify", "-x509_strict", "-crl_check_all", *files, check=False)
        command = "verify", "-", "--trust", root, "--crl", lists
        status = min(theirs.returncode, 1)
        ours = server.installation.run(*command, stdin=issued["full"], status=status)
        return (theirs.stdout + theirs.stderr).decode(), ours.stdout + ours.stderr

    return both
