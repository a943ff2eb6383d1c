"""The class on its own. tests/engine/cluster runs it inside Ray Data."""

import json

import numpy as np
import pytest

from facesieve import ConfigError
from facesieve.hosts.ray_data import ScanBatches
from support.scans import faulty_workers, picture, zipped  # noqa: F401


def test_each_row_keeps_its_columns_and_gains_its_records(faulty, tmp_path):
    scan = ScanBatches("mtcnn", workers=1)
    archive = zipped({"a.jpg": picture(1), "b.jpg": picture(22)})
    content = np.array([picture(1), b"text", archive, None], object)
    batch = {"bytes": content, "path": np.array(list("abcd")), "own": np.arange(4)}
    scanned = scan(batch)
    assert list(batch) == ["bytes", "path", "own"]
    assert scanned["own"] is batch["own"]
    assert list(scanned["scan_status"]) == ["ok", "not_media", "container", "failed"]
    assert list(scanned["face_count"]) == [1, 0, 2, 0]
    assert [r["path"] for r in json.loads(scanned["records"][2])] == ["c!/a.jpg", "c!/b.jpg", "c"]

    (tmp_path / "a").write_bytes(picture(1))
    assert list(scan({"path": np.array([str(tmp_path / "a")])})["face_count"]) == [1]
    assert list(scan({"image": np.zeros((2, 8, 8, 3), np.uint8)})["scan_status"]) == ["ok", "ok"]
    with pytest.raises(ConfigError, match="bytes or image or path"):
        scan({"other": content})
