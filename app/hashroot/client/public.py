"""The public client, exported as `hashroot.Client`. Whatever is added here stays for good."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from hashroot import clock
from hashroot.client import rest
from hashroot.errors import BadInputError, describe_invalid
from hashroot.models import common
from hashroot.models.certificates import (
    CertificateInfo,
    CertificateQuery,
    CertificateRequest,
    CertificateSummary,
)
from hashroot.models.common import MAX_PAGE
from hashroot.models.revocation import RevocationRequest
from hashroot.models.verification import VerifyRequest
from hashroot.pkix.reader import Kind, as_pem
from hashroot.pkix.validation import Report

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


class Problem(common.Problem):
    """Why one request of a batch failed: its `code`, its `detail` and any `retry_at`."""

    def __bool__(self) -> bool:
        """So that `all(verify_batch(...))` cannot accept a chain that was never read."""
        return False


class Client:
    """A CA's REST API. Threads may share one. Every failure is a `HashrootError`.

    Args:
        url: Like "https://ca.example.com:8443". By default HASHROOT_URL.
        token: An API token. By default HASHROOT_TOKEN, but only if `url` is left out too.
        ca_file: The root of the CA's HTTPS certificate. By default HASHROOT_CA_FILE, and failing
            that the system's roots.
        timeout: The seconds to wait for an answer.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 300,
    ) -> None:
        if url is None:
            # The environment's token is for the environment's CA, and goes to no other.
            url, token = os.environ.get("HASHROOT_URL"), token or os.environ.get("HASHROOT_TOKEN")
        if not url:
            raise BadInputError("bad_setting", "give the CA's URL, or set HASHROOT_URL")
        ca_file = ca_file or os.environ.get("HASHROOT_CA_FILE")
        self._api = rest.Client(url, token, Path(ca_file) if ca_file else None, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def issue(
        self,
        csr: str | bytes,
        *,
        profile: str | None = None,
        issuer: str | None = None,
        root: str | None = None,
        validity: str | None = None,
        idempotency_key: str | None = None,
    ) -> CertificateInfo:
        """Certify a CSR, in PEM or DER. A retry with the same key gets the same certificate."""
        request = _build(
            CertificateRequest,
            csr=as_pem(csr, Kind.CSR),
            profile=profile,
            issuer=issuer,
            root=root,
            validity=validity,
        )
        return self._api.issue(request, idempotency_key)

    def issue_batch(
        self, requests: Iterable[CertificateRequest], *, idempotency_key: str | None = None
    ) -> list[CertificateInfo | Problem]:
        """For each request, in order, its certificate or its problem."""
        return _results(self._api.issue_batch(requests, idempotency_key).results)

    def certificate(self, serial: str, *, root: str | None = None) -> CertificateInfo:
        """One certificate, with its chain to `root`."""
        return self._api.certificate(serial, root)

    def certificates(
        self,
        *,
        name: str | None = None,
        issuer: str | None = None,
        profile: str | None = None,
        status: str | None = None,
        expires_before: datetime | str | None = None,
        expires_after: datetime | str | None = None,
    ) -> Iterator[CertificateSummary]:
        """Every leaf that matches, newest first. In `name`, * matches any text."""
        query = _build(
            CertificateQuery,
            name=name,
            issuer=issuer,
            profile=profile,
            status=status,
            expires_before=_as_time(expires_before),
            expires_after=_as_time(expires_after),
            limit=MAX_PAGE,
        )
        while True:
            page = self._api.certificates(query)
            yield from page.items
            if page.next_cursor is None:
                return
            query = query.model_copy(update={"cursor": page.next_cursor})

    def revoke(self, serial: str, *, reason: str | None = None) -> CertificateInfo:
        """`reason` is named as in RFC 5280, like "keyCompromise"."""
        return self._api.revoke(serial, _build(RevocationRequest, reason=reason))

    def verify(
        self,
        chain: str | bytes,
        *,
        at: datetime | str | None = None,
        hostname: str | None = None,
        purpose: str | None = None,
        require_quantum_safe: bool = False,
    ) -> Report:
        """Verify a chain against this CA's roots and revocations. An invalid one does not raise."""
        request = _build(
            VerifyRequest,
            chain=as_pem(chain, Kind.CERTIFICATE),
            at=_as_time(at),
            hostname=hostname,
            purpose=purpose,
            require_quantum_safe=require_quantum_safe,
        )
        return self._api.verify(request)

    def verify_batch(self, requests: Iterable[VerifyRequest]) -> list[Report | Problem]:
        """For each request, in order, its report or its problem. Only a valid report is true."""
        return _results(self._api.verify_batch(requests).results)

    def issuer_pem(self, name: str, *, root: str | None = None) -> str:
        """The certificate of a root, or of an intermediate under `root`."""
        return self._api.issuer_pem(name, root)

    def crl(self, issuer: str) -> bytes:
        """An issuer's current CRL, in DER."""
        return self._api.crl(issuer)


def _build(model: type[M], /, **fields: object) -> M:
    try:
        return model.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise BadInputError("invalid_request", describe_invalid(error.errors())) from None


def _as_time(moment: datetime | str | None) -> str | None:
    if not isinstance(moment, datetime):
        return moment
    if moment.tzinfo is None:
        raise BadInputError("bad_time", "a datetime must have a time zone")
    return clock.format_time(moment)


def _results(results: Iterable[T | common.Problem]) -> list[T | Problem]:
    return [Problem(**dict(each)) if isinstance(each, common.Problem) else each for each in results]
