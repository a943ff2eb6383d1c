"""An examiner's jobs, done in the report."""

import io
import shutil
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import facesieve
from facesieve import Case, Face, Filter, Record
from facesieve.cli import main
from facesieve.export.terminal import printable
from support.browser import (  # noqa: F401
    DOWN,
    ENTER,
    ESCAPE,
    LEFT,
    RIGHT,
    TAB,
    UP,
    browser_without_errors,
    chromium_for_a_module,
)
from support.made_cases import HOSTILE, keep_leads, on_disk, photo, write_case
from support.media_files import encode
from support.scans import wait_until

pytestmark = pytest.mark.slow

RED, BLUE = (10, 10, 26, 26), (40, 20, 56, 36)  # the boxes of two "faces", each of one colour
PATHS = ["Exhibit 1/a.png", "Exhibit 11/copy.png", "E:\\Orle\u0301ans\\b.png", HOSTILE]
PATHS += [f"Exhibit 11/IMG_{number}.png" for number in range(40)]


def picture(number):
    pixels = np.full((48, 64, 3), 100 + number, np.uint8)
    pixels[10:26, 10:26], pixels[20:36, 40:56] = (255, 0, 0), (0, 0, 255)
    return encode(pixels, "PNG")


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder, records = tmp_path_factory.mktemp("case"), []
    for number, path in enumerate(PATHS):
        file = folder / "evidence" / str(number)
        records.append(on_disk(file, picture(max(number, 1)), RED, BLUE, format="png"))
        records[-1].path = path
    records += [
        photo("Exhibit 1/empty.jpg"),
        Record("c/bad.jpg", "failed", "<b>torn</b>", locator="/c"),
    ]
    case = write_case(folder / "case.db", records, match=(), finished=False)
    hits = [(1, 1, 0.9, None), (2, 1, 0.9, None), (3, 0, 0.95, "too small"), (5, 0, 0.3, None)]
    keep_leads(
        case,
        {
            "<i>Ann": [
                (row, n, None, None, match, "ann.jpg", doubt) for row, n, match, doubt in hits
            ]
        },
        [[(row, 0, None, None) for row in rows] for rows in (range(5, 15), (1, 2, 3))],
    )
    return case


@pytest.fixture(scope="module")
def page(case):
    details = {"case_number": "27/014", "exhibit": 'A"B\\1', "examiner": "<u>Examiner 7"}
    return facesieve.write_report(case, thumbnails=True, workers=1, **details)


def colours(png):
    """Which of the faces' colours a screenshot or a printed page shows."""
    image = Image.open(io.BytesIO(png)) if isinstance(png, bytes) else png
    red, green, blue = np.asarray(image.convert("RGB")).transpose(2, 0, 1)
    found = {"red": (red > 220) & (blue < 40), "blue": (blue > 220) & (red < 40)}
    return {name for name, where in found.items() if (where & (green < 40)).sum() > 50}


def on_screen(browser):
    return colours(browser.driver.get_screenshot_as_png())


def places(browser):
    each = "[...document.querySelectorAll('.tile, button')]"
    return browser.run(f"return {each}.map((e) => e.getBoundingClientRect())")


def test_pictures_are_hidden_until_shown_and_showing_moves_nothing(browser, page):
    browser.open(page)
    before = places(browser)
    assert (on_screen(browser), browser.count("img")) == (set(), 0)
    browser.actions().double_click(browser.find(".tile .show")).perform()
    assert (on_screen(browser), browser.count("img")) == ({"red"}, 1)
    browser.click("#reveal")
    assert (on_screen(browser), browser.count("img")) == ({"red", "blue"}, 60)
    assert places(browser) == before
    browser.type("text", "IMG" + ESCAPE)
    assert (on_screen(browser), browser.count("img")) == (set(), 0)
    assert browser.focused().get_property("value") == "IMG"


@pytest.mark.parametrize("in_a_folder", [False, True])
def test_a_crop_opens_its_picture_with_that_face_marked(browser, page, case, tmp_path, in_a_folder):
    if in_a_folder:
        where = Filter(path_glob="*/a.png")
        page = facesieve.write_report(case, tmp_path / "é #1.html", where, picture_folder=True)
    browser.open(page)
    browser.actions().double_click(browser.find(".tile:nth-child(2) .open")).perform()
    browser.settle()
    assert browser.find("#viewer").is_displayed()
    assert (on_screen(browser), browser.count("#stage canvas")) == (set(), 1)
    browser.press("s")
    assert colours(browser.find(".box.chosen").screenshot_as_png) == {"blue"}
    browser.press(LEFT)
    assert colours(browser.find(".box.chosen").screenshot_as_png) == {"red"}
    browser.press(ESCAPE)
    assert not browser.find("#viewer").is_displayed()
    assert browser.focused() == browser.find(".tile .open")


