"""Past latency checks: a file for each run, in a folder for each machine and workload."""

import hashlib
import logging
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facesieve.bench.accuracy.datasets import Sample
from facesieve.bench.regress.latency import TOTAL, WORKLOAD, Latency
from facesieve.bench.regress.verdict import Outcome
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from facesieve.export.folders import write_atomically
from facesieve.export.text import read_text
from facesieve.profiles.machine import Machine
from facesieve.profiles.planner import scan_options

log = logging.getLogger("facesieve")


class PastCheck(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    created: Annotated[datetime, msgspec.Meta(tz=True)] = msgspec.field(
        default_factory=lambda: datetime.now(UTC)
    )
    label: str = ""  # such as a commit
    is_baseline: bool = False
    outcome: Outcome = "passed"
    latency: Latency

    def __post_init__(self) -> None:
        stages, yardstick = self.latency.stages, self.latency.yardstick
        if TOTAL not in stages or min(yardstick, default=0) <= 0:
            raise ValueError("it holds no times")
        if any(len(times) != len(yardstick) for times in stages.values()):
            raise ValueError("its stages differ in length")


class History:
    def __init__(
        self, root: Path, machine: Machine, settings: Settings, dataset: Sequence[Sample]
    ) -> None:
        work = repr((WORKLOAD, scan_options(settings), [sample.name for sample in dataset]))
        name = (
            f"{Path(str(settings.detector)).stem}-{hashlib.sha256(work.encode()).hexdigest()[:8]}"
        )
        self.folder = root / machine.fingerprint / name
        self.entries = []  # oldest first
        for path in self.folder.glob("*.json"):
            try:
                self.entries.append(msgspec.json.decode(read_text(path), type=PastCheck))
            except (msgspec.DecodeError, ConfigError) as error:
                if path.name.startswith("baseline"):  # or the next run would quietly replace it
                    raise ConfigError(
                        f"{path} is not a baseline that this build reads ({error}); move it away"
                    ) from error
                log.warning("leaving out %s: %s", path, error)
        self.entries.sort(key=lambda entry: entry.created)

    def since_baseline(self) -> list[PastCheck]:
        """Starting with the latest baseline; all of them if there is none."""
        starts = [place for place, entry in enumerate(self.entries) if entry.is_baseline]
        return self.entries[max(starts, default=0) :]

    def baseline(self) -> PastCheck | None:
        return next((entry for entry in self.since_baseline() if entry.is_baseline), None)

    def add(self, entry: PastCheck) -> None:
        kind = "baseline" if entry.is_baseline else "run"
        name = f"{kind}-{entry.created:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.json"
        write_atomically(self.folder / name, msgspec.json.encode(entry))
        self.entries.append(entry)
