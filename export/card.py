"""Model cards: where a model's weights come from, what it eats and how its output is read."""

import difflib
import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facesieve.export.errors import ConfigError
from facesieve.export.folders import data_folder
from facesieve.export.text import is_yaml_path, read_yaml

SHIPPED = Path(__file__).parent / "cards"
SECOND_CARD, SECOND_NETWORK = "mtcnn", "onet"  # whose opinion a `Weighing` takes

Task = Literal["detect", "embed", "pose"]
Positive = Annotated[int, msgspec.Meta(gt=0)]
Column = Annotated[int, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Weights(_Section, frozen=True):
    """One published form of a model's weights."""

    file: str
    sha256: str | None = None
    url: str | None = None  # a direct link; fetched only when the hash is pinned
    page: str | None = None  # where to download it by hand
    package: str | None = None  # an installed package that holds `file`


class Input(_Section, frozen=True):
    """The network takes (pixel - mean) * scale, both given in its own channel order."""

    channels: Literal["rgb", "bgr"] = "rgb"
    mean: float | tuple[float, float, float] = 0.0
    scale: float | tuple[float, float, float] = 1.0
    multiple: Positive = 32  # sides are padded to a multiple of this
    size: tuple[Positive, Positive] | None = None  # width and height, if they are fixed
    batch: Positive = 1  # the most faces that an embedder or a pose model takes in one run


class Rows(_Section, frozen=True):
    """Where the values are, in the outputs of a network that decodes its own boxes."""

    score: Column = 0
    box: tuple[Column, Column, Column, Column] = (0, 1, 2, 3)
    landmarks: list[Column] = []  # x and y of each of the five
    form: Literal["corners", "centre-size"] = "corners"
    relative: bool = False  # positions are shares of the input's sides, not pixels
    transposed: bool = False  # an output has a column, not a row, for each box


class Outputs(_Section, frozen=True):
    """An ONNX file's outputs by name or position: one a level, or one for all levels."""

    scores: list[str | int]
    boxes: list[str | int]
    landmarks: list[str | int] = []
    objectness: list[str | int] = []
    rows: Rows | None = None  # for the decoder `decoded`


class Level(_Section, frozen=True):
    stride: Positive
    sizes: list[float]  # one anchor a cell for each


class Anchors(_Section, frozen=True):
    levels: list[Level]
    # probability and logit are one value. two-logits are multiplied, after their sigmoids, under
    # a square root. softmax-logits and probabilities are pairs of background and face.
    score: Literal["probability", "logit", "two-logits", "softmax-logits", "probabilities"]
    box: Literal["centre", "sides"] = "centre"
    offset: float = 0.5  # of the anchor within its cell
    variances: tuple[float, float] = (0.1, 0.2)
    aspect: float = 1.0  # height over width
    clamp: bool = False  # anchors are cut to the picture's size
    landmarks: Literal[0, 5] = 0


class Decision(_Section, frozen=True):
    """An embedder's threshold, the error rates measured at it, and the faces that they hold for."""

    threshold: Annotated[float, msgspec.Meta(ge=-1, le=1)]
    source: str  # who chose it, and on what
    false_match_rate: Share | None = None
    false_non_match_rate: Share | None = None
    smallest_face: float = 42  # pixels
    largest_yaw: float = 40  # degrees


class Weighing(_Section, frozen=True):
    """A box's score, as a logit, is the sum of these times the facts named. Scores are logits too.

    `python -m facesieve.bench.calibration.weighing` fits them.
    """

    bias: float
    proposal: float  # the score in the pass that proposed the box
    best: float  # the higher of that and the score at a glance
    study: float  # the score in the larger crop
    second: float  # O-Net's score
    dim: float  # one if the picture is dark or hazy throughout
    turned: float  # one unless the face is upright
    probe: float  # one if the probe proposed it
    tiny: float  # the logarithm of how far it is under 14 pixels
    odd_size: float  # and of how far its size is from that of the nearest clear face


class Card(_Section, frozen=True):
    licence: str
    weights: list[Weights] = []
    format: Literal[1] = 1
    name: str = ""  # the file's stem
    folder: str = ""  # the file's folder
    title: str = ""
    task: Task = "detect"
    commercial: bool = True  # whether the licence allows commercial use
    importer: str | None = "onnx"  # a module of `export.importers`; null if there is no network
    input: Input = Input()
    outputs: Outputs | None = None
    decoder: str = "anchored"  # a module of `engine.detectors`
    anchors: Anchors | None = None
    threshold: Share | None = None
    hint: Share | None = None  # the least score that earns a closer look
    floor: Share = 0  # lower scores are given to any background, so AP leaves them out
    certain: Share | None = None  # has no effect
    weighing: Weighing | None = None  # with none, O-Net is not asked
    nms: Share = 0.3
    smallest_face: float = 12  # in pixels of the network's input
    options: dict[str, str | float] = {}  # what `--option` may change, with defaults
    option_limits: dict[str, tuple[float, float]] = {}
    decision: Decision | None = None  # an embedder with none gives scores only


def model_folders() -> list[Path]:
    """Where weights and users' cards are looked for. The last is ours to write."""
    named = os.environ.get("FACESIEVE_MODELS")
    return [*([Path(named)] if named else []), data_folder() / "models"]


def card_files() -> dict[str, Path]:
    """Every card by name. A user's card cannot replace a shipped one."""
    return {
        path.stem.lower(): path
        for folder in (*reversed(model_folders()), SHIPPED)
        for path in sorted(folder.glob("*.yaml"))
    }


def load_card(name: str, task: Task | None = None) -> Card:
    """The card with this name, or in this YAML file."""
    files = card_files()
    path = Path(name) if is_yaml_path(name) else files.get(name.lower())
    if path is None:
        close = difflib.get_close_matches(name.lower(), files, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(sorted(files))}"
        raise ConfigError(f"there is no model named {name!r}; {hint}")
    card = read_yaml(path, Card, ("task", "channels", "form", "score", "box", "decoder", "sha256"))
    if task and card.task != task:
        raise ConfigError(f"{name} is a model to {card.task}, not to {task}")
    if not card.weights:
        raise ConfigError(f"{path}: a card needs `weights`, such as [{{file: model.onnx}}]")
    if card.task == "detect" and card.threshold is None:
        raise ConfigError(f"{path}: a detector needs a `threshold`")
    if card.task == "detect" and card.decoder == "anchored" and card.anchors is None:
        raise ConfigError(f"{path}: a detector needs `anchors`")
    if card.decoder == "decoded" and (card.anchors or not (card.outputs and card.outputs.rows)):
        raise ConfigError(f"{path}: `decoder: decoded` needs `outputs.rows`, and no `anchors`")
    if card.task == "detect" and card.importer is None and card.decoder != "haar":
        raise ConfigError(f"{path}: `decoder: {card.decoder}` runs a network, so needs an importer")
    if isinstance(card.options.get("min_size"), str):
        raise ConfigError(f"{path}: `options.min_size` must be a number")
    if card.task != "detect" and (card.input.size is None or card.importer is None):
        raise ConfigError(f"{path}: a model to {card.task} needs `input.size` and an importer")
    return msgspec.structs.replace(card, name=path.stem.lower(), folder=str(path.parent.resolve()))