def test_a_print_states_its_filter_on_every_page_and_has_no_hidden_picture(browser, page):
    browser.open(page)
    browser.type("text", "Exhibit 11/IMG_1")
    for shown in (set(), {"red"}):
        sheets = list(pypdfium2.PdfDocument(browser.printed()))
        images = [each for sheet in sheets for each in sheet.get_objects() if each.type == 3]
        assert len(images) == len(shown)
        assert colours(sheets[0].render().to_pil()) == shown
        browser.click(".tile .show")
    texts = [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in sheets]
    assert len(texts) > 1
    for text in texts:
        assert "“Exhibit 11/IMG_1”. Faces 1 to 22 of 22" in text
        assert 'Exhibit: A"B\\1' in text
    assert "Exhibit 11/IMG_19.png" in texts[-1]


def test_copying_gives_a_path_and_hash_and_never_a_hidden_picture(browser, page, case):
    browser.open(page)
    browser.run("addEventListener('paste', (e) => (pasted = e.clipboardData.getData('text/html')))")
    browser.click("h1")
    browser.actions().key_down("\ue009").send_keys("acv").key_up("\ue009").perform()
    pasted = browser.run("return pasted")
    assert "IMG_1.png" in pasted
    assert "/9j/" not in pasted
    browser.type("text", ENTER + "c")
    wait_until(lambda: "Copied" in browser.text("#said"), 30)
    browser.type("text", "\ue009v")
    with Case(case) as opened:
        expected = f"{PATHS[0]} SHA-256 {next(opened.records()).sha256}"
    assert browser.focused().get_property("value") == expected


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("Exhibit 1/", ["Exhibit 1/a.png", "Exhibit 1/empty.jpg"]),
        ('"exhibit 1\\A.png"', ["Exhibit 1/a.png"]),
        ("ORLÉANS/b", [PATHS[2]]),
        ("img_?9.p*", [f"Exhibit 11/IMG_{number}9.png" for number in (1, 2, 3)]),
        ("*.jp", []),
        ("1+1</script>*(", []),
        ("1+1</*[2J*", [printable(HOSTILE)]),
        ("CCCCCCCCCCCC ", ["Exhibit 1/empty.jpg"]),
    ],
)
def test_any_file_is_found_by_a_phrase_a_pattern_or_its_hash(browser, page, typed, found):
    browser.open(page, "#view=files")
    browser.type("text", typed)
    assert browser.texts("td .open") == found


def test_a_file_with_no_face_is_a_click_away_and_is_described_in_plain_words(browser, page):
    browser.open(page)
    browser.type("text", "empty")
    browser.click(".empty .link")
    browser.click("td .open")
    assert "Status\nExamined\nFaces\nNone was found" in browser.text("#facts")


def test_back_and_reload_keep_the_list_and_the_boxes_in_step(browser, page):
    def seen():
        boxes = (browser.find(f"[name={name}]").get_property("value") for name in ("text", "size"))
        return *boxes, browser.text(".count")

    browser.open(page)
    steps = [seen()]
    browser.click("#bottom [name=Last]")
    assert browser.focused() == browser.find("#top [name=Last]")
    steps.append(seen())
    for name, text in (("text", "IMG_3"), ("size", "17")):
        browser.type(name, text)
        steps.append(seen())
    counts = "Faces 1 to 60 of 86", "Faces 61 to 86 of 86", "Faces 1 to 22 of 22", "No faces"
    assert tuple(step[2] for step in steps) == counts
    browser.driver.refresh()
    while steps:
        wait_until(lambda: seen() == steps[-1], 30)
        steps.pop()
        if steps:
            browser.driver.back()


def test_the_keyboard_reaches_every_face_and_focus_stays_put(browser, page):
    def place():
        return browser.run("return drawnItems().indexOf(document.activeElement.closest('.item'))")

    browser.open(page, "#order=score&mark=unmarked")
    browser.press("/", ENTER, RIGHT, DOWN, "d")
    assert (place(), browser.count(".tile")) == (8, 60)
    browser.press(UP, "n")
    assert (place(), browser.text(".count")) == (0, "Faces 61 to 86 of 86")
    browser.press(LEFT)
    assert place() == 59
    browser.press(TAB)
    assert browser.focused() == browser.find("#bottom [name=First]")
    browser.click("[data-view=files]")
    browser.click("th [name=path]")
    browser.press(ENTER)
    assert browser.focused() == browser.find("th[aria-sort=descending] [name=path]")


