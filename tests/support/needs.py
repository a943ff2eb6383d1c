"""What a test needs. Without it the test is skipped, except in CI, where it fails."""

import importlib
import os
import shutil
from importlib.util import find_spec

import pytest


def require(condition, reason):
    if not condition:
        if os.environ.get("CI"):
            pytest.fail(f"needs {reason}")
        pytest.skip(f"needs {reason}", allow_module_level=True)


def require_module(name):
    """The module, imported. One that is installed and cannot be imported is always an error."""
    package = name.partition(".")[0]
    require(find_spec(package), f"the package {package}")
    return importlib.import_module(name)


def require_program(name):
    """The program's path. It may be in a folder that only root has on PATH."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    require(path, f"the program {name}")
    return path
