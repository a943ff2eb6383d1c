"""What can be checked against NVIDIA's own libraries, and the real pycuda, with no GPU."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from facesieve.bench.rigs.synthetic import needs_synthetic, timing_recipe
from facesieve.engine.backend import open_backend
from facesieve.engine.backends.tensorrt import TensorRt
from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.engine.backends.tensorrt.plans import plan
from facesieve.engine.backends.tensorrt.shapes import graph_input
from facesieve.engine.recipe import prepare_graphs
from facesieve.engine.settings import Settings
from facesieve.export import store
from facesieve.export.card import SHIPPED, load_card
from facesieve.export.ranges import find_ranges
from support import fake_gpu, stand_in
from support.needs import require

pytestmark = pytest.mark.slow

TURING = Gpu("RTX 2070", 7.5)
# What TensorRT 11's bindings link against.
LINKED = """createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL
createNvOnnxParserRefitter_INTERNAL createNvOnnxParser_INTERNAL getBuilderPluginRegistry
getNvOnnxParserVersion getPluginRegistry initLibNvInferPlugins"""


def python(*arguments, libraries=None, path=None, **environment):
    folders = filter(None, [path, Path(stand_in.__file__).parents[1]])
    environment["PYTHONPATH"] = os.pathsep.join(map(str, folders))
    environment |= {"LD_LIBRARY_PATH": str(libraries)} if libraries else {}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def rtx(monkeypatch, tmp_path):
    require(find_spec("tensorrt_rtx"), "the tensorrt-rtx extra")
    monkeypatch.setenv("FACESIEVE_TENSORRT", "rtx")
    monkeypatch.setenv("FACESIEVE_CACHE", str(tmp_path))
    fake_gpu.forget_runtime()
    yield
    fake_gpu.forget_runtime()


@pytest.mark.usefixtures("rtx", "models")
@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.yaml")))
def test_engines_build_in_each_precision(name, monkeypatch):
    card = load_card(name)
    if needs_synthetic(card):
        monkeypatch.setattr(TensorRt, "device", lambda self: TURING.name)
        forms = [timing_recipe(Settings(detector=name, backend="tensorrt")).graphs]
    elif card.importer and store.is_installed(card):
        has_ranges = find_ranges(card, store.checked_weights(card)[1])
        precisions = ["fp32", "fp16", *(["int8"] if has_ranges else [])]
        forms = [prepare_graphs(card, open_backend("tensorrt"), p)[0] for p in precisions]
    else:
        pytest.skip("has no network, or its weights are not at hand")
    for graph in (Path(path) for graphs in forms for path in graphs.values()):
        declared = graph_input(graph)
        assert len(plan(graph, declared.profile(640, 640), TURING)) > graph.stat().st_size / 4


@pytest.mark.usefixtures("rtx", "models")
def test_compile_needs_no_gpu():
    done = python("-m", "facesieve", "compile", "--target=rtx-2070", "--max-side=2048", "--json")
    rows = json.loads(done.stdout)
    assert {row["precision"] for row in rows} == {"fp16"}
    largest = {row["network"]: row["built"].split()[-1] for row in rows}
    assert largest == {"net": "1x2048x2048", "onet": "256x48x48"}
    assert all(Path(row["file"]).stat().st_size > 100_000 for row in rows)


@pytest.mark.parametrize("module", ["tensorrt_bindings", "tensorrt_rtx"])
def test_our_calls_exist_in_the_real_bindings(module, tmp_path):
    require(find_spec(module), "tensorrt-cu13-bindings and the tensorrt-rtx extra")
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        stand_in.library(tmp_path / f"lib{name}.so.11", stubs=LINKED.split())
    done = python("-m", "support.tensorrt_names", module, libraries=tmp_path)
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    assert outcome["missing"] == []
    assert outcome["checked"] >= 30


@pytest.fixture(scope="module")
def on_stand_in(tmp_path_factory):
    """Runs a case of `support.pycuda_cases`: the real pycuda under the double of TensorRT."""
    require(find_spec("pycuda"), "pycuda (python -m support.stand_in, in tests/)")
    folder = tmp_path_factory.mktemp("driver")
    stand_in.build_driver(folder)
    fake_gpu.write_tensorrt(folder)
    (folder / "kernel").write_bytes(b"the stand-in has the kernel built in")
    files = {"FACESIEVE_CACHE": str(folder / "cache"), "FACESIEVE_KERNEL": str(folder / "kernel")}
    return lambda case: python(
        "-m", "support.pycuda_cases", case, libraries=folder, path=folder, **files
    )


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    "case", ["threads", "hosted", "scan", "out_of_memory", "lost", "never_closed"]
)
def test_real_pycuda(case, on_stand_in):
    done = on_stand_in(case)
    assert done.returncode == 0, done.stderr
    # pycuda warns of whatever is dropped outside its context.
    assert [line for line in done.stderr.splitlines() if "engine for" not in line] == (
        ["the GPU is out of memory: halving a batch of 200"] if case == "out_of_memory" else []
    )


def test_with_no_driver_a_scan_stops_with_the_cause(portrait_file):
    if not subprocess.run("nvidia-smi", shell=True, capture_output=True).returncode:
        pytest.skip("this machine has a driver")
    done = python("-m", "facesieve", "scan", "--backend=tensorrt", "--jsonl=-", str(portrait_file))
    assert (done.returncode, done.stdout) == (2, "")
    assert "not installed" in done.stderr or "driver cannot be loaded" in done.stderr
