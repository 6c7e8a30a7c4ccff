"""Writing files so that a crash leaves either the old content or the new."""

import errno
import fcntl
import os
import secrets
import select
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PRIVATE = 0o600
PUBLIC = 0o644


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_private_directory(directory: Path) -> None:
    if not directory.is_dir():
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        sync_directory(directory.parent)


@contextmanager
def replacing(path: Path, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    """Yield a scratch file that durably becomes `path` if the block succeeds."""
    scratch = path.parent / f".{path.name}.{secrets.token_hex(4)}.tmp"
    try:
        # Found now, before the block has spent a signature on what could not be kept.
        if path.is_dir() and not path.is_symlink():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
        sync_directory(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes, mode: int = PRIVATE) -> None:
    with replacing(path, mode) as file:
        file.write(content)


def remove_scratch(path: Path) -> None:
    """Remove what a killed writer of `path` left. Only while nobody else can be writing it."""
    for scratch in path.parent.glob(f".{path.name}.*.tmp"):
        scratch.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an existing file or directory against other threads and processes."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def has_input(descriptor: int) -> bool:
    """On an idle connection, input means that the peer has hung up."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))
