import os
import signal
import socket
import ssl
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from hashroot import clock
from hashroot.authority.issuance import service_certificate
from tests.support.installation import PASSPHRASE, Installation, laid_out, wait_for
from tests.support.material import make_csr

SIGNER, WEB = "hashroot.signer.daemon", "hashroot.server.worker"
CLASSICAL = (laid_out("root", "ECDSA-P384"), laid_out("ecdsa", "ECDSA-P256", "root"))


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("ca")).init(CLASSICAL)


def served_certificate(server):
    url = httpx.URL(server.url)
    server.trust.verify_flags |= ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection((url.host, url.port)) as connection,
        server.trust.wrap_socket(connection, server_hostname=url.host) as secured,
    ):
        return secured.getpeercert()


def is_ready(server):
    try:
        return server.anonymous.get("/readyz").is_success
    except httpx.TransportError:
        return False


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.slow
def test_https_on_a_certificate_that_is_replaced_while_serving(ca):
    with ca.serve(tls=True, env={"HASHROOT_PUBLIC_URL": "https://ca.example.com"}) as server:
        first = served_certificate(server)
        assert ("DNS", "ca.example.com") in first["subjectAltName"]
        service_certificate.identity_file(ca.settings).unlink()
        wait_for(lambda: served_certificate(server)["serialNumber"] != first["serialNumber"])
        server.issue(make_csr("www.example.com"))


def test_the_https_certificate_is_renewed_with_a_third_of_its_life_left(ca, monkeypatch):
    file, start = service_certificate.identity_file(ca.settings), clock.now()
    with ca.authority() as authority:
        service_certificate.ensure(authority)
        before = file.read_bytes()
        for days, renewed in ((59, False), (61, True)):
            monkeypatch.setattr(clock, "now", lambda days=days: start + timedelta(days=days))
            service_certificate.ensure(authority)
            assert (file.read_bytes() != before) is renewed


def test_dead_processes_are_replaced_and_none_outlives_serve(ca):
    with ca.serve() as server:
        for module in (SIGNER, WEB):
            (victim,) = server.children(module)
            os.kill(victim, signal.SIGKILL)
            wait_for(lambda victim=victim: not is_running(victim) and is_ready(server))
            server.issue(make_csr("www.example.com"))
        children = server.children(SIGNER) + server.children(WEB)
        server.process.kill()
        wait_for(lambda: not any(map(is_running, children)))


def test_no_child_is_given_the_passphrase(ca):
    with ca.serve() as server:
        (web,) = server.children(WEB)
        assert PASSPHRASE.encode() not in Path(f"/proc/{web}/environ").read_bytes()
        for pid in (server.process.pid, *server.children(SIGNER), web):
            assert PASSPHRASE.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
        for pid in (server.process.pid, *server.children(SIGNER)):
            limits = Path(f"/proc/{pid}/limits").read_text().splitlines()
            assert next(x for x in limits if "core file" in x).split()[4:6] == ["0", "0"]
    assert PASSPHRASE not in server.log.read_text()


def test_without_a_passphrase_it_serves_sealed(ca):
    with ca.serve(env={"HASHROOT_PASSPHRASE": None}) as server:
        assert server.anonymous.get("/readyz").json()["code"] == "signer_sealed"
        assert server.issue(make_csr("www.example.com"), 503)["code"] == "signer_sealed"
        assert server.plain.get("/trust/bundle.pem").is_success
        ca.run("unseal", status=1, env={"HASHROOT_PASSPHRASE": "wrong"})
        ca.run("unseal")
        server.issue(make_csr("www.example.com"))


def test_reasons_for_not_starting(ca):
    arguments = ("serve", "--http-port", "0", "--port")
    wrong = ca.run(*arguments, "0", status=1, env={"HASHROOT_PASSPHRASE": "wrong"})
    assert "passphrase is wrong" in wrong.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in ca.run(*arguments, taken.getsockname()[1], status=1).stderr


@pytest.mark.slow
def test_a_database_outage_is_a_503_and_then_passes(tmp_path, postgres):
    ca = Installation(tmp_path, postgres.create_database()).init(CLASSICAL)
    with ca.serve() as server:
        serial = server.issue(make_csr("before.example.com"))["serial"]
        postgres.kill()
        try:
            assert server.issue(make_csr("a.example.com"), 503)["code"] == "database_unavailable"
            assert not is_ready(server)
        finally:
            postgres.start()
        assert server.get(f"certificates/{serial}")["status"] == "valid"
        server.issue(make_csr("after.example.com"))
