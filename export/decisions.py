"""An embedder's threshold: the one calibrated on this machine, or else its card's."""

from pathlib import Path
from typing import Literal

import msgspec

from facesieve.export.card import Card, Decision, model_folders
from facesieve.export.errors import ConfigError
from facesieve.export.folders import write_atomically


class _Stored(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    weights_sha256: str
    decision: Decision


def find_decision(card: Card, weights_sha256: str) -> Decision | None:
    for folder in reversed(model_folders()):
        if (path := _path(card, weights_sha256, folder)).exists():
            try:
                return msgspec.json.decode(path.read_bytes(), type=_Stored).decision
            except msgspec.DecodeError as error:
                raise ConfigError(f"{path} does not hold a threshold: {error}") from error
    return card.decision


def save_decision(card: Card, weights_sha256: str, decision: Decision) -> Path:
    path = _path(card, weights_sha256, model_folders()[-1])
    stored = _Stored(weights_sha256=weights_sha256, decision=decision)
    write_atomically(path, msgspec.json.format(msgspec.json.encode(stored)) + b"\n")
    return path


def _path(card: Card, weights_sha256: str, folder: Path) -> Path:
    return folder / f"{card.name}-{weights_sha256[:8]}.threshold.json"
