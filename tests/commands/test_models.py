import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import onnx
import pytest

from facesieve.cli import main


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def published(tmp_path, home, monkeypatch):
    """Writes the card of a model that a local server publishes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/w.onnx").write_bytes(b"weights")
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def write(content=b"weights", commercial=True):
        url = f"http://127.0.0.1:{server.server_port}/w.onnx"
        weights = {"file": "w.onnx", "url": url, "sha256": hashlib.sha256(content).hexdigest()}
        card = {"licence": "Terms", "commercial": commercial, "task": "embed", "weights": [weights]}
        card["input"] = {"size": [112, 112]}
        (home / "models").mkdir(parents=True)
        (home / "models/mine.yaml").write_text(json.dumps(card))

    yield write
    server.shutdown()
    server.server_close()


def installed(capsys):
    capsys.readouterr()
    assert main(["models", "list", "--json"]) == 0
    return {row["name"] for row in json.loads(capsys.readouterr().out) if row["installed"]}


def test_fetch_installs(published, capsys):
    published()
    assert installed(capsys) == {"mtcnn", "haar"}
    assert main(["models", "fetch", "mine"]) == 0
    assert "mine" in installed(capsys)


def test_fetch_takes_the_name_of_a_published_file(published, capsys):
    published()
    assert main(["models", "fetch", "mine", "--file", "other.onnx"]) == 2
    assert "it has w.onnx" in capsys.readouterr().err
    assert main(["models", "fetch", "mine", "--file", "w.onnx"]) == 0


def test_fetch_to_a_folder_that_a_lab_then_names(published, tmp_path, capsys, monkeypatch):
    published()
    assert main(["models", "fetch", "mine", "--to", str(tmp_path / "usb")]) == 0
    assert "mine" not in installed(capsys)
    monkeypatch.setenv("FACESIEVE_MODELS", str(tmp_path / "usb"))
    assert "mine" in installed(capsys)


def test_a_download_with_another_hash_is_not_kept(published, capsys):
    published(b"other weights")
    assert main(["models", "fetch", "mine"]) == 1
    assert "SHA256" in capsys.readouterr().err
    assert "mine" not in installed(capsys)


def test_a_non_commercial_licence_is_shown_before_fetching(published, capsys):
    published(commercial=False)
    assert main(["models", "fetch", "mine"]) == 0
    message = capsys.readouterr().err
    assert message.index("Terms (not for commercial use)") < message.index("GET /w.onnx")


def test_add_checks_the_file(models, home, monkeypatch, capsys):
    monkeypatch.delenv("FACESIEVE_MODELS")
    assert main(["models", "add", "yunet", str(models / "face_detection_yunet_2023mar.onnx")]) == 2
    assert "is not yunet" in capsys.readouterr().err
    assert main(["models", "add", "YuNet", str(models / "yunet_n_dynamic.onnx")]) == 0
    assert "yunet" in installed(capsys)


def test_export_writes_valid_graphs_that_take_bytes(tmp_path):
    assert main(["export", "mtcnn", "--to", str(tmp_path)]) == 0
    assert main(["export", "mtcnn", "--to", str(tmp_path)]) == 0
    for network in ("pnet", "rnet", "onet"):
        model = onnx.load(tmp_path / f"mtcnn-{network}-fp32.onnx")
        onnx.checker.check_model(model, full_check=True)
        tensor = model.graph.input[0].type.tensor_type
        assert tensor.elem_type == onnx.TensorProto.UINT8
        assert [d.dim_value for d in tensor.shape.dim] == [0, 0, 0, 3]


def test_export_keeps_a_file_that_is_not_ours(tmp_path):
    (tmp_path / "mtcnn-pnet-fp32.onnx").write_text("mine")
    assert main(["export", "mtcnn", "--to", str(tmp_path)]) == 2
    assert (tmp_path / "mtcnn-pnet-fp32.onnx").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("spoilt", [False, True])
def test_calibration_is_kept_only_if_it_agrees(models, data, home, monkeypatch, spoilt):
    if spoilt:
        monkeypatch.setattr("facesieve.export.graphs.quantize.DENSE_WEIGHT_LIMIT", 1)
        monkeypatch.setenv("FACESIEVE_CACHE", str(home / "cache"))
    assert main(["export", "yunet-s", "--calibrate", str(data / "calibration")]) == spoilt
    assert len(list(home.glob("models/yunet-s-*.json"))) == (not spoilt)
