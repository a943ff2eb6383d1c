"""Which picture or video format a file is, from its first bytes."""

import re

from facesieve.engine.media import exif

HEAD_BYTES = 1024

# Short signatures go on to check a field, so that text and programs do not match by chance.
_PATTERNS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "raw": rb"II\*\0....CR\x02|IIR[OS]\x08\0|MMOR\0\0|IIU\0.\0\0\0|FUJIFILMCCD-RAW|\0MRM|FOVb"
    rb"|II\x1a\0\0\0HEAPCCDR",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "jxl": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "jpeg2000": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "psd": rb"8BPS\0[\x01\x02]",
    "ico": rb"\0\0\x01\0[\x01-\x20]\0...[\0\xff][\0\x01]\0[\0\x01\x04\x08\x10\x18\x20]\0"
    rb"(?!\0{4})...\0(?!\0\0)..\0\0",
    "icns": rb"icns\0",
    "pnm": rb"P[1-6](?:\s|#[^\n]*\n)+\d+(?:\s|#[^\n]*\n)+\d+\s|Pf\s+\d+\s+\d+\s+-?[\d.]+\s",
    "qoi": rb"qoif.{8}[\x03\x04][\0\x01]|qoif\0\0",
    "dds": rb"DDS \x7c\0\0\0",
    "pcx": rb"\x0a[\x02-\x05]\x01[\x01\x02\x04\x08].\0.\0"
    rb"|\x0a[\0\x02-\x05]\x01[\x01\x02\x04\x08].{60}\0[\x01\x03\x04].{8}\0{54}",
    "dcx": rb"\xb1\x68\xde\x3a..\0\0",
    "sgi": rb"\x01\xda[\0\x01][\x01\x02]\0[\x01-\x03].{4}\0[\x01-\x04]",
    "sun": rb"\x59\xa6\x6a\x95\0\0..\0\0..\0\0\0[\x01\x04\x08\x18\x20]",
    "cur": rb"\0\0\x02\0[\x01-\x20]\0...\0.\0.\0(?!\0{4})...\0[\x16-\xf6][\0-\x02]\0\0",
    # Targa has no signature: a kind, its palette, an origin at a corner, a size and a depth.
    "tga": rb".(?:\0[\x02\x03\x0a\x0b]\0{4}[\0\x10\x18\x20]|\x01[\x01\x09]\0\0(?:[^\0]\0|\0\x01)"
    rb"[\x08\x0f\x10\x18\x20])(?:.[\0-\x0f]){2}(?:(?!\0\0).[\0-\x3f]){2}"
    rb"(?:[\x01\x08\x0f\x10\x18\x20][\0\x10\x20\x30]|[\x10][\x01\x21]|[\x08\x10\x20][\x08\x18\x28\x38])",
    "dib": rb"[\x28\x6c\x7c]\0\0\0(?!\0\0)..\0\0(?!\0\0)..(?:\0\0|\xff\xff)\x01\0"
    rb"[\x01\x04\x08\x10\x18\x20]\0[\0-\x03]\0\0\0.{12}.[\0\x01]\0\0.[\0\x01]\0\0",
    "blp": rb"BLP[12][\0\x01]\0\0\0",
    "ftex": rb"FTEX.\0\0\0",
    "gbr": rb"\0\0..\0\0\0\x02\0\0..\0\0..\0\0\0[\x01\x04]GIMP",
    "im": rb"Image type: [ -~]+ image\r?\n",
    "msp": rb"(?:DanM|LinS).[\0-\x1f].[\0-\x1f].[\0-\x08]",
    "pixar": rb"\x80\xe8\0\0\x01\0",
    "mcidas": rb"\0{7}\x04.{24}\0\0(?!\0\0)..\0\0(?!\0\0)..\0\0\0[\x01\x02\x04].{160}(?:VISR|GVAR)",
    "fits": rb"SIMPLE  = {20}T.{50}BITPIX  =.{71}NAXIS   = {20}[23]",
    "xbm": rb"#define \S*_width \d+\s+#define \S*_height \d+\s[^{]*_bits\[\]",
    "xpm": rb"/\* XPM \*/\s+static [^{]*\{",
    "xv": rb"P7 332\n",
    "pam": rb"P7\n(?:#[^\n]*\n)*(?:WIDTH|HEIGHT|DEPTH|MAXVAL|TUPLTYPE) ",
    "pfm": rb"PF\s+\d+\s+\d+\s+-?[\d.]+\s",
    "dpx": rb"SDPX....[Vv][12]\.|XPDS....[Vv][12]\.",
    "hdr": rb"#\?(?:RADIANCE|RGBE)\n",
    "xwd": rb"\0\0..\0\0\0\x07\0\0\0[\0-\x02]\0\0\0[\x01-\x20]\0\0(?!\0\0)..\0\0(?!\0\0).."
    rb"\0{7}[\0\x01]\0\0\0[\x08\x10\x20]",
    "pict": rb".{522}\0\x11\x02\xff\x0c\0",
    "exr": rb"\x76\x2f\x31\x01",
    "jxr": rb"II\xbc\x01",
    "ktx": rb"\xabKTX [12]|AAPL\r\n\x1a\n",
    "emf": rb"\x01\0\0\0.{36} EMF",
    "wmf": rb"\xd7\xcd\xc6\x9a\0\0|[\x01\x02]\0\x09\0\0[\x01\x03].{10}\0\0",
    "iff": rb"FORM....(?:ILBM|PBM |ACBM|DEEP|RGB[8N]|ANIM)",
    "mp4": rb"....ftyp|\0\0\0.styp",
    "mov": rb"\0...(?:moov|moof|pnot)|[\0-\x1f]...mdat|\0...(?:wide|free|skip)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....(?:AVI[ X]|AMV )",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
    "mpeg": rb"\0\0\x01\xba|IMKH.{36}\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    "mpegts": rb"(?:\x47.{187}){4}\x47|(?:....\x47.{187}){5}",
    "h264": rb"(?:\0?\0\0\x01\x09.)?\0?\0\0\x01[\x27\x47\x67][\x42\x4d\x58\x64\x6e\x7a\xf4]",
    "hevc": rb"(?:\0?\0\0\x01\x46\x01.)?\0?\0\0\x01\x40\x01",
    "ogg": rb"OggS\0.*(?:\x80theora|\x01video\0\0\0|OVP80\x01|BBCD\0)",
    "realmedia": rb"\.RMF\0",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02",
    "dv": rb"\x1f\x07\0[\x3f\xbf]",
    "dhav": rb"DHAV[\xf0\xf1\xfc\xfd]|DAHUA[^ -~]",
    "ivf": rb"DKIF\0\0",
    "y4m": rb"YUV4MPEG2 ",
    "wtv": rb"\xb7\xd8\0\x20\x37\x49\xda\x11",
    "m4v": rb"\0\0\x01\xb0.\0\0\x01[\0\xb2\xb5]|\0\0\x01[\0-\x1f]\0\0\x01\x20[\0\x80].[\x40-\xff]",
    "mpjpeg": rb"(?:\r?\n)?--[ -~]{1,80}\r?\n"
    rb"(?i:content-(?:length: *\d+\r?\ncontent-)?type: *image/jpeg)"
    rb"\r?\n(?:[ -~]{1,200}\r?\n){0,8}\r?\n\xff\xd8\xff",
    "hxvs": rb"HXV[ST]..\0\0..\0\0",
    "ifv": rb"\x11\xd2\xd3\xab\xba\xa9\xcf\x11\x8e\xe6\0\xc0\x0c\x20\x53\x65\x44",
    "av1": rb"\x12\0\x0a[\x08-\x40].{8,64}[\x1a\x2a\x32]",
    "h263": rb"\0\0\x80\x02[\x04\x08\x0c\x10\x14\x1c][^\0]",
    "vc1": rb"\0\0\x01\x0f[\xc2-\xe3].{5,60}\0\0\x01\x0e",
    "vvc": rb"\0\0\0\x01\0[\x71\x79].{8,400}\0\0\x01\0\x81",
    "dirac": rb"BBCD\0\0\0\0",
    "dnxhd": rb"\0\0\x02\x80[\x01-\x03][\0-\x03].{34}\0\0\x04[\xd3-\xfa]",
    "nut": rb"nut/multimedia container\0",
    "nsv": rb"NSVf...\0|NSVs[0-9A-Z ]{8}..[\0-\xff][\0-\x0f]",
    "nuv": rb"NuppelVideo\0|MythTVVideo\0",
    "gxf": rb"\0\0\0\0\x01\xbc.{4}\0\0\0\0\xe1\xe2",
    "flic": rb"....[\x11\x12]\xaf...[\0-\x0f].[\0-\x0f][\x08\x0f\x10\x18]\0[\0\x03]\0",
    "bink": rb"BIK[bf-ik]....[^\0].\0\0",
    "smk": rb"SMK[24]..\0\0..\0\0",
    "roq": rb"\x84\x10\xff\xff\xff\xff",
    "smjpeg": rb"\0\nSMJPEG",
    # Known to hold pictures, with no decoder here.
    "bpg": rb"BPG\xfb",
    "dicom": rb".{128}DICM\x02\0",
    "djvu": rb"AT&TFORM",
    "xcf": rb"gimp xcf ",
}
_NAMES = tuple(_PATTERNS)
# An empty group closes each branch and names it. Left unwrapped, branches fail on their first byte.
_ANY = re.compile(b"|".join(b"(?:%s)()" % pattern for pattern in _PATTERNS.values()), re.DOTALL)

