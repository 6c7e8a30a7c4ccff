"""The fuzzers' targets under Hypothesis, so that CI holds the same properties."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.samples import SAMPLES
from tests.fuzz.targets import TARGETS
from tests.support.properties import seeded

EDITS = st.lists(st.tuples(st.integers(0, 9999), st.binary(max_size=3), st.booleans()), max_size=3)


@cache
def samples(name):
    return SAMPLES[name]()


@pytest.mark.parametrize("name", TARGETS)
@seeded
@given(st.integers(0, 99), EDITS)
def test_damaged_samples(name, choice, edits):
    data = bytearray(samples(name)[choice % len(samples(name))])
    for position, patch, overwrite in edits:
        at = position % (len(data) + 1)
        data[at : at + (len(patch) if overwrite else 1)] = patch
    TARGETS[name](bytes(data))
