"""Building serialised engines, and their cache. With TensorRT-RTX this needs no GPU."""

import hashlib
import logging
import platform
from pathlib import Path
from typing import Any

from filelock import FileLock

from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.engine.backends.tensorrt.runtime import bindings, checked, flavour, logger
from facesieve.engine.backends.tensorrt.shapes import ShapeRange
from facesieve.export.errors import RunError
from facesieve.export.folders import cache_folder, read_checked, write_checked

log = logging.getLogger("facesieve")


def plan_path(graph: Path, profile: ShapeRange, gpu: Gpu) -> Path:
    # RTX compiles its kernels on the card, so one plan serves a whole generation.
    card = gpu.capability if flavour().is_rtx else (gpu.name, gpu.capability)
    # The graph's name holds the precision, and a hash of the weights and all else that shaped it.
    target = (graph.name, profile, flavour(), card, platform.system(), platform.machine())
    key = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
    return cache_folder() / "tensorrt" / f"{graph.stem}-{profile}-{key}.plan"


def plan(graph: Path, profile: ShapeRange, gpu: Gpu, unusable: bytes | None = None) -> bytes:
    """The cached plan, built if it is missing, damaged or the `unusable` one."""
    path = plan_path(graph, profile, gpu)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):  # like GPUs share one build
        stored = read_checked(path)
        if stored is None or stored == unusable:
            log.warning("building a TensorRT engine for %s, %s", graph.stem, profile)
            stored = _build(graph, profile, gpu)
            write_checked(path, stored)
    return stored


def _build(graph: Path, profile: ShapeRange, gpu: Gpu) -> bytes:
    trt = bindings()
    builder = trt.Builder(logger())
    flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = checked(builder.create_network(flags), "make a network")
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(graph.read_bytes()):
        causes = "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise RunError(f"TensorRT cannot read {graph.name}: {causes}")

    config = checked(builder.create_builder_config(), "configure a build")
    config.clear_flag(trt.BuilderFlag.TF32)  # FP32 must mean FP32
    ranges = checked(builder.create_optimization_profile(), "make a profile")
    ranges.set_shape("pixels", *((*shape, 3) for shape in profile))
    checked(config.add_optimization_profile(ranges) >= 0, f"accept the shapes {profile}")
    if flavour().is_rtx:
        config.num_compute_capabilities = 1
        checked(config.set_compute_capability(_generation(gpu), 0), f"build for the {gpu.name}")
    built = builder.build_serialized_network(network, config)
    return bytes(checked(built, f"build {graph.name} for {profile}"))


def builds_without(gpu: Gpu) -> bool:
    """Whether plans for this card can be built on a machine that lacks it."""
    return flavour().is_rtx and _generation(gpu) != bindings().ComputeCapability.CURRENT


def _generation(gpu: Gpu) -> Any:
    known = bindings().ComputeCapability
    return getattr(known, f"SM{round(10 * gpu.capability)}", known.CURRENT)
