from hashroot.api.routing import TheAuthority, router
from hashroot.models.planning import Plan, PlanRequest, Ranking, RankRequest
from hashroot.planning import planner, ranking
from hashroot.planning.drafts import Site

routes = router("planning", "/api/v1/plan")


@routes.post("")
def plan_chain(body: PlanRequest, authority: TheAuthority) -> Plan:
    """What a chain would cost. Nothing is issued, and no key of the CA is used."""
    return planner.plan(body, Site.of(authority))


@routes.post("/ranking")
def rank_chains(body: RankRequest, authority: TheAuthority) -> Ranking:
    """The chains that meet the constraints, best first."""
    return ranking.rank(body, Site.of(authority))
