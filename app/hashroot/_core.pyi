"""The C core. Calls that hash release the GIL, except ML-DSA and Falcon on short messages."""

from collections.abc import Callable
from typing import final

Progress = Callable[[int, int], object]
"""Called on the caller's thread with (done, total). An exception cancels the work."""

def verify(scheme: str, public_key: bytes, message: bytes, signature: bytes) -> bool:
    """Check a signature. Malformed keys and signatures are False; an unknown scheme is ValueError.

    `scheme` is "XMSS", "XMSSMT" or "HSS", whose keys name their own sets, or else a set such as
    "SLH-DSA-SHA2-128s", "HashSLH-DSA-SHA2-128s", "ML-DSA-65" or "Falcon-512". The context string
    is empty, and `message` is the whole message even for a pre-hash set.
    """

def verify_lattice(
    name: str, public_key: bytes, message: bytes, signature: bytes, context: bytes, /
) -> bool:
    """As `verify`, for ML-DSA with a context string."""

def slh_dsa_keygen(name: str, seed: bytes) -> bytes:
    """Turn SK.seed, SK.prf and PK.seed into a private key, whose second half is the public key."""

def slh_dsa_sign(name: str, private_key: bytes, message: bytes, randomness: bytes | None) -> bytes:
    """Sign in pure mode with an empty context; deterministically if `randomness` is None."""

def hash_kernels() -> list[str]:
    """The kernels that this processor can run, the one in use first."""

@final
class StatefulKey:
    """A stateful key without its state: the caller supplies every index.

    Names are like "XMSS-SHA2_16_256", "XMSSMT-SHA2_20/2_256" and "HSS-SHA256_H10_W8_H5_W8".
    """

    @staticmethod
    def seed_size(name: str) -> int: ...
    def __new__(cls, name: str, seed: bytes) -> StatefulKey: ...
    @property
    def capacity(self) -> int: ...
    @property
    def public_key(self) -> bytes:
        """Known once `prepare` or `load_cache` has succeeded."""

    def prepare(self, index: int, progress: Progress | None = None) -> bool:
        """Build the trees that signing at `index` needs. True if the cache changed.

        They replace those of other indexes. Raises RuntimeError, and changes nothing, if the two
        computations of a subtree differ.
        """

    def export_cache(self) -> bytes:
        """The trees, versioned and authenticated under the seed. They hold no secret."""

    def load_cache(self, cache: bytes) -> None:
        """Raises ValueError, and changes nothing, unless this key exported these bytes."""

    def sign(self, index: int, message: bytes) -> bytes:
        """Raises ValueError if `index` is out of range or its trees are not the prepared ones."""

# For tests and benchmarks. The internal functions of FIPS 205 put no header before the message.

def _select_hash_kernel(name: str, /) -> None: ...
def _sha256_flat_out(blocks: int, /) -> None: ...
def _slh_dsa_sign_internal(
    name: str, private_key: bytes, message: bytes, randomness: bytes | None, /
) -> bytes: ...
def _slh_dsa_verify_internal(
    name: str, public_key: bytes, message: bytes, signature: bytes, /
) -> bool: ...
