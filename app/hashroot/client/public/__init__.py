"""The public client, exported as `hashroot.Client`. Whatever is added here stays for good.

This module connects, and issues, revokes and verifies certificates. Each other job is a base
class in a module of its own. An argument that is left as None takes the server's default.
"""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from hashroot.client import rest, token_files
from hashroot.client.public.access import AccessMethods
from hashroot.client.public.acme import AcmeMethods
from hashroot.client.public.arguments import Files, Strings, as_list, as_pems, as_time, build
from hashroot.client.public.enrollment import EnrollmentMethods
from hashroot.client.public.inventory import InventoryMethods
from hashroot.client.public.issuers import IssuerMethods
from hashroot.client.public.keys import KeyMethods
from hashroot.client.public.migrations import MigrationMethods
from hashroot.client.public.monitoring import MonitoringMethods
from hashroot.client.public.planning import PlanningMethods
from hashroot.client.public.profiles import ProfileMethods
from hashroot.client.public.results import Problem, batch_results
from hashroot.client.public.signing import SigningMethods
from hashroot.client.public.signing_keys import SigningKeyMethods
from hashroot.client.public.workloads import WorkloadMethods
from hashroot.errors import BadInputError
from hashroot.models.certificates import (
    CertificateInfo,
    CertificateRequest,
)
from hashroot.models.issuers import IssuerInfo
from hashroot.models.overview import Preview
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    RevocationRequest,
    RevokedSerial,
    SerialRevocationRequest,
    ShardsRequest,
)
from hashroot.models.verification import VerifyRequest
from hashroot.pkix.reader import Kind, as_pem
from hashroot.pkix.validation import Report


