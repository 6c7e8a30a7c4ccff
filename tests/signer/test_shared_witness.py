"""Several signers, each with its own key directory, on one key through a real etcd."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hashroot.authority.keys import tripwire
from hashroot.doctor import witnesses as doctor_witnesses
from hashroot.errors import HashrootError, UnavailableError
from hashroot.signer import counter
from hashroot.signer.messages import Purpose
from hashroot.signer.witnesses import Witnesses, etcd_gateway
from hashroot.signer.witnesses.directory import DirectoryWitness
from hashroot.signer.witnesses.etcd import parse
from hashroot.signer.witnesses.etcd_gateway import Gateway
from hashroot.store import ledger
from hashroot.store.database import Database
from tests.support.etcd import Etcd
from tests.support.installation import wait_for
from tests.support.signing import refusal

_RENAMING = DirectoryWitness, "_compare"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(etcd_gateway, "_REST_SECONDS", 0)
    monkeypatch.setattr(counter, "_SWAP_SECONDS", 0.2)


def share(bench, etcd):
    bench.create(paced=True)
    assert bench.sign() == [0]
    bench.signer.set_extra_witness(etcd.url(), wanted=True)
    return bench, bench.copy()


@pytest.fixture
def nodes(bench, etcd):
    return share(bench, etcd)


def after_next_swap(monkeypatch, action):
    swap = Gateway.swap

    def once(*arguments):
        monkeypatch.setattr(Gateway, "swap", swap)
        swapped = swap(*arguments)
        action()
        return swapped

    monkeypatch.setattr(Gateway, "swap", once)


def test_racing_nodes_use_every_index_once(bench_on_each_database, etcd, monkeypatch):
    monkeypatch.setattr(counter, "_SWAP_SECONDS", 60)
    a, b = share(bench_on_each_database, etcd)
    everyone = [a, b, a.copy()] * 20
    with ThreadPoolExecutor(6) as pool:
        used = [index for batch in pool.map(lambda node: node.sign(2), everyone) for index in batch]
    assert sorted(used) == list(range(1, 121))


def test_a_database_behind_it_freezes_every_node_until_one_command(nodes):
    a, b = nodes
    assert a.sign(5) == [1, 2, 3, 4, 5]
    a.roll_database_back(1)
    assert "has lost certificates and revocations" in refusal(b.sign, code="key_frozen")
    refusal(a.sign, code="key_frozen")

    assert b.recover(trust_witness=True).target == 6
    assert (a.sign(), b.sign()) == ([6], [7])
    with a.database.read() as connection:
        (gap,) = ledger.skipped(connection, a.key.key_id)
    assert (gap.start, gap.stop) == (1, 6)


def test_a_reservation_on_the_new_primary_does_not_hide_what_was_lost(nodes):
    a, b = nodes
    a.sign()
    a.roll_database_back(1)
    with a.database.write() as connection:  # by a node that had read etcd before that signature
        entry = ledger.Entry(1, b"another", "certificate", "1", a.key.budget.starts)
        assert ledger.reserve(connection, a.state, [entry])
    assert "its ledger lacks what index 1" in refusal(b.sign, code="key_frozen")
    assert not a.state.compromised


def test_a_signature_whose_reservation_was_lost_is_withheld(nodes, monkeypatch):
    a, b = nodes
    after_next_swap(monkeypatch, lambda: a.roll_database_back(1))
    refusal(a.sign, code="database_went_back")
    refusal(b.sign, code="key_frozen")


def test_keys_wait_for_an_etcd_that_is_down_and_go_on_by_themselves(nodes, etcd):
    a, b = nodes
    etcd.kill()
    assert "go on by themselves" in refusal(a.sign, code="witness_unreachable")
    assert a.signer.key_faults()[a.key.key_id].code == "witness_unreachable"
    assert a.signer.export_keys([a.key.key_id], []).next_indexes == {a.key.key_id: 1}
    etcd.start()
    assert (a.sign(), b.sign()) == ([1], [2])
    assert a.signer.key_faults() == {a.key.key_id: None}


def test_any_one_member_may_die(bench, tmp_path):
    with Etcd(tmp_path / "etcd", members=3) as etcd:
        a, _ = share(bench, etcd)
        used = []

        def one_down():
            """A live member may refuse a read until it has heard of the new leader."""
            found = list(doctor_witnesses._members(Witnesses(a.settings), etcd.url()))
            return len(found) == 1 and found[0]

        for member in range(3):
            etcd.kill(member)
            while len(used) <= member:  # the others may have to elect a leader first
                try:
                    used += a.sign()
                except UnavailableError:
                    continue
            assert str(etcd.ports[member]) in wait_for(one_down).detail
            etcd.start()
    assert used == sorted(set(used))
    assert a.state.frozen_reason is None


@pytest.mark.parametrize(
    ("restored", "token", "why"),
    [
        (False, None, "is missing"),
        (True, None, "went back in time: it stands at 1, but the key had reached 4"),
        (True, "second", "is from another etcd cluster"),
    ],
    ids=["empty", "restored", "another cluster"],
)
def test_an_etcd_that_lost_its_record_freezes_the_key(nodes, etcd, restored, token, why):
    a, b = nodes
    snapshot = etcd.snapshot()
    a.sign(3)
    etcd.restore(snapshot if restored else None, token)
    assert why in refusal(b.sign, code="key_frozen")  # which saw none of those signatures
    refusal(a.sign, code="key_frozen")
    b.recover(trust_witness=True)
    assert (a.sign(), b.sign()) == ([4], [5])


def test_a_node_exposes_etcd_and_the_database_going_back_together(nodes, etcd):
    a, b = nodes
    snapshot = etcd.snapshot()
    a.sign(3)
    b.signer.examine_keys()
    etcd.restore(snapshot)
    a.roll_database_back(1)
    b.restart()
    assert "had reached 4" in refusal(b.sign, code="key_frozen")


def test_a_swap_whose_answer_was_lost_spends_its_indexes(nodes, monkeypatch):
    a, b = nodes

    def lose_answer():
        raise UnavailableError("witness_unreachable", "timed out")

    after_next_swap(monkeypatch, lose_answer)
    refusal(a.sign, 2, code="witness_unreachable")
    assert (b.sign(), a.sign()) == ([3], [4])


def test_a_node_that_stalls_before_its_swap_loses_its_indexes(nodes, monkeypatch):
    a, b = nodes
    swap, overtaking = Gateway.swap, []

    def late(*arguments):
        monkeypatch.setattr(Gateway, "swap", swap)
        overtaking.extend(b.sign())
        return swap(*arguments)

    monkeypatch.setattr(Gateway, "swap", late)
    assert (a.sign(2), overtaking) == ([4, 5], [3])


def test_an_etcd_that_takes_no_writes_costs_one_reservation(bench, tmp_path):
    with Etcd(tmp_path / "etcd", options=["--quota-backend-bytes", 1_000_000]) as etcd:
        a, b = share(bench, etcd)
        with pytest.raises(Exception, match="429"):  # noqa: PT012
            for number in range(20):
                etcd.call("kv/put", key=b"%d" % number, value=bytes(200_000))
        for node in (a, b, a, b):
            assert "space exceeded" in refusal(node.sign, code="witness_refuses")
        assert a.state.next_index == 2


@pytest.mark.parametrize("compromised", [False, True])
def test_a_freeze_is_shared_and_outlasts_the_database(nodes, compromised):
    a, b = nodes
    with a.database.write() as connection:
        ledger.change(connection, a.key.key_id, frozen_reason="by hand", compromised=compromised)
    a.signer.examine_keys()
    with a.database.write() as connection:
        ledger.change(connection, a.key.key_id, frozen_reason=None, compromised=False)
    assert "by hand" in refusal(b.sign, code="key_frozen")
    if compromised:
        refusal(b.recover, trust_witness=True, code="key_compromised")
    else:
        b.recover(trust_witness=True)
        assert a.sign() == [1]  # though its own witness still says frozen


def test_a_node_that_looks_during_a_recovery_does_not_undo_it(nodes, monkeypatch):
    a, b = nodes
    a.sign(2)
    a.roll_database_back(1)
    refusal(a.sign, code="key_frozen")
    after_next_swap(monkeypatch, lambda: refusal(b.sign, code="key_frozen"))
    a.recover(trust_witness=True)
    assert (b.sign(), a.sign()) == ([3], [4])


def test_a_node_needs_no_witness_of_its_own(nodes):
    a, b = nodes
    b.witness.unlink()
    assert (b.sign(), a.sign()) == ([1], [2])
    b.signer.examine_keys()
    assert json.loads(b.witness.read_text())["next_index"] == 3


def test_a_database_from_before_it_was_added_does_not_drop_it(bench, etcd):
    bench.create()
    before = bench.state
    bench.signer.set_extra_witness(etcd.url(), wanted=True)
    with bench.database.write() as connection:
        connection.exec_driver_sql("DELETE FROM witness_directories")
        ledger.change(connection, **vars(before))
    refusal(bench.sign, code="key_frozen")
    bench.recover(trust_witness=True)
    bench.create()
    assert bench.state.shared_witness == etcd.url()


def test_a_copy_that_was_not_the_home_signs_once_the_home_has_handed_over(bench, etcd):
    bench.create()
    other = bench.copy()
    refusal(other.sign, code="not_home")
    other.signer.set_extra_witness(etcd.url(), wanted=True)
    refusal(other.sign, code="not_home")
    assert (bench.sign(), other.sign()) == ([0], [1])


def test_removing_it_leaves_one_home(nodes, etcd):
    a, b = nodes
    assert a.sign(2) == [1, 2]
    shared = a.state
    b.signer.set_extra_witness(etcd.url(), wanted=False)
    assert b.sign() == [3]
    refusal(a.sign, code="not_home")

    b.signer.set_extra_witness(etcd.url(), wanted=True)
    assert (a.sign(), b.sign()) == ([4], [5])
    assert a.state.epoch == shared.epoch + 2


def test_a_node_whose_database_lost_the_removal_stops(nodes, etcd):
    a, b = nodes
    shared = a.state
    b.signer.set_extra_witness(etcd.url(), wanted=False)
    with a.database.write() as connection:
        ledger.change(connection, **vars(shared))
    refusal(a.sign, code="key_frozen")


def test_removing_it_while_it_is_down_needs_a_recovery(nodes, etcd):
    a, _ = nodes
    etcd.kill()
    a.signer.set_extra_witness(etcd.url(), wanted=False)
    assert "while it could not be read" in refusal(a.sign, code="key_frozen")
    a.recover(index=10)
    assert a.sign(purpose=Purpose.CRL) == [10]


def test_its_members_can_change_but_not_its_records(nodes, etcd, tmp_path):
    a, b = nodes
    refusal(a.signer.set_extra_witness, etcd.url("other"), True, code="witness_shared")
    refusal(a.signer.set_extra_witness, str(tmp_path), True, code="witness_shared")
    refusal(a.signer.set_extra_witness, etcd.url("other"), False, code="unknown_witness")
    renamed = etcd.url().replace("127.0.0.1", "localhost")
    a.signer.set_extra_witness(renamed, wanted=True)
    assert b.sign() == [1]
    assert b.signer.witnesses(b.key.key_id)[-1].path.startswith(renamed)


def test_one_that_does_not_answer_is_not_added(bench, etcd):
    bench.create()
    etcd.kill()
    said = refusal(bench.signer.set_extra_witness, etcd.url(), True, code="witness_unreachable")
    assert "it was not added" in said
    assert bench.sign() == [0]


def test_a_url_is_the_same_however_it_is_written():
    assert parse(" ETCDS://B:2379, [::1]:1,b:2379/a/b/\n") == (
        "etcds",
        ["[::1]:1", "b:2379"],
        "a/b",
    )


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://a:1/p", "begins with"),
        ("etcd://a/p", "HOST:PORT"),
        ("etcd://a:65536/p", "HOST:PORT"),
        ("etcd://a:1,/p", "HOST:PORT"),
        ("etcd://a:1", "prefix"),
        ("etcd://a:1/p?x=1", "prefix"),
        ("etcd://root:hunter2@a:1/p", "no credentials"),
        (f"etcd://{','.join(f'a:{n}' for n in range(1, 11))}/p", "at most 9"),
    ],
)
def test_a_bad_url_names_its_fault(url, cause):
    with pytest.raises(HashrootError, match=cause) as caught:
        parse(url)
    assert "hunter2" not in caught.value.detail


def test_a_lost_reservation_that_was_never_granted_needs_no_second_recovery(nodes, monkeypatch):
    a, b = nodes

    def unreachable(*_):
        raise UnavailableError("witness_unreachable", "timed out")

    assert b.sign() == [1]
    with monkeypatch.context() as patched:
        patched.setattr(Gateway, "swap", unreachable)
        refusal(a.sign, 5, code="witness_unreachable")
    a.roll_database_back(1)
    refusal(b.sign, code="key_frozen")
    b.recover(trust_witness=True)
    assert (b.sign(), a.sign()) == ([2], [3])


def on_a_standby(node, path):
    """Returns a function that moves a node to the database as it is now."""
    with closing(sqlite3.connect(node.database.file)) as old, closing(sqlite3.connect(path)) as new:
        old.backup(new)

    def fail_over(which):
        which.database = Database.at(path)
        which.restart()

    return fail_over


@pytest.mark.parametrize("dies_at", ["local witness", "swap", "commit"])
def test_a_home_that_dies_as_it_hands_over_never_signs_beside_the_others(
    bench, etcd, tmp_path, monkeypatch, dies_at
):
    bench.create(paced=True)
    assert bench.sign() == [0]
    other, fail_over = bench.copy(), on_a_standby(bench, tmp_path / "standby.db")
    with bench.database.write() as connection:
        ledger.set_extra_witness(connection, etcd.url(), wanted=True)

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as dying, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        if dies_at == "commit":
            after_next_swap(dying, die)
        else:
            dying.setattr(*{"swap": (Gateway, "swap")}.get(dies_at, _RENAMING), die)
        bench.signer.examine_keys()
    refusal(other.sign, code="not_home")
    fail_over(bench)
    if dies_at != "local witness":
        refusal(bench.sign, code="key_frozen")
        bench.recover(trust_witness=True)
    assert bench.sign() == [1]


def test_a_compromise_that_only_it_knows_of_counts_when_it_is_added_again(nodes, etcd, tmp_path):
    a, b = nodes
    fail_over = on_a_standby(a, tmp_path / "standby.db")
    with a.database.write() as connection:
        ledger.change(connection, a.key.key_id, frozen_reason="signed twice", compromised=True)
    a.signer.examine_keys()
    fail_over(b)
    etcd.kill()
    b.signer.set_extra_witness(etcd.url(), wanted=False)
    b.recover(index=10)
    etcd.start()
    b.signer.set_extra_witness(etcd.url(), wanted=True)
    assert "signed twice" in refusal(b.sign, code="key_frozen")
    assert b.state.compromised


def test_a_reservation_that_lost_the_swap_is_no_second_signature(nodes, tmp_path, monkeypatch):
    a, b = nodes
    on_a_standby(a, tmp_path / "standby.db")(b)  # two primaries
    swap, body, signatures = Gateway.swap, a.certificate_body(), []

    def overtaken(*arguments):
        monkeypatch.setattr(Gateway, "swap", swap)
        signatures.extend(a.signer.sign(a.key.key_id, Purpose.CERTIFICATE, [body]))
        return swap(*arguments)

    monkeypatch.setattr(Gateway, "swap", overtaken)
    refusal(b.sign, code="key_frozen")
    b.recover(trust_witness=True)
    key = SimpleNamespace(key_id=b.key.key_id, name="test", public_key=b.public_key)
    winner = tripwire.sighting_of(key, body, signatures[0])
    tripwire.check(b, [winner])
    assert b.sign() == [2]

    with b.database.read() as connection:
        loser = ledger.entries_at(connection, key.key_id, [1])[1]
    tripwire.check(b, [replace(winner, digest=loser.digest)])  # if it had signed after all
    assert b.state.compromised


def test_a_destroyed_key_does_not_tie_the_ca_to_it(bench, etcd):
    bench.create()
    destroyed = bench.key.key_id
    bench.create()
    bench.signer.set_extra_witness(etcd.url(), wanted=True)
    bench.signer.destroy_key(destroyed)
    bench.signer.set_extra_witness(etcd.url(), wanted=False)
    bench.signer.set_extra_witness(etcd.url("new"), wanted=True)
    assert bench.copy().sign() == [0]


def test_it_is_not_trusted_once_the_key_has_left_it(nodes, etcd, tmp_path):
    a, b = nodes
    fail_over = on_a_standby(a, tmp_path / "standby.db")
    b.signer.set_extra_witness(etcd.url(), wanted=False)
    assert b.sign(3) == [1, 2, 3]
    fail_over(a)
    assert "left the shared" in refusal(a.recover, trust_witness=True, code="no_witness")
    assert a.recover().target > 3


def sign_in(etcd, tmp_path, **nodes):
    """Each keyword is a user. `reader` may only read."""
    for name in ("root", "reader"):
        etcd.call("auth/user/add", name=name, password="secret")
        etcd.call("auth/role/add", name=name)
        etcd.call("auth/user/grant", user=name, role=name)
    below_prefix = {"key": "L2hhc2hyb290Lw==", "range_end": "L2hhc2hyb290MA=="}
    etcd.call("auth/role/grant", name="reader", perm={"permType": "READ", **below_prefix})
    etcd.call("auth/enable")
    (tmp_path / "password").write_text("secret")
    for user, node in nodes.items():
        credentials = {"etcd_user": user, "etcd_password_file": tmp_path / "password"}
        node.settings = node.settings.model_copy(update=credentials)
        node.restart()


def test_a_token_from_before_a_restore_is_given_up(nodes, etcd, tmp_path):
    a, _ = nodes
    for _ in range(50):  # a token names the position in the log, which a restore resets
        etcd.call("kv/put", key=b"x", value=b"y")
    sign_in(etcd, tmp_path, root=a)
    assert a.sign() == [1]
    etcd.control("--user=root:secret", "snapshot", "save", tmp_path / "snapshot")
    etcd.restore(tmp_path / "snapshot")
    with suppress(UnavailableError):
        a.signer.witnesses(a.key.key_id)
    assert a.sign() == [2]


def test_a_node_that_may_only_read_says_so_and_wastes_one_index(nodes, etcd, tmp_path):
    a, b = nodes
    sign_in(etcd, tmp_path, root=a, reader=b)
    used = []
    for _ in range(3):
        refusal(b.sign, code="witness_refuses")
        used += a.sign()
    assert used == [2, 3, 4]
    assert b.signer.key_faults()[b.key.key_id].code == "witness_refuses"
    etcd.control("--user=root:secret", "user", "grant-role", "reader", "root")
    assert b.sign() == [5]
