"""A real two-node Ray cluster, in a network namespace with only loopback."""

import io
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from facesieve import Case, RunError
from facesieve.bench.rigs.loopback_cluster import NO_REPORTS, LoopbackCluster
from support import disk_images
from support.examples import example, promised
from support.needs import require_module
from support.offline import addresses, island, traced
from support.scans import alive, make_folder, read_jsonl, tarred, wait_until, workers, zipped

pytestmark = pytest.mark.slow
require_module("ray")
SCAN = [sys.executable, "-P", "-m", "facesieve", "scan"]
PATIENCE_S = 900


class Lab:
    def __init__(self, cluster, inside, logs):
        self.cluster, self._inside, self._logs = cluster, inside, logs
        self.head, self.other = cluster.add_node(1), cluster.add_node(1)
        self.started = []

    def start(self, *command, **options):
        log = self._logs / f"client-{len(self.started)}"
        environment = os.environ | self.cluster.environment
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment.pop("CI", None)
        words = [*self._inside, *traced(log), *map(str, command)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(psutil.Popen(words, env=environment, **pipes, **options))
        return self.started[-1]

    def scan(self, *arguments, **options):
        patient = ["--timeout", PATIENCE_S]
        return self.start(*SCAN, *arguments, "--ray", self.head.address, *patient, **options)

    def python(self, script, *arguments):
        """A program that joins the cluster by itself."""
        inward = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"
        return self.start("env", inward, sys.executable, "-c", script, *arguments)

    def finish(self, process, status=0):
        printed, errors = process.communicate(timeout=PATIENCE_S)
        assert process.returncode == status, errors
        tried = {address for log in self._logs.iterdir() for address in addresses(log)}
        assert {host for host, _ in tried} == {"127.0.0.1"}
        assert min(port for _, port in tried) >= 1024  # no name server, and no web proxy
        return printed, errors


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    logs = tmp_path_factory.mktemp("connections")
    with island() as inside, ExitStack() as stack:
        lab = None
        for _ in range(3):  # Ray gives a node 30 s to start, which a busy machine may miss
            cluster = stack.enter_context(LoopbackCluster([*inside, *traced(logs / "cluster")]))
            with suppress(RunError):
                lab = Lab(cluster, inside, logs)
                break
        assert lab
        yield lab
        for process in lab.started:
            if process.poll() is None:
                for each in [*process.children(recursive=True), process]:
                    each.kill()
            process.communicate()


@pytest.fixture(scope="module")
def evidence(tmp_path_factory, portrait):
    """No two photos are alike, and the ZIP is large enough to be read in place."""

    def photos(numbers):
        files = {}
        for number in numbers:
            buffer = io.BytesIO()
            Image.fromarray(np.roll(portrait, number - 200, axis=0)).save(buffer, "JPEG")
            files[f"{number:03}.jpg"] = buffer.getvalue()
        return files

    padding = {"z.bin": np.random.default_rng(0).bytes(33 << 20)}
    files = {
        "a.zip": zipped(photos(range(340)) | padding, method=0),
        "b.tar.gz": tarred(photos(range(340, 360)), "gz"),
        "broken.jpg": photos([200])["200.jpg"][:9000],
        "notes.txt": b"text",
    }
    folder = make_folder(tmp_path_factory.mktemp("shared") / "evidence", files)
    make_folder(folder / "loose", photos(range(360, 380)))
    disk_images.ext4(image := folder.parent / "c.img", photos(range(380, 400)))
    image.rename(folder / image.name)
    return folder


@pytest.fixture
def local(evidence, models):
    """The records of a scan with no cluster."""
    if not (jsonl := evidence.parent / "local.jsonl").exists():
        subprocess.run([*SCAN, evidence, "--jsonl", jsonl], check=True)
    records = read_jsonl(jsonl)
    assert sum(len(record["faces"]) for record in records) > 300
    return records


def _workers(node, reading=None):
    """The facesieve workers of a node's agent, or those that have a file open."""
    with suppress(psutil.Error):
        found = [w for actor in psutil.Process(node.pid).children() for w in workers(actor.pid)]
        return [w for w in found if not reading or str(reading) in [f.path for f in w.open_files()]]
    return []


def test_a_stopped_scan_resumes_and_a_killed_worker_is_replaced(lab, evidence, local, tmp_path):
    outputs = ["--case", tmp_path / "case.sqlite", "--jsonl", jsonl := tmp_path / "out.jsonl"]
    first = lab.scan(evidence, *outputs)
    wait_until(lambda: jsonl.exists() and jsonl.stat().st_size, PATIENCE_S)
    [coordinator] = first.children()  # of the tracer
    coordinator.terminate()
    assert "To resume" in lab.finish(first, 130)[1]
    with Case(tmp_path / "case.sqlite") as case:
        assert 0 < case.totals().files < len(local)

    second = lab.scan(evidence, *outputs)
    archive = evidence / "a.zip"
    wait_until(lambda: _workers(lab.head, archive) or _workers(lab.other, archive), PATIENCE_S)[
        0
    ].kill()
    lab.finish(second)
    assert read_jsonl(jsonl) == local


def test_evidence_that_nodes_cannot_see_stops_the_run(lab, tmp_path):
    (mount := tmp_path / "mount").mkdir()
    script = 'mount -t tmpfs none "$0" && echo text > "$0/a.txt" && exec "$@"'
    command = [*SCAN, mount, "--ray", lab.head.address, "--jsonl", "-"]
    printed, errors = lab.finish(
        lab.start("unshare", "--mount", "sh", "-c", script, mount, *command), 1
    )
    assert "every node needs the evidence at the same path" in errors
    assert not printed


def test_the_examples_in_the_manual(lab, portrait_file, models, tmp_path):
    files = {"a.jpg": portrait_file.read_bytes(), "b.txt": b"text"}
    folder = make_folder(tmp_path / "evidence", files)

    def here(text):
        return text.replace("/mnt/evidence", str(folder)).replace("10.0.0.1:6379", lab.head.address)

    command = example("gpus-and-clusters.md", "sh", "--ray")
    lab.finish(lab.start("sh", "-ec", here(command), cwd=tmp_path))
    with Case(tmp_path / "case.sqlite") as case:
        assert [len(record.faces) for record in case.records()] == [1, 0]

    script = example("gpus-and-clusters.md", "python", "map_batches")
    printed, _ = lab.finish(lab.python(here(script)))
    assert promised(script) in printed

    start_up = example("gpus-and-clusters.md", "sh", "RAY_USAGE_STATS_ENABLED")
    assert all(f"{name}={value}" in start_up for name, value in NO_REPORTS.items())
    assert "echo '{}' > ~/ray_bootstrap_config.yaml" in start_up


HOST = """
import sys, time, ray
from facesieve import RunError, Scanner

ray.init(sys.argv[1])
taken = ray.util.placement_group([{"CPU": 1}] * int(ray.cluster_resources()["CPU"]))
taken.wait(900)
while ray.available_resources().get("CPU"):
    time.sleep(0.1)
try:
    with Scanner("mtcnn", ray=sys.argv[1], timeout=1) as scanner:
        list(scanner.scan(b"text"))
except RunError as error:
    print(error)
with Scanner("mtcnn", ray=sys.argv[1], timeout=900) as scanner:
    future = scanner.submit(b"text")
    ray.util.remove_placement_group(taken)
    print(future.result()[0].status)
print(ray.is_initialized())
"""


def test_a_hosts_own_connection_and_cores_that_come_free_later(lab):
    printed, _ = lab.finish(lab.python(HOST, lab.head.address))
    assert printed.splitlines() == ["no node of the cluster has a core for us", "not_media", "True"]


def test_an_archive_spreads_and_a_killed_node_changes_nothing(lab, evidence, local, tmp_path):
    """The last test, so that the others have both nodes."""
    (tmp_path / "msgspec.py").write_text("raise SystemExit('imported from the working folder')")
    scan = lab.scan(evidence, "--case", "case.sqlite", "--jsonl", "out.jsonl", cwd=tmp_path)

    def readers():
        assert scan.poll() is None, scan.communicate()
        return _workers(lab.head, evidence / "a.zip") and _workers(lab.other, evidence / "a.zip")

    [doomed] = wait_until(readers, PATIENCE_S)
    os.kill(lab.other.pid, signal.SIGKILL)
    _, messages = lab.finish(scan)

    assert "lost the node" in messages
    assert read_jsonl(tmp_path / "out.jsonl") == local
    with Case(tmp_path / "case.sqlite") as case:
        [run] = case.manifest()["runs"]
    assert [node["workers"] for node in run["nodes"]] == [1, 1]
    wait_until(lambda: not alive(doomed))
    assert not _workers(lab.head)
