import os
import shutil

import pytest

from facesieve.bench.timing import scenes
from facesieve.bench.timing.client import Lost, Timer
from facesieve.bench.timing.messages import Look
from facesieve.bench.timing.survey import survey
from facesieve.bench.timing.workloads import write_copies
from facesieve.engine.settings import Settings
from support import disk_images
from support.carving import jpeg

HAAR = Settings(detector="haar", max_side=160)


@pytest.fixture
def photo(tmp_path):
    return scenes.write_photos(tmp_path, [(160, 120)])[0].path.read_bytes()


def distinct_pictures(evidence):
    return sum(file.weight / file.copies for file in evidence.sample if file.picture)


def test_containers_video_copies_and_damage_are_all_counted(tmp_path, photo):
    root = tmp_path / "evidence"
    for number, kind in enumerate(["zip", "gztar"]):
        write_copies(tmp_path / kind, [photo], 10, first=100 * (number + 1))
        shutil.make_archive(root / kind, kind, tmp_path / kind)
    for number in range(12):
        (root / f"copy-{number}.txt").write_bytes(photo)
    (root / "cut.jpg").write_bytes(photo[:20])
    (root / "empty").touch()
    (root / "large.bin").write_bytes(bytes(17 << 20))
    scenes.write_clip(root / "clip.mp4", (160, 120), 250)
    evidence = survey([str(root)], HAAR, 1.0, timed=True, budget_s=60)
    assert (evidence.files, evidence.media_files) == (2 + 20 + 12 + 4, 20 + 12 + 1)
    assert distinct_pictures(evidence) == pytest.approx(20 + 1 + 1)
    [clip] = [file for file in evidence.sample if file.picture and file.picture.duration_s]
    assert evidence.frames_of(clip) == pytest.approx(11, abs=1)
    assert clip.decode_s > 0
    assert clip.find_s > 0


@pytest.mark.slow
@pytest.mark.parametrize("timed", [False, True])
def test_a_long_video_is_known_to_be_cut_unless_it_is_packed(tmp_path, timed):
    (root := tmp_path / "evidence").mkdir()
    scenes.write_clip(root / "clip.mp4", (64, 48), 9000)
    shutil.make_archive(tmp_path / "packed", "gztar", root)
    for path, parts in ((root, 15), (tmp_path / "packed.tar.gz", 1)):
        evidence = survey([str(path)], HAAR, 1.0, timed=timed, budget_s=60)
        [clip] = [file for file in evidence.sample if file.picture]
        assert clip.parts == pytest.approx(parts, rel=0.1)
        assert evidence.frames_of(clip) == pytest.approx(361, rel=0.1)


@pytest.mark.parametrize(
    "kind", ["zip", *(pytest.param(k, marks=pytest.mark.slow) for k in ("tar", "gztar"))]
)
def test_a_listing_that_is_cut_short_stands_for_the_container(tmp_path, kind):
    (tmp_path / "members").mkdir()
    for number in range(1500):
        (tmp_path / "members" / str(number)).write_bytes(os.urandom(8000))
    archive = shutil.make_archive(tmp_path / "archive", kind, tmp_path / "members")
    evidence = survey([archive], HAAR, 1.0, timed=False, budget_s=0)
    assert len(evidence.sample) < 10
    assert evidence.sample[-1].listed_share < 1
    assert evidence.files == pytest.approx(1500, rel=0.3)


@pytest.mark.slow
def test_a_file_that_kills_the_timing_process_costs_only_itself(tmp_path, photo, monkeypatch):
    write_copies(tmp_path / "evidence", [photo], 5)
    ask = Timer.ask

    def deadly(timer, request, *others):
        if isinstance(request, Look) and request.file.path.endswith(b"2.jpg"):
            raise Lost("crashed")
        return ask(timer, request, *others)

    monkeypatch.setattr(Timer, "ask", deadly)
    evidence = survey([str(tmp_path / "evidence")], HAAR, 1.0, timed=False, budget_s=60)
    assert (evidence.files, evidence.media_files) == (5, 4)


@pytest.mark.slow
@pytest.mark.parametrize("is_disk", [False, True])
def test_windows_of_a_large_space_stand_for_all_that_is_carved(tmp_path, is_disk):
    start = disk_images.fat(tmp_path / "volume", {"a": b"a"}).read_bytes() if is_disk else b""
    with (tmp_path / "evidence").open("wb") as file:
        file.write(start)
        for number in range(1, 2001):
            file.seek(len(start) + number * 100_000)
            file.write(jpeg(number, 16))
    found, without = (
        survey([str(tmp_path / "evidence")], HAAR, 1.0, timed=False, carve=carve).media_files
        for carve in (True, False)
    )
    assert (found, without) == (pytest.approx(2000, rel=0.05), 0)
