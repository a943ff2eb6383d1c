"""A single-shot detector in eager PyTorch, from file to boxes: the peer in `compare_eager`.

The network is the importer's graph before any rewrite, run one torch call a layer, so that it is
written only once. Its batch norms are already folded, which favours the peer. Reading, anchors,
decoding and suppression share no code with the engine.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from facesieve.bench.accuracy.datasets import Boxes
from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph, attributes

# Each takes the node's attributes, then its inputs.
_OPS: dict[str, Callable[..., Any]] = {
    "Conv": lambda a, x, w, b: F.conv2d(
        x, w, b, a["strides"], a["pads"][:2], a["dilations"], a["group"]
    ),
    "MaxPool": lambda a, x: F.max_pool2d(
        x,
        a["kernel_shape"],
        a["strides"],
        a.get("pads", [0])[0],
        ceil_mode=bool(a.get("ceil_mode")),
    ),
    "AveragePool": lambda a, x: F.avg_pool2d(
        x, a["kernel_shape"], 1, a["pads"][0], count_include_pad=bool(a.get("count_include_pad"))
    ),
    "GlobalAveragePool": lambda a, x: x.mean((2, 3), keepdim=True),
    "Resize": lambda a, x, size: F.interpolate(x, size[2:], mode="bilinear", align_corners=True),
    "Shape": lambda a, x: x.shape,
    "Relu": lambda a, x: x.relu_(),
    "Sigmoid": lambda a, x: x.sigmoid(),
    "Neg": lambda a, x: -x,
    "Add": lambda a, x, y: x + y,
    "Mul": lambda a, x, y: x * y,
    "Div": lambda a, x, y: x / y,
    "Concat": lambda a, *maps: torch.cat(maps, a["axis"]),
    "Transpose": lambda a, x: x.permute(a["perm"]),
    "Slice": lambda a, x, start, end, axis: x.narrow(int(axis), int(start), int(end - start)),
    "ReduceMax": lambda a, x, axis: x.amax(int(axis), keepdim=True),
    "ReduceL2": lambda a, x, axis: x.pow(2).sum(int(axis), keepdim=True).sqrt(),
}


class EagerNetwork:
    def __init__(self, graph: Graph) -> None:
        graph.prune()
        self._input, self._outputs = graph.input, list(graph.outputs.values())
        self._constants = {name: torch.tensor(value) for name, value in graph.constants.items()}
        last_use = {name: node.output[0] for node in graph.nodes for name in node.input}
        self._steps = [
            (
                _OPS[node.op_type],
                attributes(node),
                [name for name in node.input if name],
                node.output[0],
                {name for name in node.input if name and last_use[name] == node.output[0]},
            )
            for node in graph.nodes
        ]

    def __call__(self, x: Tensor) -> list[Tensor]:
        values = self._constants | {self._input: x}
        for op, settings, inputs, output, spent in self._steps:
            values[output] = op(settings, *(values[name] for name in inputs))
            for name in spent:  # freed as a module's locals would be
                del values[name]
        return [values[name] for name in self._outputs]


class EagerDetector:
    def __init__(self, card: Card, weights: Path, max_side: int) -> None:
        importer = import_module(f"facesieve.export.importers.{card.importer}")
        self.network = EagerNetwork(importer.build(card, weights)["net"])
        assert card.anchors is not None
        self._card, self._spec, self._max_side = card, card.anchors, max_side
        self._anchors: dict[tuple[int, ...], Tensor] = {}

    @torch.inference_mode()
    def detect_file(self, path: Path, threshold: float) -> Boxes:
        image: Any = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        full = np.array(image.shape[1::-1])
        size = np.round(full * min(1, self._max_side / full.max())).astype(int)
        image = cv2.resize(image, size.tolist())
        spec = self._card.input
        if spec.channels == "rgb":
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        x = torch.from_numpy(image).permute(2, 0, 1)[None].contiguous().float()
        mean, scale = (torch.tensor(value).reshape(-1, 1, 1) for value in (spec.mean, spec.scale))
        rows = self._decode(self.network((x - mean) * scale), size.tolist(), threshold)
        rows[:, :4] = (rows[:, :4] * np.tile(full / size, 2)).clip(0, np.tile(full, 2))
        return rows

    def _decode(self, heads: list[Tensor], size: list[int], threshold: float) -> Boxes:
        counts = [len(level.sizes) for level in self._spec.levels]
        pairs = list(zip(heads, counts, strict=True))
        logits = torch.cat([head[..., : 2 * n].reshape(-1, 2) for head, n in pairs])
        shifts = torch.cat([head[..., 2 * n : 6 * n].reshape(-1, 4) for head, n in pairs])
        scores = logits.softmax(1)[:, 1]
        passed = scores >= threshold
        if tuple(size) not in self._anchors:
            self._anchors[tuple(size)] = self._make_anchors(heads, size)
        anchors, shifts = self._anchors[tuple(size)][passed], shifts[passed]
        shift_variance, size_variance = self._spec.variances
        centres = anchors[:, :2] + shift_variance * shifts[:, :2] * anchors[:, 2:]
        sides = anchors[:, 2:] * torch.exp(size_variance * shifts[:, 2:])
        rows: Any = torch.cat([centres - sides / 2, sides, scores[passed, None]], 1).numpy()
        kept = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0, self._card.nms)
        boxes: Boxes = rows[np.array(kept, int)]
        boxes[:, 2:4] += boxes[:, :2]
        return boxes

    def _make_anchors(self, heads: list[Tensor], size: list[int]) -> Tensor:
        """Centre x and y, width and height."""
        stretch = self._spec.aspect**0.5
        anchors = torch.tensor(
            [
                ((j + 0.5) * level.stride, (i + 0.5) * level.stride, side / stretch, side * stretch)
                for head, level in zip(heads, self._spec.levels, strict=True)
                for i in range(head.shape[1])
                for j in range(head.shape[2])
                for side in level.sizes
            ]
        )
        return torch.minimum(anchors, torch.tensor(size * 2)) if self._spec.clamp else anchors
