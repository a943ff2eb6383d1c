"""A client for `facesieve worker`. It runs on Python 3.9 and Jython 2.7, with no packages.

Its own threads never call the host, whose Java objects belong to the host's threads.
"""

import collections
import io
import itertools
import json
import os
import subprocess
import threading

PROTOCOL = 1
CONFIG_FORMAT = 1
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class WorkerError(Exception):
    pass


class Client(object):
    """One worker, shared by the host's threads. It is started again if it dies."""

    def __init__(self):
        self._path = os.path.join(os.path.dirname(os.path.abspath(__file__)), "facesieve.json")
        self._lock = threading.Lock()
        self._users = 0
        self._worker = None
        self.config = {}

    def open(self):
        """Gives the manifest. Raises WorkerError if the worker cannot start."""
        with self._lock:
            manifest = self._running().manifest
            self._users += 1
        return manifest

    def close(self, for_all=False):
        """The last user's call ends the worker."""
        with self._lock:
            self._users = 0 if for_all else max(0, self._users - 1)
            if self._worker and not self._users:
                self._worker.close()
                self._worker = None

    def scan_path(self, path):
        """The file's record. Raises WorkerError if there is none."""
        return self._record('"path":' + json.dumps(path))

    def scan_base64(self, content):
        return self._record('"base64":"' + content + '"')

    def format_of(self, head):
        """The kind of picture or video that begins with this base64 text, or None."""
        return self._ask('"head":"' + head + '"')["format"]

    def _record(self, field):
        records = self._ask(field)["records"]
        if not records:
            raise WorkerError("this is a folder")
        record = records[-1]
        record["faces"] = [face for each in records for face in each["faces"]]
        record["frames"] = sum(each["frames"] for each in records)
        errors = [each["error"] for each in records if each["error"]]
        if errors and record["status"] == "ok":  # in a file that is appended to the picture
            record["status"], record["error"] = "partial", errors[0]
        return record

    def _ask(self, field):
        for _ in range(2):  # once more, if the worker died under it
            with self._lock:
                worker = self._running()
            reply = worker.ask(field)
            if reply and reply["error"]:
                raise WorkerError(reply["error"])
            if reply:
                return reply
        raise WorkerError("facesieve's worker ended: " + worker.last_words())

    def _running(self):
        if self._worker and self._worker.ended:
            self._worker.close()
            self._worker = None
        if not self._worker:
            try:
                with io.open(self._path, encoding="utf-8-sig") as file:
                    self.config = json.load(file)
                if self.config["format"] > CONFIG_FORMAT:
                    raise ValueError("a later facesieve wrote it")
                self._worker = _Worker(self.config["command"], self.config["environment"])
            except (EnvironmentError, KeyError, ValueError) as error:
                raise WorkerError("cannot start from {!r}: {!r}".format(self._path, error))
        return self._worker


class _Worker(object):
    def __init__(self, command, variables):
        # The host's own Python settings would break ours.
        environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("PYTHON")}
        environment.update(variables)
        self._process = subprocess.Popen(
            command,
            bufsize=-1,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            creationflags=_NO_WINDOW,
        )
        self.ended = False
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._ids = itertools.count()
        self._waiting = {}  # by id: an event, then the reply
        self._messages = collections.deque(maxlen=3)
        self._listener = _thread(self._listen)
        line = self._process.stdout.readline()
        greeting = json.loads(line.decode("utf-8")) if line.startswith(b"{") else {}
        if greeting.get("protocol") != PROTOCOL:
            self.close()
            cause = "run `facesieve integrate` again" if greeting else self.last_words()
            raise WorkerError("facesieve's worker did not start: " + cause)
        self.manifest = greeting["manifest"]
        _thread(self._read)

    def ask(self, field):
        """The reply, or None if the worker has ended."""
        slot = [threading.Event(), None]
        with self._lock:
            if self.ended:
                return None
            number = next(self._ids)
            self._waiting[number] = slot
        try:
            with self._writing:
                line = '{"id":' + str(number) + "," + field + "}\n"
                self._process.stdin.write(line.encode("ascii"))
                self._process.stdin.flush()
        except (EnvironmentError, ValueError):
            pass  # it has ended, and `_read` is about to say so
        slot[0].wait()
        return slot[1]

    def close(self):
        try:
            with self._writing:
                self._process.stdin.close()
        except EnvironmentError:
            pass
        self._process.wait()

    def last_words(self):
        self._listener.join(5)
        return " ".join(self._messages) or "it gave no reason"

    def _read(self):
        try:
            for line in iter(self._process.stdout.readline, b""):
                reply = json.loads(line.decode("utf-8"))
                with self._lock:
                    slot = self._waiting.pop(reply["id"])
                slot[1] = reply
                slot[0].set()
        finally:
            self._process.stdout.close()  # so that a worker that is still there ends
            with self._lock:
                self.ended = True
                for slot in self._waiting.values():
                    slot[0].set()

    def _listen(self):
        for line in iter(self._process.stderr.readline, b""):
            self._messages.append(line.decode("utf-8", "replace").strip())
        self._process.stderr.close()


def _thread(target):
    thread = threading.Thread(target=target)
    thread.daemon = True
    thread.start()
    return thread
