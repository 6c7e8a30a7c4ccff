"""The two-person rule. A request is refused until someone else has approved that very request."""

import hashlib
import json
import secrets
from datetime import timedelta

from pydantic import BaseModel

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority
from hashroot.authority.people import tokens
from hashroot.errors import BadInputError, ConflictError, ForbiddenError, NotFoundError
from hashroot.models.access import ApprovalInfo
from hashroot.models.common import MAX_PAGE, Page
from hashroot.store import approvals, audit
from hashroot.store.approvals import APPROVED, PENDING, REJECTED, USED, Approval

REQUIRED = "approval_required"

_LIFE = timedelta(days=1)


def require(
    authority: Authority, actor: Actor, action: str, target: str, request: BaseModel
) -> None:
    """Uses up an approval, or else asks for one and raises.

    The CA's own machine is exempt: whoever is there can turn the rule off.
    """
    if not authority.settings.two_person_rule or actor.person is None:
        return
    fields, now = request.model_dump(mode="json", exclude_defaults=True), clock.now()
    try:
        json.dumps(fields, ensure_ascii=False).encode()
    except UnicodeError:
        raise BadInputError(
            "invalid_request", "the request holds text that is not Unicode"
        ) from None
    digest = hashlib.sha256(
        json.dumps([actor.person, action, target, fields], sort_keys=True).encode()
    ).digest()
    with authority.database.write() as connection:
        known = approvals.open_ones(connection, now, digest)
        for approval in known:
            if approval.status == APPROVED and approvals.advance(connection, approval, status=USED):
                audit.record(connection, actor.event("approval.use", approval.id))
                return
        waiting = next((each for each in known if each.status == PENDING), None)
        if waiting is None:
            waiting = Approval(
                id=secrets.token_hex(6),
                action=action,
                target=target,
                request=fields,
                digest=digest,
                requested_by=actor.person,
                created_at=now,
                expires_at=now + _LIFE,
            )
            approvals.add(connection, waiting)
            audit.record(
                connection, actor.event("approval.request", waiting.id, what=action, of=target)
            )
    raise ConflictError(
        REQUIRED,
        f"this needs a second person: another admin must approve request {waiting.id}. "
        "Then send exactly the same request again",
    )


def decide(authority: Authority, actor: Actor, approval_id: str, *, approve: bool) -> ApprovalInfo:
    """Anyone may withdraw their own request, by rejecting it."""
    with authority.database.write() as connection:
        tokens.require_still_admin(connection, actor)
        found = approvals.find(connection, approval_id)
        if found is None:
            raise NotFoundError("unknown_approval", f"there is no request {approval_id[:64]!r}")
        person = actor.person or actor.name
        if approve and person == found.requested_by:
            raise ForbiddenError("own_request", "nobody approves their own request")
        status = APPROVED if approve else REJECTED
        decidable = _describe(found).status in ((PENDING,) if approve else (PENDING, APPROVED))
        if not decidable or not approvals.advance(
            connection, found, status=status, decided_by=person
        ):
            raise ConflictError("already_decided", f"the request is {_describe(found).status}")
        audit.record(
            connection, actor.event(f"approval.{'grant' if approve else 'reject'}", found.id)
        )
    return _describe(found).model_copy(update={"status": status, "decided_by": person})


def list_approvals(authority: Authority) -> Page[ApprovalInfo]:
    with authority.database.read() as connection:
        return Page(
            items=list(map(_describe, approvals.latest(connection, MAX_PAGE))), next_cursor=None
        )


def _describe(approval: Approval) -> ApprovalInfo:
    info = ApprovalInfo(**vars(approval))
    if approval.status in (PENDING, APPROVED) and approval.expires_at <= clock.now():
        info.status = "expired"
    return info
