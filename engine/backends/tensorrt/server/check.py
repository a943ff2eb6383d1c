"""The short self-test that a new engine passes before it sees evidence."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.engine.backends.tensorrt.jobs import Floats, GpuJob, GpuReply, GpuRequest
from facesieve.engine.backends.tensorrt.shapes import ShapeRange, graph_input
from facesieve.engine.resize import resized
from facesieve.engine.sample_pictures import portrait
from facesieve.export.errors import RunError
from facesieve.export.graphs.top import INDEX, ROW, SCORE

SIDE = 256
# The most that an output may differ, as a share of its spread. Rounding stays far below; zeros,
# another tensor or another picture's output are far above.
TOLERANCE, INT8_TOLERANCE = 0.1, 0.3


def check_engine(
    graph: Path, profile: ShapeRange, run: Callable[[list[GpuJob]], list[GpuReply]]
) -> None:
    """Compare the engine with ONNX Runtime on the same graph, for a batch of unlike pictures."""
    height, width = profile.least[1:]
    if not graph_input(graph).fixed:
        height = width = SIDE + -SIDE % height
    upright = resized(portrait(), width, height)
    pictures = np.stack([upright, upright[::-1]])[: profile.most[0]]
    jobs = [GpuJob(GpuRequest.as_they_are(str(graph), one[None]), one[None]) for one in pictures]
    replies = [reply.outputs() for reply in run(jobs)]
    found = {name: np.concatenate([one[name] for one in replies]) for name in replies[0]}
    expected = OnnxRuntimeNetwork(graph, as_written=True).run(pictures)

    if "top" in expected:
        expected["top"] = expected["top"][..., SCORE]
        found["top"] = _scores_if_rows_match(found)
    tolerance = INT8_TOLERANCE if _is_quantised(graph) else TOLERANCE
    for name, right in expected.items():
        error = _difference(found.get(name), right, name == "top")
        if not error <= tolerance:
            raise RunError(
                f"the engine of {graph.name} failed its check: {name} is off by {error:.0%} on a "
                "known picture; try another --precision, or --backend native"
            )


def _is_quantised(graph: Path) -> bool:
    return any(node.op_type == "QuantizeLinear" for node in onnx.load(graph).graph.node)


def _difference(found: Floats | None, right: Floats, are_scores: bool) -> float:
    if found is None or found.shape != right.shape:
        return np.inf
    if are_scores:
        return float(np.abs(found - right).max())
    return float(np.sqrt(np.square(found - right).mean())) / max(float(right.std()), 1e-6)


def _scores_if_rows_match(outputs: dict[str, Floats]) -> Floats:
    """The scores in `top`, with NaN for each entry that is not the head's row that it names."""
    scores = outputs["top"][..., SCORE].copy()
    for picture, level in np.ndindex(scores.shape[:2]):
        head, entries = outputs[f"head{level}"][picture], outputs["top"][picture, level]
        rows = head.reshape(-1, head.shape[-1])
        named = rows.take(entries[:, INDEX].astype(np.intp), axis=0, mode="clip")
        same = np.isclose(named, entries[:, ROW : ROW + rows.shape[1]], 0.01, 0.01).all(1)
        scores[picture, level, ~same & (entries[:, SCORE] >= 0)] = np.nan
    return scores
