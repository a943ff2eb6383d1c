import io
import shutil
import subprocess
from unittest.mock import Mock

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from facesieve.engine.containers.documents import pdf
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.media import libraries
from facesieve.export.errors import RunError
from support.disk_images import listing
from support.media_files import decode, difference, encode, only_frame
from support.stand_in import require


def handmade(page, *objects, trailer=b""):
    """A one-page PDF whose further objects are numbered from 4. PDFium rebuilds the index."""
    first = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[3 0 R]/Count 1>>"]
    every = [*first, b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]%s>>" % page, *objects]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % numbered for numbered in enumerate(every, 1))
    return b"%%PDF-1.4\n%strailer<</Root 1 0 R%s>>\n%%%%EOF" % (body, trailer)


def stream(entries, content):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (entries, len(content), content)


def test_pictures_on_pages_in_forms_and_attached(portrait, portrait_file, tmp_path):
    document, inner = pdfium.PdfDocument.new(), pdfium.PdfDocument.new()
    for owner, kind in ((document, "jpeg"), (document, "RGB"), (inner, "L")):
        page, image = owner.new_page(99, 99), pdfium.PdfImage.new(owner)
        if kind == "jpeg":
            image.load_jpeg(io.BytesIO(portrait_file.read_bytes()), inline=True)
        else:
            image.set_bitmap(pdfium.PdfBitmap.from_pil(Image.fromarray(portrait).convert(kind)))
        page.insert_obj(image)
        page.gen_content()
    page = document.new_page(99, 99)
    page.insert_obj(inner.page_as_xobject(0, document).as_pageobject())
    page.gen_content()
    document.new_attachment("notes.txt").set_data(b"words")
    document.save(tmp_path / "a.pdf")

    format, members, error = listing(tmp_path / "a.pdf")
    assert (format, error, len(members)) == ("pdf", None, 4)
    assert members["page-1/image-1.jpg"][1] == portrait_file.read_bytes()
    assert np.array_equal(only_frame(members["page-2/image-1.pnm"][1]).pixels, portrait)
    grey = Image.fromarray(portrait).convert("L").convert("RGB")
    assert np.array_equal(only_frame(members["page-3/image-1.pnm"][1]).pixels, grey)
    assert members["attachments/notes.txt"][1] == b"words"


def test_a_palette_picture(portrait, tmp_path):
    (tmp_path / "a.pdf").write_bytes(encode(portrait[:, :-1], "PDF", "P"))
    [(_, content)] = listing(tmp_path / "a.pdf")[1].values()
    expected = Image.fromarray(portrait[:, :-1]).convert("P").convert("RGB")
    assert np.array_equal(only_frame(content).pixels, expected)


def test_a_stamp_and_a_pinned_file(tmp_path):
    content = handmade(
        b"/Annots[<</Subtype/Stamp/Rect[0 0 9 9]/AP<</N 4 0 R>>>>"
        b"<</Subtype/FileAttachment/Rect[0 0 9 9]/FS<</F(a.txt)/EF<</F 6 0 R>>>>>>]",
        stream(b"/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</I 5 0 R>>>>", b"/I Do"),
        stream(b"/Subtype/Image/Width 2/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray", b"ab"),
        stream(b"", b"words"),
    )
    (tmp_path / "a.pdf").write_bytes(content)
    found = {name: content for name, (_, content) in listing(tmp_path / "a.pdf")[1].items()}
    assert found == {"page-1/image-1.pnm": b"P5 2 1 255\nab", "page-1/a.txt": b"words"}


def test_an_encrypted_pdf_is_refused():
    lock = b"<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % (b"o" * 32, b"u" * 32)
    content = handmade(b"", lock, trailer=b"/Encrypt 4 0 R/ID[(a)(a)]")
    with pytest.raises(Refused, match="encrypted"):
        pdf.open_container("pdf", io.BytesIO(content), None)


def test_a_damaged_pdf_fails():
    with pytest.raises(EvidenceError, match="damaged PDF"):
        pdf.open_container("pdf", io.BytesIO(b"%PDF-1.7\nnothing more"), None)


def test_text_that_mentions_the_header_is_no_pdf():
    assert pdf.sniff(b"Files begin with %PDF-1.7.", b"") is None
    assert pdf.sniff(b"junk\n%PDF-1.7", b"%%EOF\n") == "pdf"


def image(pixels, space=b"/DeviceRGB", entries=b"", mode=None, cut=None):
    """The picture as a JPEG object."""
    shape = b"/Subtype/Image/Width %d/Height %d/BitsPerComponent 8" % pixels.shape[1::-1]
    content = encode(pixels, "JPEG", mode, quality=95)[:cut]
    return stream(shape + b"/Filter/DCTDecode/ColorSpace" + space + entries, content)


def showing(picture):
    page = b"/Resources<</XObject<</I 5 0 R>>>>/Contents 4 0 R"
    return handmade(page, stream(b"", b"99 0 0 99 0 0 cm/I Do"), picture)


def members_of(content, tmp_path):
    (tmp_path / "a.pdf").write_bytes(content)
    _, members, error = listing(tmp_path / "a.pdf")
    assert error is None
    return {name: content for name, (_, content) in members.items()}


def poppler(content):
    require(shutil.which("pdftoppm"), "pdftoppm")
    drawn = subprocess.run(["pdftoppm", "-r", "72", "-"], input=content, capture_output=True)
    return np.asarray(Image.open(io.BytesIO(drawn.stdout)))


