"""Profiles: what a leaf may be."""

from typing import Annotated, Self

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from pydantic import Field, model_validator

from hashroot import clock
from hashroot.crypto import algorithms
from hashroot.crypto.base import Family
from hashroot.models.common import Duration, Line, Name, Request, checked
from hashroot.pkix import names
from hashroot.pkix.names import NameType

USAGES = {
    "serverAuth": ExtendedKeyUsageOID.SERVER_AUTH,
    "clientAuth": ExtendedKeyUsageOID.CLIENT_AUTH,
    "codeSigning": ExtendedKeyUsageOID.CODE_SIGNING,
    "emailProtection": ExtendedKeyUsageOID.EMAIL_PROTECTION,
    "ipsecIKE": ExtendedKeyUsageOID.IPSEC_IKE,
}
# Either would let a leaf vouch for the status of every certificate of its issuer.
_FORBIDDEN_USAGES = (ExtendedKeyUsageOID.OCSP_SIGNING, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE)

SUBJECT_FIELDS = {
    "C": NameOID.COUNTRY_NAME,
    "ST": NameOID.STATE_OR_PROVINCE_NAME,
    "L": NameOID.LOCALITY_NAME,
    "O": NameOID.ORGANIZATION_NAME,
    "OU": NameOID.ORGANIZATIONAL_UNIT_NAME,
    "serialNumber": NameOID.SERIAL_NUMBER,
}


def _oid(text: str) -> str:
    try:
        return x509.ObjectIdentifier(text.strip()).dotted_string
    except ValueError:
        raise ValueError(f"{text[:64]!r} is not an OID") from None


def _usage(text: str) -> str:
    for name, oid in USAGES.items():
        if text.strip().lower() in (name.lower(), oid.dotted_string):
            return name
    if not text.strip()[:1].isdigit():
        raise ValueError(f"must be an OID or one of {', '.join(USAGES)}")
    if x509.ObjectIdentifier(_oid(text)) in _FORBIDDEN_USAGES:
        raise ValueError("a profile may not grant OCSP signing or any-usage")
    return _oid(text)


def _key_algorithm(text: str) -> str:
    family = text.strip().lower()
    return family if family in list(Family) else algorithms.by_name(text).name


def _subject_field(text: str) -> str:
    for name in SUBJECT_FIELDS:
        if text.strip().lower() == name.lower():
            return name
    raise ValueError(f"must be one of {', '.join(SUBJECT_FIELDS)}")


def _leaf_key_algorithm(text: str) -> str:
    algorithm = algorithms.for_signing(text)
    if algorithm.stateful:
        raise ValueError(f"a client cannot be asked to keep a stateful {algorithm.name} key")
    return algorithm.name


LeafKeyAlgorithm = Annotated[str, Field(examples=["ML-DSA-65"]), checked(_leaf_key_algorithm)]
Subtree = Annotated[str, checked(lambda text: names.subtree_text(names.parse_subtree(text)))]
Subject = Annotated[str, checked(lambda text: names.parse_subject(text).rfc4514_string())]


class Route(Request, frozen=True):
    issuer: Name
    root: Name | None = None


class Profile(Request, frozen=True):
    name: Name
    description: Line = ""
    extended_key_usages: list[Annotated[str, checked(_usage)]] = Field(min_length=1, max_length=20)
    acme: bool = Field(default=False, description="Whether ACME clients may order it.")
    policies: list[Annotated[str, checked(_oid)]] = Field(default=[], max_length=20)
    validity: Duration = "90d"
    max_validity: Duration | None = Field(default=None, description="By default, `validity`.")

    name_types: list[NameType] = [NameType.DNS, NameType.IP]
    allow_wildcards: bool = True
    permitted_names: list[Subtree] = Field(
        default=[], max_length=500, description="If given, every name must fall under one."
    )
    excluded_names: list[Subtree] = Field(default=[], max_length=500)

    subject: Subject | None = Field(default=None, description="Fixed fields, like O=Example.")
    copy_subject_fields: list[Annotated[str, checked(_subject_field)]] = Field(
        default=[], description="Fields to take from the CSR unchecked."
    )
    free_common_name: bool = Field(
        default=False, description="Take a common name that is no host or address, like a person's."
    )

    key_algorithms: list[Annotated[str, checked(_key_algorithm)]] = Field(
        default=[
            family.value for family in Family if family not in (Family.STATEFUL, Family.ML_KEM)
        ],
        min_length=1,
        description="Algorithms or whole families.",
    )
    preferred_key_algorithm: LeafKeyAlgorithm | None = Field(
        default=None, description="What `hashroot renew` is asked to use for its next key."
    )
    issuers: list[Name] = Field(
        default=[], description="Besides the defaults, the issuers that a non-admin may name."
    )
    defaults: dict[Family, Route] = Field(
        default={
            family: Route(issuer={"classical": "ecdsa", "falcon": "falcon"}.get(family, "ml-dsa"))
            for family in Family
            if family is not Family.ML_KEM
        },
        description="The issuer and root for each key family, when the request names none.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if clock.parse_duration(self.validity) > clock.parse_duration(self.longest_validity):
            raise ValueError("validity is longer than max_validity")
        if self.acme and self.copy_subject_fields:
            raise ValueError("ACME proves no subject fields, so copy_subject_fields must be empty")
        if self.free_common_name and self.permitted_names:
            raise ValueError("free_common_name would bypass permitted_names")
        if self.preferred_key_algorithm and not self.takes(self.preferred_key_algorithm):
            raise ValueError("preferred_key_algorithm is not among key_algorithms")
        fixed = (
            {field.oid for field in names.parse_subject(self.subject)} if self.subject else set()
        )
        if fixed & {NameOID.COMMON_NAME, *map(SUBJECT_FIELDS.get, self.copy_subject_fields)}:
            raise ValueError("subject may hold neither CN nor a field in copy_subject_fields")
        return self

    def takes(self, key_algorithm: str) -> bool:
        family = algorithms.by_name(key_algorithm).family
        return key_algorithm in self.key_algorithms or family in self.key_algorithms

    @property
    def is_for_tls(self) -> bool:
        return not {"serverAuth", "clientAuth"}.isdisjoint(self.extended_key_usages)

    @property
    def longest_validity(self) -> str:
        return self.max_validity or self.validity
