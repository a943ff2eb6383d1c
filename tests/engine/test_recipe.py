import pytest

from facesieve.engine.recipe import prepare
from facesieve.engine.settings import Settings
from facesieve.export.card import card_files, load_card
from facesieve.export.errors import ConfigError


def test_without_yunet_the_default_is_mtcnn_and_says_so(caplog):
    assert prepare(Settings()).settings.detector == "mtcnn"
    (line,) = caplog.messages
    assert "facesieve models fetch yunet" in line


def test_with_yunet_it_is_the_default(models, caplog):
    settings = prepare(Settings()).settings
    assert (settings.detector, settings.max_side, settings.backend) == ("yunet", 640, "native")
    assert not caplog.messages


def test_resize_implies_a_single_pass():
    settings = prepare(Settings(detector="MTCNN", resize=50)).settings
    assert (settings.single_pass, settings.max_side) == (True, None)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"detector": "yunet"}, "facesieve models fetch yunet"),
        ({"detector": "yunt"}, "did you mean yunet"),
        ({"detector": "sface"}, "not to detect"),
        ({"threshold": 50}, "from 0 to 1, not 50"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"max_side": 640.5}, "whole number"),
        ({"max_side": 640, "resize": 50}, "not both"),
        ({"thorough": True, "resize": 50}, "cannot be combined"),
        ({"backend": "cuda"}, "one of native"),
        ({"precision": "fp16"}, "not fp16"),
        ({"detector": "haar", "precision": "int8"}, "has no network"),
        ({"options": {"size": 3}}, "its options: min_size"),
        ({"options": {"min_size": 0}}, "from 6 to"),
    ],
)
def test_wrong_settings_name_the_cause(keywords, message):
    with pytest.raises(ConfigError, match=message):
        prepare(Settings(**keywords))


def test_altered_weights_are_refused(tmp_path, monkeypatch):
    (tmp_path / "yunet_n_dynamic.onnx").write_bytes(b"something else")
    monkeypatch.setenv("FACESIEVE_MODELS", str(tmp_path))
    with pytest.raises(ConfigError, match="SHA-256"):
        prepare(Settings())


@pytest.mark.parametrize("name", card_files())
def test_every_shipped_link_has_a_pinned_hash(name):
    card = load_card(name)
    assert card.title
    assert all(len(weights.sha256) == 64 for weights in card.weights if weights.url)
