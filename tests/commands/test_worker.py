import base64
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from facesieve import Scanner
from facesieve.hosts import protocol
from support.examples import example, promised
from support.scans import (
    alive,
    faulty_workers,  # noqa: F401
    make_folder,
    picture,
    posix_only,
    wait_until,
    workers,
    zipped,
)

WORKER = [sys.executable, "-m", "facesieve", "worker", "--detector", "mtcnn", "--workers", "2"]


def line(id=None, **fields):
    fields = {k: base64.b64encode(v).decode() if type(v) is bytes else v for k, v in fields.items()}
    return json.dumps({"id": id} | fields).encode() + b"\n"


def converse(lines, status=0):
    """Writes every request before it reads a reply, as a simple host would."""
    with subprocess.Popen(WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.writelines(lines)
        worker.stdin.close()
        greeting, *replies = map(json.loads, worker.stdout)
    assert worker.returncode == status
    return greeting, sorted(replies, key=lambda reply: reply["line"])


def read(text):
    return [
        each
        for some in protocol.read_requests(io.BufferedReader(io.BytesIO(text)))
        for each in some
    ]


def test_replies_hold_the_records_of_a_scan(faulty, tmp_path):
    files = {"a.jpg": picture(1), "é\n.txt": b"text", "z.zip": zipped({"b.jpg": picture(22)})}
    if os.name != "posix":
        del files["é\n.txt"]
    paths = [*(str(make_folder(tmp_path, files) / name) for name in files), str(tmp_path / "none")]
    greeting, replies = converse(
        [
            *(line(number, path=path) for number, path in enumerate(paths)),
            line("exact", path_base64=os.fsencode(paths[0])),
            line("content", base64=picture(1), name="a name"),
            line(1.5, head=picture(1)),
            line(head=b"text"),
        ]
    )
    with Scanner("mtcnn") as scanner:
        assert greeting == {"protocol": 1, "manifest": json.loads(json.dumps(scanner.manifest))}
        scanned = [json.loads(record.to_json()) for record in scanner.scan(enumerate(paths))]
    *by_path, exact, content, media, other = replies
    assert [record for reply in by_path for record in reply["records"]] == scanned
    assert exact["records"] == [scanned[0] | {"id": "exact"}]
    [record] = content["records"]
    assert (record["path"], record["faces"]) == ("a name", scanned[0]["faces"])
    assert (media["id"], media["format"], other["format"]) == (1.5, "jpeg", None)
    assert not any(reply["error"] for reply in replies)


def test_every_request_has_one_reply_whatever_befalls_the_others(faulty):
    lines = [line(number, base64=picture(number)) for number in range(3000)]
    lines[5], lines[7] = line(5, base64=picture("SEGFAULT")), b'{"id": 7, "path": 3}\n'
    _, replies = converse(lines)
    assert [reply["id"] for reply in replies] == list(range(3000))
    assert "Expected `str" in replies.pop(7)["error"]
    assert "crashed" in replies.pop(5)["records"][0]["error"]
    assert {reply["records"][0]["status"] for reply in replies} == {"ok"}


@pytest.mark.parametrize(
    ("text", "id", "cause"),
    [
        (b"hello", None, "malformed"),
        (b"[1]", None, "Expected `object`"),
        (b'{"id": 1, "path": "a"', None, "truncated"),
        (b'{"id": 1}', 1, "exactly one"),
        (b'{"id": "a", "path": "a", "base64": ""}', "a", "exactly one"),
        (b'{"id": 1, "path": "a", "threshold": 0.1}', 1, "unknown field `threshold`"),
        (b'{"id": 1, "path": "a", "name": "b"}', 1, "only with base64"),
        (b'{"id": 1, "base64": "?"}', 1, "base64"),
        (b'{"id": 1, "path": "a", "protocol": 2}', 1, "protocol 1, not 2"),
        (b'{"id": 1, "path": "caf\xe9"}', 1, "UTF-8"),
        ('{"id": 1, "path": "a"}'.encode("utf-16"), None, "UTF-8"),
        (rb'{"id": 1, "path": "caf\udce9"}', 1, "surrogate"),
        (rb'{"id": "\udce9", "path": "a"}', None, "surrogate"),
        (b'{"id": [1], "path": "a"}', None, "$.id"),
        pytest.param(b'{"x": ' + b"[" * 100_000, None, "unknown field", id="deep"),
    ],
)
def test_a_malformed_request_is_refused_with_its_id(text, id, cause):
    [(number, reply)] = read(text)
    assert (number, reply.line, reply.id, reply.records) == (1, 1, id, [])
    assert cause in reply.error


def test_marks_blank_lines_and_overlong_lines_lose_no_request(monkeypatch):
    monkeypatch.setattr(protocol, "MAX_LINE_BYTES", 100)
    text = b'\xef\xbb\xbf{"path": "a"}\r\n\r\n' + b"x" * 3_000_000 + b'\n{"path": "b"}'
    (_, first), (_, refusal), (number, last) = read(text)
    assert (first.path, refusal.line, number, last.path) == ("a", 3, 4, "b")
    assert "limit" in refusal.error


def test_a_broken_engine_answers_and_ends_with_the_host_still_there(faulty):
    with subprocess.Popen(WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(line(1, base64=picture("NAN")))
        worker.stdin.flush()
        _, reply = map(json.loads, worker.stdout)
        assert worker.wait(120) == 1
    assert (reply["id"], reply["error"]) == (1, "the runtime returned NaN")


def test_wrong_use_gives_no_greeting():
    done = subprocess.run([*WORKER, "--threshold", "7"], input=b"", capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")


@posix_only
@pytest.mark.parametrize("ending", ["the parent dies", "the reader leaves"])
def test_it_ends_with_its_host_even_while_a_file_hangs(faulty, ending):
    """The test holds the requests open, as a host's forked child might."""
    host = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *WORKER]
    with psutil.Popen(host, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(line(1, base64=picture("SPIN")))
        process.stdin.flush()
        wait_until(lambda: faulty.pids("spin"))
        [worker] = process.children()
        family = [worker, *workers(worker.pid)]
        process.kill() if ending == "the parent dies" else process.stdout.close()
        wait_until(lambda: not any(map(alive, family)), 25)  # before the file is given up
    assert len(family) == 2


@pytest.mark.slow
def test_the_example_in_the_manual(tmp_path, monkeypatch, portrait_file, capsys):
    monkeypatch.chdir(make_folder(tmp_path, {"photo.jpg": portrait_file.read_bytes()}))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
    exec(script := example("hosts.md", "python", "subprocess"), {})
    assert capsys.readouterr().out == promised(script)
