"""Prints which of the double's names and parameters a real TensorRT module lacks.

The back end runs on the double, so it can call nothing that the double does not have.
"""

import inspect
import json
import re
import sys
from enum import Enum
from importlib import import_module

from support import fake_tensorrt


def members(double, real, path):
    """Each public name under a class of the double, and whether the real one matches it."""
    names = double.__members__ if issubclass(double, Enum) else vars(double)
    for name in names:
        if name.startswith("_") or (name in fake_tensorrt.ONLY_RTX and not IS_RTX):
            continue
        ours, theirs = getattr(double, name), getattr(real, name, None)
        if inspect.isclass(ours):
            yield from members(ours, theirs, f"{path}{name}.")
        elif inspect.isfunction(ours) and theirs:
            overloads = re.findall(rf"{name}\((self.*)\) ->", theirs.__doc__)
            taken = [re.findall(r"(?:^|, )(\w+): ", overload) for overload in overloads]
            yield path + name, list(inspect.signature(ours).parameters) in taken
        else:
            yield path + name, theirs is not None


if __name__ == "__main__":
    IS_RTX = "rtx" in sys.argv[1]
    classes = {
        name: value
        for name, value in vars(fake_tensorrt).items()
        if inspect.isclass(value) and value.__module__ == fake_tensorrt.__name__
    }
    found = dict(members(type("double", (), classes), import_module(sys.argv[1]), ""))
    missing = [name for name, matches in found.items() if not matches]
    print(json.dumps({"checked": len(found), "missing": missing}))
