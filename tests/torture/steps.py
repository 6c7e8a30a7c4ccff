"""The steps at which a process can be halted, so that a fault strikes exactly there."""

import asyncio
import signal
import threading
from contextlib import contextmanager
from multiprocessing.sharedctypes import RawValue

from hashroot import files
from hashroot.authority.issuance import pipeline, storing
from hashroot.authority.keys import signing
from hashroot.authority.signing_keys import formats
from hashroot.authority.signing_keys import signing as code_signing
from hashroot.server import worker
from hashroot.signer import recovery, server, service, wire, witnesses
from hashroot.signer.counter import Counter
from hashroot.signer.witnesses.directory import DirectoryWitness
from hashroot.signer.witnesses.etcd_gateway import Gateway
from hashroot.store import ledger, revocations
from tests.torture.wrapping import around

SIGNER_STEPS = (
    "key locked",
    "index chosen",
    "witness drafted",
    "ledger written",
    "ledger committed",
    "witness renamed",
    "witness durable",
    "signed",
    "result written",
    "key released",
    "signer answered",
)
CRL_WRITTEN = "CRL written"
SERVER_STEPS = (
    "request claimed",
    "signature received",
    "certificate written",
    "certificate committed",
    "client answered",
    CRL_WRITTEN,
)
RECOVERY_STEPS = ("recovery planned", "recovery written", "recovery committed")
# The last moment at which only the key's lock keeps another signer from the witness.
WITNESS_COMPARED = "witness compared"

# Only a key with a shared witness passes these.
BEFORE_SWAP, AFTER_SWAP, RECOVERY_SWAPPED = "before the swap", "after the swap", "recovery swapped"

_ALL = (
    *(None, *SIGNER_STEPS, WITNESS_COMPARED, *SERVER_STEPS, *RECOVERY_STEPS),
    *(BEFORE_SWAP, AFTER_SWAP, RECOVERY_SWAPPED),
)

_ASKING = ("/certificates", "/signatures")

# The signer has a thread for each call, so what is noted here ends with the call.
_call = threading.local()


class Trap:
    """Armed by the parent. The child stops itself at that step, once."""

    def __init__(self):
        self._step = RawValue("i", 0)

    def arm(self, step):
        self._step.value = _ALL.index(step)

    def is_armed_for(self, step):
        return _ALL[self._step.value] == step

    def passing(self, step):
        if self.is_armed_for(step):
            self.arm(None)
            # Aimed at this thread, which therefore runs not one instruction further.
            signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


def _before(passing, owner, name, step):
    @around(owner, name)
    def _(original, *arguments, **options):
        passing(step)
        return original(*arguments, **options)


def _after(passing, owner, name, step):
    @around(owner, name)
    def _(original, *arguments, **options):
        result = original(*arguments, **options)
        passing(step)
        return result


def watch_signer(trap):
    def spending(step):
        """Refusals and stateless keys run much of the same code, and do not count."""
        if getattr(_call, "has_index", False):
            trap.passing(step)

    @around(server._Call, "_answer")
    def _(original, *arguments):
        vars(_call).clear()  # a thread serves one call after another
        return original(*arguments)

    @around(Counter, "_allot")
    def _(original, *arguments):
        grants, entries = original(*arguments)
        _call.has_index = bool(entries)
        return grants, entries

    _before(trap.passing, Counter, "_reserve", "key locked")
    _after(spending, Counter, "_allot", "index chosen")
    _before(spending, Counter, "_commit", "witness drafted")
    _after(spending, ledger, "reserve", "ledger written")
    _after(spending, Counter, "_commit", "ledger committed")
    _before(spending, Gateway, "swap", BEFORE_SWAP)
    _after(spending, Gateway, "swap", AFTER_SWAP)
    _after(spending, DirectoryWitness, "_compare", WITNESS_COMPARED)
    _before(spending, files, "sync_directory", "witness renamed")
    _after(spending, Counter, "_reserve", "witness durable")
    _after(spending, service, "_sign_all", "signed")
    _after(spending, ledger, "mark_signed", "result written")
    _before(spending, wire, "send", "key released")
    _after(spending, wire, "send", "signer answered")
    _watch_recovery(trap)


def _watch_recovery(trap):
    def recovering(step):
        if getattr(_call, "recovering", False):
            trap.passing(step)

    _after(trap.passing, recovery, "_plan", "recovery planned")
    _after(recovering, Gateway, "swap", RECOVERY_SWAPPED)

    @around(recovery, "_apply")
    def _(original, *arguments):
        original(*arguments)
        _call.recovering = True
        trap.passing("recovery written")

    @around(witnesses, "advancing")
    @contextmanager
    def _(original, *arguments):
        with original(*arguments):
            yield
            recovering("recovery committed")


def watch_server(trap):
    _before(trap.passing, pipeline, "_sign_and_store", "request claimed")
    _after(trap.passing, signing, "sign_certificates", "signature received")
    _after(trap.passing, storing, "_insert", "certificate written")
    _after(trap.passing, pipeline, "_sign_and_store", "certificate committed")
    _after(trap.passing, revocations, "store_crl", CRL_WRITTEN)
    # A signing key's request passes the counterpart of each.
    _before(trap.passing, code_signing, "_admit", "request claimed")
    _before(trap.passing, code_signing, "_release", "signature received")
    _after(trap.passing, formats, "verify", "certificate written")
    _after(trap.passing, code_signing, "_release", "certificate committed")
    _after(trap.passing, code_signing, "_admit", CRL_WRITTEN)

    @around(storing, "_store_if_unchanged")
    def _(original, *arguments):
        """A lone statement has no moment between writing and committing, so take the other form."""
        return not trap.is_armed_for("certificate written") and original(*arguments)

    @around(worker, "Dispatcher")
    def _(original, *arguments):
        app = original(*arguments)

        async def watched(scope, receive, send):
            await app(scope, receive, send)
            asked = scope["method"] == "POST" and scope["path"].endswith(_ASKING)
            if asked and trap.is_armed_for("client answered"):
                await asyncio.sleep(0.001)  # the event loop sends the answer on its next turn
                trap.passing("client answered")

        return watched
