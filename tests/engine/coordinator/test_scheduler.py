"""The invariants of the pool and the traversal, against workers that Hypothesis plays."""

import itertools
from collections import Counter, deque
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from facesieve.engine.coordinator import traversal
from facesieve.engine.coordinator.duplicates import Duplicates
from facesieve.engine.coordinator.pool import Limits, Pool
from facesieve.engine.record import Face
from facesieve.engine.task import Action, Entry, Finding, Outcome, Page, Part, Task
from facesieve.engine.worker import messages

PAGE = 3
POISON = 0  # the picture that crashes every worker
EDITED, THUMBNAILS = 6, ["text"] * 4  # the picture whose members only decoding reveals


class Box(NamedTuple):
    members: list
    is_large: bool  # hashed by a job of its own


class Video(NamedTuple):
    """Two contents have each size. The middle part of content 0 crashes every worker."""

    content: int
    is_packed: bool  # hashed as it is opened, and not cut

    @property
    def status(self):
        return "partial" if self.content == POISON else "ok"


PARTS = [Part("mp4", 0, number, number + 1, b"") for number in range(3)]
VIDEOS = st.builds(Video, st.integers(0, 3), st.just(False)) | st.builds(
    Video, st.integers(1, 3), st.just(True)
)

# A picture is the number of its content, so some are copies.
FILES = st.recursive(
    st.sampled_from(["text", "link"]) | st.integers(0, 6) | VIDEOS,
    lambda inner: st.builds(Box, st.lists(inner, max_size=7), st.booleans()),
    max_leaves=12,
)


def members_of(file):
    return file.members if isinstance(file, Box) else THUMBNAILS * (file == EDITED)


def in_order(name, file):
    for number, member in enumerate(members_of(file)):
        yield from in_order(f"{name}#{number}", member)
    yield name, file


def faces_in(frames):
    return [Face((0, 0, 1, 1), 1, [], frame) for frame in frames]


def is_poison(file):
    return (file.content if isinstance(file, Video) else file) == POISON


def entry(name, file):
    task = Task(name.encode(), name)
    return Entry(record=task.record("skipped")) if file == "link" else Entry(task)


class Worker:
    """A link, and the worker behind it. It acts only when it is told to."""

    def __init__(self, world, on_reply, on_end):
        self.world, self.reply, self.on_end = world, on_reply, on_end
        self.unopened, self.undecoded, self.asked = deque(), deque(), {}
        self.is_ready = False
        world.workers.append(self)

    def send(self, order):
        if isinstance(order, messages.Work):
            self.unopened.extend(order.tasks)
        elif isinstance(order, messages.Verdict):
            self.undecoded.extend((ticket, self.asked[ticket]) for ticket in order.tickets)

    def memory(self):
        return 0

    def kill(self):
        pass

    wait = kill

    def tasks(self):
        return [*self.unopened, *self.undecoded]

    def step(self, most=2):
        if not self.is_ready:
            self.is_ready = True
            self.reply(messages.Ready(True))
        elif self.undecoded:
            self.decode()
        elif self.unopened:
            group = [self.unopened.popleft() for _ in range(min(most, len(self.unopened)))]
            self.asked = dict(group)
            self.reply(messages.Opened([(ticket, self.open(task)) for ticket, task in group]))

    def open(self, task):
        file, record = self.world.files[task.locator], task.record("not_media")
        if file == EDITED and task.area:
            file = Box(THUMBNAILS, False)
        if isinstance(file, int):
            record.format, record.sha256 = "jpeg", f"{file:064x}"
            return Outcome(record, wants_verdict=True)
        if isinstance(file, Video):
            record.format, record.size = "mp4", 10**9 + file.content // 2
            unhashed = not file.is_packed and task.action == Action.SCAN
            record.sha256 = None if unhashed else f"{file.content + 100:064x}"
            return Outcome(record, wants_verdict=task.action != Action.HASH, unhashed=unhashed)
        if not isinstance(file, Box):
            return Outcome(record)
        record.status, record.format = "container", "zip"
        record.sha256 = None if file.is_large and task.action == Action.SCAN else "f" * 64
        if task.action == Action.HASH:
            return Outcome(record)
        some = list(enumerate(file.members))[task.listed : task.listed + PAGE]
        listed, count = task.listed + len(some), len(file.members)
        entries = [entry(f"{task.locator}#{number}", member) for number, member in some]
        page = Page(entries, listed, 0, count, more=listed < count)
        return Outcome(record if task.action == Action.SCAN else None, page=page)

    def decode(self):
        ticket, task = self.undecoded[0]
        file = self.world.files[task.locator]
        if file == POISON or (task.part == PARTS[1] and file.content == POISON):
            self.die()
            return
        self.undecoded.popleft()
        if not isinstance(file, Video):
            self.world.decoded[file] += 1
            finding = Finding("ok", width=file, thumbnails=[(2, 3)] * (file == EDITED))
        elif parts := [task.part] if task.part else PARTS if file.is_packed else []:
            numbers = [part.start_s for part in parts]
            if file.content != POISON:  # which a later copy tries again
                self.world.decoded.update((file.content, number) for number in numbers)
            finding = Finding("ok", width=file.content, faces=faces_in(numbers), frames=len(parts))
        else:
            finding = Finding("ok", parts=PARTS)
        self.reply(messages.Found([(ticket, finding)]))

    def hand_back(self):
        """All but the file in hand."""
        returned = [ticket for ticket, _ in [*self.undecoded, *self.unopened][1:]]
        self.undecoded = deque(each for each in self.undecoded if each[0] not in returned)
        self.unopened = deque(each for each in self.unopened if each[0] not in returned)
        if returned:
            self.reply(messages.Returned(returned, is_held_up=len(returned) % 2 == 1))

    def die(self):
        self.world.workers.remove(self)
        self.on_end("killed")


