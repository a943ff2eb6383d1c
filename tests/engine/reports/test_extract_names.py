import ntpath
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesieve.engine.reports.extract.names import file_name
from support.made_cases import photo


@pytest.mark.parametrize(
    ("path", "format", "name"),
    [
        ("a.zip!/DCIM/IMG_1.JPG", "jpeg", "07-IMG_1.JPG"),
        ("E:\\cache\\f_00012a", "png", "07-f_00012a.png"),
        ("holiday.exe", "jpeg", "07-holiday.exe.jpg"),
        ("a.zip!/..", None, "07-"),
        ("CON", None, "07-CON"),
        ("a:b\u202egpj.txt. ", None, "07-a_b_gpj.txt"),
        ("x/caf\\xe9.jpg", "jpeg", "07-caf_xe9.jpg"),
        ("é" * 200 + ".jpg", "jpeg", "07-" + "é" * 40 + ".jpg"),
    ],
)
def test_a_copy_keeps_its_name_where_it_can_and_says_what_it_is(path, format, name):
    assert file_name(7, 2, photo(path, format=format)) == name


@given(st.text())
def test_any_name_is_one_that_windows_can_hold(path):
    name = file_name(1, 4, photo(path, format=None))
    assert PureWindowsPath(name).parts == (ntpath.normpath(name),) == (name.rstrip(". "),)
    assert name.startswith("0001-")
    assert name.isprintable()
    assert not set(name) & set('<>:"|?*')
    assert len(name.encode()) < 100
