"""All that is known of one machine's speed, drawn from its profiles."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from facesieve.engine.settings import Settings
from facesieve.profiles.machine import Machine
from facesieve.profiles.profile import Overheads, Profile
from facesieve.profiles.time_model import Observation, TimeModel, detector_key, fit_time_model

_REACH = 1.6  # how far past the largest measured side the model is trusted


@dataclass
class Speed:
    machine: Machine
    model: TimeModel
    overheads: Overheads
    engine_load_s: dict[str, float]  # by `detector_key`
    measured: dict[str, Settings]  # each key's settings with the largest side

    def covers(self, settings: Settings) -> bool:
        measured = self.measured.get(detector_key(settings))
        return bool(measured and (settings.max_side or 0) <= _REACH * (measured.max_side or 0))


def speed_of(profiles: Sequence[Profile]) -> Speed | None:
    """From one machine's profiles, oldest first. None unless one of them timed a real scan."""
    complete = [profile for profile in profiles if profile.overheads and profile.decoding]
    if not complete:
        return None
    latest = complete[-1]
    assert latest.overheads
    finding: dict[str, list[Observation]] = {}
    loads: dict[str, float] = {}
    measured: dict[str, Settings] = {}
    for profile in profiles:
        newer: dict[str, list[Observation]] = defaultdict(list)
        for run in sorted(profile.runs, key=lambda run: run.settings.max_side or 0):
            key = detector_key(run.settings)
            newer[key] += [(profile.images[row.image], row) for row in run.rows]
            loads[key], measured[key] = run.engine_load_s, run.settings
        finding |= newer
    decoding = [(latest.images[row.image], row) for row in latest.decoding]
    model = fit_time_model(decoding, finding)
    return Speed(latest.machine, model, latest.overheads, loads, measured)
