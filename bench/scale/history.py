"""A year of issuance, written straight into the database.

The rows are shaped like real ones, but all hold the same real P-256 certificate, and the audit
events' hashes are not a chain. What is rare is as rare at every size, and is the oldest, which is
the worst place for it. So a search finds a page of the same length at either size.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import sql

RARE = 100
RARE_REQUESTER = "token:rare"

_TABLES = ["certificates", "certificate_names", "audit_events"]

_CERTIFICATES = """
INSERT INTO certificates (
    serial, issuer_id, root_id, profile, subject, names, key_algorithm, key_is_quantum_safe,
    key_fingerprint, not_before, not_after, requested_by, der, holder,
    search_text, sha256, sha1, lineage)
SELECT '4' || substr(md5(n::text), 2),
    CASE WHEN n <= %(count)s / 3 THEN %(former)s WHEN n %% 2 = 0 THEN %(ecdsa)s ELSE %(ml-dsa)s END,
    %(root)s, CASE WHEN n <= %(rare)s THEN 'client' ELSE 'server' END,
    'CN=' || name, json_build_array(name),
    CASE WHEN n <= %(rare)s THEN 'RSA-2048' WHEN n %% 2 = 1 THEN 'ML-DSA-65' ELSE 'ECDSA-P256' END,
    n > %(rare)s AND n %% 2 = 1, sha256(int8send(n)),
    start, start + CASE WHEN n %% 10 = 3 THEN interval '7 days' ELSE interval '90 days' END,
    CASE WHEN n <= %(rare)s THEN %(requester)s ELSE 'token:team-' || n %% 20 END,
    %(der)s, abs(hashtextextended(name, 0)),
    convert_to(format(E'\\n%%s.\\ncn=%%s\\n', name, name), 'UTF8'),
    sha256(int8send(n)), decode(md5(name), 'hex'),
    hashtextextended(name, 1)
FROM generate_series(1::bigint, %(count)s) n,
    LATERAL (SELECT
        date_trunc('second', now() - interval '365 days' * (1 - n::float / %(count)s)) AS start,
        CASE WHEN n <= %(rare)s THEN 'printer-' || n || '.rare.example.com'
            ELSE 'host-' || n || '.zone-' || n %% 20 || '.example.com' END AS name) made
"""
_NAMES = """
INSERT INTO certificate_names (name, certificate_id)
SELECT names ->> 0, id FROM certificates WHERE id > %(last)s
"""
_EVENTS = """
INSERT INTO audit_events (at, actor, address, action, target, details, position, hash)
SELECT not_before, requested_by, '192.0.2.1',
    CASE WHEN id - %(last)s <= %(rare)s THEN 'token.create' ELSE 'certificate.issue' END, serial,
    json_build_object('issuer', 'ecdsa', 'profile', profile, 'names', names),
    (SELECT position FROM audit_head) + id - %(last)s, key_fingerprint
FROM certificates WHERE id > %(last)s
"""
_HEAD = "UPDATE audit_head SET position = position + %(count)s"
_REVOCATIONS = """
INSERT INTO revocations (issuer_id, serial, revoked_at, reason, not_after, listed, certificate_id)
SELECT issuer_id, serial, not_before, 'superseded', not_after, true, id
FROM certificates WHERE id > %(last)s AND id %% 100 = 0
"""
_LONG_CRL = """
INSERT INTO revocations (issuer_id, serial, revoked_at, reason, not_after, listed)
SELECT %(issuer)s, %(digit)s || substr(md5(n::text), 2),
    date_trunc('second', now()) - n * interval '1s', 'superseded', now() + interval '30 days', true
FROM generate_series(1, %(count)s) n
"""


def serial(number: int) -> str:
    return "4" + hashlib.md5(str(number).encode(), usedforsecurity=False).hexdigest()[1:]


def fingerprint(number: int) -> str:
    return hashlib.sha256(number.to_bytes(8)).hexdigest()


def fill(url: str, count: int, der: bytes) -> None:
    """Call while no server is running."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET session_replication_role = replica")  # checks no foreign key
        connection.execute("SET maintenance_work_mem = '256MB'")
        values: dict[str, Any] = dict(connection.execute("SELECT name, id FROM issuers").fetchall())
        ((last,),) = connection.execute("SELECT max(id) FROM certificates")
        values |= {"count": count, "rare": RARE, "requester": RARE_REQUESTER}
        values |= {"der": der, "last": last}
        with _without_indexes(connection):
            for statement in (_CERTIFICATES, _NAMES, _EVENTS, _HEAD, _REVOCATIONS):
                connection.execute(statement, values)
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


def analyse(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE block_groups, block_marks, last_leaves, revocations")


def revoke_many(url: str, issuer_id: int, count: int, *, stored: bool = False) -> None:
    """Leaves the issuer with just this many revocations, each at another time.

    With `stored`, they name the oldest certificates, of which a third are the former issuer's.
    """
    values = {"issuer": issuer_id, "count": count, "digit": "4" if stored else "5"}
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DELETE FROM revocations WHERE issuer_id = %s", [issuer_id])
        connection.execute(_LONG_CRL, values)
        connection.execute("VACUUM ANALYZE revocations")


@contextmanager
def _without_indexes(connection: psycopg.Connection[Any]) -> Iterator[None]:
    indexes = connection.execute(
        "SELECT indexname, indexdef FROM pg_indexes"
        " WHERE tablename = ANY(%s) AND starts_with(indexname, 'ix_')",
        [_TABLES],
    ).fetchall()
    for name, _ in indexes:
        connection.execute(sql.SQL("DROP INDEX {}").format(sql.Identifier(name)))
    yield
    for _, definition in indexes:
        connection.execute(definition)
