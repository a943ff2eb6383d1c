import socket

import pytest

from facesieve import ConfigError, Scanner
from facesieve.engine.coordinator.cluster import connection


@pytest.fixture
def _with_ray(monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda name: True)


@pytest.mark.usefixtures("_with_ray")
@pytest.mark.parametrize("address", ["", "local", "ray://127.0.0.1:1", "127.0.0.1", "127.0.0.1:x"])
def test_only_a_head_nodes_address_is_taken(address):
    with pytest.raises(ConfigError, match="HOST:PORT"):
        Scanner("mtcnn", ray=address)


@pytest.mark.usefixtures("_with_ray")
def test_a_cluster_that_is_down_is_wrong_use_and_makes_no_case(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ConfigError, match="no Ray cluster answers"):
            Scanner("mtcnn", ray=f"127.0.0.1:{deaf.getsockname()[1]}", case=tmp_path / "case")
    assert not list(tmp_path.iterdir())


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"\[ray\]"):
        Scanner("mtcnn", ray="auto")
