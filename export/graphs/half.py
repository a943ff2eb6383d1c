"""FP16, written into the graph, since a strongly typed runtime takes its types from there."""

import numpy as np
from onnx import NodeProto, TensorProto

from facesieve.export.graphs.graph import Graph

# Anything else stays in FP32: the sums of squares in a normalisation would overflow.
_EVERY_INPUT = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Add", "Sub", "Concat", "PRelu", "Clip")
_FIRST_INPUT = (
    *("Relu", "LeakyRelu", "MaxPool", "AveragePool", "Resize"),
    *("Transpose", "Reshape", "Flatten", "Slice", "Split", "Shape"),
)
_LARGEST = float(np.finfo(np.float16).max)


def to_half(graph: Graph) -> None:
    """Run the convolutions, and what lies between them, in FP16. Outputs stay FP32."""
    graph.prune()
    half: set[str] = set()
    casts: dict[str, str] = {}  # each tensor's copy in the other type

    def as_type(name: str, halved: bool) -> str:
        if not name or (name in half) == halved:
            return name
        if name in graph.constants:
            return graph.constant(
                graph.constants[name].clip(-_LARGEST, _LARGEST).astype(np.float16)
            )
        if name not in casts:
            to = TensorProto.FLOAT16 if halved else TensorProto.FLOAT
            casts[name] = graph.add("Cast", name, to=to)
        return casts[name]

    for node in list(graph.nodes):
        if node.op_type == "Cast" and node.input[0] == graph.input:
            node.attribute[0].i = TensorProto.FLOAT16  # bytes are exact in FP16
            half.add(node.output[0])
            continue
        count = _half_inputs(node, half)
        node.input[:] = [as_type(name, index < count) for index, name in enumerate(node.input)]
        if count and node.op_type != "Shape":
            half.update(node.output)
    graph.outputs = {name: as_type(tensor, False) for name, tensor in graph.outputs.items()}


def _half_inputs(node: NodeProto, half: set[str]) -> int:
    """How many of the node's inputs, from the first, are to be FP16."""
    if node.op_type in _EVERY_INPUT and (node.op_type == "Conv" or half & set(node.input)):
        return len(node.input)
    return int(node.op_type in _FIRST_INPUT and node.input[0] in half)
