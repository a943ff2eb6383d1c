"""The `top` output: a detector's best rows, so that its whole heads need not leave the GPU.

It is batch x heads x `TOP` x columns, best first. The columns are the row's best score, its index
in the head, and then the row itself, padded with zeros to the widest head's.
"""

from typing import TYPE_CHECKING

import numpy as np

from facesieve.export.card import Anchors

if TYPE_CHECKING:
    from facesieve.export.graphs.graph import Graph

LEAST_GPU_SIDE = 32  # of the canvases that engines are built for
TOP = 256
SCORE, INDEX, ROW = range(3)
NO_ROW = -1.0  # the score of the entries that fill up a head of fewer than `TOP` rows
_NOT_A_NUMBER = 2.0  # ranks first, so that the decoder sees it and stops the scan


def add_top(graph: "Graph", spec: Anchors, widths: list[int]) -> None:
    """`widths` is the last dimension of each head."""
    from onnx import TensorProto

    def column(x: str) -> str:
        return graph.add("Unsqueeze", x, np.array([2]))

    tops = []
    for index, width in enumerate(widths):
        rows = graph.add("Reshape", graph.outputs[f"head{index}"], np.array([0, -1, width]))
        scores = _best_scores(graph, rows, spec, width)
        scores = graph.add("Pad", scores, np.array([0, 0, 0, TOP]), np.array(NO_ROW))
        rows = graph.add("Pad", rows, np.array([0, 0, 0, 0, TOP, max(widths) - width]))
        best = graph.add("TopK", scores, np.array([TOP]), axis=1)
        graph.nodes[-1].output.append(where := f"{best}/where")
        joined = graph.add(
            "Concat",
            column(best),
            column(graph.add("Cast", where, to=TensorProto.FLOAT)),
            graph.add("GatherND", rows, column(where), batch_dims=1),
            axis=2,
        )
        tops.append(graph.add("Unsqueeze", joined, np.array([1])))
    graph.outputs["top"] = graph.add("Concat", *tops, axis=1)


def _best_scores(graph: "Graph", rows: str, spec: Anchors, width: int) -> str:
    """For each row, the highest score among its anchors, as `kernels.anchors` reads them."""
    paired = spec.score not in ("probability", "logit")
    step = 1 + paired
    end = step * (width // (step + 4 + 2 * spec.landmarks))
    first, last = (
        graph.add("Slice", rows, *(np.array([value]) for value in (start, end, 2, step)))
        for start in (0, step - 1)
    )
    if spec.score == "two-logits":
        both = graph.add("Mul", graph.add("Sigmoid", first), graph.add("Sigmoid", last))
        scores = graph.add("Sqrt", both)
    elif spec.score == "softmax-logits":
        scores = graph.add("Sigmoid", graph.add("Sub", last, first))
    else:
        scores = graph.add("Sigmoid", last) if spec.score == "logit" else last
    scores = graph.add("Where", graph.add("IsNaN", scores), np.array(_NOT_A_NUMBER), scores)
    return graph.add("ReduceMax", scores, np.array([2]), keepdims=0)
