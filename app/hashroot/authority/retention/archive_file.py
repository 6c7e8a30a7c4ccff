"""The archive format: JSON lines under gzip, of which the first says what the file is.

It is plain so that `zgrep` can read it long after Hashroot cannot be run.
"""

import gzip
import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from hashroot import clock, files
from hashroot.authority.context import Authority
from hashroot.errors import ConflictError, refuse_newer
from hashroot.store.archives import Archive

SUFFIX = ".jsonl.gz"
UNAVAILABLE = "archive_unavailable"

_VERSION = 1
_COMPRESSION = 3

Record = dict[str, Any]


@dataclass(frozen=True)
class Written:
    """A file that is safely on disk, and not yet on record."""

    path: Path
    created_at: datetime
    size: int
    sha256: str

    def as_archive(self, kind: str, **fields: Any) -> Archive:
        return Archive(
            name=self.path.name,
            kind=kind,
            created_at=self.created_at,
            size=self.size,
            sha256=self.sha256,
            **fields,
        )


def directory_of(authority: Authority) -> Path:
    """Where archives are written. It is never made here, since it may be an unmounted disk."""
    if (directory := authority.settings.retention.directory) is None:
        raise ConflictError(UNAVAILABLE, "retention.directory is not set on this machine")
    return _existing(authority.settings.dir / directory)


def places(authority: Authority, given: Sequence[Path] = ()) -> list[Path]:
    """Where archives are looked for: some may have been moved to other storage."""
    found = list(map(_existing, given))
    with suppress(*([ConflictError] if found else [])):
        found.append(directory_of(authority))
    return found


def _existing(directory: Path) -> Path:
    with _blaming(directory):
        if not directory.is_dir():
            raise ConflictError(UNAVAILABLE, f"there is no directory {directory} for archives")
    return directory


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConflictError(UNAVAILABLE, f"{path}: {error.strerror or error}") from None


def write(authority: Authority, kind: str, records: Iterable[Record]) -> Written:
    """Reads the file back, since its rows are about to be deleted."""
    now, content = clock.now(), hashlib.sha256()
    # Random, so that a database that went back never writes over an archive that it forgot.
    path = directory_of(authority) / f"{kind}-{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}{SUFFIX}"
    header = {"format": "hashroot archive", "version": _VERSION, "ca": authority.identity.id}
    with _blaming(path):
        with (
            files.replacing(path, unnamed=True) as file,
            gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) as packed,
        ):
            for record in chain([header | {"kind": kind}], records):
                line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
                packed.write(line)
                content.update(line)
        with gzip.open(path) as unpacked:
            if hashlib.file_digest(unpacked, "sha256").digest() != content.digest():
                raise ConflictError(UNAVAILABLE, f"{path} does not read back as it was written")
        return Written(path, now, path.stat().st_size, _digest(path))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_whole(directories: Sequence[Path], archive: Archive) -> Path:
    """The first copy that is as it was written."""
    paths = [directory / Path(archive.name).name for directory in directories]
    for path in (copies := list(filter(os.path.exists, paths)) or paths[-1:]):
        with _blaming(path):
            if _digest(path) == archive.sha256:
                return path
    raise ConflictError("damaged_archive", f"{copies[0]} is not the file that was written")


def strays(directories: Sequence[Path], known: Iterable[Archive], kind: str = "") -> dict[str, str]:
    """The files that the database does not know, each with what to say of it."""
    present = {path.name for each in directories for path in each.glob(f"{kind}*{SUFFIX}")}
    return {
        name: f"{name} is not on record: its run was cut short, the database has gone back since, "
        "or it is another CA's. Nothing vouches for it, but `zgrep` can read it"
        for name in sorted(present - {each.name for each in known})
    }


def read(directories: Sequence[Path], archive: Archive) -> Iterator[Record]:
    path = require_whole(directories, archive)
    with _blaming(path), gzip.open(path) as lines:
        refuse_newer(f"the archive {archive.name}", json.loads(lines.readline()), _VERSION)
        yield from map(json.loads, lines)
