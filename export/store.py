"""Finding, checking and installing weights."""

import hashlib
import importlib.util
import shutil
from pathlib import Path

from facesieve.export.card import Card, Weights, model_folders
from facesieve.export.errors import ConfigError, RunError


def find_weights(card: Card) -> Path | None:
    """The card's installed weights file or folder, unchecked."""
    for weights in card.weights:
        for folder in _folders(card, weights):
            if (folder / weights.file).exists():
                return folder / weights.file
    return None


def is_installed(card: Card) -> bool:
    return not card.weights or find_weights(card) is not None


def comes_with_facesieve(card: Card) -> bool:
    return all(weights.package for weights in card.weights)


def checked_weights(card: Card) -> tuple[Path, str]:
    """The installed weights and their SHA-256, which the card must allow."""
    path = find_weights(card)
    if path is None:
        raise ConfigError(f"the weights of {card.name} are not installed; {how_to_install(card)}")
    sha256 = digest(path)
    _form_with(card, path, sha256)
    return path, sha256


def how_to_install(card: Card) -> str:
    if fetchable(card):
        return f"run `facesieve models fetch {card.name}`"
    first = card.weights[0]
    origin = f" from {first.page}" if first.page else ""
    return f"get {first.file}{origin} and run `facesieve models add {card.name} FILE`"


def fetchable(card: Card) -> Weights | None:
    return next((weights for weights in card.weights if weights.url and weights.sha256), None)


def digest(path: Path) -> str:
    """SHA-256 of a file, or of a folder's files joined in order of name."""
    total = hashlib.sha256()
    for part in sorted(path.iterdir()) if path.is_dir() else [path]:
        if part.is_file():
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: total)
    return total.hexdigest()


def fetch(card: Card, folder: Path | None = None) -> Path:
    """Download the weights. Nothing else in facesieve opens a connection to the internet."""
    import pooch

    weights = fetchable(card)
    if weights is None:
        raise ConfigError(f"{card.name} has no direct link; {how_to_install(card)}")
    pooch.get_logger().setLevel("WARNING")
    try:
        path = pooch.retrieve(
            weights.url,
            f"sha256:{weights.sha256}",
            fname=weights.file,
            path=folder or model_folders()[-1],
            progressbar=True,
        )
    except (OSError, ValueError) as error:
        raise RunError(f"cannot fetch {card.name} from {weights.url}: {error}") from error
    return Path(path)


def add(card: Card, source: Path) -> Path:
    """Copy weights that the user has into the store."""
    target = model_folders()[-1] / Path(_form_with(card, source, digest(source)).file).name
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.part")
    shutil.copyfile(source, draft)
    return draft.replace(target)


def _form_with(card: Card, path: Path, sha256: str) -> Weights:
    for weights in card.weights:
        if weights.sha256 in (None, sha256):
            return weights
    expected = " or ".join(str(weights.sha256) for weights in card.weights)
    raise ConfigError(f"{path} is not {card.name}: its SHA-256 is {sha256}, not {expected}")


def _folders(card: Card, weights: Weights) -> list[Path]:
    if weights.package is None:
        return [Path(card.folder), *model_folders()]
    spec = importlib.util.find_spec(weights.package)  # finds the package without running it
    return [Path(folder) for folder in spec.submodule_search_locations or []] if spec else []
