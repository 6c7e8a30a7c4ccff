import json
import stat
import threading
from datetime import timedelta
from itertools import count
from pathlib import Path

from hashroot import clock
from hashroot.client.acme import orders
from hashroot.client.acme.server import Server
from hashroot.client.enrollment import rounds
from hashroot.client.enrollment.folder import Folder
from hashroot.crypto import jose
from hashroot.errors import ThrottledError, UnavailableError
from tests.support.material import flip_bit, parse, to_der, to_pem


class Died(BaseException):
    """Stands for a kill: nothing in the client catches it."""


def raising(error, part=""):
    def tamper(url, jws):
        if part in url:
            raise error
        return jws

    return tamper


def record_replaces(wire):
    sent = []

    def tamper(url, jws):
        if url.endswith("new-order"):
            sent.append("replaces" in json.loads(jose.decode(jws["payload"])))
        return jws

    wire.tamper = tamper
    return sent


def test_follows_the_window_and_asks_no_sooner_than_told(host, wire, travel):
    first, before = host.enroll(), host.served()
    planned = host.renew()["renew_at"]
    why = "https://status.example.test/1"
    start = clock.format_time(clock.now() + timedelta(hours=3))
    pulled = host.ca.post(
        "acme/renewals", 200, serials=[first["serial"]], start=start, explanation_url=why
    )
    travel(minutes=59)
    assert host.renew()["renew_at"] == planned
    assert wire.count("renewal-info") == 1
    travel(minutes=2)
    moved = host.renew()
    assert pulled["start"] <= moved["renew_at"] <= pulled["end"]
    assert moved["explanation_url"] == why
    travel(moved["renew_at"], seconds=-1)
    assert host.renew() == moved
    assert wire.count("renewal-info") == 3

    sent = record_replaces(wire)
    travel(moved["renew_at"], seconds=1)
    assert host.renew()["status"] == "renewed"
    assert sent == [True]
    assert not set(before) & set(host.served())


def test_without_a_window_renews_with_a_third_of_the_life_left(host, wire, travel):
    host.enroll()
    leaf = parse(host.served()[1])
    born, life = leaf.not_valid_before_utc, leaf.not_valid_after_utc - leaf.not_valid_before_utc
    wire.tamper = raising(UnavailableError("unreachable", "down"), "renewal-info")
    travel(clock.format_time(born + life * 0.61))
    assert host.renew()["status"] == "current"
    assert "no news of the renewal window" in host.stderr
    travel(clock.format_time(born + life * 0.71))
    assert host.renew()["status"] == "renewed"


def test_backs_off_across_runs_and_leaves_the_files_alone(host, wire, travel):
    serial, before = host.enroll()["serial"], host.served()
    host.ca.post(f"certificates/{serial}/revoke", 200)
    wire.tamper = raising(UnavailableError("server_internal", "down"), "finalize")
    travel()
    for attempt, seconds in enumerate((60, 120, 240), 1):
        failed = host.renew(status=1)
        wait = (clock.parse_time(failed["renew_at"]) - clock.now()).total_seconds()
        assert seconds * 0.75 - 1 <= wait <= seconds
        assert host.renew(status=1) == failed | {"status": "waiting"}
        assert wire.count("finalize") == 1 + attempt
        travel(failed["renew_at"], seconds=1)
    later = clock.now() + timedelta(hours=2)
    wire.tamper = raising(ThrottledError("rate_limited", "wait", retry_at=later), "new-order")
    assert host.renew(status=1)["renew_at"] == clock.format_time(later)
    assert host.served() == before

    # The first abandoned order still holds its claim to replace the certificate.
    sent = record_replaces(wire)
    travel(hours=2)
    assert host.renew()["status"] == "renewed"
    assert sent == [True, False]


def test_a_refused_nonce_is_retried_but_not_for_ever(host, wire, monkeypatch):
    host.enroll()
    take, calls = Server._take_nonce, count()
    monkeypatch.setattr(Server, "_take_nonce", lambda s: take(s) if next(calls) % 2 else "stale")
    assert host.renew("--force")["status"] == "renewed"
    assert wire.count("finalize") == 3
    monkeypatch.setattr(Server, "_take_nonce", lambda _: "stale")
    assert host.renew("--force", status=1)["error"]["code"] == "bad_nonce"


