"""`facesieve export`: write a model's ONNX graphs, and measure its INT8 ranges."""

import argparse
import sys
from pathlib import Path

from facesieve.export import store
from facesieve.export.build import exported
from facesieve.export.card import Card, load_card
from facesieve.export.errors import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a model's name, or a card file")
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=("fp32", "int8"),
        help="default: fp32, or int8 after --calibrate",
    )
    parser.add_argument(
        "--to", type=Path, metavar="DIR", help="write the graphs here (default: only in the cache)"
    )
    parser.add_argument(
        "--calibrate",
        type=Path,
        metavar="DIR",
        help="measure INT8 ranges on these photos; they are kept only if INT8 agrees with FP32",
    )


def run(args: argparse.Namespace) -> int:
    card = load_card(args.name)
    if card.importer is None:
        raise ConfigError(f"{card.name} is not a neural network, so it has no ONNX graph")
    weights, sha256 = store.checked_weights(card)
    if args.calibrate:
        print(_calibrate(card, args.name, args.calibrate), file=sys.stderr)
    precision = args.precision or ("int8" if args.calibrate else "fp32")
    for network, path in exported(card, weights, sha256, precision).items():
        label = card.name if network == "net" else f"{card.name}-{network}"
        print(_publish(path, args.to / f"{label}-{precision}.onnx") if args.to else path)
    return 0


def _calibrate(card: Card, name: str, folder: Path) -> str:
    from facesieve.bench.calibration.detector import calibrate, photos_in
    from facesieve.bench.calibration.embedder import calibrate_embedder

    if card.task == "detect":
        kept, agreement = calibrate(name, photos_in(folder))
        return f"INT8 agrees with FP32 on {agreement:.1%} of faces; kept {kept}"
    if card.task == "embed":
        kept, cosine = calibrate_embedder(name, photos_in(folder))
        return f"INT8's embeddings have a mean cosine of {cosine:.3f} with FP32's; kept {kept}"
    raise ConfigError(f"{card.name} is a pose model; only detectors and embedders are calibrated")


def _publish(graph: Path, target: Path) -> Path:
    """Copy a graph with its shapes written in, as other tools expect."""
    import onnx

    if target.exists() and b"facesieve" not in target.read_bytes()[:64]:
        raise ConfigError(f"{target} exists and is not a graph of ours")
    target.parent.mkdir(parents=True, exist_ok=True)
    onnx.shape_inference.infer_shapes_path(graph, target)
    return target
