"""Settings: `hashroot.toml` in the CA's directory, overridden by the environment.

The passphrase is not a setting, so that loading the settings never puts it in a process's memory.
"""

import ipaddress
import logging
import os
import re
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from hashroot import clock
from hashroot.errors import BadInputError, describe_invalid
from hashroot.redaction import holds_key
from hashroot.text import read_table

SETTINGS_FILE = "hashroot.toml"
SEALED_FILES = "files"
"""The name of the key store that every CA has."""

logger = logging.getLogger(__name__)


def _base_url(url: str) -> str:
    parts = urlsplit(url.strip())
    _ = parts.port
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise ValueError("must be a URL like https://ca.example.com")
    if not url.isascii() or " " in url.strip() or "@" in parts.netloc:
        raise ValueError("must be ASCII, without spaces or a user name")
    return parts._replace(netloc=parts.netloc.lower()).geturl().rstrip("/")


def _plain_url(url: str) -> str:
    if not url.startswith("http://"):
        raise ValueError("must be plain http://, since clients fetch it while checking TLS")
    return url


def _host_and_port(text: str) -> str:
    parts = urlsplit(f"//{text.strip()}")
    if not parts.hostname or parts.port == 0 or parts.path:
        raise ValueError("must be like 10.0.0.53:53 or [fd00::53]:53")
    return text.strip()


def _webhook_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL like https://alerts.example.com/hashroot")
    return parts.geturl()


def _smtp_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("smtp", "smtps") or not parts.hostname or parts.port == 0 or "@" in url:
        raise ValueError("must be like smtp://mail.example.com:587 or smtps://mail.example.com")
    return url


def _mailbox(text: str) -> str:
    if not re.fullmatch(r"[\w.+=-]{1,64}@[\w.-]{1,253}", text, re.ASCII):
        raise ValueError("must be a plain address, like pki@example.com")
    return text


def _age(text: str) -> str:
    """The CA's own work looks back a week, and an operator's usually a month."""
    try:
        if clock.parse_duration(text).days >= 30:
            return text
    except BadInputError as error:
        raise ValueError(error.detail) from None
    raise ValueError("must be at least 30d")


def issuer_url(url: str) -> str:
    """That of an OpenID provider. It is compared with tokens as it is, so it is not normalised."""
    parts = urlsplit(url)
    _ = parts.port
    secure = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
    if not (secure and parts.hostname and re.fullmatch(r"[!-~]+", url)) or re.search("[?#@]", url):
        raise ValueError("must be a URL like https://id.example.com; only loopback may use http")
    return url


def key_store_name(text: str) -> str:
    """Spelt as the keys of a settings file are."""
    name = text.strip().lower().replace("-", "_")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_]{0,62}", name):
        raise ValueError("must be 1 to 63 letters, digits, hyphens or underscores")
    return name


def _tidied(value: Any, name: str) -> Any:
    """Without the spaces, line ends and quotes that environment files leave around a value."""
    if isinstance(value, dict):
        return {key: _tidied(each, key) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    if holds_key(value):
        raise BadInputError("bad_setting", f"{name} holds a private key; name its file instead")
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())


def _items(value: object) -> object:
    """A list in the environment is JSON, or has commas or spaces between its items."""
    return re.findall(r"""[^\s,"'\[\]]+""", value) if isinstance(value, str) else value


