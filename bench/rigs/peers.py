"""Installing the peers apart from us, and timing whole processes of theirs and ours."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesieve.bench.accuracy.datasets import Boxes
from facesieve.bench.rigs.processes import side_by_side
from facesieve.export.errors import RunError

PACKAGES = (
    "opencv-python insightface onnxruntime openvino simplejpeg torch torchvision requests tqdm"
)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Documented settings that hold our kernels, Numba, OpenVINO, PyTorch, OpenCV and NumPy to AVX2.
AVX2_ONLY = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX,AVX512-ICL,AVX_VNNI",
    "OPENCV_IPP": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_USE_OTHER_KERNELS = ("opencv", "insightface")  # which those settings may not reach


@dataclass(frozen=True)
class TimedRun:
    seconds: float
    peak_bytes: int  # resident, over all its processes
    boxes: dict[str, Boxes]  # by path


def install(folder: Path) -> Path:
    """The Python of an environment that holds the peers, made if it is not there."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    if subprocess.run([python, "-m", "pip", "-qq", "show", "facenet-pytorch"]).returncode:
        pip = [str(python), "-m", "pip", "install", "-q"]
        subprocess.run([*pip, *PACKAGES.split()], check=True)
        subprocess.run([*pip, "--no-deps", "facenet-pytorch"], check=True)  # it pins an old torch
    return python


def run_peer(
    command: Sequence[object], files: Sequence[Path], processes: int, threads: int, scratch: Path
) -> TimedRun:
    """`command` is the peers' Python, then the arguments of peer_process.py but the last."""
    scripts = [Path(__file__).with_name("peer_process.py")]
    if AVX2_ONLY.items() <= os.environ.items() and str(command[1]).startswith(_USE_OTHER_KERNELS):
        scripts.insert(0, Path(__file__).with_name("avx2_only.py"))
    arguments = [str(part) for part in (command[0], "-P", *scripts, *command[1:], threads)]
    environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads))
    shares = ["".join(f"{path}\n" for path in files[n::processes]) for n in range(processes)]
    seconds, peak, lines = side_by_side(
        [(arguments, share) for share in shares], environment, scratch
    )
    return TimedRun(seconds, peak, {path: _boxes(rows) for path, rows in map(json.loads, lines)})


def run_ours(options: Sequence[object], files: Sequence[Path], scratch: Path) -> TimedRun:
    """A whole `facesieve scan`, with its hashes and a new case file."""
    case = scratch / f"{time.monotonic_ns()}.case"
    parts = (sys.executable, "-m", "facesieve", "scan", "--files-from", "-", "--jsonl", "-")
    arguments = [str(part) for part in (*parts, "--case", case, *options)]
    listing = "".join(f"{path}\n" for path in files)
    seconds, peak, lines = side_by_side([(arguments, listing)], dict(os.environ), scratch)
    records = [json.loads(line) for line in lines]
    if failed := [record for record in records if record["status"] != "ok"]:
        raise RunError(f"{failed[0]['path']}: {failed[0]['error']}")
    faces = {r["path"]: _boxes([[*f["box"], f["score"]] for f in r["faces"]]) for r in records}
    return TimedRun(seconds, peak, faces)


def _boxes(rows: list[list[float]]) -> Boxes:
    return np.array(rows, np.float32).reshape(-1, 5)
