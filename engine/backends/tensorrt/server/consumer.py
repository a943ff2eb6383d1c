"""The process that runs one GPU for every worker."""

import logging
import os
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Listener, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Any, NoReturn

from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.engine.backends.tensorrt.hosting import ConsumerSetup, Started
from facesieve.engine.backends.tensorrt.server.device import Device
from facesieve.engine.backends.tensorrt.server.serving import Served, Serving
from facesieve.export.child import Parent, start_guarded
from facesieve.export.errors import FacesieveError

log = logging.getLogger("facesieve")

HUNG_S = 120  # a GPU that takes this long over one batch is given up


def main(open_device: Callable[[Gpu, list[Path]], Served] = Device) -> NoReturn:
    """Serve until the parent has gone."""
    parent = Parent()
    _allow_many_links()
    incoming = parent.messages(ConsumerSetup)
    setup = next(incoming)
    try:
        device = open_device(setup.gpu, [Path(graph) for graph in setup.graphs])
    except (FacesieveError, OSError) as error:
        parent.send(Started(error=str(error)))
        os._exit(1)
    # A named pipe or an abstract socket: neither is a network connection, or leaves a file.
    prefix = "\\\\.\\pipe\\" if sys.platform == "win32" else "\0"
    address = f"{prefix}facesieve-{secrets.token_hex(16)}"
    _start(_accept, Listener(address, backlog=1024), setup.key, device)
    _start(_watch, device)
    parent.send(Started(address))
    next(incoming, None)
    with suppress(FacesieveError):  # a GPU that was lost has been reported
        device.close()
    os._exit(0)


def _accept(listener: Listener, key: bytes, device: Served) -> None:
    while True:
        _start(_serve, listener.accept(), key, device)


def _serve(connection: Any, key: bytes, device: Served) -> None:
    try:
        deliver_challenge(connection, key)
        answer_challenge(connection, key)
    except (OSError, EOFError, AuthenticationError):
        connection.close()
        return
    serving = Serving(connection, device)
    _start(serving.write)
    serving.read()


def _watch(device: Served) -> None:
    while device.longest_wait() < HUNG_S:
        time.sleep(HUNG_S / 20)
    raise TimeoutError(f"the GPU has not answered for {HUNG_S} seconds")


def _start(loop: Callable[..., None], *args: object) -> None:
    start_guarded(partial(loop, *args), _stop)


def _stop(error: BaseException) -> NoReturn:
    """The process ends, so that workers stop instead of waiting."""
    log.error("the process that runs the GPU stops: %s", error)
    os._exit(1)


def _allow_many_links() -> None:
    if sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


if __name__ == "__main__":
    main()
