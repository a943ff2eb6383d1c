"""Starting and stopping a consumer process for each GPU."""

import logging
import secrets
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.engine.worker import messages
from facesieve.engine.coordinator.local_link import start
from facesieve.export.errors import ConfigError

log = logging.getLogger("facesieve")

CONSUMER = "facesieve.engine.backends.tensorrt.server.consumer"
STOP_S = 10


class Task(msgspec.Struct):
    gpu: Gpu
    graphs: list[str]
    key: bytes


class Started(msgspec.Struct):
    address: str = ""
    error: str | None = None


class Address(msgspec.Struct):
    """Where each consumer listens, and the secret that it asks for."""

    consumers: list[str]
    key: bytes


@contextmanager
def hosted(gpus: list[Gpu], graphs: list[Path], module: str = CONSUMER) -> Iterator[str]:
    """Gives an `Address` as JSON, once every engine of a usual size has passed its check."""
    key = secrets.token_bytes(32)
    with ExitStack() as stack:
        tasks = [Task(gpu, list(map(str, graphs)), key) for gpu in gpus]
        consumers = [stack.enter_context(_running(module, task)) for task in tasks]
        addresses = list(map(_address, consumers, gpus))
        yield msgspec.json.encode(Address(addresses, key)).decode()


@contextmanager
def _running(module: str, task: Task) -> Iterator["subprocess.Popen[bytes]"]:
    started: Future[subprocess.Popen[bytes]] = Future()
    keeper = threading.Thread(target=_keep, args=(module, started), daemon=True)
    keeper.start()
    process = started.result()
    assert process.stdin
    assert process.stdout
    try:
        with suppress(OSError):  # if it has died, reading its answer says so
            messages.send(process.stdin, task)
        yield process
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_S)
    finally:
        process.kill()
        process.wait()
        with suppress(OSError):
            process.stdin.close()
        process.stdout.close()
        keeper.join(1)


def _keep(module: str, started: "Future[subprocess.Popen[bytes]]") -> None:
    """Pass its messages on. On Linux it dies with the thread that started it, which is this."""
    try:
        process = start(module)
    except OSError as error:
        started.set_exception(error)
        return
    started.set_result(process)
    assert process.stderr
    with process.stderr:
        for line in process.stderr:
            log.warning("%s", line.decode(errors="replace").rstrip())


def _address(process: "subprocess.Popen[bytes]", gpu: Gpu) -> str:
    assert process.stdout
    greeted = any(line.endswith(messages.GREETING) for line in process.stdout)
    if not (body := greeted and messages.receive(process.stdout)):
        raise ConfigError(f"the {gpu.name} cannot be used: its process ended with {process.wait()}")
    started = msgspec.msgpack.decode(body, type=Started)
    if started.error is not None:
        raise ConfigError(f"the {gpu.name} cannot be used: {started.error}")
    return started.address
