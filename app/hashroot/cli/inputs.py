"""What commands read: files, options and the passphrase."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from hashroot.errors import BadInputError, RefusedError, TooLargeError, describe_invalid
from hashroot.text import decode_text

if TYPE_CHECKING:
    from pydantic import BaseModel

    from hashroot.pkix.certificate import Certificate
    from hashroot.pkix.reader import Kind
    from hashroot.settings import Settings

M = TypeVar("M", bound="BaseModel")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer the prompt with yes.")]

_LARGEST_FILE = 64 * 1024 * 1024


def read_file(path: Path) -> bytes:
    """`-` is standard input."""
    try:
        if str(path) == "-":
            content = sys.stdin.buffer.read(_LARGEST_FILE + 1)
        else:
            with path.open("rb") as file:
                content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise BadInputError("unreadable_file", f"cannot read {path}: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise TooLargeError("file_too_large", f"{path} is larger than {_LARGEST_FILE} bytes")
    return content


def read_password(path: Path) -> bytes:
    """Text, as any editor saves it, or else the bytes."""
    content = read_file(path)
    with suppress(UnicodeError):
        content = decode_text(content, "strict").encode()
    return content.rstrip(b"\r\n")


def build(model: type[M], /, **options: object) -> M:
    """A request from the options that were given."""
    from pydantic import ValidationError

    try:
        return model.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        raise BadInputError("invalid_request", describe_invalid(error.errors())) from None


def read_certificates(path: Path) -> list["Certificate"]:
    from hashroot.pkix import certificate

    content = read_file(path)
    with _blaming(path):
        return certificate.read_certificates(content)


def read_pem(path: Path, *kinds: "Kind") -> str:
    """The objects of these kinds in a file, as PEM, whichever way it was saved."""
    from hashroot.pkix.reader import as_pem

    content = read_file(path)
    with _blaming(path):
        return as_pem(content, *kinds)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise BadInputError(error.code, f"{path}: {error.detail}") from None


def confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    sys.stderr.write(f"{question} [y/N] ")
    sys.stderr.flush()
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        sys.stderr.write("" if sys.stdin.isatty() else "\n")
        raise RefusedError("not_confirmed", "not confirmed; answer yes, or pass --yes")


def find_passphrase(
    settings: "Settings", seal: bytes | None = None, *, one_share: bool = False
) -> bytes | None:
    """From the environment or the file that is set; failing those, ask, if anyone is there.

    `seal` is a backup's; by default the CA's own says whether to ask for shares.
    """
    from hashroot.signer import passphrase
    from hashroot.signer.seal import shares_needed

    passphrase.protect_memory()
    if found := passphrase.configured(settings):
        return found
    if not sys.stdin.isatty():
        return None
    needed = shares_needed(settings.keys_dir, seal)
    prompts = [f"Share {n} of {needed}: " for n in range(1, needed + 1)] or ["Passphrase: "]
    typed = "\n".join(
        takewhile(bool, map(getpass.getpass, ["Share: "] if needed and one_share else prompts))
    )
    return passphrase.from_text(typed) if typed else None


def require_passphrase(
    settings: "Settings", seal: bytes | None = None, *, one_share: bool = False
) -> bytes:
    if found := find_passphrase(settings, seal, one_share=one_share):
        return found
    raise _no_passphrase()


def choose_passphrase() -> bytes:
    from hashroot.signer import passphrase

    if not sys.stdin.isatty():
        raise _no_passphrase()
    typed = getpass.getpass("New passphrase: ")
    if typed != getpass.getpass("The same again: "):
        raise BadInputError("passphrase_mismatch", "the two passphrases differ")
    return passphrase.from_text(typed)


def _no_passphrase() -> BadInputError:
    return BadInputError(
        "no_passphrase",
        "a passphrase is needed: set HASHROOT_PASSPHRASE or HASHROOT_PASSPHRASE_FILE, "
        "or run this in a terminal",
    )
