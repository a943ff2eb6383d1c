"""Starting and stopping a consumer process for each GPU."""

import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from facesieve.engine.gpu.driver import Gpu
from facesieve.export.errors import ConfigError

CONSUMER = "facesieve.engine.gpu.consumer"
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
    threading.Thread(target=_keep, args=(module, started), daemon=True).start()
    process = started.result()
    assert process.stdin
    assert process.stdout
    try:
        with suppress(OSError):  # if it has died, reading its answer says so
            process.stdin.write(msgspec.json.encode(task) + b"\n")
        yield process
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_S)
    finally:
        process.kill()
        process.wait()
        process.stdin.close()
        process.stdout.close()


def _keep(module: str, started: "Future[subprocess.Popen[bytes]]") -> None:
    """On Linux the consumer dies with the thread that started it, so this one outlives it."""
    paths = os.pathsep.join(os.path.abspath(path) for path in sys.path if path)
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": paths},
            start_new_session=sys.platform != "win32",
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        started.set_exception(error)
        return
    started.set_result(process)
    process.wait()


def _address(process: "subprocess.Popen[bytes]", gpu: Gpu) -> str:
    assert process.stdout
    for line in process.stdout:
        with suppress(msgspec.DecodeError):  # a library may print as it is imported
            started = msgspec.json.decode(line, type=Started)
            if started.error is None:
                return started.address
            raise ConfigError(f"the {gpu.name} cannot be used: {started.error}")
    raise ConfigError(f"the {gpu.name} cannot be used: its process ended with {process.wait()}")
