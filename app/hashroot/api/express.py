"""A short way for the two busiest routes, past FastAPI's routing, dependencies and middleware.

It takes only a small, plain request that is going to succeed. Any other is passed on untouched, so
the API's description, and every refusal that a request earns, come from the ordinary routes.
"""

import time
from contextlib import suppress
from typing import NamedTuple

from fastapi import FastAPI
from pydantic import TypeAdapter, ValidationError
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from hashroot import clock
from hashroot.acme.links import PREFIX
from hashroot.api import metrics, problems, throttling
from hashroot.api.routing import json_object
from hashroot.api.rules import RULES
from hashroot.api.service import Service
from hashroot.authority import issuance
from hashroot.authority.people.tokens import Admission
from hashroot.errors import BadInputError, HashrootError
from hashroot.models.certificates import CertificateInfo, CertificateRequest
from hashroot.models.verification import VerifyRequest
from hashroot.pkix.validation import Report, Work
from hashroot.web.bodies import read_body

_JSON = "application/json"
_ISSUE, _VERIFY = "/api/v1/certificates", "/api/v1/verify"
_ACME = f"{PREFIX}/"
_LARGEST_BODY = 64 * 1024
_REMEMBER_SECONDS = 1
_PART_OF_THE_WORK = 64
_ISSUED, _REPORT = TypeAdapter(CertificateInfo), TypeAdapter(Report)


class _Route(NamedTuple):
    """What the metrics want of one."""

    path: str


class Express:
    def __init__(self, app: FastAPI, service: Service) -> None:
        self._app = app
        # ACME has routes and errors of its own, and needs nothing from FastAPI.
        acme = [route for route in app.routes if getattr(route, "path", "").startswith(_ACME)]
        self._acme = ServerErrorMiddleware(Router(acme), app.exception_handlers[Exception])
        self._service = service
        self._admissions: dict[bytes, Admission] = {}
        self._forget_at = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST" and scope["path"].startswith(_ACME):
            await self._acme(scope, receive, send)
            return
        try:
            response, receive = await self._try(scope, receive)
        except HashrootError as error:
            response = problems.response_for(error)
        if response:
            scope["route"] = _Route(scope["path"])
        await (response or self._app)(scope, receive, send)

    async def _try(self, scope: Scope, receive: Receive) -> tuple[Response | None, Receive]:
        if scope["path"] not in (_ISSUE, _VERIFY) or scope["method"] != "POST":
            return None, receive
        headers = dict(scope["headers"])
        if (
            len(headers) != len(scope["headers"])
            or headers.get(b"content-type") != _JSON.encode()
            or not 0 < int(headers.get(b"content-length", 0)) <= _LARGEST_BODY
            or b"idempotency-key" in headers
        ):
            return None, receive
        issuing = scope["path"] == _ISSUE
        admission = await self._admit(headers.get(b"authorization", b"")) if issuing else None
        if issuing and not admission:
            return None, receive
        if not issuing:
            self._service.throttle.admit(throttling.VERIFYING, scope)
        body = await read_body(Request(scope, receive), _LARGEST_BODY)

        async def again() -> Message:
            return {"type": "http.request", "body": body}

        return await (
            self._issue(scope, admission, body) if admission else self._verify(scope, body)
        ), again

    async def _admit(self, header: bytes) -> Admission | None:
        """One that is remembered may have been revoked, but then nothing is stored for it."""
        if (now := time.monotonic()) > self._forget_at:
            self._admissions, self._forget_at = {}, now + _REMEMBER_SECONDS
        if header not in self._admissions and header.startswith(b"Bearer "):
            found = await self._service.admit(header.removeprefix(b"Bearer ").decode("latin-1"))
            if found and found.actor.may(RULES["issue_certificate"]):
                self._admissions[header] = found
        return self._admissions.get(header)

    async def _issue(self, scope: Scope, admission: Admission, body: bytes) -> Response | None:
        actor = admission.actor.at(scope["client"][0] if scope["client"] else None)
        draft = None
        with suppress(BadInputError, ValidationError):
            order = issuance.Order(
                actor, CertificateRequest.model_validate(json_object(_JSON, body))
            )
            # A migration's choice reads the database, which the event loop must not wait for.
            if order.request.profile in admission.hierarchy.migrations:
                return None
            draft = issuance.draft_in_haste(self._service.authority, admission.hierarchy, order)
        if draft is None or admission.expires_at <= clock.now():
            return None
        scope.setdefault("state", {})["actor"] = actor
        outcome = await self._service.complete(draft)
        if not isinstance(outcome, HashrootError):
            location = {"Location": f"{_ISSUE}/{outcome.serial}"}
            return Response(_ISSUED.dump_json(outcome), 201, location, _JSON)
        if outcome.code == issuance.CHANGED:
            self._admissions.clear()
            return None
        metrics.REFUSED.labels(outcome.code).inc()
        raise outcome

    async def _verify(self, scope: Scope, body: bytes) -> Response | None:
        """Chains share a queue here, so one that is hard must go by itself."""
        work = Work(_PART_OF_THE_WORK)
        with suppress(BadInputError, ValidationError):
            request = VerifyRequest.model_validate(json_object(_JSON, body))
            report, seconds = await self._service.verify((request, work))
            units = throttling.units_for_verifying(seconds)
            self._service.throttle.charge(throttling.VERIFYING, scope, units)
            if isinstance(report, Report) and not work.ran_out:
                return Response(_REPORT.dump_json(report), media_type=_JSON)
        return None
