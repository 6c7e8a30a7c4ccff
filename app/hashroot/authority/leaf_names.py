"""The subject and names that a profile grants to a CSR."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from cryptography import x509
from cryptography.x509.oid import NameOID

from hashroot.errors import RefusedError
from hashroot.models.profiles import SUBJECT_FIELDS, Profile
from hashroot.pkix import constraints, names
from hashroot.pkix.csr import MAX_COMMON_NAME, Csr

_subtree = lru_cache(maxsize=4096)(names.parse_subtree)

# In characters, from RFC 5280, appendix A.
_LONGEST_FIELDS = {"ST": 128, "L": 128}
_LONGEST_OTHER_FIELD = 64


@dataclass(frozen=True)
class Naming:
    subject: x509.Name
    alt_names: Sequence[x509.GeneralName]
    warnings: Sequence[str]

    def without_address_in_subject(self) -> "Naming":
        repeats = {
            x509.NameAttribute(NameOID.COMMON_NAME, names.name_text(name))
            for name in self.alt_names
            if isinstance(name, x509.IPAddress)
        }
        rdns = [rdn for rdn in self.subject.rdns if repeats.isdisjoint(rdn)]
        return replace(self, subject=x509.Name(rdns))


def grant_names(csr: Csr, profile: Profile) -> Naming:
    alt_names = list(csr.alt_names)
    common_names, unused = [], []
    for text in csr.fields(NameOID.COMMON_NAME) or _router_names(csr):
        if name := _as_name(text, profile, csr.alt_names):
            alt_names.append(name)
            # John.Doe has the shape of a host name, but may be a login that must keep its spelling.
            as_written = profile.free_common_name and text.isprintable()
            common_names.append(text if as_written else names.name_text(name))
        elif profile.free_common_name:
            common_names.append(_free_common_name(text, profile))
        else:
            unused.append(text)
    alt_names = list(dict.fromkeys(alt_names))
    if not alt_names and not common_names:
        raise RefusedError(
            "no_names",
            "the CSR asks for no name that this profile can use; add a subjectAltName, "
            "or a common name that is a host name",
        )
    for name in alt_names:
        require_allowed(name, profile)
    common_name = common_names[0] if common_names else names.name_text(alt_names[0])
    warnings = [
        f"the common name {text[:100]!r} was left out: it is no name that {profile.name} can use"
        for text in unused[:1]
    ]
    warnings += [f"the CSR's {kind} was left out: none is ever issued" for kind in csr.left_out]
    return Naming(_subject(csr, profile, common_name), alt_names, warnings)


def _router_names(csr: Csr) -> list[str]:
    """Cisco's routers, for one, give their host name in this field alone."""
    return [] if csr.alt_names else csr.fields(NameOID.UNSTRUCTURED_NAME)


def _as_name(
    text: str, profile: Profile, alt_names: Sequence[x509.GeneralName]
) -> x509.GeneralName | None:
    """The name that a common name stands for. Old clients match on it, so it must be checked."""
    alone = not alt_names
    is_label = not any(mark in text for mark in ".:@")
    if any(map(str.isspace, text)) or (is_label and profile.free_common_name):
        return None
    try:
        name = names.guess_name(text)
    except RefusedError:
        if alone and not profile.free_common_name:
            raise
        return None
    if is_label and not alone and name not in alt_names:
        return None
    wanted = names.NAME_TYPES[type(name)] in profile.name_types
    return name if wanted or alone or profile.free_common_name else None


def _free_common_name(text: str, profile: Profile) -> str:
    """Text that is no name to us may still match a host for a client that is less strict."""
    if len(text.encode()) > MAX_COMMON_NAME:
        raise RefusedError(
            "invalid_name", f"the common name {text[:100]!r} is longer than {MAX_COMMON_NAME} bytes"
        )
    if "*" in text and not any(map(str.isspace, text)):
        raise RefusedError("invalid_name", f"the common name {text!r} is not a valid wildcard")
    host = text.rstrip(".")
    if constraints.host_labels(host) and (why := _exclusion(x509.DNSName(host), profile)):
        raise _forbidden(text, profile, why)
    return _printable(text, MAX_COMMON_NAME)


def _copied(field: str, text: str) -> str:
    if field == "C" and not re.fullmatch("[A-Za-z]{2}", text):
        raise RefusedError("invalid_name", f"the country {text[:100]!r} is not a code like DE")
    return _printable(text, _LONGEST_FIELDS.get(field, _LONGEST_OTHER_FIELD))


def _printable(text: str, longest: int) -> str:
    if not text.isprintable() or len(text) > longest:
        raise RefusedError(
            "invalid_name", f"{text[:100]!r} is not printable text of at most {longest} characters"
        )
    return text


def require_allowed(name: x509.GeneralName, profile: Profile) -> None:
    kind = names.NAME_TYPES[type(name)]
    permitted = map(_subtree, profile.permitted_names)
    why: str | None
    if kind not in profile.name_types:
        why = f"it takes no {kind} names"
    elif isinstance(name, x509.DNSName) and "*" in name.value and not profile.allow_wildcards:
        why = "it takes no wildcards"
    elif profile.permitted_names and not any(constraints.within(name, tree) for tree in permitted):
        why = f"it permits only {', '.join(profile.permitted_names[:10])}"
    else:
        why = _exclusion(name, profile)
    if why:
        raise _forbidden(names.name_text(name), profile, why)


def _exclusion(name: x509.GeneralName, profile: Profile) -> str | None:
    if not profile.excluded_names:
        return None
    limits = x509.NameConstraints(None, [_subtree(text) for text in profile.excluded_names])
    return constraints.violation(limits, x509.Name([]), [name])


def _forbidden(text: str, profile: Profile, why: str) -> RefusedError:
    return RefusedError("name_not_allowed", f"the profile {profile.name} forbids {text}: {why}")


def _subject(csr: Csr, profile: Profile, common_name: str) -> x509.Name:
    rdns = list(names.parse_subject(profile.subject).rdns) if profile.subject else []
    fields = [
        (oid, _copied(field, value))
        for field, oid in SUBJECT_FIELDS.items()
        if field in profile.copy_subject_fields
        for value in csr.fields(oid)
    ]
    if len(common_name.encode()) <= MAX_COMMON_NAME:
        fields.append((NameOID.COMMON_NAME, common_name))
    try:
        rdns += [x509.RelativeDistinguishedName([x509.NameAttribute(*field)]) for field in fields]
        subject = x509.Name(rdns)
        subject.public_bytes()
    except ValueError as error:
        raise RefusedError("invalid_name", f"the CSR's subject is not usable: {error}") from None
    return subject
