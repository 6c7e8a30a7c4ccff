"""Serial numbers as people give them: in hex, or in the decimal that many tools print."""

import re

from sqlalchemy import Connection

from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.errors import BadInputError, NotFoundError, RefusedError
from hashroot.pkix.certificate import format_serial
from hashroot.store import archives, certificates
from hashroot.store.certificates import CertificateRow

AMBIGUOUS = "ambiguous_serial"

# A serial of so many hex digits is random, so it matches a stored one only by design.
_RANDOM_DIGITS = 15
# More digits than our own serials have, with no letter among them, are not hex by chance.
_MOST_LETTERLESS = 32


def parse(text: str) -> str:
    """Read as hex."""
    spelled = text.strip().lower()
    if both := re.fullmatch(r"[0-9]+ \((0x[0-9a-f]+)\)", spelled):  # as OpenSSL prints a short one
        spelled = both[1]
    digits = re.sub(r"^(serial=)?(0x)?|[:\s]", "", spelled)
    if not re.fullmatch(r"[0-9a-f]{1,64}", digits):
        raise BadInputError(
            "bad_serial", f"{text[:80]!r} is not a serial number of up to 64 hex or decimal digits"
        )
    return format_serial(int(digits, 16))


def _as_decimal(text: str) -> str | None:
    """Its other reading, if it has one."""
    return format_serial(int(text)) if re.fullmatch(r"[1-9][0-9]{1,63}", text.strip()) else None


def readings(text: str) -> list[str]:
    """Each serial that text from a search box could be, with a tool's label before it or not."""
    bare = re.sub(r"(?i)^serial( ?number)?\s*[:=]", "", text.strip()).strip()
    try:
        return [parse(bare.replace("-", ":")), *filter(None, [_as_decimal(bare)])]
    except BadInputError:
        return []


def _is_random(serial: str) -> bool:
    return len(serial) >= _RANDOM_DIGITS


def resolve(connection: Connection, text: str) -> str:
    """Hex, unless only the decimal reading is a stored certificate's, and not by chance."""
    serial, decimal = parse(text), _as_decimal(text)
    if decimal and _is_random(decimal):
        stored = {row.serial for row in certificates.with_serials(connection, [serial, decimal])}
        if stored == {decimal}:
            return decimal
    return serial


def find_row(connection: Connection, text: str) -> CertificateRow:
    match certificates.with_serial(connection, resolve(connection, text)):
        case [row]:
            return row
        case []:
            decimal = _as_decimal(text)
            known = decimal and certificates.with_serial(connection, decimal)
            hint = f" in hex; if that is decimal, write 0x{decimal}" if known else ""
            if not known and archives.newest(connection, archives.LEAVES, 1):
                hint = " in the database; if it expired long ago, try `hashroot archive find`"
            raise NotFoundError(
                "unknown_certificate", f"no certificate has the serial {text}{hint}"
            )
    raise RefusedError(AMBIGUOUS, f"several imported CA certificates have the serial {text}")


def to_revoke(
    connection: Connection, hierarchy: Hierarchy, issuer: Issuer, text: str
) -> tuple[str, str | None]:
    """The serial that is meant, and a warning if the issuer has no such certificate here.

    To list the wrong one would leave a certificate valid that its owner believes revoked.
    """
    serial, decimal = resolve(connection, text), _as_decimal(text)
    if decimal == serial:
        decimal = None
    rows = certificates.with_serials(connection, [serial, decimal or serial])
    own = {row.serial for row in rows if row.issuer_id == issuer.id}
    others = [hierarchy.by_id[row.issuer_id].name for row in rows if row.serial == serial]
    if decimal in own or (decimal and not others and len(serial) > _MOST_LETTERLESS):
        raise RefusedError(
            AMBIGUOUS,
            f"{text.strip()} may be decimal or hex; write 0x{decimal} if it is decimal, "
            f"or 0x{serial} if it is hex",
        )
    if serial in own:
        return serial, None
    if others and _is_random(serial):
        raise RefusedError(
            "wrong_issuer",
            f"the certificate {serial} was issued by {others[0]}, not {issuer.name}, "
            "and would stay valid",
        )
    warning = f"no certificate of {issuer.name} with the serial {serial} is known here"
    if others:
        warning += f"; {others[0]} issued one, which this does not revoke"
    if decimal:
        warning += f"; it was read as hex, so if it is decimal, revoke 0x{decimal} too"
    return serial, warning
