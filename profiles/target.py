"""Hardware targets: a YAML file each, with the settings that suit it."""

import difflib
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from facesieve.engine.cpu import usable_cores
from facesieve.engine.settings import BEST_DETECTOR, Settings
from facesieve.export.errors import ConfigError
from facesieve.export.text import is_yaml_path, read_yaml

FOLDER = Path(__file__).with_name("targets")
LOCAL = "local"

Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e9)]
Figures = dict[str, dict[str, dict[int, Positive]]]  # by data set, detector and percent of size


class Published(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Times that others measured, with their software."""

    credit: str
    seconds_per_image: Figures


class Target(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = ""  # the file's stem
    title: str
    kind: str  # cpu or gpu
    device: str | None = None  # words in the name that the hardware reports; None is any hardware
    specification: dict[str, int | float | str] = {}
    compute_capability: float | None = None
    backend: str | None = None
    precision: str | None = None
    threads: Annotated[int, msgspec.Meta(ge=1)] | None = None
    published: Published | None = None

    def is_device(self, name: str) -> bool:
        """Whether hardware that reports this name is the target's, and not a variant of it."""
        if self.device is None:
            return True
        pattern = rf"\b{re.escape(self.device)}\b(?!\s+(ti|super|v\d)\b)"
        return re.search(pattern, name, re.IGNORECASE) is not None


def target_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load_target(name: str | None = None) -> Target:
    """A shipped target by name, or a YAML file by path."""
    name = str(name or LOCAL)
    if is_yaml_path(name):
        path = Path(name)
    elif (key := re.sub(r"[\s_]+", "-", name.strip().lower())) in target_names():
        path = FOLDER / f"{key}.yaml"
    else:
        close = difflib.get_close_matches(key, target_names(), 1)
        hint = f"did you mean {close[0]}? " if close else ""
        raise ConfigError(f"no target {name!r}; {hint}the targets: {', '.join(target_names())}")
    target = read_yaml(path, Target)
    words = {key: getattr(target, key) for key in ("kind", "backend", "precision")}
    target = replace(target, name=path.stem, **{k: w and w.lower() for k, w in words.items()})
    if target.kind not in ("cpu", "gpu"):
        raise ConfigError(f"{path}: kind must be cpu or gpu, not {target.kind!r}")
    try:
        Settings(backend=target.backend, precision=target.precision)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error
    return target


def apply_target(
    target: Target, settings: Settings, workers: int | None = None
) -> tuple[Settings, int | None]:
    """Fill what the user left open with the target's back end, precision and threads."""
    backend = settings.backend or target.backend
    precision = settings.precision
    if precision is None and backend == target.backend and target.precision:
        offered = target.precision != "int8" or _has_ranges(settings.detector)
        precision = target.precision if offered else None
    if workers is None and target.threads:
        workers = min(target.threads, usable_cores())
    return replace(settings, backend=backend, precision=precision), workers


def _has_ranges(detector: str | None) -> bool:
    from facesieve.export import store
    from facesieve.export.card import load_card
    from facesieve.export.ranges import find_ranges

    card = load_card(str(detector or BEST_DETECTOR), "detect")
    return store.is_installed(card) and bool(find_ranges(card, store.checked_weights(card)[1]))
