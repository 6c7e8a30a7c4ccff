"""Learning revocations from CRLs: an offline parent's, or our own after the database went back."""

from collections.abc import Sequence
from contextlib import suppress

from cryptography import x509
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.keys import tripwire
from hashroot.authority.revocation import revoking
from hashroot.errors import BadInputError, RefusedError
from hashroot.identity.principals import TIMER, Principal
from hashroot.pkix.certificate import format_serial
from hashroot.pkix.crl import Crl, Reason
from hashroot.pkix.shards import Shard, recognise
from hashroot.pkix.validation.crl_scope import Scope
from hashroot.store import leases, revocations, shards
from hashroot.store.revocations import CrlMetadata

# The beginnings of the leases under which an issuer's CRLs are made. A long whole CRL takes many
# seconds, which its shards are not to wait for.
WHOLE_LEASE, SHARDS_LEASE = "crl:", "shards:"


def merge(authority: Authority, principal: Principal, crls: Sequence[Crl]) -> int:
    """Returns how many revocations were new. None is ever lifted."""
    hierarchy = authority.hierarchy()
    signers = [_signer_of(hierarchy, crl) for crl in crls]
    tripwire.observe(authority, crls)
    return sum(_merge(authority, principal, *pair) for pair in zip(signers, crls, strict=True))


def shortfalls(authority: Authority, crls: Sequence[Crl]) -> list[str]:
    """After `merge`: those that are not served, or are served but of no use."""
    found = []
    for crl in crls:
        hierarchy, known = authority.hierarchy(), recognise(crl)
        issuer, shard = _signer_of(hierarchy, crl), known[0] if known else None
        what = f"{f'the shard {shard.name}' if shard else 'this CRL'} of {issuer.name}"
        with authority.database.read() as connection:
            served = revocations.crl(connection, issuer.id, shard) == crl.der
        if not (shard or _stands_for_whole(hierarchy, issuer, crl)):
            found.append(f"{what} is not served, as its issuing distribution point limits it")
        elif not served:
            found.append(f"{what} is not served, as the one here is no older")
        elif (end := crl.next_update or crl.this_update) < clock.now():
            found.append(f"{what} expired at {clock.format_time(end)}")
    return found


def merge_signers_copies(authority: Authority, principal: Principal) -> int:
    """The signer keeps the last CRLs that it signed. A newer one than ours means we forgot it."""
    return sum(
        merge_signers_crl(authority, principal, issuer)
        + merge_signers_shards(authority, principal, issuer)
        for issuer in authority.hierarchy().issuers.values()
    )


def merge_signers_crl(authority: Authority, principal: Principal, issuer: Issuer) -> int:
    return _merge_copy(authority, principal, _newer_crl(authority, issuer))


def merge_signers_shards(authority: Authority, principal: Principal, issuer: Issuer) -> int:
    key_id = issuer.key_id or ""
    copies = (
        authority.signer.last_shard(key_id, each) for each in _newer_shards(authority, issuer)
    )
    return sum(_merge_copy(authority, principal, copy) for copy in copies)


def look_for_forgotten(authority: Authority) -> None:
    """A CRL that is being made is in the signer before it is stored, and is not forgotten.

    To merge it would hold up issuance for as long as its entries take to read.
    """
    kinds = (
        (WHOLE_LEASE, _newer_crl, merge_signers_crl),
        (SHARDS_LEASE, _newer_shards, merge_signers_shards),
    )
    for issuer in authority.hierarchy().issuers.values():
        for lease, newer, take_in in kinds:
            if newer(authority, issuer):
                with leases.claim(authority.database, [lease + issuer.name]) as held:
                    if held:
                        take_in(authority, TIMER, issuer)


def _newer_crl(authority: Authority, issuer: Issuer) -> bytes | None:
    if issuer.key_id is None:
        return None
    with authority.database.read() as connection:
        stored = revocations.latest_crl(connection, issuer.id)
    return authority.signer.last_crl(issuer.key_id, stored.number if stored else -1)


