from functools import partial

import pytest

from facesieve.engine.backends.tensorrt.client import lanes
from facesieve.engine.backends.tensorrt.jobs import GpuReply
from facesieve.export.errors import RunError


class Echo:
    """A link that answers each request with its own text, or has stopped."""

    def __init__(self, stopped=False):
        self.stopped, self.messages, self.ahead = stopped, [], []

    def placed(self, pixels):
        return (0, 0), pixels

    def tidy(self):
        pass

    def send(self, requests):
        self.messages.append([request for _, request in requests])

    def receive(self):
        if self.stopped:
            raise RunError("it has stopped")
        oldest, *others = self.messages[len(self.ahead) :]
        self.ahead.append(len(others))
        return [GpuReply(error=request) for request in oldest]


class Searches:
    def __init__(self, echo):
        self.link, self.answers, self.started = lanes.LaneLink(echo), {}, 0

    def start(self, asks=1, size=1):
        self.link.start(partial(self._search, self.started, asks), size)
        self.started += 1

    def _search(self, number, asks):
        self.answers[number] = [self.link.ask(f"{number}.{n}", None).error for n in range(asks)]


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    monkeypatch.setattr(lanes, "GROUP_S", 999)


def test_each_search_gets_its_own_answers_from_few_messages():
    searches = Searches(echo := Echo())
    for number in range(100):
        searches.start(asks=number % 4)
    searches.link.finish()
    assert searches.answers == {n: [f"{n}.{k}" for k in range(n % 4)] for n in range(100)}
    assert len(echo.messages) <= 15  # for 150 requests


def test_a_lone_picture_and_a_slow_one_go_at_once(monkeypatch):
    monkeypatch.setattr(lanes, "GROUP_S", 0)
    searches = Searches(echo := Echo())
    searches.start()
    searches.start()
    assert echo.messages == [["0.0"], ["1.0"]]


@pytest.mark.parametrize(
    ("size", "most"), [(1, lanes.MOST_SEARCHES + lanes.GROUP), (lanes.MOST_BYTES + 1, 0)]
)
def test_unfinished_searches_are_bounded(size, most):
    searches = Searches(Echo())
    for _ in range(200):
        searches.start(asks=12, size=size)
        assert searches.started - len(searches.answers) <= most


def test_long_searches_leave_the_gpu_a_message_while_they_go_on():
    searches = Searches(echo := Echo())
    for _ in range(400):
        searches.start(asks=12)
    assert echo.ahead.count(0) < len(echo.ahead) / 5


def test_a_consumers_end_reaches_every_search():
    searches = Searches(Echo(stopped=True))
    for _ in range(40):
        searches.start(asks=2)
    searches.link.finish()
    assert list(searches.answers.values()) == [["it has stopped"] * 2] * 40
