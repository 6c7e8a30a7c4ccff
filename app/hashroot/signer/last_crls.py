"""Each key's last CRLs, kept outside the database so that revocations survive a rollback."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hashroot import files
from hashroot.errors import BadInputError
from hashroot.pkix import shards
from hashroot.pkix.crl import Crl

logger = logging.getLogger(__name__)


class LastCrls:
    """The `.crl` files in `ca_keys/`."""

    def __init__(self, keys_dir: Path) -> None:
        self._keys_dir = keys_dir
        self._none_newer: dict[Path, object] = {}

    def keep(self, key_id: str, crl: bytes) -> None:
        try:
            found = shards.recognise(Crl(crl))
            files.write_durably(self._path(key_id, found[0].name if found else None), crl)
        except (OSError, BadInputError) as error:
            logger.warning("cannot keep the last CRL of %s: %s", key_id, error)

    def newer_than(self, key_id: str, number: int) -> bytes | None:
        return self._if_newer(self._path(key_id, None), number)

    def newer_shards(self, key_id: str, numbers: Mapping[str, int]) -> list[str]:
        """The names of those that `numbers` lacks, or has an older one of."""
        kept = (path.name.split(".")[-2] for path in self._keys_dir.glob(f"{key_id}.*-of-*.crl"))
        return [name for name in kept if self.shard(key_id, name, numbers.get(name, -1))]

    def shard(self, key_id: str, name: str, newer_than: int) -> bytes | None:
        known = shards.Shard.named(name)
        return self._if_newer(self._path(key_id, known.name), newer_than) if known else None

    def _if_newer(self, path: Path, number: int) -> bytes | None:
        """A damaged copy counts as none."""
        with suppress(FileNotFoundError, BadInputError):
            status = path.stat()
            # A long CRL is slow to parse, and this is asked every few seconds.
            seen = (status.st_ino, status.st_size, status.st_ctime_ns, number)
            if self._none_newer.get(path) != seen:
                crl = Crl(path.read_bytes())
                if (crl.number or 0) > number:
                    return crl.der
                self._none_newer[path] = seen
        return None

    def _path(self, key_id: str, shard: str | None) -> Path:
        return self._keys_dir / (f"{key_id}.{shard}.crl" if shard else f"{key_id}.crl")
