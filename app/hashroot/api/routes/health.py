from fastapi import Response

from hashroot.api import metrics
from hashroot.api.routing import TheAuthority, TheService, router
from hashroot.api.throttling import SCRAPING

routes = router("health", public=True)
metrics_routes = router("health", public=True, allowance=SCRAPING)


@routes.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "alive"}


@routes.get("/readyz")
async def is_ready(service: TheService) -> dict[str, str]:
    """503, with every cause, while the database, signer, broker, a disk or the clock stops work."""
    await service.readiness.require()
    return {"status": "ready"}


@metrics_routes.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def scrape(authority: TheAuthority) -> Response:
    """In Prometheus's text format."""
    return Response(metrics.render(authority), media_type="text/plain; version=0.0.4")
