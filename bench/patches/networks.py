"""The study's networks: a small one trained here, and MTCNN's last two stages as published."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from facesieve.bench.patches.proposals import shrunk
from facesieve.bench.verification.roc import Scores
from facesieve.engine.backend import Network
from facesieve.engine.detectors.mtcnn import RNET_THRESHOLD
from facesieve.engine.frame import Pixels
from facesieve.engine.recipe import prepare
from facesieve.engine.settings import Settings

Scorer = Callable[[Pixels], Scores]

BATCH = 128
FACE_SHARE = 0.25  # of a training batch
REJECTED = -1000.0  # added to R-Net's score, so that what it rejects ranks below all that it passes


def train_cifar_net(patches: Pixels, is_face: NDArray[np.bool_], steps: int) -> Scorer:
    """CIFAR-10's shape: three 5 x 5 convolutions with pooling at 32 pixels, two linear layers."""
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for inputs, outputs in ((3, 16), (16, 32), (32, 32)):
        conv = nn.Conv2d(inputs, outputs, 5, padding=2)
        layers += [conv, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()]
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(512, 64), nn.ReLU(), nn.Linear(64, 1))
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    small, random = shrunk(patches, 32), np.random.default_rng(0)
    odds = np.where(is_face, FACE_SHARE / is_face.sum(), (1 - FACE_SHARE) / (~is_face).sum())
    for chosen in random.choice(len(small), (steps, BATCH), p=odds):
        labels = torch.from_numpy(is_face[chosen]).float()
        # Few faces are at hand, so each is seen under changing light.
        batch = _tensor(small[chosen]) * (0.6 + 0.8 * torch.rand(BATCH, 1, 1, 1))
        logits = net(batch + 0.2 * torch.randn(BATCH, 1, 1, 1))[:, 0]
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, labels))
        optimiser.step()
        schedule.step()
    net.eval()

    def score(patches: Pixels) -> Scores:
        with torch.inference_mode():
            batches = torch.split(_tensor(shrunk(patches, 32)), BATCH)
            return torch.cat([net(batch)[:, 0] for batch in batches]).numpy()

    return score


def mtcnn_cascade() -> Scorer:
    """R-Net sees every patch, and O-Net scores those that R-Net passes."""
    recipe = prepare(Settings(detector="mtcnn", precision="fp32"))
    rnet, onet = (recipe.backend().load(Path(recipe.graphs[name])) for name in ("rnet", "onet"))

    def score(patches: Pixels) -> Scores:
        first = _logits(rnet, shrunk(patches, 24))
        passed = first >= math.log(RNET_THRESHOLD / (1 - RNET_THRESHOLD))
        scores = first + REJECTED
        if passed.any():
            scores[passed] = _logits(onet, patches[passed])
        return scores

    return score


def _logits(network: Network, patches: Pixels, batch: int = 32) -> NDArray[np.float64]:
    padded = np.pad(patches, ((0, -len(patches) % batch), (0, 0), (0, 0), (0, 0)))
    parts = np.split(padded, len(padded) // batch)
    heads = (network.run(part, recurring=True)["head0"].reshape(batch, -1) for part in parts)
    logits = np.concatenate([head[:, 1] - head[:, 0] for head in heads], dtype=np.float64)
    return logits[: len(patches)]


def _tensor(patches: Pixels) -> torch.Tensor:
    return torch.from_numpy(patches).permute(0, 3, 1, 2) / 127.5 - 1
