title: SCRFD-500M (Guo et al., 2021)
licence: InsightFace models, for non-commercial research only
commercial: false
weights:
  - file: scrfd_500m_kps.onnx
    sha256: 517cb1980c72422e676738fc45431700fb7cbee56d0f825b623ee427b3e5ce58
    url: https://github.com/hpc203/scrfd-opencv/raw/eee7bf1ee0dbe9615d8d8caaa53702e0d2dca001/weights/scrfd_500m_kps.onnx  # a third party's export
  - file: det_500m.onnx  # InsightFace's own, in buffalo_sc.zip
    sha256: 5e4447f50245bbd7966bd6c0fa52938c61474a04ec7def48753668a9d8b4ea3a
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
threshold: 0.4
hint: 0.09
nms: 0.4
smallest_face: 10
weighing:
  bias: -0.02
  proposal: 0.28
  best: 0.03
  study: 0.26
  second: 0.08
  dim: 0.06
  turned: -0.04
  probe: -0.17
  tiny: -0.03
  odd_size: -0.28