_BRANDS = {
    b"avif": "avif",
    b"avis": "avif",
    b"crx ": "raw",
    b"heic": "heic",
    b"heix": "heic",
    b"mif1": "heic",
    b"qt  ": "mov",
}
_AUDIO_BRANDS = (b"M4A ", b"M4B ", b"M4P ")


def sniff(head: bytes) -> str | None:
    """The format's name, given a file's first `HEAD_BYTES` or more; None if it is not media."""
    if head[:3] == b"\xff\xd8\xff":
        return "jpeg"
    match = _ANY.match(head, 0, HEAD_BYTES)
    if match is None or match.lastindex is None:
        return None
    name = _NAMES[match.lastindex - 1]
    if name == "mp4":
        return _by_brand(head)
    if name == "tiff" and exif.is_camera_raw(head):
        return "raw"
    if name == "mpegts" and head[:HEAD_BYTES].isascii() and b"\0" not in head:
        return None  # text with a well-spaced G
    return name


def _by_brand(head: bytes) -> str | None:
    """MP4, HEIC, AVIF and Canon's CR3 share a container, and list their brands in its first box."""
    size = int.from_bytes(head[:4])
    if not 12 <= size <= HEAD_BYTES or head[8:12] in _AUDIO_BRANDS:
        return None
    brands = {head[at : at + 4] for at in range(8, size, 4)}
    return next((name for brand, name in _BRANDS.items() if brand in brands), "mp4")
