from itertools import islice

import pytest

from facesieve.export.card import load_card
from facesieve.profiles.evidence import Evidence, Sampled
from facesieve.profiles.forecast import Forecaster
from facesieve.profiles.network_inputs import NetworkInputs
from facesieve.profiles.profile import Picture
from facesieve.profiles.speed import speed_of
from facesieve.profiles.strata import draws, stratify
from support.made_profiles import made_profile, made_row, settled

PHOTO = Picture("jpeg", 100_000, 640, 480)
PHOTO_S = made_row(0, PHOTO, 1).total
SINGLE = settled(single_pass=True)


def forecast(sample, workers=None, tried=None):
    card = load_card("yunet")
    forecaster = Forecaster(Evidence(sample, tried, 1.0), speed_of([made_profile()]), card)
    return forecaster.forecast(card, SINGLE, workers)


def photos(count, **facts):
    return [Sampled(PHOTO.size, 0, PHOTO, weight=count / 10, **facts) for _ in range(10)]


@pytest.mark.parametrize(("workers", "sharing"), [(1, 1), (4, 4), (None, 12), (100, 12)])
def test_work_is_shared_between_the_workers_that_have_a_core(workers, sharing):
    seconds, low, high = forecast(photos(100_000), workers)
    assert seconds == pytest.approx(1 + 10 + 100_000 * PHOTO_S / sharing, rel=0.05)
    assert low < seconds < high


def test_copies_are_read_but_searched_once():
    read_s = made_row(0, PHOTO, 1).read
    seconds = forecast(photos(100_000, copies=100_000), 1).seconds
    assert seconds == pytest.approx(11 + 100_000 * read_s, rel=0.05)


def test_a_long_video_is_shared_once_it_is_outlined_and_no_faster_than_it_is_hashed():
    def seconds(workers, read_s=0, outline_s=0):
        picture = Picture("mp4", 10**8, 640, 480, False, 90_000, 3600)
        video = Sampled(10**8, read_s, picture, 1200, 0, parts=150, outline_s=outline_s)
        return forecast([video], workers, SINGLE).seconds

    assert seconds(1) > 1200
    assert seconds(12) == pytest.approx(seconds(1) / 12, rel=0.1)
    assert seconds(12, outline_s=120) == pytest.approx(seconds(12) + 110, rel=0.1)
    assert seconds(12, read_s=500) == pytest.approx(500, rel=0.1)


def test_a_video_that_cannot_be_cut_is_one_workers():
    video = [Sampled(10**8, 0, Picture("mp4", 10**8, 640, 480, False, 90_000, 3600))]
    assert forecast(video, 12).seconds == pytest.approx(forecast(video, 1).seconds)


def test_what_the_sample_timed_corrects_the_model_and_narrows_the_interval():
    sample = photos(5000, decode_s=0.1, find_s=0.2) + photos(5000)
    tried, untried = forecast(sample, 1, SINGLE), forecast(photos(10_000), 1)
    assert tried.seconds == pytest.approx(2 + 10_000 * 0.3, rel=0.01)
    assert tried.high / tried.low < untried.high / untried.low


def test_embedding_that_was_timed_on_some_files_is_allowed_for_in_all():
    sample = photos(5000, decode_s=0.1, find_s=0.2, embed_s=0.4) + photos(5000)
    assert forecast(sample, 1, SINGLE).seconds == pytest.approx(2 + 10_000 * 0.7, rel=0.01)


def test_a_container_that_was_not_listed_to_its_end_widens_the_interval():
    whole, part = forecast(photos(10**5)), forecast(photos(10**5, listed_share=0.1))
    assert part.seconds == whole.seconds
    assert part.high > 1.1 * whole.high


def test_no_files_cost_only_the_start():
    assert forecast([]).seconds == 1


def test_canvases_follow_the_search():
    card = load_card("yunet")
    assert NetworkInputs(card, SINGLE).pixels(4000, 3000) == [640 * 480]
    searched = NetworkInputs(card, settled()).pixels(4000, 3000)
    assert searched == [960 * 736, 320 * 320]  # a large photo's upright pass, and the probe
    assert sum(NetworkInputs(card, settled(thorough=True)).pixels(2000, 1500)) > 10 * sum(searched)


def test_a_rare_costly_file_is_always_drawn_and_weights_add_up():
    files = [(b"%d.txt" % n, 100 + n, n) for n in range(20_000)] + [(b"a.mp4", 10**9, "video")]
    strata = stratify(files)
    drawn = list(islice(draws(strata), 50))
    assert len({item for _, item in drawn}) == 50
    assert drawn[0][1] == "video"
    assert sum(stratum.weight for stratum, _ in drawn) == pytest.approx(len(files))


def test_later_parts_do_not_stand_for_the_first():
    for names in (
        ["a.part1.rar", "a.part2.rar", "a.part3.rar"],
        ["a.7z.001", "a.7z.002", "a.7z.003"],
    ):
        strata = stratify([(name.encode(), 1 << 20, name) for name in names])
        assert [stratum.items for stratum in strata] == [names[:1], names[1:]]
