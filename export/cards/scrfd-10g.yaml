title: SCRFD-10G (Guo et al., 2021)
licence: InsightFace models, for non-commercial research only
commercial: false
weights:
  - file: scrfd_10g_kps.onnx
    sha256: 5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91
    url: https://github.com/yakhyo/uniface/releases/download/weights/scrfd_10g_kps.onnx  # a third party's copy
  - file: det_10g.onnx  # the same bytes, under InsightFace's name
    sha256: 5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91
importer: onnx_maps
input: {mean: 127.5, scale: 0.0078125}
outputs: {scores: [0, 1, 2], boxes: [3, 4, 5], landmarks: [6, 7, 8]}
anchors:
  levels:
    - {stride: 8, sizes: [8, 8]}
    - {stride: 16, sizes: [16, 16]}
    - {stride: 32, sizes: [32, 32]}
  score: logit
  box: sides
  offset: 0
  variances: [1, 1]
  landmarks: 5
threshold: 0.4
nms: 0.4
smallest_face: 10
