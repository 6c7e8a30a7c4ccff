"""Each function takes one safeguard out of this process and of those that it forks."""

import threading
from contextlib import contextmanager, nullcontext, suppress

from sqlalchemy import update

from hashroot import clock
from hashroot.authority import records
from hashroot.authority.issuance import storing
from hashroot.authority.keys import backup
from hashroot.signer import client, recovery, restoring, server, wire, witness
from hashroot.signer.budget import Budget
from hashroot.signer.counter import Counter, Evidence
from hashroot.store import database, leaves, ledger, tables
from tests.torture.wrapping import around, replace


def lock():
    replace(Counter, "locked", lambda _counter: nullcontext())


def witness_comparison():
    def highest(evidence):
        return max(evidence.state.next_index if evidence.state else 0, evidence.remembered)

    replace(Evidence, "highest", property(highest))


def _postponing():
    """Returns a function that puts work off until the signer has answered the present call.

    Any earlier and the signature would die with the process, where no client could show it.
    """
    call = threading.local()
    one_at_a_time = threading.Lock()

    replace(client, "_REUSE_SECONDS", 0)  # so that each connection has one call

    @around(server._Call, "handle")
    def _(_original, handler):
        with one_at_a_time:
            call.postponed = []
            with suppress(OSError, ValueError):
                wire.send(handler.request, handler._answer(wire.receive(handler.request)))
            for work in call.postponed:
                work()

    return lambda work: call.postponed.append(work) if hasattr(call, "postponed") else work()


def witness_before_signing():
    postpone = _postponing()

    @around(witness, "writing")
    @contextmanager
    def _(original, *arguments):
        def write():
            with original(*arguments):
                pass

        yield
        postpone(write)


def commit_before_signing():
    postpone = _postponing()

    @around(Counter, "_commit")
    def _(original, *arguments):
        postpone(lambda: original(*arguments))


def process_memory():
    @around(Counter, "gather")
    def _(original, counter):
        assert hasattr(counter, "_remembered")
        counter._remembered = 0
        return original(counter)


def unique_index():
    @around(ledger, "reserve")
    def _(original, connection, key_id, entries):
        rows = tables.ledger.c
        taken = rows.index.in_([entry.index for entry in entries])
        with connection.begin_nested() as clearing:
            connection.execute(tables.ledger.delete().where(rows.key_id == key_id, taken))
            if not (reserved := original(connection, key_id, entries)):
                clearing.rollback()
        return reserved


def conditional_update():
    @around(ledger, "reserve")
    def _(original, connection, key_id, entries):
        state = update(tables.key_states).where(tables.key_states.c.key_id == key_id)
        connection.execute(state.values(next_index=entries[0].index))
        return original(connection, key_id, entries)


def freeze_on_missing_witness():
    @around(witness, "read")
    def _(original, directory, key_id):
        reading = original(directory, key_id)
        blank = witness.Witness(
            key_id=key_id,
            next_index=0,
            frozen_reason=None,
            written_at=clock.now(),
            extra_directories=[],
        )
        return reading if reading.witness else witness.Reading(reading.path, blank)


def freeze_on_restore():
    for module in (backup, restoring):
        replace(module, "RESTORED", None)


def pacing():
    replace(Budget, "limit", lambda budget, _now, **_: budget.capacity)
    # It takes a key that is past its ceiling for a sign of a slow clock, which presumes pacing.
    replace(recovery, "_require_sound_clock", lambda *_: None)


def recovery_to_ceiling():
    @around(recovery, "_plan")
    def _(original, *arguments):
        plan = original(*arguments)
        return plan.model_copy(update={"target": plan.highest_known})


def answer_after_commit():
    """Certificates wait in memory until one is asked for, so only a crash can lose them."""
    store, waiting = storing._store, []
    replace(storing, "_store_at_once", lambda *_: False)

    @around(storing, "_store")
    def _(original, connection, signed):
        with connection.begin_nested() as undone:
            rows = original(connection, signed)
            undone.rollback()
        waiting.append(signed)
        return rows

    @around(records, "find")
    def _(original, authority, *arguments):
        with authority.database.write() as connection:
            while waiting:
                store(connection, waiting.pop())
        return original(authority, *arguments)


def durable_commits():
    replace(leaves, "_STATEMENT", leaves._STATEMENT.replace(database.DURABLY, "1"))
    replace(database, "DURABLY", "1")
