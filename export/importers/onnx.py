"""Any ONNX file. A detector's outputs are joined into rows of score, box and landmarks."""

import math
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto

from facesieve.export.card import Card, Level
from facesieve.export.errors import ConfigError
from facesieve.export.graphs.graph import Array, Graph
from facesieve.export.importers.shared import trial


def build(card: Card, path: Path) -> dict[str, Graph]:
    graph, declared = _read(path)
    if card.task == "detect":
        join = _decoded_heads if card.decoder == "decoded" else _anchored_heads
        heads = join(card, graph, declared)
        graph.outputs = {f"head{index}": head for index, head in enumerate(heads)}
    return {"net": graph}


def read(path: Path) -> Graph:
    return _read(path)[0]


def _read(path: Path) -> tuple[Graph, list[int]]:
    """The graph, made to take float32 NCHW and give float32; and its declared width and height."""
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except (DecodeError, OSError) as error:
        raise ConfigError(f"{path} is not an ONNX model: {error}") from error
    if any(t.data_location == TensorProto.EXTERNAL for t in model.graph.initializer):
        raise ConfigError(
            f"{path} keeps its weights in another file, which its hash would not cover; "
            "join them with onnx.save(onnx.load(OLD), NEW)"
        )
    constants = {tensor.name for tensor in model.graph.initializer}
    used = {name for node in model.graph.node for name in node.input} - constants
    for unused in [value for value in model.graph.input if value.name not in used | constants]:
        model.graph.input.remove(unused)  # quantising tools leave the weights that they replace
    inputs = [value for value in model.graph.input if value.name in used]
    if len(inputs) != 1:
        names = ", ".join(value.name for value in inputs) or "none"
        raise ConfigError(f"{path} is not an ONNX model with one input; its inputs: {names}")
    kind = inputs[0].type.tensor_type
    sides = [max(side.dim_value, 0) for side in kind.shape.dim] or [0] * 4
    channels_last = sides[-1] == 3
    if len(sides) != 4 or not (channels_last or sides[1] in (0, 3)):
        raise ConfigError(f"{path} takes the shape {sides}, not a batch of three-channel pictures")
    try:
        graph = Graph.from_model(model)
    except (RuntimeError, StopIteration, ValueError, onnx.version_converter.ConvertError) as error:
        raise ConfigError(f"{path} cannot be brought to a current ONNX opset: {error}") from error

    readers, x = graph.consumers(graph.input), graph.input
    if channels_last:
        x = graph.add("Transpose", x, perm=[0, 2, 3, 1])
    if kind.elem_type != TensorProto.FLOAT:
        x = graph.add("Cast", x, to=kind.elem_type)
    graph.replace(graph.input, x, readers)
    for output in model.graph.output:
        if output.type.tensor_type.elem_type != TensorProto.FLOAT:
            cast = graph.add("Cast", graph.outputs[output.name], to=TensorProto.FLOAT)
            graph.outputs[output.name] = cast
    return graph, sides[2:0:-1] if channels_last else sides[:1:-1]


def level_outputs(card: Card, graph: Graph) -> list[tuple[str, ...]]:
    """For each level, the tensors of its scores, objectness, boxes and landmarks."""
    outputs, anchors = card.outputs, card.anchors
    if outputs is None or not (anchors or outputs.rows):
        raise ConfigError(
            f"the card of {card.name} needs `outputs`, and `anchors` or `outputs.rows`"
        )
    if anchors and bool(outputs.landmarks) != bool(anchors.landmarks):
        raise ConfigError(f"{card.name}: give both `outputs.landmarks` and `anchors.landmarks`")
    if bool(outputs.objectness) != bool(anchors and anchors.score == "two-logits"):
        raise ConfigError(f"{card.name}: `outputs.objectness` goes with `score: two-logits`")
    known: dict[str | int, str] = dict(enumerate(graph.outputs.values()))
    known.update(graph.outputs.items())
    kinds = [k for k in (outputs.scores, outputs.objectness, outputs.boxes, outputs.landmarks) if k]
    if missing := [name for kind in kinds for name in kind if name not in known]:
        raise ConfigError(
            f"{card.name} has no output {missing[0]!r}; it has {', '.join(graph.outputs)}"
        )
    if not (outputs.scores and outputs.boxes) or {len(kind) for kind in kinds} not in (
        {1},
        {len(anchors.levels) if anchors else 1},
    ):
        raise ConfigError(f"{card.name}: each list in `outputs` needs one entry, or one a level")
    return [tuple(known[name] for name in level) for level in zip(*kinds, strict=True)]


