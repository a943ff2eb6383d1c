"""The manifest: all that decides a scan's results, and whether a case agrees with it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from facesieve.engine.recipe import Recipe
from facesieve.engine.record import SCHEMA
from facesieve.export import card as cards
from facesieve.export import ranges
from facesieve.export.errors import ConfigError
from facesieve.export.store import digest

Manifest = dict[str, Any]

# Each run of a case notes these for itself, since an upgrade or another machine changes them.
PER_RUN = ("device", "versions", "model_files")
# A resumed case must agree with the settings, the model files and these.
_DECISIVE = ("model_sha256", "fps", "skip_hashes", "matching")
_ABOUT_A_CARD = ("licence", "commercial", "title", "weights", "folder")  # these decide nothing
_READERS = (
    *("av", "imagecodecs", "opencv-contrib-python-headless", "pi-heif", "pillow", "rawpy"),
    *("simplejpeg", "libewf-python", "py7zr", "pypdfium2", "pytsk3", "hyperscan"),
)


def manifest_of(recipe: Recipe, fps: float, known_files: object, carve: bool = True) -> Manifest:
    manifest: Manifest = msgspec.json.decode(
        msgspec.json.encode(
            {
                "record_schema": SCHEMA,
                "settings": recipe.settings,
                "fps": float(fps),
                "carve": carve,
                "skip_hashes": known_files,
                "model_sha256": recipe.model_sha256,
                "second_opinion_sha256": recipe.second_sha256,
                "model_files": dict(_model_files(recipe)),
                "matching": recipe.matching and recipe.matching.manifest(),
                "precision": recipe.settings.precision,
                "device": recipe.device,
                "versions": recipe.versions | dict(_reader_versions()),
            }
        )
    )
    return manifest


def check_agrees(path: Path, stored: Manifest, new: Manifest) -> None:
    """`stored` is a case's manifest, with what its last run noted."""
    before, now = _decisive(stored), _decisive(new)
    differences = [
        f"{key} {before[key]}, not {now.get(key)}" for key in before if before[key] != now.get(key)
    ]
    if differences := differences or list(_changed_model_files(stored, new)):
        raise ConfigError(
            f"the case {path} was made with {'; '.join(differences)}. "
            "Give the same settings to resume it, or start a new case"
        )


def _decisive(manifest: Manifest) -> Manifest:
    settings = dict(manifest["settings"], match=None)  # photos count by hash, not by path
    carve = {"carve": manifest["carve"]} if "carve" in manifest else {}  # since release 0.3.0
    return settings | carve | {key: manifest.get(key) for key in _DECISIVE}


def _changed_model_files(stored: Manifest, new: Manifest) -> Iterator[str]:
    """Only an upgrade may change one, and only one that comes with facesieve."""
    if "model_files" not in stored:  # case format 1
        return
    upgraded = stored["versions"]["facesieve"] != new["versions"]["facesieve"]
    for name in sorted({*stored["model_files"], *new["model_files"]}):
        before, now = stored["model_files"].get(name), new["model_files"].get(name)
        what = name.replace("_", " ")
        if not (before and now):
            yield f"{'a' if before else 'no'} {what}"
        elif not (upgraded and before["shipped"] and now["shipped"]):
            for key in before:
                if key != "shipped" and before[key] != now.get(key, before[key]):
                    yield f"{key} {before[key]}, not {now[key]}, for its {what}"


def _model_files(recipe: Recipe) -> Iterator[tuple[str, dict[str, object]]]:
    """What shapes the results besides the weights."""
    models = {"detector": (recipe.card, recipe.model_sha256, recipe.settings.precision)}
    if recipe.matching:
        embedder = recipe.matching.embedder
        models["embedder"] = embedder.card, embedder.sha256, embedder.precision
    for role, (card, weights_sha256, precision) in models.items():
        fields = {k: v for k, v in msgspec.structs.asdict(card).items() if k not in _ABOUT_A_CARD}
        yield f"{role}_card", {"shipped": Path(card.folder) == cards.SHIPPED.resolve()} | fields
        if precision == "int8" and (file := ranges.find_ranges(card, weights_sha256)):
            shipped = file.parent == ranges.SHIPPED
            yield f"{role}_int8_ranges", {"shipped": shipped, "sha256": digest(file)}
    kernel = os.environ.get("FACESIEVE_KERNEL", "")
    if recipe.settings.backend == "tensorrt" and os.path.isfile(kernel):
        yield "resizing_kernel", {"shipped": False, "sha256": digest(Path(kernel))}


def _reader_versions() -> Iterator[tuple[str, str]]:
    for name in _READERS:
        with suppress(metadata.PackageNotFoundError):  # an extra
            yield name, metadata.version(name)
