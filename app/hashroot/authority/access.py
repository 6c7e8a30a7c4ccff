"""Who is asking, and what each role may do."""

from dataclasses import dataclass
from enum import Enum

from hashroot.errors import ForbiddenError
from hashroot.models.access import Role, Scope
from hashroot.store import audit


class Permission(Enum):
    """The value completes "may not ..."."""

    BROWSE = "look up certificates and profiles"
    INSPECT = "look at the CA's issuers, keys and accounts"
    ISSUE = "issue or revoke certificates"
    OPERATE = "operate keys, CRLs or ACME"
    AUDIT = "read the audit trail, users or tokens"
    ADMINISTER = "administer the CA"


_GRANTS = {
    Role.ADMIN: set(Permission),
    Role.OPERATOR: {Permission.BROWSE, Permission.INSPECT, Permission.ISSUE, Permission.OPERATE},
    Role.REQUESTER: {Permission.BROWSE, Permission.ISSUE},
    Role.AUDITOR: {Permission.BROWSE, Permission.INSPECT, Permission.AUDIT},
}


@dataclass(frozen=True)
class Actor:
    name: str
    address: str | None = None
    role: Role = Role.ADMIN
    scope: Scope | None = None
    """Of a user or a token."""
    person: str | None = None
    """The user behind a session or a token. None for the CA itself and its own machine."""

    @classmethod
    def holding(cls, name: str, address: str | None, scope: Scope, person: str) -> "Actor":
        return cls(name, address, scope.role, scope, person)

    def at(self, address: str | None) -> "Actor":
        return Actor(self.name, address, self.role, self.scope, self.person)

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    def may(self, permission: Permission) -> bool:
        return permission in _GRANTS[self.role]

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise ForbiddenError("forbidden", f"the role {self.role} may not {permission.value}")

    def event(self, action: str, target: str, /, **details: object) -> audit.Event:
        return audit.Event(self.name, self.address, action, target, details)


TIMER = Actor("timer")
