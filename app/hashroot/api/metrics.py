"""Prometheus metrics. Counters add up over the web processes; gauges are read from the database."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from hashroot.authority import health
from hashroot.authority.context import Authority

# Set by `serve`, and read by the library when it is imported.
_SHARED = "PROMETHEUS_MULTIPROC_DIR" in os.environ
_OWN = CollectorRegistry()

ISSUED = Counter(
    "hashroot_certificates_issued",
    "Leaves issued over REST and ACME",
    ["issuer", "profile"],
    registry=_OWN,
)
REFUSED = Counter("hashroot_issuance_failures", "Leaves not issued", ["code"], registry=_OWN)
SHED = Counter("hashroot_requests_shed", "Requests refused because of overload", registry=_OWN)
REQUEST_SECONDS = Histogram(
    "hashroot_request_duration_seconds",
    "From the first byte of a request to the last of its answer",
    ["method", "route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
    registry=_OWN,
)


@dataclass(eq=False)
class _Gauges(Collector):
    authority: Authority

    def collect(self) -> Iterator[Metric]:
        families: dict[str, GaugeMetricFamily] = {}
        for reading in health.readings(self.authority):
            name = f"hashroot_{reading.gauge.name.lower()}"
            if name not in families:
                families[name] = GaugeMetricFamily(
                    name, reading.gauge.value, labels=[*reading.labels]
                )
            families[name].add_metric([*reading.labels.values()], reading.value)
        yield from families.values()


def render(authority: Authority) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Gauges(authority))
    if _SHARED:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_OWN)
    return generate_latest(registry)
