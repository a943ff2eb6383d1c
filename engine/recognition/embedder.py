"""Networks that take one crop a face, and the embedder, which makes faces comparable."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from facesieve.engine.backend import Backend
from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.recipe import Model, prepare_graphs
from facesieve.engine.recognition.align import aligned
from facesieve.engine.record import Face
from facesieve.export import store
from facesieve.export.card import Card, load_card
from facesieve.export.errors import ConfigError, RunError
from facesieve.export.ranges import find_ranges

Vectors = NDArray[np.float32]  # one row a face

DEFAULT_EMBEDDERS = ("sface", "mobilefacenet-112", "mobilefacenet", "efficientnet-b0", "ghostnet")


def first_installed(names: Sequence[str]) -> str | None:
    return next((name for name in names if store.is_installed(load_card(name))), None)


def prepare_model(card: Card, backend: Backend, precision: str | None) -> Model:
    """At the detector's precision, except that a model with no INT8 ranges runs in FP32."""
    if precision == "int8" and not find_ranges(card, store.checked_weights(card)[1]):
        precision = "fp32"
    graphs, sha256, precision = prepare_graphs(card, backend, precision)
    if list(graphs) != ["net"]:
        raise ConfigError(f"the importer of {card.name} does not give a model to {card.task}")
    return Model(card=card, sha256=sha256, precision=precision, graph=str(graphs["net"]))


def prepare_embedder(
    name: str | None, backend: Backend, precision: str | None, weights_sha256: str | None = None
) -> Model:
    """Of a card's several files, the one with this hash is preferred."""
    card = load_card(name or first_installed(DEFAULT_EMBEDDERS) or DEFAULT_EMBEDDERS[0], "embed")
    weights = sorted(
        card.weights, key=lambda each: not weights_sha256 or each.sha256 != weights_sha256
    )
    return prepare_model(replace(card, weights=weights), backend, precision)


def require_landmarks(detector: Card) -> None:
    if not (detector.decoder == "mtcnn" or (detector.anchors and detector.anchors.landmarks)):
        raise ConfigError(
            f"{detector.name} gives no landmarks, so its faces cannot be aligned and compared; "
            "use yunet, scrfd-500m or mtcnn"
        )


class CropNetwork:
    """For one thread at a time. Batches are full or single, so only two shapes are compiled."""

    def __init__(self, model: Model, backend: Backend) -> None:
        assert model.card.input.size is not None
        self.model = model
        self.size = model.card.input.size
        self.network = backend.load(Path(model.graph))

    def run(self, crops: Sequence[Pixels]) -> Vectors:
        """The first output for each of one or more crops."""
        full, name = self.model.card.input.batch, self.model.card.name
        rows, start = [], 0
        while start < len(crops):
            count = full if len(crops) - start >= full else 1
            outputs = self.network.run(np.stack(crops[start : start + count]), recurring=True)
            output = next(iter(outputs.values()))
            if count > 1 and len(output) != count:
                raise RunError(f"{name} takes one face at a time; set `input.batch` to 1")
            rows.append(output.reshape(count, -1).copy())
            start += count
        values = np.concatenate(rows)
        if not (np.isfinite(values).all() and values.any(axis=1).all()):
            raise RunError(f"the runtime broke {name}: it gave only zeros, or NaN")
        return values


class Embedder(CropNetwork):
    def embed(self, crops: Sequence[Pixels]) -> Vectors:
        """Unit vectors for aligned crops. The product of two is their cosine."""
        values = self.run(crops)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        return values

    def embed_faces(self, frame: Frame, faces: Sequence[Face]) -> Vectors:
        return self.embed([aligned(frame, face, self.size) for face in faces])