def test_marks_survive_a_reload_and_reach_the_case_the_export_and_the_next_report(
    browser, page, case, tmp_path
):
    case = str(shutil.copy(case, tmp_path))
    browser.open(page, "#order=score")
    browser.type("text", "Exhibit 1/" + ENTER + RIGHT + "r")  # of two copies, only this one
    browser.type("text", "b.png" + ENTER + "d" + RIGHT + "d")
    browser.type("text", "IMG_0" + ENTER + "D")
    browser.type("text", "IMG_7" + ENTER + "ru")
    browser.type("text", "")
    browser.click("[data-view=problems]")
    browser.click("td [value=relevant]")
    browser.driver.refresh()
    browser.click("[data-view=faces]")
    assert browser.texts(".tile .badge")[:8] == [
        *("", "Copies differ", "Dismissed", "Dismissed", "", "", "File dismissed", "File dismissed")
    ]
    browser.command("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    browser.click("#save")
    (saved,) = wait_until(lambda: list(tmp_path.glob("marks-*.json")), 30)
    assert main(["marks", case, str(saved)]) == 0

    done = facesieve.extract(case, tmp_path / "out", Filter(marked="relevant"), crops=True)
    assert [(item.path, item.face) for item in done.items if item.name] == [
        (PATHS[0], None),
        (PATHS[0], 1),
    ]
    assert colours((tmp_path / "out" / done.items[1].name).read_bytes()) == {"blue"}
    browser.run("localStorage.clear()")
    browser.open(facesieve.write_report(case))
    assert "No changes" in browser.text("#marked")
    for state, paths in {
        "relevant": [PATHS[0], "c/bad.jpg"],
        "dismissed": [PATHS[2], PATHS[4]],
    }.items():
        browser.choose("mark", state)
        with Case(case) as opened:
            in_the_case = [record.path for record in opened.records(Filter(marked=state))]
        assert browser.texts("td .open") == in_the_case == paths


def test_marks_do_not_show_in_another_cases_report(browser, page, case, tmp_path):
    with Case(case) as opened:
        other = write_case(tmp_path / "case.db", list(opened.records()))
    browser.open(page)
    browser.click(".tile [value=relevant]")
    assert browser.text("#marked").startswith("Marks: 2 relevant")
    browser.open(facesieve.write_report(other))
    assert browser.text("#marked").startswith("Marks: 0 relevant")


def test_matches_and_groups_are_leads_and_identical_files_are_collapsed(browser, page):
    browser.open(page, "#view=matches")
    assert "A match is a lead" in browser.text("#about")
    assert browser.texts(".grid h3 > :first-child") == [
        "At or above the threshold",
        "Too small or too turned for the threshold to hold",
        "Below the threshold",
    ]
    lines = ["a.png", "Face 1, similarity 0.900", "to ann.jpg", "2 identical files"]
    assert browser.text(".tile .open").splitlines() == lines
    browser.click("[data-view=people]")
    assert "A group is a lead" in browser.text("#about")
    assert browser.texts(".grid h3 .quiet") == ["in 10 files", "in 2 files"]
    browser.click(".grid h3 .link")
    assert browser.texts(".tile .name") == [f"IMG_{number}.png" for number in range(10)]


def test_text_stays_text_and_no_filter_reaches_the_coverage(browser, page):
    browser.open(page, "#text=nothing")
    assert "<u>Examiner 7" in browser.text("#particulars")
    assert "did not finish" in browser.text("#notices")
    browser.click("[data-view=coverage]")
    assert "<b>torn</b>" in browser.text("#list")
    assert "c/bad.jpg" in browser.text("#list")
    for view in ("faces", "matches", "people", "files", "problems", "coverage", "settings"):
        browser.open(page, f"#view={view}&page=x&per=7&sort=-x&search=9&kind=constructor")
        assert browser.text("#list")
        assert not browser.count("b, i, u, img")
    assert browser.driver.title == "facesieve report"


def test_100_000_faces_sort_filter_and_page(browser, tmp_path):
    records = [photo(f"{n}.jpg", sha256=f"{n:064x}") for n in range(100_000)]
    for n, record in enumerate(records):
        record.faces = [Face(RED, n / 1e5, [], match=(n - 5e4) % 1e5 / 1e5)]
    browser.open(facesieve.write_report(Path(write_case(tmp_path / "case.db", records))))
    assert browser.text(".count") == "Files 1 to 60 of 100,000"
    for column, first in (("score", "99999.jpg"), ("score", "0.jpg"), ("match", "49999.jpg")):
        browser.click(f"th [name={column}]")
        assert browser.text("td .open") == first
    browser.click("[data-view=matches]")
    browser.click("#top [name=Last]")
    assert browser.texts(".tile .name")[-1] == "50000.jpg"
    browser.type("text", "7777.JPG")
    assert browser.text(".count") == "Faces 1 to 10 of 10"
    browser.type("score", ".9")
    assert browser.texts(".tile .name") == ["97777.jpg"]
