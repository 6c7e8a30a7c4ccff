"""The three OpenSSL calls that pyOpenSSL does not wrap. No other module reaches inside it."""

from collections.abc import Callable, Iterable
from typing import Any

from cryptography.hazmat.bindings.openssl.binding import Binding
from OpenSSL import SSL

_lib: Any = Binding.lib
_ffi: Any = Binding.ffi


def set_groups(context: SSL.Context, names: Iterable[str]) -> bool:
    return _succeeded(_lib.SSL_CTX_set1_curves_list(context._context, ":".join(names).encode()))


def set_signature_schemes(context: SSL.Context, names: Iterable[str]) -> bool:
    return _succeeded(_lib.SSL_CTX_set1_sigalgs_list(context._context, ":".join(names).encode()))


def watch_messages(context: SSL.Context, watcher: Callable[[bool, int, bytes], None]) -> None:
    """`watcher` learns of each message: whether we sent it, its content type and its plaintext."""

    def on_message(sent: int, _version: int, kind: int, data: Any, size: int, *_: Any) -> None:
        watcher(bool(sent), kind, bytes(_ffi.buffer(data, size)))

    callback = _ffi.callback("void(int, int, int, void *, size_t, SSL *, void *)", on_message)
    context.set_app_data(callback)  # OpenSSL's pointer alone would not keep it alive
    _lib.SSL_CTX_set_msg_callback(context._context, callback)


def _succeeded(result: int) -> bool:
    _lib.ERR_clear_error()
    return result == 1
