"""certbot, lego, Caddy and dehydrated enrol over HTTPS with a binding, renew and revoke.

Left to their defaults they would reach a public CA and listen on every interface, so each is
told where everything is.
"""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import mldsa
from cryptography.x509.oid import NameOID

from tests.support import tool
from tests.support.installation import Installation, wait_for
from tests.support.material import make_csr, parse, to_pem


@contextmanager
def reserved_port():
    """Bound but not listening: a server may share it, and it is given to nobody else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="session")
def alpn_port():
    with reserved_port() as port:
        yield port


@pytest.fixture(scope="session")
def ca(tmp_path_factory, challenges, alpn_port):
    installation = Installation(tmp_path_factory.mktemp("stock-clients"))
    with reserved_port() as plain_port:
        # certbot asks the OCSP responder that a certificate names.
        installation.environment["HASHROOT_PUBLIC_HTTP_URL"] = f"http://127.0.0.1:{plain_port}"
        settings = challenges.environment | {"HASHROOT_ACME__TLS_ALPN_PORT": alpn_port}
        with installation.init().serve("--http-port", plain_port, tls=True, env=settings) as server:
            yield server


class User:
    """Someone with a home folder, the CA's root and a binding for one domain."""

    def __init__(self, ca, home, domain):
        self.ca, self.home, self.domain = ca, home, domain
        self.directory = f"{ca.url}/acme/directory"
        self.root = ca.installation.directory / "data/tls/root.pem"
        binding = ca.post("acme/bindings", names=[domain])
        self.key_id, self.mac_key = binding["id"], binding["hmac_key"]
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home),
            **dict.fromkeys(
                ("REQUESTS_CA_BUNDLE", "LEGO_CA_CERTIFICATES", "CURL_CA_BUNDLE"), str(self.root)
            ),
        }

    def run(self, *command):
        result = subprocess.run(
            list(map(str, command)),
            cwd=self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr

    def write(self, name, text):
        (self.home / name).write_text(text)
        return self.home / name

    def ml_dsa_csr(self):
        key = mldsa.MLDSA65PrivateKey.generate()
        return self.write("request.pem", make_csr(self.domain, common_name=self.domain, key=key))

    def root_name(self, root):
        (name,) = parse(self.ca.root_pem(root)).subject.get_attributes_for_oid(NameOID.COMMON_NAME)
        return name.value

    def holds(self, path, root, hostname=None):
        """The CA's record of the leaf in this file, whose chain must verify to `root`."""
        chain = (self.home / path).read_text()
        report = self.ca.verify(chain, hostname=hostname or self.domain, purpose="server")
        assert report["valid"], report
        top = x509.load_pem_x509_certificates(chain.encode())[-1]
        assert top.issuer == parse(self.ca.root_pem(root)).subject
        return self.record(f"{parse(chain).serial_number:x}")

    def record(self, serial):
        return self.ca.get(f"certificates/{serial}")

    def make_due(self):
        done = self.ca.post("acme/renewals", 200, name=self.domain, start="2020-01-01")
        assert done["certificates"] == 1


@pytest.fixture
def user(ca, tmp_path, request):
    return User(ca, tmp_path, f"{request.node.name.split('_')[1]}.example.test")


def test_certbot_gets_a_wildcard_follows_renewal_information_and_sends_ml_dsa(user, challenges):
    def certbot(*arguments):
        folders = [f"--{kind}-dir={user.home / kind}" for kind in ("config", "work", "logs")]
        program = tool("certbot/bin/certbot")
        user.run(program, *arguments, "--non-interactive", "--server", user.directory, *folders)

    hook = f'echo "$CERTBOT_VALIDATION" >> "{challenges.folder}/_acme-challenge.$CERTBOT_DOMAIN"'
    certbot(
        *("certonly", "--agree-tos", "--register-unsafely-without-email"),
        *("--eab-kid", user.key_id, "--eab-hmac-key", user.mac_key),
        *("--manual", "--preferred-challenges", "dns", "--manual-auth-hook", hook),
        *("--preferred-chain", user.root_name("slh-dsa-root")),
        *("--required-profile", "server-client"),
        *("-d", user.domain, "-d", f"*.{user.domain}"),
    )
    live = f"config/live/{user.domain}/fullchain.pem"
    first = user.holds(live, "slh-dsa-root", f"any.{user.domain}")
    assert first["profile"] == "server-client"

    # Nothing but the CA's word makes so young a certificate due.
    user.make_due()
    certbot("renew", "--no-random-sleep-on-renew")
    second = user.holds(live, "slh-dsa-root", f"any.{user.domain}")
    assert second["serial"] != first["serial"]

    certbot("revoke", "--cert-path", live, "--reason", "superseded", "--no-delete-after-revoke")
    assert user.record(second["serial"])["revocation_reason"] == "superseded"

    certbot(
        *("certonly", "--csr", user.ml_dsa_csr(), "--fullchain-path", "ml-dsa.pem"),
        *("--webroot", "--webroot-path", challenges.folder),
    )
    assert user.holds("ml-dsa.pem", "slh-dsa-root")["key_algorithm"] == "ML-DSA-65"


def test_lego_answers_tls_alpn(user, challenges, alpn_port):
    def lego(*arguments):
        user.run(
            *(tool("lego/usr/bin/lego"), "--server", user.directory, "--path", user.home),
            *("--accept-tos", "--email", "admin@example.test", "--domains", user.domain),
            *("--eab", "--kid", user.key_id, "--hmac", user.mac_key),
            *("--tls", "--tls.port", f"127.0.0.1:{alpn_port}"),
            *("--dns.resolvers", f"127.0.0.1:{challenges.dns_port}"),
            *arguments,
        )

    path = f"certificates/{user.domain}.crt"
    lego("run")
    first = user.holds(path, "classic-root")
    preferred = ("--preferred-chain", user.root_name("xmss-root"))
    lego("renew", "--days", 1000, "--no-random-sleep", *preferred)
    second = user.holds(path, "xmss-root")
    assert second["serial"] != first["serial"]
    lego("revoke")
    assert user.record(second["serial"])["status"] == "revoked"


# Field report: srvrco/getssl#765
@pytest.mark.slow
def test_dehydrated_answers_http(user, challenges):
    tokens = challenges.folder / ".well-known/acme-challenge"
    tokens.mkdir(parents=True, exist_ok=True)
    settings = {
        "CA": user.directory,
        "BASEDIR": user.home,
        "WELLKNOWN": tokens,
        "CHALLENGETYPE": "http-01",
        "EAB_KID": user.key_id,
        "EAB_HMAC_KEY": user.mac_key,
        "KEYSIZE": 2048,
        "OCSP_FETCH": "no",
    }
    config = user.write("config", "".join(f'{k}="{v}"\n' for k, v in settings.items()))

    def dehydrated(*arguments):
        user.run(tool("dehydrated/usr/bin/dehydrated"), "--config", config, *arguments)

    folder, order = f"certs/{user.domain}", ("--cron", "--domain", user.domain)
    dehydrated("--register", "--accept-terms")
    dehydrated(*order)
    first = user.holds(f"{folder}/fullchain.pem", "classic-root")
    dehydrated(*order, "--force", "--preferred-chain", user.root_name("slh-dsa-root"))
    second = user.holds(f"{folder}/fullchain.pem", "slh-dsa-root")
    assert second["serial"] != first["serial"]
    dehydrated("--revoke", f"{folder}/cert.pem")
    assert user.record(second["serial"])["status"] == "revoked"


def caddyfile(user, http_port, https_port):
    return f"""{{
        admin off
        persist_config off
        skip_install_trust
        ocsp_stapling off
        auto_https disable_redirects
        default_bind 127.0.0.1
        http_port {http_port}
        https_port {https_port}
        storage file_system {user.home}/storage
        servers {{
            protocols h1
        }}
        cert_issuer acme {{
            dir {user.directory}
            test_dir {user.directory}
            trusted_roots {user.root}
            eab {user.key_id} {user.mac_key}
            disable_http_challenge
            alt_tlsalpn_port {https_port}
        }}
    }}
    {user.domain} {{
        bind 127.0.0.1
        respond "hello"
    }}
    """


def test_caddy_serves_its_certificate_and_renews_it_when_told(user, alpn_port):
    def served():
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", alpn_port), 30) as plain,
            user.ca.trust.wrap_socket(plain, server_hostname=user.domain) as secure,
        ):
            return f"{parse(to_pem(secure.getpeercert(binary_form=True))).serial_number:x}"
        return None

    def run_until_it_serves_other_than(old):
        with reserved_port() as http_port:
            config = caddyfile(user, http_port, alpn_port)
            command = [tool("caddy/bin/caddy"), "run", "--config", user.write("Caddyfile", config)]
            with subprocess.Popen(command, cwd=user.home, env=user.environment) as caddy:
                try:
                    return wait_for(lambda: (serial := served()) != old and serial)
                finally:
                    caddy.terminate()

    first = run_until_it_serves_other_than(None)
    user.make_due()
    # Caddy obeys Retry-After, so let that hour pass.
    (notes,) = user.home.glob("storage/certificates/*/*/*.json")
    stored = json.loads(notes.read_text())
    stored["issuer_data"]["renewal_info"]["_retryAfter"] = "2020-01-01T00:00:00Z"
    notes.write_text(json.dumps(stored))
    second = run_until_it_serves_other_than(first)
    assert user.record(second)["requested_by"] == user.record(first)["requested_by"]
