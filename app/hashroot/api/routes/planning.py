from hashroot.api.routing import Charge, TheAuthority, router
from hashroot.api.throttling import PLANNING
from hashroot.models.planning import Plan, PlanRequest, Ranking, RankRequest
from hashroot.planning import planner, ranking
from hashroot.planning.drafts import Site

routes = router("planning", "/api/v1/plan", allowance=PLANNING)

_UNITS_FOR_A_RANKING = 50


@routes.post("")
def plan_chain(body: PlanRequest, authority: TheAuthority, charge: Charge) -> Plan:
    """What a chain would cost. Nothing is issued, and no key of the CA is used."""
    charge(PLANNING, len(body.algorithms) - 1)
    return planner.plan(body, Site.of(authority))


@routes.post("/ranking")
def rank_chains(body: RankRequest, authority: TheAuthority, charge: Charge) -> Ranking:
    """The chains that meet the constraints, best first."""
    charge(PLANNING, _UNITS_FOR_A_RANKING - 1)
    return ranking.rank(body, Site.of(authority))
