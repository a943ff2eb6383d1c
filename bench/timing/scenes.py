"""Pictures and clips with known faces, made from the one photo that Matplotlib ships."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.engine.frame import Pixels, Size

_FACE = (174, 117, 357, 335)  # in the photo, as the detectors agree on it
_CLOTHES = np.s_[380:600]  # rows with texture and no face

# The first are as wide as the paper's. A slow detector is timed on only some, from the start.
PHOTO_SIZES = (
    *((1024, 768), (1024, 683), (320, 240), (1024, 1365), (640, 480), (1024, 576), (160, 120)),
    *((1600, 1200), (1024, 768), (800, 600), (1024, 683), (480, 360), (1280, 720), (1024, 1365)),
    *((240, 180), (1024, 576), (1280, 960), (960, 640), (1024, 768), (1024, 683)),
)
_JPEG_SIZES = ((96, 72), (500, 375), (1024, 768), (1600, 1200), (2592, 1944), (4000, 3000))
_OTHER_SIZES = ((96, 72), (480, 360), (1300, 720))


def write_photos(folder: Path, sizes: Iterable[Size] = PHOTO_SIZES) -> list[Sample]:
    """JPEGs with one to three faces, of varied grain and quality."""
    samples = []
    for number, size in enumerate(sizes):
        pixels, boxes = scene(size, faces=1 + number % 3, seed=number)
        path = folder / f"photo-{number}.jpg"
        Image.fromarray(pixels).save(path, quality=(85, 75, 92, 80)[number % 4])
        samples.append(Sample(path.name, path, boxes, np.zeros(len(boxes), bool)))
    return samples


def write_formats(folder: Path) -> list[Path]:
    """Enough formats, sizes and rates of compression to fit each decoder's cost."""
    paths: list[Path] = []

    def save(image: Image.Image, suffix: str, **options: object) -> None:
        paths.append(folder / f"format-{len(paths)}.{suffix}")
        image.save(paths[-1], None, **options)

    for number, size in enumerate(_JPEG_SIZES):
        image = Image.fromarray(scene(size, seed=number)[0])
        save(image, "jpg", quality=60)
        save(image, "jpg", quality=93, subsampling=2 * (number % 2))
        if number % 2 == 0:
            save(image, "jpg", quality=70 + 5 * number, progressive=True)
    for number, size in enumerate(_OTHER_SIZES):
        image = Image.fromarray(scene(size, seed=number)[0])
        save(image, "png", compress_level=1)
        save(image, "webp", method=0)
        save(image, "avif", speed=10)
        save(image, "bmp")
        save(image.convert("L"), "gif")
    for size, frames in (((320, 240), 75), ((960, 544), 25)):
        paths.append(write_clip(folder / f"format-{len(paths)}.mp4", size, frames))
    return paths


def write_clip(path: Path, size: Size, frames: int, seed: int = 0) -> Path:
    """H.264 at 25 frames a second, panning across a scene."""
    import av

    width, height = size
    pixels, _ = scene((width + 64, height), seed=seed)
    with av.open(path, "w") as container:
        video = container.add_stream("h264", 25, {"preset": "superfast"})
        video.codec_context.width, video.codec_context.height = size
        for number in range(frames):
            view = np.ascontiguousarray(pixels[:, abs(number % 128 - 64) :][:, :width])
            container.mux(video.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(video.encode())
    return path


def scene(size: Size, faces: int = 1, seed: int = 0, shrink: float = 0.6) -> tuple[Pixels, Boxes]:
    """Copies of the photo in a row, each `shrink` times the one before, on cloth and grain."""
    width, height = size
    chance, photo = np.random.default_rng(seed), _photo()
    pixels = np.asarray(cv2.resize(np.tile(photo[_CLOTHES], (2, 1, 1)), size))
    boxes, x = [], 0
    scale = min(0.9 * height / photo.shape[0], (1 - shrink) * width / photo.shape[1])
    for _ in range(faces):
        copy = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        copy = copy[:, : width - x]
        y = int(chance.integers(height - len(copy) + 1))
        pixels[y : y + len(copy), x : x + copy.shape[1]] = copy
        boxes.append(np.multiply(_FACE, scale) + np.array([x, y, x, y]))
        x, scale = x + copy.shape[1], scale * shrink
    grain = chance.integers(3 + 4 * (seed % 4), size=(97, width, 1), dtype=np.uint8)
    grainy = cv2.add(pixels, np.resize(grain.repeat(3, axis=2), pixels.shape))
    return np.asarray(grainy, np.uint8), np.array(boxes, np.float32)


@cache
def _photo() -> Pixels:
    """Grace Hopper, by the US Navy. Found without the slow import of Matplotlib."""
    spec = find_spec("matplotlib")
    assert spec
    path = Path(str(spec.origin)).parent / "mpl-data" / "sample_data" / "grace_hopper.jpg"
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))
