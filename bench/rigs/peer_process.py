"""One process of a peer, run by the peers' own Python. It imports nothing of ours.

Usage: peer_process.py PEER WEIGHTS SIDE THRESHOLD THREADS < paths > lines of JSON boxes
"""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

Detect = Callable[[str], Any]  # from a path to rows of x1, y1, x2, y2 and score


def opencv(
    weights: str, side: int, threshold: float, threads: int, turns: tuple[int, ...] = (0,)
) -> Detect:
    import cv2

    cv2.setNumThreads(threads)
    detector = cv2.FaceDetectorYN.create(weights, "", (side, side), threshold, 0.3)

    def look(image: Any, turn: int) -> Any:
        turned = np.ascontiguousarray(np.rot90(image, turn))
        detector.setInputSize(turned.shape[1::-1])
        faces: Any = detector.detect(turned)[1]
        if faces is None:
            return np.zeros((0, 5))
        x, y, w, h = faces.T[:4]
        height, width = image.shape[:2]
        boxes = {0: (x, y, w, h), 1: (width - y - h, x, h, w), 3: (y, height - x - w, h, w)}
        return np.c_[*boxes[turn], faces[:, 14]]

    def detect(path: str) -> Any:
        image, scale = _shrunk(cv2.imread(path), side)
        rows: Any = np.concatenate([look(image, turn) for turn in turns])
        if len(turns) > 1:
            rows = rows[list(cv2.dnn.NMSBoxes(rows[:, :4], rows[:, 4], 0, 0.3))]
        rows[:, 2:4] += rows[:, :2]
        rows[:, :4] /= scale
        return rows

    return detect


def opencv_turning(weights: str, side: int, threshold: float, threads: int) -> Detect:
    """It also looks at the photo on either side."""
    return opencv(weights, side, threshold, threads, (0, 1, 3))


def insightface(weights: str, side: int, threshold: float, threads: int) -> Detect:
    import cv2
    import onnxruntime
    from insightface.model_zoo.scrfd import SCRFD

    cv2.setNumThreads(threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    detector = SCRFD(weights, session)
    detector.prepare(0, input_size=(side, side), det_thresh=threshold)
    return lambda path: detector.detect(cv2.imread(path))[0]


def facenet(weights: str, side: int, threshold: float, threads: int) -> Detect:
    import torch
    from facenet_pytorch import MTCNN
    from PIL import Image

    torch.set_num_threads(threads)
    detector = MTCNN(thresholds=[0.6, 0.7, threshold], device="cpu")

    def detect(path: str) -> Any:
        boxes, scores = detector.detect(Image.open(path).convert("RGB"))
        return [] if boxes is None else np.c_[boxes, scores]

    return detect


def script(weights: str, side: int, threshold: float, threads: int) -> Detect:
    """A tuned short script for YuNet or SCRFD: reduced decoding, OpenVINO, and static shapes."""
    import cv2
    import openvino as ov
    import simplejpeg

    cv2.setNumThreads(threads)
    core, is_scrfd = ov.Core(), "scrfd" in Path(weights).name
    core.set_property({"CACHE_DIR": str(Path(sys.prefix) / "openvino-cache")})

    @cache
    def request(height: int, width: int) -> Any:
        model = core.read_model(weights)
        model.reshape([1, 3, height, width])
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        if is_scrfd:
            steps.input().preprocess().convert_element_type(ov.Type.f32).mean(127.5).scale(128)
        config: Any = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        if os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2":  # or it would still choose bfloat16
            config["INFERENCE_PRECISION_HINT"] = "f32"
        return core.compile_model(steps.build(), "CPU", config).create_infer_request()

    def detect(path: str) -> Any:
        data = Path(path).read_bytes()
        full = simplejpeg.decode_jpeg_header(data)[:2]
        factor = max(f for f in (1, 2, 4, 8) if f == 1 or max(full) / f >= side)
        colours = "RGB" if is_scrfd else "BGR"
        image = simplejpeg.decode_jpeg(data, colours, True, True, *(-(-n // factor) for n in full))
        image, _ = _shrunk(image, side)
        height, width = image.shape[:2]
        image = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        out = request(*image.shape[:2]).infer(image[None], share_outputs=True).to_tuple()
        levels = []
        for k, stride in enumerate((8, 16, 32)):
            scores = (out[k] if is_scrfd else np.sqrt(out[k] * out[k + 3])).ravel()
            kept = np.flatnonzero(scores >= threshold)
            cells = np.c_[np.divmod(kept // (1 + is_scrfd), image.shape[1] // stride)[::-1]]
            raw = out[k + (3 if is_scrfd else 6)].reshape(-1, 4)[kept]
            size = raw[:, :2] + raw[:, 2:] if is_scrfd else np.exp(raw[:, 2:])
            corner = cells - raw[:, :2] if is_scrfd else cells + raw[:, :2] - size / 2
            levels.append(np.c_[corner * stride, size * stride, scores[kept]])
        rows: Any = np.concatenate(levels)
        rows = rows[list(cv2.dnn.NMSBoxes(rows[:, :4], rows[:, 4], 0, 0.4 if is_scrfd else 0.3))]
        rows[:, 2:4] += rows[:, :2]
        rows[:, :4] *= full[1] / width
        return rows

    return detect


def _shrunk(image: Any, side: int) -> tuple[Any, float]:
    import cv2

    scale = min(1.0, side / max(image.shape[:2]))
    return (cv2.resize(image, None, fx=scale, fy=scale) if scale < 1 else image), scale


def main() -> None:
    peer, weights, side, threshold, threads = sys.argv[1:]
    results, sys.stdout = sys.stdout, sys.stderr  # peers print as they load
    load = {f.__name__: f for f in (opencv, opencv_turning, insightface, facenet, script)}[peer]
    detect = load(weights, int(side), float(threshold), int(threads))
    for path in sys.stdin.read().splitlines():
        print(json.dumps([path, np.asarray(detect(path), float).tolist()]), file=results)


if __name__ == "__main__":
    main()
