"""The HTTP connection that the REST and ACME clients share."""

import ssl
from collections.abc import Mapping
from pathlib import Path

import httpx

from hashroot.errors import BadInputError, UnavailableError


def connect(
    url: str, ca_file: Path | None, timeout: httpx.Timeout, headers: Mapping[str, str]
) -> httpx.Client:
    try:
        if ca_file is None and url.lower().startswith("http:"):
            # Reading the system's roots takes longer than most requests. This trusts nobody.
            trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        else:
            trust = ssl.create_default_context(cafile=ca_file)
        return httpx.Client(base_url=url, headers=headers, verify=trust, timeout=timeout)
    except OSError as error:
        raise BadInputError("bad_setting", f"cannot use {ca_file}: {error.strerror}") from None
    except (httpx.InvalidURL, UnicodeError):
        raise BadInputError("bad_setting", "the CA's URL or the token is malformed") from None


def unreachable(url: str, error: Exception) -> UnavailableError:
    untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
    hint = "; set HASHROOT_CA_FILE to the root of its certificate" if untrusted else ""
    return UnavailableError("unreachable", f"cannot reach {url}: {error}{hint}")
