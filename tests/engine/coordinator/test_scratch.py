import pytest

from facesieve import RunError
from facesieve.engine.coordinator.scratch import Scratch


def test_a_full_temporary_folder_stops_the_run_with_advice():
    table = Scratch("PRAGMA max_page_count = 4; CREATE TABLE names (name)")
    with pytest.raises(RunError, match=r"full.*TMPDIR"):
        table.executemany("INSERT INTO names VALUES (?)", [[bytes(4000)]] * 9)
    table.close()
