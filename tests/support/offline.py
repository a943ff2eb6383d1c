"""A network namespace with only loopback, and a log of every address that is tried in it."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from support.needs import require

_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\),[^}]*?"([^"]+)"')


@contextmanager
def island():
    """Gives the words to put before a command so that it runs there."""
    tools = ("unshare", "nsenter", "ip", "strace")
    require(all(map(shutil.which, tools)), ", ".join(tools))
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        "ip link set lo up && echo && cat",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        require(holder.stdout.readline(), "permission to make a network namespace")
        yield ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]


def traced(log):
    """Words before a command. Unlike a hook in Python, this sees native code and children too."""
    calls = "trace=connect,sendto,sendmmsg"
    return ["strace", "-f", "-qq", "--seccomp-bpf", "-s0", "-e", calls, "-o", str(log)]


def addresses(log):
    """Each host and port that was tried."""
    found = _ADDRESS.findall(log.read_text(errors="replace"))
    return {(host.removeprefix("::ffff:"), int(port)) for port, host in found}
