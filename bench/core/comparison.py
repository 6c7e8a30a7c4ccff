"""One parameter set in every library that has it: keys, then signatures, then their checks."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from bench.core.libraries import Key, Library
from bench.core.libraries.hashroot import Core, Guarded
from bench.core.race import Entry, Race, Seconds
from hashroot.crypto.algorithms import by_name
from hashroot.crypto.stateful import StatefulAlgorithm

MESSAGE_BYTES = 500
# A signature's cost depends on its index where a library walks the tree, so take nearly all.
STATEFUL_SIGNATURES = 1000
_SAMPLES_OF_EACH_KEY = 4


class Result(NamedTuple):
    """The times of one kind of work. Peers go by their titles."""

    work: str
    one_thread: Seconds
    all_cores: Seconds | None
    peers: dict[str, Seconds]


class _Signed(NamedTuple):
    """A sample for every library to verify."""

    public_key: bytes
    message: bytes
    signature: bytes


@dataclass
class _Contender:
    """A library, and what it has made so far."""

    library: Library
    name: str
    on_all_cores: bool = False
    keys: list[Key] = field(default_factory=list)
    samples: list[_Signed] = field(default_factory=list)

    def generate(self) -> None:
        self.keys.append(self.library.generate(self.name))

    def sign(self, messages: list[bytes]) -> None:
        key, stride = self.keys.pop(), max(len(messages) // _SAMPLES_OF_EACH_KEY, 1)
        for number, message in enumerate(messages):
            signature = key.sign(message)
            if number % stride == 0:
                self.samples.append(_Signed(key.public_key, message, signature))


def compare(race: Race, name: str, libraries: Sequence[Library]) -> Iterator[Result]:
    ours = [_Contender(Core(), name), _Contender(Core(), name, on_all_cores=True)]
    peers = [_Contender(each, name) for each in libraries if each.has(name)]
    titles = [each.library.title for each in peers]

    alone, together, *theirs = race.run([Entry(x.generate, x.on_all_cores) for x in ours + peers])
    yield Result("Key generation", alone, together, dict(zip(titles, theirs, strict=True)))

    guarded = [_Contender(Guarded(), name), _Contender(Guarded(), name, on_all_cores=True)]
    if by_name(name).stateful:  # whose signatures start no threads
        del ours[1], guarded[1]
    for each in guarded * race.rounds:
        each.generate()
    signers = ours + guarded + peers
    times = iter(_signing(race, signers, _signatures_for_each_key(name)))
    bare, checked = [next(times) for _ in ours], [next(times) for _ in guarded]
    signing = dict(zip(titles, times, strict=True))
    for work, (alone, *rest) in (("Signing", bare), ("Signing, guarded", checked)):
        yield Result(work, alone, rest[0] if rest else None, signing)

    samples = [sample for each in signers for sample in each.samples]
    checks = [_checking(each.library, name, samples) for each in (ours[0], *peers)]
    alone, *theirs = _each_of(len(samples), race.run(checks))
    yield Result("Verification", alone, None, dict(zip(titles, theirs, strict=True)))


def _signatures_for_each_key(name: str) -> int:
    if isinstance(algorithm := by_name(name), StatefulAlgorithm):
        return min(STATEFUL_SIGNATURES, algorithm.capacity - 1)
    return 8 if name.endswith("f") else 1


def _signing(race: Race, signers: list[_Contender], count: int) -> list[Seconds]:
    messages = [secrets.token_bytes(MESSAGE_BYTES) for _ in range(count)]
    entries = [Entry(partial(each.sign, messages), each.on_all_cores) for each in signers]
    return _each_of(count, race.run(entries, repeating=False))


def _checking(library: Library, name: str, samples: list[_Signed]) -> Entry:
    """Every library checks the same signatures, which all of them had a share in making."""
    checks = [(library.verifier(name, x.public_key), x.message, x.signature) for x in samples]
    if any(is_valid(message[::-1], signature) for is_valid, message, signature in checks):
        raise RuntimeError(f"{library.title} accepts a {name} signature on another message")

    def check_all() -> None:
        if not all(is_valid(message, signature) for is_valid, message, signature in checks):
            raise RuntimeError(f"{library.title} rejects a {name} signature")

    return Entry(check_all)


def _each_of(count: int, times: list[Seconds]) -> list[Seconds]:
    return [[total / count for total in rounds] for rounds in times]
