import base64
import csv
import hashlib
import json
import re
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from facesieve import Scanner
from facesieve.cli import main
from facesieve.engine import locator
from facesieve.engine.reports import thumbnails
from facesieve.export.terminal import printable
from support.made_cases import HOSTILE, RECORDS, photo, write_case
from support.media_files import only_frame, tracks
from support.needs import require_module, require_program

CHROMIUM_OPTIONS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --remote-debugging-pipe"
)


def report(case, *options):
    assert main(["report", case, *options]) == 0
    return Path(case).with_suffix(".html")


def data_of(page, kind):
    blocks = re.findall(f'class="{kind}">(.*?)</script>', page.read_text("utf-8"))
    return [row for block in blocks for row in json.loads(block)]


@pytest.fixture
def on_disk(portrait_file):
    record = photo("portrait.jpg", 0.9, width=512, height=600)
    record.sha256 = hashlib.sha256(portrait_file.read_bytes()).hexdigest()
    record.locator = locator.escape(str(portrait_file))
    return record


def test_by_default_there_are_no_pictures_and_names_stay_data(tmp_path, on_disk):
    page = report(write_case(tmp_path / "case.db", [*RECORDS, on_disk]))
    assert [row[0] for row in data_of(page, "faces")] == [
        "b/two.jpg",
        printable(HOSTILE),
        "portrait.jpg",
    ]
    assert [row[0] for row in data_of(page, "problems")] == ["c/bad.jpg"]
    assert not data_of(page, "pictures")
    assert "<img" not in page.read_text("utf-8")


def test_thumbnails_are_only_of_what_was_scanned(tmp_path, on_disk):
    (tmp_path / "changed.jpg").write_bytes(b"other")
    changed = photo("changed.jpg", 0.8)
    changed.locator = locator.escape(str(tmp_path / "changed.jpg"))
    case = write_case(
        tmp_path / "case.db", [photo("weak", 0.1), changed, photo("gone", 0.7), on_disk]
    )
    rows = data_of(report(case, "--thumbnails", "--max-thumbnails", "3"), "pictures")
    assert [row[0] for row in rows] == [1, 2, 3]
    assert "has changed" in rows[0][2]
    assert re.search("cannot read|read error", rows[1][2])
    assert rows[2][1].startswith("/9j/")


@pytest.mark.parametrize(
    "options", ["--min-score 0.85", "--with-faces", "--status ok", "--type png", "--path b/*"]
)
def test_no_filter_hides_what_was_not_scanned(tmp_path, options):
    page = report(write_case(tmp_path / "case.db"), *options.split())
    assert [row[0] for row in data_of(page, "problems")] == ["c/bad.jpg"]
    assert '"skipped":[["a link",1]]' in page.read_text("utf-8")


def clip(path, *levels):
    """A record with a face in the last of some grey tracks."""
    path.write_bytes(tracks(*(np.full((48, 64, 3), level, np.uint8) for level in levels)))
    record = photo(path.name, 0.9, format="matroska")
    record.sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    record.locator, record.faces[0].track = locator.escape(str(path)), len(levels) - 1
    return record


def test_a_face_is_boxed_on_its_own_track_or_not_at_all(tmp_path):
    records = [
        clip(tmp_path / "new", 0, 200),
        clip(tmp_path / "old-one", 200),
        clip(tmp_path / "old-two", 0, 200),
        photo("cut.jpg", 0.9, sha256=None),
    ]
    case = write_case(tmp_path / "case.db", records)
    with closing(sqlite3.connect(case)) as db, db:
        as_before = "json_remove(record, '$.faces[0].track')"
        db.execute(f"UPDATE records SET record = {as_before} WHERE path LIKE 'old%'")
    page = report(case, "--thumbnails")
    new, old_one, old_two, cut = data_of(page, "pictures")
    for _, jpeg, _ in (new, old_one):
        assert np.median(only_frame(base64.b64decode(jpeg)).pixels) == pytest.approx(200, abs=5)
    assert (old_two[1], "which video track" in old_two[2]) == ("", True)
    assert (cut[1], "no hash" in cut[2]) == ("", True)
    assert [row[-1][0][-1] for row in data_of(page, "faces")] == [1, None, None, None]

    for name in ("a.csv", "a.jsonld"):
        assert main(["results", case, "-o", str(tmp_path / name)]) == 0
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row["track"] for row in rows] == ["1", "", "", "0"]
    nodes = json.loads((tmp_path / "a.jsonld").read_bytes())["@graph"]
    faces = [node for node in nodes if "facesieve:score" in node]
    assert [face.get("facesieve:track") for face in faces] == [1, None, None, 0]


