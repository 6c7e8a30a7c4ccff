"""ACME's URLs."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hashroot.acme import resources, views
from hashroot.acme.admission import Plan
from hashroot.acme.exchange import Call, Complete, Door, Issue, reply
from hashroot.acme.links import PREFIX
from hashroot.authority.acme import renewal
from hashroot.authority.context import Authority
from hashroot.errors import NotFoundError

_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]

Resource = Callable[[Call], Response]
Planner = Callable[[Call], Plan[Response] | None]


def _read(resource: Resource) -> tuple[Resource, Planner]:
    return resource, partial(resources.plan_reading, resource)


def _unplanned(resource: Resource) -> tuple[Resource, Planner]:
    return resource, lambda _call: None


_SIGNED: dict[str, tuple[Resource, Planner]] = {
    "/new-order": (resources.new_order, resources.plan_order),
    "/order/{order}": _read(resources.order),
    "/authz/{authorization}": _read(resources.authorization),
    "/certificate/{serial}": _read(resources.certificate),
    "/certificate/{serial}/{root}": _read(resources.certificate),
    "/new-account": _unplanned(resources.new_account),
    "/account/{account}": _unplanned(resources.account),
    "/account/{account}/orders": _unplanned(resources.account_orders),
    "/key-change": _unplanned(resources.key_change),
    "/revoke-cert": _unplanned(resources.revoke),
}


def create_routes(authority: Authority, issue: Issue, complete: Complete) -> list[Route]:
    door = Door(authority, issue, complete)

    async def signed(resource: Resource, planner: Planner, request: Request) -> Response:
        call, planned = await door.admit_with_plan(request, planner)
        return planned or await asyncio.to_thread(resource, call)

    async def challenge(request: Request) -> Response:
        call, planned = await door.admit_with_plan(request, resources.plan_answer)
        return await resources.challenge(call, planned)

    async def finalize(request: Request) -> Response:
        call, planned = await door.admit_with_plan(request, resources.plan_issuance)
        return await resources.finalize(call, planned)

    async def admit_unless_fetched(request: Request) -> None:
        if request.method not in ("GET", "HEAD"):
            (await door.admit(request)).require_empty()

    async def directory(request: Request) -> Response:
        await admit_unless_fetched(request)
        return reply(await asyncio.to_thread(views.directory, door.links, authority))

    async def new_nonce(request: Request) -> Response:
        await admit_unless_fetched(request)
        return Response(status_code=204 if request.method == "GET" else 200)

    async def renewal_info(request: Request) -> Response:
        await admit_unless_fetched(request)
        name = request.path_params["certificate"]
        window, poll = await asyncio.to_thread(renewal.suggest, authority, name)
        return reply(views.renewal_info(window), retry_after=int(poll.total_seconds()))

    async def unknown(_request: Request) -> Response:
        raise NotFoundError("not_found", f"no such resource; begin at {door.links.to('directory')}")

    handlers: dict[str, Callable[[Request], Awaitable[Response]]] = {
        **{path: partial(signed, *ways) for path, ways in _SIGNED.items()},
        "/challenge/{authorization}/{kind}": challenge,
        "/order/{order}/finalize": finalize,
        "/directory": directory,
        "/new-nonce": new_nonce,
        "/renewal-info/{certificate}": renewal_info,
        "/{rest:path}": unknown,
    }
    return [
        Route(
            PREFIX + path, partial(door.serve, handler), methods=_METHODS, include_in_schema=False
        )
        for path, handler in handlers.items()
    ]
