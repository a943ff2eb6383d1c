"""Tiny ONNX detectors, in the layouts that users bring, which take a bright cell for a face."""

import numpy as np
import onnx
import yaml
from onnx import TensorProto

from facesieve.export.graphs.graph import Graph

CELL = 16
ANCHORED = {
    "outputs": {"scores": ["scores"], "boxes": ["boxes"]},
    "anchors": {"levels": [{"stride": CELL, "sizes": [CELL]}], "score": "logit"},
}


def bright_cells(layout="rows", size=None, channels_last=False, dtype=TensorProto.FLOAT):
    """A logit for each cell, and boxes that leave its anchor as it is."""
    graph = Graph()
    width, height = size or ("width", "height")
    graph.input_shape = [1, height, width, 3] if channels_last else [1, 3, height, width]
    graph.input_type = dtype
    x = graph.add("Cast", graph.input, to=TensorProto.FLOAT)
    x = graph.add("Transpose", x, perm=[0, 3, 1, 2]) if channels_last else x
    mean = np.full((1, 3, CELL, CELL), 1 / (3 * CELL * CELL))
    maps = {
        "scores": (graph.conv(x, mean, np.array([-200.0]), stride=CELL, pad=0), 1),
        "boxes": (graph.conv(x, np.zeros((4, 3, CELL, CELL)), stride=CELL, pad=0), 4),
    }
    count = width * height // CELL**2 if size else -1
    for name, (y, columns) in maps.items():
        if layout != "maps":
            y = graph.add("Transpose", y, perm=[0, 2, 3, 1])
            y = graph.add("Reshape", y, np.array([1, count, columns]))
        graph.outputs[name] = (
            graph.add("Transpose", y, perm=[0, 2, 1]) if layout == "columns" else y
        )
    return graph


def decoded_cells(size, form):
    """The same, giving probabilities and finished boxes."""
    graph = bright_cells(size=size)
    y, x = np.mgrid[: size[1] : CELL, : size[0] : CELL].reshape(2, 1, -1).astype(np.float32)
    scores = graph.add("Sigmoid", graph.outputs["scores"])
    if form == "one table":  # centre and size in pixels, then the score; a column a box
        boxes = np.stack([x + CELL / 2, y + CELL / 2, 0 * x + CELL, 0 * y + CELL], 2)
        table = graph.add("Concat", boxes, scores, axis=2)
        graph.outputs = {"table": graph.add("Transpose", table, perm=[0, 2, 1])}
        return graph
    boxes = np.stack([x, y, x + CELL, y + CELL], 2)[0] / np.tile(size, 2)
    scores = graph.add("Reshape", scores, np.array([-1]))  # relative corners, of the faces only
    kept = graph.add("NonZero", graph.add("Greater", scores, np.array(0.5)))
    kept = graph.add("Squeeze", kept, np.array([0]))
    graph.outputs = {
        "scores": graph.add("Gather", scores, kept),
        "boxes": graph.add("Gather", boxes, kept),
    }
    return graph


def save_model(folder, graph, card):
    """Write the file and its card, and give the card's path."""
    model = onnx.compose.add_prefix(
        graph.to_model(), "own/", rename_inputs=False, rename_outputs=False
    )
    onnx.save(model, folder / "own.onnx")
    whole = {"licence": "MIT", "weights": [{"file": "own.onnx"}], "threshold": 0.5} | card
    (folder / "own.yaml").write_text(yaml.safe_dump(whole))
    return str(folder / "own.yaml")
