"""The C core, through its Python module."""

import secrets
from functools import partial
from itertools import count

from bench.core.libraries import Key, Verifier
from hashroot import _core
from hashroot.crypto.algorithms import by_name
from hashroot.crypto.base import StatelessAlgorithm
from hashroot.crypto.stateful import StatefulAlgorithm


class Core:
    """The bare operations, which are what the peers do."""

    title = "Hashroot"

    def has(self, name: str) -> bool:
        return isinstance(by_name(name), StatefulAlgorithm) or name.startswith("SLH-DSA")

    def generate(self, name: str) -> Key:
        if by_name(name).stateful:
            trees = _core.StatefulKey(name, secrets.token_bytes(_core.StatefulKey.seed_size(name)))
            trees.prepare(0)
            indexes = count()
            return Key(trees.public_key, lambda message: trees.sign(next(indexes), message))
        n = by_name(name).security_bits // 8
        secret = _core.slh_dsa_keygen(name, secrets.token_bytes(3 * n))
        return Key(
            secret[2 * n :],
            lambda message: _core.slh_dsa_sign(name, secret, message, secrets.token_bytes(n)),
        )

    def verifier(self, name: str, public_key: bytes) -> Verifier:
        algorithm = by_name(name)
        scheme = algorithm.scheme if isinstance(algorithm, StatefulAlgorithm) else name
        return partial(_core.verify, scheme, public_key)


class Guarded(Core):
    """With the signer's defences against faults: SLH-DSA is computed twice, and all is verified."""

    def generate(self, name: str) -> Key:
        if isinstance(algorithm := by_name(name), StatelessAlgorithm):
            private = algorithm.generate()
            key = Key(private.public_key.raw, private.sign)
        else:
            key = super().generate(name)
        is_valid = self.verifier(name, key.public_key)

        def sign(message: bytes) -> bytes:
            if not is_valid(message, signature := key.sign(message)):
                raise RuntimeError(f"the core rejects its own {name} signature")
            return signature

        return Key(key.public_key, sign)
