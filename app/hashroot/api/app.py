"""The two applications: the whole API, and the part that is safe over plain HTTP."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from hashroot.acme.routes import create_routes
from hashroot.api import problems, reference
from hashroot.api.routes import (
    acme_admin,
    audit,
    certificates,
    crls,
    fleet,
    health,
    issuers,
    jobs,
    keys,
    ocsp,
    people,
    planning,
    profiles,
    trust,
    verify,
)
from hashroot.api.service import Service
from hashroot.console import routes as console

_PLAIN_ROUTES = (trust.routes, crls.routes, ocsp.routes)
_ROUTES = (
    certificates.batch_routes,
    certificates.routes,
    issuers.routes,
    jobs.routes,
    keys.routes,
    profiles.routes,
    acme_admin.routes,
    fleet.routes,
    people.routes,
    audit.routes,
    verify.routes,
    planning.routes,
    *_PLAIN_ROUTES,
    health.routes,
    health.metrics_routes,
)


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="Hashroot",
        summary="A private certificate authority with hash-based, post-quantum roots",
        version=version("hashroot"),
        redoc_url=None,
        docs_url=None,
        servers=[{"url": "."}],
        generate_unique_id_function=lambda route: route.name,
    )
    reference.install(app)
    app.router.routes.extend(create_routes(service.authority, service.issue, service.complete))
    app.router.routes.extend(console.create_routes(service.authority))
    return _assemble(app, service, _ROUTES)


def create_plain_app(service: Service) -> FastAPI:
    return _assemble(FastAPI(openapi_url=None), service, _PLAIN_ROUTES)


def _assemble(app: FastAPI, service: Service, routers: tuple[APIRouter, ...]) -> FastAPI:
    app.state.service = service
    problems.install(app)
    for each in routers:
        app.include_router(each)
    return app
