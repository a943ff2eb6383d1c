import pytest

from support.embedders import small
from support.made_people import MadePeople


@pytest.fixture
def made(tmp_path, portrait):
    return MadePeople(tmp_path, small(portrait))
