"""Answering OCSP requests from the database, as it stands at that moment.

Every request reads the status afresh. Only the signature over an unchanged answer is used again.
"""

import hashlib
import logging
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

from cryptography.x509.ocsp import OCSPResponseStatus

from hashroot.authority.context import Authority
from hashroot.authority.keys import signing
from hashroot.authority.revocation import ocsp_drafts
from hashroot.authority.revocation.ocsp_drafts import Draft
from hashroot.batching import Batcher
from hashroot.errors import HashrootError
from hashroot.pkix import ocsp
from hashroot.pkix.signed import Signed
from hashroot.signer.messages import Purpose

MOST_SIGNATURES_KEPT = 4096
_READ_AT_ONCE = 128
# Few, so that strangers cannot keep a slow key from issuing for long.
_SIGNED_AT_ONCE = 32
_MOST_WAITING = 500

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Validators:
    """What lets a cache keep a response, and ask whether it still holds."""

    tag: str
    """The same from every process and node, though their signatures differ."""
    modified: datetime
    expires: datetime


@dataclass(frozen=True)
class Response:
    """An OCSP response. Only one with validators may be given to others."""

    der: bytes
    """Empty if the caller holds it already."""
    validators: Validators | None = None
    signed: bool = True


class Responder:
    """The responder of one process. Concurrent requests share their trips."""

    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        drafting = partial(ocsp_drafts.draft_all, authority)
        self._drafts = Batcher(drafting, _READ_AT_ONCE, _MOST_WAITING)
        # A queue for each key, so that a token that hangs holds up no other issuer.
        self._queue_of = cache(
            lambda key_id: Batcher(partial(self._sign_all, key_id), _SIGNED_AT_ONCE, _MOST_WAITING)
        )
        self._signatures: OrderedDict[str, bytes] = OrderedDict()

    async def respond(self, encoded: bytes, held: str = "") -> Response:
        """`held` has the tags of responses that the caller need not be sent again."""
        try:
            request = ocsp.read_request(encoded)
        except ValueError:
            return _refusal(OCSPResponseStatus.MALFORMED_REQUEST)
        try:
            draft = await self._drafts.submit(request)
            if isinstance(draft, OCSPResponseStatus):
                return _refusal(draft)
            if request.nonce:
                return Response(_assemble(draft, await self._sign(draft)))
            return await self._shared(draft, held)
        except HashrootError as error:
            logger.debug("cannot answer OCSP: %s", error.detail)
            return _refusal(OCSPResponseStatus.TRY_LATER)

    async def _shared(self, draft: Draft, held: str) -> Response:
        tag = hashlib.sha256(draft.body).hexdigest()  # the body names the key that signs it
        # A revocation from an imported CRL can leave thisUpdate as it was, yet is a change.
        changed = draft.floor + timedelta(seconds=draft.states_revocation)
        validators = Validators(tag, max(draft.this_update, changed), draft.next_update)
        if tag in held:
            return Response(b"", validators)
        signature = self._signatures.pop(tag, None) or await self._sign(draft)
        self._signatures[tag] = signature
        if len(self._signatures) > MOST_SIGNATURES_KEPT:
            self._signatures.popitem(last=False)
        return Response(_assemble(draft, signature), validators)

    async def _sign(self, draft: Draft) -> bytes:
        return signing.unwrap(await self._queue_of(draft.signatory.key_id).submit(draft.body))

    def _sign_all(self, key_id: str, bodies: Sequence[bytes]) -> list[bytes | HashrootError]:
        return self._authority.signer.sign(key_id, Purpose.OCSP, bodies)


def _refusal(status: OCSPResponseStatus) -> Response:
    return Response(ocsp.refusal(status), signed=False)


def _assemble(draft: Draft, signature: bytes) -> bytes:
    algorithm = draft.signatory.key.algorithm.signature_identifier
    return ocsp.response(Signed(draft.body, algorithm, signature), draft.signatory.certificate)
