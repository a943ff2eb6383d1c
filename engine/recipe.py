"""Settings with every default settled and every graph exported: all that a worker needs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec.structs import replace

from facesieve import __version__
from facesieve.engine.backend import Backend, detector_module, open_backend
from facesieve.engine.settings import BEST_DETECTOR, DEFAULT_BACKEND, INCLUDED_DETECTOR, Settings
from facesieve.export import store
from facesieve.export.build import exported
from facesieve.export.card import SECOND_CARD, SECOND_NETWORK, Card, Decision, load_card
from facesieve.export.errors import ConfigError
from facesieve.export.ranges import find_ranges
from facesieve.export.text import is_yaml_path

log = logging.getLogger("facesieve")


class Model(msgspec.Struct, frozen=True, kw_only=True):
    """An embedder or a pose model, exported."""

    card: Card
    sha256: str
    precision: str
    graph: str


class ReferenceFace(msgspec.Struct, frozen=True, kw_only=True):
    """The face that stands for a person in one reference photo."""

    person: str
    name: str  # the photo's
    sha256: str
    number: int | None  # from the left, if the photo has several faces
    box: tuple[float, float, float, float]
    doubt: str | None
    embedding: list[float]


class Matching(msgspec.Struct, frozen=True, kw_only=True):
    embedder: Model
    decision: Decision | None
    references: list[ReferenceFace]

    def manifest(self) -> dict[str, object]:
        """What decides the scores. It holds no embedding."""
        faces = {
            face.sha256 if face.number is None else f"{face.sha256}#{face.number}"
            for face in self.references
        }
        return {
            "match_sha256": sorted(faces),
            "embedder_sha256": self.embedder.sha256,
            "embedder_precision": self.embedder.precision,
        }


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    settings: Settings
    card: Card
    model_sha256: str
    graphs: dict[str, str]  # each network's ONNX file, on this machine
    second_sha256: str | None = None  # of MTCNN's weights, if its O-Net gives a second opinion
    device: str
    versions: dict[str, str]
    address: str | None = None  # of what the back end's workers share
    matching: Matching | None = None

    @contextmanager
    def hosted(self) -> Iterator["Recipe"]:
        """Start whatever the workers share, and give the recipe that leads them to it."""
        graphs = [Path(path) for path in self.graphs.values()]
        graphs += [Path(self.matching.embedder.graph)] if self.matching else []
        with self.backend().hosting(graphs) as address:
            yield replace(self, address=address)

    def backend(self, threads: int = 1) -> Backend:
        return open_backend(str(self.settings.backend), threads, self.address)


def prepare(settings: Settings) -> Recipe:
    """Check the settings against this machine, before any work. References are embedded later."""
    card = load_card(str(settings.detector or default_detector()), "detect")
    if not card.decoder.isidentifier() or not find_spec(detector_module(card.decoder)):
        raise ConfigError(f"the card of {card.name} names an unknown decoder, {card.decoder!r}")
    backend_name = settings.backend or DEFAULT_BACKEND
    backend = open_backend(backend_name)
    device = backend.device()
    graphs, sha256, precision = prepare_graphs(card, backend, settings.precision)
    options = _settle_options(card, settings.options)
    if card.importer is None:  # with no graph to export, nothing has checked it yet
        from facesieve.engine.detector import open_detector

        open_detector(card, {}, options)
    is_file = is_yaml_path(str(settings.detector))
    settled = replace(
        settings.with_size_settled(),
        detector=str(Path(str(settings.detector)).resolve()) if is_file else card.name,
        threshold=float(card.threshold or 0 if settings.threshold is None else settings.threshold),
        backend=backend_name,
        precision=precision,
        options=options,
    )
    recipe = Recipe(
        settings=settled,
        card=card,
        model_sha256=sha256,
        graphs={name: str(path) for name, path in graphs.items()},
        device=device,
        versions={"facesieve": __version__}
        | {
            name: metadata.version(name) for name in (backend.package, "llvmlite", "numba", "numpy")
        },
    )
    is_searched = settings.match or not settled.single_pass  # reference photos always are
    return with_second_opinion(recipe) if card.weighing and is_searched else recipe


def with_second_opinion(recipe: Recipe) -> Recipe:
    graph, sha256 = second_graph(recipe.backend(), recipe.settings.precision)
    graphs = recipe.graphs | {SECOND_NETWORK: str(graph)}
    return replace(recipe, graphs=graphs, second_sha256=sha256)


def second_graph(backend: Backend, precision: str | None) -> tuple[Path, str]:
    """The network whose opinion a card's `weighing` takes, and its weights' SHA-256."""
    graphs, sha256, _ = prepare_graphs(load_card(SECOND_CARD), backend, precision)
    return graphs[SECOND_NETWORK], sha256


def prepare_graphs(
    card: Card, backend: Backend, precision: str | None
) -> tuple[dict[str, Path], str, str]:
    """Any card's ONNX files for this back end, the weights' SHA-256, and the precision."""
    if precision and precision not in backend.forms:
        raise ConfigError(f"{backend.package} runs {' or '.join(backend.forms)}, not {precision}")
    weights, sha256 = store.checked_weights(card)
    if card.importer is None:
        if "fp16" in backend.forms or precision not in (None, "fp32"):
            raise ConfigError(f"{card.name} has no network, so it runs only on the CPU, in fp32")
        return {}, sha256, "fp32"
    precision = precision or backend.default_precision(find_ranges(card, sha256) is not None)
    return exported(card, weights, sha256, backend.forms[precision]), sha256, precision


def default_detector() -> str:
    if store.is_installed(load_card(BEST_DETECTOR)):
        return BEST_DETECTOR
    log.warning(
        f"using {INCLUDED_DETECTOR}; for the faster, more accurate {BEST_DETECTOR}, "
        f"run `facesieve models fetch {BEST_DETECTOR}`"
    )
    return INCLUDED_DETECTOR


def _settle_options(card: Card, asked: dict[str, str | float]) -> dict[str, str | float]:
    options = dict(card.options)
    for name, value in asked.items():
        key = name.lower().replace("-", "_")
        if key not in options:
            known = ", ".join(options) or "none"
            raise ConfigError(f"{card.name} has no option {name!r}; its options: {known}")
        try:
            options[key] = str(value) if isinstance(options[key], str) else float(value)
        except ValueError as error:
            raise ConfigError(f"the option {name} must be a number, not {value!r}") from error
        low, high = card.option_limits.get(key, (None, None))
        if low is not None and high is not None and not low <= float(options[key]) <= high:
            raise ConfigError(f"the option {name} must be from {low:g} to {high:g}, not {value}")
    return options
