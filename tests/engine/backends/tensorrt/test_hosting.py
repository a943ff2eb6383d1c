"""Workers and consumer processes, on doubles of TensorRT and pycuda."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import msgspec
import numpy as np
import psutil
import pytest
from msgspec.structs import replace
from PIL import Image

from facesieve import Scanner
from facesieve.engine.backends.tensorrt import areas
from facesieve.engine.backends.tensorrt.client import links
from facesieve.engine.backends.tensorrt.hosting import CONSUMER, Address
from facesieve.engine.sample_pictures import known_pictures
from facesieve.engine.search.finder import Finder
from facesieve.engine.task import Task
from facesieve.engine.worker import messages
from facesieve.export.child import Child
from facesieve.export.errors import ConfigError, RunError
from support.fake_gpu import assert_same, find_all, find_in_lanes, recipe_for, rows_of


def consumers():
    children = psutil.Process().children(recursive=True)
    return [c for c in children if c.status() != psutil.STATUS_ZOMBIE and CONSUMER in c.cmdline()]


def test_each_gpu_gets_a_consumer_that_serves_until_the_end(fake_gpu, portrait, monkeypatch):
    monkeypatch.setenv("FAKE_GPUS", "A:8.6,A:8.6")
    monkeypatch.setattr(areas, "LARGEST_KEPT", 1 << 17)  # so that areas are replaced
    small = portrait[::3, ::3]
    pictures = [small, small[:, ::-1], small[150:], np.hstack([small, small])] * 2
    expected = find_all(recipe_for("onnxruntime"), pictures)
    with recipe_for().hosted() as recipe:
        address = msgspec.json.decode(recipe.address, type=Address)
        assert len(consumers()) == len(set(address.consumers)) == 2

        stale = msgspec.json.encode(replace(address, key=b"another run's")).decode()
        with pytest.raises(RunError, match="AuthenticationError"):
            links.ConsumerLink(stale)

        finder = Finder(recipe)
        with ThreadPoolExecutor(4) as pool:
            assert_same(pool.map(lambda pixels: rows_of(finder, pixels), pictures), expected)
        assert_same(find_in_lanes(recipe, pictures), expected)

        (fake_gpu / "lost").touch()
        assert all("launch failure" in str(error) for error in find_in_lanes(recipe, pictures))
        with pytest.raises(RunError, match=r"the A failed: .* launch failure"):
            rows_of(finder, small)
    assert not consumers()
    with pytest.raises(RunError, match="has stopped"):
        rows_of(finder, small)
    finder.close()


@pytest.mark.usefixtures("fake_gpu", "models")
def test_lanes_find_what_the_cpu_finds_though_only_some_memory_can_be_pinned(monkeypatch):
    monkeypatch.setenv("FAKE_PINNED_BYTES", str(8 << 20))
    known = known_pictures()
    pictures = [known[name] for name in ("crowd", "no face", "sideways", "small")]
    expected = find_all(recipe_for("onnxruntime", "yunet"), pictures)
    with recipe_for(detector="yunet").hosted() as recipe:
        assert_same(find_in_lanes(recipe, pictures * 5), expected * 5)


@pytest.mark.usefixtures("fake_gpu")
def test_a_scan_gives_the_cpus_records(portrait, tmp_path):
    (evidence := tmp_path / "evidence").mkdir()
    pages = [Image.fromarray(np.roll(portrait, 9 * n, 1)[::4, ::4]) for n in range(5)]
    pages[0].save(evidence / "pages.tiff", save_all=True, append_images=pages[1:])
    for number, page in enumerate(pages):
        page.save(evidence / f"{number}.jpg")
    (evidence / "torn.jpg").write_bytes((evidence / "0.jpg").read_bytes()[:-300])

    def scanned(backend):
        with Scanner("mtcnn", backend=backend, precision="fp32", workers=1) as scanner:
            return [
                (record.path, record.status, [(f.frame, *np.round(f.box)) for f in record.faces])
                for record in scanner.scan([evidence])
            ]

    records = scanned("tensorrt")
    assert records == scanned("onnxruntime")
    assert sum(len(faces) for _, _, faces in records) == 11


@pytest.mark.usefixtures("fake_gpu")
def test_a_picture_does_not_wait_behind_files_that_are_not_media(portrait_file):
    """The notes are so many that the worker opens them in several groups."""
    photo = Task(b"photo", "", content=portrait_file.read_bytes())
    note = Task(b"note", "", content=b"a note " * 999)
    with (
        recipe_for(max_side=128).hosted() as recipe,
        Child("facesieve.engine.worker") as worker,
    ):
        worker.send(messages.Setup(msgspec.json.encode(recipe), 1.0, b""))
        worker.send(messages.Work(list(enumerate([photo, *[note] * 20_000]))))
        opened, reply = 0, None
        while not (isinstance(reply, messages.Found) and reply.findings):
            reply = msgspec.msgpack.decode(worker.receive(), type=messages.ToCoordinator)
            if isinstance(reply, messages.Opened):
                if not opened:
                    worker.send(messages.Verdict([0]))
                opened += len(reply.outcomes)
            assert not isinstance(reply, messages.Broken)
        worker.kill()
    assert len(reply.findings[0][1].faces) == 1
    assert opened < 15_000


@pytest.mark.usefixtures("fake_gpu")
def test_an_interrupted_requests_reply_is_not_taken_for_the_next(portrait):
    with recipe_for().hosted() as recipe:
        finder = Finder(recipe)
        with (
            patch.object(links.ConsumerLink, "receive", side_effect=KeyboardInterrupt),
            pytest.raises(KeyboardInterrupt),
        ):
            rows_of(finder, portrait)
        with pytest.raises(RunError, match="has stopped"):
            rows_of(finder, portrait)


def test_an_engine_that_fails_its_check_stops_the_start(fake_gpu, monkeypatch):
    monkeypatch.setenv("FAKE_TENSORRT_FAULT", "zeros")
    refused = pytest.raises(ConfigError, match=r"Fake RTX cannot be used: .* failed its check")
    with refused, recipe_for().hosted():
        pass
    assert not consumers()


@pytest.mark.slow
@pytest.mark.parametrize("event", ["lost", "killed"])
def test_a_case_resumes_after_the_gpu_goes(event, fake_gpu, portrait, tmp_path):
    (evidence := tmp_path / "evidence").mkdir()
    for number in range(150):
        Image.fromarray(np.roll(portrait, number, 1)[::4, ::4]).save(evidence / f"{number:03}.png")
    options = {"backend": "tensorrt", "workers": 1, "case": tmp_path / "case.sqlite"}

    with Scanner("mtcnn", **options) as scanner:
        records = scanner.scan([evidence])
        next(records)
        (fake_gpu / "lost").touch() if event == "lost" else consumers()[0].kill()
        with pytest.raises(RunError, match="failed" if event == "lost" else "has stopped"):
            list(records)
    (fake_gpu / "lost").unlink(missing_ok=True)
    with Scanner("mtcnn", **options) as scanner:
        pictures = [record for record in scanner.scan([evidence]) if record.format]
    assert [record.status for record in pictures] == ["ok"] * 150
    assert len(pictures[0].faces) == 1
    assert not consumers()
