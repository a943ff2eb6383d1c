import io

import pytest

from facesieve.engine.container import HEAD_BYTES, TAIL_BYTES, identify, open_container
from facesieve.engine.errors import Refused

SAMPLES = {
    "dvr": bytes(528) + b"HIKVISION@HANGZHOU",
    "luks": b"LUKS\xba\xbe\0\2",
    "btrfs": bytes(65600) + b"_BHRfS_M",
}


def sniff(content):
    return identify(content[:HEAD_BYTES], content[-TAIL_BYTES:])


@pytest.mark.parametrize("format", SAMPLES)
def test_each_is_refused_with_advice(format):
    kind = sniff(SAMPLES[format])
    assert kind == (format, "refused")
    with pytest.raises(Refused, match=r"cannot open: .*scan"):
        open_container(kind, io.BytesIO(SAMPLES[format]), None)


@pytest.mark.parametrize(
    "content",
    [b"", b"From here on, text\n", b"name: a\nfrom: b\n"],
    ids=lambda content: repr(content[:12]),
)
def test_ordinary_files_pass(content):
    assert sniff(content) is None
