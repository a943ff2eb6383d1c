"""Profiles of an imaginary machine, whose stages follow known laws."""

import random

from facesieve.engine.settings import Settings
from facesieve.profiles.machine import Machine
from facesieve.profiles.profile import Overheads, Picture, Profile, Row, Run, Scores

XEON = Machine("Intel(R) Xeon(R) CPU E5-2630 0 @ 2.30GHz", 12, 128, "Linux x86_64")
INFER_S_PER_MEGAPIXEL = 0.03


def settled(**changes):
    usual = {"detector": "yunet", "threshold": 0.6, "backend": "openvino", "precision": "int8"}
    size = {"single_pass": True} if "resize" in changes else {"max_side": 640}
    return Settings(**usual | size | changes)


def made_row(place, picture, scale):
    megapixels = picture.width * picture.height / 1e6
    canvas = round(1e6 * megapixels * scale**2)
    read, decode = 1e-4 + 3e-9 * picture.size, 2e-3 * megapixels + 8e-9 * picture.size
    return Row(place, scale, [canvas], read, decode, 0, INFER_S_PER_MEGAPIXEL * canvas / 1e6, 0)


def made_profile(machine=XEON, images=30, labelled=False, workers=12):
    chance = random.Random(1)
    pictures = []
    for _ in range(images):
        width, height = chance.randrange(200, 2000), chance.randrange(200, 2000)
        pictures.append(Picture("jpeg", width * height // chance.randrange(3, 12), width, height))
    runs = []
    for settings in [*(settled(resize=p) for p in (100, 75, 50, 25)), settled()]:
        rows = [
            made_row(n, p, (settings.resize or min(100, 64000 / max(p.width, p.height))) / 100)
            for n, p in enumerate(pictures)
        ]
        f1 = 0.9 - 5 / (settings.resize or 60)
        each = [float(chance.random() < f1) for _ in pictures]
        runs.append(
            Run(
                settings=settings,
                model_sha256="0",
                rows=rows,
                **dict.fromkeys(("p50", "p95", "p99"), 0.01),
                scores=Scores(100 * f1, f1, each) if labelled else None,
            )
        )
    return Profile(
        machine=machine,
        versions={"facesieve": "0.1.0"},
        data="files",
        images=pictures,
        runs=runs,
        decoding=runs[0].rows + runs[3].rows,
        overheads=Overheads(workers, startup_s=1.0, per_file_s=1e-4, slowdown=1.0),
    )
