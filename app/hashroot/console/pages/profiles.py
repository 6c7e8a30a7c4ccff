from pydantic import ValidationError
from starlette.responses import Response

from hashroot.authority.access import Permission
from hashroot.console.routing import Pages
from hashroot.console.visit import FormError, Visit
from hashroot.errors import describe_invalid
from hashroot.models.profiles import Profile
from hashroot.text import read_table

pages = Pages()


@pages.get("/console/profiles", Permission.BROWSE)
def profiles(visit: Visit) -> Response:
    return visit.render("profiles", profiles=visit.ca.profiles().items)


@pages.get("/console/profiles/{name}", Permission.BROWSE)
def profile(visit: Visit) -> Response:
    found = visit.ca.profile(visit.part("name"))
    return visit.render("profile", profile=found, definition=found.model_dump_json(indent=2))


@pages.post(
    "/console/profiles/{name}",
    Permission.ADMINISTER,
    profile,
    profile="definition",
    issuer="definition",
    chain="definition",
)
def save(visit: Visit) -> Response:
    try:
        wanted = Profile.model_validate(read_table(visit.text("definition"), "it", "bad_profile"))
    except ValidationError as error:
        raise FormError({"definition": describe_invalid(error.errors())}) from None
    return visit.go(f"/profiles/{visit.ca.put_profile(wanted).name}", notice="saved")


@pages.post("/console/profiles/{name}/delete", Permission.ADMINISTER, profile)
def delete(visit: Visit) -> Response:
    visit.ca.delete_profile(visit.part("name"))
    return visit.go("/profiles", notice="removed")
