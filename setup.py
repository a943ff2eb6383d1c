"""Maps each top-level folder into the one import namespace, `facesieve`."""

from setuptools import find_packages, setup

LAYERS = ["bench", "profiles", "engine", "export", "kernels"]
ROOTS = {"facesieve": "facesieve"} | {f"facesieve.{layer}": layer for layer in LAYERS}

setup(
    package_dir=ROOTS,
    packages=[
        *ROOTS,
        *(f"{name}.{sub}" for name, folder in ROOTS.items() for sub in find_packages(folder)),
    ],
)
