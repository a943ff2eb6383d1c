import threading
from queue import SimpleQueue

import numpy as np
import pytest

from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuReply, GpuRequest, OutputTensor
from facesieve.engine.backends.tensorrt.runtime import OutOfMemory
from facesieve.engine.backends.tensorrt.server.batcher import Batcher
from facesieve.engine.errors import Refused
from facesieve.export.errors import RunError


class Echo:
    """Answers each picture with its first value. It holds a batch until `gate` is set."""

    def __init__(self, largest=4, room=99):
        self.largest, self.room, self.batches, self.released = largest, room, [], 0
        self.gate, self.entered, self.error = threading.Event(), threading.Event(), None

    def largest_batch(self, request):
        return self.largest

    def run(self, jobs):
        self.entered.set()
        assert self.gate.wait(30)
        count = sum(len(job.pixels) for job in jobs)
        self.batches.append((jobs[0].request.canvas[0], count))
        if self.error or count > self.room:
            raise self.error or OutOfMemory("no room")
        return [
            GpuReply({"out": OutputTensor.of(job.pixels[:, 0, 0, 0].astype("f"))}) for job in jobs
        ]

    def release(self):
        self.released += 1


def submit(batcher, *values, width=32):
    pixels = np.ones((len(values), 1, width, 3), np.uint8) * np.uint8(values)[:, None, None, None]
    replies = SimpleQueue()
    batcher.submit([GpuJob(GpuRequest.as_they_are("graph", pixels), pixels, replies.put)])
    return lambda: replies.get(timeout=30).outputs()["out"].tolist()


@pytest.fixture
def busy():
    """Makes a batcher whose runners are each held up by one job."""
    made = []

    def make(*runners):
        made.append(batcher := Batcher(runners))
        for index in range(len(runners)):
            submit(batcher, 0, width=index + 1)
        assert all(runner.entered.wait(30) for runner in runners)
        return batcher

    yield make
    for batcher in made:
        batcher.close()


def test_lone_jobs_start_at_once_on_every_stream(busy):
    runners = Echo(), Echo()
    batcher = busy(*runners)
    for runner in runners:
        runner.gate.set()
    batcher.close()
    assert sorted(runners[0].batches + runners[1].batches) == [(1, 1), (2, 1)]
    with pytest.raises(RunError, match="closed"):
        submit(batcher, 1)()


def test_waiting_jobs_batch_by_shape_and_no_shape_starves(busy):
    batcher = busy(runner := Echo())
    answers = [submit(batcher, n, width=64 if n == 5 else 32) for n in range(8)]
    runner.gate.set()
    assert [answer() for answer in answers] == [[n] for n in range(8)]
    assert runner.batches[1:] == [(32, 4), (64, 1), (32, 3)]


def test_crops_batch_across_pictures_and_a_large_job_is_split(busy):
    batcher = busy(runner := Echo())
    jobs = [[1, 2], [3, 4], [5, 6, 7, 8, 9, 10, 11]]
    answers = [submit(batcher, *values) for values in jobs]
    runner.gate.set()
    assert [answer() for answer in answers] == jobs
    assert [count for _, count in runner.batches[1:]] == [4, 4, 3]


def test_out_of_memory_halves_the_batch_for_good(busy):
    batcher = busy(runner := Echo(largest=8, room=2))
    answers = [submit(batcher, n) for n in range(12)]
    runner.gate.set()
    assert [answer() for answer in answers] == [[n] for n in range(12)]
    assert [count for _, count in runner.batches[1:]] == [8, 4, 2, 2, 2, 2, 2, 2]


@pytest.mark.parametrize(("width", "error"), [(640, RunError), (4000, Refused)])
def test_one_picture_that_does_not_fit(width, error):
    runners = Echo(room=0), Echo(room=0)
    batcher = Batcher(runners)
    for runner in runners:
        runner.gate.set()
    with pytest.raises(error, match="no room"):
        submit(batcher, 1, width=width)()
    batcher.close()
    assert [runner.released for runner in runners] == [1, 1]


def test_after_a_failure_every_job_gets_the_cause(busy):
    batcher = busy(runner := Echo())
    waiting = submit(batcher, 1)
    runner.error = RunError("fell off the bus")
    runner.gate.set()
    for answer in (waiting, submit(batcher, 2)):
        with pytest.raises(RunError, match="fell off the bus"):
            answer()
    assert len(runner.batches) == 1
