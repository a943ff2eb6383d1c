"""A class for Ray Data's `map_batches`."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from facesieve.engine.record import Record
from facesieve.export.errors import ConfigError
from facesieve.hosts.protocol import named
from facesieve.scanner import Scanner

_COLUMNS = ("bytes", "image", "path")  # as Ray Data's readers name them


class ScanBatches:
    """Adds `scan_status`, `face_count` and `records` (a JSON list) to each row of a batch.

    `column` holds encoded bytes, RGB arrays or paths. Other keywords are `Scanner`'s.
    """

    def __init__(self, detector: str | None = None, *, column: str | None = None, **options: Any):
        self._columns = (column,) if column else _COLUMNS
        if options.get("workers") is None:
            options["workers"] = _assigned_cores()
        self._scanner = Scanner(detector, **options)

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        column = next((name for name in self._columns if name in batch), None)
        if column is None:
            raise ConfigError(
                f"expected a column named {' or '.join(self._columns)}, not {list(batch)}"
            )
        items = list(batch[column])
        names = list(batch["path"]) if "path" in batch else [None] * len(items)
        given = [(_item(item, name), name) for item, name in zip(items, names, strict=True)]
        futures = iter(self._scanner.submit_many((None, v) for v, _ in given if v is not None))
        rows = [
            [Record(str(name), "failed", "no value")] if item is None else next(futures).result()
            for item, name in given
        ]
        return dict(batch) | {
            "scan_status": np.array([_status(records) for records in rows], object),
            "face_count": np.array([sum(len(r.faces) for r in row) for row in rows], np.int64),
            "records": np.array([msgspec.json.encode(row).decode() for row in rows], object),
        }


def _item(value: Any, name: object) -> Any:
    return named(value, name) if isinstance(value, bytes) and isinstance(name, str) else value


def _status(records: list[Record]) -> str:
    """A container's own record comes last. An empty folder has none."""
    return records[-1].status if records else "container"


def _assigned_cores() -> int:
    import ray

    if not (ray.is_initialized() and ray.get_runtime_context().get_actor_id()):
        return 1
    assigned = ray.get_runtime_context().get_assigned_resources()  # type: ignore[no-untyped-call]
    return max(1, int(assigned.get("CPU", 1)))
