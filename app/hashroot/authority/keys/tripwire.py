"""Checking every signature by one of our stateful keys that we are shown against the ledger.

A valid one that the ledger lacks proves that another copy of the key has run.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import HashrootError
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.store import audit, ledger

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sighting:
    """A signature that verifies: nobody without the key can have made one."""

    issuer: Issuer
    key_id: str
    index: int
    digest: bytes


def sightings(hierarchy: Hierarchy, shown: Certificate | Crl) -> Iterator[Sighting]:
    issuer = (
        hierarchy.with_subject(shown.issuer)
        if isinstance(shown, Crl)
        else hierarchy.signer_of(shown)
    )
    if issuer is None:
        return
    signed = [
        (shown.signed.tbs, shown.signed.signature),
        (shown.alternative.message, shown.alternative.signature or b""),
    ]
    for key_id, key, (message, signature) in zip(issuer.key_ids, issuer.keys, signed, strict=False):
        algorithm = key.algorithm
        if isinstance(algorithm, StatefulAlgorithm) and algorithm.is_valid(
            key.raw, message, signature
        ):
            digest = hashlib.sha256(message).digest()
            yield Sighting(issuer, key_id, algorithm.index_of(signature), digest)


def observe(
    authority: Authority, shown: Iterable[Certificate | Crl], hierarchy: Hierarchy | None = None
) -> None:
    hierarchy = hierarchy or authority.hierarchy()
    # What the hierarchy holds was signed or checked when it was stored.
    fresh = (each for each in shown if each.der not in hierarchy.certificates)
    for sighting in [found for each in fresh for found in sightings(hierarchy, each)]:
        with authority.database.read() as connection:
            if sighting.digest in ledger.digests_at(connection, sighting.key_id, sighting.index):
                continue
        with authority.database.write() as connection:
            _record(connection, sighting)
        # Carries the freeze to the witnesses. A signer that is down does so when it is back.
        with suppress(HashrootError):
            authority.signer.witnesses(sighting.key_id)


def _record(connection: Connection, sighting: Sighting) -> None:
    key_id, index = sighting.key_id, sighting.index
    if ledger.state(connection, key_id, hold=True) is None:
        return
    known = ledger.digests_at(connection, key_id, index)
    if sighting.digest in known:
        return
    ledger.add_sighting(connection, key_id, index, sighting.digest, clock.now())
    if known:
        action, why = "key.compromise", f"index {index} has signed two different messages"
        ledger.change(connection, key_id, compromised=True, frozen_reason=why)
    elif any(gap.start <= index < gap.stop for gap in ledger.skipped(connection, key_id)):
        # Freezing again would let anyone stop the key by replaying an old CRL.
        action, why = "key.sighting", f"a signature at index {index}, which a recovery skipped"
    else:
        action = "key.freeze"
        why = f"a signature at index {index} was shown that the ledger does not know"
        ledger.freeze(connection, key_id, why)
    logger.warning("%s of %s: %s", action, sighting.issuer.name, why)
    audit.record(
        connection, audit.Event("tripwire", None, action, sighting.issuer.name, {"why": why})
    )