def _anchored_heads(card: Card, graph: Graph, declared: list[int]) -> list[str]:
    """Rows of one anchor each: for every level, or for all of them at once."""
    groups, spec = level_outputs(card, graph), card.anchors
    if spec is None:
        raise ConfigError(f"the card of {card.name} needs `anchors`")
    paired = spec.score not in ("probability", "logit")
    widths = [1, 1] if spec.score == "two-logits" else [1 + paired]
    widths += [4, 10] if spec.landmarks else [4]
    results, sizes = trial.run_trial(graph, card, declared), trial.trial_sizes(card)
    trial.check_scores(card, spec.score, np.concat([results[0][g[0]].ravel() for g in groups]))
    names = {tensor: name for name, tensor in graph.outputs.items()}
    heads = []
    for index, tensors in enumerate(groups):
        levels = spec.levels if len(groups) == 1 else [spec.levels[index]]
        parts = []
        for x, width in zip(tensors, widths, strict=True):
            for result, size in zip(results, sizes, strict=True):
                is_map = _is_map(card, names[x], result[x], levels, size, width)
            rows = graph.add("Transpose", x, perm=[0, 2, 3, 1]) if is_map else x
            parts.append(_as_rows(graph, rows, width))
        heads.append(graph.add("Concat", *parts, axis=2))
    return heads


def _is_map(
    card: Card, name: str, values: Array, levels: list[Level], size: tuple[int, int], width: int
) -> bool:
    """Whether an output is an NCHW map, and not rows. Raises ConfigError if it is neither."""
    grids = [[math.ceil(side / level.stride) for side in size[::-1]] for level in levels]
    per_cell = [len(level.sizes) for level in levels]
    if len(levels) == 1 and values.shape == (1, per_cell[0] * width, *grids[0]):
        return True
    anchors = sum(math.prod(grid) * count for grid, count in zip(grids, per_cell, strict=True))
    if (
        values.size != anchors * width
        or values.shape[-1] % width
        or (width > 1 and values.shape[-1] > width * max(per_cell))
    ):
        raise ConfigError(
            f"the card of {card.name} describes {anchors} anchors of {width} values at "
            f"{size[0]}x{size[1]}, but the output {name!r} has the shape {list(values.shape)}"
        )
    return False


def _decoded_heads(card: Card, graph: Graph, declared: list[int]) -> list[str]:
    """One head, with a row for each of the network's own boxes."""
    assert card.outputs is not None
    spec = card.outputs.rows
    assert spec is not None
    (tensors,) = level_outputs(card, graph)
    wanted = [[spec.score], list(spec.box), *([spec.landmarks] if spec.landmarks else [])]
    if len(tensors) != len(wanted) or len(spec.landmarks) not in (0, 10):
        raise ConfigError(f"{card.name}: `outputs.landmarks` goes with ten `rows.landmarks`")
    results = trial.run_trial(graph, card, declared)
    names = {tensor: name for name, tensor in graph.outputs.items()}
    parts: list[str] = []
    tables = []
    for x, columns in zip(tensors, wanted, strict=True):
        values = results[0][x]
        rows, shape = x, list(values.shape)
        if spec.transposed and values.ndim == 3:
            rows, values = graph.add("Transpose", x, perm=[0, 2, 1]), values.transpose(0, 2, 1)
        # Scores may come with no axis of columns.
        bare = not parts and values.ndim < results[0][tensors[1]].ndim
        width = 1 if bare or not values.ndim else values.shape[-1]
        if max(columns) >= width:
            raise ConfigError(
                f"{card.name}: the output {names[x]!r} {shape} has no column {max(columns)}"
            )
        tables.append(values.reshape(-1, width)[:, columns])
        parts.append(graph.add("Gather", _as_rows(graph, rows, width), np.array(columns), axis=2))
    if len({len(table) for table in tables}) > 1:
        raise ConfigError(f"{card.name}: its scores and boxes differ in their number of rows")
    trial.check_scores(card, "probability", tables[0])
    return [graph.add("Concat", *parts, axis=2)]


def _as_rows(graph: Graph, x: str, width: int) -> str:
    batch = graph.add("Shape", graph.input, end=1)
    return graph.add("Reshape", x, graph.add("Concat", batch, np.array([-1, width]), axis=0))
