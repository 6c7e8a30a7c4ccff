"""Behind a proxy, clients see another scheme, host, port and path than the server has."""

from types import SimpleNamespace

import httpx

from tests.support.acme import Client, error

PUBLIC_URL = "https://ca.example.test:4443/pki"


class Proxy(httpx.HTTPTransport):
    """Passes on what is under the public URL, without its prefix, and nothing else."""

    def __init__(self, inner_url):
        super().__init__()
        self.inner_url = inner_url

    def handle_request(self, request):
        assert str(request.url).startswith(f"{PUBLIC_URL}/")
        request.url = httpx.URL(self.inner_url + str(request.url).removeprefix(PUBLIC_URL))
        request.headers.update({"Host": "inner.test", "X-Forwarded-Host": "inner.test"})
        response = super().handle_request(request)
        shown = f"{response.headers.multi_items()} {response.read()}"
        assert "inner.test" not in shown
        assert response.is_error or self.inner_url not in shown
        return response


# Field report: smallstep/certificates#193
def test_every_url_is_the_public_one(open_ca, challenges):
    settings = challenges.environment | {
        "HASHROOT_PUBLIC_URL": f"{PUBLIC_URL}/",
        "HASHROOT_SIGNER_SOCKET": open_ca.installation.settings.default_signer_socket,
    }
    with (
        open_ca.installation.serve(env=settings) as inner,
        httpx.Client(base_url=PUBLIC_URL, transport=Proxy(inner.url), timeout=120) as outside,
    ):
        binding = inner.post("acme/bindings")
        assert binding["directory"] == f"{PUBLIC_URL}/acme/directory"
        client = Client(SimpleNamespace(anonymous=outside), challenges).register(binding)
        chain = client.obtain("proxied.example.com")
        assert client.post(chain.links["alternate"]["url"]).is_success

        inner_url = client.kid.replace(PUBLIC_URL, inner.url)
        refusal = client.post(client.kid, url=inner_url)
        assert error(refusal) == (403, "unauthorized")
        assert all(url in refusal.json()["detail"] for url in (client.kid, inner_url))
