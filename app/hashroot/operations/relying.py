"""What a relying party asks: CA certificates, revocation status and verdicts on chains."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from hashroot.authority.revocation import chain_crls, crls, ocsp, sharding
from hashroot.authority.trust import anchors, bundles
from hashroot.authority.verification import verifier
from hashroot.errors import HashrootError, NotFoundError
from hashroot.identity.roles import Permission
from hashroot.models.common import Problem
from hashroot.models.verification import VerifyBatchResults, VerifyRequest
from hashroot.operations import throttling
from hashroot.operations.declaring import OperationGroup, blocking, read_batch, requires
from hashroot.operations.throttling import DOWNLOADS, OCSP, VERIFYING
from hashroot.pkix.validation import Report

T = TypeVar("T")

_UNITS_FOR_PKCS12 = 100  # it stretches its password each time


class RelyingPartyOperations(OperationGroup):
    """Anyone may call these, so each is throttled by what it costs."""

    @requires(Permission.PUBLIC, DOWNLOADS)
    def roots(self) -> list[dict[str, Any]]:
        """The live ones, as the JSON bundle describes them."""
        try:
            live = anchors.bundle(self.authority.hierarchy(), [], quantum_safe=False)
        except NotFoundError:
            live = []
        return list(map(bundles.describe, live))

    @requires(Permission.PUBLIC, DOWNLOADS)
    def trust_bundle(
        self, form: str, roots: Sequence[str] = (), *, quantum_safe: bool = False
    ) -> bytes:
        chosen = anchors.bundle(self.authority.hierarchy(), roots, quantum_safe=quantum_safe)
        _, encode = format_of(bundles.FORMATS, form)
        if form == "p12":
            self._charge(DOWNLOADS, _UNITS_FOR_PKCS12 - 1)
        return self._download(encode(chosen))

    @requires(Permission.PUBLIC, DOWNLOADS)
    def issuer_certificate(self, name: str, form: str = "pem", root: str | None = None) -> bytes:
        found = anchors.issuer_certificates(self.authority.hierarchy(), name, root)
        _, encode = format_of(anchors.ISSUER_FORMATS, form)
        return self._download(encode(found))

    @requires(Permission.PUBLIC, DOWNLOADS)
    def crl(self, name: str) -> bytes:
        return self._download(crls.stored(self.authority, name))

    @requires(Permission.PUBLIC, DOWNLOADS)
    def crl_shard(self, name: str, shard: str) -> bytes:
        return self._download(sharding.stored(self.authority, name, shard))

    @requires(Permission.PUBLIC, DOWNLOADS)
    def chain_crls(self, name: str, root: str | None = None) -> bytes:
        return self._download(chain_crls.bundle(self.authority, name, root))

    @requires(Permission.PUBLIC, OCSP)
    async def ocsp_response(self, request: bytes, held: str = "") -> ocsp.Response:
        return await self.gate.responder.respond(request, held)

    @requires(Permission.PUBLIC)
    def ocsp(self, request: bytes) -> bytes:
        return self.gate.wait(self.ocsp_response(request)).der

    @requires(Permission.PUBLIC, VERIFYING)
    async def verify_async(self, request: VerifyRequest) -> Report:
        return await self.gate.verifier.verify(request, self._charge_for_verifying)

    verify = blocking(verify_async)

    @requires(Permission.PUBLIC, VERIFYING)
    def verify_batch(self, requests: Sequence[object]) -> VerifyBatchResults:
        read = read_batch(VerifyRequest, requests)
        self._charge(VERIFYING, len(read))
        outcomes = verifier.verify_batch(self.authority, read, self._charge_for_verifying)
        return VerifyBatchResults(
            results=[Problem.of(x) if isinstance(x, HashrootError) else x for x in outcomes]
        )

    def _download(self, content: bytes) -> bytes:
        self._charge(DOWNLOADS, throttling.units_for(len(content)))
        return content


def format_of(formats: Mapping[str, T], suffix: str) -> T:
    if suffix not in formats:
        raise NotFoundError("unknown_format", f"this file comes as {', '.join(formats)}")
    return formats[suffix]
