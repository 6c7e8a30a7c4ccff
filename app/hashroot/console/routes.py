"""The console's route table."""

from functools import partial
from pathlib import Path

from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from hashroot.authority.context import Authority
from hashroot.console.pages import (
    account,
    acme,
    audit,
    certificates,
    fleet,
    issuers,
    overview,
    people,
    planning,
    profiles,
)
from hashroot.console.routing import serve

_PARTS = (overview, account, issuers, certificates, profiles, acme, fleet, people, audit, planning)
PAGES = [page for part in _PARTS for page in part.pages]


def create_routes(authority: Authority) -> list[BaseRoute]:
    routes = [
        Route(
            page.path,
            partial(serve, authority, page),
            methods=[page.method],
            include_in_schema=False,
        )
        for page in PAGES
    ]
    return [
        *routes,
        Mount("/console/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
