"""Starting a signer for a server or for a single command."""

import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from hashroot import scratch
from hashroot.errors import HashrootError, RefusedError
from hashroot.processes import Child
from hashroot.settings import Settings
from hashroot.signer.client import Progress, SignerClient
from hashroot.signer.messages import TOKEN_SEAL_FILE, KeyInfo, KeySpec
from hashroot.signer.passphrase import scrubbed_environment


def child_environment(settings: Settings) -> dict[str, str]:
    environment = scrubbed_environment() | {"HASHROOT_DIR": str(settings.dir)}
    if settings.database_url:
        environment["HASHROOT_DATABASE_URL"] = settings.database_url
    return environment


def token_unseals(settings: Settings) -> bool:
    return bool(settings.unseal_key_store) and (settings.keys_dir / TOKEN_SEAL_FILE).exists()


def start_signer(
    settings: Settings,
    path: Path,
    passphrase: bytes | None,
    watch: Callable[[Child], None] = lambda _: None,
) -> Child:
    """The passphrase travels over the socket, never in the arguments or the environment."""
    child = Child("hashroot.signer.daemon", [str(path)], child_environment(settings))
    watch(child)
    child.wait_until_ready()
    try:
        if passphrase is not None and (
            missing := SignerClient(path).unseal(passphrase).shares_missing
        ):
            raise RefusedError("too_few_shares", f"{missing} more of the shares must be given")
    except HashrootError:
        child.stop()
        raise
    return child


class OnDemandSigner(SignerClient):
    """A single command's client: of the running signer, or of one that it starts on first use."""

    def __init__(
        self,
        settings: Settings,
        passphrase: Callable[[], bytes | None],
        consent: Callable[[], bytes | None] | None = None,
        watch: Callable[[KeySpec], AbstractContextManager[Progress | None]] | None = None,
    ) -> None:
        """`passphrase` unseals. `consent`, by default the same, is for what locks guard.

        `watch` follows the making of each key whose progress nothing else asks for.
        """
        super().__init__(settings.signer_socket or settings.default_signer_socket)
        self._settings = settings
        self._passphrase = passphrase
        self._ask_consent = consent or passphrase
        self._watch = watch
        self._is_private = False
        self._chosen = settings.signer_socket is not None
        self._private = ExitStack()

    def close(self) -> None:
        self._private.close()

    def create_key(self, spec: KeySpec, progress: Progress | None = None) -> KeyInfo:
        if progress or not self._watch:
            return super().create_key(spec, progress)
        with self._watch(spec) as watching:
            return super().create_key(spec, watching)

    def _consent(self) -> bytes | None:
        passphrase = self._ask_consent()
        if passphrase and self._is_private and self.status().sealed:
            self.unseal(passphrase)
        return passphrase

    def _connect(self) -> socket.socket:
        if not self._chosen:
            self._choose()
            self._chosen = True
        return super()._connect()

    def _choose(self) -> None:
        shared = SignerClient(self.path)
        running = shared.is_listening()
        if running and not shared.status().sealed:
            return
        passphrase = self._passphrase()
        if running and passphrase is None:
            return
        # Start a private signer. Unsealing the shared one would outlast this command.
        with ExitStack() as stack:
            # One level down, since the signer locks its socket's directory and so does `scratch`.
            path = stack.enter_context(scratch.directory()) / "run" / "signer.sock"
            stack.callback(start_signer(self._settings, path, passphrase).stop)
            self._private = stack.pop_all()
        self.path, self._is_private = path, True


def follow_seal(settings: Settings, passphrase: bytes) -> OnDemandSigner:
    """After the seal file was replaced: a client of a signer that has the new master key.

    The running signer gets it too, unless that was sealed.
    """
    running = SignerClient(settings.signer_socket or settings.default_signer_socket)
    if running.is_listening() and not running.status().sealed:
        running.unseal(passphrase)
    return OnDemandSigner(settings.model_copy(update={"signer_socket": None}), lambda: passphrase)
