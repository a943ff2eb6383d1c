import asyncio
import hashlib
import io
import itertools
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from facesieve import ConfigError, RunError, Scanner
from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.errors import EvidenceError
from support.examples import examples, promised
from support.scans import make_folder, scan, tarred, workers, zipped


@pytest.fixture(scope="module")
def scanner():
    with Scanner("mtcnn", workers=1, max_side=160, single_pass=True) as scanner:
        yield scanner


@pytest.fixture(scope="module")
def png(portrait):
    Image.fromarray(portrait).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def assert_portrait(faces):
    [face] = faces
    x1, y1, x2, y2 = face.box
    assert 130 < x1 < 210 < 310 < x2 < 400
    assert 70 < y1 < 170 < 280 < y2 < 380


def test_every_kind_of_item_gives_the_same_faces(scanner, portrait, png, tmp_path):
    path = make_folder(tmp_path, {"no-extension": png}) / "no-extension"
    with path.open("rb") as file:
        items = [path, str(path), png, bytearray(png), io.BytesIO(png), file, portrait]
        records = list(scanner.scan(enumerate(items)))
    assert [record.id for record in records] == list(range(7))
    assert {record.sha256 for record in records} == {hashlib.sha256(png).hexdigest(), None}
    assert {(r.status, r.width, r.height, r.frames) for r in records} == {("ok", 512, 600, 1)}
    assert all(record.faces == records[0].faces for record in records[:6])
    assert scanner.detect(png) == scanner.detect(path) == records[0].faces
    assert scanner.detect(portrait) == records[6].faces
    assert_portrait(records[0].faces)
    assert_portrait(records[6].faces)


@pytest.mark.slow
def test_large_pictures_are_streamed_from_any_container(scanner, png, tmp_path):
    def large(mark):
        return png + mark + bytes(SMALL_BYTES)

    files = {"a": large(b"a"), "b": zipped({"x": large(b"b")}), "c": tarred({"x": large(b"c")})}
    a, in_zip, _, in_tar, _ = scanner.scan(make_folder(tmp_path, files))
    for record, mark in ((a, b"a"), (in_zip, b"b"), (in_tar, b"c")):
        assert record.md5 == hashlib.md5(large(mark)).hexdigest()
        assert_portrait(record.faces)


def test_a_photo_cut_short_with_its_archive_is_partial(scanner, portrait_file):
    photo, archive = scanner.scan(tarred({"a.jpg": portrait_file.read_bytes()})[:50_000])
    assert (photo.status, archive.status) == ("partial", "partial")
    assert_portrait(photo.faces)


def test_strided_grey_rgba_and_empty_arrays(scanner, portrait):
    expected = scanner.detect(portrait)
    assert scanner.detect(np.asfortranarray(portrait)) == expected
    assert scanner.detect(portrait[..., ::-1].copy()[..., ::-1]) == expected
    assert scanner.detect(np.dstack([portrait, np.full((600, 512), 255, np.uint8)])) == expected
    assert_portrait(scanner.detect(portrait[..., 1]))
    assert scanner.detect(portrait[:0]) == scanner.detect(portrait[:1]) == []


@pytest.mark.parametrize(
    "item", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), 42, None, io.StringIO("x")]
)
def test_what_is_not_an_image_is_wrong_use(scanner, item):
    with pytest.raises(ConfigError):
        scanner.detect(item)


@pytest.mark.parametrize("content", [b"", b"text", b"\xff\xd8\xff\xe0 broken", zipped({})])
def test_detect_never_mistakes_a_bad_file_for_an_empty_one(scanner, content):
    with pytest.raises(EvidenceError):
        scanner.detect(content)


def test_an_endless_stream_is_read_only_as_needed_and_in_the_callers_thread(scanner):
    pulled, buffer = [], bytearray(8)

    def endless():
        for number in itertools.count():
            pulled.append(threading.get_ident())
            buffer[:] = number.to_bytes(8)
            yield {"number": number}, buffer

    for number, record in enumerate(itertools.islice(scanner.scan(endless()), 50)):
        assert record.id == {"number": number}
        assert record.md5 == hashlib.md5(number.to_bytes(8)).hexdigest()
    assert len(pulled) < 3000
    assert set(pulled) == {threading.get_ident()}


