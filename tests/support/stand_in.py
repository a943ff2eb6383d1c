"""Native stand-ins for NVIDIA's libraries, compiled by the tests that need them.

Run as a module, it builds and installs pycuda on a machine with a CUDA toolkit and no driver.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from support.needs import require

NATIVE = Path(__file__).with_name("native")
KERNELS = Path(__file__).parents[2] / "kernels"
TOOLKIT = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
NOT_SUPPORTED = 801


def library(path, *sources, stubs=()):
    """A shared library of the sources, with a failing function for each stub that they lack."""
    require(sys.platform == "linux" and shutil.which("g++"), "g++ on Linux")
    filler = path.with_name(f"{path.name}.cpp")
    line = 'extern "C" __attribute__((weak)) int {}() {{ return {}; }}\n'
    filler.write_text("".join(line.format(name, NOT_SUPPORTED) for name in stubs))
    options = ["-O1", "-w", "-shared", "-fPIC", f"-I{KERNELS}", f"-I{TOOLKIT / 'include'}"]
    subprocess.run(
        ["g++", *options, f"-Wl,-soname,{path.name}", *sources, filler, "-o", path], check=True
    )
    return path


def build_driver(folder):
    header = TOOLKIT / "include" / "cuda.h"
    require(header.exists() and shutil.which("g++"), "a CUDA toolkit (CUDA_PATH) and g++")
    declared = subprocess.check_output(["g++", "-E", header], text=True)
    names = set(re.findall(r"CUresult\s+(cu\w+)\s*\(", declared))
    names |= {"cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"}
    return library(folder / "libcuda.so.1", NATIVE / "driver.cpp", stubs=sorted(names))


def install_pycuda(folder):
    def python(*arguments, cwd=folder):
        subprocess.run([sys.executable, *arguments], cwd=cwd, check=True)

    (folder / "libcuda.so").symlink_to(build_driver(folder))
    python("-m", "pip", "download", "--no-deps", "--no-build-isolation", "pycuda>=2026.1")
    (archive,) = folder.glob("pycuda-*.tar.gz")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    source = folder / archive.name.removesuffix(".tar.gz")
    options = [f"--cuda-root={TOOLKIT}", f"--cudadrv-lib-dir={folder}", "--cxxflags=-O0,-g0"]
    python("configure.py", *options, "--no-cuda-enable-curand", cwd=source)
    python("-m", "pip", "install", "--no-build-isolation", source)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        install_pycuda(Path(scratch))
