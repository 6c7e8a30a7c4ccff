"""Field types that several models use."""

import re
from collections.abc import Callable
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, Field, PlainSerializer, model_validator
from pydantic.json_schema import SkipJsonSchema

from hashroot import clock, errors
from hashroot.errors import HashrootError
from hashroot.redaction import holds_key
from hashroot.settings import SEALED_FILES, key_store_name

T = TypeVar("T")

MAX_PAGE = 500

ERROR_STATUSES: dict[type[HashrootError], int] = {
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.BadInputError: HTTPStatus.BAD_REQUEST,
    errors.UnauthenticatedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.RefusedError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.ThrottledError: HTTPStatus.TOO_MANY_REQUESTS,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}


def status_of(error: HashrootError) -> HTTPStatus:
    """The HTTP status for the error's class, or for its nearest base class that has one."""
    known = (ERROR_STATUSES[kind] for kind in type(error).__mro__ if kind in ERROR_STATUSES)
    return HTTPStatus(next(known, HTTPStatus.INTERNAL_SERVER_ERROR))


def checked(check: Callable[[str], str]) -> AfterValidator:
    """Report one of our errors as the failure of a field."""

    def validate(value: str) -> str:
        try:
            return check(value)
        except HashrootError as error:
            raise ValueError(error.detail) from None

    return AfterValidator(validate)


def _name(text: str) -> str:
    name = text.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError("must be 1 to 63 letters, digits, hyphens or underscores")
    return name


def _printable(text: str) -> str:
    if holds_key(text):
        raise ValueError("holds a private key; keep it secret")
    if not text.isprintable():
        raise ValueError("must be printable text on one line")
    return text.strip()


def _duration(text: str) -> str:
    clock.parse_duration(text)
    return text.strip()


Name = Annotated[str, AfterValidator(_name)]
KeyStore = Annotated[str, Field(max_length=64, examples=["hsm"]), AfterValidator(key_store_name)]
Line = Annotated[str, Field(max_length=1000), AfterValidator(_printable)]
Duration = Annotated[str, Field(max_length=64, examples=["90d"]), checked(_duration)]
Time = Annotated[datetime, PlainSerializer(clock.format_time, when_used="json")]


class Request(BaseModel, extra="forbid", frozen=True, hide_input_in_errors=True):
    """The base of every request. A misspelt field is an error, never a silent default."""


class KeyPlace(Request, frozen=True):
    """Where a new issuer's key or a new signing key is to be."""

    key_store: KeyStore | None = Field(default=None, description="By default the sealed files.")
    key_label: SkipJsonSchema[Annotated[Line, Field(min_length=1, max_length=255)] | None] = None
    """Adopts the token's key of this label. It needs the passphrase, so REST lacks it."""

    @model_validator(mode="after")
    def _label_needs_store(self) -> Self:
        if self.key_label and self.key_store in (None, SEALED_FILES):
            raise ValueError("key_label needs the key_store of a token")
        return self


class Named(Request, frozen=True):
    """A request that holds only a name."""

    name: Name


class Page(BaseModel, Generic[T]):
    """One page of a list."""

    items: list[T]
    next_cursor: str | None = Field(description="Pass as `cursor`; null on the last page.")


class Problem(BaseModel):
    """An error, as a problem document (RFC 9457)."""

    type: str
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str
    retry_at: Time | None = None

    @classmethod
    def of(cls, error: HashrootError) -> Self:
        """The document that REST and the commands both give for this error."""
        status = status_of(error)
        return cls(
            type="about:blank",
            title=status.phrase,
            status=status,
            code=error.code,
            # Input that is quoted in the detail may hold lone surrogates, which JSON cannot.
            detail=error.detail.encode(errors="replace").decode(),
            retry_at=error.retry_at,
        )

    def error(self) -> HashrootError:
        """The error that this document stands for."""
        kinds = (kind for kind, status in ERROR_STATUSES.items() if status == self.status)
        return next(kinds, errors.UnavailableError)(self.code, self.detail, retry_at=self.retry_at)
