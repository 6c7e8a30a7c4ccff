"""Bytes on a link that loses nothing: TCP's slow start, and IKEv2's fragments."""

import math
from collections.abc import Sequence

from hashroot.models.planning import Ike, Scenario

_TCP_AND_IP = 40
# IP, UDP, the marker that NAT traversal adds, and the IKE header. Then the Encrypted Fragment
# payload's header, and AES-GCM's IV, padding length and tag.
_IKE_FRAMING = 20 + 8 + 4 + 28 + 8 + 8 + 1 + 16
_IKE_CERTIFICATE_HEADER = 5
# Typical of the identity, the certificate request, one proposal, the traffic selectors and
# AUTH's own header.
_IKE_OTHER_PAYLOADS = 200


def segments(size: int, link: Scenario) -> int:
    return math.ceil(size / link.mss)


def extra_round_trips(size: int, link: Scenario) -> int:
    """The window doubles in each round trip, so n of them carry 2^n - 1 first windows."""
    return math.ceil(segments(size, link) / link.window).bit_length() - 1


def transit_ms(size: int, link: Scenario) -> float:
    """Until a flight's last byte arrives. Each acknowledgement lets two more segments go.

    On a slow link the first is back before the window has been sent, and the sender never waits.
    """
    sent_at: list[float] = []
    now = 0.0
    for number, offset in enumerate(range(0, size, link.mss)):
        if number >= link.window:
            now = max(now, sent_at[(number - link.window) // 2] + link.rtt_ms)
        now += 8 * (min(link.mss, size - offset) + _TCP_AND_IP) / (1000 * link.bandwidth_mbps)
        sent_at.append(now)
    return now + link.rtt_ms / 2


def packet_size(link: Scenario) -> int:
    return link.mss + _TCP_AND_IP


def ike_auth(certificates: Sequence[int], signature: int, link: Scenario) -> Ike:
    size = sum(_IKE_CERTIFICATE_HEADER + each for each in certificates)
    size += signature + _IKE_OTHER_PAYLOADS
    return Ike(auth_bytes=size, fragments=math.ceil(size / (packet_size(link) - _IKE_FRAMING)))
