"""How often `facesieve regress` is right: python -m facesieve.bench.check_regress

It runs on this build 20 times, and 10 times on a copy that is really 20% slower.
"""

import argparse
import json
import os
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections import Counter
from pathlib import Path
from typing import Any

_SLOWING = """
import time
from facesieve.engine.backends.native.network import NativeNetwork

def run(self, *arguments, real=NativeNetwork.run, **options):
    began = time.perf_counter()
    outputs = real(self, *arguments, **options)
    end = began + (time.perf_counter() - began) * {factor}
    while time.perf_counter() < end:
        pass
    return outputs

NativeNetwork.run = run
"""


def altered_build(folder: Path, patch: str) -> str:
    """The interpreter of an installation like this one, in which `patch` runs at every start."""
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    packages = Path(paths["purelib"])
    (packages / "altered.py").write_text(patch)
    lines = [f"import site; site.addsitedir({path!r})" for path in site.getsitepackages()]
    (packages / "altered.pth").write_text("\n".join([*lines, "import altered\n"]))
    return os.path.join(paths["scripts"], "python")


def slow_build(folder: Path, factor: float) -> str:
    """Its inference takes `factor` times as long."""
    return altered_build(folder, _SLOWING.format(factor=factor))


def regress(python: str, *options: str) -> dict[str, Any]:
    command = [python, "-m", "facesieve", "regress", "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise SystemExit(done.stderr)
    report = json.loads(done.stdout)
    return {"outcome": report["outcome"]} | {check["name"]: check for check in report["checks"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", action="store_true", help="against a baseline, not interleaved")
    parser.add_argument("--runs", type=int, nargs=2, default=[20, 10], metavar=("SAME", "SLOWED"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options = ["--history", os.path.join(folder, "history")]
        if args.stored:
            regress(sys.executable, *options)
        else:
            options += ["--against", sys.executable]
        same = [regress(sys.executable, *options) for _ in range(args.runs[0])]
        print("same build:", dict(Counter(report["outcome"] for report in same)), flush=True)
        total, infer = (sum(r[name]["current"] for r in same) for name in ("total", "infer"))
        python = slow_build(Path(folder, "slow"), 1 + 0.2 * total / infer)
        slowed = [regress(python, *options) for _ in range(args.runs[1])]
    print("20% slower:", dict(Counter(report["outcome"] for report in slowed)))
    print("  named infer:", sum(report["infer"]["outcome"] == "failed" for report in slowed))
    print("  total:", ", ".join(report["total"]["detail"].split()[0] for report in slowed))


if __name__ == "__main__":
    main()
