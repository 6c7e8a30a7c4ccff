"""The planner's pages in Chromium."""

import pytest

from tests.console.desk import Desk
from tests.support.console import unique

CHAIN = ["SPHINCS+-128f", "Dilithium3", "ml-dsa-44"]


@pytest.mark.slow
def test_the_planner(server, browser):
    link = server.post("users", name=unique("planner"), role="auditor")["link"]
    desk = Desk(browser, server.url, link, "light")
    desk.open("Plan")
    desk.fill({"Algorithms": "ML-DSA-66 Ed448"})
    desk.press("Plan")
    desk.refused("did you mean")
    desk.fill({"Algorithms": " ".join(CHAIN)})
    desk.page.get_by_label("Mutual TLS").check()
    desk.press("Plan")
    planned = server.post("plan", 200, algorithms=CHAIN, mutual=True)
    desk.sees(f"{planned['handshake']['flights'][2]['bytes']:,} bytes")
    desk.sees("first congestion window")
    desk.look("plan")

    desk.open("Rank the chains that fit")
    desk.page.get_by_label("OpenSSL 3.6").check()
    desk.page.get_by_label("Staple an OCSP answer").check()
    desk.fill({"Budget for a handshake, bytes": "25000"})
    desk.press("Rank")
    desk.sees("budget, 25,000 bytes")
    desk.look("ranking")
    wanted = {"clients": ["openssl-3.6"], "max_bytes": 25_000, "stapling": True}
    best = server.post("plan/ranking", 200, **wanted)["chains"][0]
    budget, first = (desk.page.locator(f".bars {s}").first for s in (".budget", ".part-client"))
    end = sum(float(first.get_attribute(name).rstrip("%")) for name in ("x", "width"))
    share = end / float(budget.get_attribute("x1").rstrip("%"))
    assert share == pytest.approx(best["handshake"]["bytes"] / 25_000, abs=0.001)
    desk.open(" → ".join(best["algorithms"]))
    desk.sees(f"{best['handshake']['bytes']:,}")
    assert desk.complaints == []
