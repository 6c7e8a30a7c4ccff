"""ACME's URLs."""

import asyncio
from collections.abc import Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from hashroot.authority.acme import renewal
from hashroot.authority.keys.signing import unwrap
from hashroot.batching import Batcher
from hashroot.errors import NotFoundError
from hashroot.operations import Gate
from hashroot.protocols.acme import resources, views
from hashroot.protocols.acme.admission import Plan
from hashroot.protocols.acme.exchange import Call, Endpoint, Handler, reply, shared
from hashroot.protocols.acme.links import PREFIX

_PLANNED: dict[str, Callable[[Call], Plan[Response]]] = {
    "/new-order": resources.new_order,
    "/order/{order}": resources.order,
    "/authz/{authorization}": resources.authorization,
    "/certificate/{serial}": resources.certificate,
    "/certificate/{serial}/{root}": resources.certificate,
}
_THREADED: dict[str, Callable[[Call], Response]] = {
    "/new-account": resources.new_account,
    "/account/{account}": resources.account,
    "/account/{account}/orders": resources.account_orders,
    "/key-change": resources.key_change,
    "/revoke-cert": resources.revoke,
}


def create_routes(gate: Gate) -> list[Route]:
    endpoint, authority = Endpoint(gate), gate.authority
    suggestions = Batcher(partial(renewal.suggest_all, authority), 256)

    async def threaded(resource: Callable[[Call], Response], request: Request) -> Response:
        return await asyncio.to_thread(resource, await endpoint.admit(request))

    async def admit_unless_fetched(request: Request) -> None:
        if request.method not in ("GET", "HEAD"):
            (await endpoint.admit(request)).require_empty()

    async def directory(request: Request) -> Response:
        await admit_unless_fetched(request)
        return reply(await asyncio.to_thread(views.directory, endpoint.links, authority))

    async def new_nonce(request: Request) -> Response:
        await admit_unless_fetched(request)
        return Response(status_code=204 if request.method == "GET" else 200)

    async def renewal_info(request: Request) -> Response:
        await admit_unless_fetched(request)
        named = renewal.CertificateId.read(request.path_params["certificate"])
        window, poll = unwrap(await suggestions.submit(named))
        response = reply(views.renewal_info(window), retry_after=int(poll.total_seconds()))
        return response if request.method == "POST" else shared(request, response)

    async def unknown(_request: Request) -> Response:
        raise NotFoundError(
            "not_found", f"no such resource; begin at {endpoint.links.to('directory')}"
        )

    signed: dict[str, Handler] = {
        **{path: partial(endpoint.admit_and_plan, planner=each) for path, each in _PLANNED.items()},
        **{path: partial(threaded, each) for path, each in _THREADED.items()},
        "/challenge/{authorization}/{kind}": partial(resources.challenge, endpoint),
        "/order/{order}/finalize": partial(resources.finalize, endpoint),
    }
    public: dict[str, Handler] = {
        "/renewal-info/{certificate}": renewal_info,
        "/directory": directory,
        "/new-nonce": new_nonce,
    }

    def route(path: str, handler: Handler, *methods: str) -> Route:
        serve = partial(endpoint.serve, handler, methods)
        # With no methods named, every one reaches `serve`, and so is refused in ACME's own form.
        return Route(PREFIX + path, serve, methods=[], include_in_schema=False)

    # They are tried in turn, and a fleet polls far more often than it orders.
    return [
        *(route(path, handler, "GET", "HEAD", "POST") for path, handler in public.items()),
        *(route(path, handler, "POST") for path, handler in signed.items()),
        route("/{rest:path}", unknown),
    ]