class Client(
    IssuerMethods,
    InventoryMethods,
    KeyMethods,
    SigningMethods,
    SigningKeyMethods,
    ProfileMethods,
    AcmeMethods,
    EnrollmentMethods,
    MigrationMethods,
    PlanningMethods,
    AccessMethods,
    WorkloadMethods,
    MonitoringMethods,
):
    """A CA's REST API. Threads may share one. Every failure is a `HashrootError`.

    Args:
        url: Like "https://ca.example.com:8443". By default HASHROOT_URL.
        token: An API token. By default HASHROOT_TOKEN, but only if `url` is left out too.
        token_file: Holds a workload's token, and is read for each request. By default
            HASHROOT_TOKEN_FILE, on the same terms.
        ca_file: The root of the CA's HTTPS certificate. By default HASHROOT_CA_FILE, and failing
            that the system's roots.
        timeout: The seconds to wait for an answer.
        require_ml_kem: Send nothing unless the key exchange uses ML-KEM, which is otherwise only
            preferred. HASHROOT_REQUIRE_ML_KEM turns this on too.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        token_file: str | os.PathLike[str] | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 300,
        require_ml_kem: bool = False,
    ) -> None:
        if token and token_file:
            raise BadInputError("bad_setting", "give either a token or a token_file")
        credential = token_files.TokenFile(Path(token_file)) if token_file else token
        if url is None:
            # The environment's token is for the environment's CA, and goes to no other.
            url = os.environ.get("HASHROOT_URL")
            credential = credential or token_files.from_environment()
        if not url:
            raise BadInputError("bad_setting", "give the CA's URL, or set HASHROOT_URL")
        ca_file = ca_file or os.environ.get("HASHROOT_CA_FILE")
        roots = Path(ca_file) if ca_file else None
        self._api = rest.Client(url, credential, roots, timeout, require_ml_kem=require_ml_kem)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Leaving a `with` block does this."""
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
        request = build(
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
        return batch_results(self._api.issue_batch(list(requests), idempotency_key).results)

    def preview(
        self,
        csr: str | bytes,
        *,
        profile: str | None = None,
        issuer: str | None = None,
        root: str | None = None,
        validity: str | None = None,
    ) -> Preview:
        """What `issue` would give for these arguments. Nothing is signed."""
        request = build(
            CertificateRequest,
            csr=as_pem(csr, Kind.CSR),
            profile=profile,
            issuer=issuer,
            root=root,
            validity=validity,
        )
        return self._api.preview(request)

    def certificate(self, serial: str, *, root: str | None = None) -> CertificateInfo:
        """One certificate, with its chain to `root`."""
        return self._api.certificate(serial, root)

    def revoke(self, serial: str, *, reason: str | None = None) -> CertificateInfo:
        """`reason` is named as in RFC 5280, like "keyCompromise"."""
        return self._api.revoke(serial, build(RevocationRequest, reason=reason))

    def revoke_serial(
        self, issuer: str, serial: str, *, reason: str | None = None
    ) -> RevokedSerial:
        """Put a serial on an issuer's CRL, whether or not the database has its certificate."""
        request = build(SerialRevocationRequest, serial=serial, reason=reason)
        return self._api.revoke_serial(issuer, request)

    def verify(
        self,
        chain: Files,
        *,
        trust: Files | None = None,
        crls: Files | None = None,
        at: datetime | str | None = None,
        hostname: str | None = None,
        purpose: str | None = None,
        require_quantum_safe: bool = False,
        max_depth: int | None = None,
        policies: Strings | None = None,
        require_explicit_policy: bool | None = None,
        inhibit_policy_mapping: bool = False,
        inhibit_any_policy: bool = False,
        permitted_names: Strings | None = None,
        excluded_names: Strings | None = None,
        strict: bool = False,
    ) -> Report:
        """Verify a chain against this CA's roots and revocations. An invalid one does not raise.

        `trust` replaces those roots, and with `crls` or `at` those revocations too.
        `hashroot.verify` describes the other options.
        """
        request = build(
            VerifyRequest,
            chain="".join(as_pems(chain, Kind.CERTIFICATE)),
            trust=None if trust is None else as_pems(trust, Kind.CERTIFICATE),
            crls=None if crls is None else as_pems(crls, Kind.CRL),
            at=as_time(at),
            hostname=hostname,
            purpose=purpose,
            require_quantum_safe=require_quantum_safe,
            max_depth=max_depth,
            policies=as_list(policies),
            require_explicit_policy=require_explicit_policy,
            inhibit_policy_mapping=inhibit_policy_mapping,
            inhibit_any_policy=inhibit_any_policy,
            permitted_names=as_list(permitted_names),
            excluded_names=as_list(excluded_names),
            strict=strict or None,  # left out, since an earlier server does not know it
        )
        return self._api.verify(request)

    def verify_batch(self, requests: Iterable[VerifyRequest]) -> list[Report | Problem]:
        """For each request, in order, its report or its problem. Only a valid report is true."""
        return batch_results(self._api.verify_batch(list(requests)).results)

    def issuer_pem(self, name: str, *, root: str | None = None) -> str:
        """The certificate of a root, or of an intermediate under `root`."""
        return self._api.issuer_certificate(name, "pem", root).decode(errors="replace")

    def crl(self, issuer: str, *, shard: str | None = None) -> bytes:
        """An issuer's current CRL, or a shard of it such as `"3-of-64"`, in DER."""
        return self._api.crl(issuer) if shard is None else self._api.crl_shard(issuer, shard)

    def set_crl_shards(self, issuer: str, count: int | None) -> IssuerInfo:
        """Spread new leaves over so many CRL shards. With None they name the whole CRL again."""
        request = ShardsRequest(count=None) if count is None else build(ShardsRequest, count=count)
        return self._api.set_crl_shards(issuer, request)

    def chain_crls(self, issuer: str, *, root: str | None = None) -> str:
        """The CRLs of an issuer and of every CA above it, in PEM. Raises if one is missing."""
        return self._api.chain_crls(issuer, root).decode(errors="replace")

    def publish_crl(self, issuer: str, *, validity: str | None = None) -> CrlInfo:
        """Sign a new CRL now, without waiting for the timer."""
        return self._api.publish_crl(issuer, build(PublishRequest, validity=validity))

    def ocsp(self, request: bytes, *, method: Literal["POST", "GET"] = "POST") -> bytes:
        """The DER response to a DER OCSP request, unverified. A cache may answer a GET."""
        return self._api.ocsp_by_get(request) if method == "GET" else self._api.ocsp(request)
