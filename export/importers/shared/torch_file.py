"""The only module that imports PyTorch. As a child, it copies a checkpoint to an .npz file."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from facesieve.export.child import serve

_WRAPPERS = ("state_dict", "model_state_dict", "net_state_dict", "weight")


def read_tensors(path: str) -> dict[str, NDArray[np.float32]]:
    """From either container, unwrapped. A file that is no checkpoint has none."""
    try:
        with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            state = torch.load(file, map_location="cpu", weights_only=True)
    except Exception:  # a damaged pickle raises every kind
        return {}
    return {
        name: value.detach().float().numpy()
        for name, value in _unwrapped(state).items()
        if isinstance(name, str) and isinstance(value, torch.Tensor)
    }


def _unwrapped(state: Any) -> Mapping[Any, Any]:
    if not isinstance(state, Mapping):
        return {}
    inner = (state[key] for key in _WRAPPERS if isinstance(state.get(key), Mapping))
    return next(inner, state)


def _copy(paths: tuple[bytes, bytes]) -> bool:
    checkpoint, copy = map(os.fsdecode, paths)
    tensors = read_tensors(checkpoint)
    np.savez(copy, *tensors.values(), names=np.array(list(tensors), str))
    return True


if __name__ == "__main__":
    serve(tuple[bytes, bytes], _copy)
