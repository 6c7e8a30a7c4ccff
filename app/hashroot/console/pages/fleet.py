from starlette.responses import Response

from hashroot.authority.access import Permission
from hashroot.console.routing import Pages
from hashroot.console.visit import Visit
from hashroot.crypto.algorithms import ALGORITHMS
from hashroot.models.fleet import FinishRequest, MigrationInfo, MigrationRequest, Pace, WidenRequest

pages = Pages()

_ALL = "/console/migrations"
_ONE = _ALL + "/{profile}"


def _page(visit: Visit, preview: MigrationInfo | None = None) -> Response:
    return visit.render(
        "migrations",
        migrations=visit.ca.migrations().items,
        profiles=[each.name for each in visit.ca.profiles().items],
        issuers=visit.ca.issuers().items,
        algorithms=[a.name for a in ALGORITHMS if not (a.verify_only or a.hash_based)],
        preview=preview,
    )


@pages.get(_ALL, Permission.INSPECT)
def migrations(visit: Visit) -> Response:
    return _page(visit)


@pages.post(_ALL, Permission.ADMINISTER, migrations, chain="target", key="key_algorithm")
def start(visit: Visit) -> Response:
    """First the preview, and only with `confirmed` the start."""
    request = visit.build(MigrationRequest)
    if not visit.text("confirmed"):
        return _page(visit, visit.ca.preview_migration(request))
    return _back(visit, visit.ca.start_migration(request))


@pages.get(_ONE, Permission.INSPECT)
def migration(visit: Visit) -> Response:
    cursor, exact = visit.query.get("cursor"), "exact" in visit.query
    found = visit.ca.migration(visit.part("profile"), cursor=cursor, exact=exact)
    return visit.render("migration", migration=found)


def _back(visit: Visit, found: MigrationInfo) -> Response:
    return visit.go(f"/migrations/{found.profile}", notice="done")


@pages.post(_ONE + "/widen", Permission.ADMINISTER, migration, share="share")
def widen(visit: Visit) -> Response:
    return _back(visit, visit.ca.widen_migration(visit.part("profile"), visit.build(WidenRequest)))


@pages.post(_ONE + "/pause", Permission.OPERATE, migration)
def pause(visit: Visit) -> Response:
    return _back(visit, visit.ca.pause_migration(visit.part("profile")))


@pages.post(_ONE + "/resume", Permission.ADMINISTER, migration)
def resume(visit: Visit) -> Response:
    return _back(visit, visit.ca.resume_migration(visit.part("profile"), visit.build(Pace)))


@pages.post(_ONE + "/rollback", Permission.OPERATE, migration)
def roll_back(visit: Visit) -> Response:
    return _back(visit, visit.ca.roll_back_migration(visit.part("profile"), visit.build(Pace)))


@pages.post(_ONE + "/finish", Permission.ADMINISTER, migration)
def finish(visit: Visit) -> Response:
    request = visit.build(FinishRequest)
    return _back(visit, visit.ca.finish_migration(visit.part("profile"), request))
