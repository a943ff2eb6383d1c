"""Joining a Ray cluster, and contacting nothing else."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.util import find_spec
from urllib.parse import urlsplit

from facesieve.export.errors import ConfigError

_ANSWER_S = 10
_QUIET = {  # Ray reads these as it is imported
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or a call after shutdown would start a cluster
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it aims a socket at a public DNS server
}

_lock = threading.Lock()
_users = 0  # of a connection that we made


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A process has one connection. If the host program made it, it is used and left open."""
    global _users
    _check(address)
    with _lock:
        _import_quietly()
        import ray

        if ray.is_initialized():
            _check_is_joined(address)
            ours = _users > 0
        else:
            _connect(address)
            ours = True
        _users += ours
    try:
        yield
    finally:
        with _lock:
            _users -= ours
            if ours and not _users:
                ray.shutdown()


def _check(address: str) -> None:
    """Ray would retry for minutes, and takes some words as an order to start a cluster."""
    if find_spec("ray") is None:
        raise ConfigError("a cluster needs Ray: install facesieve with its extra, [ray]")
    if address == "auto":
        return
    try:
        socket.create_connection(_host_and_port(address), _ANSWER_S).close()
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"no Ray cluster answers at {address}: {error}") from error


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.netloc == address and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ConfigError(f"a Ray address is the head node's HOST:PORT, or auto; not {address!r}")


def _import_quietly() -> None:
    if "ray" not in sys.modules:
        added = {name: value for name, value in _QUIET.items() if name not in os.environ}
        os.environ.update(added)
        try:
            import ray  # noqa: F401
        finally:
            for name in added:
                del os.environ[name]


def _connect(address: str) -> None:
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    try:
        # Every node imports from this process's working folder, which may be evidence.
        with chdir(os.path.dirname(os.__file__)):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        raise ConfigError(
            f"cannot join the Ray cluster at {address} (run this on one of its nodes): {error}"
        ) from error
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _check_is_joined(address: str) -> None:
    """Evidence must not go to another cluster than the one that was named."""
    import ray

    if address == "auto":
        return
    joined = ray.get_runtime_context().gcs_address
    if joined != address and not _endpoints(joined) & _endpoints(address):
        raise ConfigError(f"this process is connected to Ray at {joined}, not at {address}")


def _endpoints(address: str) -> set[object]:
    return {found[4][:2] for found in socket.getaddrinfo(*_host_and_port(address))}
