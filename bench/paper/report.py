"""The results as Markdown, which reads well in a terminal too."""

import os
import platform
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from math import floor, log10
from pathlib import Path

from bench.paper import studies
from bench.paper.issuing import HOST, Measured
from bench.paper.studies import Chain, Costs
from hashroot import _core
from hashroot.pkix.certificate import Certificate

_KB = 1024
_PEM_FRAME = len("-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n")
_DER_PER_PEM = 48 / 65  # a line of 64 characters and its end hold 48 bytes
_LEVELS = ("Root", "Intermediate", "Leaf")


def sizes(measured: Mapping[Chain, Measured]) -> str:
    rows = []
    for chain, published in studies.SIZES.items():
        ours = measured[chain].certificates
        pairs = zip(ours, published, strict=True)
        cells = [f"{len(each.pem) / _KB:.2f} ({_figure(size)})" for each, size in pairs]
        rows.append([*chain[:2], *cells, " / ".join(str(len(each.der)) for each in ours)])
    table = _section(
        "First study: sizes",
        "Our certificates as PEM, in kB of 1,024 bytes, with the study's in brackets.",
        _table(("Root key", "Keys below", *_LEVELS, "Our DER, bytes"), rows, labels=2),
    )
    return f"{table}\n{_size_explanation(measured)}"


def _size_explanation(measured: Mapping[Chain, Measured]) -> str:
    levels = [
        [(measured[chain].certificates[level], kb[level]) for chain, kb in studies.SIZES.items()]
        for level in range(len(_LEVELS))
    ]

    def theirs(pairs: Iterable[tuple[Certificate, float]], unit: int) -> str:
        return _span((kb * unit - _PEM_FRAME) * _DER_PER_PEM - _payload(c) for c, kb in pairs)

    rows = [
        [name, _span(len(c.der) - _payload(c) for c, _ in pairs), theirs(pairs, _KB)]
        for name, pairs in zip(_LEVELS, levels, strict=True)
    ]
    return _section(
        "First study: why the sizes differ",
        "A certificate is a key, a signature and a remainder of names, dates and extensions. "
        "Taking our keys and signatures out of both sets of figures leaves these remainders:",
        _table(("Certificate", "Ours, DER bytes", "The study's"), rows),
        "The study's remainder is much the same for every algorithm, so its round-3 keys and "
        "signatures are about as large as the standard ones, and the differences lie in names and "
        "extensions. Our roots have short names and no addresses. Our intermediates add CRL and "
        f"issuer addresses and a policy, and our leaves an OCSP address, a purpose and {HOST}. "
        "Rounding to three digits moves the study's largest figures by up to 38 DER bytes. With "
        f"a kB of 1,000 bytes its roots' remainders would run from {theirs(levels[0], 1000)}, "
        "which is why we read it as 1,024. ECDSA and Falcon signatures vary by a few bytes.",
    )


def _payload(certificate: Certificate) -> int:
    return len(certificate.public_key.raw) + len(certificate.signed.signature)


def times(measured: Mapping[Chain, Measured], costs: Mapping[str, Costs], rounds: int) -> str:
    return f"{_first_study_times(measured, costs, rounds)}\n{_third_study_times(measured)}"


def _first_study_times(
    measured: Mapping[Chain, Measured], costs: Mapping[str, Costs], rounds: int
) -> str:
    algorithms = [
        [name, *map(_beside, ours, studies.COSTS.get(name, (None,) * len(ours)))]
        for name, ours in costs.items()
    ]
    chains = [
        [*chain[:2], *map(_figure, (each.issue_ms, each.signatures_ms, each.validation_ms))]
        for chain, each in measured.items()
        if chain in studies.SIZES
    ]
    return _section(
        "First study: times",
        f"Milliseconds, as medians of {rounds}, on {_machine()}. All are CPU time, summed over "
        "threads, except issuing. The study's figures are in brackets.",
        _table(("Algorithm", "Generate", "Sign", "Verify"), algorithms),
        "The study ran reference code on an EPYC server. Our core uses the processor's hash "
        "instructions where it has them. It keeps a whole XMSS tree, so signing does no tree work. "
        "Each SLH-DSA signature is computed twice as a guard against faults, and both are counted.",
        _table(("Root key", "Keys below", "Issue", "Signatures", "Validation"), chains, labels=2),
        "The column Issue is the elapsed time for one leaf: checking the CSR, linting, the "
        "signer's process and the commit to SQLite. XMSS also waits for its index to be recorded "
        "durably. "
        "The column Signatures is the time to check each signature below the root in turn. "
        "Validation is a whole call of `hashroot.verify` from PEM, without CRLs.",
    )


def _third_study_times(measured: Mapping[Chain, Measured]) -> str:
    rows = [
        [
            ", ".join(chain),
            _beside(measured[chain].signatures_ms, published),
            _figure(measured[chain].validation_ms),
        ]
        for chain, published in studies.THIRD_STUDY.items()
    ]
    return _section(
        "Third study: verification",
        _table(("Chain, root first", "Signatures", "Validation"), rows),
        f"The study's {studies.VERIFICATION_MS} ms is for a chain with two intermediates. The "
        "hardware, code and choice of parameter sets here are ours, so compare orders of "
        "magnitude. In the study one tree signs every key below the root, so the signatures can be "
        "checked in parallel. In X.509 each CA signs the next, and we check them in turn. "
        "Validation adds parsing and the rules of RFC 5280, in Python. XMSS^MT has a signature "
        "for each of its two layers. The last two rows are "
        "the chains of the preset `ml-dsa-xmssmt`.",
    )


def _machine() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()} with "
        f"the `{_core.hash_kernels()[0]}` hash kernel and Python {platform.python_version()}, "
        f"at a load average of {os.getloadavg()[0]:.1f}"
    )


def _figure(value: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{value:.{max(0, 2 - floor(log10(value)))}f}" if value > 0 else "0"


def _beside(ours: float, published: float | None) -> str:
    return _figure(ours) if published is None else f"{_figure(ours)} ({published:g})"


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return f"{ordered[0]:.0f} to {ordered[-1]:.0f}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are text, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    rule = [("-" if i < labels else ":").rjust(width, "-") for i, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i])
            for i, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (headings, rule, *rows)))


def _section(title: str, *blocks: str) -> str:
    filled = (
        block if block.startswith("|") else textwrap.fill(block, 100, break_on_hyphens=False)
        for block in blocks
    )
    return "\n\n".join((f"## {title}", *filled)) + "\n"
