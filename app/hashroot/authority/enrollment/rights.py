"""What a certificate or a CMP binding entitles its holder to."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from cryptography import x509
from cryptography.x509.oid import NameOID
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.certificates import records
from hashroot.authority.context import Authority
from hashroot.authority.enrollment import derived_names
from hashroot.authority.enrollment.holders import Holder
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.hierarchy.migration import holder_of
from hashroot.authority.issuance import Applicant, Authorization, leaf_names
from hashroot.authority.issuance.authorization import require_within
from hashroot.authority.issuance.leaf_names import Naming, grant_names
from hashroot.errors import ConflictError, ForbiddenError, RefusedError, UnauthenticatedError
from hashroot.identity import workloads
from hashroot.identity.certificate_holders import UNTRUSTED
from hashroot.identity.principals import DEVICE_PREFIX, Principal
from hashroot.identity.rate_limits import Limit
from hashroot.models.certificates import CertificateStatus
from hashroot.models.profile_fields import ALL_FIELDS, FactoryRule
from hashroot.models.profiles import Profile
from hashroot.pkix import names, other_names
from hashroot.pkix.distinguished import canonical, fields_of
from hashroot.pkix.extensions import RawExtension
from hashroot.pkix.requested import listing
from hashroot.store import cmp, manufacturers
from hashroot.store.cmp import Binding

# Each would name the holder apart from the rule.
_NEVER_INHERITED = (NameOID.COMMON_NAME, NameOID.EMAIL_ADDRESS, NameOID.USER_ID)
_SUBJECT_UNUSED = "the request's subject was not used: the factory identity decides it"


class Right(Authorization):
    """The authorization of a device for one profile."""

    prefers_loadable_chain = True
    holder_id: int | None = None
    """By which a migration knows the device, if that does not depend on its request."""

    def __init__(self, principal: Principal, profile_name: str) -> None:
        super().__init__(principal)
        self.profile_name = profile_name
        self.at_commit: list[Callable[[Connection, str], None]] = []
        """Each gets the serial in the storing transaction. If one raises, none has happened."""
        self.redeem = self._redeem

    def profile(self, hierarchy: Hierarchy, name: str) -> Profile:
        return hierarchy.profile(self.profile_name)

    def precheck(self, connection: Connection) -> None:
        """Raises what `at_commit` probably would, before a signature is spent."""

    def _redeem(self, connection: Connection, serial: str) -> None:
        with connection.begin_nested():
            for step in self.at_commit:
                step(connection, serial)


class BindingRight(Right):
    """Whatever lies within a binding's names and profiles."""

    def __init__(self, principal: Principal, binding: Binding, profile_name: str | None) -> None:
        super().__init__(principal, profile_name or binding.profiles[0])
        self._binding = binding
        self.at_commit.append(self._count)

    def permit(self, profile: Profile, naming: Naming) -> None:
        require_within(profile, naming, self._binding.profiles, self._binding.names)

    def precheck(self, connection: Connection) -> None:
        if (most := self._binding.max_certificates) and self._binding.certificates >= most:
            raise self._used_up()

    def _count(self, connection: Connection, _serial: str) -> None:
        if not cmp.count_certificate(connection, self._binding.id):
            raise self._used_up()

    def _used_up(self) -> ForbiddenError:
        most = self._binding.max_certificates
        return ForbiddenError(
            "binding_used_up", f"this binding's limit of certificates, {most}, is reached"
        )


class _HoldersRight(Right):
    """The certificate says who the holder is, so the request chooses only the key."""

    def __init__(self, authority: Authority, holder: Holder, profile_name: str, whose: str) -> None:
        super().__init__(holder.principal, profile_name)
        self._holder, settings = holder, authority.settings
        self.preferred_root = holder.root
        what = "certificates for this device"
        self._limit = Limit(settings, what, whose, settings.enrollments_per_hour)
        self.at_commit.append(lambda connection, _serial: self._limit.spend(connection))

    def profile(self, hierarchy: Hierarchy, name: str) -> Profile:
        # This is asked again at commit, if a CA above the certificate may have been revoked.
        row = self._holder.row
        if row and records.status(hierarchy, row, clock.now()) is CertificateStatus.UNTRUSTED:
            raise UnauthenticatedError(UNTRUSTED, "your certificate has no live chain any more")
        return super().profile(hierarchy, name)

    def permit(self, profile: Profile, naming: Naming) -> None:
        """`naming` has taken nothing from the request."""

    def precheck(self, connection: Connection) -> None:
        self._limit.require_room(connection)


