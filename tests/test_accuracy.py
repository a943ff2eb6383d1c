"""Accuracy on public data, with default precision."""

import json
import os
import subprocess
import sys

import pytest

from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.bench.default_passes import kept_shares
from facesieve.engine.recipe import prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings

pytestmark = pytest.mark.slow


def ap(data, *options, **environment):
    command = [sys.executable, "-m", "facesieve", "eval", data / "wider-few", "--json", *options]
    output = subprocess.check_output(command, env=os.environ | environment)
    return json.loads(output)[0]["ap"]


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_yunet_with_its_defaults(models, data, instructions):
    assert ap(data, ONEDNN_MAX_CPU_ISA=instructions) >= 89


@pytest.mark.parametrize("name", ["yunet-s", "scrfd-500m", "scrfd-2.5g", "mtcnn"])
def test_the_default_precision_keeps_accuracy(models, data, name):
    options = ("--detector", name, "--single-pass")
    assert ap(data, *options) >= ap(data, *options, "--precision", "fp32") - 0.5


@pytest.mark.parametrize("name", ["yunet", "mtcnn"])
def test_turned_close_and_small_faces_are_kept(models, data, name):
    finder = Finder(prepare(Settings(detector=name)))
    shares = kept_shares(finder, load_dataset(data / "wider-few"))
    assert min(shares[change] for change in ("turned", "close-up", "thumbnail")) >= 0.95
