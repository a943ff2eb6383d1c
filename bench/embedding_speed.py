"""Embedding speed and accuracy, against ONNX Runtime taking one face at a time.

    python -m facesieve.bench.embedding_speed PAIRS [--embedder NAME] [--json]

Both sides get the same aligned crops and one thread, as a worker has, in alternating rounds.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from tabulate import tabulate

from facesieve.bench.verification.pairs import Pairs, load_pairs
from facesieve.bench.verification.study import by_photo, cross_validate, look_at, pair_scores
from facesieve.engine.backend import open_backend
from facesieve.engine.frame import Pixels
from facesieve.engine.recognition.embedder import Embedder, Vectors, prepare_model
from facesieve.engine.recognition.verifier import Verifier
from facesieve.export.card import Card
from facesieve.export.errors import ConfigError
from facesieve.export.importers.onnx import read
from facesieve.export.importers.sface import restore_weights
from facesieve.export.store import checked_weights

LEAST_SPEED_UP, MOST_LOSS = 4.0, 0.3  # the target: times the peer's rate, and points of accuracy

Embed = Callable[[Sequence[Pixels]], Vectors]


@dataclass(frozen=True, slots=True)
class Result:
    runtime: str
    faces_per_s: float
    speed_up: float
    accuracy: float
    least_cosine_with_peer: float


def peer(card: Card) -> Embed:
    """The published file in a session with default settings.

    Weights that it quantises are restored first: ONNX Runtime would do that again for every face.
    """
    import onnxruntime

    weights, _ = checked_weights(card)
    if weights.suffix != ".onnx":
        raise ConfigError(f"{card.name} is not published as ONNX, so there is no peer to run")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = weights.read_bytes()
    if card.importer == "sface":
        restore_weights(graph := read(weights))
        model = graph.to_model().SerializeToString()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    name, spec = session.get_inputs()[0].name, card.input
    mean, scale = np.array(spec.mean, np.float32), np.array(spec.scale, np.float32)

    def embed(crops: Sequence[Pixels]) -> Vectors:
        ordered = (crop[..., ::-1] if spec.channels == "bgr" else crop for crop in crops)
        blobs = (((crop - mean) * scale).transpose(2, 0, 1)[None] for crop in ordered)
        vectors: Vectors = np.concatenate([session.run(None, {name: blob})[0] for blob in blobs])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    return embed


def measure(pairs: Pairs, embedder: str | None, rounds: int) -> list[Result]:
    """The peer first, then facesieve at each precision, its default last."""
    with Verifier(embedder) as verifier:
        looks, model = look_at(pairs, verifier), verifier.embedder.model
    crops = [look.crop for look in looks if look.crop is not None]
    backend = open_backend("native")
    runners = {"ONNX Runtime, one face a run": peer(model.card)}
    for precision in dict.fromkeys(("fp32", model.precision)):
        ours = Embedder(prepare_model(model.card, backend, precision), backend)
        runners[f"facesieve {precision}"] = ours.embed

    outputs = {name: embed(crops) for name, embed in runners.items()}  # which also warms them up
    rates: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, embed in runners.items():
            start = time.perf_counter()
            embed(crops)
            rates[name].append(len(crops) / (time.perf_counter() - start))

    first, results = next(iter(runners)), []
    for name, found in outputs.items():
        vectors = by_photo(looks, found)
        rate = statistics.median(rates[name])
        accuracy = 100 * float(cross_validate(pairs, pair_scores(pairs, vectors)).mean())
        agreement = float((found * outputs[first]).sum(1).min())
        speed_up = rate / statistics.median(rates[first])
        results.append(Result(name, rate, speed_up, accuracy, agreement))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", metavar="PAIRS")
    parser.add_argument("--embedder", metavar="NAME")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    try:
        results = measure(load_pairs(args.pairs), args.embedder, max(1, args.rounds))
    except ConfigError as error:
        parser.error(str(error))
    rows = [asdict(result) for result in results]
    print(json.dumps(rows, indent=2) if args.json else tabulate(rows, "keys", floatfmt=".4g"))
    ours = results[-1]
    met = ours.speed_up >= LEAST_SPEED_UP and ours.accuracy >= results[0].accuracy - MOST_LOSS
    print(f"the target is {'met' if met else 'missed'}", file=sys.stderr)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