def _newer_shards(authority: Authority, issuer: Issuer) -> list[str]:
    """It asks even if the issuer has none, which a database that went back may wrongly say."""
    if issuer.key_id is None or issuer.is_root:
        return []
    with authority.database.read() as connection:
        stored = shards.stored_for(connection, issuer.id).latest if issuer.shards else {}
    return authority.signer.newer_shards(issuer.key_id, {k: v.number for k, v in stored.items()})


def _merge_copy(authority: Authority, principal: Principal, copy: bytes | None) -> int:
    # A damaged copy must not stop the next CRL, which replaces it.
    with suppress(BadInputError, RefusedError):
        return merge(authority, principal, [Crl(copy)]) if copy else 0
    return 0


def _stands_for_whole(hierarchy: Hierarchy, issuer: Issuer, crl: Crl) -> bool:
    """Another CA may scope its only CRL. That will do if it covers each CA that we know below."""
    if not crl.is_scoped:
        return True
    scope, now = Scope.of(crl), clock.now()
    links = (link for each in hierarchy.by_id.values() for link in hierarchy.links(each))
    below = (each for each in links if each.parent.id == issuer.id != each.issuer.id)
    return issuer.key_id is None and all(
        scope.covers(link.certificate) for link in below if now < link.row.not_after
    )


def _signer_of(hierarchy: Hierarchy, crl: Crl) -> Issuer:
    name = crl.issuer.rfc4514_string()
    scope = crl.extension(x509.IssuingDistributionPoint)
    if crl.extension(x509.DeltaCRLIndicator) or (scope and scope.indirect_crl):
        raise RefusedError("unsupported_crl", f"the CRL of {name} is a delta or is indirect")
    issuer = hierarchy.with_subject(crl.issuer)
    if issuer is None:
        raise RefusedError("unknown_crl_issuer", f"this CA has no issuer named {name}")
    try:
        crl.signed.verify(issuer.signatory.public_key)
        if second := issuer.signatory.alt_public_key:
            crl.alternative.verify(second)
    except RefusedError as error:
        raise RefusedError("bad_crl_signature", f"the CRL of {name}: {error.detail}") from None
    return issuer


def _merge(authority: Authority, principal: Principal, issuer: Issuer, crl: Crl) -> int:
    entries = {format_serial(entry.serial): entry for entry in crl.entries()}
    with authority.changing_hierarchy(principal) as (connection, hierarchy):
        found = recognise(crl)
        known = _reasons(connection, issuer, found[0] if found else None)
        new_entries = [
            entry
            for serial, entry in entries.items()
            if entry.reason is not Reason.REMOVE_FROM_CRL
            and revoking.is_new(known.get(serial), entry.reason)
        ]
        revoking.record_serials(connection, hierarchy, principal, issuer, new_entries)
        # Served in place of the stored one if it is newer.
        metadata = CrlMetadata(crl.number or 0, crl.this_update, crl.next_update or crl.this_update)
        if found:
            shard, folders = found
            shards.take_up(connection, issuer.id, shard.count, folders)
            stored = revocations.store_crl(connection, issuer.id, metadata, crl.der, shard)
            if stored:  # it may lack what was revoked here
                shards.enqueue(connection, [(issuer.id, shard, None)])
        elif _stands_for_whole(hierarchy, issuer, crl) and revocations.store_crl(
            connection, issuer.id, metadata, crl.der
        ):
            listed = [(entry.reason.value, serial) for serial, entry in entries.items()]
            revocations.mark_listed(connection, issuer.id, listed)
            revocations.mark_unlisted(
                connection,
                issuer.id,
                known.keys() - entries.keys(),
                min(crl.this_update, clock.now()),
            )
        principal.record(connection, "crl.merge", issuer.name, new=len(new_entries))
    return len(new_entries)


def _reasons(connection: Connection, issuer: Issuer, shard: Shard | None) -> dict[str, Reason]:
    if shard:
        chunks = shards.entries(connection, issuer.id, shard, None)
    else:
        chunks = revocations.for_crl(connection, issuer.id, None)
    return {serial: Reason(reason) for chunk in chunks for serial, _, reason, _ in chunk}