@pytest.mark.slow
def test_many_threads_at_once(scanner, portrait, png):
    expected = scanner.detect(portrait), scanner.detect(png)

    def work(number):
        own = png + bytes(number)
        assert (scanner.detect(portrait), scanner.detect(own)) == expected
        return [record.size for record in scanner.scan([bytes(number)] * 20)]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(16))) == [[number] * 20 for number in range(16)]


def test_submit_answers_each_request_once(scanner, tmp_path):
    futures = [scanner.submit(bytes(number), number) for number in range(300)]
    assert [(r.id, r.size) for f in futures for r in f.result()] == [(n, n) for n in range(300)]
    assert [r.format for r in scanner.submit(zipped({"a": b""})).result()] == [None, "zip"]
    assert [r.status for r in scanner.submit(tmp_path / "missing").result()] == ["failed"]
    assert scanner.submit(tmp_path).result() == []


def test_asyncio_with_a_source_that_waits_for_results(scanner, png):
    async def main():
        answered = asyncio.Queue()

        async def source():
            for number in range(3):
                yield number, png
                await answered.get()

        ids = []
        async for record in scanner.ascan(source()):
            ids.append(record.id)
            answered.put_nowait(None)
        assert ids == [0, 1, 2]
        assert [record.size async for record in scanner.ascan([b"12"])] == [2]
        assert_portrait(await scanner.adetect(png))

    asyncio.run(asyncio.wait_for(main(), 120))


def test_leaving_mid_stream_frees_everything_and_cannot_look_complete():
    processes, threads = workers(), set(threading.enumerate())
    with Scanner("mtcnn", workers=2) as scanner:
        records = scanner.scan(itertools.repeat(b"x"))
        next(records)
        future = scanner.submit(bytes(50_000_000))
    assert (workers(), set(threading.enumerate())) == (processes, threads)
    assert future.done()
    for use in (lambda: list(records), lambda: scanner.detect(b"x"), lambda: scanner.scan([])):
        with pytest.raises(RunError, match="closed"):
            use()


@pytest.mark.slow
def test_real_photos_give_the_same_records_with_any_number_of_workers(data, models):
    photos = sorted((data / "wider-few").rglob("*.jpg"))[:40]
    results = []
    for count in (1, 3):
        with Scanner("yunet-s", workers=count) as scanner:
            results.append(list(scanner.scan(photos)))
    assert results[0] == results[1]
    assert sum(bool(record.faces) for record in results[0]) > 30


HOST = """
import logging, multiprocessing, os, signal
def state():
    ours = ("OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY")
    environment = {key: value for key, value in os.environ.items() if key not in ours}
    handlers = [signal.getsignal(number) for number in signal.Signals]
    return environment, handlers, logging.root.handlers[:], logging.root.level
def size(content):
    with Scanner("mtcnn") as scanner:
        return next(scanner.scan(content)).size
print("started", flush=True)
before = state()
from facesieve import Scanner
assert size(b"12") == 2 and state() == before
if os.name == "posix":
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(size, [b"123"]) == [3]
never_closed = Scanner("mtcnn")
never_closed.submit(b"1").result()
"""


@pytest.mark.slow
def test_in_an_unguarded_script_and_in_another_pools_worker(tmp_path):
    scan([])  # exporting the model would import more
    (tmp_path / "host.py").write_text(HOST)
    done = subprocess.run([sys.executable, tmp_path / "host.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")


@pytest.mark.slow
def test_the_examples_in_the_manual(tmp_path, monkeypatch, portrait_file, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(portrait_file, "photo.jpg")
    make_folder(tmp_path / "evidence", {"a.jpg": portrait_file.read_bytes(), "b.txt": b"text"})
    for example in examples("python.md", "python"):
        exec(example, {})
        assert capsys.readouterr().out == promised(example)