T = TypeVar("T")
Several = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_items)]
KeyStoreName = Annotated[str, AfterValidator(key_store_name)]
IssuerUrl = Annotated[str, Field(max_length=500), AfterValidator(issuer_url)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
Mailbox = Annotated[str, AfterValidator(_mailbox)]
Domain = Annotated[
    str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$")
]


class AcmeSettings(BaseModel, extra="forbid", frozen=True):
    """The `[acme]` table: who may register, how challenges are validated, and rate limits."""

    require_eab: bool = True
    resolver: Annotated[str, AfterValidator(_host_and_port)] | None = None
    http_port: int = Field(default=80, ge=1, le=65535)
    tls_alpn_port: int = Field(default=443, ge=1, le=65535)
    allow_loopback: bool = False
    allowed_networks: Several[IPvAnyNetwork] = ()
    caa_identities: Several[Domain] = ()
    accounts_per_hour: int = Field(default=100, ge=1)
    orders_per_hour: int = Field(default=1000, ge=1)
    failed_validations_per_hour: int = Field(default=100, ge=1)

    @property
    def resolver_address(self) -> tuple[str, int] | None:
        parts = urlsplit(f"//{self.resolver}")
        return (str(parts.hostname), parts.port or 53) if self.resolver else None


class EstSettings(BaseModel, extra="forbid", frozen=True):
    """The `[est]` table. Unless `enabled` is set, the CA's own record decides."""

    enabled: bool | None = None


class CmpSettings(EstSettings, frozen=True):
    """The `[cmp]` table."""

    plain_http: bool = False
    confirm_seconds: int = Field(default=300, ge=1, le=86_400)


class TokenSettings(BaseModel, extra="forbid", frozen=True):
    """A `[key_stores.NAME]` table: a PKCS#11 token. Only the signer acts on it."""

    module: str = Field(min_length=1)
    token: str = Field(min_length=1, max_length=32)
    pin_file: Path


class SsoGroup(BaseModel, extra="forbid", frozen=True):
    """A `[[sso.groups]]` table: the scope that the members of a group get."""

    group: str = Field(min_length=1, max_length=500)
    role: str
    names: list[str] = []
    profiles: list[str] = []
    signing_keys: list[str] = []


class SsoSettings(BaseModel, extra="forbid", frozen=True):
    """The `[sso]` table: the OpenID provider through which people sign on to the console."""

    issuer: IssuerUrl
    client_id: str = Field(min_length=1, max_length=500, coerce_numbers_to_str=True)
    client_secret_file: Path | None = None
    ca_file: Path | None = None
    title: str = Field(default="single sign-on", min_length=1, max_length=60)
    scopes: Several[str] = ("profile",)
    groups_claim: str = "groups"
    name_claim: str = "preferred_username"
    session_minutes: int = Field(default=60, ge=1, le=720)
    groups: list[SsoGroup] = Field(default=[], max_length=200)


class DigestSettings(BaseModel, extra="forbid", frozen=True):
    """The `[digest]` table: where the daily list of unrenewed leaves goes, if anywhere."""

    webhook: bool = False
    email_to: Annotated[Several[Mailbox], Field(max_length=50)] = ()
    email_from: Mailbox | None = None
    smtp_url: Annotated[str, AfterValidator(_smtp_url)] | None = None
    smtp_user: str | None = Field(default=None, max_length=256)
    smtp_password_file: Path | None = None
    smtp_ca_file: Path | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if len({bool(self.email_to), bool(self.email_from), bool(self.smtp_url)}) > 1:
            raise ValueError("email_to, email_from and smtp_url go together")
        if bool(self.smtp_user) != bool(self.smtp_password_file):
            raise ValueError("smtp_user and smtp_password_file go together")
        return self


class RetentionSettings(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    """The `[retention]` table: where archives go, and what is moved there. By default nothing."""

    directory: Path | None = None
    leaves_after: Annotated[str, AfterValidator(_age)] | None = None
    audit_after: Annotated[str, AfterValidator(_age)] | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.leaves_after or self.audit_after) and not self.directory:
            raise ValueError("leaves_after and audit_after need directory")
        return self


class Settings(BaseSettings):
    """One installation's configuration. docs/settings.md describes each field."""

    model_config = SettingsConfigDict(
        env_prefix="HASHROOT_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    dir: Path = Path()
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False, pattern=r"^[a-z0-9+]+://")
    passphrase_file: Path | None = None
    signer_socket: Path | None = None
    public_url: BaseUrl = "https://localhost:8443"
    public_http_url: Annotated[BaseUrl, AfterValidator(_plain_url)] = "http://127.0.0.1:8080"
    low_capacity_percent: float = Field(default=10, ge=0, le=100)
    webhook_url: Annotated[str, AfterValidator(_webhook_url)] | None = Field(None, repr=False)
    webhook_secret_file: Path | None = None
    tls_issuer: Annotated[str, AfterValidator(str.lower)] | None = None
    tls_ml_dsa: bool | None = None
    tls_ml_dsa_issuer: Annotated[str, AfterValidator(str.lower)] | None = None
    tls_certificate_file: Path | None = None
    tls_key_file: Path | None = None
    etcd_ca_file: Path | None = None
    etcd_certificate_file: Path | None = None
    etcd_key_file: Path | None = None
    etcd_user: str | None = Field(default=None, max_length=256)
    etcd_password_file: Path | None = None
    trusted_proxies: Several[IPvAnyNetwork] = ()
    client_certificate_hosts: Annotated[Several[Domain], Field(max_length=16)] = ()
    client_certificate_headers: bool = False
    two_person_rule: bool = False
    rate_limits: bool = True
    reuse_ocsp_answers: bool | None = None
    enrollments_per_hour: int = Field(default=20, ge=1)
    acme: AcmeSettings = AcmeSettings()
    est: EstSettings = EstSettings()
    cmp: CmpSettings = CmpSettings()
    digest: DigestSettings = DigestSettings()
    retention: RetentionSettings = RetentionSettings()
    sso: SsoSettings | None = None
    key_stores: dict[KeyStoreName, TokenSettings] = Field(default={}, max_length=16)
    unseal_key_store: KeyStoreName | None = None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        return _tidied(given, "a setting")

    @field_validator("sso", "key_stores", mode="before")
    @classmethod
    def _is_table(cls, given: object) -> object:
        if isinstance(given, str):
            raise ValueError("must be a table or, in the environment, a valid JSON object")
        return given

    @model_validator(mode="after")
    def _key_needs_certificate(self) -> Self:
        if self.tls_key_file and not self.tls_certificate_file:
            raise ValueError("tls_key_file needs tls_certificate_file")
        return self

    @model_validator(mode="after")
    def _digest_needs_webhook(self) -> Self:
        if self.digest.webhook and not self.webhook_url:
            raise ValueError("digest.webhook needs webhook_url")
        return self

    @model_validator(mode="after")
    def _headers_need_proxies(self) -> Self:
        if self.client_certificate_headers and not self.trusted_proxies:
            raise ValueError("client_certificate_headers needs trusted_proxies")
        return self

    @model_validator(mode="after")
    def _whole_etcd_credentials(self) -> Self:
        if self.etcd_key_file and not self.etcd_certificate_file:
            raise ValueError("etcd_key_file needs etcd_certificate_file")
        if bool(self.etcd_user) != bool(self.etcd_password_file):
            raise ValueError("etcd_user and etcd_password_file go together")
        return self

    @model_validator(mode="after")
    def _known_key_stores(self) -> Self:
        if SEALED_FILES in self.key_stores:
            raise ValueError(f"the key store {SEALED_FILES} is built in; choose another name")
        if self.unseal_key_store and self.unseal_key_store not in self.key_stores:
            raise ValueError(f"unseal_key_store needs [key_stores.{self.unseal_key_store}]")
        tokens = {(each.module, each.token) for each in self.key_stores.values()}
        if len(tokens) < len(self.key_stores):
            raise ValueError("two key stores name the same token")
        return self

    @property
    def keys_dir(self) -> Path:
        return self.dir / "ca_keys"

    @property
    def data_dir(self) -> Path:
        return self.dir / "data"

    @property
    def tls_root_file(self) -> Path:
        return self.data_dir / "tls" / "root.pem"

    @property
    def default_signer_socket(self) -> Path:
        return self.dir / "run" / "signer.sock"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return read_table(path.read_bytes(), path, "bad_toml")
    except OSError as error:
        raise BadInputError("unreadable_file", f"cannot read {path}: {error.strerror}") from None


def _anchor_paths(table: dict[str, Any], directory: Path) -> None:
    for key, value in table.items():
        if isinstance(value, dict):
            _anchor_paths(value, directory)
        elif key.endswith(("_file", "_socket")) and isinstance(value, str):
            table[key] = directory / _tidied(value, key)


def _warn_of_single_underscores() -> None:
    """Other unknown variables may be anyone's, but these were surely meant for us."""
    for table, field in Settings.model_fields.items():
        for name in (
            type(field.default).model_fields if isinstance(field.default, BaseModel) else ()
        ):
            if (typed := f"HASHROOT_{table}_{name}".upper()) in os.environ:
                meant = f"HASHROOT_{table}__{name}".upper()
                logger.warning("%s is ignored; write %s, with two underscores", typed, meant)


def load_settings() -> Settings:
    directory = Path(os.environ.get("HASHROOT_DIR") or ".")
    path = directory / SETTINGS_FILE
    stored = read_toml(path) if path.exists() else {}
    for key in stored.keys() & {"dir", "passphrase"}:
        raise BadInputError("bad_setting", f"{path} may not set {key}; use HASHROOT_{key.upper()}")
    _anchor_paths(stored, directory)
    _warn_of_single_underscores()
    try:
        return Settings(**stored)
    except ValidationError as error:
        detail = describe_invalid(error.errors())
    except SettingsError as error:
        detail = str(error)
    raise BadInputError("bad_setting", f"in {path} or the environment: {detail}")