class Scheduler(RuleBasedStateMachine):
    workers = ()

    @initialize(
        files=st.lists(FILES, min_size=3, max_size=8), size=st.integers(1, 3), tiny=st.booleans()
    )
    def start(self, files, size, tiny):
        self.window, traversal.WINDOW = traversal.WINDOW, 4 if tiny else 1000
        self.source = deque(entry(f"/{number}", file) for number, file in enumerate(files))
        self.files = dict(pair for n, file in enumerate(files) for pair in in_order(f"/{n}", file))
        self.workers, self.rows, self.decoded = [], [], Counter()
        self.pool = Pool(messages.Setup(b"", 1.0, b""), size, Limits(), self.launch)
        self.tree = traversal.Traversal(self.pool, Duplicates())
        self.take_turn()

    def launch(self, on_reply, on_end):
        return Worker(self, on_reply, on_end)

    @rule()
    def take_turn(self):
        """The caller's thread, as `stream` runs it."""
        with self.pool.lock:
            for _ in range(min(len(self.source), self.tree.room())):
                self.tree.add(self.source.popleft())
            self.rows += self.tree.collect()
            self.pool.dispatch()

    @precondition(lambda self: self.workers)
    @rule(number=st.integers(0, 2), most=st.integers(1, 4), steps=st.integers(1, 4))
    def work(self, number, most, steps):
        worker = self.workers[number % len(self.workers)]
        for _ in range(steps):
            if worker in self.workers:
                worker.step(most)

    @precondition(lambda self: self.workers)
    @rule(number=st.integers(0, 2))
    def hand_back(self, number):
        self.workers[number % len(self.workers)].hand_back()

    @precondition(lambda self: self.workers)
    @rule(number=st.integers(0, 2))
    def lose_a_worker_through_no_fault(self, number):
        """Not one with a suspect, which would rightly be blamed, nor so many as to stop the run."""
        worker = self.workers[number % len(self.workers)]
        [state] = (each for each in self.pool._workers if each.link is worker)
        if not state.alone and (worker.is_ready or not self.pool._failed_starts):
            worker.die()

    @invariant()
    def rows_come_in_order_and_are_right(self):
        for row, (name, file) in zip(self.rows, self.files.items(), strict=False):
            status = {"text": "not_media", "link": "skipped", POISON: "failed"}
            expected = "container" if isinstance(file, Box) else status.get(file, "ok")
            if isinstance(file, Video):
                expected, frames = file.status, [0, 2] if is_poison(file) else [0, 1, 2]
                assert (row.record.faces, row.record.frames) == (faces_in(frames), len(frames))
                assert row.record.sha256 == f"{file.content + 100:064x}"
                assert ("from 1.0 s to 2.0 s" in (row.record.error or "")) == is_poison(file)
            assert (row.record.locator, row.record.status) == (name, expected)
            assert row.position == tuple(int(key) + 1 for key in name.split("#")[1:])
            assert row.retry == any(is_poison(inner) for _, inner in in_order(name, file))
            width = file if expected == "ok" else None
            assert row.record.width == (file.content if isinstance(file, Video) else width)
            assert row.record.sha256 or expected != "container"
        assert len(self.rows) <= len(self.files)
        assert set(self.decoded.values()) <= {1}

    @invariant()
    def each_job_is_in_one_place(self):
        pool = self.pool
        jobs = [*pool._waiting, *pool._suspects, *(job for _, job in self.tree._queue)]
        jobs += self.tree._hurried
        for state in pool._workers:
            assert sorted(state.jobs) == sorted(ticket for ticket, _ in state.link.tasks())
            assert not state.alone or len(state.jobs) == 1
            jobs += state.jobs.values()
        assert len(jobs) == len(set(map(id, jobs)))
        assert len(self.workers) <= pool.size
        assert pool.error is None

    @invariant()
    def the_window_adds_up(self):
        def places(node):
            held = sum(map(places, node.children or ())) + (node.parent is not None)
            assert node.held == held
            return held

        places(self.tree._root)

    def teardown(self):
        """However it has gone so far, the scan ends if the workers go on answering."""
        try:
            for turn in itertools.count():
                self.take_turn()
                if self.tree.empty and not self.source:
                    break
                for worker in list(self.workers):
                    worker.step()
                assert turn < 3000, "the scan is stuck"
            self.rows_come_in_order_and_are_right()
            assert len(self.rows) == len(self.files)
        finally:
            traversal.WINDOW = self.window
            self.pool.close()


TestScheduler = Scheduler.TestCase
TestScheduler.settings = settings(max_examples=80, stateful_step_count=40)


def test_a_video_is_decoded_while_it_is_hashed_and_its_copy_waits():
    scan = Scheduler()
    scan.start(files=[Video(1, False), Video(1, True)], size=3, tiny=False)
    for _ in range(30):
        for worker in list(scan.workers):
            if any(task.action == Action.HASH for _, task in worker.tasks()):
                worker.hand_back()
            else:
                worker.step()
        scan.take_turn()
    assert (len(scan.decoded), scan.rows) == (len(PARTS), [])
    scan.teardown()
