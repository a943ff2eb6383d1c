import hashlib
import random

import pytest

from facesieve.engine.coordinator.pool import Limits, Pool
from facesieve.engine.files.hashes import Hashes
from facesieve.engine.task import Task
from facesieve.engine.worker import messages
from support.scans import wait_until


def test_the_digests_are_the_same_however_many_cores_come_and_go(monkeypatch):
    chance, hashes, whole = random.Random(0), Hashes(b"start"), b"start"
    for cores in (0, 1, 9, 2, 0, 1):
        monkeypatch.setattr(Hashes, "idle_cores", cores)
        for piece in (chance.randbytes(300_000), b"short", chance.randbytes(300_000)):
            hashes.update(piece)
            whole += piece
    expected = tuple(hashlib.new(name, whole).hexdigest() for name in ("md5", "sha1", "sha256"))
    assert (hashes.digests(), hashes.size) == (expected, len(whole))


@pytest.mark.parametrize(("size", "jobs", "share"), [(2, 1, 1), (8, 2, 3)])
def test_busy_workers_are_told_of_the_idle_cores(size, jobs, share):
    sent = []

    class Stand:
        """Every link, the feed, and each job."""

        task, worker, send = Task(b"", ""), None, sent.append
        kill = wait = memory = staticmethod(int)

        def take(self, most):
            return [Stand() for _ in range(jobs)]

    pool = Pool(messages.Setup(b"", 1.0, b""), size, Limits(), lambda *callbacks: Stand())
    with pool.lock:
        pool.offer(Stand())
        pool.dispatch()
    wait_until(lambda: sent.count(messages.Idle(share)) == jobs, 30)
    pool.close()
    assert [each for each in sent if isinstance(each, messages.Idle)] == [
        messages.Idle(share)
    ] * jobs
