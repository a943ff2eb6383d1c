"""A real Ray cluster on this machine, which contacts nothing beyond loopback."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from facesieve.export.errors import RunError
from facesieve.export.folders import cache_folder, data_folder

# As the manual has them. With the first alone, a head node still reports that it is switched off.
NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "off"}
_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # no process looks for an outward address
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # Patience, and a fair share of the cores, on a busy machine.
    "RAY_worker_niceness": "0",
    "RAY_worker_register_timeout_seconds": "600",
}


class LoopbackNode(NamedTuple):
    address: str  # the cluster's
    id: str
    pid: int  # of its raylet


class LoopbackCluster:
    """The first node is the head. Clients need `environment`; `prefix` wraps the cluster."""

    def __init__(self, prefix: Sequence[str] = ()) -> None:
        self._resources = ExitStack()
        self.home = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        (self.home / "ray_bootstrap_config.yaml").write_text("{}\n")  # no cloud is looked for
        self.environment = {
            "HOME": str(self.home),  # also holds the cluster's token
            "RAY_TMPDIR": str(self.home),
            "FACESIEVE_CACHE": str(cache_folder()),
            "FACESIEVE_HOME": str(data_folder()),
        }
        inherited = {name: value for name, value in os.environ.items() if name != "CI"}
        inherited.pop("FACESIEVE_MODELS", None)  # nodes need no weights
        self._process = self._resources.enter_context(
            subprocess.Popen(
                [*prefix, sys.executable, "-P", "-m", "facesieve.bench.rigs.loopback_cluster"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=self.home,
                env=inherited | self.environment | NO_REPORTS | _SETTINGS,
                start_new_session=True,  # on Ctrl-C it is shut down by the end of its input
            )
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def add_node(self, cores: int) -> LoopbackNode:
        assert self._process.stdout
        print(cores, file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith('["'):
                return LoopbackNode(*json.loads(line))
        raise RunError("the loopback cluster did not start")


def main() -> None:
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        for line in sys.stdin:
            node = cluster.add_node(
                wait=False,
                num_cpus=int(line),
                node_ip_address="127.0.0.1",
                include_dashboard=False,
                object_store_memory=200 << 20,
            )
            raylet = node.all_processes["raylet"][0].process
            # Ray's workers would take a killed raylet for a live one until it is reaped.
            threading.Thread(target=raylet.wait, daemon=True).start()
            print(json.dumps([cluster.address, node.node_id, raylet.pid]), flush=True)
    finally:
        cluster.shutdown()  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    main()
