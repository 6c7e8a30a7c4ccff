"""Both forms use GET: they change nothing, and a plan's address can be passed on."""

from collections.abc import Callable
from urllib.parse import urlencode

from starlette.responses import Response

from hashroot.authority.access import Permission
from hashroot.authority.builtin_profiles import BUILTIN_PROFILES
from hashroot.console import bars
from hashroot.console.routing import Pages
from hashroot.console.visit import WHOLE_FORM, FormError, Visit
from hashroot.errors import HashrootError
from hashroot.models.common import ERROR_STATUSES
from hashroot.models.planning import Plan, PlanRequest, RankRequest, Scenario
from hashroot.planning import key_life, planner, ranking, tls
from hashroot.planning.clients import CLIENTS
from hashroot.planning.drafts import Site

pages = Pages()

Results = dict[str, object]

_BLAME = {
    "unknown_algorithm": "algorithms",
    "verify_only_algorithm": "algorithms",
    "two_stateful_keys": "algorithms",
    "invalid_name": "names",
    "name_not_allowed": "names",
}


@pages.get("/console/plan", Permission.BROWSE)
def plan(visit: Visit) -> Response:
    return _page(visit, "plan", _plan)


@pages.get("/console/plan/ranking", Permission.BROWSE)
def rank(visit: Visit) -> Response:
    return _page(visit, "ranking", _rank)


def _page(visit: Visit, template: str, work: Callable[[Visit], Results]) -> Response:
    visit.form = visit.query
    results: Results = {"result": None}
    try:
        if visit.form:
            results = work(visit)
    except HashrootError as error:
        visit.status = next(ERROR_STATUSES[k] for k in type(error).__mro__ if k in ERROR_STATUSES)
        blamed = _BLAME.get(error.code, WHOLE_FORM)
        visit.problems = error.problems if isinstance(error, FormError) else {blamed: error.detail}
    return visit.render(
        template,
        usual={name: field.default for name, field in RankRequest.model_fields.items()},
        groups=[group.name for group in tls.GROUPS],
        clients=CLIENTS,
        profiles=list(BUILTIN_PROFILES),
        span=key_life.span,
        **results,
    )


def _lists(visit: Visit, *names: str) -> dict[str, list[str]]:
    return {name: visit.items(name) for name in names if visit.text(name)}


def _plan(visit: Visit) -> Results:
    request = visit.build(PlanRequest, None, **_lists(visit, "algorithms", "names", "issuers"))
    result = planner.plan(request, Site.of(visit.authority))
    rows = [
        (f"{number}. From the {flight.sender}: {flight.bytes:,} bytes", flight.parts)
        for number, flight in enumerate(result.handshake.flights, 1)
    ]
    return {"result": result, "chart": bars.draw(rows, {"window": request.window * request.mss})}


def _rank(visit: Visit) -> Results:
    wanted = [client.name for client in CLIENTS if visit.text(client.name)]
    request = visit.build(RankRequest, None, clients=wanted, **_lists(visit, "names"))
    result = ranking.rank(request, Site.of(visit.authority))
    rows = [_row(number, each) for number, each in enumerate(result.chains, 1)]
    limits = {"window": request.window * request.mss, "budget": request.max_bytes}
    scenario = {name: text for name, text in visit.form.items() if name in Scenario.model_fields}
    return {
        "result": result,
        "summary": ranking.summary(result),
        "chart": bars.draw(rows, limits) if rows else None,
        "links": [
            urlencode(scenario | {"algorithms": " ".join(each.algorithms)})
            for each in result.chains
        ],
    }


def _row(number: int, chain: Plan) -> tuple[str, dict[str, int]]:
    """The server's flight comes first, so that it can be held against the window."""
    server = chain.handshake.flights[1]
    label = f"{number}. {' → '.join(chain.algorithms)}"
    return label, server.parts | {"client": chain.handshake.bytes - server.bytes}
