"""Measures decoding against the usual tools, disk images, and the output of a large case.

    python -m facesieve.bench.media_speed DATA [--records N] [--seconds S] [--json]
    python -m facesieve.bench.media_speed DATA --long-video MINUTES [--json]

DATA holds `camera/*.jpg` and `formats/heic/arrow.heic`. Decoding is timed on one thread, in CPU
time, for a long side of 640. Parts whose tools are missing (ffmpeg, mkfs.ext4, ewfacquire) are
left out. `--long-video` instead times whole scans of one long file against ffmpeg decoding it, both
on all cores.
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import pi_heif
from PIL import Image, ImageDraw
from tabulate import tabulate

from facesieve.bench.rigs.processes import scan
from facesieve.bench.timing.workloads import write_copies
from facesieve.engine import medium
from facesieve.engine.case.writer import CaseWriter
from facesieve.engine.record import Face, Record
from facesieve.engine.settings import DEFAULT_MAX_SIDE
from facesieve.engine.task import CaseRow

Result = dict[str, object]

_PAN = "scale=3200:-2,loop=-1:1,crop=1920:1080:mod(n*3\\,1200):mod(n\\,600),noise=alls=6:allf=t"
# The encoder, the frames from one key frame to the next, the B-frames in a row, and the container.
_LONG_VIDEOS = (
    *(("libx264", group, b_frames, "mp4") for group in (30, 60, 250) for b_frames in (0, 3)),
    *(("libx264", 30, 3, container) for container in ("mkv", "ts")),
    *(("libx265", group, 3, "mp4") for group in (30, 60, 250)),
)


def compared(work: str, ours_s: float, peer: str, peer_s: float) -> Result:
    return {
        "work": work,
        "ours_s": ours_s,
        "peer": peer,
        "peer_s": peer_s,
        "ratio": peer_s / ours_s,
    }


def least_time(
    work: Callable[[], object], clock: Callable[[], float] = time.process_time, runs: int = 5
) -> float:
    times = []
    for _ in range(runs):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def decode(content: bytes) -> None:
    format = str(medium.sniff(content))
    deque(medium.frames(format, content, lambda *size: DEFAULT_MAX_SIDE / max(size)), maxlen=0)


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def screenshot(photo: Path) -> bytes:
    """A phone's screen: lines of text around a photo."""
    screen = Image.new("RGBA", (1170, 2532), "white")
    for top in range(0, screen.height, 40):
        ImageDraw.Draw(screen).text((20, top), f"Line {top} of a chat. " * 4, "black", font_size=28)
    screen.paste(Image.open(photo).resize((900, 1000)), (100, 600))
    file = io.BytesIO()
    screen.save(file, "PNG")
    return file.getvalue()


