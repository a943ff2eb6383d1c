"""A toy embedder that needs no trained weights, and photos of one face to use it on."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

DECISION = "decision: {threshold: 0.9, source: a test}\n"


def toy_embedder(folder, card=DECISION, gain=1.0):
    """An 8 x 8 thumbnail of the crop, less mid-grey, in a graph pinned at one face a run."""
    nodes = [
        helper.make_node("AveragePool", ["x"], ["small"], kernel_shape=[14, 14], strides=[14, 14]),
        helper.make_node("Reshape", ["small", "shape"], ["flat"]),
        helper.make_node("Mul", ["flat", "gain"], ["y"]),
    ]
    constants = {"shape": np.array([1, -1]), "gain": np.float32(gain)}
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 112, 112])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 192])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "toy.onnx")
    (folder / "toy.yaml").write_text(
        "task: embed\nlicence: none\nweights: [{file: toy.onnx}]\n"
        f"input: {{mean: 127.5, size: [112, 112]}}\n{card}"
    )
    return str(folder / "toy.yaml")


def small(portrait, side=200):
    """The portrait's head, in a square."""
    return np.asarray(Image.fromarray(portrait[20:420, 60:460]).resize((side, side)))


def darker(pixels):
    """A face that the toy embedder takes for another."""
    return pixels // 3


def saved(path, pixels):
    Image.fromarray(np.ascontiguousarray(pixels)).save(path)
    return str(path)
