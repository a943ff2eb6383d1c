"""`facesieve compile`."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from facesieve.commands._detection import add_detection_options, detection_keywords
from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.settings import DEFAULT_MAX_SIDE, Settings
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.engine.backends.tensorrt.driver import Gpu
    from facesieve.profiles.target import Target

log = logging.getLogger("facesieve")

Row = dict[str, object]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", metavar="NAME", help="a target's name or file (default: this machine)"
    )
    add_detection_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.profiles.target import apply_target, load_target

    target = load_target(args.target)
    settings = Settings(**detection_keywords(args))
    if target.kind == "gpu" and settings.backend in (None, "tensorrt"):
        _require_supported(target)
    settings, _ = apply_target(target, settings)
    build = _for_gpu if settings.backend == "tensorrt" else _for_cpu
    print_table(list(build(target, settings)), args.json)
    return 0


def _require_supported(target: "Target") -> None:
    from facesieve.engine.backends.tensorrt.driver import Gpu, require_supported

    if target.compute_capability:
        require_supported(Gpu(target.title, target.compute_capability))


def _for_gpu(target: "Target", settings: Settings) -> Iterator[Row]:
    from facesieve.engine.backend import open_backend
    from facesieve.engine.backends.tensorrt.driver import Context
    from facesieve.engine.backends.tensorrt.plans import plan, plan_path
    from facesieve.engine.backends.tensorrt.shapes import graph_input
    from facesieve.engine.recipe import default_detector, prepare_graphs, second_graph
    from facesieve.export.card import SECOND_NETWORK, load_card

    gpus = _gpus(target)
    card = load_card(settings.detector or default_detector())
    backend = open_backend("tensorrt")
    graphs, _, precision = prepare_graphs(card, backend, settings.precision)
    if card.weighing:
        graphs[SECOND_NETWORK] = second_graph(backend, precision)[0]
    if not graphs:
        raise ConfigError(f"{card.name} has no network to run on a GPU")
    for gpu, (name, graph) in ((gpu, item) for gpu in gpus for item in graphs.items()):
        declared = graph_input(graph)
        side = settings.max_side or DEFAULT_MAX_SIDE
        shorter = range(side // 2, side + 1, side // 4)
        sized = [declared.profile(*pair) for s in shorter for pair in ((s, side), (side, s))]
        for profile in dict.fromkeys([*declared.usual_profiles(), *sized]):
            with Context(gpu).current() if gpu.cuda_version else nullcontext():
                plan(graph, profile, gpu)
            yield {
                "model": card.name,
                "network": name,
                "precision": precision,
                "device": gpu.name,
                "built": f"an engine for up to {profile}",
                "file": str(plan_path(graph, profile, gpu)),
            }


def _gpus(target: "Target") -> list["Gpu"]:
    from facesieve.engine.backends.tensorrt.driver import Gpu, usable_gpus
    from facesieve.engine.backends.tensorrt.plans import builds_without

    if target.kind != "gpu":
        return usable_gpus()
    absent = Gpu(target.title, target.compute_capability or 0)
    if builds_without(absent):
        return [absent]
    try:
        if gpus := [gpu for gpu in usable_gpus() if target.is_device(gpu.name)]:
            return gpus
        cause = "this machine has none"
    except ConfigError as error:
        cause = str(error)
    raise ConfigError(
        f"this runtime builds for the {target.title} only on that card ({cause}); TensorRT-RTX "
        "(FACESIEVE_TENSORRT=rtx) builds for GeForce and RTX cards without one"
    )


def _for_cpu(target: "Target", settings: Settings) -> Iterator[Row]:
    """Scan the portrait at each shape that photographs shrink to, which fills every cache."""
    from facesieve.engine.backends.openvino import OpenVino
    from facesieve.engine.frame import Frame
    from facesieve.engine.recipe import prepare
    from facesieve.engine.resize import resized
    from facesieve.engine.sample_pictures import portrait
    from facesieve.engine.search.finder import Finder

    recipe = prepare(settings)
    built = "a graph"
    if target.kind == "cpu" and not target.is_device(recipe.device):
        log.warning(
            "this is not the %s: its graphs are built, but engines only on that CPU", target.title
        )
    else:
        side = recipe.settings.max_side or DEFAULT_MAX_SIDE
        has_engines = isinstance(recipe.backend(), OpenVino) and not recipe.settings.resize
        shorter = range(side, side // 2 - 1, -32) if has_engines else [side]
        sizes = {size for short in shorter for size in ((side, short), (short, side))}
        with closing(Finder(recipe)) as finder:
            for size in sizes:
                finder.find(Frame(resized(portrait(), *size), *size))
        built += f", and engines for {len(sizes)} picture shapes" if has_engines else ""
    for name, graph in recipe.graphs.items():
        yield {
            "model": recipe.card.name,
            "network": name,
            "precision": recipe.settings.precision,
            "device": recipe.device,
            "built": built,
            "file": graph,
        }
