"""What callers may hand over: paths, bytes, open files and arrays, with or without ids."""

from __future__ import annotations

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import IO, TYPE_CHECKING, Any, TypeAlias, TypeGuard

from facesieve.engine import locator
from facesieve.engine.coordinator.walk import walk
from facesieve.engine.damage import problem
from facesieve.engine.errors import Refused
from facesieve.engine.files.streams import take
from facesieve.engine.record import name_to_bytes
from facesieve.engine.task import Entry, Task
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.engine.frame import Pixels

Item: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Pixels"
Items: TypeAlias = "Item | Iterable[Item | tuple[Any, Item]] | Mapping[Any, Item]"

MAX_CONTENT_BYTES = 1 << 30  # for what is not on disk, since it is copied to a worker
NOTHING_YET = object()  # in place of an item, from a source that would otherwise block


def as_many(items: Items) -> Iterable[Any]:
    if isinstance(items, Mapping):
        return items.items()
    if _is_item(items):
        return [items]
    if not isinstance(items, Iterable):
        raise _wrong_type(items)
    return items


def id_and_item(given: Any) -> tuple[Any, Item]:
    id, item = given if isinstance(given, tuple) and len(given) == 2 else (None, given)
    if not _is_item(item):
        raise _wrong_type(item)
    return id, item


def path_of(item: Item) -> str | None:
    """The path of an item that workers can open for themselves."""
    if isinstance(item, str | os.PathLike):
        return os.fsdecode(item)
    if isinstance(item, io.BufferedReader | io.FileIO):
        with suppress(OSError, ValueError, AttributeError):
            facts = os.fstat(item.fileno())
            whole = isinstance(item.name, str) and stat.S_ISREG(facts.st_mode) and not item.tell()
            if whole and os.path.samestat(facts, os.stat(item.name)):
                # A small file is read now, as its owner may delete it once it has been handed over.
                return str(item.name) if facts.st_size > MAX_CONTENT_BYTES else None
    return None


def entries(item: Item, label: object) -> Iterator[Entry]:
    """Content is copied at once, so the caller may reuse its buffer or close its file."""
    if (path := path_of(item)) is not None:
        return walk(path)
    name = f"<{'array' if is_array(item) else 'bytes'} {label}>"
    given_name = getattr(item, "name", None)
    task = Task(name_to_bytes(given_name if isinstance(given_name, str) else name), "")
    task.locator, task.stamp = locator.escape(name), os.urandom(12).hex()
    if is_array(item):
        pixels = as_rgb(item)
        if not pixels.size:
            return iter([Entry(record=task.record("failed", "the array is empty"))])
        task.content, task.shape = pixels.tobytes(), (pixels.shape[0], pixels.shape[1])
        return iter([Entry(task)])
    try:
        task.content = _content(item)
    except (OSError, Refused) as error:
        found = problem(error)
        return iter([Entry(record=task.record(found.status, found.error), retry=True)])
    return iter([Entry(task)])


def stamp_by_content(entry: Entry) -> None:
    """Labels repeat from one scan to the next, so a case tells what is not on disk by its hash."""
    if (task := entry.task) and task.content is not None:
        task.stamp = sha256(task.content).hexdigest() + ("" if not task.shape else str(task.shape))


def is_array(item: object) -> TypeGuard[Pixels]:
    numpy = sys.modules.get("numpy")  # whoever has an array has imported it
    return isinstance(item, getattr(numpy, "ndarray", ()))


def as_rgb(array: Pixels) -> Pixels:
    """Contiguous RGB, from grey, RGB or RGBA with any strides."""
    import numpy as np

    channels = array.shape[2:]
    if array.dtype != np.uint8 or array.ndim < 2 or channels not in ((), (1,), (3,), (4,)):
        raise ConfigError(
            "expected a uint8 array of height x width x 3 (RGB), 4 (RGBA) or 1 (grey), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if channels in ((), (1,)):
        return np.repeat(np.atleast_3d(array), 3, axis=2)
    return np.ascontiguousarray(array[:, :, :3])


def _content(item: Any) -> bytes:
    if isinstance(item, bytes | bytearray | memoryview):
        content = bytes(item)
    else:
        content = take(iter(lambda: item.read(1 << 20), b""), MAX_CONTENT_BYTES)
    if len(content) > MAX_CONTENT_BYTES:
        raise Refused("past the limit of 1 GiB for content in memory; pass a path instead")
    return content


def _is_item(item: object) -> bool:
    if isinstance(item, str | os.PathLike | bytes | bytearray | memoryview) or is_array(item):
        return True
    if isinstance(item, io.TextIOBase):
        raise ConfigError("a file must be opened in binary mode ('rb')")
    return hasattr(item, "read")


def _wrong_type(item: object) -> ConfigError:
    return ConfigError(
        f"expected a path, bytes, a binary file or a NumPy array, not {type(item).__name__}"
    )
