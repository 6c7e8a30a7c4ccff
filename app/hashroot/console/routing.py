"""What every page shares: the session, the role, the CSRF check, errors and safe headers."""

import asyncio
import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from hashroot.authority.access import Actor, Permission
from hashroot.authority.auditing import audit_log
from hashroot.authority.context import Authority
from hashroot.authority.people import bearer, sessions
from hashroot.console.visit import COOKIE, WHOLE_FORM, FormError, Visit
from hashroot.errors import BadInputError, ForbiddenError, HashrootError, UnauthenticatedError
from hashroot.models.common import ERROR_STATUSES
from hashroot.web.bodies import read_body

View = Callable[[Visit], Response]

_LARGEST_FORM = 4 * 1024 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Open(Enum):
    TO_ANYONE = "anyone"
    TO_USERS = "anyone who is signed in"


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    needs: Permission | Open
    view: View
    again: View | None = None
    """Shows the form once more, when `view` refuses what it held."""
    blame: Mapping[str, str] = field(default_factory=dict)
    """The field beside which to show an error, by the beginning or end of its code."""


class Pages(list[Page]):
    def get(self, path: str, needs: Permission | Open) -> Callable[[View], View]:
        return self._adder("GET", path, needs, None, {})

    def post(
        self, path: str, needs: Permission | Open, again: View | None = None, /, **blame: str
    ) -> Callable[[View], View]:
        return self._adder("POST", path, needs, again, blame)

    def _adder(
        self,
        method: str,
        path: str,
        needs: Permission | Open,
        again: View | None,
        blame: Mapping[str, str],
    ) -> Callable[[View], View]:
        def add(view: View) -> View:
            self.append(Page(method, path, needs, view, again, blame))
            return view

        return add


async def serve(authority: Authority, page: Page, request: Request) -> Response:
    known = request.cookies.get(COOKIE)
    visit = Visit(request, authority, known or bearer.new_secret())
    try:
        # First, so that a slow body cannot keep a session alive after its end.
        body = await read_body(request, _LARGEST_FORM) if page.method == "POST" else b""
        if known:
            visit.actor = await asyncio.to_thread(sessions.holder, authority, known, visit.address)
        if visit.actor is None and page.needs is not Open.TO_ANYONE:
            if page.method == "POST":
                refusal = UnauthenticatedError("no_session", "sign in first")
                await asyncio.to_thread(_note, visit, refusal)
            response = visit.go("/login")
        else:
            request.state.actor = visit.actor
            if visit.actor and isinstance(page.needs, Permission):
                visit.actor.require(page.needs)
            if page.method == "POST":
                await _read_form(visit, body)
            response = await asyncio.to_thread(_show, page, visit)
    except HashrootError as error:
        await asyncio.to_thread(_note, visit, error)
        response = visit.render("error", error=error)
    if not known and page.path.startswith("/console") and "set-cookie" not in response.headers:
        visit.keep(response, visit.secret)
    response.headers.update(_HEADERS)
    return response


def _note(visit: Visit, error: HashrootError) -> None:
    visit.status = next(ERROR_STATUSES[k] for k in type(error).__mro__ if k in ERROR_STATUSES)
    if isinstance(error, UnauthenticatedError | ForbiddenError) or error.code == "rate_limited":
        actor = visit.actor or Actor(audit_log.STRANGER, visit.address)
        target = f"{visit.request.method} {visit.request.url.path}"
        audit_log.record_refusal(visit.authority, actor, target, error)


def _show(page: Page, visit: Visit) -> Response:
    try:
        return page.view(visit)
    except HashrootError as error:
        if page.again is None:
            raise
        _note(visit, error)
        words = error.code.split("_")
        blamed = page.blame.get(error.code) or page.blame.get(words[-1]) or page.blame.get(words[0])
        visit.problems = (
            error.problems if isinstance(error, FormError) else {blamed or WHOLE_FORM: error.detail}
        )
        return page.again(visit)


async def _read_form(visit: Visit, body: bytes) -> None:
    request = visit.request

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    try:
        async with Request(request.scope, replay).form(
            max_files=4, max_part_size=_LARGEST_FORM
        ) as form:
            for name, value in form.items():
                if isinstance(value, UploadFile):
                    visit.uploads[name] = await value.read()
                else:
                    visit.form[name] = value
    except (HTTPException, MultiPartException, ValueError):
        raise BadInputError("invalid_request", "the form cannot be read") from None
    foreign = request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")
    if foreign or not hmac.compare_digest(
        visit.text("csrf").encode(errors="replace"), visit.csrf.encode()
    ):
        raise ForbiddenError("bad_csrf_token", "this form is stale or from another site; reload it")
