"""Roles, users, tokens and approvals."""

from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from hashroot.models.common import Duration, Name, Request, Time
from hashroot.models.profiles import Subtree
from hashroot.text import Word


class Role(Word):
    ADMIN = "admin"
    OPERATOR = "operator"
    REQUESTER = "requester"
    AUDITOR = "auditor"


class Scope(Request, frozen=True):
    role: Role
    names: list[Subtree] = Field(
        default=[], max_length=500, description="A requester's domains and networks."
    )
    profiles: list[Name] = Field(
        default=[], max_length=50, description="A requester's profiles; by default, server."
    )

    @model_validator(mode="after")
    def _limits_fit_the_role(self) -> Self:
        if self.role is Role.REQUESTER and not self.names:
            raise ValueError("a requester needs the names that it may ask for")
        if self.role is not Role.REQUESTER and (self.names or self.profiles):
            raise ValueError("only a requester is limited to names and profiles")
        return self


class UserRequest(Scope, frozen=True):
    name: Name


class UserInfo(BaseModel):
    name: str
    role: Role
    names: list[str]
    profiles: list[str]
    has_password: bool
    has_totp: bool
    created_at: Time


class Invitation(UserInfo):
    link: str = Field(description="Works once, for setting a password. Shown only this once.")


class TokenRequest(Scope, frozen=True):
    name: Name
    lifetime: Duration = "90d"


class TokenInfo(BaseModel):
    name: str
    owner: str = Field(description="The person who answers for it.")
    role: Role
    names: list[str]
    profiles: list[str]
    created_at: Time
    expires_at: Time
    revoked_at: Time | None


class NewToken(TokenInfo):
    token: str = Field(description="Shown only this once.")


class ApprovalInfo(BaseModel):
    id: str
    action: str
    target: str
    request: dict[str, Any] = Field(description="Exactly what will be carried out.")
    requested_by: str
    created_at: Time
    expires_at: Time
    status: str = Field(description="pending, approved, rejected, used or expired")
    decided_by: str | None
