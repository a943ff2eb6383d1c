import io

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from facesieve.engine.containers import pdf
from facesieve.engine.errors import EvidenceError, Refused
from support.disk_images import listing
from support.media_files import encode, only_frame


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
