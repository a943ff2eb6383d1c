title: YuNet-s, as in OpenCV's model zoo
licence: MIT
weights:
  - file: face_detection_yunet_2023mar.onnx
    sha256: 8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4
    url: https://huggingface.co/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx
importer: onnx_maps
input: {channels: bgr}
outputs:
  scores: [cls_8, cls_16, cls_32]
  objectness: [obj_8, obj_16, obj_32]
  boxes: [bbox_8, bbox_16, bbox_32]
  landmarks: [kps_8, kps_16, kps_32]
anchors:
  levels:
    - {stride: 8, sizes: [8]}
    - {stride: 16, sizes: [16]}
    - {stride: 32, sizes: [32]}
  score: two-logits
  offset: 0
  variances: [1, 1]
  landmarks: 5
threshold: 0.65
nms: 0.3
smallest_face: 10
hint: 0.07
weighing:
  bias: 0.43
  proposal: 0.24
  best: 0.04
  study: 0.29
  second: 0.08
  dim: 0.11
  turned: -0.08
  probe: -0.16
  tiny: -0.02
  odd_size: -0.45
