"""Synthetic weights for a manifest of tensor names and shapes, saved as real checkpoints."""

import json

import numpy as np
import pytest

from facesieve.export.importers.shared.checkpoint import noise, synthetic_tensor


def manifest(models, name):
    return json.loads((models / "manifests" / f"{name}.json").read_text())


def synthetic_weights(models, name):
    """Every tensor of the manifest `name`, as an array by name."""
    spec = manifest(models, name)
    return {
        key: synthetic_tensor(key, shape, spec["gain"]) for key, shape in spec["tensors"].items()
    }


def synthetic_input(shape):
    """The input of the reference outputs. It is fed as it is, with no preprocessing."""
    return noise("input", shape).astype(np.float32)


def golden(models, name):
    """What the publisher's own definition gives for those weights and that input."""
    return dict(np.load(models / "manifests" / f"{name}.golden.npz"))


def save_checkpoint(path, weights, *, legacy=False, wrapper=None, prefix=""):
    """`legacy` is the container from before PyTorch 1.6; `wrapper` nests the tensors."""
    torch = pytest.importorskip("torch", reason="needs the export extra")
    state = {prefix + name: torch.from_numpy(value) for name, value in weights.items()}
    saved = {wrapper: state, "epoch": 3} if wrapper else state
    torch.save(saved, path, _use_new_zipfile_serialization=not legacy)
    return path


def run_graph(graph, array):
    """An importer's graph on a float NCHW array, through ONNX Runtime: outputs by name."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.to_model().SerializeToString(), options)
    names = list(graph.outputs)
    return dict(zip(names, session.run(names, {graph.input: array}), strict=True))
