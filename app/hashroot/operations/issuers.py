"""Issuers, their CRLs, and the profiles that route to them."""

from functools import partial

from hashroot import clock
from hashroot.authority.health import concerns, overview
from hashroot.authority.hierarchy.builtin_profiles import BUILTIN_PROFILES
from hashroot.authority.issuers import (
    certifying,
    issuer_info,
    issuer_jobs,
    renewal,
    rotation,
)
from hashroot.authority.jobs import job_info
from hashroot.authority.profiles import editing
from hashroot.authority.revocation import crls, sharding
from hashroot.identity.roles import Permission
from hashroot.models.common import MAX_PAGE, Page
from hashroot.models.issuers import (
    AutoRenewal,
    CaCertificateInfo,
    CrossCertificateRequest,
    IssuerInfo,
    IssuerPreview,
    IssuerRenewal,
    IssuerRenewalRequest,
    IssuerRequest,
    Rotation,
    RotationPlan,
    RotationRequest,
)
from hashroot.models.jobs import JobInfo
from hashroot.models.overview import Edge, Preview
from hashroot.models.profiles import Profile, ProfileTrial
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    ShardsRequest,
)
from hashroot.operations.declaring import OperationGroup, requires


class IssuerOperations(OperationGroup):
    """Whatever a root signs falls under the two-person rule."""

    @requires(Permission.INSPECT)
    def issuer(self, name: str) -> IssuerInfo:
        return self._with_concerns(issuer_info.describe(self.authority, name))

    @requires(Permission.INSPECT)
    def issuers(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[IssuerInfo]:
        page = issuer_info.list_issuers(self.authority, limit, cursor)
        concerns.add_to(self.authority, page.items)
        return page

    @requires(Permission.INSPECT)
    def edges(self) -> list[Edge]:
        return overview.edges(self.authority.hierarchy())

    @requires(Permission.ADMINISTER)
    def preview_issuer(self, request: IssuerRequest) -> IssuerPreview:
        return certifying.preview(self.authority, request)

    @requires(Permission.ADMINISTER)
    def create_issuer(self, request: IssuerRequest) -> IssuerInfo:
        self._authorize_new_issuer(request)
        return self._with_concerns(
            certifying.create_issuer(self.authority, self.principal, request)
        )

    @requires(Permission.ADMINISTER)
    def submit_issuer(self, request: IssuerRequest) -> JobInfo:
        self._authorize_new_issuer(request)
        return job_info.describe(
            self.authority, issuer_jobs.submit(self.authority, self.principal, request)
        )

    @requires(Permission.ADMINISTER)
    def cross_certify(self, name: str, request: CrossCertificateRequest) -> CaCertificateInfo:
        name = self.authority.hierarchy().issuer(name).name
        if self._is_root(request.parent):
            check = partial(
                certifying.check_cross_certificate, self.authority, self.principal, name, request
            )
            self._second_person("issuer.cross_certify", name, request, check)
        return certifying.cross_certify(self.authority, self.principal, name, request)

    @requires(Permission.ADMINISTER)
    def renew_issuer(self, name: str, request: IssuerRenewalRequest) -> IssuerRenewal:
        hierarchy = self.authority.hierarchy()
        issuer = hierarchy.issuer(name)
        links = renewal.links_to_renew(hierarchy, issuer, request.parent)
        if any(link.parent.is_root for link in links):
            check = partial(renewal.check, self.authority, issuer, links, request)
            self._second_person("issuer.renew", issuer.name, request, check)
        return renewal.renew(self.authority, self.principal, issuer, links, request)

    @requires(Permission.INSPECT)
    def auto_renewal(self) -> AutoRenewal:
        return AutoRenewal(enabled=self.authority.hierarchy().auto_renewal)

    @requires(Permission.ADMINISTER)
    def set_auto_renewal(self, request: AutoRenewal) -> AutoRenewal:
        return renewal.set_automatic(self.authority, self.principal, request)

    @requires(Permission.ADMINISTER)
    def rotate_issuer(self, name: str, request: RotationRequest) -> Rotation:
        name = self.authority.hierarchy().issuer(name).name
        check = partial(rotation.check, self.authority, self.principal, name, request)
        self._second_person("issuer.rotate", name, request, check)
        return rotation.rotate(self.authority, self.principal, name, request)

    @requires(Permission.ADMINISTER)
    def preview_rotation(self, name: str, request: RotationRequest) -> RotationPlan:
        return rotation.preview(self.authority, self.principal, name, request)

    @requires(Permission.INSPECT)
    def jobs(self) -> Page[JobInfo]:
        return job_info.list_jobs(self.authority)

    @requires(Permission.INSPECT)
    def job(self, job_id: str) -> JobInfo:
        return job_info.describe(self.authority, job_id)

    @requires(Permission.OPERATE)
    def publish_crl(self, name: str, request: PublishRequest) -> CrlInfo:
        if self._is_root(name):
            self.authorize_root_crl(name, request)
        validity = clock.parse_duration(request.validity) if request.validity else None
        return sharding.publish(self.authority, self.principal, name, validity)

    @requires(Permission.ADMINISTER)
    def set_crl_shards(self, name: str, request: ShardsRequest) -> IssuerInfo:
        sharding.set_count(self.authority, self.principal, name, request.count)
        return self._with_concerns(issuer_info.describe(self.authority, name))

    @requires(Permission.ADMINISTER)
    def authorize_root_crl(self, name: str, request: PublishRequest) -> None:
        """The further step of publishing a root's CRL."""
        root = self.authority.hierarchy().issuer(name)
        self._second_person(
            "crl.publish", root.name, request, partial(crls.check, self.authority, root)
        )

    @requires(Permission.BROWSE)
    def profiles(self) -> Page[Profile]:
        return Page(items=list(self.authority.hierarchy().profiles.values()), next_cursor=None)

    @requires(Permission.BROWSE)
    def profile(self, name: str) -> Profile:
        """An older CA can also show the built-in ones that it lacks, for an admin to add."""
        hierarchy = self.authority.hierarchy()
        return (BUILTIN_PROFILES | hierarchy.profiles).get(name.lower()) or hierarchy.profile(name)

    @requires(Permission.ADMINISTER)
    def put_profile(self, profile: Profile) -> Profile:
        return editing.put_profile(self.authority, self.principal, profile)

    @requires(Permission.ADMINISTER)
    def try_profile(self, trial: ProfileTrial) -> Preview:
        return editing.try_profile(self.authority, self.principal, trial)

    @requires(Permission.ADMINISTER)
    def delete_profile(self, name: str) -> None:
        editing.delete_profile(self.authority, self.principal, name)

    def _authorize_new_issuer(self, request: IssuerRequest) -> None:
        if request.parent is None or self._is_root(request.parent):
            check = partial(certifying.check_request, self.authority, request)
            self._second_person("issuer.create", request.name, request, check)

    def _with_concerns(self, issuer: IssuerInfo) -> IssuerInfo:
        concerns.add_to(self.authority, [issuer])
        return issuer

    def _is_root(self, name: str) -> bool:
        return self.authority.hierarchy().issuer(name).is_root
