"""What the studies report, with each algorithm under the name of its standard successor."""

from typing import NamedTuple

Chain = tuple[str, ...]
"""One algorithm for each certificate, root first."""

ECDSA, ML_DSA, FALCON = "ECDSA-P256", "ML-DSA-44", "Falcon-512"
XMSS, FAST, SMALL = "XMSS-SHA2_10_256", "SLH-DSA-SHA2-128f", "SLH-DSA-SHA2-128s"


class Costs(NamedTuple):
    """In milliseconds."""

    generate: float
    sign: float
    verify: float


# The first study: Paul, Kuzovkova, Lahr and Niederhagen. Each certificate's size, in its "kB".
SIZES: dict[Chain, tuple[float, ...]] = {
    (ECDSA, ECDSA, ECDSA): (0.775, 0.803, 0.764),
    (ML_DSA, ML_DSA, ML_DSA): (5.59, 5.62, 5.58),
    (FALCON, FALCON, FALCON): (2.71, 2.74, 2.69),
    (XMSS, XMSS, XMSS): (4.04, 4.07, 4.03),
    (FAST, FAST, FAST): (23.3, 23.3, 23.3),
    (SMALL, SMALL, SMALL): (11.1, 11.1, 11.1),
    (XMSS, ECDSA, ECDSA): (4.04, 4.09, 0.760),
    (XMSS, ML_DSA, ML_DSA): (4.04, 5.72, 5.58),
    (XMSS, FALCON, FALCON): (4.04, 5.17, 2.68),
    (FAST, ECDSA, ECDSA): (23.3, 23.4, 0.764),
    (FAST, ML_DSA, ML_DSA): (23.3, 25.0, 5.58),
    (FAST, FALCON, FALCON): (23.3, 24.5, 2.70),
    (SMALL, ECDSA, ECDSA): (11.1, 11.2, 0.760),
    (SMALL, ML_DSA, ML_DSA): (11.1, 12.8, 5.58),
    (SMALL, FALCON, FALCON): (11.1, 12.3, 2.70),
}
COSTS = {
    XMSS: Costs(1870, 8.26, 1.03),
    FAST: Costs(1.47, 36.4, 2.05),
    SMALL: Costs(93.6, 710, 0.678),
}

# The third study: Marzougui and Seifert, for a chain with two intermediates.
VERIFICATION_MS = 1.9
_LATTICE, _XMSSMT = "ML-DSA-65", "XMSSMT-SHA2_20/2_256"
THIRD_STUDY: dict[Chain, float | None] = {
    (_LATTICE, XMSS, _LATTICE, _LATTICE): VERIFICATION_MS,
    (_LATTICE, _XMSSMT, _LATTICE, _LATTICE): VERIFICATION_MS,
    (_LATTICE, _XMSSMT, _LATTICE): None,
}