class Renewal(_HoldersRight):
    """The same subject and names again, for any key that the profile takes."""

    def __init__(self, authority: Authority, holder: Holder) -> None:
        assert holder.row
        assert holder.row.profile
        requester = holder.row.requested_by
        whose = requester if requester.startswith(DEVICE_PREFIX) else str(holder.row.holder)
        super().__init__(authority, holder, holder.row.profile, whose)
        self.requester, self.holder_id = requester, holder.row.holder
        self.audit_details["renews"] = holder.row.serial

    def profile(self, hierarchy: Hierarchy, name: str) -> Profile:
        known = hierarchy.profiles.get(self.profile_name)
        if self.requester.startswith(workloads.PREFIX):  # or it would outlive its token and rule
            raise ForbiddenError("no_reenrollment", "a workload renews with its platform's token")
        if not (known and known.reenroll):
            raise ForbiddenError(
                "no_reenrollment",
                f"the profile {self.profile_name} does not let a certificate renew itself; "
                "its reenroll is off",
            )
        return super().profile(hierarchy, name)

    def naming(self, applicant: Applicant, profile: Profile) -> Naming:
        old = self._holder.certificate
        warnings, known = _left_out(applicant, old.alt_names), old.alt_names
        # Such a device may repeat the request that it traded, in which nothing counted either.
        if traded := self.requester.startswith(DEVICE_PREFIX):
            known = [*known, *filter(other_names.hardware_in, applicant.all_names)]
        _require_no_other_names(applicant, known, "your certificate does not have")
        if not (_says_only(applicant, old.subject) or self._is_as_at_first(applicant, profile)):
            if not traded:
                raise ForbiddenError(
                    "name_not_granted",
                    f"a renewal keeps the subject {old.subject.rfc4514_string()!r}, and the "
                    "request asks for another",
                )
            warnings.append(_SUBJECT_UNUSED)
        for name in old.alt_names:
            leaf_names.require_allowed(name, profile)
        for field in old.subject.get_attributes_for_oid(NameOID.COMMON_NAME):
            leaf_names.require_no_excluded_host(str(field.value), profile)
        kept = [
            RawExtension.of(each.value)
            for each in old.extensions
            if each.oid.dotted_string in profile.copy_extensions
        ]
        naming = Naming(old.subject, old.alt_names, warnings, kept)
        leaf_names.require_complete(naming, profile)
        return naming

    def _is_as_at_first(self, applicant: Applicant, profile: Profile) -> bool:
        """Devices repeat their first request, with the fields that the profile left out of it."""
        with suppress(RefusedError):
            granted = grant_names(applicant, profile).subject
            return canonical(granted) == canonical(self._holder.certificate.subject)
        return False


class Trade(_HoldersRight):
    """The names that the profile's rule derives from a factory identity."""

    def __init__(self, authority: Authority, holder: Holder, profile: Profile) -> None:
        source = holder.manufacturer or str(holder.row and holder.row.profile)
        device = records.device_of(source, holder.certificate, own=holder.row is not None)
        super().__init__(authority, holder, profile.name, device)
        self.requester, self._rule = device, _rule_for(holder, profile)
        self._names = derived_names.derive(holder.certificate, self._rule)
        self.holder_id = holder_of(device, profile.name, map(names.name_text, self._names))
        self.audit_details["factory_identity"] = holder.certificate.subject.rfc4514_string()
        self.at_commit.append(self._claim)

    def naming(self, applicant: Applicant, profile: Profile) -> Naming:
        if _rule_for(self._holder, profile) != self._rule:
            raise ConflictError(
                "profile_changed",
                "the profile has just changed; send this again",
                retry_at=clock.now(),
            )
        identity = self._holder.certificate
        known = [*self._names, *identity.alt_names]
        _require_no_other_names(applicant, known, "does not follow from your factory identity")
        copied = {oid for label, oid in ALL_FIELDS.items() if profile.copies(label)}
        fields = [f for f in identity.subject if f.oid in copied and f.oid not in _NEVER_INHERITED]
        naming = grant_names(applicant.asking_for(x509.Name(fields), self._names), profile)
        warnings = [*naming.warnings, *_left_out(applicant, self._names)]
        if not (_says_only(applicant, naming.subject) or _says_only(applicant, identity.subject)):
            warnings.append(_SUBJECT_UNUSED)
        return replace(naming, warnings=warnings)

    def precheck(self, connection: Connection) -> None:
        super().precheck(connection)
        for name in self._claims():
            if manufacturers.other_holder(connection, name, self.requester, clock.now()):
                raise _taken(name)

    def _claim(self, connection: Connection, serial: str) -> None:
        for name in self._claims():
            if not manufacturers.claim(connection, name, self.requester, serial, clock.now()):
                raise _taken(name)

    def _claims(self) -> list[str]:
        """Whoever relies on a name may ignore its case."""
        return sorted({names.name_text(each).lower() for each in self._names})


