"""A new issuer before it is stored: with a key that the signer has just made, or with none."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from hashroot import clock
from hashroot.authority.certifying.ca_plan import canonical_subtrees
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Issuer
from hashroot.crypto import algorithms
from hashroot.crypto.base import Algorithm, PublicKey
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import BadInputError, HashrootError, RefusedError
from hashroot.models.issuers import IssuerDefinition, IssuerStatus
from hashroot.signer.budget import Budget
from hashroot.signer.client import Progress
from hashroot.signer.messages import KeySpec, Role


def algorithms_of(definition: IssuerDefinition) -> list[Algorithm]:
    names = filter(None, (definition.algorithm, definition.alt_algorithm))
    wanted = list(map(algorithms.for_signing, names))
    if not wanted:
        raise BadInputError("unknown_algorithm", "the algorithm is empty")
    if sum(algorithm.stateful for algorithm in wanted) > 1:
        raise RefusedError("two_stateful_keys", "only one of an issuer's keys may be stateful")
    return wanted


def check(definition: IssuerDefinition, life: timedelta) -> None:
    """Raise whatever `generate` would before it calls the signer."""
    canonical_subtrees(definition.permitted_names)
    canonical_subtrees(definition.excluded_names)
    for algorithm in algorithms_of(definition):
        _budget(algorithm, definition, life)


def generate(
    authority: Authority,
    definition: IssuerDefinition,
    subject: bytes,
    life: timedelta,
    role: Role,
    progress: Progress | None = None,
) -> Issuer:
    wanted = algorithms_of(definition)
    permitted = canonical_subtrees(definition.permitted_names)
    excluded = canonical_subtrees(definition.excluded_names)
    specs = [
        KeySpec(
            issuer=definition.name,
            algorithm=algorithm.name,
            role=role,
            subject=subject,
            budget=_budget(algorithm, definition, life),
            alternative=position > 0,
        )
        for position, algorithm in enumerate(wanted)
    ]
    key, *second = [authority.signer.create_key(spec, progress) for spec in specs]
    return Issuer(
        name=definition.name,
        status=IssuerStatus.ACTIVE,
        is_root=role is Role.ROOT,
        algorithm=key.algorithm,
        subject=subject,
        spki=key.spki,
        key_identifier=algorithms.load_public_key(key.spki).key_identifier,
        key_id=key.key_id,
        alt_spki=second[0].spki if second else None,
        alt_key_id=second[0].key_id if second else None,
        path_length=definition.path_length,
        permitted_names=permitted,
        excluded_names=excluded,
        created_at=clock.now(),
    )


def discard(authority: Authority, issuer: Issuer) -> None:
    """For keys that were never certified. One that stays behind does no harm."""
    for key_id in issuer.key_ids:
        with suppress(HashrootError):
            authority.signer.destroy_key(key_id)


def external(name: str, subject: bytes, keys: Sequence[PublicKey], key_identifier: bytes) -> Issuer:
    key, *second = keys
    return Issuer(
        name=name,
        status=IssuerStatus.EXTERNAL,
        is_root=False,
        algorithm=key.algorithm.name,
        subject=subject,
        spki=key.spki,
        key_identifier=key_identifier,
        key_id=None,
        alt_spki=second[0].spki if second else None,
        path_length=None,
        permitted_names=[],
        excluded_names=[],
        created_at=clock.now(),
    )


def _budget(algorithm: Algorithm, definition: IssuerDefinition, life: timedelta) -> Budget | None:
    if not isinstance(algorithm, StatefulAlgorithm):
        return None
    capacity, reserve = algorithm.capacity, definition.crl_reserve
    if reserve is not None and reserve >= capacity:
        raise BadInputError("bad_budget", f"crl_reserve must be below the capacity, {capacity}")
    return Budget.plan(capacity, clock.now(), life, paced=definition.paced, reserve=reserve)
