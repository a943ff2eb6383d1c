"""How faces are looked for, as the user asked."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import msgspec

from facesieve.export.errors import ConfigError

DEFAULT_BACKEND = "native"
BACKENDS = (DEFAULT_BACKEND, "openvino", "onnxruntime", "tensorrt")
PRECISIONS = ("fp32", "fp16", "int8")
DEFAULT_MAX_SIDE = 640
# The default is the first if its weights are installed. The second comes with facesieve.
BEST_DETECTOR, INCLUDED_DETECTOR = "yunet", "mtcnn"


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """None means the default. `recipe.prepare` settles the defaults."""

    detector: str | None = None
    threshold: float | None = None
    max_side: int | None = None
    resize: float | None = None  # percent
    single_pass: bool = False
    thorough: bool = False
    backend: str | None = None
    precision: str | None = None
    options: dict[str, str | float] = {}  # the detector's own settings
    match: tuple[str, ...] = ()  # reference photos to score each face against
    embedder: str | None = None
    store_embeddings: bool = False

    def __post_init__(self) -> None:
        check_range("threshold", self.threshold, Real, 0, 1)
        check_range("max_side", self.max_side, Integral, 32, 8192)
        check_range("resize", self.resize, Real, 1, 400)
        _check_choice("backend", self.backend, BACKENDS)
        _check_choice("precision", self.precision, PRECISIONS)
        if self.max_side is not None and self.resize is not None:
            raise ConfigError("give max_side or resize, not both")
        if self.thorough and (self.single_pass or self.resize is not None):
            raise ConfigError("thorough cannot be combined with single_pass or resize")
        if self.embedder and not self.embeds:
            raise ConfigError("embedder needs reference photos in match, or store_embeddings")

    @property
    def embeds(self) -> bool:
        """Whether a scan embeds each face that it finds."""
        return bool(self.match or self.store_embeddings)

    def with_size_settled(self) -> "Settings":
        """`resize` implies a single pass, and without it there is always a `max_side`."""
        return msgspec.structs.replace(
            self,
            max_side=None if self.resize else int(self.max_side or DEFAULT_MAX_SIDE),
            single_pass=self.single_pass or self.resize is not None,
        )


def command_words(keywords: Mapping[str, Any]) -> list[str]:
    """The options of `facesieve scan` that mean these keywords of `Scanner`."""
    words = []
    for name, value in keywords.items():
        flag = "--option" if name == "options" else f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            words += ["--no-carve"] * (not value) if name == "carve" else [flag] * value
            continue
        if isinstance(value, Mapping):
            value = [f"{key}={setting}" for key, setting in value.items()]
        for each in value if isinstance(value, list | tuple) else [value] * (value is not None):
            words += [f"{flag}={each}"] if str(each).startswith("-") else [flag, str(each)]
    return words


def check_range(name: str, value: float | None, kind: type, low: float, high: float) -> None:
    if value is not None and not (isinstance(value, kind) and low <= value <= high):
        number = "a whole number" if kind is Integral else "a number"
        raise ConfigError(f"{name} must be {number} from {low} to {high}, not {value!r}")


def _check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise ConfigError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
