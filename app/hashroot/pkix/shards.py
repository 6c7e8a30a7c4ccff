"""CRL shards: which serials each lists, where it is published, and how one is recognised."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cryptography import x509

from hashroot.pkix.crl import Crl
from hashroot.pkix.extensions import RawExtension

COUNTS = (2, 4, 8, 16, 32, 64, 128, 256)

_NAME = re.compile(r"([1-9][0-9]{0,2})-of-([1-9][0-9]{0,2})")
_URL = re.compile(r"(https?://.+/crl/[^/]+)/([^/]+)\.crl")


@dataclass(frozen=True, order=True)
class Shard:
    """One of `count` CRLs, numbered from 1, among which a serial's last byte chooses.

    So the shard of a revoked certificate is known even if the database has lost the certificate.
    """

    count: int
    number: int

    @classmethod
    def of_serial(cls, serial: int, count: int) -> "Shard":
        return cls(count, serial % count + 1)

    @classmethod
    def every(cls, count: int) -> list["Shard"]:
        return [cls(count, number) for number in range(1, count + 1)]

    @classmethod
    def named(cls, name: str) -> "Shard | None":
        found = _NAME.fullmatch(name)
        number, count = map(int, found.groups()) if found else (0, 0)
        return cls(count, number) if count in COUNTS and number <= count else None

    @property
    def name(self) -> str:
        return f"{self.number}-of-{self.count}"

    @property
    def endings(self) -> list[str]:
        """The last two hex digits of its serials."""
        return [f"{byte:02x}" for byte in range(self.number - 1, 256, self.count)]

    def url(self, folder: str) -> str:
        return f"{folder}/{self.name}.crl"

    def scope(self, folders: Iterable[str]) -> RawExtension:
        """Its issuing distribution point, which must have every URL that a certificate names."""
        names = [x509.UniformResourceIdentifier(self.url(each)) for each in folders]
        point = x509.IssuingDistributionPoint(names, None, False, False, None, False, False)
        return RawExtension.of(point, critical=True)


def recognise(crl: Crl) -> tuple[Shard, list[str]] | None:
    """The shard that a CRL is, with the folders of its URLs. None unless Hashroot made it so."""
    point = crl.extension(x509.IssuingDistributionPoint)
    if point is None or not point.full_name:
        return None
    urls = [found for name in point.full_name if (found := _URL.fullmatch(str(name.value)))]
    shard, folders = Shard.named(urls[0][2]) if urls else None, [url[1] for url in urls]
    same = shard and shard.scope(folders) == RawExtension.of(point, critical=True)
    return (shard, folders) if shard and same else None
