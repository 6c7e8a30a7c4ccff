"""What a key may sign. The signer reads every body itself and trusts no caller's word for it."""

from collections.abc import Callable
from dataclasses import dataclass

from cryptography import x509
from cryptography.x509.ocsp import load_der_ocsp_response

from hashroot.crypto import der
from hashroot.errors import BadInputError, RefusedError
from hashroot.pkix import ocsp
from hashroot.pkix.certificate import Certificate, TbsCertificate, format_serial, parsing
from hashroot.pkix.csr import RequestInfo
from hashroot.pkix.distinguished import canonical
from hashroot.pkix.hybrid import read_alternative
from hashroot.pkix.reader import Kind
from hashroot.pkix.signed import Signed
from hashroot.signer.messages import Purpose, Role, checkpoint_body
from hashroot.signer.vault import OpenKey


@dataclass(frozen=True)
class Approved:
    purpose: Purpose
    reference: str
    message: bytes


def approve(key: OpenKey, purpose: Purpose, tbs: bytes) -> Approved:
    if purpose not in _PURPOSES[key.info.role] or (
        purpose is Purpose.OCSP and not _may_answer(key)
    ):
        raise _refusal(key, f"anything of the kind {purpose}")
    unsigned = Signed(tbs, key.public_key.algorithm.signature_identifier, b"")
    try:
        reference = _CHECKS[purpose](key, unsigned)
        message = _second_message(key, purpose.kind, tbs) if key.info.alternative else tbs
    except (BadInputError, ValueError) as error:
        raise _refusal(key, f"bytes that are not a {purpose}: {error}") from None
    return Approved(purpose, reference, message)


def _may_answer(key: OpenKey) -> bool:
    """Strangers can ask for OCSP answers at will."""
    return not key.public_key.algorithm.costly and not key.info.alternative


def _second_message(key: OpenKey, kind: Kind, tbs: bytes) -> bytes:
    alternative = read_alternative(tbs, kind)
    if alternative.algorithm != key.public_key.algorithm.signature_identifier:
        raise _refusal(key, "under another algorithm's identifier")
    return alternative.message


def _refusal(key: OpenKey, what: str) -> RefusedError:
    return RefusedError("signer_policy", f"the key of {key.info.issuer} does not sign {what}")


def _same_name(one: bytes, other: bytes) -> bool:
    # An outside parent may have certified our name in another string type.
    if one == other:
        return True
    return canonical(x509.Name.from_bytes(one)) == canonical(x509.Name.from_bytes(other))


def _require_own(key: OpenKey, name: bytes, algorithm: bytes) -> None:
    if not _same_name(name, key.info.subject):
        raise _refusal(key, "in another issuer's name")
    if not key.info.alternative and algorithm != key.public_key.algorithm.signature_identifier:
        raise _refusal(key, "under another algorithm's identifier")


def _certificate(key: OpenKey, unsigned: Signed) -> str:
    encoded = unsigned.encode()
    with parsing(Kind.CERTIFICATE):
        x509.load_der_x509_certificate(encoded)
        body = TbsCertificate(unsigned.tbs)
    _require_own(key, body.issuer, body.algorithm)
    if key.info.role is Role.ROOT and not Certificate(encoded).is_ca:
        raise _refusal(key, "leaves: a root signs CA certificates and CRLs only")
    return format_serial(body.serial)


def _crl(key: OpenKey, unsigned: Signed) -> str:
    with parsing(Kind.CRL):
        _version, algorithm, issuer, *_ = der.split(unsigned.tbs)
        draft = x509.load_der_x509_crl(Signed(unsigned.tbs, algorithm, b"").encode())
        _require_own(key, issuer, algorithm)
        numbers = [e.value for e in draft.extensions if isinstance(e.value, x509.CRLNumber)]
    if not numbers:
        raise _refusal(key, "a CRL without a number")
    return format_serial(numbers[0].crl_number)


def _csr(key: OpenKey, unsigned: Signed) -> str:
    with parsing(Kind.CSR):
        x509.load_der_x509_csr(unsigned.encode())
        request = RequestInfo(unsigned.tbs)
        second = read_alternative(unsigned.tbs, Kind.CSR).spki
        spki = second if key.info.alternative else request.spki
        if spki != key.info.spki or not _same_name(request.subject, key.info.subject):
            raise _refusal(key, "a CSR for another name or key")
    return key.info.issuer


def _ocsp(key: OpenKey, unsigned: Signed) -> str:
    draft = load_der_ocsp_response(ocsp.response(unsigned))
    if draft.responder_key_hash != ocsp.key_hash(key.public_key):
        raise _refusal(key, "in another responder's name")
    return key.info.issuer


def _checkpoint(_key: OpenKey, unsigned: Signed) -> str:
    _, ca_id, position, digest, at, _ = unsigned.tbs.decode().split("\n")
    if unsigned.tbs != checkpoint_body(ca_id, int(position), digest, at):
        raise ValueError("it does not have a checkpoint's form")
    return position


_PURPOSES = {
    Role.ROOT: {Purpose.CERTIFICATE, Purpose.CRL, Purpose.CSR},
    Role.INTERMEDIATE: set(Purpose) - {Purpose.CHECKPOINT},
    Role.AUDIT: {Purpose.CHECKPOINT},
    Role.RESPONDER: {Purpose.OCSP},
}
_CHECKS: dict[Purpose, Callable[[OpenKey, Signed], str]] = {
    Purpose.CERTIFICATE: _certificate,
    Purpose.CRL: _crl,
    Purpose.CSR: _csr,
    Purpose.OCSP: _ocsp,
    Purpose.CHECKPOINT: _checkpoint,
}