@pytest.mark.parametrize("fate", ["crash", "hang"])
def test_a_decoder_that_dies_or_stalls_costs_one_thumbnail(tmp_path, on_disk, monkeypatch, fate):
    with thumbnails.Thumbnailer(1.0, bytes(tmp_path)) as thumbnailer:
        first = thumbnailer.make(on_disk)
        child = psutil.Process(thumbnailer._child.pid)
        child.suspend()
        with monkeypatch.context() as patch:
            if fate == "crash":
                threading.Timer(0.1, child.kill).start()
            else:
                patch.setattr(thumbnails, "LEAST_WAIT_S", 0.1)
            assert thumbnailer.make(on_disk).error == "the decoder crashed or hung"
        assert thumbnailer.make(on_disk).jpeg == first.jpeg != b""


@pytest.fixture(scope="module")
def browser():
    webdriver = require_module("selenium.webdriver")
    driver = require_program("chromedriver")
    options = webdriver.ChromeOptions()
    for option in CHROMIUM_OPTIONS.split():
        options.add_argument(option)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def find(browser, selector):
    return browser.find_element("css selector", selector)


def first_cell(browser):
    return find(browser, "#rows td").text


@pytest.mark.slow
def test_in_chromium_names_stay_text_and_pictures_start_blurred(browser, tmp_path, on_disk):
    on_disk.superseded = True
    case = write_case(tmp_path / "case.db", [*RECORDS, on_disk], finished=False)
    browser.get(report(case, "--thumbnails").as_uri())
    assert printable(HOSTILE) in find(browser, "#rows").text
    assert "ok, superseded" in find(browser, "#rows").text
    assert find(browser, "#unfinished").is_displayed()
    (image,) = browser.find_elements("css selector", "img")
    assert image.get_property("naturalHeight") == 240
    assert "blur" in image.value_of_css_property("filter")
    image.click()
    assert image.value_of_css_property("filter") == "none"
    for view, text in (("problems", "<b>JPEG</b>"), ("skipped", "a link"), ("manifest", "yunet")):
        find(browser, f"[data-view={view}]").click()
        assert text in find(browser, "#rows").text
    assert browser.title == "facesieve report"
    assert not browser.get_log("browser")


@pytest.mark.slow
def test_in_chromium_100_000_files_sort_filter_and_page(browser, tmp_path):
    records = [photo(f"{n}.jpg", n / 1e5, match=(n - 5e4) % 1e5 / 1e5) for n in range(100_000)]
    browser.get(report(write_case(tmp_path / "case.db", records)).as_uri())
    assert find(browser, "#count").text == "1 to 100 of 100,000"
    find(browser, "#next").click()
    assert first_cell(browser) == "100.jpg"
    for title, first in (("Score", "99999.jpg"), ("Score", "0.jpg"), ("Match", "49999.jpg")):
        browser.find_element("xpath", f"//th/button[.='{title}']").click()
        assert first_cell(browser) == first
    find(browser, "#search").send_keys("7777.JPG")
    assert find(browser, "#count").text == "1 to 10 of 10"
    find(browser, "#score").send_keys(".9")
    assert find(browser, "#count").text == "1 to 1 of 1"


@pytest.mark.slow
def test_a_scan_says_which_track_shows_a_face(tmp_path, portrait):
    (tmp_path / "clip").write_bytes(tracks(np.zeros_like(portrait), portrait))
    with Scanner("mtcnn", workers=1) as scanner:
        (record,) = scanner.scan(tmp_path / "clip")
    assert [(face.track, face.frame) for face in record.faces] == [(1, 0)]
