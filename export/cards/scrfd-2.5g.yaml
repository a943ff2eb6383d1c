title: SCRFD-2.5G (Guo et al., 2021)
licence: InsightFace models, for non-commercial research only
commercial: false
weights:
  - file: scrfd_2.5g_kps.onnx
    sha256: 32d20c77b9e2dc1d07e94c2ab9d25bdd5cd05eddbe0b46e7b38e7a1eca22e99a
    url: https://github.com/hpc203/scrfd-opencv/raw/eee7bf1ee0dbe9615d8d8caaa53702e0d2dca001/weights/scrfd_2.5g_kps.onnx  # a third party's export
  - file: det_2.5g.onnx  # InsightFace's own, in buffalo_m.zip; its hash is not known here
    page: https://github.com/deepinsight/insightface/releases/tag/v0.7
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
threshold: 0.35
hint: 0.09
nms: 0.4
smallest_face: 10
weighing:
  bias: -0.29
  proposal: 0.24
  best: 0.19
  study: 0.38
  second: 0.07
  dim: 0.04
  turned: -0.13
  probe: -0.21
  tiny: -0.07
  odd_size: -0.34
