"""Timing a network whose trained weights are not at hand.

A recipe made here is the only way to run synthetic weights, and no scan can ask for one.
"""

from msgspec.structs import replace

from facesieve import __version__
from facesieve.engine.backend import open_backend
from facesieve.engine.recipe import Recipe, prepare
from facesieve.engine.settings import DEFAULT_BACKEND, Settings
from facesieve.export import store
from facesieve.export.build import exported
from facesieve.export.card import Card, load_card
from facesieve.export.errors import ConfigError

SYNTHETIC = "synthetic"  # stands where the weights' SHA-256 would
_IMPORTERS = ("dsfd", "dsfd_vgg", "pyramidbox")


def needs_synthetic(card: Card) -> bool:
    """Whether this detector's weights are missing, and made-up ones can stand in."""
    return card.importer in _IMPORTERS and not store.is_installed(card)


def timing_recipe(settings: Settings) -> Recipe:
    """As `prepare`, but with synthetic weights where they are needed. Those find no face."""
    if settings.detector is None or not needs_synthetic(card := load_card(settings.detector)):
        return prepare(settings)
    from facesieve.export.importers.shared.ssd import SYNTHETIC_WEIGHTS

    backend = open_backend(name := settings.backend or DEFAULT_BACKEND)
    precision = settings.precision or backend.default_precision(has_int8_ranges=False)
    if precision == "int8" or precision not in backend.forms:
        raise ConfigError(f"{name} cannot time synthetic weights in {precision}")
    # Small inputs keep every score well under 1, so that no box is decoded.
    card = replace(card, threshold=1, input=replace(card.input, scale=1 / 128))
    graphs = exported(card, SYNTHETIC_WEIGHTS, SYNTHETIC, backend.forms[precision])
    return Recipe(
        settings=replace(
            settings.with_size_settled(),
            threshold=1.0,
            backend=name,
            precision=precision,
        ),
        card=card,
        model_sha256=SYNTHETIC,
        graphs={key: str(path) for key, path in graphs.items()},
        device=backend.device(),
        versions={"facesieve": __version__},
    )
