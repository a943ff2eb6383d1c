"""Any ONNX file. A detector's outputs are joined into rows of score, box and landmarks."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from facesieve.export.card import Card
from facesieve.export.errors import ConfigError
from facesieve.export.graph import Graph


def build(card: Card, path: Path) -> dict[str, Graph]:
    graph = read(path)
    if card.task == "detect":
        levels = level_outputs(card, graph)
        assert card.anchors and card.outputs
        paired = card.anchors.score not in ("probability", "logit")
        widths = [1, 1] if card.outputs.objectness else [1 + paired]
        widths += [4, 10] if card.anchors.landmarks else [4]
        batch = graph.add("Shape", graph.input, end=1)
        graph.outputs = {}
        for index, tensors in enumerate(levels):
            rows = [
                graph.add("Reshape", x, graph.add("Concat", batch, np.array([-1, width]), axis=0))
                for x, width in zip(tensors, widths, strict=True)
            ]
            graph.outputs[f"head{index}"] = graph.add("Concat", *rows, axis=2)
    return {"net": graph}


def read(path: Path) -> Graph:
    try:
        return Graph.from_model(onnx.load(path))
    except (DecodeError, RuntimeError, StopIteration, ValueError) as error:
        raise ConfigError(f"{path} is not an ONNX model with one input: {error}") from error


def level_outputs(card: Card, graph: Graph) -> list[tuple[str, ...]]:
    """For each level, the tensors of its scores, objectness, boxes and landmarks."""
    if card.outputs is None or card.anchors is None:
        raise ConfigError(f"the card of {card.name} needs `outputs` and `anchors`")
    if bool(card.outputs.landmarks) != bool(card.anchors.landmarks):
        raise ConfigError(f"{card.name}: give both `outputs.landmarks` and `anchors.landmarks`")
    known: dict[str | int, str] = dict(enumerate(graph.outputs.values()))
    known.update(graph.outputs.items())
    outputs = card.outputs
    kinds = [k for k in (outputs.scores, outputs.objectness, outputs.boxes, outputs.landmarks) if k]
    if missing := [name for kind in kinds for name in kind if name not in known]:
        raise ConfigError(
            f"{card.name} has no output {missing[0]!r}; it has {', '.join(graph.outputs)}"
        )
    if not (outputs.scores and outputs.boxes) or {len(kind) for kind in kinds} not in (
        {1},
        {len(card.anchors.levels)},
    ):
        raise ConfigError(f"{card.name}: each list in `outputs` needs one entry, or one a level")
    return [tuple(known[name] for name in level) for level in zip(*kinds, strict=True)]