@pytest.fixture(scope="module")
def face(portrait):
    return np.asarray(Image.fromarray(portrait).resize((99, 99)))


INK = b"[/Separation/Black/DeviceGray<</FunctionType 2/Domain[0 1]/C0[1]/C1[0]/N 1>>]"


@pytest.mark.parametrize(
    ("mode", "space", "entries", "kind"),
    [
        ("CMYK", b"/DeviceCMYK", b"", "pnm"),
        ("CMYK", b"/DeviceCMYK", b"/Decode[1 0 1 0 1 0 1 0]", "jpg"),
        ("RGB", b"/DeviceRGB", b"/Decode[1 0 1 0 1 0]", "pnm"),
        ("RGB", b"/DeviceRGB", b"/Decode [0 1.0 0 1 0 1]", "jpg"),
        ("L", b"/DeviceGray", b"/Decode[1 0]", "pnm"),
        ("L", b"/DeviceGray", b"", "jpg"),
        ("L", INK, b"", "pnm"),
    ],
)
def test_a_jpeg_has_the_colours_that_the_page_shows(face, tmp_path, mode, space, entries, kind):
    content = showing(image(face, space, entries, mode))
    [(name, member)] = members_of(content, tmp_path).items()
    assert name == f"page-1/image-1.{kind}"
    assert difference(only_frame(member).pixels, poppler(content)) < 35  # inks vary
    stored = pdf.open_container("pdf", io.BytesIO(content), None).open("1.1")
    assert stored.read() == encode(face, "JPEG", mode, quality=95)


def test_a_recoloured_jpeg_s_damage_is_still_reported(face, tmp_path):
    found = members_of(showing(image(face, b"/DeviceCMYK", b"", "CMYK", cut=-900)), tmp_path)
    assert list(found) == ["page-1/image-1.jpg", "page-1/image-1.pnm"]
    assert "damaged JPEG" in str(decode(found["page-1/image-1.jpg"])[1])


@pytest.mark.parametrize(("wide", "high"), [(99, 1), (99, 11), (11, 99), (33, 33)])
def test_strips_and_tiles_are_joined(face, tmp_path, wide, high):
    draw = b"q %d 0 0 %d %d %d cm BI/W %d/H %d/BPC 8/CS/RGB/F/AHx ID %s> EI Q\n"
    pieces = [
        draw
        % (
            wide,
            high,
            x,
            99 - y - high,
            wide,
            high,
            face[y:, x:][:high, :wide].tobytes().hex().encode(),
        )
        for y in range(0, 99, high)
        for x in range(0, 99, wide)
    ]
    found = members_of(handmade(b"/Contents 4 0 R", stream(b"", b"".join(pieces))), tmp_path)
    assert len(found) == len(pieces) + 1
    assert np.array_equal(only_frame(found["page-1/joined-1.pnm"]).pixels, face)


@pytest.mark.parametrize("move", [b"1 0 0 1 0 0", b"1 0 0 1 1.2 0", b"2 0 0 2 1 0"])
def test_layers_and_pictures_apart_are_not_joined(face, tmp_path, move):
    content = showing(image(face)).replace(b"99 0 0 99 0 0 cm/I Do", b"/I Do %s cm/I Do" % move)
    assert list(members_of(content, tmp_path)) == ["page-1/image-1.jpg", "page-1/image-2.jpg"]


def patterned(face):
    cell = b"/PatternType 1/PaintType 1/TilingType 1/BBox[0 0 99 99]/XStep 99/YStep 99"
    return handmade(
        b"/Resources<</Pattern<</P 5 0 R>>>>/Contents 4 0 R",
        stream(b"", b"/Pattern cs/P scn 0 0 99 99 re f"),
        stream(cell + b"/Resources<</XObject<</I 6 0 R>>>>", b"99 0 0 99 0 0 cm/I Do"),
        image(face),
    )


def test_a_picture_in_a_fill_pattern(face, tmp_path):
    found = members_of(patterned(face), tmp_path)
    assert found == {"pattern-5/image-1.jpg": encode(face, "JPEG", quality=95)}
    assert difference(poppler(patterned(face)), face) < 12


@pytest.mark.parametrize("place", [b"/DCTDecode", b"/PaintType 1"])
def test_no_program_is_run_for_jbig2(face, monkeypatch, place):
    monkeypatch.setattr("subprocess.Popen", started := Mock(side_effect=FileNotFoundError))
    jbig2 = b"/JBIG2Decode" if place == b"/DCTDecode" else b"/Filter/JBIG2Decode"
    document = pdf.open_container("pdf", io.BytesIO(patterned(face).replace(place, jbig2)), None)
    list(document.members())
    started.assert_not_called()


def test_a_broken_second_reader_stops_the_run(face, monkeypatch):
    monkeypatch.setattr(libraries, "_proven", set())
    monkeypatch.setattr("pikepdf.open", Mock(side_effect=TypeError("unexpected keyword")))
    with pytest.raises(RunError, match="library pikepdf"):
        list(pdf.open_container("pdf", io.BytesIO(patterned(face)), None).members())
    assert list(pdf.open_container("pdf", io.BytesIO(showing(image(face))), None).members())


def test_adobe_s_jpeg_2000(data, tmp_path):
    found = members_of((data / "public-evidence" / "testPDF_angles.pdf").read_bytes(), tmp_path)
    assert only_frame(found["page-1/image-2.jp2"]).pixels.std() > 50
