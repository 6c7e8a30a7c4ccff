"""Bearer tokens for the REST API."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.people import bearer
from hashroot.errors import ConflictError, ForbiddenError, NotFoundError
from hashroot.models.access import NewToken, Role, Scope, TokenInfo, TokenRequest
from hashroot.models.common import Page
from hashroot.store import audit, ca, people
from hashroot.store.people import Token


def _describe(token: Token) -> TokenInfo:
    return TokenInfo(**vars(token), **token.scope)


def add(connection: Connection, actor: Actor, request: TokenRequest, owner: str) -> NewToken:
    secret, now = bearer.new_secret("hr_"), clock.now()
    token = Token(
        name=request.name,
        owner=owner,
        digest=bearer.digest(secret),
        scope=request.model_dump(mode="json", include=set(Scope.model_fields)),
        created_at=now,
        expires_at=now + clock.parse_duration(request.lifetime),
    )
    if not people.add_token(connection, token):
        raise ConflictError("token_exists", f"there is or was a token named {request.name}")
    audit.record(connection, actor.event("token.create", token.name, owner=owner, **token.scope))
    return NewToken(**dict(_describe(token)), token=secret)


def create(authority: Authority, actor: Actor, request: TokenRequest) -> NewToken:
    """It belongs to whoever makes it, so that it cannot be their second person."""
    with authority.database.write() as connection:
        require_still_admin(connection, actor)
        return add(connection, actor, request, actor.person or actor.name)


def require_still_admin(connection: Connection, actor: Actor) -> None:
    """Takes the lock, so that nothing lasting is granted by someone who is just being removed."""
    ca.lock(connection)
    if actor.person and ":" not in actor.person:  # otherwise it is the machine's, as in local:root
        user = people.user(connection, actor.person)
        if user is None or user.scope["role"] != Role.ADMIN:
            raise ForbiddenError("forbidden", f"{actor.person} is no longer an admin")


def revoke(authority: Authority, actor: Actor, name: str) -> None:
    now = clock.now()
    with authority.database.write() as connection:
        ca.lock(connection)
        live = {token.name for token in people.all_tokens(connection) if token.is_live(now)}
        if name not in live:
            raise NotFoundError("unknown_token", f"there is no live token named {name[:64]!r}")
        people.revoke_tokens(connection, [name], now)
        require_an_admin(connection, actor)
        audit.record(connection, actor.event("token.revoke", name))


def require_an_admin(connection: Connection, actor: Actor) -> None:
    """Call after a change, holding the lock. From the CA's own machine there is always a way in."""
    now = clock.now()
    ways_in = [user.scope for user in people.all_users(connection) if user.password_hash]
    ways_in += [token.scope for token in people.all_tokens(connection) if token.is_live(now)]
    if actor.person and not any(scope["role"] == Role.ADMIN for scope in ways_in):
        raise last_admin()


def last_admin() -> ConflictError:
    return ConflictError(
        "last_admin", "this would leave the CA without an admin; add another first"
    )


def list_tokens(authority: Authority) -> Page[TokenInfo]:
    with authority.database.read() as connection:
        return Page(items=list(map(_describe, people.all_tokens(connection))), next_cursor=None)


@dataclass(frozen=True)
class Admission:
    """A token that was live under this hierarchy. Revoking it changes the generation."""

    actor: Actor
    hierarchy: Hierarchy
    expires_at: datetime


def admissions(authority: Authority, secrets: Sequence[str]) -> list[Admission | None]:
    hierarchy = authority.hierarchy()  # first, so that it is never newer than the tokens
    digests, now = list(map(bearer.digest, secrets)), clock.now()
    with authority.database.read() as connection:
        found = people.tokens_with(connection, set(digests))
    live = {
        digest: Admission(
            Actor.holding(f"token:{each.name}", None, Scope.model_validate(each.scope), each.owner),
            hierarchy,
            each.expires_at,
        )
        for digest, each in found.items()
        if each.is_live(now)
    }
    return list(map(live.get, digests))