def _taken(name: str) -> ForbiddenError:
    return ForbiddenError(
        "name_taken",
        f"another factory identity has derived {name}, and still holds a valid certificate",
    )


def _rule_for(holder: Holder, profile: Profile) -> FactoryRule:
    for rule in profile.factory_identities:
        if holder.fits(rule):
            return rule
    raise ForbiddenError(
        "profile_not_granted", f"the profile {profile.name} takes no factory identity like yours"
    )


def _require_no_other_names(applicant: Applicant, known: list[x509.GeneralName], why: str) -> None:
    for name in applicant.all_names:
        if names.name_text(name) not in map(names.name_text, known):
            raise ForbiddenError(
                "name_not_granted", f"the request asks for {names.name_text(name)}, which {why}"
            )


def _left_out(applicant: Applicant, issued: list[x509.GeneralName]) -> list[str]:
    """Of names that get no refusal: the factory identity's own, and those that nobody gets."""
    texts = set(map(names.name_text, issued))
    lost = [text for text in map(names.name_text, applicant.all_names) if text not in texts]
    lost += applicant.unusable_names
    why = "your certificate decides the names"
    return [f"the request's {listing(lost)} was left out: {why}"] if lost else []


def _says_only(applicant: Applicant, subject: x509.Name) -> bool:
    asked = (field for field in applicant.subject_fields if field[1])
    return fields_of(asked) <= fields_of((each.oid, each.value) for each in subject)


def only_trades(hierarchy: Hierarchy, holder: Holder) -> bool:
    """Whether it is a factory identity that cannot be renewed."""
    own = hierarchy.profiles.get(str(holder.row and holder.row.profile))
    return bool(_takers(hierarchy, holder)) and not (holder.row and own and own.reenroll)


def _takers(hierarchy: Hierarchy, holder: Holder) -> list[Profile]:
    return [p for p in hierarchy.profiles.values() if any(map(holder.fits, p.factory_identities))]


def of_holder(
    authority: Authority, holder: Holder, asked: str | None, *, renewing: bool = False
) -> Right:
    """`asked` names a profile. Without one, the certificate must be good for just one."""
    hierarchy, own = authority.hierarchy(), holder.row and holder.row.profile
    wanted = hierarchy.profile(asked) if asked else None
    if renewing and (own is None or (wanted and wanted.name != own)):
        raise ForbiddenError(
            "no_reenrollment",
            f"your certificate is of the profile {own}, and a renewal stays in it"
            if own
            else "your certificate is a manufacturer's, which this CA cannot renew; enrol with it",
        )
    if renewing or (wanted and wanted.name == own):
        return Renewal(authority, holder)
    if wanted:
        return Trade(authority, holder, wanted)
    takers = _takers(hierarchy, holder)
    if len(takers) == 1:
        return Trade(authority, holder, takers[0])
    if own and not takers:
        return Renewal(authority, holder)
    listed = ", ".join(each.name for each in takers)
    raise ForbiddenError(
        "profile_not_granted",
        f"name one of the profiles {listed}"
        if takers
        else "no profile takes your factory identity",
    )
