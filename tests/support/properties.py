"""Hypothesis as CI runs it: the same examples every time, and no clock."""

from hypothesis import HealthCheck, settings

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
