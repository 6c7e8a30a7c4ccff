"""Nonces. Each carries its own expiry and a MAC, so any process can check any other's."""

import hmac
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.crypto import jose
from hashroot.store.acme_steps import Nonce

LIFE = timedelta(minutes=30)

_TIME_BYTES = 6
_RANDOM_BYTES = 15
_MAC_BYTES = 15


def _encode(authority: Authority, body: bytes) -> str:
    return jose.encode(
        body + hmac.digest(authority.identity.nonce_key, body, "sha256")[:_MAC_BYTES]
    )


def fresh(authority: Authority) -> str:
    expiry = int((clock.now() + LIFE).timestamp()).to_bytes(_TIME_BYTES)
    return _encode(authority, expiry + secrets.token_bytes(_RANDOM_BYTES))


def live(authority: Authority, nonce: str) -> Nonce | None:
    """If it is ours and current. Whether it has been used shows only when it is spent."""
    with suppress(ValueError):
        body = jose.decode(nonce)[:-_MAC_BYTES]
        # Compared as text, so that no second spelling of a spent nonce passes.
        if hmac.compare_digest(nonce, _encode(authority, body)):
            expiry = datetime.fromtimestamp(int.from_bytes(body[:_TIME_BYTES]), UTC)
            return Nonce(nonce, expiry) if clock.now() < expiry else None
    return None