def test_refuses_a_certificate_that_is_not_what_it_ordered(host, monkeypatch):
    host.enroll()
    before, chains = host.served(), orders.chains
    stranger = host.ca.root_pem("classic-root")
    damages = {
        "another key": lambda _leaf, _rest: before[2],
        "without its issuer": lambda leaf, _rest: leaf,
        "is another's": lambda leaf, _rest: leaf + stranger,
        "signature": lambda leaf, rest: to_pem(flip_bit(to_der(leaf), -100)) + rest,
        "unusable": lambda _leaf, _rest: "<html>",
    }
    for complaint, damage in damages.items():

        def damaged(*arguments, damage=damage):
            url, content = next(chains(*arguments))
            leaf, rest = content.decode().split("\n\n")
            return [(url, damage(leaf + "\n", rest).encode())]

        monkeypatch.setattr(orders, "chains", damaged)
        assert complaint in host.renew("--force", status=1)["error"]["detail"]
        assert host.served() == before


def test_death_at_any_rename_leaves_a_matching_pair_that_gets_reloaded(host, tmp_path, monkeypatch):
    loaded, replace = tmp_path / "loaded", Path.replace
    host.enroll("--reload-hook", f'cp "$HASHROOT_CERT_DIR/cert.pem" {loaded}')
    swapped = []
    for last in count():
        before, renames = host.served(), count()

        def dying(source, target, last=last, renames=renames):
            replace(source, target)
            if next(renames) == last:
                raise Died

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)
            try:
                host.renew("--force")
                break
            except Died:
                pass
        swapped.append(host.served() != before)
        assert Folder(host.out).certificate()
        assert host.renew()["status"] == "current"
        assert loaded.read_text() == host.served()[1]
    assert set(swapped) == {False, True}
    assert len(list((host.out / "versions").iterdir())) == 2


def test_a_failed_hook_runs_again_until_it_works(host, tmp_path):
    hook = f'echo "noise$HASHROOT_EAB_KEY."; test -e {tmp_path}/ready'
    made = host.enroll("--reload-hook", hook, status=1)
    assert (made["status"], made["error"]["code"]) == ("enrolled", "hook_failed")
    assert "noise." in host.stderr
    assert host.renew(status=1)["error"]["code"] == "hook_failed"
    (tmp_path / "ready").touch()
    assert [host.renew()["reloaded"] for _ in range(2)] == [True, False]


def test_damaged_files_are_replaced_and_the_key_keeps_its_mode(host):
    host.enroll()
    (host.out / "key.pem").chmod(0o640)
    (host.out / "fullchain.pem").write_text("")
    assert host.renew()["status"] == "renewed"
    assert stat.S_IMODE((host.out / "key.pem").stat().st_mode) == 0o640


def test_one_bad_directory_does_not_stop_the_others(host):
    parent = host.out.parent
    for name in ("a", "b", "c"):
        host.enroll(out=parent / name)

    def renew_all(status):
        results = host.run("renew", parent, "--force", status=status)["results"]
        return [each["error"]["code"] if each["error"] else each["status"] for each in results]

    with Folder(parent / "a").locked():
        assert renew_all(1) == ["locked", "renewed", "renewed"]
    state = parent / "a/enrollment.json"
    state.write_text(state.read_text().replace('"version": 1', '"version": 2'))
    (parent / "b").chmod(0o777)
    assert renew_all(2) == ["newer_format", "unsafe_directory", "renewed"]
    state.write_text("[]")
    (parent / "b").chmod(0o755)
    assert renew_all(2) == ["damaged_state", "renewed", "renewed"]
    assert host.renew(status=2)["status"] == "unreadable"


def test_the_daemon_sleeps_until_it_is_due_and_reports_only_news(host, travel):
    serial = host.enroll()["serial"]
    start = clock.format_time(clock.now() + timedelta(minutes=25))
    host.ca.post("acme/renewals", 200, serials=[serial], start=start, within="1s")
    naps = []

    class Stop(threading.Event):
        def wait(self, seconds):
            naps.append(seconds)
            travel(seconds=seconds + 1)
            if len(naps) == 4:
                self.set()

    assert [each.status for each in rounds.until(Stop(), [host.out])] == ["current", "renewed"]
    assert naps[:2] == [600, 600]
    assert naps[2] < 301
