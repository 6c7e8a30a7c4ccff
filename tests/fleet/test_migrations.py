from datetime import timedelta

import pytest

from hashroot import clock
from hashroot.authority.fleet import census, progress
from hashroot.authority.hierarchy.migration import Wave, holder_of
from hashroot.crypto.lattice import ML_DSA_65
from hashroot.pkix import csr as requests
from hashroot.pkix.names import guess_name
from hashroot.pkix.reader import Kind, to_pem
from tests.fleet.conftest import Profile
from tests.support.console import signed_in, unique
from tests.support.material import make_csr


def test_shares_and_windows_are_spread_evenly():
    holders = [holder_of("acme:a", "server", [f"{n}.example"]) for n in range(20_000)]
    wave = Wave(share=25, at=clock.now(), within=timedelta(hours=10), last_id=0)
    windows = [wave.window(holder) for holder in holders if wave.selects(holder)]
    assert len(windows) == pytest.approx(5000, rel=0.05)
    assert max(window.ends_at for window in windows) <= wave.at + wave.within
    hours = [(window.starts_at - wave.at) // timedelta(hours=1) for window in windows]
    assert [hours.count(hour) for hour in range(9)] == pytest.approx([5000 / 9] * 9, rel=0.15)


def test_a_preview_changes_nothing_and_a_finish_changes_the_profile(server_on_each_database):
    server = server_on_each_database
    profile = Profile(server)
    names = [f"{n}.example.test" for n in range(3)]
    for name in names * 2:
        profile.issue(name)
    course = {"profile": profile.name, "source": "classic-root", "target": "xmss-root"}
    seen = server.post("migrations/preview", 200, **course, share="100%")
    assert (seen["counts"]["total"], seen["counts"]["obstacles"]) == (3, {"not_acme": 3})
    assert "stock TLS libraries cannot verify XMSS" in " ".join(seen["warnings"])
    assert profile.issue(names[0])["root"] == "classic-root"

    profile.start("classic-root", "xmss-root", share=100)
    first = profile.status(limit=2)["stuck"]
    rest = profile.status(cursor=first["next_cursor"])["stuck"]
    assert sorted(each["names"][0] for each in first["items"] + rest["items"]) == names
    assert profile.issue(names[0])["root"] == "xmss-root"
    assert "2 are stuck" in profile.step("finish", 409)["detail"]
    assert server.api.delete(f"/api/v1/profiles/{profile.name}").status_code == 409
    assert profile.step("finish", force=True)["counts"]["moved"] == 1
    assert profile.issue(names[1])["root"] == "xmss-root"
    assert server.get(f"profiles/{profile.name}")["defaults"]["classical"]["root"] == "xmss-root"
    assert profile.step("pause", 404)["code"] == "no_migration"


def test_whoever_the_new_chain_cannot_serve_renews_the_old_way(ca):
    narrow, profile = unique("narrow"), Profile(ca)
    ca.create_issuer(narrow, "ECDSA-P256", "classic-root", permitted_names=["inside.test"])
    profile.start("ecdsa", narrow, share=100)
    assert profile.issue("a.inside.test")["issuer"] == narrow
    assert profile.issue("a.outside.test")["issuer"] == "ecdsa"
    assert profile.status()["counts"]["obstacles"] == {"not_routed": 1}


def test_a_closed_rollback_leaves_the_profile_as_it_was(ca):
    profile = Profile(ca)
    before = ca.get(f"profiles/{profile.name}")
    profile.start("ecdsa", "ml-dsa", key_algorithm="ML-DSA-65", share=50)
    assert profile.start("ecdsa", "falcon", 409)["code"] == "migration_open"
    assert profile.step("widen", 422, share=20)["code"] == "share_smaller"
    assert profile.step("resume", 409)["code"] == "wrong_phase"
    assert "only 50%" in profile.step("finish", 409)["detail"]
    profile.step("rollback")
    assert profile.step("finish")["phase"] == "rolled_back"
    assert ca.get(f"profiles/{profile.name}") == before
    actions = [each["action"] for each in ca.get("audit", target=profile.name)["items"]]
    assert actions[:3] == ["migration.finish", "migration.rollback", "migration.start"]


@pytest.mark.parametrize(
    ("source", "target", "options", "says"),
    [
        ("ecdsa", "ecdsa", {}, "are the same"),
        ("falcon", "ml-dsa", {}, "sends no keys to falcon"),
        ("ml-dsa", "classic-root", {}, "cross-certify ml-dsa --parent classic-root"),
        ("ecdsa", "ml-dsa", {"root": "falcon"}, "falcon is not a root"),
        ("ecdsa", "ml-dsa", {"key_algorithm": "SLH-DSA-SHA2-128s"}, "cannot ask for"),
    ],
)
def test_a_course_that_leads_nowhere_is_refused(ca, source, target, options, says):
    assert says in Profile(ca).start(source, target, 422, **options)["detail"]


def test_the_console_previews_starts_and_shows_a_migration(ca):
    profile, admin = Profile(ca), signed_in(ca, "admin")
    profile.issue("stuck.example.test")
    form = {"profile": profile.name, "source": "ecdsa", "target": "ml-dsa", "share": "100"}
    assert "100% of" in admin.post("/console/migrations", **form).text
    ca.get(f"migrations/{profile.name}", 404)
    here = admin.post("/console/migrations", **form, confirmed="yes").headers["location"]
    page = admin.get(here).text
    assert "stuck.example.test" in page
    assert "not issued over ACME" in page
    assert admin.post(f"/console/migrations/{profile.name}/finish").status_code == 409
    admin.post(f"/console/migrations/{profile.name}/finish", force="on")
    assert profile.status()["phase"] == "finished"
    (stuck,) = profile.status()["stuck"]["items"]
    assert (stuck["names"], stuck["reason"]) == (["stuck.example.test"], "not_acme")
    assert "stuck.example.test" in admin.get(f"/console/migrations/{profile.name}").text
    assert profile.name in admin.get("/console/migrations").text


def test_a_new_holder_whose_key_has_no_new_route_is_not_counted(ca):
    profile = Profile(ca)
    profile.start("ecdsa", "falcon", share=100)
    csr = to_pem(requests.make_csr(ML_DSA_65.generate(), [guess_name("a.example.test")]), Kind.CSR)
    assert ca.issue(csr, profile=profile.name)["issuer"] == "ml-dsa"
    assert profile.step("finish")["counts"]["total"] == 0


def test_an_edit_of_the_profile_overrules_the_migration(ca):
    profile = Profile(ca)
    profile.start("ecdsa", "ml-dsa", key_algorithm="ML-DSA-65", share=100)
    body = ca.get(f"profiles/{profile.name}")

    def edit(**changes):
        ca.api.put(f"/api/v1/profiles/{profile.name}", json=body | changes).raise_for_status()

    edit(validity="30d")
    assert profile.issue("a.example.test")["issuer"] == "ml-dsa"
    edit(defaults={"ml-dsa": {"issuer": "ml-dsa"}})
    assert profile.issue("a.example.test", 422)["code"] == "key_not_allowed"
    edit(defaults={"classical": {"issuer": "falcon"}})
    assert profile.issue("b.example.test")["issuer"] == "falcon"
    profile.step("finish", force=True)
    finished = ca.get(f"profiles/{profile.name}")
    assert finished["defaults"] == {"classical": {"issuer": "falcon", "root": None}}
    assert finished["preferred_key_algorithm"] is None


def test_a_large_fleet_is_estimated_unless_asked_for_exactly(server_on_each_database, monkeypatch):
    server = server_on_each_database
    profile = Profile(server)
    requests = [{"csr": make_csr(f"{n}.example.test"), "profile": profile.name} for n in range(400)]
    server.post("certificates/batch", 200, requests=requests)
    profile.start("ecdsa", "ml-dsa", share=100)
    monkeypatch.setattr(progress, "SAMPLE", 200)
    monkeypatch.setattr(census, "read", lambda *_: None)  # as until the job has counted
    with server.installation.authority() as authority:
        rough = progress.of_profile(authority, profile.name).counts
        exact = progress.of_profile(authority, profile.name, exact=True).counts
    assert (rough.estimated, rough.stuck) == (True, pytest.approx(400, rel=0.3))
    assert (exact.estimated, exact.stuck) == (False, 400)


def test_a_holder_that_renewed_on_a_third_route_is_not_forgotten(ca):
    profile = Profile(ca, root=None)
    for name in ("a.test", "b.test"):
        profile.issue(name, root="classic-root")
    profile.start("classic-root", "slh-dsa-root", share=100)
    profile.issue("a.test")
    profile.step("pause")
    assert profile.issue("b.test")["root"] == "xmss-root"
    counts = profile.step("resume")["counts"]
    assert (counts["total"], counts["moved"], counts["obstacles"]) == (2, 1, {"not_routed": 1})
    assert profile.step("finish", 409)["code"] == "migration_incomplete"
    profile.issue("b.test", root="slh-dsa-root")
    assert profile.step("finish")["counts"]["moved"] == 2


def test_a_route_that_has_ended_is_not_written_into_the_profile(ca):
    target = ca.create_issuer(unique("doomed"), "ECDSA-P256", "classic-root")
    profile = Profile(ca)
    profile.start("ecdsa", target["name"], share=100)
    ca.post(f"certificates/{target['certificates'][0]['serial']}/revoke", 200)
    assert "cannot issue" in profile.step("finish", 409)["detail"]
    assert profile.issue("a.test")["issuer"] == "ecdsa"
    assert "cannot issue" in profile.step("finish", force=True)["warnings"][0]


def test_going_back_to_a_classical_root(ca):
    profile = Profile(ca, root="slh-dsa-root")
    assert "both source and target" in profile.start("slh-dsa-root", "classic-root", 422)["detail"]
    wide = {"profile": profile.name, "source": "slh-dsa-root", "target": "ecdsa"}
    warnings = ca.post("migrations/preview", 200, **wide, root="classic-root")["warnings"]
    assert "ml-dsa keys will get a chain that is not quantum-safe" in warnings
    started = profile.start("ecdsa", "ecdsa", root="classic-root", share=100)
    assert list(started["routes"]) == ["classical"]
    assert profile.issue("a.test")["root"] == "classic-root"
