"""Our parsers, in five groups. On any bytes, each must answer or raise its documented error."""

import io
import json
from contextlib import suppress

from hashroot import clock
from hashroot.acme import messages
from hashroot.acme.signatures import Jws
from hashroot.authority.keys import backup_file
from hashroot.crypto import der, jose
from hashroot.errors import HashrootError
from hashroot.pkix import ber, names, ocsp
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.csr import read_csr
from hashroot.pkix.private_keys import read_private_key
from hashroot.pkix.reader import Kind, read_any
from hashroot.pkix.staple import read_staple
from hashroot.pkix.validation import validate
from hashroot.redaction import without_keys
from hashroot.signer import formats
from hashroot.signer.keyfile import KeyFile
from hashroot.signer.seal import Seal
from hashroot.signer.witness import Witness
from hashroot.text import read_table
from tests.fuzz import samples
from tests.fuzz.samples import BACKUP_KEY, ISSUER, KEY_ID, LEAF, ROOT, URL
from tests.pkix import requests
from tests.validation.chains import NOW


def reader(data):
    """Text and its armour, DER, BER, PKCS#7 and private keys."""
    with suppress(HashrootError):
        read_any(data, *Kind)
    with suppress(HashrootError):
        read_private_key(data, None)
    try:
        tidied = ber.to_der(data)
    except ValueError:
        return
    assert ber.to_der(tidied) == tidied
    assert der.split(der.sequence(tidied)) == [tidied]


def csr(data):
    """The bytes are signed as a body, so that what lies behind the signature check is reached."""
    with suppress(HashrootError):
        for name in read_csr(requests.signed(data)).alt_names:
            text = names.name_text(name)
            assert text.isascii()
            assert text.isprintable()


def validation(data):
    """Certificates, CRLs and OCSP. What was changed below the anchor must never be valid."""
    leaf, issuer, root = (each.certificate for each in (LEAF, ISSUER, ROOT))
    options = {"at": NOW, "hostname": "a.example.com", "purpose": "server"}
    with suppress(HashrootError):
        found = Certificate(data)
        for chain in ([found, issuer], [leaf, found]):
            genuine = found.signed.tbs in (leaf.signed.tbs, issuer.signed.tbs)
            assert genuine or not validate(chain, [root], **options)
        validate([leaf], [found], **options)
    with suppress(HashrootError):
        crl = Crl(data)
        report = validate([leaf], [issuer], crls=[crl], at=NOW)
        assert crl.signed.tbs == samples.CRL.signed.tbs or not report
        list(crl.entries())
    with suppress(ValueError):
        ocsp.read_request(data)
    with suppress(HashrootError):
        read_staple(data, leaf, issuer, NOW)


def words(data):
    """Times, durations, names, and TOML or JSON tables."""
    text = data.decode(errors="replace")
    with suppress(HashrootError):
        moment = clock.parse_time(text).replace(microsecond=0)
        assert clock.parse_time(clock.format_time(moment)) == moment
    with suppress(HashrootError):
        duration = clock.parse_duration(text)
        assert clock.parse_duration(clock.format_duration(duration)) == duration
    with suppress(HashrootError):
        name = names.guess_name(text)
        assert names.guess_name(names.name_text(name)) == name
    with suppress(HashrootError):
        subtree = names.parse_subtree(text)
        assert names.parse_subtree(names.subtree_text(subtree)) == subtree
    with suppress(HashrootError):
        subject = names.parse_subject(text)
        assert names.parse_subject(subject.rfc4514_string()) == subject
    with suppress(HashrootError):
        read_table(data, "a file", "bad")
    without_keys(text)


def envelopes(data):
    """A JWS and its header, a backup, and the signer's files."""
    wrapped = {"protected": jose.encode(data), "payload": "", "signature": jose.encode(bytes(64))}
    for content in (data, json.dumps(wrapped).encode()):
        with suppress(HashrootError):
            jws = Jws.open(messages.parse(messages.Envelope, content), URL)
            jws.own_key()
            assert jws.header.url == URL
            assert jws.payload == b"{}"
    with suppress(HashrootError):
        assert list(backup_file.Reader(io.BytesIO(data)).records(BACKUP_KEY)) == samples.RECORDS
    with suppress(HashrootError):
        KeyFile.decode(data, KEY_ID).open(BACKUP_KEY)
    with suppress(HashrootError, ValueError):
        assert Witness.decode(data, KEY_ID).next_index == samples.NEXT_INDEX
    with suppress(HashrootError, ValueError):
        formats.decode(Seal, data, "a seal").is_intact(BACKUP_KEY)


TARGETS = {each.__name__: each for each in (reader, csr, validation, words, envelopes)}
