"""The whole back end in one process, on doubles of TensorRT and pycuda."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from facesieve.engine.backends.tensorrt.server import check, engines
from facesieve.engine.sample_pictures import known_pictures
from facesieve.engine.search.finder import Finder
from facesieve.export.errors import ConfigError, RunError
from facesieve.export.folders import write_checked
from support import fake_pycuda, fake_tensorrt
from support.fake_gpu import assert_same, find_all, recipe_for, rows_of

pytestmark = pytest.mark.usefixtures("fake_gpu")


@pytest.fixture
def small(portrait):
    return portrait[::4, ::4]


@pytest.mark.parametrize("flavour", ["", "rtx"])
def test_mtcnn_finds_what_the_cpu_finds_and_frees_everything(flavour, small, monkeypatch):
    monkeypatch.setenv("FACESIEVE_TENSORRT", flavour)
    recipe = recipe_for()
    found = find_all(recipe, [small])
    assert len(found[0]) == 1
    assert_same(found, find_all(recipe_for("onnxruntime"), [small]))
    assert recipe.device == "Fake RTX"
    assert ("tensorrt-rtx-cu13" if flavour else "tensorrt-cu13") in recipe.versions
    assert not fake_pycuda.live


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize("detector", ["yunet", "scrfd-500m"])
def test_each_result_in_a_mixed_batch_equals_the_cpus(detector):
    known = known_pictures()
    pictures = [known[name] for name in ("crowd", "no face", "sideways", "small")] * 2
    expected = find_all(recipe_for("onnxruntime", detector), pictures[:4]) * 2
    finder = Finder(recipe_for(detector=detector))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda pixels: rows_of(finder, pixels), pictures))
    finder.close()
    assert len(found[0]) == 100  # far more rows than `top` holds
    assert_same(found, expected)


def test_a_batch_that_does_not_fit_is_halved(monkeypatch):
    recipe = recipe_for()
    crops = np.random.default_rng(0).integers(0, 256, (200, 48, 48, 3), np.uint8)
    network = recipe.backend().load(recipe.graphs["onet"])
    monkeypatch.setenv("FAKE_GPU_BYTES", str(4 << 20))
    found = network.run(crops)["head0"]
    network.close()
    assert fake_tensorrt.batches[-1][0] == 50
    cpu = recipe_for("onnxruntime")
    expected = cpu.backend().load(cpu.graphs["onet"]).run(crops)["head0"]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_engines_are_built_and_checked_once(fake_gpu, small, monkeypatch):
    recipe = recipe_for()
    expected = find_all(recipe, [small])
    built = len(fake_tensorrt.builds)
    monkeypatch.setattr(engines, "check_engine", None)
    assert_same(find_all(recipe, [small]), expected)
    assert len(fake_tensorrt.builds) == built

    truncated, foreign, *_ = (fake_gpu / "cache" / "tensorrt").glob("*.plan")
    truncated.write_bytes(truncated.read_bytes()[:-9])
    write_checked(foreign, b"\xff from another version")
    assert_same(find_all(recipe, [small]), expected)
    assert len(fake_tensorrt.builds) == built + 2


def test_another_card_gets_its_own_engines(small, monkeypatch):
    find_all(recipe_for(), [small])
    built = len(fake_tensorrt.builds)
    monkeypatch.setenv("FAKE_GPUS", "Other RTX:8.6")
    find_all(recipe_for(), [small])
    assert len(fake_tensorrt.builds) == 2 * built


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("zeros", "failed its check"),
        ("first", "failed its check"),
        ("no-run", "cannot run an engine: a kernel was not launched"),
        ("no-build", "cannot build .*: no tactic was found"),
    ],
)
def test_a_faulty_runtime_is_an_error(fault, message, fake_gpu, small, monkeypatch):
    monkeypatch.setenv("FAKE_TENSORRT_FAULT", fault)
    with pytest.raises(RunError, match=message):
        find_all(recipe_for(), [small])
    assert not list(fake_gpu.rglob("*.passed"))


@pytest.mark.usefixtures("models")
def test_the_check_of_int8_adds_no_error_of_its_own(small, monkeypatch):
    """The CPU's integer kernels are 3% from this graph's result, and 18% without VNNI."""
    monkeypatch.setattr(check, "INT8_TOLERANCE", 0.01)
    [rows] = find_all(recipe_for(detector="yunet", precision="int8"), [small])
    assert len(rows) == 1


@pytest.mark.usefixtures("models")
def test_zeros_after_the_check_are_an_error_too(small, monkeypatch):
    recipe = recipe_for(detector="yunet")
    find_all(recipe, [small])
    monkeypatch.setenv("FAKE_TENSORRT_FAULT", "zeros")
    with pytest.raises(RunError, match="all zeros"):
        find_all(recipe, [small])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FAKE_GPUS", "", "no CUDA-capable device"),
        ("FAKE_GPUS", "GTX 1060:6.1", "GTX 1060 .* too old .*--backend openvino"),
        ("FAKE_CUDA_VERSION", "12040", "needs CUDA 13, but the NVIDIA driver offers 12.4"),
        ("FACESIEVE_KERNEL", "missing.fatbin", "not a file"),
    ],
)
def test_an_unusable_gpu_is_refused_before_any_work(name, value, message, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=message):
        recipe_for()


def test_old_cards_are_left_out_and_fp16_is_the_default(monkeypatch):
    monkeypatch.setenv("FAKE_GPUS", "GTX 1060:6.1,A:7.5,B:12.0")
    recipe = recipe_for(precision=None)
    assert (recipe.device, recipe.settings.precision) == ("A + B", "fp16")