def stills(data: Path, photos: list[Path]) -> Iterator[Result]:
    jpegs = [photo.read_bytes() for photo in photos]
    by_kind = {medium.probe("jpeg", content).progressive: content for content in jpegs}
    pictures = {f"{'progressive' if kind else 'baseline'} JPEG": c for kind, c in by_kind.items()}
    for name, content in (pictures | {"PNG screenshot": screenshot(photos[0])}).items():
        peer = partial(cv2.imdecode, np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
        yield compared(name, least_time(partial(decode, content)), "cv2.imdecode", least_time(peer))
    content = (data / "formats/heic/arrow.heic").read_bytes()
    pi_heif.options.DECODE_THREADS = 1
    peer_s = least_time(lambda: pi_heif.read_heif(content))
    yield compared("HEIC", least_time(partial(decode, content)), "pi-heif", peer_s)


def videos(photo: Path, seconds: int, folder: Path) -> Iterator[Result]:
    """A noisy pan in 1080p, with key frames as phones and as x264 place them. In wall time."""
    for name, group in (("phone.mp4", 30), ("x264.mp4", 250), ("camcorder.ts", 30)):
        path = folder / name
        encoder = f"-t {seconds} -c:v libx264 -preset veryfast -pix_fmt yuv420p -g {group}"
        run("ffmpeg", "-framerate", 30, "-i", photo, "-vf", _PAN, *encoder.split(), path)
        sampler = (
            f"-filter_threads 1 -vf fps=1,scale={DEFAULT_MAX_SIDE}:-1 -pix_fmt rgb24 -f null -"
        )
        peer = partial(run, "ffmpeg", "-threads", 1, "-i", path, *sampler.split())
        ours = partial(decode, path.read_bytes())
        ours_s, peer_s = (least_time(work, time.perf_counter, 2) for work in (ours, peer))
        yield compared(f"{seconds} s of {name}", ours_s, "ffmpeg", peer_s)


def long_videos(photo: Path, minutes: float, folder: Path) -> Iterator[Result]:
    """1080p at 5 Mbit/s: a clip of about 8 s, repeated. Medians of three paired rounds."""
    for codec, group, b_frames, container in _LONG_VIDEOS:
        clip, path, frames = folder / "clip.mp4", folder / f"long.{container}", 250 // group * group
        encoder = f"-frames:v {frames} -c:v {codec} -preset veryfast -pix_fmt yuv420p -b:v 5M"
        options = f"{encoder} -g {group} -keyint_min {group} -bf {b_frames}".split()
        run("ffmpeg", "-y", "-framerate", 30, "-i", photo, "-vf", _PAN, *options, clip)
        loops = max(round(minutes * 60 * 30 / frames) - 1, 0)
        run("ffmpeg", "-y", "-stream_loop", loops, "-i", clip, "-c", "copy", path)
        peer = partial(run, "ffmpeg", "-i", path, "-f", "null", "-")
        rounds = [(scan(path, []).wall_s, least_time(peer, time.perf_counter, 1)) for _ in range(3)]
        ours_s, peer_s = map(median, zip(*rounds, strict=True))
        work = f"{minutes:g} min, {codec}, key frame every {group}, {b_frames} B, {container}"
        yield compared(work, ours_s, "ffmpeg", peer_s)


def disks(photos: list[Path], folder: Path) -> Iterator[Result]:
    """Whole scans of 300 photos and 5,000 small files. An image is hashed as well."""
    write_copies(tree := folder / "tree", photos, 300)
    for number in range(5000):
        (tree / f"{number}.txt").write_text(f"note {number}\n" * 50)
    run("mkfs.ext4", "-q", "-d", tree, folder / "disk.raw", "400M")
    run("ewfacquire", "-u", "-q", "-c", "fast", "-t", folder / "disk", folder / "disk.raw")
    folder_s = min(scan(tree, []).wall_s for _ in range(2))
    for name in ("disk.raw", "disk.E01"):
        yield compared(f"scan {name}", scan(folder / name, []).wall_s, "the folder", folder_s)


def made_up_record(number: int) -> Record:
    """One file in ten shows two faces, and one in a hundred failed."""
    path, digest = f"evidence/folder {number // 500}/IMG_{number}.jpg", f"{number:064x}"
    record = Record(path, "ok", None, "jpeg", 10**6, digest[-32:], digest[-40:], digest, 4032, 3024)
    record.locator = "/" + path
    if number % 10 == 0:
        score = 0.5 + number * 7919 % 5000 / 10**4
        record.faces = [Face((412.5, 80.0, 530.1, 231.7), score, [(441.0, 140.2)] * 5)] * 2
    elif number % 100 == 1:
        record.status, record.error = "failed", "damaged JPEG"
    return record


def outputs(records: int, folder: Path) -> Iterator[Result]:
    case = folder / "case.sqlite"
    with CaseWriter(case, {"settings": {}}, {"evidence": []}) as writer:
        for start in range(0, records, 10_000):
            numbers = range(start, min(start + 10_000, records))
            writer.write([CaseRow(made_up_record(number), None, False) for number in numbers])
        writer.finish()
    for command in (
        "results",
        "results --with-faces --sort score",
        "results --format csv",
        "results --format case",
        "report",
    ):
        work = partial(run, sys.executable, "-m", "facesieve", *command.split(), case, "-o")
        took_s = least_time(partial(work, folder / "output"), time.perf_counter, 1)
        (folder / "output").unlink()
        yield {"work": f"{command}, {records:,} records", "ours_s": took_s}


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=20, help="the length of each video")
    parser.add_argument("--long-video", type=float, metavar="MINUTES")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    photos = sorted((args.data / "camera").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        if args.long_video:
            results = list(long_videos(photos[0], args.long_video, Path(folder)))
        else:
            results = list(stills(args.data, photos))
            if shutil.which("ffmpeg"):
                results += videos(photos[0], args.seconds, Path(folder))
            if shutil.which("mkfs.ext4") and shutil.which("ewfacquire"):
                results += disks(photos, Path(folder))
            results += outputs(args.records, Path(folder))
    print(json.dumps(results, indent=2) if args.json else tabulate(results, "keys", floatfmt=".3g"))


if __name__ == "__main__":
    main()
