"""What is measured. Every key here is thrown away, and nothing that it signs leaves the process."""

import secrets
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from bench.core import limit
from bench.core.peers import BotanXmss, OpenSslSlhDsa, generate_in_botan
from bench.core.race import Row, on_one_thread, race
from hashroot import _core
from hashroot.crypto.algorithms import by_name
from hashroot.crypto.base import StatelessAlgorithm

MESSAGE_BYTES = 500
_XMSS = "XMSS-SHA2_10_256"


def _message() -> bytes:
    return secrets.token_bytes(MESSAGE_BYTES)


def _generate(name: str) -> _core.StatefulKey:
    key = _core.StatefulKey(name, secrets.token_bytes(_core.StatefulKey.seed_size(name)))
    key.prepare(0)
    return key


def _verify(scheme: str, public_key: bytes, message: bytes, signature: bytes) -> None:
    if not _core.verify(scheme, public_key, message, signature):
        raise RuntimeError(f"the core rejects a good {scheme} signature")


def _verification(
    rounds: int, name: str, key: BotanXmss | OpenSslSlhDsa, samples: int, target: float | None
) -> Row:
    """The work depends on the signature, so both sides check the same ones: the peer's."""
    signed = [(message := _message(), key.sign(message)) for _ in range(samples)]
    for_us, for_them = cycle(signed), cycle(signed)
    ours, theirs = race(
        rounds,
        lambda: _verify(key.scheme, key.public_key, *next(for_us)),
        lambda: key.verify(*next(for_them)),
    )
    return Row(f"{name} verification", ours, key.peer, theirs, target)


def xmss_sha2(rounds: int, fastest_kernel: str) -> Iterator[Row]:
    theirs, ours, least = race(
        rounds,
        partial(generate_in_botan, _XMSS),
        partial(_generate, _XMSS),
        partial(limit.hash_on_every_core, fastest_kernel, limit.XMSS_10_BLOCKS),
    )
    yield Row(f"{_XMSS} key generation", ours, "Botan", theirs, 4)
    yield Row("The same, as time over the limit", ours, "SHA-256 limit", least, at_most=1.3)

    key, peer = _generate(_XMSS), BotanXmss(_XMSS)
    public_key, indexes = key.public_key, cycle(range(key.capacity))

    def sign_and_verify() -> None:
        index, message = next(indexes), _message()
        key.prepare(index)
        _verify("XMSS", public_key, message, key.sign(index, message))

    bare, theirs, whole = race(
        rounds,
        lambda: key.sign(next(indexes), _message()),
        lambda: peer.sign(_message()),
        sign_and_verify,
    )
    yield Row(f"{_XMSS} signing, tree cached", bare, "Botan", theirs, 100)
    yield Row("The same, then verified, as the signer does", whole, "Botan", theirs, 100)
    yield _verification(rounds, _XMSS, peer, 4, 3)


def xmss_shake(rounds: int) -> Iterator[Row]:
    """Botan has only RFC 8391's SHAKE128 sets, which we verify but do not generate. Those of
    SP 800-208 use SHAKE256, and take as many permutations."""
    name, older = "XMSS-SHAKE256_10_256", "XMSS-SHAKE_10_256"
    ours, theirs = race(rounds, partial(_generate, name), partial(generate_in_botan, older))
    yield Row(f"{name} key generation", ours, f"Botan, {older}", theirs)
    yield _verification(rounds, older, BotanXmss(older), 1, None)


def slh_dsa(
    rounds: int, name: str, signing: float | None = None, verifying: float | None = None
) -> Iterator[Row]:
    algorithm = by_name(name)
    assert isinstance(algorithm, StatelessAlgorithm)
    n = algorithm.security_bits // 8
    secret = _core.slh_dsa_keygen(name, secrets.token_bytes(3 * n))
    key, peer = algorithm.load(algorithm.wrap_pkcs8(secret)), OpenSslSlhDsa(name)

    def sign_once() -> None:
        _core.slh_dsa_sign(name, secret, _message(), secrets.token_bytes(n))

    def sign_as_the_signer() -> None:
        message = _message()
        key.public_key.verify(algorithm.signature_identifier, message, key.sign(message))

    bare, whole, theirs, alone = race(
        rounds,
        sign_once,
        sign_as_the_signer,
        lambda: peer.sign(_message()),
        on_one_thread(sign_once),
    )
    yield Row(f"{name} signing", bare, "OpenSSL", theirs, signing)
    yield Row("The same, twice and verified, as the signer does", whole, "OpenSSL", theirs, signing)
    yield Row("The same, once, on one thread", alone, "OpenSSL", theirs)
    yield _verification(rounds, name, peer, 4 if verifying else 1, verifying)
