"""What every route shares: the token is checked, and the size bounded, before a body is parsed."""

import json
import re
import time
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from hashroot.api import throttling
from hashroot.api.problems import MEDIA_TYPE
from hashroot.api.rules import RULES
from hashroot.api.service import Service
from hashroot.api.throttling import Allowance
from hashroot.authority.access import Actor, Permission
from hashroot.authority.auditing.audit_log import STRANGER
from hashroot.authority.context import Authority
from hashroot.authority.operations import Operations
from hashroot.errors import BadInputError, ForbiddenError, TooLargeError, UnauthenticatedError
from hashroot.models.common import Problem
from hashroot.web.bodies import read_body

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

MIB = 1024 * 1024
# Two bytes of JSON can become a hundred of Python, so a body's size does not bound its cost.
MOST_VALUES = 100_000

_PROMPT_SECONDS = 0.1
_JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema(mode="serialization")}},
    }
}


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise BadInputError("invalid_request", f"the field {name[:64]!r} is given twice")
        fields[name] = value
    return fields


# Not strict, because shell scripts paste PEM into a string with its line breaks.
_decode = json.JSONDecoder(strict=False, object_pairs_hook=_unique_fields).decode


def json_object(content_type: str, body: bytes) -> dict[str, Any]:
    if not body:
        raise BadInputError("invalid_request", "the body is empty; send a JSON object")
    if not _JSON_TYPE.fullmatch(content_type):
        raise BadInputError("invalid_request", "send JSON, with Content-Type: application/json")
    if len(body) > MOST_VALUES and sum(map(body.count, b",[{")) > MOST_VALUES:
        raise TooLargeError("too_many_values", f"the body has more than {MOST_VALUES} values")
    try:
        value = _decode(body.decode(json.detect_encoding(body), "surrogatepass"))
    except RecursionError:
        raise BadInputError("invalid_request", "the body is nested too deeply") from None
    except ValueError as error:
        raise BadInputError("invalid_request", f"the body is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise BadInputError("invalid_request", "the body must be a JSON object")
    return value


class _ParsedRequest(Request):
    """Hands FastAPI a body that is already parsed: its own parser names no cause."""

    def __init__(self, request: Request, body: bytes, *, optional: bool) -> None:
        super().__init__(request.scope)
        self._content = body
        content_type = request.headers.get("content-type", "")
        self._fields = {} if optional and not body else json_object(content_type, body)

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> dict[str, Any]:
        return self._fields


async def _authenticate(request: Request, service: Service, address: str | None) -> Actor:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise UnauthenticatedError("missing_token", "send Authorization: Bearer TOKEN")
    if admission := await service.admit(token.strip()):
        return admission.actor.at(address)
    raise UnauthenticatedError("invalid_token", "the token is unknown, expired or revoked")


async def _admit(request: Request, permission: Permission, proceed: Handler) -> Response:
    service: Service = request.app.state.service
    actor = Actor(STRANGER, request.client.host if request.client else None)
    try:
        actor = request.state.actor = await _authenticate(request, service, actor.address)
        actor.require(permission)
        return await proceed(request)
    except (UnauthenticatedError, ForbiddenError) as error:
        if isinstance(error, UnauthenticatedError):
            service.throttle.admit(throttling.FAILING, request.scope)
        await service.record_refusal(actor, f"{request.method} {request.url.path}", error)
        raise


def router(
    tag: str,
    prefix: str = "",
    *,
    public: bool = False,
    body_limit: int = MIB,
    allowance: Allowance | None = None,
) -> APIRouter:
    """With an `allowance`, each request pays one unit of it, and more for a large body."""

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Handler:
            handler = super().get_route_handler()

            async def bounded(request: Request) -> Response:
                service: Service = request.app.state.service
                if allowance:
                    service.throttle.admit(allowance, request.scope)
                if self.body_field is None:
                    return await handler(request)
                started = time.monotonic()
                body = await read_body(request, body_limit)
                if allowance:
                    service.throttle.charge(
                        allowance, request.scope, throttling.units_for(len(body))
                    )
                # A slow body must not keep a token alive after its revocation.
                if not public and time.monotonic() - started > _PROMPT_SECONDS:
                    await _authenticate(request, service, None)
                optional = not self.body_field.field_info.is_required()
                return await handler(_ParsedRequest(request, body, optional=optional))

            if public:
                return bounded
            permission = RULES[self.name]

            async def guarded(request: Request) -> Response:
                return await _admit(request, permission, bounded)

            return guarded

    documented = [] if public else [Depends(HTTPBearer(auto_error=False))]
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=documented,
        responses=_PROBLEMS,
    )


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _authority(request: Request) -> Authority:
    return (await _service(request)).authority


async def _charge(request: Request) -> Callable[[Allowance, float], None]:
    throttle = (await _service(request)).throttle
    return lambda allowance, units: throttle.charge(allowance, request.scope, units)


async def _operations(request: Request) -> Operations:
    return Operations(await _authority(request), request.state.actor)


TheService = Annotated[Service, Depends(_service)]
TheAuthority = Annotated[Authority, Depends(_authority)]
Charge = Annotated[Callable[[Allowance, float], None], Depends(_charge)]
Caller = Annotated[Operations, Depends(_operations)]
