"""An ONNX graph in a form that is easy to build and to rewrite."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper, version_converter

OPSET = 19
Array = NDArray[Any]


class Graph:
    """One input, named outputs, and nodes in any order. Tensors are known by name.

    Importers return graphs that take normalised float32 NCHW; `rewrite.take_pixels` changes that.
    """

    def __init__(self) -> None:
        self.input = "input"
        self.input_type: int = TensorProto.FLOAT
        self.input_shape: list[int | str] = ["batch", 3, "height", "width"]
        self.outputs: dict[str, str] = {}  # public name: tensor
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, Array] = {}
        self.opset = OPSET
        self._count = 0

    @classmethod
    def from_model(cls, model: onnx.ModelProto) -> Self:
        graph = cls()
        opset = next(entry.version for entry in model.opset_import if entry.domain == "")
        if opset < OPSET:
            model = version_converter.convert_version(model, OPSET)
        graph.opset = max(opset, OPSET)
        graph.constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
        (graph.input,) = (i.name for i in model.graph.input if i.name not in graph.constants)
        graph.outputs = {output.name: output.name for output in model.graph.output}
        for node in model.graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                graph.constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
            else:
                graph.nodes.append(node)
        for node in graph.of_type("Identity"):
            graph.replace(node.output[0], node.input[0])
        return graph

    def constant(self, value: Array) -> str:
        name = self._new_name("constant")
        self.constants[name] = value.astype(np.float32) if value.dtype == np.float64 else value
        return name

    def add(self, op: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append a node, and return its output. Arrays become constants."""
        output = self._new_name(op)
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def conv(
        self,
        x: str,
        weight: Array,
        bias: Array | None = None,
        *,
        stride: int = 1,
        pad: int | tuple[int, int] | None = None,
        dilation: int = 1,
        groups: int = 1,
    ) -> str:
        """OIHW weights. `pad` is one number or (before, after); by default it keeps the size."""
        pad = dilation * (weight.shape[-1] // 2) if pad is None else pad
        before, after = (pad, pad) if isinstance(pad, int) else pad
        return self.add(
            "Conv",
            x,
            weight,
            np.zeros(len(weight)) if bias is None else bias,
            strides=[stride] * 2,
            pads=[before, before, after, after],
            dilations=[dilation] * 2,
            group=groups,
        )

    def conv_weights(self, conv: NodeProto) -> tuple[Array, Array]:
        weight = self.constants[conv.input[1]]
        has_bias = len(conv.input) > 2 and conv.input[2]
        return weight, self.constants[conv.input[2]] if has_bias else np.zeros(len(weight))

    def set_conv_weights(self, conv: NodeProto, weight: Array, bias: Array) -> None:
        conv.input[1:] = [self.constant(weight), self.constant(bias)]

    def is_conv(self, node: NodeProto | None) -> bool:
        """Whether this is a convolution with fixed weights."""
        return node is not None and node.op_type == "Conv" and node.input[1] in self.constants

    def of_type(self, *ops: str) -> list[NodeProto]:
        return [node for node in self.nodes if node.op_type in ops]

    def producer(self, tensor: str) -> NodeProto | None:
        return next((node for node in self.nodes if tensor in node.output), None)

    def consumers(self, tensor: str) -> list[NodeProto]:
        return [node for node in self.nodes if tensor in node.input]

    def use_count(self, tensor: str) -> int:
        return len(self.consumers(tensor)) + (tensor in self.outputs.values())

    def replace(self, old: str, new: str, nodes: Iterable[NodeProto] | None = None) -> None:
        """Feed `new` wherever `old` went, or only to these nodes."""
        for node in self.consumers(old) if nodes is None else nodes:
            node.input[:] = [new if name == old else name for name in node.input]
        if nodes is None:
            self.outputs = {k: new if v == old else v for k, v in self.outputs.items()}

    def prune(self) -> None:
        """Keep only what the outputs need, with each node after those that feed it."""
        producers = {name: node for node in self.nodes for name in node.output}
        seen: set[str] = set()
        self.nodes = []
        stack = [(name, False) for name in reversed(self.outputs.values())]
        while stack:
            name, fed = stack.pop()
            if fed:
                self.nodes.append(producers[name])
            elif name not in seen:
                seen.add(name)
                if name and name in producers:
                    seen.update(producers[name].output)
                    stack.append((name, True))
                    stack.extend((source, False) for source in producers[name].input)
        self.constants = {k: v for k, v in self.constants.items() if k in seen}

    def to_model(self) -> onnx.ModelProto:
        self.prune()
        # Inner tensors step aside for the public names. OpenVINO knows an output by the first of
        # its names, so theirs sort last.
        produced = {name for node in self.nodes for name in node.output}
        inner = {name: f"~{name}" for name in produced & {*self.outputs, *self.outputs.values()}}
        nodes = []
        for node in self.nodes:
            nodes.append(copy := NodeProto())
            copy.CopyFrom(node)
            copy.input[:] = [inner.get(name, name) for name in node.input]
            copy.output[:] = [inner.get(name, name) for name in node.output]
        for name, tensor in self.outputs.items():
            nodes.append(helper.make_node("Identity", [inner.get(tensor, tensor)], [name]))
        body = helper.make_graph(
            nodes,
            "facesieve",
            [helper.make_tensor_value_info(self.input, self.input_type, self.input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs],
            [numpy_helper.from_array(value, name) for name, value in self.constants.items()],
        )
        return helper.make_model_gen_version(
            body, opset_imports=[helper.make_opsetid("", self.opset)], producer_name="facesieve"
        )

    def _new_name(self, kind: str) -> str:
        self._count += 1
        return f"{kind.lower()}#{self._count}"


def attributes(node: NodeProto) -> dict[str, Any]:
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
