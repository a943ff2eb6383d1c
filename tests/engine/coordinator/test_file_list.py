import io
import os
import sys

import pytest

from facesieve import ConfigError
from facesieve.engine.coordinator.file_list import read_file_list


@pytest.fixture(params=["file", "stdin"])
def read(request, tmp_path, monkeypatch):
    def read(content):
        (tmp_path / "list").write_bytes(content)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return read_file_list("-" if request.param == "stdin" else str(tmp_path / "list"))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\0"])
def test_a_pipe_and_a_file_are_read_alike(read, encoding, end):
    names = ["a b", "é\u2028写真"]
    assert read("".join(name + end for name in names).encode(encoding)) == names


@pytest.mark.skipif(sys.platform == "win32", reason="names are not bytes there")
def test_names_keep_their_bytes(read):
    assert list(map(os.fsencode, read(b"caf\xe9\nb\n"))) == [b"caf\xe9", b"b"]
    assert list(map(os.fsencode, read(b"caf\xe9\0 a\r\nb\0"))) == [b"caf\xe9", b" a\r\nb"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_never_names_the_root(read, encoding):
    with pytest.raises(ConfigError, match="UTF-16 with no mark"):
        read("/photos/a.jpg\n".encode(encoding))
