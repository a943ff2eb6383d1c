"""Starting and stopping a consumer process for each GPU."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.export.child import Child
from facesieve.export.errors import ConfigError

CONSUMER = "facesieve.engine.backends.tensorrt.server.consumer"
STOP_S = 10


class ConsumerSetup(msgspec.Struct):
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
        consumers = []
        for gpu in gpus:
            consumers.append(consumer := Child(module, level=logging.WARNING))
            stack.callback(consumer.close, STOP_S)
            consumer.send(ConsumerSetup(gpu, list(map(str, graphs)), key))
        try:
            addresses = list(map(_address, consumers, gpus))
        except BaseException:
            for consumer in consumers:  # one may be building an engine, and not listening
                consumer.kill()
            raise
        yield msgspec.json.encode(Address(addresses, key)).decode()


def _address(consumer: Child, gpu: Gpu) -> str:
    if not (body := consumer.receive()):
        raise ConfigError(f"the {gpu.name} cannot be used: its process ended ({consumer.close()})")
    started = msgspec.msgpack.decode(body, type=Started)
    if started.error is not None:
        raise ConfigError(f"the {gpu.name} cannot be used: {started.error}")
    return started.address
